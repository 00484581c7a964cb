package classify

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

// operatorKinds are the objects in which some operators show what they wait for.
var operatorKinds = []*cluster.Kind{cluster.CloudNativePG, cluster.Longhorn, cluster.Rook, cluster.KubeVirt}

// knownObstacle is nil unless the operator is one of those, and its objects show an obstacle.
func (j *judge) knownObstacle(pod *corev1.Pod, manager v1alpha1.ObjectRef) *obstacle {
	switch manager.Group {
	case cluster.CloudNativePG.Group:
		return j.primaryNotMoved(pod, manager)
	case cluster.Longhorn.Group:
		return j.lastReplica(manager)
	case cluster.Rook.Group:
		return j.cephUnhealthy(manager)
	case cluster.KubeVirt.Group:
		return j.cannotMigrate(manager)
	}
	return nil
}

func (j *judge) primaryNotMoved(pod *corev1.Pod, manager v1alpha1.ObjectRef) *obstacle {
	database := j.PostgresClusters.Get(manager.Namespace, manager.Name)
	if database != nil && database.Spec.Instances == 1 {
		return &obstacle{
			object: manager, fact: "it is the only instance, so the operator has no standby to switch over to",
			remedy: "raise spec.instances, and wait until the standby is ready",
		}
	}
	var standbys []string
	for _, other := range j.Pods.In(pod.Namespace) {
		if Lineage(other) == Lineage(pod) && other.Spec.NodeName != j.request.Node && cluster.Ready(other) {
			standbys = append(standbys, other.Name)
		}
	}
	if len(standbys) == 0 || database == nil || database.Status.CurrentPrimary != pod.Name {
		return nil
	}
	if target := database.Status.TargetPrimary; target != "" && target != pod.Name {
		return &obstacle{
			object: manager, fact: "it is the primary, and the switchover to " + target + " has not finished",
			remedy: "see what holds the switchover with " + kubectl(manager.Namespace, "cnpg", "status", manager.Name),
		}
	}
	return &obstacle{
		object: manager, fact: "it is the primary, and the operator has not switched over",
		remedy: fmt.Sprintf("promote one of the ready standbys (%s), as with %s", plaintext.Some(standbys),
			kubectl(manager.Namespace, "cnpg", "promote", manager.Name, standbys[0])),
	}
}

func (j *judge) lastReplica(manager v1alpha1.ObjectRef) *obstacle {
	var local []*cluster.LonghornReplica
	copiedElsewhere := map[string]bool{}
	for _, replica := range j.LonghornReplicas.In(manager.Namespace) {
		switch {
		case !replica.Healthy():
		case replica.Spec.Node == j.request.Node:
			local = append(local, replica)
		default:
			copiedElsewhere[replica.Spec.Volume] = true
		}
	}
	local = slices.DeleteFunc(local, func(r *cluster.LonghornReplica) bool { return copiedElsewhere[r.Spec.Volume] })
	if len(local) == 0 {
		return nil
	}
	var volumes []string
	for _, replica := range local {
		volumes = append(volumes, replica.Spec.Volume)
	}
	return &obstacle{
		object: cluster.Longhorn.Ref(local[0]),
		fact:   "this node has the only healthy replica of the volume " + plaintext.Some(volumes),
		remedy: "have Longhorn build a replica on another node: raise the volume's numberOfReplicas, " +
			"or request this node's eviction in Longhorn",
	}
}

func (j *judge) cephUnhealthy(manager v1alpha1.ObjectRef) *obstacle {
	for _, ceph := range j.CephClusters.In(manager.Namespace) {
		var checks []string
		for _, code := range slices.Sorted(maps.Keys(ceph.Status.Ceph.Details)) {
			// The other checks, such as that of clock skew, do not keep Rook from releasing an OSD.
			if strings.HasPrefix(code, "PG_") || strings.HasSuffix(code, "_DOWN") {
				checks = append(checks, ceph.Status.Ceph.Details[code].Message)
			}
		}
		if len(checks) > 0 {
			return &obstacle{
				object: cluster.Rook.Ref(ceph),
				fact:   "Ceph reports: " + plaintext.Clip(strings.Join(checks, "; "), 300),
				remedy: "bring Ceph's daemons back, and wait until `ceph status` shows all placement groups as clean",
			}
		}
	}
	return nil
}

func (j *judge) cannotMigrate(manager v1alpha1.ObjectRef) *obstacle {
	machine := j.VirtualMachines.Get(manager.Namespace, manager.Name)
	if machine == nil {
		return nil
	}
	migratable, migration := machine.Status.Conditions.Find("LiveMigratable"), machine.Status.Migration
	switch {
	case migratable.Status == string(metav1.ConditionFalse):
		return &obstacle{
			object: manager, fact: "the virtual machine cannot be migrated: " + plaintext.Cause(migratable.Message),
			remedy: "make it migratable, or shut it down with `" +
				plaintext.Command("virtctl", "-n", manager.Namespace, "stop", manager.Name) + "`",
		}
	case migration.Failed:
		return &obstacle{
			object: manager,
			fact:   strings.TrimSuffix("its last migration failed: "+plaintext.Cause(migration.FailureReason), ": "),
			remedy: "see why with " + kubectl(manager.Namespace, "describe", "virtualmachineinstancemigrations"),
		}
	}
	return nil
}
