package reap

import (
	"context"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
)

// read keeps the order that the judgement relies on.
func (r *Reaper) read(ctx context.Context) (*cluster.Snapshot, error) {
	reading := r.Client.NewReading()
	reading.Trim = trim
	if r.Filter.Wants(v1alpha1.Addresses) {
		err := reading.Read(ctx, cluster.Scope{Kind: cluster.Pool}, cluster.Scope{Kind: cluster.Reservation})
		if err != nil {
			return nil, err
		}
	}
	var pods, rest []cluster.Scope
	if pools := reading.Pools.All(); len(pools)+len(reading.Reservations.All()) > 0 {
		// A pod in any namespace may be using an address.
		pods = []cluster.Scope{{Kind: cluster.Pod}}
		rest = []cluster.Scope{{Kind: cluster.Node}, {Kind: cluster.SlicePool}, {Kind: cluster.NetworkAttachment}}
		rest = append(rest, cluster.Scope{Kind: cluster.Event, Fields: "reason=FailedCreatePodSandBox"})
		for _, pool := range pools {
			rest = append(rest, cluster.Scope{Kind: cluster.Lease, Namespace: pool.Namespace})
		}
	}
	if err := reading.Read(ctx, pods...); err != nil {
		return nil, err
	}
	if !r.Filter.Wants(v1alpha1.Jobs) {
		return reading.Snapshot, reading.Read(ctx, rest...)
	}
	namespaces := r.Filter.Namespaces
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	for _, namespace := range namespaces {
		if !reading.Pods.Full(namespace) {
			pods = append(pods, cluster.Scope{Kind: cluster.Pod, Namespace: namespace})
		}
		rest = append(rest,
			cluster.Scope{Kind: cluster.Job, Namespace: namespace},
			cluster.Scope{Kind: cluster.CronJob, Namespace: namespace})
	}
	if err := reading.Read(ctx, pods...); err != nil {
		return nil, err
	}
	return reading.Snapshot, reading.Read(ctx, rest...)
}

// trim drops the bulk that no judgement reads.
func trim(object metav1.Object) {
	delete(object.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	switch o := object.(type) {
	case *corev1.Pod:
		o.Spec = corev1.PodSpec{HostNetwork: o.Spec.HostNetwork, NodeName: o.Spec.NodeName}
		status := &o.Status
		for _, containers := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
			for at, container := range containers {
				containers[at] = corev1.ContainerStatus{State: container.State}
			}
		}
	case *batchv1.Job:
		o.Spec.Template = corev1.PodTemplateSpec{}
	case *corev1.Node:
		o.ManagedFields, o.Status.Images = nil, nil
	}
}
