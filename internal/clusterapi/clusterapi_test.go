package clusterapi

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/garboard/garboard/api/v1alpha1"
	provider "github.com/garboard/garboard/internal/clusterapi/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/spec"
)

func newPass() *pass {
	return &pass{
		reconciler: &reconciler{}, outer: &provider.GarboardControlPlane{}, now: time.Now(),
		cluster: &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "a"}},
	}
}

// apply makes the ControlPlane as it is wanted, and returns its spec.
func (p *pass) apply(t *testing.T) *v1alpha1.ControlPlaneSpec {
	t.Helper()
	plane, err := p.wantedPlane("")
	if err != nil {
		t.Fatal(err)
	}
	p.plane = plane
	return &plane.Spec
}

func TestEveryClusterHasItsOwnValidPlaneName(t *testing.T) {
	valid, taken := regexp.MustCompile(`^[a-z]([-a-z0-9]{0,34}[a-z0-9])?$`), map[string]bool{}
	long := strings.Repeat("x", 62)
	for _, cluster := range []string{"a", "a.b", "a-b", "1a", "123", long + "a", long + "b", long[:28] + "-a"} {
		name := provider.PlaneName(cluster)
		if !valid.MatchString(name) || name == cluster || taken[name] {
			t.Errorf("%s has the plane %s", cluster, name)
		}
		taken[name] = true
	}
	// Data that was kept is found by this name, so it must never change.
	if name := provider.PlaneName("a"); name != "a-ca9781" {
		t.Errorf("got %s", name)
	}
}

func TestARequestIsCopiedOnce(t *testing.T) {
	p := newPass()
	p.outer.Spec.Requests = v1alpha1.Requests{Restart: "1", RotateKeys: "1"}
	s := p.apply(t)
	s.Requests = v1alpha1.Requests{Restart: "by a command", RotateKeys: "by a command", Restore: "by a command"}
	s.Keys.Rotate = []v1alpha1.Key{v1alpha1.KeyEncryption}
	p.outer.Spec.Rollout.After = metav1.NewTime(p.now.Add(time.Hour))
	if again := p.apply(t); !spec.Equal(*again, *s) {
		t.Fatalf("the command's requests have become %+v, for %v", again.Requests, again.Keys.Rotate)
	}
	p.now, p.outer.Spec.Requests.RotateKeys = p.now.Add(2*time.Hour), "2"
	s = p.apply(t)
	due := p.outer.Spec.Rollout.After.UTC().Format(time.RFC3339)
	if s.Requests.Restart != due || s.Requests.RotateKeys != "2" || s.Keys.Rotate != nil {
		t.Errorf("the new requests have become %+v, for %v", s.Requests, s.Keys.Rotate)
	}
}

func TestTheNetworksAreTheClusters(t *testing.T) {
	p := newPass()
	p.cluster.Spec.ClusterNetwork.Pods.CIDRBlocks = []string{"10.1.0.0/16", "fd00::/48"}
	p.outer.Spec.Networking.DNSDomain = "own.test"
	want := v1alpha1.Networking{PodCIDR: "10.1.0.0/16,fd00::/48", DNSDomain: "own.test"}
	if got := p.apply(t).Networking; got != want {
		t.Errorf("got %+v", got)
	}
	p.cluster.Spec.ClusterNetwork.ServiceDomain = "other.test"
	if _, err := p.wantedPlane(""); !errors.As(err, &problem{}) {
		t.Errorf("two domains give %v", err)
	}
}

func TestOnlyAnEndpointFromElsewhereChangesThePlane(t *testing.T) {
	p := newPass()
	p.outer.Spec.Endpoint.Exposure = "NodePort"
	first := *p.apply(t)
	p.plane.Status.Endpoint = "https://192.0.2.1:30001"
	p.outer.Spec.ControlPlaneEndpoint = servedEndpoint(p.plane)
	if s := p.apply(t); !spec.Equal(*s, first) {
		t.Errorf("the plane's own endpoint has changed it to %+v", s.Endpoint)
	}
	p.outer.Status.Initialization.ControlPlaneInitialized, p.plane.Status.Endpoint = true, "https://192.0.2.2:30001"
	p.apply(t)
	if cause, _ := p.checkEndpoint(); cause.reason != reasonWrongEndpoint {
		t.Errorf("a plane that has lost the Cluster's address gives %q", cause)
	}
	p.cluster.Spec.ControlPlaneEndpoint = clusterv1.APIEndpoint{Host: "api.test", Port: 30002}
	for range 2 {
		if e := p.apply(t).Endpoint; e.Host != "api.test" || e.NodePort != 30002 {
			t.Errorf("got %+v", e)
		}
		p.plane.Status.Endpoint = "https://api.test:30002"
	}
	p.outer.Spec.Endpoint.Host = "own.test"
	if e := p.apply(t).Endpoint; e.Host != "own.test" || fmt.Sprint(e.ExtraNames) != "[api.test]" {
		t.Errorf("got %+v", e)
	}
}

func TestTheOldVersionIsReportedUntilAllPartsHaveLeftIt(t *testing.T) {
	server := func(version string, ready bool) v1alpha1.InstanceStatus {
		return v1alpha1.InstanceStatus{Version: version, Ready: ready}
	}
	for want, servers := range map[string][]v1alpha1.InstanceStatus{
		"[{v1.34.9 1}]":              {server("1.34.9", true), server("1.34.10", false)},
		"[{v1.34.9 1} {v1.34.10 1}]": {server("1.34.10", true), server("1.34.9", true)},
		"[{v1.34.9 0} {v1.34.10 1}]": {server("1.34.10", true)},
	} {
		status := provider.Status{Initialization: provider.Initialization{ControlPlaneInitialized: true}}
		countReplicas(&status, &v1alpha1.ControlPlane{
			Status: v1alpha1.ControlPlaneStatus{Version: "1.34.9", APIServers: servers},
		}, "1.34.10")
		if got := fmt.Sprint(status.Versions); got != want || status.Version != "v1.34.9" {
			t.Errorf("got %s and %s, want %s", got, status.Version, want)
		}
	}
}

func TestDataGoesOnlyWithAClusterThatIsDeleted(t *testing.T) {
	for name, change := range map[string]func(*pass){
		"deleted":       func(*pass) {},
		"still there":   func(p *pass) { p.cluster.DeletionTimestamp = nil },
		"already gone":  func(p *pass) { p.cluster = nil },
		"moved":         func(p *pass) { p.outer.Annotations = map[string]string{annotationDeleteForMove: ""} },
		"left orphaned": func(p *pass) { p.outer.Finalizers = []string{metav1.FinalizerOrphanDependents} },
	} {
		p := newPass()
		p.cluster.DeletionTimestamp = new(metav1.Now())
		if change(p); (p.reasonToKeep() == "") != (name == "deleted") {
			t.Errorf("%s: the reason to keep the data is %q", name, p.reasonToKeep())
		}
	}
}

func TestACAThatIsAppliedOverTheCopyIsTheUsers(t *testing.T) {
	secret := &corev1.Secret{Data: map[string][]byte{corev1.TLSCertKey: []byte("the plane's")}}
	secret.Name, secret.Labels = "a-ca", map[string]string{clusterv1.ClusterNameLabel: "a"}
	secret.Annotations = map[string]string{annotationCopied: objects.Digest(secret.Data)}
	want := func(name, reason string) {
		t.Helper()
		got, err := newPass().caSecret(secrets{clusterCA: secret})
		if cause, _ := errors.AsType[problem](err); got != name || cause.reason != reason {
			t.Errorf("got %q and %v, want %q and %q", got, err, name, reason)
		}
	}
	want("", "")
	secret.Data[corev1.TLSCertKey] = []byte("junk")
	want("", reasonUnusableSecret)
	own, err := pki.NewAuthority("own", time.Now())
	if err != nil {
		t.Fatal(err)
	}
	secret.Data = map[string][]byte{corev1.TLSCertKey: own.Cert, corev1.TLSPrivateKeyKey: own.Key}
	want("a-ca", "")
}
