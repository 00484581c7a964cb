package hosted

import (
	"bufio"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/spec"
)

// Logs calls show with each selected line of the pods that exist now. The supervisor's are the plane's Events.
func (p *Plane) Logs(ctx context.Context, query client.LogQuery, show func(instance, line string)) error {
	plane, err := p.requireDocument(ctx)
	if err != nil {
		return err
	}
	if query.Of == client.SupervisorLog {
		return p.showEvents(ctx, plane, query, show)
	}
	var pods corev1.PodList
	if err := p.Client.List(ctx, &pods, p.Everything()...); err != nil {
		return err
	}
	var readers errgroup.Group
	if !query.Follow {
		readers.SetLimit(1)
	}
	var mu sync.Mutex
	var known []string
	for _, pod := range pods.Items {
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			name := pod.Labels[objects.LabelInstance]
			if container.Name != pod.Labels[objects.LabelPart] &&
				len(pod.Spec.InitContainers)+len(pod.Spec.Containers) > 1 {
				name += "-" + container.Name
			}
			known = append(known, name)
			if query.Selects(name) {
				readers.Go(func() error {
					return p.readLog(ctx, pod.Name, container.Name, query, func(line string) {
						mu.Lock()
						defer mu.Unlock()
						show(name, line)
					})
				})
			}
		}
	}
	if !slices.ContainsFunc(known, query.Selects) {
		return query.NoneOf(p.Name, known)
	}
	if err := readers.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func (p *Plane) readLog(ctx context.Context, pod, container string, query client.LogQuery, show func(string)) error {
	core, err := coreclient.NewForConfig(p.cluster.config)
	if err != nil {
		return err
	}
	options := &corev1.PodLogOptions{Container: container, Follow: query.Follow}
	if query.Tail >= 0 {
		options.TailLines = new(int64(query.Tail))
	}
	log, err := core.Pods(p.Namespace).GetLogs(pod, options).Stream(ctx)
	if err != nil {
		return err
	}
	defer log.Close()
	lines := bufio.NewScanner(log)
	for lines.Buffer(nil, 16<<20); lines.Scan(); {
		show(lines.Text())
	}
	return lines.Err()
}

// steps reads the plane's Events, the oldest first.
func (p *Plane) steps(ctx context.Context, plane *v1alpha1.ControlPlane) ([]client.Event, error) {
	var events corev1.EventList
	about := kube.MatchingFields{"involvedObject.uid": string(plane.UID), "involvedObject.kind": spec.Kind}
	err := p.Client.List(ctx, &events, kube.InNamespace(p.Namespace), about)
	var steps []client.Event
	for _, event := range events.Items {
		steps = append(steps, client.Event{At: event.EventTime.Time, Text: event.Message})
	}
	slices.SortFunc(steps, func(a, b client.Event) int { return a.At.Compare(b.At) })
	return steps, err
}

func (p *Plane) showEvents(
	ctx context.Context, plane *v1alpha1.ControlPlane, query client.LogQuery, show func(instance, line string),
) error {
	var shown time.Time
	for tail := query.Tail; ctx.Err() == nil; tail = -1 {
		steps, err := p.steps(ctx, plane)
		if err != nil && ctx.Err() == nil {
			return err
		}
		for at, step := range steps {
			if !step.At.After(shown) {
				continue
			}
			shown = step.At
			if tail < 0 || at >= len(steps)-tail {
				show(client.SupervisorLog, shown.Format(client.LogTime)+" "+step.Text)
			}
		}
		if !query.Follow {
			break
		}
		time.Sleep(time.Second)
	}
	return nil
}
