package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/drain/classify"
)

// releaseLimit is how long a cancelled drain tries to undo its cordons.
const releaseLimit = 15 * time.Second

// Report is the account of a command that drains nodes.
type Report struct {
	DryRun bool         `json:"dryRun,omitempty"`
	Nodes  []NodeReport `json:"nodes"`
	// AlreadyDone are the nodes that an earlier run of the same rolling maintenance has finished.
	AlreadyDone []string `json:"alreadyDone,omitempty"`
	// NotStarted are those after a failure.
	NotStarted []string `json:"notStarted,omitempty"`
}

// NodeReport is that of one node.
type NodeReport struct {
	Node string `json:"node"`
	// DrainOutcome is Outcome rendered with flags.
	v1alpha1.DrainOutcome
	// Outcome still has structured advice, for a reader that groups the blockers.
	Outcome classify.Outcome `json:"-"`
	// Failure says why rolling maintenance stopped at this node, after its drain.
	Failure string `json:"failure,omitempty"`
}

// NewNodeReport reports the outcome of one node's drain.
func NewNodeReport(node string, outcome classify.Outcome) NodeReport {
	return NodeReport{Node: node, DrainOutcome: outcome.Render(classify.Flags), Outcome: outcome}
}

// Failed says whether the node is in the way of what was asked.
func (n NodeReport) Failed() bool { return n.Verdict == v1alpha1.Blocked || n.Failure != "" }

func names(requests []Request) (nodes []string) {
	for _, request := range requests {
		nodes = append(nodes, request.Node)
	}
	return nodes
}

// together tells each request of the others, which are cordoned with it.
func together(requests []Request) []Request {
	requests = slices.Clone(requests)
	for at := range requests {
		requests[at].Alongside = names(requests)
	}
	return requests
}

func deadline(request Request, from time.Time) time.Time {
	if request.Timeout == nil || request.Timeout.Duration == 0 {
		return time.Time{}
	}
	return from.Add(request.Timeout.Duration)
}

// DrainAll cordons all the nodes, so that no pod moves from one to the next, and drains them in turn.
// If ctx ends, it undoes its cordons.
func (d *Drainer) DrainAll(ctx context.Context, requests []Request) (report Report, err error) {
	report.Nodes = []NodeReport{}
	// A node that an earlier drain has emptied may be in someone's hands by now, and stays cordoned.
	var unfinished []string
	defer func() { err = d.undoIfCancelled(ctx, err, slices.Concat(d.cordoned, unfinished)...) }()
	for _, request := range requests[1:] {
		limited, cancel := context.WithTimeout(ctx, readLimit)
		_, err := d.Cordon(limited, request.Node)
		cancel()
		if err != nil {
			return report, err
		}
	}
	for at, request := range together(requests) {
		outcome, err := d.Drain(ctx, request, deadline(request, time.Now()), classify.Outcome{})
		if len(outcome.Blockers) > 0 {
			unfinished = append(unfinished, request.Node)
		}
		if err != nil {
			report.NotStarted = names(requests[at:])
			return report, err
		}
		report.Nodes = append(report.Nodes, NewNodeReport(request.Node, outcome))
		if outcome.Verdict == v1alpha1.Blocked && request.FailFast {
			report.NotStarted = names(requests[at+1:])
			break
		}
	}
	return report, nil
}

// ErrCancelled is the error of a drain that was interrupted. It has undone the cordons that no maintenance needs.
var ErrCancelled = errors.New("the drain was cancelled")

func (d *Drainer) undoIfCancelled(ctx context.Context, err error, nodes ...string) error {
	if ctx.Err() == nil || err == nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseLimit)
	defer cancel()
	err = ErrCancelled
	for _, node := range slices.Compact(slices.Sorted(slices.Values(nodes))) {
		err = errors.Join(err, d.undoCordon(ctx, node))
	}
	return err
}

// undoCordon releases a node, unless it was already cordoned for a maintenance command that has started.
func (d *Drainer) undoCordon(ctx context.Context, name string) error {
	if slices.Contains(d.cordoned, name) {
		return d.Release(ctx, name)
	}
	held := false
	err := d.change(ctx, name, func(_ context.Context, node *corev1.Node) error {
		held = node.Spec.Unschedulable && underMaintenance(node)
		return nil
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("cannot uncordon %s: %w", name, err)
	}
	if held {
		d.Observer.Did(name, "stays cordoned, since a maintenance command has started on it")
		return nil
	}
	return d.Release(ctx, name)
}

// Predict changes nothing. With askServer it sends dry runs of the evictions, which webhooks answer too.
// Rolling means that each node is back before the next goes.
func (d *Drainer) Predict(ctx context.Context, requests []Request, askServer, rolling bool) (Report, error) {
	reading, err := d.survey(ctx, requests)
	if err != nil {
		return Report{}, err
	}
	err = reading.ReadAll(ctx, func(s *cluster.Snapshot) []cluster.Scope { return needs(s, true, requests...) })
	if err != nil {
		return Report{}, err
	}
	if !rolling {
		requests = together(requests)
	}
	report, predictor := Report{DryRun: true, Nodes: []NodeReport{}}, classify.NewPredictor(reading.Snapshot)
	for _, request := range requests {
		var answers classify.History
		if askServer {
			answers = d.ask(ctx, reading.Snapshot, request)
		}
		if rolling {
			predictor = classify.NewPredictor(reading.Snapshot)
		}
		report.Nodes = append(report.Nodes, NewNodeReport(request.Node, predictor.Foresee(request, answers)))
	}
	return report, ctx.Err()
}

func (d *Drainer) ask(ctx context.Context, s *cluster.Snapshot, request Request) classify.History {
	answers := classify.History{Pods: map[types.UID]classify.PodHistory{}}
	var (
		mu     sync.Mutex
		asking errgroup.Group
	)
	asking.SetLimit(parallelCalls)
	for _, pod := range classify.PodsToGo(s, request) {
		if pod.DeletionTimestamp != nil || request.DisableEviction && request.ConsentCovers(pod) {
			continue
		}
		asking.Go(func() error {
			err := d.perform(ctx, request, classify.Task{Action: classify.Evict, Pod: pod}, true)
			if err != nil && !errors.Is(err, errGone) {
				mu.Lock()
				defer mu.Unlock()
				answers.Pods[pod.UID] = classify.PodHistory{Refusal: refusalOf(classify.Evict, err)}
			}
			return nil
		})
	}
	// Each failure is an answer.
	_ = asking.Wait()
	return answers
}
