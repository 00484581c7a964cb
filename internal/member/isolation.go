package member

import (
	"sync"
	"time"

	"github.com/garboard/garboard/internal/member/control"
)

// isolation decides when a member sends its clients away. Failing its readiness keeps only new
// connections away, and the open ones would wait here for ever.
type isolation struct {
	timing control.Timing

	mu sync.Mutex
	// handled is the last time in sync before the isolation that has been acted on.
	handled time.Time
}

// begins returns true once for each spell out of sync that has reached the limit.
func (i *isolation) begins(status control.Status, now time.Time) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	if status.InSync || status.LastInSync.Equal(i.handled) || now.Sub(status.LastInSync) <= i.timing.IsolationLimit() {
		return false
	}
	i.handled = status.LastInSync
	return true
}
