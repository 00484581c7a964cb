package component

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
)

var allParts = append([]plan.Part{plan.Etcd}, plan.KubernetesParts...)

// testPlane is all that rendering needs.
type testPlane struct {
	Spec v1alpha1.ControlPlaneSpec
	Keys *pki.Keys
	Now  time.Time
}

func newPlane(t *testing.T) testPlane {
	t.Helper()
	now := time.Now()
	bundle, err := pki.NewBundle(now)
	if err != nil {
		t.Fatal(err)
	}
	keys, err := bundle.Parse()
	if err != nil {
		t.Fatal(err)
	}
	return testPlane{Keys: keys, Now: now, Spec: v1alpha1.ControlPlaneSpec{
		Endpoint: v1alpha1.Endpoint{Host: "api.example", ExtraNames: []string{"192.0.2.1"}},
		Networking: v1alpha1.Networking{
			ServiceCIDR: "10.96.0.0/12,fd00::/112", PodCIDR: "10.244.0.0/16", DNSDomain: "cluster.test",
		},
		APIServer: v1alpha1.APIServer{
			AuditPolicy: &runtime.RawExtension{Raw: []byte(`{"rules": [{"level": "Metadata"}]}`)},
		},
	}}
}

// with returns the plane with one Kubernetes part configured.
func (p testPlane) with(part plan.Part, config v1alpha1.Component) testPlane {
	*Settings(&p.Spec, part) = config
	return p
}

func extraArgs(args ...string) v1alpha1.Component { return v1alpha1.Component{ExtraArgs: args} }

var site = Site{Name: "etcd-1", Address: "127.0.0.1", Port: 12040, Hosts: []string{"127.0.0.1"}, AuditLog: "-"}

func commandOf(t *testing.T, p testPlane, part plan.Part) Rendered {
	t.Helper()
	rendered, err := Render(part, p.Spec, site, p.Keys, p.Now)
	if err != nil {
		t.Fatal(err)
	}
	return rendered
}

func revisionOf(s v1alpha1.ControlPlaneSpec, part plan.Part) string {
	return Revision(part, RevisionInput{Spec: s, Site: site})
}

func (c Rendered) values(flag string) []string {
	var values []string
	for _, arg := range c.Args {
		if name, value, _ := strings.Cut(arg, "="); flagName(name) == flag {
			values = append(values, value)
		}
	}
	return values
}

func (c Rendered) fileOf(flag string) []byte { return c.Files[strings.Join(c.values(flag), "")] }

func TestEveryFlagIsRefusedOrReplacedInExtraArgs(t *testing.T) {
	plane := newPlane(t)
	for _, part := range plan.KubernetesParts {
		for _, arg := range commandOf(t, plane, part).Args {
			name := flagName(arg)
			want := []string{"mine"}
			if name == "enable-admission-plugins" {
				want = []string{"NodeRestriction", "mine"}
			}
			for _, spelling := range []string{name, strings.ReplaceAll(name, "-", "_")} {
				changed := plane.with(part, extraArgs("--"+spelling+"=mine"))
				got := commandOf(t, changed, part).values(name)
				if !slices.Equal(got, want) && Validate(changed.Spec) == nil {
					t.Errorf("%s accepts --%s=mine, and then runs with %q", part, spelling, got)
				}
			}
		}
	}
}

func TestExtraArgsReplaceDefaults(t *testing.T) {
	plane := newPlane(t)
	for part, names := range map[plan.Part][]string{
		plan.APIServer:         {"profiling", "service-account-issuer", "audit-log-path"},
		plan.ControllerManager: {"profiling", "controllers"},
		plan.Scheduler:         {"profiling"},
	} {
		for _, name := range names {
			changed := plane.with(part, extraArgs("--"+name+"=a", "--"+name+"=b"))
			before, after := commandOf(t, plane, part).values(name), commandOf(t, changed, part).values(name)
			err := Validate(changed.Spec)
			if err != nil || len(before) != 1 || !slices.Equal(after, []string{"a", "b"}) {
				t.Errorf("%s --%s goes from %q to %q: %v", part, name, before, after, err)
			}
		}
	}
}

func TestFilesAreThoseThatFlagsNameAndTheUsers(t *testing.T) {
	plane := newPlane(t)
	for _, part := range allParts {
		command := commandOf(t, plane, part)
		named := map[string]bool{}
		for _, arg := range command.Args {
			_, value, _ := strings.Cut(arg, "=")
			named[value] = true
			namesFile := strings.HasPrefix(value, filePrefix) && !strings.HasSuffix(flagName(arg), "-dir")
			if namesFile && len(command.Files[value]) == 0 {
				t.Errorf("%s has no file for %s", part, arg)
			}
		}
		for name := range command.Files {
			if !named[name] {
				t.Errorf("%s gets %s, which no flag names", part, name)
			}
		}
	}
	for _, part := range plan.KubernetesParts {
		changed := plane.with(part, v1alpha1.Component{Files: []v1alpha1.File{{Name: "ca.crt", Content: "mine"}}})
		if got := commandOf(t, changed, part).Files["ca.crt"]; string(got) != "mine" {
			t.Errorf("%s gets the user's ca.crt as %q", part, got)
		}
	}
}

func TestOnlyTheControllerManagerGetsAnAuthoritysKey(t *testing.T) {
	plane := newPlane(t)
	for _, part := range allParts {
		for name, content := range commandOf(t, plane, part).Files {
			if bytes.Equal(content, plane.Keys.Etcd.Key) || bytes.Equal(content, plane.Keys.FrontProxy.Key) ||
				bytes.Equal(content, plane.Keys.Cluster.Key) && part != plan.ControllerManager {
				t.Errorf("%s gets an authority's key in %s", part, name)
			}
		}
	}
}

func TestCertificatesVerifyForThoseWhoCheckThem(t *testing.T) {
	plane := newPlane(t)
	api, member := commandOf(t, plane, plan.APIServer), commandOf(t, plane, plan.Etcd)
	for _, c := range []struct {
		holder    Rendered
		cert, key string
		roots     []byte
		// An empty host stands for use as a client.
		hosts []string
	}{
		{api, "tls-cert-file", "tls-private-key-file", plane.Keys.Cluster.Cert,
			[]string{
				"127.0.0.1", "api.example", "192.0.2.1", "10.96.0.1", "kubernetes.default.svc",
				"kubernetes.default.svc.cluster.test",
			}},
		{api, "etcd-certfile", "etcd-keyfile", member.fileOf("ca-file"), []string{""}},
		{api, "kubelet-client-certificate", "kubelet-client-key", plane.Keys.Cluster.Cert, []string{""}},
		{
			api, "proxy-client-cert-file", "proxy-client-key-file", api.fileOf("requestheader-client-ca-file"),
			[]string{""},
		},
		{member, "cert-file", "key-file", api.fileOf("etcd-cafile"), []string{"127.0.0.1", ""}},
	} {
		pair, err := tls.X509KeyPair(c.holder.fileOf(c.cert), c.holder.fileOf(c.key))
		if err != nil {
			t.Fatalf("--%s: %v", c.cert, err)
		}
		for _, host := range c.hosts {
			options := x509.VerifyOptions{Roots: x509.NewCertPool(), DNSName: host, CurrentTime: plane.Now}
			options.Roots.AppendCertsFromPEM(c.roots)
			if host == "" {
				options.KeyUsages = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
			}
			if _, err := pair.Leaf.Verify(options); err != nil {
				t.Errorf("--%s: %v", c.cert, err)
			}
		}
	}
}

func parseSpec(t *testing.T, fields string) (s v1alpha1.ControlPlaneSpec) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), &s); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestAChangeRollsOnlyThePartsThatItConcerns(t *testing.T) {
	for fields, rolls := range map[string][]plan.Part{
		`availabilityPolicy: HighlyAvailable, paused: true`: nil,
		`requests: {restart: a}`:                            allParts,
		`version: 1.34.3`:                                   plan.KubernetesParts,
		`endpoint: {extraNames: [a.example]}`:               {plan.APIServer},
		`apiServer: {extraArgs: [--v=2]}`:                   {plan.APIServer},
		`apiServer: {authentication: {jwt: []}}`:            {plan.APIServer},
		`apiServer: {auditPolicy: {rules: []}}`:             {plan.APIServer},
		`controllerManager: {extraArgs: [--v=2]}`:           {plan.ControllerManager},
		`scheduler: {files: [{name: a, content: b}]}`:       {plan.Scheduler},
	} {
		for _, part := range allParts {
			changed := revisionOf(parseSpec(t, fields), part) != revisionOf(v1alpha1.ControlPlaneSpec{}, part)
			if changed != slices.Contains(rolls, part) {
				t.Errorf("%s: %s rolls=%t", fields, part, changed)
			}
		}
	}
}

func TestNoTwoPartsShareARevision(t *testing.T) {
	parts := map[string]plan.Part{}
	for _, part := range allParts {
		parts[revisionOf(v1alpha1.ControlPlaneSpec{}, part)] = part
	}
	if len(parts) != len(allParts) {
		t.Errorf("the revisions are %v", parts)
	}
}

func TestARevisionFollowsWhatIsRenderedAndTheKeys(t *testing.T) {
	input := RevisionInput{Site: site}
	before := Revision(plan.Scheduler, input)
	if Revision(plan.Scheduler, RevisionInput{Site: site, KeyGeneration: pki.Generation{Number: 2}}) == before {
		t.Error("new keys roll nothing")
	}
	row := table[plan.Scheduler]
	defer func() { table[plan.Scheduler] = row }()
	next := row
	next.render = func(b *builder, at Site) []string { return append(row.render(b, at), "--a-new-default=1") }
	table[plan.Scheduler] = next
	if Revision(plan.Scheduler, input) == before {
		t.Error("a release with a new default flag rolls nothing")
	}
}

// An instance that kept an old key while its peers changed would stop trusting them.
func TestEveryInstanceThatHoldsAKeyRollsWithIt(t *testing.T) {
	frontingEtcd := site
	frontingEtcd.FrontsEtcd = true
	for _, key := range pki.AllKeys {
		keyring := pki.NewKeyring()
		before := keyring.ActiveGeneration()
		keyring.Stage()
		keyring.Advance([]pki.Key{key})
		after := keyring.ActiveGeneration()
		for part := range table {
			rolls := Revision(part, RevisionInput{Site: site, KeyGeneration: before}) !=
				Revision(part, RevisionInput{Site: site, KeyGeneration: after})
			for _, at := range []Site{site, frontingEtcd} {
				filesOf := func(generation pki.Generation) string {
					rendered, _ := (&builder{keys: generation.Placeholders(), describeOnly: true}).build(part, at)
					return fmt.Sprint(rendered.Files)
				}
				if filesOf(before) != filesOf(after) && !rolls {
					t.Errorf("a %s holds the key %s, and does not roll with it", part, key)
				}
			}
		}
	}
}

func TestALeaseIsFoundWhereTheFlagsOrTheConfigurationPutIt(t *testing.T) {
	for fields, want := range map[string]string{
		``: "kube-system/kube-scheduler",
		`scheduler: {extraArgs: [--leader-elect-resource-name=mine]}`: "kube-system/mine",
		`scheduler: {extraArgs: [--config=c], ` +
			`files: [{name: c, content: "leaderElection: {resourceNamespace: a}"}]}`: "a/kube-scheduler",
	} {
		if got := Lease(parseSpec(t, fields), plan.Scheduler).String(); got != want {
			t.Errorf("%s: got %s, want %s", fields, got, want)
		}
	}
}
