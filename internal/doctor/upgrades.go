package doctor

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

const machineConfig = "machineconfiguration.openshift.io/"

func (e *exam) upgradeStalled() {
	needed := kinds(cluster.ConfigPool, cluster.OpenShiftMachine, cluster.ClusterAPIMachine)
	if every(needed, func(kind *cluster.Kind) bool { return e.lacks(kind) != "" }) {
		e.skip("the source has no machineconfigpools and no machines")
		return
	}
	for _, pool := range e.ConfigPools.All() {
		if pool.Status.Conditions.Holds("Updating") || pool.Status.Conditions.Holds("Degraded") {
			e.followPool(pool)
		}
	}
	e.followMachines(cluster.OpenShiftMachine, e.OpenShiftMachines.All())
	e.followMachines(cluster.ClusterAPIMachine, e.ClusterAPIMachines.All())
}

func (e *exam) followMachines(kind *cluster.Kind, machines []*cluster.Machine) {
	for _, machine := range machines {
		if machine.DeletionTimestamp != nil {
			e.followMachine(kind.Ref(machine), machine)
		}
	}
}

// followNode finds why something that waits for a node's drain is held. It says whether it has.
func (e *exam) followNode(waiter ref, node, state string) bool {
	lead := waiter.String() + " is stalled: the drain of " + node + " is held by "
	findings := e.reportBlockers(Critical, e.blockersOf(node), lead)
	if down := e.lostNodes[node]; down != nil && down.Severity != Info {
		findings = append(findings, down)
	}
	for _, f := range findings {
		e.cite(f, waiter, state)
		f.affects(cluster.Node.Named("", node), waiter)
		f.leadsTo(2, node+" cannot be drained")
		f.leadsTo(3, waiter.String()+" is stalled")
	}
	return len(findings) > 0
}

func (e *exam) followPool(pool *cluster.MachineConfigPool) {
	subject, degraded := cluster.ConfigPool.Ref(pool), pool.Status.Conditions.Find("NodeDegraded").Message
	for _, node := range e.Nodes.All() {
		noted := func(name string) string { return node.Annotations[machineConfig+name] }
		// A node of a custom pool is also selected by the workers', and the name of its configuration tells them apart.
		elsewhere := slices.ContainsFunc(e.ConfigPools.All(), func(other *cluster.MachineConfigPool) bool {
			return other != pool && renderedFor(noted("desiredConfig")) == other.Name
		})
		if !cluster.Selects(pool.Spec.NodeSelector, node.Labels) || elsewhere {
			continue
		}
		desired := noted("desiredConfig")
		updating := desired != noted("currentConfig") || node.Spec.Unschedulable && desired == ""
		state := strings.TrimSuffix("it is updating "+node.Name+": "+degraded, ": ")
		if updating && e.followNode(subject, node.Name, state) {
			continue
		}
		if noted("state") == "Degraded" || noted("state") == "Unreconcilable" {
			e.reportDegraded(subject, node, noted("reason"))
		}
	}
}

// renderedFor is the pool in the name rendered-POOL-HASH.
func renderedFor(config string) string {
	return strings.TrimPrefix(config[:max(strings.LastIndex(config, "-"), 0)], "rendered-")
}

func (e *exam) reportDegraded(pool ref, node *corev1.Node, reason string) {
	summary := pool.String() + " is stalled: " + node.Name + " cannot be updated: " + plaintext.Clip(reason, 300)
	f := e.report(Critical, cluster.Node.Ref(node), summary, "Read the log of the machine-config-daemon on that node.")
	e.cite(f, cluster.Node.Ref(node), reason)
	f.affects(pool)
	f.then(pool.String() + " is stalled")
}
