package spec

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/garboard/garboard/api/v1alpha1"
)

const (
	header = "apiVersion: garboard.dev/v1alpha1\nkind: ControlPlane\n"
	sample = header + `metadata:
  name: staging
spec:
  version: v1.33.2
  availabilityPolicy: ha
  scheduler:
    files:
    - name: note
      content: |
        café
        two
`
	sampleJSON = `{"apiVersion": "garboard.dev/v1alpha1", "kind": "ControlPlane", "metadata": {"name": "staging"},
	"spec": {"version": "1.33.2", "availabilityPolicy": "HighlyAvailable",
		"scheduler": {"files": [{"name": "note", "content": "caf\u00e9\ntwo\n"}]}}}`
)

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if text == "" && err != nil {
		t.Errorf("refused: %v", err)
	} else if text != "" && (err == nil || !strings.Contains(err.Error(), text)) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func TestParseReadsTheSamePlaneHoweverItWasSaved(t *testing.T) {
	windows := strings.ReplaceAll(sample, "\n", "\r\n")
	utf16 := func(order unicode.Endianness) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String("---\r\n" + windows)
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	want := v1alpha1.ControlPlaneSpec{
		Version: "1.33.2", AvailabilityPolicy: v1alpha1.HighlyAvailable,
		Scheduler: v1alpha1.Component{Files: []v1alpha1.File{{Name: "note", Content: "café\ntwo\n"}}},
	}
	for name, content := range map[string]string{
		"YAML":                    sample,
		"JSON":                    sampleJSON,
		"CRLF":                    windows,
		"byte order mark":         "\ufeff" + sample,
		"UTF-16 little-endian":    utf16(unicode.LittleEndian),
		"UTF-16 big-endian":       utf16(unicode.BigEndian),
		"between empty documents": "# generated\n---\n" + sample + "---\n# end\n",
		"with a status":           sample + "status:\n  version: 1.33.2\n",
	} {
		t.Run(name, func(t *testing.T) {
			plane, err := Parse([]byte(content))
			if err != nil || plane.Name != "staging" || !reflect.DeepEqual(plane.Spec, want) {
				t.Errorf("got %q with %+v, %v", plane.Name, plane.Spec, err)
			}
		})
	}
}

var unreadable = map[string]struct{ content, want string }{
	"empty":                 {"", "it is empty"},
	"only comments":         {"# nothing\n---\n", "it is empty"},
	"two documents":         {sample + "---\n" + sample, "more than one document"},
	"two documents in CRLF": {strings.ReplaceAll(sample+"---\n"+sample, "\n", "\r\n"), "more than one document"},
	"another kind":          {"apiVersion: v1\nkind: Pod\nspec: {containers: []}", `found "v1" and "Pod"`},
	"another API version":   {"apiVersion: garboard.dev/v2\nkind: ControlPlane", `found "garboard.dev/v2"`},
	"unknown field":         {header + "spec: {networking: {podRange: x}}", `unknown field "spec.networking.podRange"`},
	"field in another case": {header + "spec: {Paused: true}", `unknown field "spec.Paused"`},
	"field given twice":     {header + "spec:\n  paused: true\n  paused: false", `"paused" already set`},
	"version as a number":   {header + "spec: {version: 1.30}", "spec.version must be text: put it in quotes"},
	"text for a list":       {header + "spec: {scheduler: {extraArgs: --v=2}}", "extraArgs must be a list"},
	"text for a switch":     {header + "spec: {paused: always}", "spec.paused must be true or false"},
	"a fraction":            {header + "spec: {backup: {keep: 1.5}}", "spec.backup.keep must be a whole number"},
	"a map for a list": {
		header + "spec: {apiServer: {extraArgs: {v: 2}}}", "spec.apiServer.extraArgs must be a list",
	},
	"half indented": {
		"  apiVersion: garboard.dev/v1alpha1\n  kind: ControlPlane\nspec: {paused: true}\n", "line 2",
	},
	"JSON and then more":  {`{"apiVersion": "garboard.dev/v1alpha1", "kind": "ControlPlane"} junk`, "yaml"},
	"JSON's own escapes":  {`{"apiVersion": "a\/b", "kind": "\ud83d\ude00"}`, `found "a/b" and "😀"`},
	"a fault after a ---": {"# a\n# b\n---\n" + header + "spec:\n\tpaused: true", "line 7"},
	"unknown policy":      {header + "spec: {availabilityPolicy: triple}", `policy "triple"`},
	"indented with a tab": {header + "spec:\n\tpaused: true", "line 4"},
	"a quota in words":    {header + "spec: {etcd: {quota: lots}}", `spec.etcd.quota: "lots" is not a quantity`},
	"a request in words": {
		header + "spec: {pods: {resources: {etcd: {requests: {cpu: some}}}}}", "spec.pods.resources.etcd.requests.cpu",
	},
	"not UTF-8": {header + "metadata: {name: caf\xe9}", "UTF-8"},
}

func TestParseSaysWhyItRefuses(t *testing.T) {
	for name, c := range unreadable {
		t.Run(name, func(t *testing.T) {
			_, err := Parse([]byte(c.content))
			wantError(t, err, c.want)
		})
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte(sampleJSON))
	f.Add([]byte(header +
		"spec: {apiServer: {extraArgs: [--v=2], authentication: {jwt: []}, auditPolicy: {rules: []}}}"))
	for _, c := range unreadable {
		f.Add([]byte(c.content))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		plane, err := Parse(content)
		if err != nil {
			return
		}
		wanted := Inherit(plane.Spec, Defaults)
		if Validate(wanted) != nil {
			return
		}
		// A spec that changed by being stored would roll the plane at every up.
		var stored v1alpha1.ControlPlaneSpec
		encoded, err := json.Marshal(wanted)
		if err != nil || json.Unmarshal(encoded, &stored) != nil || !Equal(stored, wanted) || Validate(stored) != nil {
			t.Errorf("%+v does not survive being stored as %s: %v", wanted, encoded, err)
		}
	})
}

func TestParsePolicyTakesShortNamesInAnyCase(t *testing.T) {
	for text, want := range map[string]v1alpha1.AvailabilityPolicy{
		"Single": v1alpha1.SingleReplica, "singlereplica": v1alpha1.SingleReplica,
		"HA": v1alpha1.HighlyAvailable, "highlyAvailable": v1alpha1.HighlyAvailable,
		"": "", "3": "",
	} {
		if got, err := ParsePolicy(text); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestInherit(t *testing.T) {
	required := v1alpha1.ControlPlaneSpec{
		Version: "1.33.2", AvailabilityPolicy: v1alpha1.HighlyAvailable, Requests: v1alpha1.Requests{Restart: "a"},
		Endpoint:   v1alpha1.Endpoint{Host: "api.example", Listen: "127.0.0.1:6443"},
		Networking: v1alpha1.Networking{ServiceCIDR: "10.1.0.0/16", PodCIDR: "10.2.0.0/16", DNSDomain: "example"},
	}
	stored := required
	stored.Paused = true
	stored.Endpoint.ExtraNames, stored.Scheduler.ExtraArgs = []string{"old.example"}, []string{"--v=2"}
	if got := Inherit(v1alpha1.ControlPlaneSpec{}, stored); !reflect.DeepEqual(got, required) {
		t.Errorf("an empty spec must inherit the required fields and no others, got %+v", got)
	}

	other := Defaults
	other.Endpoint, other.Requests.Restart = v1alpha1.Endpoint{Host: "other.example", Listen: "127.0.0.1:1"}, "b"
	if got := Inherit(stored, other); !reflect.DeepEqual(got, stored) {
		t.Errorf("a full spec must stay as it is, got %+v", got)
	}
}

func TestEqualIgnoresTheLayoutOfEmbeddedDocuments(t *testing.T) {
	audited := func(policy string) v1alpha1.ControlPlaneSpec {
		return v1alpha1.ControlPlaneSpec{
			APIServer: v1alpha1.APIServer{AuditPolicy: &runtime.RawExtension{Raw: []byte(policy)}},
		}
	}
	if !Equal(audited(`{"rules":[]}`), audited("{\n  \"rules\": []\n}")) {
		t.Error("indentation counts as a change")
	}
	if Equal(audited(`{"rules":[]}`), audited(`{"rules":[{}]}`)) {
		t.Error("a new rule does not count as a change")
	}
}

func TestAPointIsARevisionOrATime(t *testing.T) {
	now := time.Date(2026, 12, 25, 20, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"": "0", "1403": "1403", "14:03": "2026-12-25T13:03:00Z", "9:03:30": "2026-12-25T08:03:30Z",
		"14:03Z": "2026-12-25T14:03:00Z", "2026-12-24 14:03": "2026-12-24T13:03:00Z",
		"2026-12-24T14:03:01-05:00": "2026-12-24T19:03:01Z", "-1": "neither", "yesterday": "neither",
		"2026-12-24": "neither",
	} {
		point, err := ParsePoint(text, now)
		if got := fmt.Sprint(point.Revision, " ", point.Time.UTC().Format(time.RFC3339), err); !strings.Contains(got,
			want) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
