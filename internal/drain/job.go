package drain

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/condition"
	"github.com/garboard/garboard/internal/drain/classify"
	"github.com/garboard/garboard/internal/plaintext"
)

const (
	conditionDrained = "Drained"
	statusPause      = time.Second
	// configMapLog leaves room for the rest in a ConfigMap's 1 MiB.
	configMapLog = 512 << 10
)

// job is the drain of one NodeDrain, told in its status and Events.
type job struct {
	*Drainer
	*reconciler
	object    *v1alpha1.NodeDrain
	written   v1alpha1.NodeDrainStatus
	writtenAt time.Time
}

func (c *reconciler) newJob(object *v1alpha1.NodeDrain) *job {
	j := &job{reconciler: c, object: object, written: *object.Status.DeepCopy()}
	j.Drainer = &Drainer{
		Client: c.cluster, Manager: CommandManager + "-" + string(object.UID), Observer: j, Evidence: j.keepEvidence,
	}
	return j
}

// OwnPod is NAMESPACE/NAME of the pod that this process runs in, or empty.
func OwnPod() string {
	namespace, err := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
	name, nameErr := os.Hostname()
	if err != nil || nameErr != nil {
		return ""
	}
	return strings.TrimSpace(string(namespace)) + "/" + name
}

func (j *job) run(ctx context.Context) {
	status, request := &j.object.Status, Request{NodeDrainSpec: j.object.Spec, Self: j.self}
	if status.ObservedGeneration != j.object.Generation || status.StartedAt == nil {
		*status = v1alpha1.NodeDrainStatus{
			ObservedGeneration: j.object.Generation, Conditions: status.Conditions, StartedAt: new(metav1.Now()),
			DrainOutcome: v1alpha1.DrainOutcome{Evidence: status.Evidence},
		}
	}
	outcome := classify.Resume(status.DrainOutcome)
	j.describe(outcome)
	if !j.mustWriteStatus(ctx) {
		return
	}
	end := deadline(request, status.StartedAt.Time)
	err := j.checkUntil(ctx, request, end)
	if err == nil {
		outcome, err = j.Drain(ctx, request, end, outcome)
	}
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		outcome.Verdict, outcome.Blockers = v1alpha1.Blocked, []classify.Blocker{{
			Class: classify.CannotBegin, Object: cluster.Node.Named("", request.Node), Since: metav1.Now(),
			Message: err.Error(),
			Next:    classify.Say("fix that, and then change this NodeDrain's spec or create another"),
		}}
	}
	kind, message := corev1.EventTypeNormal, j.describe(outcome)
	if outcome.Verdict == v1alpha1.Blocked {
		kind = corev1.EventTypeWarning
	}
	j.event(kind, string(outcome.Verdict), "end", message)
	j.mustWriteStatus(ctx)
}

// checkUntil repeats Check while the API server does not answer, until a deadline. A zero deadline is none.
func (j *job) checkUntil(ctx context.Context, request Request, end time.Time) error {
	for {
		err := j.Check(ctx, request)
		expired := !end.IsZero() && !time.Now().Before(end)
		if !unanswered(err) || ctx.Err() != nil || expired {
			return err
		}
		time.Sleep(time.Second)
	}
}

// mustWriteStatus gives up only when the engine is stopped, as it is once its NodeDrain has gone.
func (j *job) mustWriteStatus(ctx context.Context) bool {
	written := func(ctx context.Context) (bool, error) { return j.writeStatus(ctx) == nil, nil }
	return wait.PollUntilContextCancel(ctx, 5*time.Second, true, written) == nil
}

// unanswered says whether a check failed for want of an API server, and not by what it found.
func unanswered(err error) bool { return cluster.Passing(err) && !errors.As(err, &Refused{}) }

// describe puts an outcome into the status, and returns it as a sentence.
func (j *job) describe(outcome classify.Outcome) string {
	rendered := outcome.Render(classify.Fields)
	j.object.Status.DrainOutcome = *rendered.DeepCopy()
	phase := cmp.Or(string(outcome.Verdict), "Draining")
	reason, message := phase, plaintext.Count(len(outcome.Evicted), "pod")+" evicted"
	if len(rendered.Blockers) > 0 {
		first := rendered.Blockers[0]
		reason = first.Class
		subject := cmp.Or(first.Pod, first.Object.String())
		message = fmt.Sprintf("%s: %s. Next: %s", subject, first.Message, first.NextStep)
	}
	set := condition.Setter{Conditions: &j.object.Status.Conditions, Generation: j.object.Generation}.Set
	set(conditionDrained, outcome.Verdict != "" && outcome.Verdict != v1alpha1.Blocked, reason, message)
	set(v1alpha1.Progressing, outcome.Verdict == "", phase, "")
	return message
}

func (j *job) writeStatus(ctx context.Context) error {
	if equality.Semantic.DeepEqual(j.object.Status, j.written) {
		return nil
	}
	j.writtenAt = time.Now()
	err := cluster.Persist(ctx, func(ctx context.Context) error {
		return condition.WriteStatus(ctx, j.reconciler, j.object, j.object.Status)
	})
	if err == nil {
		j.written = *j.object.Status.DeepCopy()
	} else if ctx.Err() == nil {
		log.Log.Error(err, "cannot write the status", "nodedrain", j.object.Name)
	}
	return err
}

// event clips the action and the note to the lengths that the API takes.
func (j *job) event(kind, reason, action, note string) {
	j.events.Eventf(j.object, nil, kind, reason, plaintext.Clip(action, 128), "%s", plaintext.Note(note))
}

func (j *job) Did(_, text string) {
	// Events that differ only in their note are counted as one, so the action has the text too.
	j.event(corev1.EventTypeNormal, "Draining", text, text)
}

func (j *job) Found(_ string, news []classify.Blocker, _ bool) {
	for _, b := range news {
		j.event(corev1.EventTypeWarning, b.Class, "drain "+b.Pod, cmp.Or(b.Pod, b.Object.String())+": "+b.Message)
	}
}

func (j *job) Stands(_ string, outcome classify.Outcome) {
	if time.Since(j.writtenAt) >= statusPause {
		ctx, cancel := context.WithTimeout(j.life, statusPause)
		defer cancel()
		j.describe(outcome)
		// The next one makes up for it.
		_ = j.writeStatus(ctx)
	}
}

// keepEvidence uses a ConfigMap that outlasts the NodeDrain, since that is deleted to get the node back.
func (j *job) keepEvidence(ctx context.Context, pod *corev1.Pod, files map[string][]byte) (string, error) {
	kept := &corev1.ConfigMap{Data: map[string]string{}, ObjectMeta: metav1.ObjectMeta{
		Namespace: j.namespace, Name: "drain-evidence-" + string(pod.UID),
		Labels: map[string]string{"garboard.dev/evidence": "drain"},
	}}
	for name, content := range files {
		kept.Data[name] = string(bytes.ToValidUTF8(content[max(len(content)-configMapLog, 0):], nil))
	}
	err := j.Create(ctx, kept)
	if apierrors.IsAlreadyExists(err) {
		err = nil
	}
	return "the ConfigMap " + cluster.Key(kept), err
}
