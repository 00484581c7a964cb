package drill

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

// drillUntil measures f until done, which runs with f locked, is true.
func drillUntil(t *testing.T, f *fakeServer, options Options, done func() bool) (*Report, error) {
	t.Helper()
	_, options.Config = serve(t, true, f)
	options.Namespace, options.Rate, options.Progress = "default", 400, io.Discard
	if options.Settle == 0 {
		options.Settle = time.Minute
	}
	d, err := newDrill(options)
	if err != nil {
		t.Fatal(err)
	}
	return d.run(t.Context(), func(ctx context.Context) error {
		f.await(ctx.Done(), done)
		return nil
	})
}

func mustDrill(t *testing.T, f *fakeServer, options Options, done func() bool) *Report {
	t.Helper()
	report, err := drillUntil(t, f, options, done)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func (f *fakeServer) afterWrites(n int) func() bool {
	return func() bool { return len(f.history) >= objectCount+n }
}

func TestEndedWatchesAreNoProblem(t *testing.T) {
	f := newFakeServer()
	f.eventsPerWatch = 7
	r := mustDrill(t, f, Options{}, f.afterWrites(20))
	if len(r.Problems()) > 0 || r.Watch.Restarts == 0 {
		t.Errorf("%s, with %d restarts", r.Verdict(), r.Watch.Restarts)
	}
	if r.AcknowledgedWrites != len(f.history) || r.Watch.Events != len(f.history) {
		t.Errorf("%d acknowledged and %d events, of %d writes", r.AcknowledgedWrites, r.Watch.Events, len(f.history))
	}
	if len(f.objects) > 0 {
		t.Errorf("%d objects are left", len(f.objects))
	}
}

func TestWritesOfUnknownOutcomeOnlyFail(t *testing.T) {
	f := newFakeServer()
	f.spoil = func(version int) bool { return version > objectCount && version <= objectCount+10 }
	r := mustDrill(t, f, Options{}, f.afterWrites(objectCount+10))
	if r.Verdict() != "10 failed requests" || len(r.Outages) == 0 || r.Outages[0].Cause != "504 Gateway Timeout" {
		t.Errorf("%s, outages %+v", r.Verdict(), r.Outages)
	}
}

func TestADeletedObjectIsALoss(t *testing.T) {
	for name, laterWrites := range map[string]int{"written again": objectCount + 10, "at the end": 0} {
		t.Run(name, func(t *testing.T) {
			f := newFakeServer()
			var victim string
			r := mustDrill(t, f, Options{}, func() bool {
				if victim == "" {
					victim = f.history[objectCount-1].Metadata.Name
					delete(f.objects, victim)
				}
				return f.afterWrites(laterWrites)()
			})
			if r.LostWrites == 0 || len(r.Problems()) != 1 || r.Losses[0].Object != victim {
				t.Errorf("%s, losses %+v; want only a loss from %s", r.Verdict(), r.Losses, victim)
			}
		})
	}
}

func TestEventsBehindA410AreMissed(t *testing.T) {
	f := newFakeServer()
	f.forgotten = objectCount + 5
	lists, relistedAt := 0, 0
	f.refuse = func(r *http.Request) int {
		if r.Method == http.MethodGet && r.URL.Query().Has("labelSelector") {
			lists, relistedAt = lists+1, len(f.history)
		}
		return 0
	}
	r := mustDrill(t, f, Options{}, func() bool { return lists == 2 && len(f.history) > relistedAt+objectCount })
	want := relistedAt - f.forgotten + 1
	if r.MissedWatchEvents != want || r.Watch.Expired != 1 || len(r.Problems()) != 1 {
		t.Errorf("%s, %d expiries; want %d missed and 1", r.Verdict(), r.Watch.Expired, want)
	}
}

func TestAClusterThatStaysDownIsNotFine(t *testing.T) {
	f := newFakeServer()
	r := mustDrill(t, f, Options{Settle: 50 * time.Millisecond}, func() bool {
		f.refuse = func(*http.Request) int { return http.StatusServiceUnavailable }
		return true
	})
	if r.UnverifiedWrites < objectCount || r.LostWrites != 0 || !strings.Contains(r.Verdict(), "unverified") {
		t.Error(r.Verdict())
	}
	want := "kubectl delete configmaps -n default -l garboard.dev/drill=" + r.RunID
	if !strings.HasSuffix(r.Leftover, want) {
		t.Errorf("leftover is %q, want it to end in %q", r.Leftover, want)
	}
}

func TestStopStillVerifiesAndCleansUp(t *testing.T) {
	f, stop := newFakeServer(), make(chan struct{})
	stopped := false
	r := mustDrill(t, f, Options{Stop: stop}, func() bool {
		if !stopped {
			stopped = true
			close(stop)
		}
		return false
	})
	if !r.Interrupted || len(r.Problems()) > 0 || len(f.objects) > 0 {
		t.Errorf("interrupted is %v, %d objects are left: %s", r.Interrupted, len(f.objects), r.Verdict())
	}
}

func TestReadOnlyOnlyReads(t *testing.T) {
	f := newFakeServer()
	r := mustDrill(t, f, Options{ReadOnly: true}, func() bool { return f.requests[http.MethodGet] >= 10 })
	unmeasured := slices.Contains(r.NotMeasured, "lostWrites")
	if len(f.requests) != 1 || len(r.Samplers) != 2 || len(r.Problems()) > 0 || !unmeasured {
		t.Errorf("requests %v, report %+v", f.requests, r)
	}
}

func TestMissingRightsStopTheDrillBeforeItMeasures(t *testing.T) {
	for method, want := range map[string]string{
		http.MethodGet:    "cannot read",
		http.MethodPatch:  "cannot write",
		http.MethodPost:   "cannot write",
		http.MethodDelete: "cannot delete",
	} {
		t.Run(method, func(t *testing.T) {
			f := newFakeServer()
			f.refuse = func(r *http.Request) int {
				if r.Method == method {
					return http.StatusForbidden
				}
				return 0
			}
			_, err := drillUntil(t, f, Options{}, func() bool { return true })
			refused := err != nil && strings.HasPrefix(err.Error(), want) && strings.Contains(err.Error(), "403")
			if !refused || len(f.objects) > 0 {
				t.Errorf("error %v with %d objects left, want %q", err, len(f.objects), want)
			}
		})
	}
}

func TestRequestsGoOutWhileEarlierOnesHang(t *testing.T) {
	const hanging = 20
	schedule, stop := context.WithCancel(t.Context())
	arrived := make(chan struct{})
	s := &sampler{client: &client{timeout: time.Hour}, tally: newTally("s", time.Now())}
	s.send = func(context.Context, *call) error {
		select {
		case arrived <- struct{}{}:
		case <-schedule.Done():
		}
		<-schedule.Done()
		return nil
	}
	go func() {
		for range hanging {
			<-arrived
		}
		stop()
	}()
	s.run(t.Context(), schedule, time.Now(), time.Millisecond)
	if got := s.soFar(); got.requests < hanging || got.failed > 0 {
		t.Errorf("got %+v, want at least %d successes", got, hanging)
	}
}
