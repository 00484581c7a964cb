package engine

import (
	"errors"
	"strings"
	"testing"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
)

func release(text string) kubeversion.Release {
	version, emulated, _ := strings.Cut(text, " as ")
	return kubeversion.Release{Version: version, Emulated: emulated}
}

func TestAChangeOfVersionKeepsToTheRulesOfSkew(t *testing.T) {
	for _, c := range []struct {
		// ran has the API servers at each look. One with a question mark has never been ready.
		ran              [][]string
		to, kubelet, why string
	}{
		{nil, "1.32.0", "", ""},
		{[][]string{{"1.33.4"}}, "1.33.1", "", ""},
		{[][]string{{"1.33.4"}}, "1.34.3", "v1.31.0", ""},
		{[][]string{{"1.33.4"}}, "1.34.3", "v1.30.9-eks", "node n has v1.30.9-eks"},
		{[][]string{{"1.33.4"}}, "1.34.3", "unreadable", "cannot be read"},
		{[][]string{{"1.33.4"}}, "1.34.3 as 1.33", "v1.30.0", ""},
		{[][]string{{"1.32.0"}}, "1.34.3", "", "finish an upgrade to 1.33 first"},
		{[][]string{{"1.32.0"}}, "1.34.3 as 1.33", "", "skips a minor"},
		{[][]string{{"1.32.0"}, {"1.32.0", "1.33.4"}}, "1.34.3", "", "skips a minor"},
		{[][]string{{"1.34.3 as 1.32"}}, "1.34.3", "", "skips a minor"},
		{[][]string{{"1.34.3 as 1.33"}}, "1.33.4", "v1.33.0", ""},
		{[][]string{{"1.34.3 as 1.33"}}, "1.33.4", "unreadable", ""},
		{[][]string{{"1.34.3 as 1.33"}}, "1.33.4", "v1.34.3", "needs kubelets of 1.30 to 1.33"},
		{[][]string{{"1.33.4"}, {"1.33.4", "1.34.3?"}}, "1.33.4", "", ""},
		{[][]string{{"1.33.4"}, {"1.33.4", "1.34.3"}}, "1.33.4", "", "`garboard restore a --from /before.tar`"},
		{[][]string{{"1.34.3"}}, "1.34.3 as 1.33", "", "it has run as 1.34"},
	} {
		plane, to := state.New(spec.Defaults), spec.Defaults
		plane.Spec.Version = "1.32.99"
		to.Version, to.EmulatedVersion = release(c.to).Version, release(c.to).Emulated
		for _, servers := range c.ran {
			var o plan.Observed
			for _, text := range servers {
				text, starting := strings.CutSuffix(text, "?")
				o.Servers = append(o.Servers, plan.Instance{
					Part: plan.APIServer, Release: release(text), Ready: !starting, EverReady: !starting,
				})
			}
			plane.Ledger.Learn(v1alpha1.ControlPlaneSpec{}, o)
			plane.Ledger.Saved.Location, plane.Ledger.SavedFor = "/before.tar", release("1.34.3")
		}
		err := CheckChange(plan.Ref{Name: "a"}, plane, to, func() (map[string]string, error) {
			if c.kubelet == "unreadable" {
				return nil, errors.New("refused")
			}
			return map[string]string{"n": c.kubelet}, nil
		})
		if (err == nil) != (c.why == "") || err != nil && !strings.Contains(err.Error(), c.why) {
			t.Errorf("%v to %s: got %v, want %q", c.ran, c.to, err, c.why)
		}
	}
}
