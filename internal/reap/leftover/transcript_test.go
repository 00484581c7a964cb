package leftover_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/cluster/clustertest"
	"github.com/garboard/garboard/internal/reap/leftover"
)

// In a transcript, base sets the objects that all later commands share, and find adds its own.
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		var base string
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			if d.Cmd == "base" {
				base = d.Input
				return ""
			}
			s := clustertest.Parse(t, base+"\n"+d.Input)
			given := map[string][]string{}
			for _, arg := range d.CmdArgs {
				given[arg.Key] = arg.Vals
			}
			spec := v1alpha1.ReapFilter{
				ExcludeNamespaces: given["exclude"],
				Selector:          strings.Join(given["selector"], ","),
			}
			for _, kind := range cluster.Kinds {
				if slices.Contains(given["partial"], kind.Resource) {
					*s.Coverage(kind) = cluster.Coverage{}
				}
			}
			filter, err := leftover.NewFilter(spec)
			if err != nil {
				return err.Error()
			}
			return show(leftover.Find(s, filter))
		})
	})
}

func show(found leftover.Findings) string {
	var out strings.Builder
	for _, l := range found.Leftovers {
		fmt.Fprintf(&out, "%s %s: %s", l.Class, l.Name(), l.Reason)
		if !l.Since.IsZero() {
			fmt.Fprintf(&out, " (for %s; behind: %s)", clustertest.Now.Sub(l.Since), l.Behind)
		}
		if l.Claim != nil && l.Claim.Reservation != nil {
			fmt.Fprintf(&out, " (reservation %s)", l.Claim.Reservation.Name)
		}
		if l.Claim != nil {
			fmt.Fprintf(&out, " (Lease %s)", l.Claim.Lease.Name)
		}
		fmt.Fprintln(&out)
	}
	for _, l := range found.Reported {
		fmt.Fprintf(&out, "kept: %s %s: %s\n", l.Class, l.Name(), l.Reason)
	}
	for _, pool := range found.Pools {
		fmt.Fprintf(&out, "pool %s: %d of %d, %d leaked\n", pool.Name, pool.Used, pool.Capacity, pool.Leaked)
	}
	for _, skipped := range found.Skipped {
		fmt.Fprintf(&out, "skipped %s: %s\n", skipped.What, skipped.Why)
	}
	return out.String()
}

// No text in a pool, a reservation, an annotation or a CNI configuration frees the address of a pending pod.
func FuzzFind(f *testing.F) {
	f.Add("blue-fd00---64", "fd00::/64", "65536", "blue-fd00--1-0", `[{"ips": ["fd00::1"]}]`,
		`{"ipam": {"type": "whereabouts", "network_name": "blue",
		"range": "fd00::1-fd00::9/64", "exclude": ["fd00::/8"]}}`)
	f.Add("10.0.0.0-24", "10.0.0.0/24", "9223372036854775807", "10.0.0.1", "{",
		`{"plugins": [{"ipam": {"type": "whereabouts", "ipRanges": [{"range": "10.0.0.0/24", "range_end": "::"}]}}]}`)
	f.Fuzz(func(t *testing.T, name, span, offset, reserved, annotation, config string) {
		s := clustertest.Parse(t, `
Pod a/p {status: {phase: Pending}}
IPPool k/x
Reservation k/x {spec: {podref: a/p}}
NetworkAttachmentDefinition a/x`)
		pool := s.Pools.All()[0]
		pool.Name, pool.Spec.Range = name, span
		pool.Spec.Allocations = map[string]cluster.Allocation{offset: {Pod: "a/p"}}
		s.Reservations.All()[0].Name, s.NetworkDefinitions.All()[0].Spec.Config = reserved, config
		s.Pods.All()[0].Annotations = map[string]string{"k8s.v1.cni.cncf.io/network-status": annotation}
		found := leftover.Find(s, leftover.Filter{})
		if len(found.Leftovers) > 0 || len(found.Pools) > 0 && found.Pools[0].Capacity < 0 {
			t.Fatal(show(found))
		}
	})
}
