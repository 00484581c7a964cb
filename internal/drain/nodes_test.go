package drain

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/cluster/clustertest"
	"github.com/garboard/garboard/internal/drain/classify"
)

const (
	overduePod = `
Pod shop/stuck on:n1 {metadata: {deletionTimestamp: @-5m, deletionGracePeriodSeconds: 30}}
`
	heldPod = `
Pod shop/held on:n1 {metadata: {deletionTimestamp: @-5m, deletionGracePeriodSeconds: 0, finalizers: [a.test/keep]}}
`
	etcdMembers = `
Node n3
Pod kube-system/etcd-n1 component=etcd on:n1 {metadata: {annotations: {kubernetes.io/config.mirror: x}}}
Pod kube-system/etcd-n2 component=etcd on:n2 {metadata: {annotations: {kubernetes.io/config.mirror: x}}}
Pod kube-system/etcd-n3 component=etcd on:n3 {metadata: {annotations: {kubernetes.io/config.mirror: x}}}
`
)

// summary has a report's verdicts, the classes of its blockers and its evicted pods in one line.
func summary(report Report) string {
	var words []string
	for _, node := range report.Nodes {
		words = append(words, node.Node+":"+string(node.Verdict))
		add := func(label string, blockers []classify.Blocker) {
			for _, b := range blockers {
				words = append(words, label+b.Class)
			}
		}
		add("", node.Outcome.Blockers)
		add("left:", node.Outcome.Leftovers)
		add("overridden:", node.Outcome.Overridden)
		words = append(words, node.Evicted...)
	}
	for _, node := range report.NotStarted {
		words = append(words, node+":NotStarted")
	}
	return strings.Join(words, " ")
}

// refusing is an interceptor that answers the calls of a verb on a resource with an error.
func refusing(verb, resource string, code int, message string) func(clustertest.Call) error {
	return func(c clustertest.Call) error {
		if c.Verb == verb && c.Resource == resource {
			return clustertest.Refusal(code, message)
		}
		return nil
	}
}

func limited(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), testLimit)
	t.Cleanup(cancel)
	return ctx
}

func TestDrainVerdicts(t *testing.T) {
	t.Parallel()
	budgetRefuses := func(c clustertest.Call) error {
		if c.Resource != "pods/eviction" {
			return nil
		}
		refusal := clustertest.Refusal(http.StatusTooManyRequests, "Cannot evict pod")
		refusal.ErrStatus.Details = &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: "DisruptionBudget"}}}
		return refusal
	}
	for name, test := range map[string]struct {
		objects   string
		change    func(*Request)
		intercept func(clustertest.Call) error
		want      string
		podsLeft  int
	}{
		"a pod is evicted, and a DaemonSet's is skipped": {
			objects:  webPod + "DaemonSet shop/agent\nPod shop/agent-1 ^DaemonSet/agent on:n1",
			want:     "n1:Drained shop/web-1",
			podsLeft: 1,
		},
		"a missing consent evicts nothing": {
			objects:  webPod + "Pod shop/bare on:n1",
			want:     "n1:Blocked BarePod",
			podsLeft: 2,
		},
		"a pod selector leaves the other pods": {
			objects:  webPod + "Pod shop/bare on:n1",
			change:   func(r *Request) { r.PodSelector = "app=web" },
			want:     "n1:Drained shop/web-1",
			podsLeft: 1,
		},
		"failing fast touches only the pod that cannot go": {
			objects:   webPod + strictBudget + "Pod shop/other ^ReplicaSet/web on:n1",
			change:    func(r *Request) { r.FailFast = true },
			intercept: budgetRefuses,
			want:      "n1:Blocked BudgetNeverAllows",
			podsLeft:  2,
		},
		"the deadline ends a drain that a webhook refuses": {
			objects:   webPod,
			change:    func(r *Request) { r.Timeout = &metav1.Duration{Duration: 2 * time.Second} },
			intercept: refusing("create", "pods/eviction", 404, `admission webhook "w.test" denied the request: no`),
			want:      "n1:Blocked WebhookRefuses",
			podsLeft:  1,
		},
		"deleting overrides a budget": {
			objects:   webPod + strictBudget,
			change:    func(r *Request) { r.DisableEviction = true },
			intercept: budgetRefuses,
			want:      "n1:Drained overridden:BudgetNeverAllows shop/web-1",
		},
		"an overdue pod is left by consent": {
			objects:  overduePod,
			change:   func(r *Request) { r.SkipWaitForDeleteSeconds = 30 },
			want:     "n1:DrainedWithLeftovers left:OverdueOnReadyNode",
			podsLeft: 1,
		},
		"a finalizer is removed by consent": {
			objects: heldPod,
			change:  func(r *Request) { r.RemoveFinalizers = []string{"a.test/keep"} },
			want:    "n1:Drained overridden:Finalizer shop/held",
		},
		"a consent for another pod does not count": {
			objects: overduePod,
			change: func(r *Request) {
				r.FailFast, r.ForceDelete, r.ConsentFor = true, true, []string{"shop/other"}
			},
			want:     "n1:Blocked OverdueOnReadyNode",
			podsLeft: 1,
		},
		"a drain needs no permission to watch": {
			objects:   webPod,
			intercept: refusing("watch", "pods", http.StatusForbidden, "no"),
			want:      "n1:Drained shop/web-1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, requests := clustertest.Serve(t, twoNodes+test.objects), requestsFor("n1")
			server.Intercept(test.intercept)
			if test.change != nil {
				test.change(&requests[0])
			}
			report, err := newDrainer(server).DrainAll(limited(t), requests)
			if got := summary(report); err != nil || got != test.want {
				t.Errorf("got %q and %v, want %q", got, err, test.want)
			}
			if left := server.Snapshot().Count(cluster.Pod); left != test.podsLeft {
				t.Errorf("%d pods are left, want %d", left, test.podsLeft)
			}
			wantCordoned(t, server, "n1")
		})
	}
}

func TestAPodThatKeepsComingBackIsNotEvictedForEver(t *testing.T) {
	t.Parallel()
	server := clustertest.Serve(t, twoNodes+"Pod shop/p-0 ^Operator/o on:n1")
	server.Intercept(func(c clustertest.Call) error {
		if c.Resource == "pods/eviction" {
			server.Put(fmt.Sprintf("Pod shop/p-%d ^Operator/o on:n1", len(server.Calls("create"))))
		}
		return nil
	})
	requests := requestsFor("n1")
	requests[0].LeaveReturning = true
	report, err := newDrainer(server).DrainAll(limited(t), requests)
	want := "n1:DrainedWithLeftovers left:OperatorRecreates shop/p-0 shop/p-1"
	if got := summary(report); err != nil || got != want {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

func TestADrainDoesNotFightAnUncordon(t *testing.T) {
	t.Parallel()
	server := clustertest.Serve(t, twoNodes+webPod)
	interruptOnEviction(server, func() { server.Patch(cluster.Node, "", "n1", uncordon) })
	report, err := newDrainer(server).DrainAll(limited(t), requestsFor("n1"))
	if got := summary(report); err != nil || got != "n1:Blocked Uncordoned" {
		t.Errorf("got %q and %v", got, err)
	}
	wantCordoned(t, server)
}

func TestMembersOfAQuorumGoOneAtATime(t *testing.T) {
	t.Parallel()
	server := clustertest.Serve(t, twoNodes+etcdMembers)
	requests := requestsFor("n1", "n2", "n3")
	for at := range requests {
		requests[at].FailFast = true
	}
	report, err := newDrainer(server).DrainAll(limited(t), requests)
	if got := summary(report); err != nil || got != "n1:Drained n2:Blocked QuorumTurn n3:NotStarted" {
		t.Errorf("got %q and %v", got, err)
	}
	for _, node := range server.Snapshot().Nodes.All() {
		if holds := classify.HoldsTurn(node); holds != (node.Name == "n1") {
			t.Errorf("%s holds the turn: %t", node.Name, holds)
		}
	}
}

func TestAnInterruptUndoesOnlyItsOwnCordons(t *testing.T) {
	t.Parallel()
	server := clustertest.Serve(t, twoNodes+webPod+"Node n3\nNode n4")
	// Someone else has cordoned n2, and an earlier drain has emptied n3.
	server.Patch(cluster.Node, "", "n2", `{"spec": {"unschedulable": true}}`)
	if _, err := newDrainer(server).DrainAll(limited(t), requestsFor("n3")); err != nil {
		t.Fatal(err)
	}
	ctx, interrupt := context.WithCancel(limited(t))
	defer interrupt()
	interruptOnEviction(server, interrupt)
	_, err := newDrainer(server).DrainAll(ctx, requestsFor("n1", "n2", "n3", "n4"))
	if !errors.Is(err, ErrCancelled) {
		t.Errorf("the drain ended with %v", err)
	}
	wantCordoned(t, server, "n2", "n3")
}

func TestACordonLastsUntilEveryDrainHasReleasedIt(t *testing.T) {
	t.Parallel()
	server := clustertest.Serve(t, twoNodes)
	first, second := newDrainer(server), newDrainer(server)
	second.Manager += "-second"
	for _, d := range []*Drainer{first, second} {
		if _, err := d.Cordon(t.Context(), "n1"); err != nil {
			t.Fatal(err)
		}
	}
	if err := first.Release(t.Context(), "n1"); err != nil {
		t.Fatal(err)
	}
	wantCordoned(t, server, "n1")
	if err := second.Release(t.Context(), "n1"); err != nil {
		t.Fatal(err)
	}
	wantCordoned(t, server)
}

func TestPredictChangesNothing(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		objects            string
		askServer, rolling bool
		want               string
	}{
		"the client does not hear webhooks": {objects: webPod, want: "n1:Drained shop/web-1 n2:Drained"},
		"the server asks them": {
			objects: webPod, askServer: true, want: "n1:Blocked WebhookRefuses n2:Drained",
		},
		"two members cannot go together": {objects: etcdMembers, want: "n1:Drained n2:Blocked QuorumTurn"},
		"they can go in turn":            {objects: etcdMembers, rolling: true, want: "n1:Drained n2:Drained"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := clustertest.Serve(t, twoNodes+test.objects)
			server.Intercept(refusing("create", "pods/eviction", 400, `admission webhook "w" denied the request: no`))
			requests := requestsFor("n1", "n2")
			report, err := newDrainer(server).Predict(t.Context(), requests, test.askServer, test.rolling)
			if got := summary(report); err != nil || got != test.want || !report.DryRun {
				t.Errorf("got %q and %v, want %q", got, err, test.want)
			}
			if slices.ContainsFunc(server.Writes(), func(c clustertest.Call) bool { return !c.DryRun }) {
				t.Errorf("the dry run made the calls %v", server.Writes())
			}
		})
	}
}
