package cli

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/engine"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
)

// scriptedPlane reports each of its documents once, and the last from then on.
type scriptedPlane struct {
	client.Plane
	documents []v1alpha1.ControlPlane
}

func (*scriptedPlane) Ref() plan.Ref { return plan.Ref{Name: plan.DefaultName} }

func (p *scriptedPlane) Status(context.Context) (client.StatusReport, error) {
	document := p.documents[0]
	if len(p.documents) > 1 {
		p.documents = p.documents[1:]
	}
	return client.StatusReport{Plane: document}, nil
}

func planeThatIs(generation int64, policy v1alpha1.AvailabilityPolicy, progress string) v1alpha1.ControlPlane {
	document := v1alpha1.ControlPlane{ObjectMeta: metav1.ObjectMeta{Generation: generation}, Spec: spec.Defaults}
	document.Spec.AvailabilityPolicy, document.Status.ObservedGeneration = policy, generation
	status := metav1.ConditionFalse
	if progress == string(plan.Rolling) {
		status = metav1.ConditionTrue
	}
	engine.SetCondition(&document, v1alpha1.Available, metav1.ConditionTrue, engine.ReasonServing, "", time.Now())
	engine.SetCondition(&document, v1alpha1.Progressing, status, progress, "it is "+progress, time.Now())
	return document
}

func TestAWaitEndsAsTheChangeDoes(t *testing.T) {
	const ha, single, done = v1alpha1.HighlyAvailable, v1alpha1.SingleReplica, string(plan.AsSpecified)
	rolling := planeThatIs(2, ha, string(plan.Rolling))
	for name, c := range map[string]struct {
		next v1alpha1.ControlPlane
		want string
	}{
		"complete":                  {planeThatIs(2, ha, done), ""},
		"another field was changed": {planeThatIs(3, ha, done), ""},
		"overtaken":                 {planeThatIs(3, single, done), "another change has replaced this one"},
		"halted":                    {planeThatIs(2, ha, string(plan.NoRoom)), "it is NoRoom (the plane still serves)"},
		"failing for long":          {planeThatIs(2, ha, engine.ReasonStepFailed), "it is StepFailed"},
		"no operator for long":      {planeThatIs(2, ha, engine.ReasonNoOperator), "it is NoOperator"},
		"never ending":              {rolling, "timed out after 10m0s"},
	} {
		synctest.Test(t, func(t *testing.T) {
			cmd := &cobra.Command{}
			cmd.SetContext(t.Context())
			cmd.SetErr(io.Discard)
			asked := change{generation: 2, edit: func(s *v1alpha1.ControlPlaneSpec) { s.AvailabilityPolicy = ha }}
			_, err := addWaitFlags(cmd).follow(cmd,
				&scriptedPlane{documents: []v1alpha1.ControlPlane{rolling, c.next}}, asked)
			refused := errors.As(err, &badAnswer{}) && strings.Contains(err.Error(), c.want)
			if c.want == "" && err != nil || c.want != "" && !refused {
				t.Errorf("%s: got %v, want %q", name, err, c.want)
			}
		})
	}
}

func TestAListNeverCallsAPlaneAvailableOnAnOldStatus(t *testing.T) {
	for progress, want := range map[string]string{
		string(plan.AsSpecified): "Available", string(plan.Rolling): "Progressing",
		engine.ReasonNoOperator: "NoOperator",
	} {
		if got := stateWord(planeThatIs(1, "", progress).Status); got != want {
			t.Errorf("%s: got %s, want %s", progress, got, want)
		}
	}
}
