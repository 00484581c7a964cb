package engine

import (
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// reading is one look at a Lease. Its times count from noon, and present names the runs that exist.
type reading struct {
	at, renewed     time.Duration
	holder, present string
}

func watchOf(readings []reading) *leaseWatch {
	w := &leaseWatch{lease: &coordinationv1.Lease{}}
	for _, r := range readings {
		renewed := metav1.NewMicroTime(noon.Add(r.renewed))
		spec := coordinationv1.LeaseSpec{HolderIdentity: &r.holder, RenewTime: &renewed}
		w.record(&coordinationv1.Lease{Spec: spec}, strings.Fields(r.present), noon.Add(r.at))
	}
	return w
}

func TestALeaseIsReleasedOnlyIfTwoCannotLeadAtOnce(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		readings         []reading
		asProcess, asPod bool
		rivalIsDown      bool
	}{
		"its holder runs": {
			readings: []reading{{0, 0, "x", "old"}, {9 * s, 0, "x", "old new"}},
		},
		"its holder has just ended": {
			readings:  []reading{{0, 0, "x", "old"}, {s, s, "x", "old new"}, {2 * s, s, "x", "new"}},
			asProcess: true,
		},
		"its holder has ended, and missed a renewal": {
			readings:  []reading{{0, 0, "x", "old"}, {s, s, "x", "old new"}, {3 * s, s, "x", "new"}},
			asProcess: true, asPod: true,
		},
		"one of three has ended": {
			readings: []reading{{0, 0, "x", "a b c"}, {9 * s, 0, "x", "b c"}},
		},
		"all but one have ended, and the last renews": {
			readings: []reading{
				{0, 0, "x", "a b c"}, {s, s, "x", "c"}, {2 * s, 2 * s, "x", "c"}, {9 * s, 2 * s, "x", "c"},
			},
		},
		"all but one have ended, and nobody renews": {
			readings:  []reading{{0, 0, "x", "a b c"}, {4 * s, 0, "x", "c"}},
			asProcess: true, asPod: true,
		},
		"nobody renews, and a standby is about to start again": {
			readings: []reading{{0, 0, "x", "a b"}, {4 * s, 0, "x", "a"}}, rivalIsDown: true,
		},
		"its holder has outlived its pod": {
			readings: []reading{
				{0, 0, "x", "old"}, {s, s, "x", "new"}, {2 * s, 2 * s, "x", "new"}, {9 * s, 2 * s, "x", "new"},
			},
		},
		"a new one has taken it": {
			readings: []reading{{0, 0, "x", "old"}, {20 * s, 20 * s, "y", "new"}, {30 * s, 20 * s, "y", "new"}},
		},
		"nobody holds it": {
			readings: []reading{{0, 0, "x", "old"}, {s, 0, "", "new"}, {9 * s, 0, "", "new"}},
		},
	} {
		w := watchOf(c.readings)
		unrivalled := len(w.present) == 1 && !c.rivalIsDown
		asProcess, asPod := w.orphaned(true, unrivalled), w.orphaned(false, unrivalled)
		if asProcess != c.asProcess || asPod != c.asPod {
			t.Errorf("%s: it is released for processes: %t, for pods: %t", name, asProcess, asPod)
		}
		if w.unsure = true; w.orphaned(true, unrivalled) {
			t.Errorf("%s: it is released although its holder may outlive its pod", name)
		}
	}
}

func TestALeaderThatOutlivesItsPodIsNotWaitedFor(t *testing.T) {
	const s = time.Second
	w := watchOf([]reading{{0, 0, "x", "old"}, {s, s, "x", "new"}, {2 * s, 2 * s, "x", "new"}})
	if w.inDoubt(w.present, w.readAt) {
		t.Error("the plane waits for a leader, although one renews the Lease")
	}
}
