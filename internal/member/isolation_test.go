package member

import (
	"testing"
	"time"

	"github.com/garboard/garboard/internal/member/control"
)

func TestClientsAreSentAwayOnceInEachLongIsolation(t *testing.T) {
	i := isolation{timing: timing}
	first := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	second := first.Add(time.Hour)
	for _, look := range []struct {
		name   string
		status control.Status
		now    time.Time
		want   bool
	}{
		{"never in sync, so it has no clients", control.Status{}, first, false},
		{"in sync", control.Status{InSync: true, LastInSync: first}, first, false},
		{"behind for a moment", control.Status{LastInSync: first}, first.Add(timing.IsolationLimit()), false},
		{"behind for long", control.Status{LastInSync: first}, first.Add(2 * timing.IsolationLimit()), true},
		{"still behind", control.Status{LastInSync: first}, first.Add(time.Minute), false},
		{"behind again", control.Status{LastInSync: second}, second.Add(time.Minute), true},
	} {
		if got := i.begins(look.status, look.now); got != look.want {
			t.Errorf("%s: got %t", look.name, got)
		}
	}
}
