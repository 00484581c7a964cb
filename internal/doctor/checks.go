package doctor

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/garboard/garboard/internal/cluster"
)

// Check is one question put to a cluster.
type Check struct {
	Name, About string
	// needs are the kinds without any of which it is skipped.
	needs []*cluster.Kind
	run   func(*exam)
}

func kinds(needed ...*cluster.Kind) []*cluster.Kind { return needed }

// Checks are in the order in which they run. A cause comes before what it can explain, and takes those pods for itself.
var Checks = []Check{
	{
		Name:  "install-in-progress",
		About: "The cluster has never finished installing",
		needs: kinds(cluster.OpenShiftVersion),
		run:   (*exam).installInProgress,
	},
	{
		Name:  "node-down",
		About: "A node is silent or not ready",
		needs: kinds(cluster.Node),
		run:   (*exam).nodeDown,
	},
	{
		Name:  "job-pods-piling-up",
		About: "Pods or Jobs are left over that a controller should have removed",
		needs: kinds(cluster.Pod),
		run:   (*exam).jobPodsPilingUp,
	},
	{
		Name:  "ip-leaked",
		About: "A whereabouts pool holds addresses that no pod uses",
		needs: kinds(cluster.Pod, cluster.Pool),
		run:   (*exam).ipLeaked,
	},
	{
		Name:  "ip-pool-exhausted",
		About: "A pool has no address left",
		needs: kinds(cluster.Pod),
		run:   (*exam).ipPoolExhausted,
	},
	{
		Name:  "pod-network-down",
		About: "The pod network fails on some nodes",
		needs: kinds(cluster.Pod),
		run:   (*exam).podNetworkDown,
	},
	{
		Name:  "upgrade-stalled",
		About: "A MachineConfigPool or a deleting Machine waits on a node",
		needs: kinds(cluster.Node, cluster.Pod),
		run:   (*exam).upgradeStalled,
	},
	{
		Name:  "drain-blocked",
		About: "A cordoned node cannot be emptied",
		needs: kinds(cluster.Node, cluster.Pod),
		run:   (*exam).drainBlocked,
	},
	{
		Name:  "pod-stuck-terminating",
		About: "A pod is more than 30 s past its deletion",
		needs: kinds(cluster.Pod),
		run:   (*exam).podStuckTerminating,
	},
	{
		Name:  "quorum-lost",
		About: "Fewer than a majority of a quorum's voters are ready",
		needs: kinds(cluster.Pod),
		run:   (*exam).quorumLost,
	},
	{
		Name:  "unschedulable",
		About: "No node can take some pods",
		needs: kinds(cluster.Pod),
		run:   (*exam).unschedulable,
	},
	{
		Name:  "dependency-down",
		About: "Pods fail behind a Service that has no ready endpoint",
		needs: kinds(cluster.Pod, cluster.Service),
		run:   (*exam).dependencyDown,
	},
	{
		Name:  "workload-failing",
		About: "A workload's pods crash, cannot start or cannot be made",
		needs: kinds(cluster.Pod),
		run:   (*exam).workloadFailing,
	},
	{
		Name:  "quorum-colocated",
		About: "Voters of a quorum, or their guards, share a node",
		needs: kinds(cluster.Pod),
		run:   (*exam).quorumColocated,
	},
	{
		Name:  "quorum-one-zone",
		About: "A quorum would not outlast the loss of one zone",
		needs: kinds(cluster.Pod, cluster.Node),
		run:   (*exam).quorumOneZone,
	},
	{
		Name:  "replicas-colocated",
		About: "All of a workload's replicas are on one node",
		needs: kinds(cluster.Pod, cluster.Node),
		run:   (*exam).replicasColocated,
	},
	{
		Name:  "guard-orphaned",
		About: "Guard pods are left that nothing keeps",
		needs: kinds(cluster.Pod),
		run:   (*exam).guardOrphaned,
	},
	{
		Name:  "budget-never-allows",
		About: "A disruption budget would refuse even with every pod healthy",
		needs: kinds(cluster.Pod, cluster.Budget),
		run:   (*exam).budgetNeverAllows,
	},
	{
		Name:  "lb-late-connections",
		About: "API servers get connections late in their shutdown",
		run:   (*exam).lateConnections,
	},
	{
		Name:  "apiserver-no-shutdown-delay",
		About: "API servers give a load balancer no time to notice their shutdown",
		needs: kinds(cluster.Pod),
		run:   (*exam).noShutdownDelay,
	},
}

// Patterns are names of checks, with * for any text.
type Patterns []string

// Match says whether any of them fits.
func (p Patterns) Match(check string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		matched, _ := path.Match(pattern, check)
		return matched
	})
}

// CheckNames are in order of name.
func CheckNames() (names []string) {
	for _, check := range slices.Concat(Checks, FileChecks) {
		names = append(names, check.Name)
	}
	return slices.Sorted(slices.Values(names))
}

// OnlyBalancers says whether they choose nothing but the checks of load balancers.
func (p Patterns) OnlyBalancers() bool {
	return len(p) > 0 && every(CheckNames(), func(name string) bool {
		return !p.Match(name) || strings.HasPrefix(name, "lb-")
	})
}

// Validate refuses one that fits no check, which would otherwise pass in silence.
func (p Patterns) Validate() error {
	for _, pattern := range p {
		if !slices.ContainsFunc(CheckNames(), Patterns{pattern}.Match) {
			return fmt.Errorf("no check is named %q; there are %s", pattern, strings.Join(CheckNames(), ", "))
		}
	}
	return nil
}
