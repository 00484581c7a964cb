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
	// applies is nil for a check that could apply to any cluster.
	applies func(*exam) bool
	run     func(*exam)
}

func kinds(needed ...*cluster.Kind) []*cluster.Kind { return needed }

// Checks are in the order in which they run. A cause comes before what it can explain, and takes those pods for itself.
var Checks = []Check{
	{
		Name: "install-in-progress", About: "The cluster has never finished installing",
		needs: kinds(cluster.OpenShiftVersion), applies: (*exam).isOpenShift, run: (*exam).installInProgress,
	},
	{
		Name: "etcd-no-space", About: "etcd has reached its space quota",
		run: (*exam).etcdNoSpace,
	},
	{
		Name: "etcd-slow", About: "etcd is slow",
		run: (*exam).etcdSlow,
	},
	{
		Name: "certificate-expired", About: "Pods fail on a certificate that has expired",
		needs: kinds(cluster.Pod), run: (*exam).expiredInLogs,
	},
	{
		Name: "kubelet-skew", About: "A kubelet is too old or too new for the API server",
		needs: kinds(cluster.Node), run: (*exam).kubeletSkew,
	},
	{
		Name: "node-pressure", About: "A node is short of disk space, memory or process IDs",
		needs: kinds(cluster.Node), run: (*exam).nodePressure,
	},
	{
		Name: "node-down", About: "A node is silent or not ready",
		needs: kinds(cluster.Node), run: (*exam).nodeDown,
	},
	{
		Name: "no-leader", About: "The controller-manager or the scheduler has no leader",
		run: (*exam).noLeader,
	},
	{
		Name: "csr-pending", About: "Nothing approves or signs some CertificateSigningRequests",
		needs: kinds(cluster.SigningRequest), run: (*exam).requestsPending,
	},
	{
		Name: "job-pods-piling-up", About: "Pods or Jobs are left over that a controller should have deleted",
		needs: kinds(cluster.Pod), applies: (*exam).hasJobPods, run: (*exam).jobPodsPilingUp,
	},
	{
		Name: "ip-leaked", About: "A whereabouts pool holds addresses that no pod uses",
		needs: kinds(cluster.Pod, cluster.Pool), applies: (*exam).hasSecondaryNetworks, run: (*exam).ipLeaked,
	},
	{
		Name: "ip-pool-exhausted", About: "A pool has no address left",
		needs: kinds(cluster.Pod), applies: (*exam).hasWaitingPods, run: (*exam).ipPoolExhausted,
	},
	{
		Name: "node-no-pod-range", About: "A node gets no range of pod addresses",
		needs: kinds(cluster.Node), run: (*exam).nodeWithoutPodRange,
	},
	{
		Name: "pod-network-down", About: "The pod network fails on some nodes",
		needs: kinds(cluster.Pod), applies: (*exam).hasWaitingPods, run: (*exam).podNetworkDown,
	},
	{
		Name: "quota-exhausted", About: "A ResourceQuota refuses pods",
		run: (*exam).quotaExhausted,
	},
	{
		Name: "config-missing", About: "Pods need a ConfigMap, a Secret or another object that does not exist",
		needs: kinds(cluster.Pod), applies: (*exam).hasWaitingPods, run: (*exam).configMissing,
	},
	{
		Name: "claim-unbound", About: "A PersistentVolumeClaim cannot bind",
		needs: kinds(cluster.Claim), applies: (*exam).hasClaims, run: (*exam).claimUnbound,
	},
	{
		Name: "tunnel-down", About: "The agents of Garboard's tunnel are not connected",
		needs: kinds(cluster.Pod), applies: (*exam).hasAgents, run: (*exam).tunnelDown,
	},
	{
		Name: "webhook-down", About: "An admission webhook fails closed, and cannot be called",
		run: (*exam).webhookDown,
	},
	{
		Name: "conversion-down", About: "The conversion webhook of a CustomResourceDefinition has no server",
		run: (*exam).conversionDown,
	},
	{
		Name: "node-uninitialized", About: "No cloud controller manager has initialized some nodes",
		needs: kinds(cluster.Node), run: (*exam).nodeUninitialized,
	},
	{
		Name: "operator-down", About: "Garboard's operator is not running",
		run: (*exam).operatorDown,
	},
	{
		Name: "plane-unhealthy", About: "A hosted control plane is down or degraded",
		needs: kinds(cluster.ControlPlane), applies: (*exam).hasPlanes, run: (*exam).planeUnhealthy,
	},
	{
		Name: "cluster-not-ready", About: "A Cluster of Cluster API waits for its Garboard control plane",
		needs: kinds(cluster.ClusterAPIPlane), applies: (*exam).hasClusterAPI, run: (*exam).clusterNotReady,
	},
	{
		Name: "backup-late", About: "A hosted control plane has missed a backup",
		needs: kinds(cluster.ControlPlane), applies: (*exam).hasPlanes, run: (*exam).backupLate,
	},
	{
		Name: "upgrade-stalled", About: "A MachineConfigPool or a deleting Machine waits on a node",
		needs: kinds(cluster.Node, cluster.Pod), applies: (*exam).hasMachines, run: (*exam).upgradeStalled,
	},
	{
		Name: "drain-blocked", About: "A cordoned node cannot be emptied",
		needs: kinds(cluster.Node, cluster.Pod), applies: (*exam).hasCordon, run: (*exam).drainBlocked,
	},
	{
		Name: "pod-stuck-terminating", About: "A pod is more than 30 s past its deletion",
		needs: kinds(cluster.Pod), run: (*exam).podStuckTerminating,
	},
	{
		Name: "volume-attached-elsewhere", About: "A pod waits for a volume that another node has",
		needs: kinds(cluster.Pod), run: (*exam).volumeAttachedElsewhere,
	},
	{
		Name: "quorum-lost", About: "Fewer than a majority of a quorum's voters are ready",
		needs: kinds(cluster.Pod), applies: (*exam).hasQuorums, run: (*exam).quorumLost,
	},
	{
		Name: "unschedulable", About: "No node can take some pods",
		needs: kinds(cluster.Pod), run: (*exam).unschedulable,
	},
	{
		Name: "apiservice-down", About: "An aggregated API is unavailable",
		needs: kinds(cluster.AggregatedAPI), run: (*exam).apiServiceDown,
	},
	{
		Name: "namespace-stuck", About: "A namespace stays Terminating",
		needs: kinds(cluster.Namespace), run: (*exam).namespaceStuck,
	},
	{
		Name: "dependency-down", About: "Pods fail behind a Service that has no ready endpoint",
		needs: kinds(cluster.Pod, cluster.Service), applies: (*exam).hasUnreadyPods, run: (*exam).dependencyDown,
	},
	{
		Name: "workload-failing", About: "A workload's pods crash, cannot start or cannot be created",
		needs: kinds(cluster.Pod), run: (*exam).workloadFailing,
	},
	{
		Name: "certificate-expiry", About: "A certificate has expired, or soon will",
		run: (*exam).certificateExpiry,
	},
	{
		Name: "quorum-colocated", About: "Voters of a quorum, or their guards, share a node",
		needs: kinds(cluster.Pod), applies: (*exam).hasQuorums, run: (*exam).quorumColocated,
	},
	{
		Name: "quorum-one-zone", About: "A quorum would not outlast the loss of one zone",
		needs: kinds(cluster.Pod, cluster.Node), applies: (*exam).hasQuorums, run: (*exam).quorumOneZone,
	},
	{
		Name: "replicas-colocated", About: "All of a workload's replicas are on one node",
		needs: kinds(cluster.Pod, cluster.Node), run: (*exam).replicasColocated,
	},
	{
		Name: "guard-orphaned", About: "Guard pods are left that nothing manages",
		needs: kinds(cluster.Pod), run: (*exam).guardOrphaned,
	},
	{
		Name: "budget-never-allows", About: "A PodDisruptionBudget would refuse even with every pod healthy",
		needs: kinds(cluster.Pod, cluster.Budget), run: (*exam).budgetNeverAllows,
	},
	{
		Name: "lb-late-connections", About: "API servers get connections late in their shutdown",
		applies: (*exam).isOpenShift, run: (*exam).lateConnections,
	},
	{
		Name: "apiserver-no-shutdown-delay", About: "API servers give a load balancer no time to notice their shutdown",
		needs: kinds(cluster.Pod), applies: (*exam).showsControlPlane, run: (*exam).noShutdownDelay,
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
