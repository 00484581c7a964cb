package bench_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/test/harness"
)

// BenchmarkBackups has each feature of backups take turns with its absence.
func BenchmarkBackups(b *testing.B) {
	harness.Once(b)
	identity, recipient := harness.AgeKey(b)
	b.Run("Encryption", func(b *testing.B) { benchmarkEncryption(b, recipient) })
	b.Run("Continuous", func(b *testing.B) { benchmarkContinuous(b, recipient) })
	b.Run("Replay", func(b *testing.B) { benchmarkReplay(b, identity, recipient) })
}

func benchmarkEncryption(b *testing.B, recipient string) {
	m, file := harness.NewMachine(b), filepath.Join(b.TempDir(), "plane.tar")
	m.Garboard("up").OK()
	fill(b, m, 1000)
	var seconds [2][]float64
	var peak float64
	for range 5 {
		for at, flags := range [][]string{nil, {"--recipient", recipient}} {
			syscall.Sync()
			backup, began := m.Command(append([]string{"backup", "--to", file}, flags...)...), time.Now()
			harness.Run(b, backup).OK()
			seconds[at] = append(seconds[at], time.Since(began).Seconds())
			peak = max(peak, float64(backup.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
			harness.Must(b, os.Remove(file))
		}
	}
	b.ReportMetric(harness.Median(seconds[0]), "plain-s")
	harness.AtMost(b, harness.Median(seconds[1])/harness.Median(seconds[0]), 1.25, "x-encrypted")
	harness.AtMost(b, peak, 100, "MiB")
}

func continuousTo(b *testing.B, dir, recipient string, on bool) string {
	return harness.SpecFile(b, fmt.Sprintf(
		"  backup: {schedule: '@daily', keep: 1, to: %q, recipients: [%s], continuous: %t}\n", dir, recipient, on))
}

// writeRate is how many ConfigMaps of 1 kB eight clients update in a second, through the API server.
func writeRate(b *testing.B, api kubernetes.Interface) float64 {
	// This is two whole periods of the continuous backup.
	const duration = 8 * time.Second
	var writing sync.WaitGroup
	var writes atomic.Int64
	end := time.Now().Add(duration)
	for client := range 8 {
		writing.Go(func() {
			for turn := 0; time.Now().Before(end); turn++ {
				_, err := api.CoreV1().ConfigMaps("default").Update(b.Context(), &corev1.ConfigMap{
					ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("written-", client)},
					Data:       map[string]string{"a": fmt.Sprintf("%1000d", time.Now().UnixNano())},
				}, metav1.UpdateOptions{})
				if err != nil {
					b.Error(err)
					return
				}
				writes.Add(1)
			}
		})
	}
	writing.Wait()
	return float64(writes.Load()) / duration.Seconds()
}

func benchmarkContinuous(b *testing.B, recipient string) {
	m, dir := harness.NewMachine(b), b.TempDir()
	m.Garboard("up").OK()
	for client := range 8 {
		m.Cluster().Kubectl("create", "configmap", fmt.Sprint("written-", client)).OK()
	}
	config := m.Cluster().Config()
	config.QPS = -1
	api, err := kubernetes.NewForConfig(config)
	harness.Must(b, err)
	writeRate(b, api)
	rates := map[bool][]float64{}
	for range 4 {
		// This order cancels a drift of the machine's speed.
		for _, on := range []bool{false, true, true, false} {
			m.Garboard("up", "-f", continuousTo(b, dir, recipient, on)).OK()
			rates[on] = append(rates[on], writeRate(b, api))
		}
	}
	b.ReportMetric(harness.Median(rates[false]), "writes/s")
	harness.AtLeast(b, harness.Median(rates[true])/harness.Median(rates[false]), 0.95, "x-with-continuous")
}

func benchmarkReplay(b *testing.B, identity, recipient string) {
	const events, perRevision = 50_000, 10
	m, dir := harness.NewMachine(b), b.TempDir()
	m.Garboard("up", "-f", continuousTo(b, dir, recipient, true)).OK()
	etcd, value := m.Etcd(), strings.Repeat("x", 1000)
	var points []int64
	for written := 0; written < 10*events; {
		var puts []clientv3.Op
		for range perRevision {
			// Half of the writes replace a value.
			written++
			puts = append(puts,
				clientv3.OpPut(fmt.Sprint("/ballast/", written%2*written, "/", written%perRevision), value))
		}
		answer, err := etcd.Txn(b.Context()).Then(puts...).Commit()
		if harness.Must(b, err); written == events || written == 10*events {
			points = append(points, answer.Header.Revision)
		}
	}
	time.Sleep(10 * time.Second)
	m.Garboard("down").OK()
	content, err := os.ReadFile(identity)
	identities, unusable := backup.ParseIdentities(content)
	harness.Must(b, errors.Join(err, unusable))
	var seconds [2][]float64
	for range 5 {
		for at, revision := range points {
			began := time.Now()
			v, err := backup.Load(b.Context(), backup.Folder(dir),
				backup.Wanted{Plane: "default", Point: spec.Point{Revision: revision}, Identities: identities})
			harness.Must(b, err)
			seconds[at] = append(seconds[at], time.Since(began).Seconds())
			v.Close()
		}
	}
	b.ReportMetric(harness.Median(seconds[0]), "s-for-50000-events")
	harness.AtMost(b, harness.Median(seconds[1])/harness.Median(seconds[0]), 12, "x-for-ten-times")
}
