package engine

import (
	"os"
	"strings"
	"testing"
	"time"

	lua "github.com/yuin/gopher-lua"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/plan"
)

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			table.RawSetString(key, toLua(state, field))
		}
	case []any:
		for _, item := range value {
			table.Append(toLua(state, item))
		}
	case int64:
		return lua.LNumber(value)
	case string:
		return lua.LString(value)
	}
	return table
}

// argoHealth runs the manual's health check, as Argo CD does.
func argoHealth(t *testing.T, object map[string]any) string {
	manual, err := os.ReadFile("../../../docs/gitops.md")
	if err != nil {
		t.Fatal(err)
	}
	_, script, _ := strings.Cut(string(manual), "garboard.dev_ControlPlane: |\n")
	script, _, _ = strings.Cut(script, "```")
	state := lua.NewState()
	defer state.Close()
	state.SetGlobal("obj", toLua(state, object))
	if err := state.DoString(script); err != nil {
		t.Fatal(err)
	}
	return state.GetField(state.Get(-1), "status").String()
}

func TestFluxAndArgoCDSeeHowAPlaneStands(t *testing.T) {
	for name, c := range map[string]struct {
		available, progressing, changed bool
		reason                          plan.Reason
		flux                            status.Status
		argo                            string
	}{
		"starting": {
			progressing: true, reason: plan.Starting, flux: status.InProgressStatus, argo: "Progressing",
		},
		"rolling": {
			available: true, progressing: true, reason: plan.Rolling,
			flux: status.InProgressStatus, argo: "Progressing",
		},
		"settled": {
			available: true, reason: plan.AsSpecified, flux: status.CurrentStatus, argo: "Healthy",
		},
		"with a change unseen": {
			available: true, changed: true, reason: plan.AsSpecified,
			flux: status.InProgressStatus, argo: "Progressing",
		},
		"halted": {
			available: true, reason: plan.CannotStart, flux: status.FailedStatus, argo: "Degraded",
		},
		"retrying a step": {
			available: true, reason: ReasonStepFailed, flux: status.InProgressStatus, argo: "Progressing",
		},
		"paused":   {available: true, reason: plan.Paused, flux: status.CurrentStatus, argo: "Suspended"},
		"sleeping": {reason: plan.Sleeping, flux: status.CurrentStatus, argo: "Suspended"},
	} {
		plane := &v1alpha1.ControlPlane{ObjectMeta: metav1.ObjectMeta{Generation: 1}}
		plane.Kind, plane.Status.ObservedGeneration = "ControlPlane", 1
		verdict{holds: c.available, reason: ReasonServing}.set(plane, v1alpha1.Available, time.Now())
		verdict{holds: c.progressing, reason: string(c.reason)}.set(plane, v1alpha1.Progressing, time.Now())
		verdict{reason: ReasonHealthy}.set(plane, v1alpha1.Degraded, time.Now())
		if c.changed {
			plane.Generation++
		}
		object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(plane)
		if err != nil {
			t.Fatal(err)
		}
		result, err := status.Compute(&unstructured.Unstructured{Object: object})
		if argo := argoHealth(t, object); err != nil || result.Status != c.flux || argo != c.argo {
			t.Errorf("%s: Flux sees %+v (%v), and Argo CD %s", name, result, err, argo)
		}
	}
}
