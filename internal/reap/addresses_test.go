package reap

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/cluster/clustertest"
)

const (
	poolName = "10.0.0.0-24"
	// leakedAddress has the address .1 of a pod that has gone, and the address .2 of one that runs.
	leakedAddress = `
Pod a/user
IPPool k/10.0.0.0-24 {spec: {range: 10.0.0.0/24,
  allocations: {"1": {id: x, podref: a/holder}, "2": {id: w, podref: a/user}}}}
Reservation k/10.0.0.1 {spec: {podref: a/holder}}
Reservation k/10.0.0.2 {spec: {podref: a/user}}
`
)

func leaseHolder(server *clustertest.Server) string {
	lease := server.Snapshot().Leases.Get("k", "whereabouts")
	if lease == nil {
		return ""
	}
	return ptr.Deref(lease.Spec.HolderIdentity, "")
}

func TestFreeingAnAddress(t *testing.T) {
	t.Parallel()
	patchPool := func(allocations string) func(*clustertest.Server) {
		return func(s *clustertest.Server) {
			s.Patch(cluster.Pool, "k", poolName, `{"spec": {"allocations": `+allocations+`}}`)
		}
	}
	for name, test := range map[string]struct {
		// change happens just before the first call that prints as before.
		before                string
		change                func(*clustertest.Server)
		refused               string
		outcome               Outcome
		entries, reservations int
	}{
		"nothing interferes": {outcome: Removed, entries: 1, reservations: 1},
		"the pod comes back": {
			before: "get leases whereabouts", change: func(s *clustertest.Server) { s.Put("Pod a/holder") },
			outcome: Spared, entries: 2, reservations: 2,
		},
		"the address goes to another pod": {
			before: "get leases whereabouts", change: patchPool(`{"1": {"podref": "a/other"}}`),
			outcome: Spared, entries: 2, reservations: 2,
		},
		"another entry is added before the write": {
			before: "patch ippools " + poolName, change: patchPool(`{"3": {"podref": "a/third"}}`),
			outcome: Removed, entries: 2, reservations: 1,
		},
		"the entry comes alive after its reservation was deleted": {
			before: "patch ippools " + poolName, change: patchPool(`{"1": {"id": "new"}}`),
			outcome: Spared, entries: 2, reservations: 2,
		},
		"the entry stays if its reservation cannot be deleted": {
			refused: "delete overlappingrangeipreservations 10.0.0.1", outcome: Failed, entries: 2, reservations: 2,
		},
		"nothing is touched without the Lease": {
			refused: "create leases", outcome: Failed, entries: 2, reservations: 2,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := clustertest.Serve(t, leakedAddress)
			var once sync.Once
			server.Intercept(func(c clustertest.Call) error {
				if c.String() == test.before {
					once.Do(func() { test.change(server) })
				}
				return refusing(test.refused, http.StatusForbidden, "no")(c)
			})
			r := newReaper(server)
			report := look(t, r)
			r.Remove(t.Context(), &report, 0)
			if got := outcomes(report); got != "10.0.0.1:"+string(test.outcome) {
				t.Errorf("got %q, want %s", got, test.outcome)
			}
			s := server.Snapshot()
			entries, reservations := len(s.Pools.Get("k", poolName).Spec.Allocations), s.Count(cluster.Reservation)
			if entries != test.entries || reservations != test.reservations {
				t.Errorf("%d entries and %d reservations are left", entries, reservations)
			}
			if holder := leaseHolder(server); holder != "" {
				t.Errorf("%s still holds the Lease", holder)
			}
		})
	}
}

func TestTheReservationGoesBeforeTheEntryAndUnderTheLease(t *testing.T) {
	t.Parallel()
	server := clustertest.Serve(t, leakedAddress)
	r := newReaper(server)
	report := look(t, r)
	r.Remove(t.Context(), &report, 0)
	want := "[create leases delete overlappingrangeipreservations 10.0.0.1 "
	if got := fmt.Sprint(server.Writes()); !strings.HasPrefix(got, want) || !strings.Contains(got, "patch ippools") {
		t.Errorf("the calls are %s", got)
	}
}

func TestTheLease(t *testing.T) {
	t.Parallel()
	name := types.NamespacedName{Namespace: "k", Name: "whereabouts"}
	const held = "Lease k/whereabouts {spec: {holderIdentity: cni, leaseDurationSeconds: 1, renewTime: " +
		"'2001-01-01T00:00:00.000000Z'}}"

	t.Run("is taken from a holder only after its term, whatever the holder's clock says", func(t *testing.T) {
		t.Parallel()
		server, began := clustertest.Serve(t, held), time.Now()
		var waited time.Duration
		err := newLease(server.Client, name).hold(t.Context(), func(context.Context) { waited = time.Since(began) })
		if err != nil || waited < leaseTerm {
			t.Errorf("got %v after %s", err, waited)
		}
	})
	t.Run("is given back while slow work goes on", func(t *testing.T) {
		t.Parallel()
		server := clustertest.Serve(t, "")
		err := newLease(server.Client, name).hold(t.Context(), func(held context.Context) {
			end := time.Now().Add(10 * time.Second)
			for leaseHolder(server) != "" && time.Now().Before(end) {
				time.Sleep(10 * time.Millisecond)
			}
			if holder := leaseHolder(server); holder != "" || held.Err() == nil {
				t.Errorf("the holder is %q, and the work's context has the error %v", holder, held.Err())
			}
		})
		if err != nil {
			t.Error(err)
		}
	})
}

func TestAPodsOwnEntryIsFreedOnlyAfterAnotherRefusal(t *testing.T) {
	t.Parallel()
	refusal := func(count int) string {
		return fmt.Sprintf(`Event a/e {reason: FailedCreatePodSandBox, involvedObject: {namespace: a, name: holder},
  count: %d, lastTimestamp: @-5s, message: "Could not allocate IP in range: ip: 10.0.0.1 / - 10.0.0.254"}`, count)
	}
	server := clustertest.Serve(t, leakedAddress+"Node n1\nPod a/holder on:n1 {status: {phase: Pending}}\n"+refusal(1))
	r := newReaper(server)
	pass := func(want Outcome) {
		t.Helper()
		report := look(t, r)
		r.Remove(t.Context(), &report, 0)
		if got := outcomes(report); got != "10.0.0.1:"+string(want) {
			t.Fatalf("got %q, want %s", got, want)
		}
	}
	pass(Found)
	pass(Found)
	t.Log("A new sandbox has taken the entry, so the refusal before that proves nothing.")
	server.Put(refusal(2))
	server.Patch(cluster.Pool, "k", poolName, `{"spec": {"allocations": {"1": {"id": "new"}}}}`)
	pass(Found)
	server.Put(refusal(3))
	pass(Removed)
}
