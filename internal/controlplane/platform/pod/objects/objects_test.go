package objects

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
)

var allParts = append([]plan.Part{plan.Etcd}, plan.KubernetesParts...)

func builderWith(instances ...state.Instance) Builder {
	plane := state.New(spec.Defaults)
	plane.Hosted, plane.Instances, plane.ClusterID = &state.Hosted{UserID: 23456}, instances, "c1"
	layout := Layout{Names: Names{Namespace: "planes", Name: "a"}, Image: "garboard:test"}
	return Builder{Layout: layout, Owner: metav1.OwnerReference{UID: "owner"}, Plane: plane}
}

func (b Builder) podOf(i state.Instance, args ...string) *corev1.Pod {
	return b.Pod(i, platform.Launch{Spec: b.Plane.Spec, Rendered: component.Rendered{Args: args}})
}

func member(name string, role plan.Role) state.Instance {
	return state.Instance{Name: name, Part: plan.Etcd, Role: role}
}

func TestTheVotersBudgetIsTheirMajority(t *testing.T) {
	voter, learner := member("", plan.Voter), member("", plan.Learner)
	next, removed := learner, member("", plan.Removed)
	next.Promoting, removed.Promoting = true, true
	for name, c := range map[string]struct {
		members        []state.Instance
		selected, want int
	}{
		"one":                   {[]state.Instance{voter}, 1, 1},
		"learners do not count": {[]state.Instance{voter, learner, learner}, 1, 1},
		"before a promotion":    {[]state.Instance{voter, next, learner}, 2, 2},
		"three":                 {[]state.Instance{voter, voter, voter}, 3, 2},
		"after a removal":       {[]state.Instance{voter, removed}, 1, 1},
	} {
		b := builderWith(c.members...)
		budget, selected := b.Budgets()[0].Spec, 0
		for _, m := range c.members {
			if labels.SelectorFromSet(budget.Selector.MatchLabels).Matches(labels.Set(b.PodMeta(m).Labels)) {
				selected++
			}
		}
		if got := budget.MinAvailable.IntValue(); got != c.want || selected != c.selected {
			t.Errorf("%s: got %d of %d, want %d of %d", name, got, selected, c.want, c.selected)
		}
		if lifted := b.Budgets(plan.Etcd)[0].Spec.MinAvailable.IntValue(); lifted != 0 {
			t.Errorf("%s: a lifted budget wants %d", name, lifted)
		}
	}
}

func TestAPodHasNoUserWhereTheClusterAssignsOne(t *testing.T) {
	for _, id := range []int64{0, 23456} {
		b := builderWith()
		b.Plane.Hosted.UserID = id
		security := b.podOf(member("etcd-1", plan.Voter)).Spec.SecurityContext
		assigned := id == 0
		if (security.RunAsUser == nil) != assigned || (security.FSGroup == nil) != assigned || !*security.RunAsNonRoot {
			t.Errorf("with %d: %v", id, security)
		}
	}
}

func TestEachPodHasAContainerNamedAfterItsPartAndNoToken(t *testing.T) {
	for _, part := range allParts {
		pod := builderWith().podOf(state.Instance{Name: "x", Part: part}, "--flag=$(HOME)")
		main := pod.Spec.Containers[0]
		owned := pod.OwnerReferences[0].UID == "owner"
		if main.Name != string(part) || *pod.Spec.AutomountServiceAccountToken || !owned {
			t.Errorf("%s: %+v", part, pod)
		}
		// Only a member's arguments refer to variables.
		if literal := main.Args[0] == "--flag=$$(HOME)"; literal == (part == plan.Etcd) {
			t.Errorf("%s has the arguments %q", part, main.Args)
		}
	}
}

func TestANewMemberKeepsOffTheNodesOfTheOthers(t *testing.T) {
	away, next := member("etcd-1", plan.Voter), member("etcd-2", plan.Learner)
	away.Node = "node-1"
	b := builderWith(away, next)
	affinity := b.podOf(next).Spec.Affinity
	if required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		t.Errorf("Karpenter would add no node for %+v", required)
	}
	reserved := affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution[0].Preference.MatchFields
	required := affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if len(required) != 1 || reserved[0].Values[0] != "node-1" {
		t.Errorf("got %+v", affinity)
	}
	if own := b.podOf(away).Spec.Affinity.NodeAffinity; own != nil {
		t.Errorf("a member that returns is kept off %+v", own)
	}
}

func TestAStagedMemberIsApartFromThePlanesCluster(t *testing.T) {
	staged := member("etcd-2", plan.Staged)
	b := builderWith(member("etcd-1", plan.Voter), staged)
	pod := b.podOf(staged)
	seed := b.MemberServices()[0].(*corev1.Service)
	selected := labels.SelectorFromSet(seed.Spec.Selector).Matches(labels.Set(pod.Labels))
	if selected || pod.Annotations[annotationClusterID] != "" {
		t.Errorf("the gateways could find it, or it has the cluster's ID: %+v", pod.ObjectMeta)
	}
	if required := pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution; len(required) > 0 {
		t.Errorf("it needs a node of its own: %+v", required)
	}
}

func TestTheServiceAsksForTheAddressesThatThePlaneHasHad(t *testing.T) {
	b := builderWith()
	b.Plane.Endpoint = state.Endpoint{ClusterIP: "10.0.0.7", NodePort: 30007}
	for _, c := range []struct {
		endpoint v1alpha1.Endpoint
		want     int32
	}{
		{v1alpha1.Endpoint{}, 0},
		{v1alpha1.Endpoint{Exposure: corev1.ServiceTypeNodePort}, 30007},
		{v1alpha1.Endpoint{Exposure: corev1.ServiceTypeLoadBalancer, NodePort: 30008}, 30008},
	} {
		b.Plane.Spec.Endpoint = c.endpoint
		if got := b.APIService().Spec; got.ClusterIP != "10.0.0.7" || got.Ports[0].NodePort != c.want {
			t.Errorf("%+v: got %+v", c.endpoint, got)
		}
	}
}

func TestAFingerprintChangesOnlyForThePartsConcerned(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Builder)
		rolls  []plan.Part
	}{
		"Garboard's image": {func(b *Builder) { b.Image = "next" }, []plan.Part{plan.Etcd, plan.APIServer}},
		"the registry":     {func(b *Builder) { b.Plane.Spec.ImageRegistry = "mirror" }, plan.KubernetesParts},
		"placement":        {func(b *Builder) { b.Plane.Spec.Pods.PriorityClassName = "high" }, allParts},
		"one part's environment": {
			func(b *Builder) { b.Plane.Spec.Scheduler.Env = []corev1.EnvVar{{Name: "A"}} }, []plan.Part{plan.Scheduler},
		},
		"one part's resources": {func(b *Builder) {
			b.Plane.Spec.Pods.Resources = map[string]corev1.ResourceRequirements{
				"scheduler": container(v1alpha1.Pods{}, "etcd", "", nil).Resources,
			}
		}, []plan.Part{plan.Scheduler}},
	} {
		before, after := builderWith(), builderWith()
		c.change(&after)
		for _, part := range allParts {
			rolls := before.Fingerprint(before.Plane.Spec, part) != after.Fingerprint(after.Plane.Spec, part)
			if rolls != slices.Contains(c.rolls, part) {
				t.Errorf("%s: %s rolls=%t", name, part, rolls)
			}
		}
	}
}

func TestClaimsOutliveTheControlPlaneAndBackupsOutliveThePlane(t *testing.T) {
	b := builderWith()
	data, backups := b.MemberClaim(member("etcd-1", plan.Voter)), b.BackupClaim()
	owners := len(data.OwnerReferences) + len(backups.OwnerReferences)
	if owners > 0 || data.Labels[LabelPlane] != "a" || backups.Labels[LabelPlane] != "" {
		t.Errorf("got %+v and %+v", data.ObjectMeta, backups.ObjectMeta)
	}
	reader := BackupServerPod("reader", "", v1alpha1.Pods{}, backups).Spec
	if reader.Containers[0].Image != b.Image || *reader.SecurityContext.RunAsUser != 23456 {
		t.Errorf("with its plane gone, the claim is read by %+v", reader)
	}
}

func TestTheServiceLeavesOutAWithheldAPIServer(t *testing.T) {
	b := builderWith()
	selects := func(set labels.Set) bool { return labels.SelectorFromSet(b.APIService().Spec.Selector).Matches(set) }
	for _, withheld := range []bool{false, true} {
		if selects(b.PodMeta(state.Instance{Part: plan.APIServer, Withheld: withheld}).Labels) == withheld {
			t.Errorf("wrong for withheld=%t", withheld)
		}
	}
	b.IgnoreServingLabel = true
	if !selects(b.Selector(plan.APIServer)) {
		t.Error("an API server of an earlier release has left the Service")
	}
}

func TestEveryPodHasTheLabelsAndAnnotations(t *testing.T) {
	b := builderWith()
	b.Plane.Spec.Pods = v1alpha1.Pods{
		Labels: labels.Set{"team": "a"}, Annotations: labels.Set{"linkerd.io/inject": "enabled"},
	}
	pods := []*corev1.Pod{b.PlaceholderPod("p"), BackupServerPod("b", "", b.Plane.Spec.Pods, b.BackupClaim())}
	for _, part := range allParts {
		pods = append(pods, b.podOf(state.Instance{Name: string(part), Part: part}))
	}
	for _, pod := range pods {
		got := []string{
			pod.Labels["team"], pod.Labels["sidecar.istio.io/inject"], pod.Annotations["linkerd.io/inject"],
			pod.Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"],
		}
		if !slices.Equal(got, []string{"a", "false", "enabled", "true"}) {
			t.Errorf("%s has %q", pod.Name, got)
		}
	}
}

func TestASuccessorGoesToTheEmptyZoneWithinTheUsersAffinity(t *testing.T) {
	leaving, next := member("etcd-1", plan.Voter), member("etcd-4", plan.Learner)
	leaving.EverReady, leaving.Relocating = true, &plan.Relocation{Key: "zone", Values: []string{"c"}}
	b := builderWith(leaving, next)
	users := &corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, 2)}
	b.Plane.Spec.Pods.Affinity = &corev1.Affinity{
		NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: users},
	}
	for want, i := range []state.Instance{leaving, next} {
		required := b.podOf(i).Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		for _, term := range required.NodeSelectorTerms {
			if len(term.MatchExpressions) != want || len(users.NodeSelectorTerms[0].MatchExpressions) > 0 {
				t.Errorf("%s requires %+v, and the spec %+v", i.Name, term, users)
			}
		}
	}
}

func TestTheHostHasRoutesOfItsOwnAfterThoseOfItsAliases(t *testing.T) {
	b := builderWith()
	b.Plane.Spec.Endpoint = v1alpha1.Endpoint{
		Exposure: v1alpha1.ExposureIngress, Host: "New.test", ExtraNames: []string{"localhost", "192.0.2.1"},
	}
	b.Plane.Former.Hosts = []string{"old.test"}
	var got []string
	for _, route := range b.Routes() {
		ingress := b.Ingress(route)
		for _, rule := range ingress.Spec.Rules {
			got = append(got,
				fmt.Sprint(ingress.Name, " ", rule.Host, ":", rule.HTTP.Paths[0].Backend.Service.Port.Number))
		}
	}
	want := []string{
		"a-api-aliases old.test:6443", "a-tunnel-aliases garboard-tunnel.old.test:8132",
		"a-api new.test:6443", "a-tunnel garboard-tunnel.new.test:8132",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// A drain would refuse to evict a pod with such a volume.
func TestATunnelServerNeedsNoEmptyDir(t *testing.T) {
	b := builderWith()
	launch := platform.Launch{Spec: b.Plane.Spec, Rendered: component.Rendered{TunnelArgs: []string{"tunnel"}}}
	for _, volume := range b.Pod(state.Instance{Name: "x", Part: plan.APIServer}, launch).Spec.Volumes {
		if volume.EmptyDir != nil {
			t.Errorf("the pod has the emptyDir volume %s", volume.Name)
		}
	}
}
