package dump_test

import (
	"maps"
	"testing"
	"time"

	"github.com/garboard/garboard/internal/doctor"
	"github.com/garboard/garboard/internal/dump"
)

// The fixture is what a released garboard gather wrote in format 1, with only the host's name replaced.
// It stands for the archives that users have kept, so never record it again. A new format gets a new fixture.
//
// Its cluster has a StatefulSet with three voters on one node, and a PodDisruptionBudget with maxUnavailable 0.
func TestAGatherInFormat1IsReadWhole(t *testing.T) {
	source, err := dump.Load(t.Context(), []string{"testdata/gather-format1.tar.gz"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	report, err := doctor.Examine(source, doctor.Options{})
	if err != nil {
		t.Fatal(err)
	}

	read := report.Source
	if len(read.Problems) > 0 || len(read.Missing) > 0 {
		t.Errorf("it has the problems %q, and lacks %q", read.Problems, read.Missing)
	}
	if read.Kind != "must-gather" || read.Version != "v1.33.4" {
		t.Errorf("it is a %q of %q, want a must-gather of v1.33.4", read.Kind, read.Version)
	}
	if want := time.Date(2026, 12, 26, 19, 35, 58, 0, time.UTC); !read.Time.Equal(want) {
		t.Errorf("its time is %s by %s, want %s", read.Time, read.TimeFrom, want)
	}
	counts := map[string]int{
		"daemonsets": 1, "deployments": 1, "endpointslices": 1, "leases": 3, "namespaces": 5, "nodes": 2,
		"poddisruptionbudgets": 2, "pods": 5, "replicasets": 1, "services": 2, "statefulsets": 1,
	}
	if !maps.Equal(read.Counts, counts) {
		t.Errorf("it has %v, want %v", read.Counts, counts)
	}
	// The cluster had no Jobs. Only the manifest tells that apart from Jobs that were not collected.
	if !source.Jobs.Full("") {
		t.Error("the manifest's list of complete resources was not read")
	}

	const want = "budget-never-allows:PodDisruptionBudget/shop/store quorum-colocated:StatefulSet/shop/store"
	if got := causes(source); got != want {
		t.Errorf("doctor finds %q, want %q", got, want)
	}
}
