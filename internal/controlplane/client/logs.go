package client

import (
	"fmt"
	"slices"
	"strings"

	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
)

const (
	// SupervisorLog selects the steps that were taken.
	SupervisorLog = "supervisor"
	// AllLogs selects every instance.
	AllLogs = "all"
	// LogTime is the layout of a time in the log of steps.
	LogTime = "2006-01-02T15:04:05.000Z07:00"
)

// LogQuery selects log lines.
type LogQuery struct {
	// Of is an instance, a part, SupervisorLog or AllLogs.
	Of string
	// Tail is how many of the last lines of each log to begin with. Below zero it is all.
	Tail   int
	Follow bool
}

// Selects says whether an instance's log is wanted.
func (q LogQuery) Selects(name string) bool {
	switch q.Of {
	case AllLogs, name:
		return true
	case string(plan.Gateway), spec.TunnelContainer:
		return strings.HasSuffix(name, "-"+q.Of)
	}
	return strings.TrimRight(name, "0123456789") == q.Of+"-"
}

// NoneOf is the error of a query that selects none of a plane's logs.
func (q LogQuery) NoneOf(plane string, names []string) error {
	sorted := slices.Sorted(slices.Values(names))
	return fmt.Errorf("%s has no log of %q; it has: %s", plane, q.Of, strings.Join(sorted, ", "))
}
