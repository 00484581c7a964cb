package hosted

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/engine"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform/pod"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/spec"
)

// Status is what the operator last wrote, checked against the operator's Lease and the plane's pods.
// A plane that has only its data left is down.
func (p *Plane) Status(ctx context.Context) (client.StatusReport, error) {
	document, err := p.document(ctx)
	if err != nil {
		return client.StatusReport{}, err
	}
	if document == nil {
		return p.statusWhenDown(ctx)
	}
	tidy(document)
	p.cluster.newFreshnessCheck(ctx, p.Everything()...).apply(ctx, document)
	// The status is worth having without them.
	steps, _ := p.steps(ctx, document)
	return client.StatusReport{Plane: *document, Events: steps}, nil
}

func (p *Plane) statusWhenDown(ctx context.Context) (client.StatusReport, error) {
	plane, err := p.ReadState(ctx)
	if plane == nil {
		return client.StatusReport{}, cmp.Or(err, p.missing(ctx))
	}
	document := p.newDocument(plane.Spec)
	document.Status.Endpoint, document.Status.LastBackup = plane.URL(), plane.Ledger.LastBackup()
	engine.ReportDown(document, p.Ref(), time.Now())
	tidy(document)
	return client.StatusReport{Plane: *document}, nil
}

// tidy fills in what is in force where the spec is silent.
func tidy(document *v1alpha1.ControlPlane) {
	document.APIVersion, document.Kind, document.ManagedFields = v1alpha1.GroupVersion.String(), spec.Kind, nil
	s, status := &document.Spec, document.Status
	s.Version = cmp.Or(spec.NormalVersion(s.Version), status.Version, spec.Defaults.Version)
	s.AvailabilityPolicy = cmp.Or(s.AvailabilityPolicy, status.AvailabilityPolicy, spec.Defaults.AvailabilityPolicy)
}

// Forecast goes by the status, since only the operator can reach the members.
func (p *Plane) Forecast(ctx context.Context, edit client.Edit) ([]plan.Step, error) {
	document, err := p.requireDocument(ctx)
	if err != nil {
		return nil, err
	}
	plane, err := p.requireState(ctx)
	if err != nil {
		return nil, err
	}
	var nodes corev1.NodeList
	if err := p.Client.List(ctx, &nodes); err != nil {
		return nil, err
	}
	layout, now := objects.Layout{Names: p.Names}, time.Now()
	observed := observedIn(document.Status, engine.Desired(p.Ref(), plane, layout), now)
	observed.FreeSlots, observed.CapacityReason = pod.SortedNodes(nodes.Items).Capacity(plane)
	observed.Versions = plane.Ledger.Versions()
	if err := p.edit(ctx, document, plane, edit); err != nil {
		return nil, err
	}
	plane.Spec = spec.Inherit(document.Spec, plane.Spec)
	if engine.Sleeps(document.Status) {
		stopAll(&observed, plane.Spec.Sleeping)
	}
	return plan.Forecast(engine.Desired(p.Ref(), plane, layout), observed, plane.Created, now), nil
}

// stopAll describes a plane that sleeps, as the engine finds it once it knows whether that is to go on.
func stopAll(o *plan.Observed, sleepsOn bool) {
	phase := plan.Stopped
	if sleepsOn {
		phase = plan.Retired
	}
	for at := range o.Members {
		o.Members[at].Phase, o.Members[at].EverReady = phase, true
	}
	for at := range o.Servers {
		o.Servers[at].Phase, o.Servers[at].EverReady = phase, true
	}
}

// observedIn takes every instance in a status to be current.
func observedIn(status v1alpha1.ControlPlaneStatus, current plan.Desired, now time.Time) plan.Observed {
	instance := func(part plan.Part, i v1alpha1.InstanceStatus) plan.Instance {
		return plan.Instance{
			Name: i.Name, Part: part, Revision: current.Parts[part].Revision, Release: current.Release,
			Phase: plan.Running, Since: now, Ready: i.Ready, EverReady: i.Ready,
		}
	}
	o := plan.Observed{Formed: len(status.Members) > 0, PublishedCurrent: true, EverPublished: true}
	for _, m := range status.Members {
		member := plan.Member{
			Instance: instance(plan.Etcd, m.InstanceStatus), Role: plan.Voter, Leader: m.Role == v1alpha1.Leader,
			InSync: m.Ready, Traffic: plan.Serving, Joined: true,
		}
		if m.Role == v1alpha1.Learner {
			member.Role = plan.Learner
		}
		o.Members = append(o.Members, member)
	}
	byPart := [][]v1alpha1.InstanceStatus{status.APIServers, status.ControllerManagers, status.Schedulers}
	for at, statuses := range byPart {
		for _, i := range statuses {
			o.Servers = append(o.Servers, instance(plan.KubernetesParts[at], i))
		}
	}
	return o
}
