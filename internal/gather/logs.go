package gather

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

const (
	podLogLimit     = 4 << 20
	kubeletLogLimit = 32 << 20
	// logTime keeps one silent kubelet from using up the time.
	logTime = 30 * time.Second
	// samePods is how many of one workload's failing pods have their logs taken.
	samePods = 10
)

// chooseLogs lists the nodes whose kubelet's log is worth taking, and the pods whose logs are.
func (g *gatherer) chooseLogs() (nodes []string, pods []*corev1.Pod) {
	nodes = slices.Clone(g.Nodes)
	taken := map[v1alpha1.ObjectRef]int{}
	for _, pod := range g.seen.Pods.All() {
		stuck := isStuck(pod, g.seen.Now)
		if stuck && pod.Spec.NodeName != "" && !slices.Contains(nodes, pod.Spec.NodeName) {
			nodes = append(nodes, pod.Spec.NodeName)
		}
		if slices.Contains(g.Nodes, pod.Spec.NodeName) {
			pods = append(pods, pod)
			continue
		}
		unwell := stuck || pod.Status.Phase == corev1.PodFailed
		telling := unwell || len(cluster.TellingLogs(pod)) > 0 || cluster.IsOperator(pod.Labels)
		silent := cluster.NodeReadiness(g.seen.Nodes.Get("", pod.Spec.NodeName)).Status == corev1.ConditionUnknown
		owner := g.seen.WorkloadOf(pod).Ref
		if telling && !silent && taken[owner] < samePods {
			pods = append(pods, pod)
			taken[owner]++
		}
	}
	return nodes, pods
}

// isStuck says whether a pod is overdue to terminate, or has been Pending for long without failing.
func isStuck(pod *corev1.Pod, now time.Time) bool {
	starting := pod.Status.Phase == corev1.PodPending && cluster.Failing(pod) == ""
	return cluster.Overdue(pod, now) || starting && now.Sub(pod.CreationTimestamp.Time) > 2*time.Minute
}

// takeLogs begins with the kubelets', which no one can get from a dump's objects.
func (g *gatherer) takeLogs(ctx context.Context) {
	nodes, pods := g.chooseLogs()
	var taking errgroup.Group
	taking.SetLimit(8)
	g.Progress(fmt.Sprintf("reading the logs of %s and %s",
		plaintext.Count(len(nodes), "kubelet"), plaintext.Count(len(pods), "pod")))
	for _, node := range nodes {
		taking.Go(func() error { g.takeKubeletLog(ctx, node); return nil })
	}
	for at, pod := range pods {
		if ctx.Err() != nil {
			g.missed("the logs of "+plaintext.Count(len(pods)-at, "more pod"), ctx.Err())
			break
		}
		for _, container := range cluster.Containers(pod) {
			if container.State.Waiting == nil || container.RestartCount > 0 {
				taking.Go(func() error { g.takePodLog(ctx, pod, container.Name, "current"); return nil })
			}
			if container.RestartCount > 0 {
				taking.Go(func() error { g.takePodLog(ctx, pod, container.Name, "previous"); return nil })
			}
		}
	}
	// Each failure has been recorded.
	_ = taking.Wait()
}

func (g *gatherer) takeKubeletLog(ctx context.Context, node string) {
	ctx, cancel := context.WithTimeout(ctx, logTime)
	defer cancel()
	since := g.seen.Now.Add(-g.Since)
	log, err := g.client.KubeletLog(ctx, node, since, kubeletLogLimit)
	if err != nil {
		g.missed(fmt.Sprintf("the kubelet's log of %s (run `%s` there)", node, cluster.Journalctl(since)), err)
		return
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	// Writing to memory does not fail.
	_, _ = packer.Write([]byte(redactText(string(log))))
	_ = packer.Close()
	g.archive.add(path.Join("nodes", node, node+"_logs_kubelet.gz"), packed.Bytes())
	g.mu.Lock()
	defer g.mu.Unlock()
	g.summary.KubeletLogs++
}

func (g *gatherer) takePodLog(ctx context.Context, pod *corev1.Pod, container, run string) {
	ctx, cancel := context.WithTimeout(ctx, logTime)
	defer cancel()
	options := &corev1.PodLogOptions{
		Container:  container,
		Previous:   run == "previous",
		Timestamps: true,
		TailLines:  new(int64(20000)),
	}
	// A crash is worth having however long ago it was.
	if !options.Previous {
		options.SinceSeconds = new(max(int64(g.Since.Seconds()), 1))
	}
	stream, err := g.client.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).Stream(ctx)
	var log []byte
	if err == nil {
		log, err = cluster.Tail(stream, podLogLimit)
		stream.Close()
	}
	if len(log) > 0 && !cluster.IsContainerLog(log) {
		log, err = nil, errors.New("the kubelet no longer has it")
	}
	if err != nil {
		g.missed(fmt.Sprintf("the %s log of %s, container %s", run, cluster.Key(pod), container), err)
	}
	if len(log) > 0 {
		name := path.Join("namespaces", pod.Namespace, "pods", pod.Name, container, container, "logs", run+".log")
		g.archive.add(name, []byte(redactText(string(log))))
		g.mu.Lock()
		defer g.mu.Unlock()
		g.summary.PodLogs++
	}
}
