package clusterapi

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/api/v1alpha1"
	provider "github.com/garboard/garboard/internal/clusterapi/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform/pod"
	"github.com/garboard/garboard/internal/controlplane/spec"
)

// annotationRelayed on a ControlPlane has the requests that were last copied to it.
const annotationRelayed = "garboard.dev/relayed-requests"

func isAvailable(plane *v1alpha1.ControlPlane) bool {
	return plane != nil && meta.IsStatusConditionTrue(plane.Status.Conditions, v1alpha1.Available)
}

func (p *pass) findPlane(ctx context.Context) error {
	plane := &v1alpha1.ControlPlane{}
	key := client.ObjectKey{Namespace: p.outer.Namespace, Name: provider.PlaneName(p.cluster.Name)}
	if err := p.client.Get(ctx, key, plane); err != nil {
		return client.IgnoreNotFound(err)
	}
	if !metav1.IsControlledBy(plane, p.outer) {
		return problem{reasonNameTaken, fmt.Sprintf("the ControlPlane %s exists, and does not belong to this "+
			"GarboardControlPlane; `%s` frees its name and keeps its data",
			plane.Name, plan.Ref(p.host(plane.Name).Names).Command("down"))}
	}
	p.plane = plane
	return nil
}

// syncPlane creates or updates the ControlPlane.
func (p *pass) syncPlane(ctx context.Context, found secrets) error {
	caSecret, err := p.caSecret(found)
	if err != nil {
		return err
	}
	wanted, err := p.wantedPlane(caSecret)
	switch {
	case err != nil:
		return err
	case p.plane == nil:
		err = p.client.Create(ctx, wanted)
	case spec.Equal(wanted.Spec, p.plane.Spec) && equality.Semantic.DeepEqual(wanted.ObjectMeta, p.plane.ObjectMeta):
		return nil
	default:
		err = p.client.Update(ctx, wanted)
	}
	if err == nil {
		p.plane = wanted
	}
	return err
}

// wantedPlane is the ControlPlane as it should be. It does no I/O.
func (p *pass) wantedPlane(caSecret string) (_ *v1alpha1.ControlPlane, err error) {
	plane := p.plane.DeepCopy()
	if plane == nil {
		plane = &v1alpha1.ControlPlane{ObjectMeta: metav1.ObjectMeta{
			Namespace: p.outer.Namespace, Name: provider.PlaneName(p.cluster.Name),
			OwnerReferences: []metav1.OwnerReference{p.ownerReference()},
		}}
	}
	metav1.SetMetaDataLabel(&plane.ObjectMeta, clusterv1.ClusterNameLabel, p.cluster.Name)
	if metav1.HasAnnotation(p.outer.ObjectMeta, pod.AnnotationHasServed) {
		metav1.SetMetaDataAnnotation(&plane.ObjectMeta, pod.AnnotationHasServed, "true")
	} else {
		delete(plane.Annotations, pod.AnnotationHasServed)
	}

	wanted := *p.outer.Spec.ControlPlaneSpec.DeepCopy()
	wanted.Version, wanted.Keys.CASecret = spec.NormalVersion(wanted.Version), caSecret
	wanted.AvailabilityPolicy = v1alpha1.SingleReplica
	if p.outer.Spec.Replicas > 1 {
		wanted.AvailabilityPolicy = v1alpha1.HighlyAvailable
	}
	// A move deletes the ControlPlane too. So the data goes only with the GarboardControlPlane.
	wanted.DeletionPolicy = v1alpha1.Retain
	// The Cluster keeps its first endpoint, and a ClusterIP is of no use to most workers.
	wanted.Endpoint.Exposure = cmp.Or(wanted.Endpoint.Exposure, corev1.ServiceTypeLoadBalancer)
	p.serveEndpoint(&wanted.Endpoint)
	if wanted.Networking, err = networking(wanted.Networking, p.cluster.Spec.ClusterNetwork); err != nil {
		return nil, err
	}
	err = p.relayRequests(&wanted, plane)
	plane.Spec = wanted
	return plane, err
}

// networking takes the networks from the Cluster, where network plugins read them too.
func networking(own v1alpha1.Networking, cluster clusterv1.ClusterNetwork) (_ v1alpha1.Networking, err error) {
	take := func(field string, own *string, clusters string) {
		if *own != "" && clusters != "" && *own != clusters {
			err = problem{reasonInvalidSpec, fmt.Sprintf(
				"spec.networking.%s is %s, and the Cluster's spec.clusterNetwork has %s; leave one out",
				field, *own, clusters)}
		}
		*own = cmp.Or(*own, clusters)
	}
	take("serviceCIDR", &own.ServiceCIDR, cluster.Services.String())
	take("podCIDR", &own.PodCIDR, cluster.Pods.String())
	take("dnsDomain", &own.DNSDomain, cluster.ServiceDomain)
	return own, err
}

// relayed are the requests of a GarboardControlPlane.
type relayed struct {
	v1alpha1.Requests
	Rollout string `json:"rollout,omitempty"`
}

// relayRequests copies each new token once. Commands such as garboard restart write their own tokens to the
// ControlPlane, and to replace one of those with an earlier token would repeat the action.
func (p *pass) relayRequests(wanted *v1alpha1.ControlPlaneSpec, plane *v1alpha1.ControlPlane) error {
	var last relayed
	if encoded := plane.Annotations[annotationRelayed]; encoded != "" {
		if err := json.Unmarshal([]byte(encoded), &last); err != nil {
			return fmt.Errorf("the annotation %s of the ControlPlane is damaged: %w", annotationRelayed, err)
		}
	}
	asked := relayed{Requests: wanted.Requests}
	if after := p.outer.Spec.Rollout.After; !after.IsZero() && !after.After(p.now) {
		asked.Rollout = after.UTC().Format(time.RFC3339)
	}
	requests := plane.Spec.Requests
	relay := func(into *string, token, lastToken string) {
		if token != "" && token != lastToken {
			*into = token
		}
	}
	relay(&requests.Restart, asked.Rollout, last.Rollout)
	relay(&requests.Restart, asked.Restart, last.Restart)
	relay(&requests.RotateCertificates, asked.RotateCertificates, last.RotateCertificates)
	relay(&requests.RotateKeys, asked.RotateKeys, last.RotateKeys)
	relay(&requests.FinishRotation, asked.FinishRotation, last.FinishRotation)
	relay(&requests.ForceFinishRotation, asked.ForceFinishRotation, last.ForceFinishRotation)
	relay(&requests.Recover, asked.Recover, last.Recover)
	if wanted.Requests = requests; requests.RotateKeys != asked.RotateKeys {
		// The choice of keys belongs to the command that asked last.
		wanted.Keys.Rotate = plane.Spec.Keys.Rotate
	}
	encoded, err := json.Marshal(asked)
	metav1.SetMetaDataAnnotation(&plane.ObjectMeta, annotationRelayed, string(encoded))
	return err
}
