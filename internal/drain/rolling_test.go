package drain

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/cluster/clustertest"
)

const (
	nodeDown = `{"status": {"conditions": [{"type": "Ready", "status": "False"}]}}`
	nodeUp   = `{"status": {"conditions": [{"type": "Ready", "status": "True"}]}}`
	uncordon = `{"spec": {"unschedulable": null}}`
)

// maintenance runs the same rolling maintenance several times, each time as a new process would.
type maintenance struct {
	*clustertest.Server
	t     *testing.T
	nodes []string
	// worked has a node's name for each time that the command was run on it.
	worked []string
	// interrupt is Ctrl-C for the present run.
	interrupt context.CancelFunc
}

func newMaintenance(t *testing.T, objects string) *maintenance {
	return &maintenance{Server: clustertest.Serve(t, objects), t: t, nodes: []string{"n1", "n2"}}
}

// run is interrupted as soon as it has to wait for a node, unless an option replaces Waiting.
func (m *maintenance) run(work func(node string) error, options ...func(*Rolling)) (Report, error) {
	ctx, cancel := context.WithTimeout(m.t.Context(), testLimit)
	defer cancel()
	m.interrupt = cancel
	r := Rolling{
		Drainer: newDrainer(m.Server),
		Command: []string{"patch-and-reboot"},
		Waiting: func(string, string) { cancel() },
		Work: func(_ context.Context, node string) error {
			m.worked = append(m.worked, node)
			return work(node)
		},
	}
	for _, option := range options {
		option(&r)
	}
	return r.Run(ctx, requestsFor(m.nodes...))
}

// complete runs the maintenance to its end, and checks on which nodes all the runs together have worked.
func (m *maintenance) complete(worked []string, options ...func(*Rolling)) Report {
	m.t.Helper()
	report, err := m.run(succeed, options...)
	if err != nil || slices.ContainsFunc(report.Nodes, NodeReport.Failed) {
		m.t.Fatalf("the last run ended with %v: %+v", err, report)
	}
	if !slices.Equal(m.worked, worked) {
		m.t.Errorf("the command was run on %v, want %v", m.worked, worked)
	}
	wantCordoned(m.t, m.Server)
	for _, node := range m.Snapshot().Nodes.All() {
		if record, kept := node.Annotations[annotationMaintenance]; kept {
			m.t.Errorf("%s keeps the record %s", node.Name, record)
		}
	}
	return report
}

func succeed(string) error { return nil }

func fail(string) error { return errors.New("exit status 7") }

func startOver(r *Rolling) { r.StartOver = true }

// reboot succeeds, and leaves the node down.
func (m *maintenance) reboot(node string) error {
	m.Patch(cluster.Node, "", node, nodeDown)
	return nil
}

// refusePatches refuses the patches of a node that contain a text.
func (m *maintenance) refusePatches(node, containing string) {
	m.Intercept(func(c clustertest.Call) error {
		if c.Verb == "patch" && c.Name == node && strings.Contains(c.Body, containing) {
			return clustertest.Refusal(http.StatusForbidden, "not now")
		}
		return nil
	})
}

// interruptTheDrain puts a pod on n1, and presses Ctrl-C when it is to be evicted.
func (m *maintenance) interruptTheDrain(options ...func(*Rolling)) {
	m.t.Helper()
	m.Put(webPod)
	onEviction := func(*Rolling) { interruptOnEviction(m.Server, m.interrupt) }
	if _, err := m.run(succeed, append(options, onEviction)...); !errors.Is(err, ErrCancelled) {
		m.t.Fatalf("the interrupted run ended with %v", err)
	}
	m.Intercept(nil)
}

func TestInterruptWhileANodeIsAwaited(t *testing.T) {
	t.Parallel()
	m := newMaintenance(t, twoNodes)
	report, err := m.run(m.reboot)
	if !errors.Is(err, ErrCancelled) || !slices.Equal(report.NotStarted, []string{"n2"}) {
		t.Fatalf("the interrupted run ended with %v: %+v", err, report)
	}
	wantCordoned(t, m.Server, "n1")
	m.Patch(cluster.Node, "", "n1", nodeUp)
	m.complete([]string{"n1", "n2"})
}

func TestInterruptDuringTheCommand(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		ending func(string) error
		worked []string
	}{
		"that then fails":    {fail, []string{"n1", "n1", "n2"}},
		"that then succeeds": {succeed, []string{"n1", "n2"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMaintenance(t, twoNodes)
			_, err := m.run(func(node string) error {
				m.interrupt()
				return test.ending(node)
			})
			if !errors.Is(err, ErrCancelled) {
				t.Fatalf("the interrupted run ended with %v", err)
			}
			wantCordoned(t, m.Server, "n1")
			m.complete(test.worked)
		})
	}
}

func TestInterruptDuringTheDrain(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		earlier  func(*maintenance) func(string) error
		options  []func(*Rolling)
		cordoned []string
	}{
		"before any command": {},
		"after a failed command": {
			earlier:  func(*maintenance) func(string) error { return fail },
			cordoned: []string{"n1"},
		},
		"of a run that starts over on a node that is down": {
			earlier:  func(m *maintenance) func(string) error { return m.reboot },
			options:  []func(*Rolling){startOver},
			cordoned: []string{"n1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMaintenance(t, twoNodes)
			if test.earlier != nil {
				_, _ = m.run(test.earlier(m))
			}
			m.interruptTheDrain(test.options...)
			wantCordoned(t, m.Server, test.cordoned...)
		})
	}
}

func TestAnInterruptedPlainDrainKeepsTheCordonOfMaintenance(t *testing.T) {
	t.Parallel()
	m := newMaintenance(t, twoNodes)
	_, _ = m.run(fail)
	m.Put(webPod + strictBudget)
	ctx, interrupt := context.WithTimeout(t.Context(), testLimit)
	defer interrupt()
	interruptOnEviction(m.Server, interrupt)
	if _, err := newDrainer(m.Server).DrainAll(ctx, requestsFor("n1")); !errors.Is(err, ErrCancelled) {
		t.Fatalf("the drain ended with %v", err)
	}
	wantCordoned(t, m.Server, "n1")
}

func TestUncordoningByHandDoesNotRepeatTheCommand(t *testing.T) {
	t.Parallel()
	m := newMaintenance(t, twoNodes)
	_, _ = m.run(m.reboot)
	m.Patch(cluster.Node, "", "n1", nodeUp)
	m.Patch(cluster.Node, "", "n1", uncordon)
	m.complete([]string{"n1", "n2"})
}

func TestANodeStaysCordonedUntilItsReturnIsRecorded(t *testing.T) {
	t.Parallel()
	m := newMaintenance(t, twoNodes)
	m.refusePatches("n1", "Returned")
	if report, _ := m.run(succeed); !report.Nodes[0].Failed() {
		t.Fatalf("the run did not fail: %+v", report)
	}
	wantCordoned(t, m.Server, "n1")
	m.Intercept(nil)
	m.complete([]string{"n1", "n2"})
}

func TestAFailureToRemoveTheRecordsRepeatsNothing(t *testing.T) {
	t.Parallel()
	for _, node := range []string{"n1", "n2"} {
		t.Run(node, func(t *testing.T) {
			t.Parallel()
			m := newMaintenance(t, twoNodes)
			m.refusePatches(node, "null")
			if _, err := m.run(succeed); err == nil {
				t.Fatal("the failure was not reported")
			}
			m.Intercept(nil)
			m.complete([]string{"n1", "n2"})
		})
	}
}

func TestACommandWithNoRecordedResultIsNotRepeated(t *testing.T) {
	t.Parallel()
	m := newMaintenance(t, twoNodes)
	m.refusePatches("n1", "Maintained")
	_, _ = m.run(succeed)
	m.Intercept(nil)
	_, err := m.run(succeed)
	if err == nil || len(m.worked) != 1 {
		t.Fatalf("the second run ended with %v, and the command was run on %v", err, m.worked)
	}
	wantCordoned(t, m.Server, "n1")

	// The user runs the first kubectl command of the message, which says that the command succeeded.
	_, value, _ := strings.Cut(err.Error(), annotationMaintenance+"=")
	value, _, _ = strings.Cut(value, "'")
	patch := fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, annotationMaintenance, value)
	m.Patch(cluster.Node, "", "n1", patch)
	m.complete([]string{"n1", "n2"})
}

func TestANodeThatTheCommandReplacesGetsItsRecordBack(t *testing.T) {
	t.Parallel()
	m := newMaintenance(t, twoNodes)
	replace := func(node string) error {
		m.Remove(cluster.Node, "", node)
		return nil
	}
	registerThenInterrupt := func(r *Rolling) {
		r.Waiting = func(string, string) {
			if m.Snapshot().Holds(cluster.Node, "", "n1") {
				m.interrupt()
				return
			}
			m.Put(`Node n1 {metadata: {uid: second}, status: {conditions: [{type: Ready, status: "False"}]}}`)
		}
	}
	_, _ = m.run(replace, registerThenInterrupt)
	m.Patch(cluster.Node, "", "n1", nodeUp)
	m.complete([]string{"n1", "n2"})
}

func TestStartOverRepeatsTheNodesThatAreDone(t *testing.T) {
	t.Parallel()
	m := newMaintenance(t, twoNodes)
	m.refusePatches("n2", "Returned")
	_, _ = m.run(succeed)
	m.Intercept(nil)
	m.complete([]string{"n1", "n2", "n1", "n2"}, startOver)
}

func TestASelectorResumesAfterANodeHasJoined(t *testing.T) {
	t.Parallel()
	m := newMaintenance(t, twoNodes)
	bySelector := func(r *Rolling) { r.Selector = "role=worker" }
	_, _ = m.run(m.reboot, bySelector)
	m.Patch(cluster.Node, "", "n1", nodeUp)
	m.Put("Node n3")
	m.nodes = append(m.nodes, "n3")
	m.complete([]string{"n1", "n2", "n3"}, bySelector)
}

func TestAnotherCommandDoesNotResume(t *testing.T) {
	t.Parallel()
	m := newMaintenance(t, twoNodes)
	_, _ = m.run(m.reboot)
	m.Patch(cluster.Node, "", "n1", nodeUp)
	m.complete([]string{"n1", "n1", "n2"}, func(r *Rolling) { r.Command = []string{"reinstall"} })
}

func TestAResultIsRecordedAfterAnOutage(t *testing.T) {
	t.Parallel()
	m := newMaintenance(t, twoNodes)
	takeDown := func(string) error {
		m.Intercept(func(clustertest.Call) error { return clustertest.Refusal(http.StatusBadGateway, "down") })
		return nil
	}
	interruptThenRecover := func(r *Rolling) {
		r.Waiting = func(string, string) {
			m.interrupt()
			m.Intercept(nil)
		}
	}
	_, _ = m.run(takeDown, interruptThenRecover)
	m.complete([]string{"n1", "n2"})
}

func TestAnUnreadableRecordChangesNothing(t *testing.T) {
	t.Parallel()
	for record, want := range map[string]string{
		`{"format": 3, "stage": {"name": "Done"}}`: "a newer Garboard",
		`{"format": 2, "stage": "Rebooted"}`:       "is damaged",
		`{"format": 1, "sta`:                       "is damaged",
	} {
		m := newMaintenance(t, "Node n1\nNode n2 {metadata: {annotations: {garboard.dev/maintenance: '"+record+"'}}}")
		if _, err := m.run(succeed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the run ended with %v, want %q", record, err, want)
		}
		if writes := m.Writes(); len(writes) > 0 {
			t.Errorf("%s: the run made the calls %v", record, writes)
		}
	}
}

// The fixtures hold the annotations that the release of format 1 wrote. They must never be regenerated.
func TestFormat1RecordsAreResumed(t *testing.T) {
	t.Parallel()
	for fixture, test := range map[string]struct{ alreadyDone, worked []string }{
		"awaited":     {worked: []string{"n2"}},
		"interrupted": {worked: []string{"n2"}},
		"returned":    {worked: []string{"n2"}},
		"done":        {alreadyDone: []string{"n1"}, worked: []string{"n2"}},
	} {
		t.Run(fixture, func(t *testing.T) {
			t.Parallel()
			nodes, err := os.ReadFile("testdata/format1/" + fixture + ".txt")
			if err != nil {
				t.Fatal(err)
			}
			report := newMaintenance(t, string(nodes)).complete(test.worked)
			if !slices.Equal(report.AlreadyDone, test.alreadyDone) {
				t.Errorf("already done: %v, want %v", report.AlreadyDone, test.alreadyDone)
			}
		})
	}
}
