package cli

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/garboard/garboard/internal/cluster/clustertest"
)

const drainedCluster = `
Node n1 role=a
Node n2 role=b
Node n3
ReplicaSet shop/web {spec: {replicas: 2}}
Pod shop/web-1 app=web ^ReplicaSet/web on:n1
Pod shop/web-2 app=web ^ReplicaSet/web on:n1
Pod shop/bare on:n2
`

const strictWebBudget = `
PDB shop/web {spec: {maxUnavailable: 0, selector: {matchLabels: {app: web}}}, status: {expectedPods: 2}}
`

func TestDrainRefusesBadArgumentsBeforeAnyChange(t *testing.T) {
	for args, want := range map[string]string{
		"":                                    "name a node",
		"n1 -l role=a":                        "not both",
		"-l !!":                               "--selector",
		"n1 --pod-selector !!":                "the pod selector",
		"n1 --timeout=-1s":                    "below zero",
		"n1 --dry-run=maybe":                  "use none, client or server",
		"n1 --":                               "no command after --",
		"n1 --start-over":                     "is for rolling maintenance",
		"n1 --force-delete --consent-for=":    "--consent-for is empty",
		"n1 --force-delete --consent-for=web": "takes NAMESPACE/POD",
		"n1 --consent-for=shop/web-1":         "none is given",
		"n1 -- ./no-such-program":             "cannot run the command",
		"node/":                               "name is empty",
		"n1 n9":                               `no node "n9"`,
		"-l role=none -- true":                "no node matches",
	} {
		t.Run(args, func(t *testing.T) {
			server := clustertest.Serve(t, drainedCluster)
			runInCluster(t, server, newDrain(), strings.Fields(args)...).want(t, exitCouldNotRun, want)
			if writes := server.Writes(); len(writes) > 0 {
				t.Errorf("it made the calls %v", writes)
			}
		})
	}
}

func TestDrainResults(t *testing.T) {
	for args, test := range map[string]struct {
		objects string
		exit    int
		phrases []string
	}{
		"node/n1 n1":          {phrases: []string{"n1: Drained (2 pods evicted)\n"}},
		"-l role=a --dry-run": {phrases: []string{"n1: would be Drained (2 pods to evict)\n"}},
		"-l role=none":        {phrases: []string{"no node matches role=none"}},
		"n3 --grace-period=0": {phrases: []string{"is taken as 1"}},
		"n2 n3 --fail-fast": {
			exit:    exitBadAnswer,
			phrases: []string{"BarePod shop/bare", "`--force`", "Not started: n3", "the drain is blocked on n2"},
		},
		"n1 --dry-run=client": {
			objects: strictWebBudget,
			exit:    exitBadAnswer,
			phrases: []string{
				"BudgetNeverAllows shop/web-1, shop/web-2\n",
				"by:   PodDisruptionBudget shop/web, for ",
				"`--disable-eviction --consent-for shop/web-1,shop/web-2`",
				"the drain would be blocked on n1",
			},
		},
		"n1 --disable-eviction --consent-for shop/web-1,shop/web-2": {
			objects: strictWebBudget,
			phrases: []string{"overridden: BudgetNeverAllows"},
		},
	} {
		t.Run(args, func(t *testing.T) {
			server := clustertest.Serve(t, drainedCluster+test.objects)
			run := runInCluster(t, server, newDrain(), strings.Fields(args)...)
			run.want(t, test.exit, test.phrases...)
			if strings.Count(run.stdout, "n1: ") > 1 {
				t.Errorf("n1 was drained twice:\n%s", run.stdout)
			}
		})
	}
}

func TestDrainJSONKeepsItsFields(t *testing.T) {
	run := runInCluster(t, clustertest.Serve(t, drainedCluster), newDrain(), "n2", "n3", "-o", "json")
	var report struct{ Nodes []map[string]json.RawMessage }
	if err := json.Unmarshal([]byte(run.stdout), &report); err != nil || len(report.Nodes) != 2 {
		t.Fatalf("got %v for %s", err, run.stdout)
	}
	for _, node := range report.Nodes {
		if got := slices.Sorted(maps.Keys(node)); !slices.Equal(got, []string{"blockers", "node", "verdict"}) {
			t.Errorf("a node has the fields %v", got)
		}
	}
	run.want(t, exitBadAnswer, `"blockers": []`, `"nextStep": "move it yourself, or accept its loss with `+"`--force`")
}

func TestDrainResumesItsCommand(t *testing.T) {
	server := clustertest.Serve(t, drainedCluster)
	args := []string{"n1", "n3", "--", "sh", "-c", `echo "work on $NODE"; [ "$NODE" != "$FAIL_ON" ]`}
	t.Setenv("FAIL_ON", "n3")
	first := runInCluster(t, server, newDrain(), args...)
	first.want(t, exitBadAnswer, "work on n1", "stays cordoned", "exit status 1", "the maintenance stopped at n3")
	if strings.Contains(first.stdout, "work on") {
		t.Errorf("the command's output is in the report:\n%s", first.stdout)
	}

	t.Setenv("FAIL_ON", "")
	second := runInCluster(t, server, newDrain(), args...)
	second.want(t, 0, "work on n3", "Done by an earlier run: n1", "n3: uncordoned")
	if strings.Contains(second.stderr, "work on n1") {
		t.Errorf("the command was repeated:\n%s", second.stderr)
	}
}

// interruptOnOutput calls a function whenever it is written to.
type interruptOnOutput func()

func (interrupt interruptOnOutput) Write(text []byte) (int, error) {
	interrupt()
	return io.Discard.Write(text)
}

func TestAnInterruptedCommandIsJudgedByItsExitCode(t *testing.T) {
	for code, succeeds := range map[string]bool{"0": true, "3": false} {
		ctx, interrupt := context.WithCancel(t.Context())
		script := "trap 'exit " + code + "' TERM; echo ready; while :; do sleep 0.05; done"
		err := runOnNode(ctx, []string{"sh", "-c", script}, "n1", nil, interruptOnOutput(interrupt))
		interrupt()
		if succeeds != (err == nil) {
			t.Errorf("exit code %s gives %v", code, err)
		}
	}
}
