package drain

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

const (
	logLimit     = 16 << 20
	logTimeLimit = 5 * time.Second
	logFile      = "kubelet.log"
)

// EvidenceStore keeps the files about one pod, and says where.
type EvidenceStore func(ctx context.Context, pod *corev1.Pod, files map[string][]byte) (where string, err error)

// EvidenceFolder keeps them under a folder, for their owner alone.
func EvidenceFolder(root string) EvidenceStore {
	return func(_ context.Context, pod *corev1.Pod, files map[string][]byte) (string, error) {
		if err := os.MkdirAll(root, 0o700); err != nil {
			return "", err
		}
		name := fmt.Sprintf("%s-%.63s-%.100s-", time.Now().UTC().Format("20060102T150405Z"), pod.Namespace, pod.Name)
		dir, err := os.MkdirTemp(root, name)
		for name, content := range files {
			if err == nil {
				err = os.WriteFile(filepath.Join(dir, name), content, 0o600)
			}
		}
		return dir, err
	}
}

// saveEvidence keeps what explains a stuck pod, and returns a sentence on it.
func (d *Drainer) saveEvidence(ctx context.Context, pod *corev1.Pod) string {
	// It is worth finishing when the drain has ended.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*logTimeLimit)
	defer cancel()
	reading := d.Client.NewReading()
	files := map[string][]byte{}
	var podErr, eventsErr error
	files["pod.yaml"], podErr = yaml.Marshal(withoutValues(pod))
	if reading.Read(ctx, cluster.EventsScope(pod)) == nil && reading.Events.Lacking == "" {
		files["events.yaml"], eventsErr = yaml.Marshal(corev1.EventList{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "EventList"},
			Items:    values(reading.Events.All()),
		})
	}
	grace := time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second
	since := pod.DeletionTimestamp.Add(-grace - 10*time.Minute)
	logCtx, cancel := context.WithTimeout(ctx, logTimeLimit)
	defer cancel()
	log, logErr := d.Client.KubeletLog(logCtx, pod.Spec.NodeName, since, logLimit)
	if logErr == nil {
		files[logFile] = log
	}
	where, err := d.Evidence(ctx, pod, files)
	saved := strings.Join(slices.Sorted(maps.Keys(files)), ", ")
	note := fmt.Sprintf("saved %s for %s in %s", saved, cluster.Key(pod), where)
	if err := errors.Join(err, podErr, eventsErr); err != nil {
		note = fmt.Sprintf("cannot save the evidence for %s: %v", cluster.Key(pod), err)
	}
	if logErr != nil {
		note += fmt.Sprintf("; the kubelet's log is not served (%s), so run this on %s: %s",
			plaintext.Clip(logErr.Error(), 200), pod.Spec.NodeName, cluster.Journalctl(since))
	}
	return note
}

func values[T any](pointers []*T) (all []T) {
	for _, pointer := range pointers {
		all = append(all, *pointer)
	}
	return all
}

// withoutValues leaves out the environment's values, which often hold credentials and never explain a stuck pod.
func withoutValues(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.APIVersion, pod.Kind = "v1", cluster.Pod.Kind
	delete(pod.Annotations, corev1.LastAppliedConfigAnnotation)
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for at, variable := range container.Env {
			if variable.Value != "" {
				container.Env[at].Value = "REDACTED"
			}
		}
	}
	return pod
}

// saveEvidence does so in the background, once for each pod.
func (a *account) saveEvidence(ctx context.Context, d *Drainer, pod *corev1.Pod) {
	if _, begun := a.saving[pod.UID]; !begun {
		note := make(chan string, 1)
		a.saving[pod.UID] = note
		go func() { note <- d.saveEvidence(ctx, pod) }()
	}
}

func (a *account) saved(pod *corev1.Pod) bool {
	note, begun := a.saving[pod.UID]
	return begun && note == nil
}

// collectEvidence takes the notes that are ready, or waits for them all.
func (a *account) collectEvidence(observer Observer, node string, wait bool) {
	for uid, note := range a.saving {
		if note != nil && (wait || len(note) > 0) {
			text := <-note
			a.saving[uid], a.Evidence = nil, append(a.Evidence, text)
			observer.Did(node, text)
		}
	}
}
