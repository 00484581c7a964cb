package state_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/ledger"
	"github.com/garboard/garboard/internal/controlplane/plan"
)

func release(text string) plan.Release {
	version, emulated, _ := strings.Cut(text, " as ")
	return plan.Release{Version: version, Emulated: emulated}
}

func serving(releases ...string) plan.Observed {
	var o plan.Observed
	for _, text := range releases {
		text, starting := strings.CutSuffix(text, "?")
		o.Servers = append(o.Servers, plan.Instance{Part: plan.APIServer, Release: release(text), Ready: !starting, Proven: !starting})
	}
	return o
}

func TestAdmit(t *testing.T) {
	for _, c := range []struct {
		// ran is the API servers at each look. One with a question mark has never been ready.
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
		{[][]string{{"1.33.4"}, {"1.33.4", "1.34.3"}}, "1.33.4", "", "restore --from /before.tar"},
		{[][]string{{"1.34.3"}}, "1.34.3 as 1.33", "", "it has run as 1.34"},
	} {
		var l ledger.Ledger
		for _, servers := range c.ran {
			l = l.Learn(v1alpha1.ControlPlaneSpec{}, serving(servers...))
			l.Saved.Location, l.SavedFor = "/before.tar", release("1.34.3")
		}
		err := l.Admit(plan.Release{}, release(c.to), func() (map[string]string, error) {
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

func TestNodesAndBackupsGetTheVersionInEffect(t *testing.T) {
	wanted := v1alpha1.ControlPlaneSpec{Version: "1.34.3", EmulatedVersion: "1.33"}
	var l ledger.Ledger
	if got := l.ForNodes(wanted).Version; got != "1.33.0" {
		t.Errorf("a plane that was born emulating gives nodes %s", got)
	}
	l = l.Learn(wanted, serving("1.33.4"))
	if got := ledger.ReleaseOf(l.ForBackup(wanted)); got != release("1.33.4") {
		t.Errorf("the backup before the change has %s", got)
	}
	l = l.Learn(wanted, serving("1.34.3 as 1.33"))
	if got := l.ForNodes(wanted).Version; got != "1.33.4" {
		t.Errorf("under emulation nodes get %s", got)
	}
	wanted.EmulatedVersion = ""
	if got := ledger.ReleaseOf(l.Learn(wanted, serving("1.34.3 as 1.33", "1.34.3")).ForBackup(wanted)); got != release("1.34.3") {
		t.Errorf("a backup half way has %s", got)
	}
}

func TestARequestToRecoverIsSpentByAQuorum(t *testing.T) {
	var l ledger.Ledger
	for token, inSync := range map[string]bool{"a": true, "b": true, "c": false} {
		asked := v1alpha1.ControlPlaneSpec{Requests: v1alpha1.Requests{Recover: token}}
		l = l.Learn(asked, plan.Observed{Members: []plan.Member{{Role: plan.Voter, InSync: inSync}}})
	}
	if l.Unspent("a") || l.Unspent("b") || l.Unspent("") || !l.Unspent("c") {
		t.Errorf("the spent tokens are %q", l.Spent)
	}
}

func TestOnlyTheSameOrTheNextEtcdOpensTheData(t *testing.T) {
	own := ledger.Ledger{}.Learn(v1alpha1.ControlPlaneSpec{}, plan.Observed{}).EtcdMinor
	for minor, opens := range map[int]bool{own - 2: false, own - 1: true, own: true, own + 1: false} {
		if err := (ledger.Lineage{EtcdMinor: minor}).CheckEtcd(); (err == nil) != opens {
			t.Errorf("data of 3.%d: %v", minor, err)
		}
	}
}
