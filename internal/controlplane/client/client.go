package controlplane

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
)

// Edit changes a spec.
type Edit func(*v1alpha1.ControlPlaneSpec)

// Account is a plane with its status, and the steps that have been taken lately, where those are known.
type Account struct {
	Plane  v1alpha1.ControlPlane `json:"plane"`
	Events []Event               `json:"events,omitempty"`
}

// Event is a step that was taken.
type Event struct {
	At   time.Time `json:"at"`
	Text string    `json:"text"`
}

const (
	// SupervisorLog selects the steps that were taken, and AllLogs every instance.
	SupervisorLog = "supervisor"
	AllLogs       = "all"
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
	return q.Of == AllLogs || name == q.Of || strings.HasSuffix(name, "-"+q.Of) && q.Of == "gateway" ||
		strings.TrimRight(name, "0123456789") == q.Of+"-"
}

// NoneOf is the error of a query that selects none of a plane's logs.
func (q LogQuery) NoneOf(plane string, names []string) error {
	return fmt.Errorf("%s has no log of %q; it has: %s", plane, q.Of, strings.Join(slices.Sorted(slices.Values(names)), ", "))
}

// Address puts a plane's name, and where it is, into the advice of the pure code, which knows neither.
func Address(advice, name, namespace string) string {
	which := " " + name
	if namespace != "" {
		which += " --hosted -n " + namespace
	}
	return strings.NewReplacer(
		"`garboard recover`", "`garboard recover"+which+"`", "`garboard restore`", "`garboard restore"+which+"`",
		"`garboard restore --from", "`garboard restore"+which+" --from",
	).Replace(advice)
}
