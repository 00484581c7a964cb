package classify

import (
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/garboard/garboard/api/v1alpha1"
)

func TestConsentIsRenderedAsFlagsAndAsFields(t *testing.T) {
	type spec = v1alpha1.NodeDrainSpec
	pods := []string{"n/p", "n/q"}
	for flags, test := range map[string]struct {
		consent Consent
		spec    spec
	}{
		"--force":                {Consent{Force: true}, spec{Force: true}},
		"--delete-emptydir-data": {Consent{DeleteEmptyDirData: true}, spec{DeleteEmptyDirData: true}},
		"--leave-returning":      {Consent{LeaveReturning: true}, spec{LeaveReturning: true}},
		"--force-delete":         {Consent{ForceDelete: true}, spec{ForceDelete: true}},
		"--skip-wait-for-delete-timeout=30": {
			Consent{SkipWaitForDeleteSeconds: 30}, spec{SkipWaitForDeleteSeconds: 30},
		},
		"--disable-eviction --consent-for n/p,n/q": {
			Consent{DisableEviction: true, For: pods}, spec{DisableEviction: true, ConsentFor: pods},
		},
		"--remove-finalizer a --remove-finalizer 'b c'": {
			Consent{RemoveFinalizers: []string{"a", "b c"}}, spec{RemoveFinalizers: []string{"a", "b c"}},
		},
	} {
		if got := test.consent.Render(Flags); got != "`"+flags+"`" {
			t.Errorf("the flags are %s, want %s", got, flags)
		}
		// The fields must be ones that a NodeDrain really has.
		var got spec
		fields := strings.Trim(test.consent.Render(Fields), "`")
		err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), &got)
		if err != nil || !reflect.DeepEqual(got, test.spec) {
			t.Errorf("%s: the fields %s give %+v, %v", flags, fields, got, err)
		}
	}
}

func TestAdviceRendersOnlyItsConsents(t *testing.T) {
	advice := Say("see `--force` in `kubectl get --all`, or ").then(offer("add ", Consent{Force: true}), Say("."))
	if got, want := advice.Render(Fields), "see `--force` in `kubectl get --all`, or add `force: true`."; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWidenExtendsOnlyTheConsentsForThatPod(t *testing.T) {
	for want, consent := range map[string]Consent{
		"`--force-delete --consent-for n/p,n/q`": {ForceDelete: true, For: []string{"n/p"}},
		"`--force-delete --consent-for n/guard`": {ForceDelete: true, For: []string{"n/guard"}},
		"`--force-delete`":                       {ForceDelete: true},
	} {
		advice := offer("", consent)
		if got := advice.Widen("n/p", []string{"n/p", "n/q"}).Render(Flags); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if got := advice.Render(Flags); got != consent.Render(Flags) {
			t.Errorf("the original became %s", got)
		}
	}
}

func TestAResumedOutcomeIsPublishedUnchanged(t *testing.T) {
	list := func(class string) []Blocker {
		return []Blocker{{Pod: "n/p", Class: class, WaitingCanHelp: true, Next: offer("add ", Consent{Force: true})}}
	}
	published := Outcome{
		Verdict:  v1alpha1.Blocked,
		Blockers: list("A"), Leftovers: list("B"), Overridden: list("C"), Warnings: list("D"),
		Evicted: []string{"e"}, Skipped: []string{"f"}, Evidence: []string{"g"},
	}.Render(Fields)
	if again := Resume(published).Render(Fields); !reflect.DeepEqual(again, published) {
		t.Errorf("got %+v, want %+v", again, published)
	}
}
