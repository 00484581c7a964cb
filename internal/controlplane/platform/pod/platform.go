package pod

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/owned"
)

// refusedPause is the time between tries to create a pod that the cluster refuses.
const refusedPause = 15 * time.Second

// Options are the operator's settings for all planes.
type Options struct {
	// Image is Garboard's own.
	Image string
	// OperatorNamespace is where the operator's pods run, which NetworkPolicies let in.
	OperatorNamespace string
	BackupEndpoints   BackupEndpoints
	// BackupIdentity lets planes back up with the operator's own cloud identity.
	BackupIdentity bool
	// RefusePodExtensions is for a host that cannot check who adds sidecars, volumes or environment to a plane.
	RefusePodExtensions bool
}

// Platform is a platform.Platform of pods. Its client's cache must index pods by LabelPlane.
type Platform struct {
	Host
	layout  objects.Layout
	owner   metav1.OwnerReference
	options Options

	// nodes and pods are the cache's own as of the last Inspect, and must not be changed. Pods are by instance.
	nodes Nodes
	pods  map[string]*corev1.Pod

	// refusals says why an instance's pod could not be created, and unexpandable why a member's claim could not grow.
	refusals, unexpandable map[string]refusal
	// smallClaims has the claims that the last Inspect found smaller than the spec says, by member.
	smallClaims map[string]*corev1.PersistentVolumeClaim
	// unexposed is why the plane has no Service of the type that its spec asks for.
	unexposed error
	// balancerPending means that the Service waits for its load balancer.
	balancerPending bool
	routing         routing
	resolver        resolver
	optIn           optInCheck
	// routeVerdict is what the router was last seen to say.
	routeVerdict []platform.Notice
	// pruned identifies the objects that were wanted when nothing else was left.
	pruned string
	// sawUnlabelled is when an API server's pod last lacked objects.LabelServing.
	sawUnlabelled time.Time
}

// refusal is why the cluster did not take a write.
type refusal struct {
	why string
	at  time.Time
}

// NewPlatform returns the platform of a ControlPlane.
func NewPlatform(host Host, owner *v1alpha1.ControlPlane, options Options) *Platform {
	return &Platform{
		Host:   host,
		layout: objects.Layout{Names: host.Names, Image: options.Image, OperatorNamespace: options.OperatorNamespace},
		owner:  objects.OwnerReference(owner), options: options,
		refusals: map[string]refusal{}, unexpandable: map[string]refusal{},
	}
}

// labelDelay lets the host's controllers see a pod's new label before a Service selects by it.
const labelDelay = 5 * time.Second

func (p *Platform) builder(plane *state.Plane) objects.Builder {
	for _, i := range plane.Of(plan.APIServer) {
		if pod := p.pods[i.Name]; pod != nil && pod.Labels[objects.LabelServing] == "" {
			p.sawUnlabelled = time.Now()
		}
	}
	return objects.Builder{
		Layout: p.layout, Owner: p.owner, Plane: plane, IgnoreServingLabel: time.Since(p.sawUnlabelled) < labelDelay,
	}
}

// OneMachine is the layout's answer.
func (p *Platform) OneMachine() bool { return p.layout.OneMachine() }

// OwnImage is the layout's answer.
func (p *Platform) OwnImage() string { return p.layout.OwnImage() }

// Busy is false, since the operator cannot see into a pod.
func (p *Platform) Busy(state.Instance) bool { return false }

// Site returns an instance's addresses and paths.
func (p *Platform) Site(plane *state.Plane, i state.Instance) component.Site {
	return p.layout.Site(plane, i)
}

// Fingerprint covers a part's images, placement and resources.
func (p *Platform) Fingerprint(s v1alpha1.ControlPlaneSpec, part plan.Part) string {
	return p.layout.Fingerprint(s, part)
}

// Place has nothing to choose, since each pod has an address of its own.
func (p *Platform) Place(*state.Plane, *state.Instance) error { return nil }

// Capacity counts the nodes that could take a new member.
func (p *Platform) Capacity(plane *state.Plane) (int, string) { return p.nodes.Capacity(plane) }

// Inspect reads the nodes, pods and claims from the cache.
func (p *Platform) Inspect(ctx context.Context, plane *state.Plane) (map[string]platform.Run, error) {
	if err := p.readCache(ctx); err != nil {
		return nil, err
	}
	runs, now := map[string]platform.Run{}, time.Now()
	p.smallClaims = map[string]*corev1.PersistentVolumeClaim{}
	for _, i := range plane.Instances {
		run := platform.Run{Supervised: true}
		if pod := p.pods[i.Name]; pod != nil {
			run = podObservation{
				Instance: i, pod: pod, container: string(i.Part), nodes: p.nodes, now: now,
				deadline: plane.Spec.ProgressDeadline.Or(defaultProgressDeadline),
			}.run()
			if run.Pending || run.Blocked {
				run.Problem = cmp.Or(p.missingSecret(ctx, pod), run.Problem)
			}
			if isTiedInVain(plane, pod) {
				// Starting it again makes a pod that is not tied.
				run.Phase, run.Blocked, run.Pending = plan.Stopped, false, false
			}
		} else if refused := p.refusals[i.Name]; now.Sub(refused.at) < refusedPause {
			// A quota or a policy that refuses one pod must not hold up the steps for the others.
			run.Phase, run.Since, run.Blocked, run.Problem = plan.Running, now, true, refused.why
		}
		if i.Part == plan.Etcd && (i.HasData || run.ID != "") {
			if err := p.inspectClaim(ctx, plane, i, &run); err != nil {
				return nil, err
			}
		}
		if run.Misplaced == nil || run.Misplaced.Obstacle != "" {
			run.Misplaced = cmp.Or(p.crowding(plane, i, now), run.Misplaced)
		}
		runs[i.Name] = run
	}
	return runs, nil
}

func (p *Platform) readCache(ctx context.Context) error {
	var nodes corev1.NodeList
	if err := p.Client.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	var pods corev1.PodList
	ours := client.MatchingFields{objects.LabelPlane: p.Name}
	err := p.Client.List(ctx, &pods, client.InNamespace(p.Namespace), ours, client.UnsafeDisableDeepCopy)
	if err != nil {
		return err
	}
	p.nodes, p.pods = SortedNodes(nodes.Items), map[string]*corev1.Pod{}
	for at, pod := range pods.Items {
		if instance := pod.Labels[objects.LabelInstance]; pod.Name == p.Of(instance) {
			p.pods[instance] = &pods.Items[at]
		}
	}
	return nil
}

// Start creates an instance's pod. If an earlier pod has the name, it deletes that first.
func (p *Platform) Start(ctx context.Context, plane *state.Plane, i state.Instance, launch platform.Launch) error {
	if p.pods[i.Name] != nil {
		return p.deletePod(ctx, i.Name)
	}
	if err := p.get(ctx, p.Key(i.Name), &corev1.Pod{}); err == nil {
		return plan.Later("its pod has just been created")
	}
	// A new plane and a restored one get their spec without Admit.
	if err := p.checkExtensions(launch.Spec); err != nil {
		return err
	}
	if i.Part != plan.Etcd && plane.Endpoint.ClusterIP == "" {
		return plan.Later("the plane has no Service yet")
	}
	err := p.createPod(ctx, p.builder(plane), i, launch)
	if err != nil && ctx.Err() == nil && !errors.As(err, &plan.NotYet{}) {
		p.refusals[i.Name] = refusal{why: err.Error(), at: time.Now()}
	}
	return err
}

func (p *Platform) createPod(ctx context.Context, b objects.Builder, i state.Instance, launch platform.Launch) error {
	if i.Part == plan.Etcd {
		// A peer that asks for the name too early may be told for 30 s that there is none.
		if err := p.keep(ctx, b.Plane, b.MemberServices()...); err != nil {
			return err
		}
	}
	if i.Part == plan.Etcd && !i.HasData {
		if err := p.createClaim(ctx, b, i); err != nil {
			return err
		}
	}
	files := func() (map[string][]byte, error) { return launch.Files, nil }
	if err := p.keepSecret(ctx, b.Owned(i.Name), objects.Digest(launch.Files), files); err != nil {
		return err
	}
	return p.Client.Create(ctx, b.Pod(i, launch))
}

// Stop deletes or evicts an instance's pod.
func (p *Platform) Stop(ctx context.Context, i state.Instance, mode platform.StopMode) error {
	delete(p.refusals, i.Name)
	pod := p.pods[i.Name]
	switch {
	case pod == nil:
		return nil
	case mode == platform.Kill:
		return p.deletePod(ctx, i.Name, client.GracePeriodSeconds(0))
	case mode == platform.Graceful:
		return p.deletePod(ctx, i.Name)
	}
	eviction := &policyv1.Eviction{DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID))}
	err := p.Client.SubResource("eviction").Create(ctx, pod, eviction)
	if apierrors.IsTooManyRequests(err) {
		return plan.Later("the voters' PodDisruptionBudget does not allow it now")
	}
	return client.IgnoreNotFound(err)
}

func (p *Platform) deletePod(ctx context.Context, instance string, options ...client.DeleteOption) error {
	return owned.Delete(ctx, p.Client, p.pods[instance], options...)
}

// Remove deletes an instance's objects. A claim that is to be kept gets LabelSetAside.
func (p *Platform) Remove(ctx context.Context, _ *state.Plane, i state.Instance, data platform.DataPolicy) error {
	if p.pods[i.Name] != nil {
		if err := p.deletePod(ctx, i.Name); err != nil {
			return err
		}
		// Its node is not free for another member until the pod has gone.
		return plan.Later("its pod has not ended yet")
	}
	all := []client.Object{SecretMetadata()}
	if i.Part == plan.Etcd {
		all = append(all, &corev1.Service{}, &corev1.PersistentVolumeClaim{})
	}
	for _, object := range all {
		err := p.get(ctx, p.Key(i.Name), object)
		if claim, isClaim := object.(*corev1.PersistentVolumeClaim); err == nil && isClaim && data == platform.Keep {
			before := claim.DeepCopy()
			claim.Labels[objects.LabelSetAside] = "true"
			err = p.Client.Patch(ctx, claim, client.MergeFrom(before))
		} else if err == nil {
			err = owned.Delete(ctx, p.Client, object)
		}
		if client.IgnoreNotFound(err) != nil && !errors.As(err, &foreignError{}) {
			return err
		}
	}
	delete(p.refusals, i.Name)
	delete(p.unexpandable, i.Name)
	return nil
}
