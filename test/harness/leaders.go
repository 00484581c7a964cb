package harness

import (
	"bytes"
	"context"
	"os"
	"strings"
	"time"

	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform/process"
)

// MostLeaders returns the most controller-managers that were seen to lead at once while during ran.
// One leads from the line in its log that says so until it ends, since it exits if it loses the Lease.
func (m *Machine) MostLeaders(during func()) int {
	ctx, stop := context.WithCancel(m.T.Context())
	defer stop()
	seen := make(chan int, 1)
	go func() {
		leads, most := map[string]bool{}, 0
		for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			most = max(most, m.countLeaders(leads))
		}
		seen <- most
	}()
	during()
	stop()
	return <-seen
}

// countLeaders counts those that had led by the last look and still run. It then looks for new ones.
func (m *Machine) countLeaders(leads map[string]bool) (count int) {
	for name := range (process.Folder{Dir: m.Path()}).Processes() {
		if leads[name] {
			count++
		} else if strings.HasPrefix(name, string(plan.ControllerManager)) {
			// A log that is not there yet has no such line.
			log, _ := os.ReadFile(m.Path("logs", name+".log"))
			leads[name] = bytes.Contains(log, []byte("successfully acquired lease"))
		}
	}
	return count
}
