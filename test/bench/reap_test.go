package bench_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/reap"
	"github.com/garboard/garboard/test/harness"
)

// litter is a real API server with no garbage collector.
type litter struct {
	harness.Cluster
	b   *testing.B
	api *cluster.Client
}

func newLitter(b *testing.B) litter {
	harness.Once(b)
	m := harness.NewMachine(b)
	m.Garboard("up", "-f",
		harness.SpecFile(b, "  controllerManager: {extraArgs: [--enable-garbage-collector=false]}")).OK()
	api, err := cluster.Connect(m.Cluster().Config())
	harness.Must(b, err)
	m.Cluster().Await("default", "get", "serviceaccount", "default")
	return litter{m.Cluster(), b, api}
}

func (l litter) each(count int, create func(int) error) {
	var creating errgroup.Group
	creating.SetLimit(16)
	for number := range count {
		creating.Go(func() error { return create(number) })
	}
	harness.Must(l.b, creating.Wait())
}

// reap returns the seconds and the peak MiB of a run that must remove so many.
func (l litter) reap(count int) (seconds, mebibytes float64, report reap.Report) {
	cmd := l.Command(harness.Build(l.b, "cmd/garboard"), "reap", "--apply", "--min-age=0", "-o", "json")
	began := time.Now()
	ended := harness.Run(l.b, cmd).OK()
	seconds, report = time.Since(began).Seconds(), harness.Decode[reap.Report](ended)
	if report.Count(reap.Removed) != count {
		l.b.Fatalf("removed %d of %d", report.Count(reap.Removed), count)
	}
	return seconds, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024, report
}

func (l litter) finishedPods(count int) {
	pods := l.api.CoreV1().Pods("default")
	l.each(count, func(number int) error {
		job := fmt.Sprint("job-", number)
		pod, err := pods.Create(l.b.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: job + "-pod", Labels: map[string]string{"job-name": job},
				OwnerReferences: []metav1.OwnerReference{{
					APIVersion: "batch/v1", Kind: "Job", Name: job, UID: "00000000-0000-0000-0000-000000000000",
					Controller: new(true),
				}}},
			Spec: corev1.PodSpec{
				SchedulerName: "none", RestartPolicy: corev1.RestartPolicyNever,
				Containers: []corev1.Container{{Name: "main", Image: "registry.example.test/work:1"}},
			},
		}, metav1.CreateOptions{})
		if err == nil {
			pod.Status.Phase, pod.Status.ContainerStatuses = corev1.PodSucceeded, []corev1.ContainerStatus{{
				Name:  "main",
				State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{FinishedAt: metav1.Now()}},
			}}
			_, err = pods.UpdateStatus(l.b.Context(), pod, metav1.UpdateOptions{})
		}
		return err
	})
}

// BenchmarkReapPods has kubectl beside it at the smaller size, told which pods to delete.
func BenchmarkReapPods(b *testing.B) {
	l := newLitter(b)
	l.finishedPods(1000)
	began := time.Now()
	l.Kubectl("delete", "pods", "--field-selector=status.phase=Succeeded", "--wait=false").OK()
	b.ReportMetric(time.Since(began).Seconds(), "kubectl-1000-s")
	l.finishedPods(1000)
	tenth, _, _ := l.reap(1000)
	l.finishedPods(10000)
	whole, memory, _ := l.reap(10000)
	b.ReportMetric(tenth, "1000-s")
	harness.AtMost(b, whole, 120, "10000-s")
	harness.AtMost(b, memory, 200, "MiB")
	harness.AtMost(b, whole/tenth, 12, "growth")
}

func (l litter) leakedAddresses(count int) {
	post := func(kind *cluster.Kind, name, spec string) error {
		body := fmt.Appendf(nil, `{"apiVersion": %q, "kind": %q, "metadata": {"name": %q}, "spec": %s}`,
			kind.GroupVersion(), kind.Kind, name, spec)
		return l.api.REST().Post().AbsPath(kind.Path("kube-system")).SetHeader("Content-Type",
			"application/json").Body(body).Do(l.b.Context()).Error()
	}
	entries := map[string]cluster.Allocation{}
	for number := range count {
		entries[strconv.Itoa(number+1)] = cluster.Allocation{
			ID: fmt.Sprintf("%064x", number), Pod: fmt.Sprint("default/gone-", number), Interface: "net1",
		}
	}
	encoded, err := json.Marshal(entries)
	harness.Must(l.b, errors.Join(err,
		post(cluster.Pool, "10.1.0.0-16", fmt.Sprintf(`{"range": "10.1.0.0/16", "allocations": %s}`, encoded))))
	l.each(count, func(number int) error {
		address := netip.AddrFrom4([4]byte{10, 1, byte((number + 1) >> 8), byte(number + 1)})
		return post(cluster.Reservation, address.String(),
			fmt.Sprintf(`{"podref": "default/gone-%d", "ifname": "net1"}`, number))
	})
}

// BenchmarkReapAddresses has all the leaks in one pool, each with its reservation.
func BenchmarkReapAddresses(b *testing.B) {
	l := newLitter(b)
	l.InstallWhereabouts()
	l.leakedAddresses(500)
	tenth, _, first := l.reap(500)
	l.Kubectl("delete", "-n", "kube-system", "ippools", "--all").OK()
	l.leakedAddresses(5000)
	whole, _, second := l.reap(5000)
	l.Kubectl("get", "-n", "kube-system", "overlappingrangeipreservations").OK("No resources found")
	b.ReportMetric(tenth, "500-s")
	harness.AtMost(b, whole, 60, "5000-s")
	harness.AtMost(b, max(first.LongestHoldSeconds, second.LongestHoldSeconds), 1, "longest-hold-s")
	harness.AtMost(b, whole/tenth, 12, "growth")
}
