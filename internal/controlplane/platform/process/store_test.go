package process

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane"
	"github.com/garboard/garboard/internal/controlplane/etcdadmin"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
)

func soundState() *state {
	s := &state{
		FormatVersion: formatVersion, ClusterID: "c1", Ports: portBlock{First: 12032, Next: fixedPorts},
		Created: map[plan.Part]int{plan.Etcd: 1, plan.APIServer: 1}, Revisions: map[string]v1alpha1.ControlPlaneSpec{"r1": spec.Defaults},
		Instances: []record{
			{Name: apiGateway, Part: plan.Gateway, Port: 12034},
			{Name: etcdGateway, Part: plan.Gateway, Port: 12035},
			{Name: "etcd-1", Part: plan.Etcd, Port: 12036, Record: etcdadmin.Record{Role: plan.Voter, MemberID: 1<<64 - 1}},
			{Name: "apiserver-1", Part: plan.APIServer, Port: 12039, Revision: "r1"},
		},
	}
	s.Plane.Spec = spec.Defaults
	s.Plane.Spec.Endpoint.Listen = "127.0.0.1:12032"
	return s
}

// storedPlane is a state folder for which nothing runs.
func storedPlane(t *testing.T) *Plane {
	t.Helper()
	p, err := Home{dir: t.TempDir()}.Plane(DefaultName)
	must(t, err)
	must(t, os.MkdirAll(p.dir, 0o700))
	must(t, soundState().write(p.dir))
	return p
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

func wantError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got error %v, want one with %q", err, text)
		}
	}
}

func TestStateIsReadAsItWasWritten(t *testing.T) {
	p := storedPlane(t)
	written, err := os.ReadFile(p.path(stateFile))
	must(t, err)
	for _, content := range []string{string(written), "\ufeff" + strings.ReplaceAll(string(written), "\n", "\r\n")} {
		put(t, p.path(stateFile), content)
		if got, err := p.load(); err != nil || !reflect.DeepEqual(got, soundState()) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestADamagedStateIsRefusedAndLeftUntouched(t *testing.T) {
	encoded := func(damage func(*state)) string {
		s := soundState()
		damage(s)
		content, err := json.Marshal(s)
		must(t, err)
		return string(content)
	}
	sound := encoded(func(*state) {})
	for name, c := range map[string]struct{ content, want string }{
		"empty":            {"", "is damaged"},
		"cut short":        {sound[:len(sound)/2], "is damaged"},
		"written twice":    {sound + sound, "is damaged"},
		"another document": {"{}", "no formatVersion"},
		"unknown field":    {`{"future": 1,` + sound[1:], `unknown field "future"`},
		"no ports":         {encoded(func(s *state) { s.Ports = portBlock{} }), "are missing"},
		"no gateway":       {encoded(func(s *state) { s.Instances = s.Instances[1:] }), "gateways are missing"},
		"no voter":         {encoded(func(s *state) { s.find("etcd-1").Role = plan.Learner }), "no voter"},
		"no cluster ID":    {encoded(func(s *state) { s.ClusterID = "" }), "no cluster ID"},
		"path as a name":   {encoded(func(s *state) { s.find("etcd-1").Name = "../etcd-1" }), "bad name"},
		"unknown revision": {encoded(func(s *state) { clear(s.Revisions) }), "apiserver-1 has an unknown part or revision"},
		"invalid spec":     {encoded(func(s *state) { s.Plane.Spec.Version = "2" }), "unknown Kubernetes version"},
	} {
		t.Run(name, func(t *testing.T) {
			p := storedPlane(t)
			put(t, p.path(stateFile), c.content)
			_, err := p.update(t.Context(), func(*state) error { return nil })
			wantError(t, err, p.path(stateFile), c.want, stateCopy+" beside it is a good copy")
			if !holds(p.path(stateFile), []byte(c.content)) {
				t.Error("the file was changed")
			}
		})
	}
}

func TestADamagedCopyIsNotRecommended(t *testing.T) {
	p := storedPlane(t)
	put(t, p.path(stateFile), "")
	put(t, p.path(stateCopy), "")
	if _, err := p.load(); err == nil || strings.Contains(err.Error(), stateCopy) {
		t.Errorf("got %v", err)
	}
}

func TestANewerStateIsNeitherChangedNorDeleted(t *testing.T) {
	const newer = `{"formatVersion": 99, "instances": "in another form"}`
	p := storedPlane(t)
	put(t, p.path(stateFile), newer)
	_, updateErr := p.update(t.Context(), func(*state) error { return nil })
	for _, err := range []error{updateErr, p.Down(t.Context()), p.Delete(t.Context())} {
		wantError(t, err, "from a newer Garboard", "format 99")
	}
	if !holds(p.path(stateFile), []byte(newer)) {
		t.Error("the file was changed")
	}
}

func TestUpdateForgetsOnlyRevisionsThatNoInstanceHas(t *testing.T) {
	p := storedPlane(t)
	_, err := p.update(t.Context(), func(s *state) error {
		s.Revisions["unused"], s.Published = spec.Defaults, "yes"
		return nil
	})
	must(t, err)
	want := soundState()
	want.Published = "yes"
	for _, file := range []string{stateFile, stateCopy} {
		if got, err := readState(p.path(file)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", file, got, err)
		}
	}
}

func TestOnlyAValidEditThatDiffersIsANewGeneration(t *testing.T) {
	for name, c := range map[string]struct {
		edit             controlplane.Edit
		refused, changes bool
	}{
		"empty spec":       {edit: func(s *v1alpha1.ControlPlaneSpec) { *s = v1alpha1.ControlPlaneSpec{} }},
		"same endpoint":    {edit: func(s *v1alpha1.ControlPlaneSpec) { s.Endpoint.Listen = "localhost" }},
		"another policy":   {edit: func(s *v1alpha1.ControlPlaneSpec) { s.AvailabilityPolicy = v1alpha1.HighlyAvailable }, changes: true},
		"another endpoint": {edit: func(s *v1alpha1.ControlPlaneSpec) { s.Endpoint.Listen = "127.0.0.1:1" }, refused: true},
		"malformed flag":   {edit: func(s *v1alpha1.ControlPlaneSpec) { s.Scheduler.ExtraArgs = []string{"v"} }, refused: true},
	} {
		s := soundState()
		err := s.edit(c.edit, nil)
		if (err != nil) != c.refused || (s.Plane.Generation == 1) != c.changes || spec.Equal(s.Plane.Spec, soundState().Plane.Spec) == c.changes {
			t.Errorf("%s: got generation %d of %+v, %v", name, s.Plane.Generation, s.Plane.Spec, err)
		}
	}
}
