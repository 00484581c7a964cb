package cli

import (
	"strings"
	"testing"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/plan"
)

func TestEachDependentHasItsOwnLineAndStaysText(t *testing.T) {
	text := describeKeys(plan.Ref{Name: "a"}, &v1alpha1.KeysStatus{
		Phase: v1alpha1.RotationAwaitingFinish, Rotating: []v1alpha1.Key{v1alpha1.KeyCA},
		Dependents: []v1alpha1.KeyDependents{{Kind: "Node", Names: []string{"n1", "n\x1b2"}, Count: 2}},
	})
	if !strings.Contains(text, "\n    - n1\n    - n\ufffd2\n") {
		t.Errorf("got %q", text)
	}
}

func TestFinishingSaysThatAnOwnCAStays(t *testing.T) {
	before := v1alpha1.KeysStatus{
		Phase: v1alpha1.RotationAwaitingFinish, Rotating: []v1alpha1.Key{v1alpha1.KeyEtcdCA}, OwnCA: true,
	}
	text := (&rotateKeysFlags{finish: true}).describe(plan.Ref{Name: "a"}, before, nil)
	if !strings.Contains(text, "old keys etcd-ca.") || !strings.Contains(text, "every kubeconfig still works") {
		t.Errorf("got %q", text)
	}
}
