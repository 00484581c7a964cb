package soak_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/garboard/garboard/test/harness"
)

const (
	clients           = 5
	requestsPerSecond = 30
	beat              = clients * time.Second / requestsPerSecond
	liveKeys          = 3
	// The cost of checking a key doubles with each unknown outcome, so it gives way to a fresh one in time.
	requestsPerKey = 300
	unknownsPerKey = 4
	// requestTimeout outlasts the 10 s for which a gateway holds a connection.
	requestTimeout = 15 * time.Second
)

// key is a ConfigMap that the clients contend for.
type key struct {
	name               string
	requests, unknowns int
	// seen and version come from the latest answer to any client, and are what a swap expects.
	seen    value
	version string
}

type tally struct{ operations, acknowledged, conflicts, unknown int }

// load is a few clients that record all that they ask and are told.
type load struct {
	began time.Time
	admin *coreclient.CoreV1Client
	// stop returns when the last request has.
	stop func()

	mu      sync.Mutex
	serial  int
	keys    [liveKeys]*key
	history history
	// created has the ConfigMaps that are written once, if that was acknowledged.
	created map[string]value
	tally   tally
	// failures counts the requests that got no clear answer, by cause.
	failures map[string]int
}

func startLoad(t *testing.T, cluster harness.Cluster, seed uint64) *load {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	l := &load{
		began: time.Now(), admin: connect(cluster), history: history{}, created: map[string]value{},
		failures: map[string]int{},
	}
	l.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(l.stop)
	for id := range clients {
		api, random := connect(cluster), rand.New(rand.NewPCG(seed, uint64(id)+1))
		running.Go(func() {
			for ctx.Err() == nil {
				// All clients keep the same beat, so that their requests race.
				time.Sleep(beat - time.Since(l.began)%beat)
				l.act(id, api, random)
			}
		})
	}
	return l
}

func connect(cluster harness.Cluster) *coreclient.CoreV1Client {
	config := cluster.Config()
	// With a dialer of its own a client shares no connection, so the clients reach different API servers.
	config.Dial, config.QPS, config.Timeout = (&net.Dialer{}).DialContext, -1, requestTimeout
	api, err := coreclient.NewForConfig(config)
	harness.Must(cluster.T, err)
	return api
}

// act makes one request and records it.
func (l *load) act(client int, api *coreclient.CoreV1Client, random *rand.Rand) {
	l.mu.Lock()
	l.serial++
	fresh, slot := value(fmt.Sprint("v", l.serial)), random.IntN(liveKeys)
	if k := l.keys[slot]; k == nil || k.requests >= requestsPerKey || k.unknowns >= unknownsPerKey {
		l.keys[slot] = &key{name: fmt.Sprintf("key-%06d", l.serial)}
	}
	k, in, version, once := l.keys[slot], request{verb: get}, "", false
	switch dice := random.IntN(10); {
	case dice < 1:
		k, in, once = &key{name: fmt.Sprintf("once-%06d", l.serial)}, request{swap, absent, fresh}, true
	case dice < 4:
		in, version = request{swap, k.seen, fresh}, k.version
	case dice < 6:
		in = request{verb: put, to: fresh}
	}
	l.mu.Unlock()

	called := time.Since(l.began)
	out, version, err := send(api, k.name, in, version)
	returned := time.Since(l.began)

	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		l.failures[cause(err)]++
	}
	switch {
	case errors.Is(err, syscall.ECONNREFUSED), out.outcome == unknown && in.verb == get:
		// Neither a request that was never sent nor a read with no answer says anything.
		return
	case out.outcome == unknown:
		l.tally.unknown++
		k.unknowns++
	case out.outcome == conflict:
		l.tally.conflicts++
	case out.outcome == done:
		k.seen, k.version = out.read, version
		if in.verb != get {
			l.tally.acknowledged++
		}
	}
	l.tally.operations++
	k.requests++
	if !once {
		l.history[k.name] = append(l.history[k.name], operation(client, in, out, called, returned))
	} else if out.outcome == done {
		l.created[k.name] = fresh
	}
}

// send returns an error only with an unknown outcome, and otherwise the resourceVersion of what it read or wrote.
func send(api *coreclient.CoreV1Client, name string, in request, version string) (reply, string, error) {
	body := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: version},
		Data:       map[string]string{"value": string(in.to)},
	}
	var call *rest.Request
	switch {
	case in.verb == get:
		// With no resourceVersion, this is a quorum read.
		call = api.RESTClient().Get().Name(name)
	case in.verb == swap && in.from == absent:
		call = api.RESTClient().Post().Body(body)
	default:
		call = api.RESTClient().Put().Name(name).Body(body)
	}
	var got corev1.ConfigMap
	// A write that is repeated could take effect twice, or conflict with itself.
	err := call.Namespace(metav1.NamespaceDefault).Resource("configmaps").MaxRetries(0).
		Do(context.Background()).Into(&got)
	switch {
	case err == nil:
		return reply{done, value(got.Data["value"])}, got.ResourceVersion, nil
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		return reply{outcome: conflict}, "", nil
	case apierrors.IsNotFound(err):
		return reply{outcome: notFound}, "", nil
	}
	return reply{outcome: unknown}, "", err
}

func cause(err error) string {
	if answer, ok := errors.AsType[*apierrors.StatusError](err); ok {
		if _, deferred := apierrors.SuggestsClientDelay(err); deferred {
			return fmt.Sprint(answer.ErrStatus.Code, " with Retry-After")
		}
		return fmt.Sprint(answer.ErrStatus.Code)
	}
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return "refused"
	case errors.Is(err, context.DeadlineExceeded):
		return "timed out"
	}
	return "cut off"
}

func (l *load) acknowledged() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tally.acknowledged
}

// audit stops the load, and returns the objects written once that are gone or altered. It also adds a last
// read to each key's history, which shows the loss of a write to a key that the clients had left.
func (l *load) audit() (lost []string, _ error) {
	l.stop()
	called := time.Since(l.began)
	list, err := l.admin.ConfigMaps(metav1.NamespaceDefault).List(context.Background(), metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("cannot read back what was written: %w", err)
	}
	returned := time.Since(l.began)
	held := map[string]value{}
	for _, item := range list.Items {
		held[item.Name] = value(item.Data["value"])
	}
	for name, operations := range l.history {
		out := reply{done, held[name]}
		if out.read == absent {
			out.outcome = notFound
		}
		l.history[name] = append(operations, operation(clients, request{verb: get}, out, called, returned))
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.created)), func(name string) bool {
		return held[name] == l.created[name]
	}), nil
}
