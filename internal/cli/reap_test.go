package cli

import (
	"net/http"
	"strings"
	"testing"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/cluster/clustertest"
)

const reapedCluster = `
Namespace a
Namespace b
Pod a/p team=x ^Job/gone {status: {phase: Succeeded}}
Pod b/q ^Job/gone {status: {phase: Succeeded}}
`

func TestReapResults(t *testing.T) {
	for args, test := range map[string]struct {
		// forbidden is a call that the API server refuses.
		forbidden string
		exit      int
		phrase    string
		removed   int
	}{
		"":                              {exit: exitBadAnswer, phrase: "found 2 leftovers; add --apply"},
		"--min-age=3h":                  {exit: exitBadAnswer, phrase: "due in "},
		"-o json":                       {exit: exitBadAnswer, phrase: `"outcome": "Found"`},
		"--apply":                       {phrase: "The cause is the garbage collector", removed: 2},
		"--apply -n a,c":                {phrase: "the cluster has no namespace c", removed: 1},
		"--apply -l team=x":             {phrase: "Pod a/p", removed: 1},
		"--apply --exclude-namespace a": {phrase: "Pod b/q", removed: 1},
		"--apply --only=Addresses":      {phrase: "Nothing is left over."},
		"--apply --max-removals=1":      {exit: exitBadAnswer, phrase: "with 1 leftover still there", removed: 1},
		"--apply --only=jobs": {
			forbidden: "delete pods q", exit: exitBadAnswer, phrase: "could not remove 1 leftover", removed: 1,
		},
		"--apply -A":                    {forbidden: "list jobs", exit: exitCouldNotRun, phrase: "not all could be"},
		"--apply --only=pods":           {exit: exitCouldNotRun, phrase: "--only takes jobs or addresses"},
		"--apply --min-age=-1s":         {exit: exitCouldNotRun, phrase: "below zero"},
		"--apply -n a -A":               {exit: exitCouldNotRun, phrase: "not both"},
		"--apply --namespace=":          {exit: exitCouldNotRun, phrase: "cannot name a namespace"},
		"--apply --exclude-namespace B": {exit: exitCouldNotRun, phrase: "cannot name a namespace"},
	} {
		t.Run(args, func(t *testing.T) {
			server := clustertest.Serve(t, reapedCluster)
			server.Intercept(func(c clustertest.Call) error {
				if c.String() == test.forbidden {
					return clustertest.Refusal(http.StatusForbidden, "no")
				}
				return nil
			})
			runInCluster(t, server, newReap(), strings.Fields(args)...).want(t, test.exit, test.phrase)
			if removed := 2 - server.Snapshot().Count(cluster.Pod); removed != test.removed {
				t.Errorf("%d pods were removed, want %d", removed, test.removed)
			}
		})
	}
}

func TestReapDescribesAPoolsCapacity(t *testing.T) {
	for want, pool := range map[string]v1alpha1.PoolUse{
		"1 0 254":         {Used: 1, Capacity: 254, CapacityKnown: true},
		"1 0 at most 254": {Used: 1, Capacity: 254},
		"3 2 3, full":     {Used: 3, Leaked: 2, Capacity: 3},
		"1 0 vast":        {Used: 1, Capacity: 1 << 53},
	} {
		var out strings.Builder
		err := printPools(&out, []v1alpha1.PoolUse{pool})
		if got := strings.Join(strings.Fields(out.String()), " "); err != nil || !strings.HasSuffix(got, want) {
			t.Errorf("got %q and %v, want %q at its end", got, err, want)
		}
	}
}
