package state_test

import (
	"bytes"
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/member/control"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func hostedFormat1() []byte {
	var secret corev1.Secret
	if err := yaml.Unmarshal(must(os.ReadFile("testdata/format1/state-secret.yaml")), &secret); err != nil {
		panic(err)
	}
	return secret.Data["state.json"]
}

func TestAHostedStateInFormat1OpensWhole(t *testing.T) {
	plane := must(state.Decode(hostedFormat1()))
	voters := plane.Where(func(i state.Instance) bool {
		return i.Role == plan.Voter && i.HasData && i.MemberID != 0 && i.Node != ""
	})
	if len(voters) != 3 || plane.ClusterID == "" || plane.Spec.AvailabilityPolicy != v1alpha1.HighlyAvailable {
		t.Errorf("its etcd is %+v", plane.Of(plan.Etcd))
	}
	e, hosted := plane.Endpoint, plane.Hosted
	if e.ClusterIP == "" || e.NodePort == 0 || hosted.UserID == 0 || len(hosted.Inventory) == 0 {
		t.Errorf("its place is %+v and %+v", e, plane.Hosted)
	}
	if plane.Hosted.InheritedBackups.To == "" || plane.Hosted.InheritedBackups != state.DestinationOf(plane.Spec) {
		t.Errorf("its backups go to %+v", plane.Hosted.InheritedBackups)
	}
	for _, part := range plan.KubernetesParts {
		if proven := plane.Rollouts[part].Proven; proven == "" || proven != plane.Of(part)[0].Revision {
			t.Errorf("%s has no configuration to go back to: %+v", part, plane.Rollouts)
		}
	}
	encoded := must(plane.Encode())
	again := must(must(state.Decode(encoded)).Encode())
	if state.FormatOf(encoded) != 2 || !bytes.Equal(again, encoded) {
		t.Errorf("in format 2 it is\n%s\nand then\n%s", encoded, again)
	}
}

func TestAVersionThatIsNoLongerSupportedIsStillRead(t *testing.T) {
	plane, err := state.Decode(bytes.ReplaceAll(hostedFormat1(), []byte("1.34.3"), []byte("1.31.9")))
	if err != nil {
		t.Fatal(err)
	}
	resized := plane.Spec
	resized.AvailabilityPolicy = v1alpha1.SingleReplica
	if err := spec.ValidateChange(plane.Spec, resized); err != nil {
		t.Errorf("it cannot be resized: %v", err)
	}
}

func TestANewerOrDamagedStateIsRefused(t *testing.T) {
	_, err := state.Decode([]byte(`{"formatVersion": 3, "spec": "of another shape"}`))
	if !errors.As(err, &state.NewerFormatError{}) {
		t.Errorf("a newer state: %v", err)
	}
	damaged := func(damage func(*state.Plane)) string {
		plane := must(state.Decode(hostedFormat1()))
		damage(plane)
		return string(must(plane.Encode()))
	}
	sound := damaged(func(*state.Plane) {})
	for want, content := range map[string]string{
		"EOF":                      sound[:len(sound)/2],
		"text after its end":       sound + sound,
		"no formatVersion":         "{}",
		`unknown field "future"`:   `{"future": 1,` + sound[1:],
		"no cluster ID":            damaged(func(p *state.Plane) { p.ClusterID = "" }),
		"no voter":                 damaged(func(p *state.Plane) { p.Instances = p.Of(plan.APIServer) }),
		"bad name":                 damaged(func(p *state.Plane) { p.Instances[0].Name = "../etcd-1" }),
		"unknown part or revision": damaged(func(p *state.Plane) { clear(p.Revisions) }),
		"no active keys":           damaged(func(p *state.Plane) { p.Keyring = nil }),
	} {
		if _, err := state.Decode([]byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(hostedFormat1())
	f.Add(must(must(state.Decode(hostedFormat1())).Encode()))
	f.Fuzz(func(t *testing.T, content []byte) {
		plane, err := state.Decode(content)
		if err != nil {
			return
		}
		if _, err := state.Decode(must(plane.Encode())); err != nil {
			t.Errorf("what was read cannot be read again once stored: %v", err)
		}
	})
}

func withFile(kibibytes int, letter string) v1alpha1.ControlPlaneSpec {
	s := spec.Defaults
	s.APIServer.Files = []v1alpha1.File{{Name: "large", Content: strings.Repeat(letter, kibibytes<<10)}}
	return s
}

func TestAFileIsStoredOnceHoweverManyRevisionsHaveIt(t *testing.T) {
	plane := state.New(withFile(400, "a"))
	plane.Hosted = &state.Hosted{}
	for _, revision := range []string{"one", "two", "three"} {
		plane.Revisions[revision] = plane.Spec
		plane.Instances = append(plane.Instances, state.Instance{
			Name: revision, Part: plan.APIServer, Revision: revision,
		})
	}
	plane.Revisions["unused"] = withFile(400, "b")
	encoded := must(plane.Encode())
	delete(plane.Revisions, "unused")
	if len(encoded) > 410<<10 || !reflect.DeepEqual(must(state.Decode(encoded)), plane) {
		t.Errorf("it takes %d KiB, or is not read as it was written", len(encoded)>>10)
	}

	if err := plane.CheckHosted(withFile(400, "b")); err != nil {
		t.Errorf("the old and the new file fit together: %v", err)
	}
	if err := plane.CheckHosted(withFile(600, "b")); err == nil || !strings.Contains(err.Error(), "too large") {
		t.Errorf("the old and the new file do not fit together: %v", err)
	}
}

func TestOnlyANewLearnerMayStartWithoutData(t *testing.T) {
	plane := state.New(spec.Defaults)
	for _, role := range []plan.Role{plan.Voter, plan.Removed, plan.Learner, plan.Candidate, plan.Staged} {
		plane.Instances = append(plane.Instances, state.Instance{Name: string(role), Role: role})
	}
	addressOf := func(i state.Instance) control.Address { return control.Address{Host: i.Name} }
	for member, want := range map[state.Instance]string{
		{Role: plan.Learner}:                "voter=https://voter:1,learner=https://learner:1",
		{Role: plan.Learner, HasData: true}: "",
		{Role: plan.Voter}:                  "",
	} {
		if got := plane.JoinList(member, addressOf); got != want {
			t.Errorf("%+v: got %q, want %q", member, got, want)
		}
	}
}

func TestASwitchChangesDataKeysAndIdentityTogether(t *testing.T) {
	plane := must(state.Decode(hostedFormat1()))
	plane.UID = state.NewUID()
	uid, endpoint, members := plane.UID, plane.Endpoint, plane.Of(plan.Etcd)
	staged := plane.NextInstance(plan.Etcd)
	staged.Role = plan.Staged
	plane.Instances = append(plane.Instances, staged)
	plane.Restore = &state.Restore{
		Token: "t", Spec: spec.Defaults, Member: staged.Name, KeyGeneration: plane.Keyring.Stage(),
	}

	aside := must(state.Decode(must(plane.WithoutRestore().Encode())))
	if aside.Restore != nil || aside.Keyring.Active() != 1 || !slices.Equal(aside.Of(plan.Etcd), members) {
		t.Errorf("what is set aside is %+v", aside)
	}
	plane.SwitchToRestore()
	if plane.Keyring.Active() != 2 || plane.ClusterID != "" || plane.UID == uid ||
		!reflect.DeepEqual(plane.Endpoint, endpoint) {
		t.Errorf("the plane has become %+v", plane)
	}
	founders := plane.Where(func(i state.Instance) bool { return i.Part == plan.Etcd && i.Role != plan.Removed })
	if len(founders) != 1 {
		t.Errorf("its members are %+v", founders)
	}
}
