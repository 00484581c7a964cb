package spec

import (
	"strings"
	"testing"

	"github.com/garboard/garboard/api/v1alpha1"
)

// withDefaults completes the fields of a spec, given in YAML's flow style.
func withDefaults(t *testing.T, fields string) v1alpha1.ControlPlaneSpec {
	t.Helper()
	plane, err := Parse([]byte(header + "spec: {" + fields + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return Inherit(plane.Spec, Defaults)
}

func TestValidate(t *testing.T) {
	for name, c := range map[string]struct{ fields, want string }{
		"defaults":                     {``, ""},
		"oldest version":               {`version: 1.32.0`, ""},
		"version too old":              {`version: 1.31.9`, "use a release of 1.32 to 1.37"},
		"version too new":              {`version: 1.99.0`, "--allow-untested-version"},
		"untested version":             {`version: 1.99.0, allowUntestedVersion: true`, ""},
		"emulation four back":          {`version: 1.36.0, emulatedVersion: "1.32"`, "from 1.33 on"},
		"the storage's version":        {`apiServer: {extraArgs: [--min-compatibility-version=1.36]}`, "Garboard owns"},
		"a heartbeat alone":            {`etcd: {heartbeatInterval: 200ms}`, ""},
		"a slow heartbeat alone":       {`etcd: {heartbeatInterval: 1s}`, "from 10ms to 500ms"},
		"too few heartbeats":           {`etcd: {heartbeatInterval: 300ms, electionTimeout: 1s}`, "a fifth"},
		"no shutdown delay":            {`apiServer: {shutdownDelay: 0s}`, "from 1s to 5m"},
		"a kubelet of another kind":    {`kubelet: {kind: Pod}`, "KubeletConfiguration"},
		"a large range in 1.33":        {`version: 1.33.4, networking: {serviceCIDR: 10.0.0.0/9}`, "at most a /12"},
		"a large range in 1.34":        {`version: 1.34.3, networking: {serviceCIDR: 10.0.0.0/9}`, ""},
		"a host of the other family":   {`endpoint: {host: "2001:db8::1"}`, "other IP family"},
		"emulation":                    {`emulatedVersion: "1.34"`, ""},
		"emulation of a newer version": {`version: 1.33.4, emulatedVersion: "1.34"`, "cannot emulate"},
		"emulation of a patch":         {`emulatedVersion: 1.33.4`, "cannot emulate"},
		"emulation of 1":               {`emulatedVersion: "1"`, "cannot emulate"},
		"emulation too old":            {`version: 1.33.4, emulatedVersion: "1.31"`, "from 1.32 on"},
		"schedule": {
			`backup: {schedule: "@every 6h", keep: 4, to: "s3://b/p", s3: {endpoint: "http://s3:9000"}}`, "",
		},
		"schedule with no keep":     {`backup: {schedule: "@daily"}`, "spec.backup.keep"},
		"schedule in words":         {`backup: {schedule: daily, keep: 1}`, "not a schedule"},
		"schedule of a zone alone":  {`backup: {schedule: TZ=UTC, keep: 1}`, "only a time zone"},
		"schedule that never comes": {`backup: {schedule: "0 0 30 2 *", keep: 1}`, "never comes"},
		"relative backup folder":    {`backup: {to: backups}`, "absolute folder"},
		"S3 with no bucket":         {`backup: {s3: {region: x}}`, "needs spec.backup.to"},
		"quota in bytes by mistake": {`etcd: {quota: 4}`, "16Mi to 8Gi"},
		"version in part":           {`version: "1.34"`, "in full"},
		"version with a path":       {`version: 1.34.3/../x`, "unknown Kubernetes version"},

		"names and addresses": {`endpoint: {host: "::1", extraNames: ["*.example.com", 192.0.2.1]}`, ""},
		"host with a port":    {`endpoint: {host: "api.example:6443"}`, "spec.endpoint.host"},
		"wildcard host":       {`endpoint: {host: "*.example.com"}`, "spec.endpoint.host"},
		"URL as a name":       {`endpoint: {extraNames: ["https://api.example"]}`, "spec.endpoint.extraNames"},

		"dual stack": {
			`networking: {serviceCIDR: "10.96.0.0/12,fd00:1::/112", podCIDR: "10.244.0.0/16,fd00:2::/56"}`, "",
		},
		"smallest ranges":        {`networking: {serviceCIDR: 10.0.0.0/24, podCIDR: 10.0.1.0/24}`, ""},
		"largest pod range":      {`networking: {podCIDR: 11.0.0.0/8}`, ""},
		"address, not a range":   {`networking: {serviceCIDR: 10.96.0.0}`, "serviceCIDR: \"10.96.0.0\" is not a range"},
		"host bits set":          {`networking: {podCIDR: 10.244.0.1/16}`, "podCIDR: \"10.244.0.1/16\" is not a range"},
		"too few services":       {`networking: {serviceCIDR: 10.96.0.0/25}`, "unusable size"},
		"too many services":      {`networking: {serviceCIDR: 128.0.0.0/1}`, "unusable size"},
		"a mistyped address":     {`endpoint: {host: 10.0.0.256}`, "neither a DNS name"},
		"an address with a zone": {`endpoint: {host: "fe80::1%eth0"}`, "neither a DNS name"},
		"too many nodes":         {`networking: {podCIDR: 12.0.0.0/7}`, "unusable size"},
		"less than a node needs": {`networking: {podCIDR: "fd00::/65"}`, "unusable size"},
		"one family twice":       {`networking: {podCIDR: "10.1.0.0/16,10.2.0.0/16"}`, "one for IPv4 and one for IPv6"},
		"overlap": {
			`networking: {podCIDR: 10.100.0.0/16}`, "10.96.0.0/12 overlaps podCIDR 10.100.0.0/16",
		},
		"bad domain": {`networking: {dnsDomain: cluster_local}`, "dnsDomain"},

		"owned flag": {`scheduler: {extraArgs: [--leader-elect=false]}`, "Garboard owns --leader-elect"},
	} {
		t.Run(name, func(t *testing.T) { wantError(t, ValidateNew(withDefaults(t, c.fields)), c.want) })
	}
}

func TestValidateChangeRefusesOnlyWhatIsFixedAtCreation(t *testing.T) {
	for fields, want := range map[string]string{
		`availabilityPolicy: ha, paused: true, requests: {restart: a}`:         "",
		`endpoint: {extraNames: [a.example]}, apiServer: {extraArgs: [--v=2]}`: "",

		`version: 1.33.0`:                        "",
		`endpoint: {listen: "127.0.0.1:1"}`:      "spec.endpoint.listen is fixed",
		`endpoint: {host: a.example}`:            "",
		`networking: {serviceCIDR: 10.1.0.0/16}`: "spec.networking.serviceCIDR is fixed",
		`networking: {podCIDR: 10.1.0.0/16}`:     "spec.networking.podCIDR is fixed",
		`networking: {dnsDomain: example}`:       "spec.networking.dnsDomain is fixed",
	} {
		t.Run(fields, func(t *testing.T) { wantError(t, ValidateChange(Defaults, withDefaults(t, fields)), want) })
	}
	wantError(t, ValidateChange(withDefaults(t, `endpoint: {host: a.example}`),
		withDefaults(t, `endpoint: {host: b.example}`)), "")
}

func TestANameIsSafeAsAFolder(t *testing.T) {
	for name, valid := range map[string]bool{
		"default": true, "eu-1": true, strings.Repeat("a", 63): true,
		"": false, "..": false, "a/b": false, ".new-a": false, "-a": false, "Staging": false,
		strings.Repeat("a", 64): false,
	} {
		if err := ValidateName(name); (err == nil) != valid {
			t.Errorf("%q: got %v, want valid=%t", name, err, valid)
		}
	}
}

func TestValidateHosted(t *testing.T) {
	for fields, want := range map[string]string{
		`pods: {labels: {team: a}, annotations: {note: "any text"}}`: "",
		`backup: {to: "s3://a", s3: {operatorIdentity: true}}`:       "",

		`pods: {labels: {garboard.dev/voter: "true"}}`:                       "Garboard owns",
		`tunnel: {enabled: true, port: 6443}`:                                "the API has the port",
		`pods: {labels: {team: "a b"}}`:                                      "spec.pods.labels",
		`endpoint: {loadBalancerSourceRanges: [192.0.2.1]}`:                  "is not a range",
		`apiServer: {sidecars: [{name: gateway}]}`:                           "is Garboard's",
		`scheduler: {volumes: [{name: files}]}`:                              "is Garboard's",
		`scheduler: {volumeMounts: [{name: a, mountPath: /etc/garboard/a}]}`: "mount a elsewhere",
	} {
		t.Run(fields, func(t *testing.T) { wantError(t, ValidateHosted(withDefaults(t, fields)), want) })
	}
}
