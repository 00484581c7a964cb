package reap

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/cluster/clustertest"
)

// finishedPods are pods of a Job that has gone. They have been left over for an hour.
func finishedPods(names ...string) (text string) {
	for _, name := range names {
		text += "\nPod a/" + name + " ^Job/gone {status: {phase: Succeeded}}"
	}
	return text
}

func newReaper(server *clustertest.Server) *Reaper {
	return &Reaper{Client: server.Client, Progress: func(string, bool) {}}
}

func look(t *testing.T, r *Reaper) Report {
	t.Helper()
	report, err := r.Look(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// outcomes lists what became of each leftover, by its address or else its name.
func outcomes(report Report) string {
	var words []string
	for _, item := range report.Leftovers {
		name := item.Address
		if name == "" {
			name = item.Object.Name
		}
		words = append(words, name+":"+string(item.Outcome))
	}
	return strings.Join(words, " ")
}

// refusing is an interceptor that answers with an error each call that prints as a text.
func refusing(call string, code int, message string) func(clustertest.Call) error {
	return func(c clustertest.Call) error {
		if c.String() == call {
			return clustertest.Refusal(code, message)
		}
		return nil
	}
}

func TestRun(t *testing.T) {
	t.Parallel()
	const webhook = `admission webhook "frozen.test" denied the request: no`
	for name, test := range map[string]struct {
		objects   string
		cap       int
		intercept func(clustertest.Call) error
		want      string
		capped    bool
		podsLeft  int
	}{
		"only leftovers go": {objects: finishedPods("p") + "\nPod a/live", want: "p:Removed", podsLeft: 1},
		"the cap ends the run": {
			objects: finishedPods("p", "q"), cap: 1, want: "p:Removed q:Found", capped: true, podsLeft: 1,
		},
		"a cap that suffices is not reported": {objects: finishedPods("p"), cap: 1, want: "p:Removed"},
		"a failure does not stop the others": {
			objects:   finishedPods("p", "q"),
			intercept: refusing("delete pods p", http.StatusForbidden, "no"),
			want:      "p:Failed q:Removed", podsLeft: 1,
		},
		"a webhook's 404 does not mean that the pod has gone": {
			objects:   finishedPods("p"),
			intercept: refusing("delete pods p", http.StatusNotFound, webhook),
			want:      "p:Failed", podsLeft: 1,
		},
		"the tracking finalizer is removed too": {
			objects: "Pod a/p ^Job/gone {metadata: {finalizers: [batch.kubernetes.io/job-tracking]}," +
				" status: {phase: Failed}}",
			want: "p:Removed",
		},
		"the pods that a Job's removal uncovers go too": {
			objects: finishedPods("p") + "\nJob a/gone {spec: {ttlSecondsAfterFinished: 0}," +
				" status: {conditions: [{type: Complete, status: 'True', lastTransitionTime: @-1h}]}}",
			want: "gone:Removed p:Removed",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := clustertest.Serve(t, test.objects)
			server.Intercept(test.intercept)
			r := newReaper(server)
			r.Cap = test.cap
			report, err := r.Run(t.Context())
			if got := outcomes(report); err != nil || got != test.want || report.Capped != test.capped {
				t.Errorf("got %q, capped %t and %v, want %q", got, report.Capped, err, test.want)
			}
			if left := server.Snapshot().Count(cluster.Pod); left != test.podsLeft {
				t.Errorf("%d pods are left, want %d", left, test.podsLeft)
			}
		})
	}
}

func TestAnInterruptedWaitRemovesNothingYoung(t *testing.T) {
	t.Parallel()
	server := clustertest.Serve(t, finishedPods("old")+
		"\nPod a/young ^Job/gone {metadata: {creationTimestamp: @-1m}, status: {phase: Succeeded}}")
	ctx, interrupt := context.WithTimeout(t.Context(), 20*time.Second)
	defer interrupt()
	r := newReaper(server)
	r.MinAge = 5 * time.Minute
	r.Progress = func(_ string, waiting bool) {
		if waiting {
			interrupt()
		}
	}
	report, err := r.Run(ctx)
	if got := outcomes(report); !errors.Is(err, ErrInterrupted) || got != "old:Removed young:Found" {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestAPodThatChangesAfterTheLookIsSpared(t *testing.T) {
	t.Parallel()
	server := clustertest.Serve(t, finishedPods("p"))
	r := newReaper(server)
	report := look(t, r)
	server.Patch(cluster.Pod, "a", "p", `{"metadata": {"annotations": {"garboard.dev/keep": "true"}}}`)
	r.Remove(t.Context(), &report, 0)
	if got := outcomes(report); got != "p:Spared" || !server.Snapshot().Holds(cluster.Pod, "a", "p") {
		t.Errorf("got %q", got)
	}
}

func TestAddressesGoFirstAndFailuresLast(t *testing.T) {
	t.Parallel()
	server := clustertest.Serve(t, finishedPods("p", "q")+leakedAddress)
	server.Intercept(refusing("delete pods p", http.StatusForbidden, "no"))
	r := newReaper(server)
	for _, want := range []string{"p:Found q:Found 10.0.0.1:Removed", "p:Failed q:Found", "p:Found q:Removed"} {
		report := look(t, r)
		r.Remove(t.Context(), &report, 1)
		if got := outcomes(report); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func TestAnUndatedLeftoverAgesWhileItIsSeen(t *testing.T) {
	t.Parallel()
	server := clustertest.Serve(t, leakedAddress)
	r := newReaper(server)
	r.MinAge = time.Minute
	first := look(t, r)
	due := first.Leftovers[0].Due
	if age := due.Sub(first.readAt); age != r.MinAge {
		t.Errorf("it is due after %s", age)
	}
	if again := look(t, r).Leftovers[0].Due; !again.Equal(&due) {
		t.Errorf("the second look moved it from %s to %s", due, again)
	}

	// One look at which the address is in use starts the wait again.
	server.Put("Pod a/holder")
	look(t, r)
	server.Remove(cluster.Pod, "a", "holder")
	last := look(t, r)
	if age := last.Leftovers[0].Due.Sub(last.readAt); age != r.MinAge {
		t.Errorf("after the gap it is due after %s", age)
	}
}

func TestNoAddressIsFreedFromAPartialView(t *testing.T) {
	t.Parallel()
	for _, resource := range []string{"pods", "nodes", "leases", "nodeslicepools", "overlappingrangeipreservations"} {
		server := clustertest.Serve(t, leakedAddress)
		server.Intercept(refusing("list "+resource, http.StatusForbidden, "no "+resource))
		report := look(t, newReaper(server))
		if len(report.Leftovers) > 0 || fmt.Sprint(report.Blind()) != "[no "+resource+"]" {
			t.Errorf("without %s: found %q, and blind to %q", resource, outcomes(report), report.Blind())
		}
	}
}

func TestReadsKeepTheirOrderAndStopAtAFailure(t *testing.T) {
	t.Parallel()
	for _, only := range []v1alpha1.ReapTarget{"", v1alpha1.Addresses} {
		server := clustertest.Serve(t, leakedAddress)
		server.Intercept(refusing("list pods", http.StatusInternalServerError, "down"))
		r := newReaper(server)
		r.Filter.Only = only
		_, err := r.Look(t.Context())
		// Pools and reservations come before the pods, and everything else after them.
		if lists := server.Calls("list"); err == nil || len(lists) != 3 || lists[2].Resource != "pods" {
			t.Errorf("only %q: got %v after %v", only, err, lists)
		}
	}
}
