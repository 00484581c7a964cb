package bench_test

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/garboard/garboard/test/harness"
)

// BenchmarkStore grows, backs up and restores a plane with 100 MB in etcd and with 1 GB.
// Its peers are a plain copy of the same bytes, and the smaller store.
func BenchmarkStore(b *testing.B) {
	harness.Once(b)
	seconds := map[string][]float64{}
	for _, megabytes := range []int{100, 1000} {
		m, file := harness.NewMachine(b), filepath.Join(b.TempDir(), "plane.tar")
		m.Garboard("up").OK()
		fill(b, m, megabytes)
		timed := func(name string, do func()) {
			syscall.Sync()
			began := time.Now()
			do()
			seconds[name] = append(seconds[name], time.Since(began).Seconds())
			b.ReportMetric(time.Since(began).Seconds(), fmt.Sprintf("%s-%dMB-s", name, megabytes))
		}
		backup, member := m.Command("backup", "--to", file), m.Status().Members[0]
		before := anonymousMemory(b, member.PID)
		timed("backup", func() { harness.Run(b, backup).OK() })
		harness.AtMost(b, float64(backup.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024, 200,
			fmt.Sprintf("backup-%dMB-MiB", megabytes))
		b.ReportMetric(anonymousMemory(b, member.PID)-before, fmt.Sprintf("member-growth-%dMB-MiB", megabytes))
		timed("copy", func() {
			harness.Run(b, exec.Command("dd", "if="+file, "of="+file+".copy", "bs=1M", "conv=fsync")).OK()
		})
		m.Garboard("delete", "--yes").OK()
		timed("restore", func() { m.Garboard("restore", "--from", file).OK() })
		timed("1to3", func() { m.Garboard("set", "--availability", "ha").OK() })
		m.Garboard("delete", "--yes").OK()
	}
	for _, name := range []string{"backup", "restore", "1to3"} {
		harness.AtMost(b, seconds[name][1]/seconds[name][0], 12, name+"-growth")
	}
}

// anonymousMemory leaves out the pages of the database, which belong to the kernel's cache.
func anonymousMemory(b *testing.B, pid int) float64 {
	process, err := procfs.NewProc(pid)
	harness.Must(b, err)
	status, err := process.NewStatus()
	harness.Must(b, err)
	return float64(status.RssAnon) / (1 << 20)
}

// fill writes values of 10 kB straight to etcd, beside Kubernetes' own keys, so that the time is not
// that of API servers filling their caches.
func fill(b *testing.B, m *harness.Machine, megabytes int) {
	etcd, member := m.Etcd(), m.Status().Members[0]
	value := make([]byte, 10_000)
	for batch := 0; ; batch++ {
		status, err := etcd.Status(b.Context(), member.Address)
		if harness.Must(b, err); status.DbSize >= int64(megabytes)*1e6 {
			return
		}
		var puts []clientv3.Op
		for n := range 100 {
			rand.Read(value)
			puts = append(puts, clientv3.OpPut(fmt.Sprintf("/ballast/%d/%d", batch, n), string(value)))
		}
		_, err = etcd.Txn(b.Context()).Then(puts...).Commit()
		harness.Must(b, err)
	}
}
