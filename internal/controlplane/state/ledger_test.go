package state_test

import (
	"strings"
	"testing"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/state"
)

func release(text string) kubeversion.Release {
	version, emulated, _ := strings.Cut(text, " as ")
	return kubeversion.Release{Version: version, Emulated: emulated}
}

func serving(releases ...string) plan.Observed {
	var o plan.Observed
	for _, text := range releases {
		o.Servers = append(o.Servers, plan.Instance{
			Part: plan.APIServer, Release: release(text), Ready: true, EverReady: true,
		})
	}
	return o
}

func TestNodesAndBackupsGetTheVersionInEffect(t *testing.T) {
	wanted := v1alpha1.ControlPlaneSpec{Version: "1.34.3", EmulatedVersion: "1.33"}
	var l state.Ledger
	if got := l.ForNodes(wanted).Version; got != "1.33.0" {
		t.Errorf("a plane that was born emulating gives nodes %s", got)
	}
	l.Learn(wanted, serving("1.33.4"))
	if got := kubeversion.Of(l.ForBackup(wanted)); got != release("1.33.4") {
		t.Errorf("the backup before the change has %s", got)
	}
	l.Learn(wanted, serving("1.34.3 as 1.33"))
	if got := l.ForNodes(wanted).Version; got != "1.33.4" {
		t.Errorf("under emulation nodes get %s", got)
	}
	wanted.EmulatedVersion = ""
	l.Learn(wanted, serving("1.34.3 as 1.33", "1.34.3"))
	if got := kubeversion.Of(l.ForBackup(wanted)); got != release("1.34.3") {
		t.Errorf("a backup half way has %s", got)
	}
}

func TestARequestToRecoverIsDroppedByAQuorum(t *testing.T) {
	var l state.Ledger
	for token, inSync := range map[string]bool{"a": true, "b": true, "c": false} {
		asked := v1alpha1.ControlPlaneSpec{Requests: v1alpha1.Requests{Recover: token}}
		l.Learn(asked, plan.Observed{Members: []plan.Member{{Role: plan.Voter, InSync: inSync}}})
	}
	if l.RecoverAsked("a") || l.RecoverAsked("b") || l.RecoverAsked("") || !l.RecoverAsked("c") {
		t.Errorf("the handled tokens are %q", l.HandledRecoverTokens)
	}
}

func TestOnlyTheSameOrTheNextEtcdOpensTheData(t *testing.T) {
	var l state.Ledger
	l.Learn(v1alpha1.ControlPlaneSpec{}, plan.Observed{})
	own := l.EtcdMinor
	for minor, opens := range map[int]bool{own - 2: false, own - 1: true, own: true, own + 1: false} {
		if err := (state.Lineage{EtcdMinor: minor}).CheckEtcd(); (err == nil) != opens {
			t.Errorf("data of 3.%d: %v", minor, err)
		}
	}
}
