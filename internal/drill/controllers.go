package drill

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/garboard/garboard/internal/sleep"
)

// controllerInterval keeps the changes well below the controller-manager's own limit of 20 requests a second.
const controllerInterval = 100 * time.Millisecond

// controllerProbe keeps changing a ReplicaSet of no replicas, and times how long the
// controller-manager takes to record each change in its status.
type controllerProbe struct {
	client   *client
	workload *workload
	// pending is when the change was acknowledged that the controller has yet to see. It is zero if there is none.
	pending time.Time
	changes int
	longest time.Duration
}

func (p *controllerProbe) name() string { return "garboard-drill-" + p.workload.runID }

func (p *controllerProbe) create(ctx context.Context) error {
	run := labels.Set{runLabel: p.workload.runID}
	containers := []corev1.Container{{Name: "none", Image: "never-pulled.invalid/none"}}
	body, err := json.Marshal(appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: p.name(), Labels: run},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: new(int32(0)), Selector: &metav1.LabelSelector{MatchLabels: run},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: run},
				Spec:       corev1.PodSpec{Containers: containers},
			},
		},
	})
	if err != nil {
		return err
	}
	if _, err := p.send(ctx, request{method: http.MethodPost, body: body}); err != nil {
		return err
	}
	// This proves the other rights before the measuring begins.
	if _, err := p.send(ctx, request{method: http.MethodGet, name: p.name()}); err != nil {
		return err
	}
	return p.change(ctx)
}

func (p *controllerProbe) send(ctx context.Context, r request) (set appsv1.ReplicaSet, _ error) {
	content, err := (&call{client: p.client}).read(ctx, r)
	if err == nil && json.Unmarshal(content, &set) != nil {
		err = errNotKubernetes
	}
	return set, err
}

func (p *controllerProbe) change(ctx context.Context) error {
	patch := fmt.Appendf(nil, `{"spec": {"minReadySeconds": %d}}`, p.changes+1)
	_, err := p.send(ctx, request{method: http.MethodPatch, name: p.name(), body: patch})
	if err == nil {
		p.pending = time.Now()
	}
	return err
}

// run measures until ctx ends. It only repeats a request that fails, since the samplers report those.
func (p *controllerProbe) run(ctx context.Context) {
	for sleep.For(ctx, controllerInterval) {
		if !p.pending.IsZero() && p.seen(ctx) {
			p.longest, p.changes, p.pending = max(p.longest, time.Since(p.pending)), p.changes+1, time.Time{}
		}
		if p.pending.IsZero() {
			_ = p.change(ctx)
		}
	}
}

func (p *controllerProbe) seen(ctx context.Context) bool {
	set, err := p.send(ctx, request{method: http.MethodGet, name: p.name()})
	return err == nil && set.Status.ObservedGeneration >= set.Generation
}

// result counts a change that is still pending as a pause until the end.
func (p *controllerProbe) result(end time.Time) *Controllers {
	longest := p.longest
	if !p.pending.IsZero() {
		longest = max(longest, end.Sub(p.pending))
	}
	return &Controllers{Changes: p.changes, LongestPauseSeconds: seconds(longest)}
}
