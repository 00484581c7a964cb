//go:build e2e

package e2e_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/reap"
	"github.com/garboard/garboard/test/harness"
)

// runtimeStandIn calls the real plugin as a container runtime would, for pods that no kubelet runs.
type runtimeStandIn struct {
	space
	cni       harness.CNI
	api       *cluster.Client
	sandboxes atomic.Int64
}

func newRuntimeStandIn(t *testing.T, name string) *runtimeStandIn {
	_, host := host(t)
	api, err := cluster.Connect(host.Config())
	harness.Must(t, err)
	r := &runtimeStandIn{space: newSpace(host, name), cni: host.Whereabouts(), api: api}
	t.Cleanup(func() { forgetAddresses(host) })
	return r
}

// attach makes a pod, which is still starting, and gives it its addresses.
func (r *runtimeStandIn) attach(name, ipam string) (harness.Sandbox, []string, error) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PodSpec{
			SchedulerName: "none", Containers: []corev1.Container{{Name: "main", Image: "none"}},
		},
	}
	sandbox := harness.Sandbox{
		ID: fmt.Sprint("sandbox", r.sandboxes.Add(1)), Namespace: r.name, Pod: name, Node: "node-1", IPAM: ipam,
	}
	if _, err := r.api.CoreV1().Pods(r.name).Create(context.Background(), pod, metav1.CreateOptions{}); err != nil {
		return sandbox, nil, err
	}
	addresses, err := r.cni.Call("ADD", sandbox)
	return sandbox, addresses, err
}

// run annotates a pod as Multus does, and has it running.
func (r *runtimeStandIn) run(name string, addresses []string) error {
	networks, _ := json.Marshal([]cluster.Network{{Name: "net", Interface: "net1", IPs: addresses}})
	patch := fmt.Appendf(nil,
		`{"metadata": {"annotations": {"k8s.v1.cni.cncf.io/network-status": %q}}, "status": {"phase": "Running"}}`,
		networks)
	pods := r.api.CoreV1().Pods(r.name)
	_, err := pods.Patch(context.Background(), name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

func (r *runtimeStandIn) remove(name string) error {
	return r.api.CoreV1().Pods(r.name).Delete(context.Background(), name, metav1.DeleteOptions{})
}

func (r *runtimeStandIn) leak(name, ipam string) []string {
	_, addresses, err := r.attach(name, ipam)
	harness.Must(r.T, errors.Join(err, r.remove(name)))
	return addresses
}

// holders lists the pod of each entry, and of each reservation.
func (r *runtimeStandIn) holders() (entries, reservations []string, _ error) {
	reading := r.api.NewReading()
	scopes := []cluster.Scope{{Kind: cluster.Pool}, {Kind: cluster.Reservation}}
	err := reading.Read(context.Background(), scopes...)
	for _, pool := range reading.Pools.All() {
		for _, entry := range pool.Spec.Allocations {
			entries = append(entries, strings.TrimPrefix(entry.Pod, r.name+"/"))
		}
	}
	for _, reservation := range reading.Reservations.All() {
		reservations = append(reservations, strings.TrimPrefix(reservation.Spec.Pod, r.name+"/"))
	}
	return entries, reservations, err
}

func (r *runtimeStandIn) wantHolders(pods ...string) {
	r.T.Helper()
	entries, reservations, err := r.holders()
	harness.Must(r.T, err)
	wantSame(r.T, "entries", entries, pods)
	wantSame(r.T, "reservations", reservations, pods)
}

func TestEachKindOfPoolLosesOnlyItsLeaks(t *testing.T) {
	r := newRuntimeStandIn(t, "pools")
	r.Apply(`---
{apiVersion: whereabouts.cni.cncf.io/v1alpha1, kind: NodeSlicePool,
  metadata: {name: sliced-net, namespace: kube-system}, spec: {range: 10.40.0.0/16, sliceSize: /24},
  status: {allocations: [{nodeName: node-1, sliceRange: 10.40.4.0/24}]}}`).OK()
	var live, leaked []string
	for name, ipam := range map[string]string{
		"plain":  `"range": "10.10.0.0/16", "range_start": "10.10.1.5"`,
		"named":  `"network_name": "blue-net", "range": "10.10.0.0/16", "range_start": "10.10.1.5"`,
		"six":    `"network_name": "blue-net", "range": "fd00::/64", "range_start": "fd00::ffff"`,
		"dual":   `"ipRanges": [{"range": "10.30.0.0/24"}, {"range": "fd30::/120"}]`,
		"sliced": `"network_name": "sliced-net", "range": "10.40.0.0/16", "node_slice_size": "/24"`,
	} {
		_, addresses, err := r.attach(name, ipam)
		harness.Must(t, errors.Join(err, r.run(name, addresses)))
		live = append(live, slices.Repeat([]string{name}, len(addresses))...)
		leaked = append(leaked, r.leak(name+"-gone", ipam)...)
	}
	const other = `"range": "10.50.0.0/24"`
	_, _, err := r.attach("starting", other)
	harness.Must(t, err)

	t.Log("A release before 0.8 records no interface, and gives a recreated pod a second entry.")
	leaked = append(leaked, r.leak("db-0", other)...)
	r.Kubectl("patch", "-n", "kube-system", "ippool/10.50.0.0-24", "--type=json",
		"-p", `[{"op": "remove", "path": "/spec/allocations/2/ifname"}]`).OK()
	_, addresses, err := r.attach("db-0", other)
	harness.Must(t, errors.Join(err, r.run("db-0", addresses)))

	wantSame(t, "freed", r.reap(0, reap.Removed, "--apply", "--min-age=0"), leaked)
	r.wantHolders(append(live, "starting", "db-0")...)
	r.Kubectl("get", "-n", "kube-system", "overlappingrangeipreservation", addresses[0]).OK()
}

func TestAReaperKilledAfterAnyWriteIsFinishedByTheNext(t *testing.T) {
	r := newRuntimeStandIn(t, "killed")
	const ipam = `"range": "10.60.0.0/24"`
	_, _, err := r.attach("live", ipam)
	harness.Must(t, err)
	server, err := url.Parse(r.Config().Host)
	harness.Must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(server)
	proxy.Transport, err = rest.TransportFor(r.Config())
	harness.Must(t, err)

	for allowed := int64(1); ; allowed++ {
		r.leak("one", ipam)
		r.leak("two", ipam)
		var writes atomic.Int64
		started := make(chan *harness.Started, 1)
		cut := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if request.Method == http.MethodGet || writes.Add(1) <= allowed {
				proxy.ServeHTTP(w, request)
				return
			}
			reaper := <-started
			_ = reaper.Cmd.Process.Kill()
			started <- reaper
		}))
		reaper := r.StartGarboard("reap", "--apply", "--min-age=0", "--server", cut.URL)
		started <- reaper
		survived := reaper.Wait().Code == 0
		cut.Close()
		r.Garboard("reap", "--apply", "--min-age=0").OK()
		r.wantHolders("live")
		if survived {
			// The Lease twice, two reservations and the pool.
			if allowed < 5 {
				t.Errorf("it needed only %d writes", allowed)
			}
			return
		}
	}
}

func TestAnEagerReaperFreesNoLiveAddress(t *testing.T) {
	r := newRuntimeStandIn(t, "churn")
	const ipam, workers = `"range": "10.70.0.0/24"`, 4
	var (
		calls, freed, kills atomic.Int64
		inUse               sync.Map
		churning, reaping   sync.WaitGroup
	)
	ctx, stop := context.WithCancel(t.Context())
	reaping.Go(func() {
		for random := rand.New(rand.NewPCG(5, 5)); ctx.Err() == nil; {
			reaper := r.StartGarboard("reap", "--apply", "--min-age=0", "--only=addresses", "-o", "json")
			if random.IntN(8) == 0 {
				life := time.Duration(random.IntN(500)) * time.Millisecond
				time.AfterFunc(life, func() { _ = reaper.Cmd.Process.Kill() })
			}
			if ended := reaper.Wait(); ended.Code < 0 {
				kills.Add(1)
			} else {
				freed.Add(int64(strings.Count(ended.Stdout, `"outcome": "Removed"`)))
			}
		}
	})
	life := func(name string, random *rand.Rand) error {
		sandbox, addresses, err := r.attach(name, ipam)
		calls.Add(1)
		if err != nil {
			return err
		}
		if other, taken := inUse.LoadOrStore(addresses[0], name); taken {
			return fmt.Errorf("%s has been handed to both %s and %s", addresses[0], other, name)
		}
		time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
		err = r.run(name, addresses)
		time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
		entries, reservations, readErr := r.holders()
		err = errors.Join(err, readErr)
		if err != nil || !slices.Contains(entries, name) || !slices.Contains(reservations, name) {
			return fmt.Errorf("%s lives, and the entries are %v, the reservations %v: %w",
				name, entries, reservations, err)
		}
		inUse.Delete(addresses[0])
		// Half the deletes are lost.
		if random.IntN(2) == 0 {
			calls.Add(1)
			_, err = r.cni.Call("DEL", sandbox)
		}
		return errors.Join(err, r.remove(name))
	}
	for worker := range workers {
		churning.Go(func() {
			for random := rand.New(rand.NewPCG(5, uint64(worker))); calls.Load() < int64(*churn); {
				// So few names come back while their old entries are being judged.
				if err := life(fmt.Sprintf("pod-%d-%d", worker, random.IntN(4)), random); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	churning.Wait()
	stop()
	reaping.Wait()
	r.Garboard("reap", "--apply", "--min-age=0").OK()
	r.wantHolders()
	t.Logf("%d adds and deletes, %d leaks freed among them, %d reapers killed",
		calls.Load(), freed.Load(), kills.Load())
	if freed.Load() == 0 {
		t.Error("the reaper had no part in it")
	}
}
