package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/drain/classify"
	"github.com/garboard/garboard/internal/guard"
)

// Rolling is the maintenance of one node after another. It keeps two rules across failures and interruptions. Once
// the command has started, the node stays cordoned until it has come back. A command that has succeeded is not run
// again, unless the user starts over.
type Rolling struct {
	*Drainer
	// Command and Selector identify the maintenance, together with its nodes. Work is what runs the command.
	Command  []string
	Selector string
	// Work returns nil if the command succeeded, even if ctx has ended.
	Work func(ctx context.Context, node string) error
	// StartOver forgets what an earlier run has done.
	StartOver bool
	// Waiting is told what a node lacks.
	Waiting func(node, lacks string)

	id identity
	// stages has how far each node has got, whether or not that could be recorded.
	stages map[string]stage
}

// Run stops at the first failure. If ctx ends before the command has started on a node, it undoes that node's cordon.
func (r Rolling) Run(ctx context.Context, requests []Request) (Report, error) {
	report, nodes := Report{Nodes: []NodeReport{}}, names(requests)
	r.id, r.stages = identify(nodes, r.Selector, r.Command), map[string]stage{}
	if err := r.resume(ctx, nodes); err != nil {
		return report, err
	}
	for at, request := range requests {
		if r.stages[request.Node] == done || r.stages[request.Node] == allDone {
			report.AlreadyDone = append(report.AlreadyDone, request.Node)
			continue
		}
		node, err := r.maintain(ctx, request)
		if node.Verdict != "" {
			report.Nodes = append(report.Nodes, node)
		}
		if err == nil && !node.Failed() {
			continue
		}
		report.NotStarted = nodes[at+1:]
		if r.stages[request.Node] == notBegun {
			return report, r.undoIfCancelled(ctx, err, request.Node)
		}
		return report, r.undoIfCancelled(ctx, err)
	}
	return report, r.removeRecords(ctx, nodes)
}

// resume finds how far an earlier run has got.
func (r Rolling) resume(ctx context.Context, nodes []string) error {
	records := map[string]maintenanceRecord{}
	complete := false
	for _, name := range nodes {
		node, err := r.getNode(ctx, name)
		if err != nil {
			return err
		}
		record, err := recordOf(node)
		if err != nil {
			return err
		}
		if r.id.resumes(record.identity) {
			records[name] = record
			complete = complete || record.Stage == allDone && record.Run == r.id.Run
		}
	}
	for _, name := range nodes {
		record, found := records[name]
		var err error
		switch {
		case r.StartOver && record.Stage.needsCordon():
			err = r.record(ctx, name, incomplete)
		case r.StartOver && found:
			err = r.record(ctx, name, notBegun)
		case r.StartOver:
		case record.Stage == started:
			err = unknownResult(name, record)
		case record.Stage == incomplete:
			r.stages[name] = incomplete
		case found:
			r.stages[name] = record.Stage
			r.Observer.Did(name, "the command succeeded before "+record.At.Format(time.RFC3339)+
				", so it is not run again without --start-over")
		case complete:
			r.stages[name] = done
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// removeRecords marks one node as standing for all before it removes any record, and removes that mark last.
// Otherwise a failure part of the way would leave nodes that look as if they had never been begun.
func (r Rolling) removeRecords(ctx context.Context, nodes []string) error {
	if len(nodes) == 0 {
		return nil
	}
	marked := slices.IndexFunc(nodes, func(node string) bool { return r.stages[node] == allDone })
	if marked < 0 {
		marked = len(nodes) - 1
	}
	if err := r.record(ctx, nodes[marked], allDone); err != nil {
		return err
	}
	for _, node := range slices.Concat(nodes[:marked], nodes[marked+1:], nodes[marked:marked+1]) {
		if err := r.record(ctx, node, notBegun); err != nil {
			return err
		}
	}
	return nil
}

// record writes a node's stage, and tries for a minute if the API server is away.
func (r Rolling) record(ctx context.Context, node string, reached stage) error {
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	return r.keepRecording(ctx, node, reached)
}

// keepRecording tries until a little after ctx has ended, so that an interruption does not lose a command's result.
func (r Rolling) keepRecording(ctx context.Context, node string, reached stage) error {
	r.stages[node] = reached
	var value *string
	if reached != notBegun {
		value = new(r.id.encode(reached, time.Now()))
	}
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(releaseLimit, cancel) })
	defer stop()
	err := cluster.Persist(longer, func(ctx context.Context) error {
		err := r.annotate(ctx, node, map[string]*string{annotationMaintenance: value})
		if cluster.Passing(err) {
			r.Waiting(node, "cannot record the progress yet: "+err.Error())
		}
		return err
	})
	// A command may replace the node, which then registers again.
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("cannot record the progress on %s: %w", node, err)
	}
	return nil
}

// maintain takes one node through the stages that it has left. A failure after the drain goes into the report.
func (r Rolling) maintain(ctx context.Context, request Request) (NodeReport, error) {
	report := NewNodeReport(request.Node, classify.Outcome{Verdict: v1alpha1.Drained})
	var (
		comeback classify.Comeback
		failure  error
	)
	if reached := r.stages[request.Node]; reached == notBegun || reached == incomplete {
		outcome, err := r.Drain(ctx, request, deadline(request, time.Now()), classify.Outcome{})
		report = NewNodeReport(request.Node, outcome)
		if err != nil || report.Failed() {
			return report, err
		}
		comeback.Before, failure = r.runCommand(ctx, request)
	}
	if failure == nil {
		failure = r.bringBack(ctx, request, &comeback)
	}
	if failure != nil {
		report.Failure = failure.Error()
		return report, ctx.Err()
	}
	r.Observer.Did(request.Node, "is done")
	return report, r.record(ctx, request.Node, done)
}

// runCommand records the command's start and its result. It returns the cluster as it was before the command.
func (r Rolling) runCommand(ctx context.Context, request Request) (before *cluster.Snapshot, err error) {
	node := request.Node
	err = r.await(ctx, node, func(s *cluster.Snapshot, _ string) string {
		before = s
		return ""
	})
	if err != nil {
		return nil, fmt.Errorf("the command was not run: %w", err)
	}
	if err := r.record(ctx, node, started); err != nil {
		return nil, fmt.Errorf("the command was not run: %w", err)
	}
	r.Observer.Did(node, "is drained; running the command")
	failure := r.Work(ctx, node)

	// The command may have taken the only API server down, so recording may take as long as the node's return.
	limited, cancel := withTimeoutOf(ctx, request)
	defer cancel()
	if failure != nil {
		failure = errors.Join(failure, r.keepRecording(limited, node, incomplete))
		return nil, fmt.Errorf("the node stays cordoned, since the command failed: %w", failure)
	}
	if err := r.keepRecording(limited, node, maintained); err != nil {
		return nil, fmt.Errorf("the command succeeded, and the node stays cordoned: %w", err)
	}
	return before, nil
}

// bringBack waits for the node, uncordons it, and waits for its quorums.
func (r Rolling) bringBack(ctx context.Context, request Request, comeback *classify.Comeback) error {
	node := request.Node
	limited, cancel := withTimeoutOf(ctx, request)
	defer cancel()
	err := r.await(limited, node, func(s *cluster.Snapshot, _ string) string {
		// A Node that has registered again has lost its record.
		if found := s.Nodes.Get("", node); found != nil && found.Annotations[annotationMaintenance] == "" {
			if err := r.record(limited, node, maintained); err != nil {
				return err.Error()
			}
		}
		return comeback.Lacks(s, node)
	})
	if err != nil {
		return fmt.Errorf("the node stays cordoned, since it has not come back: %w", err)
	}
	// The record comes first, so that no node that is uncordoned here still counts as under maintenance.
	if err := r.record(ctx, node, returned); err != nil {
		return fmt.Errorf("the node has come back, and stays cordoned: %w", err)
	}
	if err := r.Release(limited, node); err != nil {
		return fmt.Errorf("the node has come back, and stays cordoned: %w", err)
	}
	if err := r.await(limited, node, classify.GuardLacks); err != nil {
		return fmt.Errorf("the node is uncordoned, and its quorum is not whole: %w", err)
	}
	return nil
}

// withTimeoutOf limits a context to a request's timeout, if it has one.
func withTimeoutOf(ctx context.Context, request Request) (context.Context, context.CancelFunc) {
	if end := deadline(request, time.Now()); !end.IsZero() {
		return context.WithDeadline(ctx, end)
	}
	return context.WithCancel(ctx)
}

// look reads a node, its Lease and its quorums.
func (r Rolling) look(ctx context.Context, node string) (*cluster.Snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	reading := r.Client.NewReading()
	return reading.Snapshot, reading.ReadAll(ctx, func(s *cluster.Snapshot) []cluster.Scope {
		return append(guard.Scopes(s),
			cluster.Scope{Kind: cluster.Node, Name: node, Needed: true},
			cluster.Scope{Kind: cluster.Lease, Namespace: corev1.NamespaceNodeLease, Name: node, Needed: true})
	})
}

// await looks until nothing is lacking. If ctx ends first, its error says what was lacking.
func (r Rolling) await(ctx context.Context, node string, lacks func(*cluster.Snapshot, string) string) error {
	if ctx.Err() != nil {
		return errors.New("the run ended before it could look")
	}
	lacking := "the cluster has not answered"
	for {
		s, err := r.look(ctx, node)
		if err == nil {
			lacking = lacks(s, node)
		} else if ctx.Err() == nil {
			lacking = err.Error()
		}
		if lacking == "" {
			return nil
		}
		r.Waiting(node, lacking)
		select {
		case <-ctx.Done():
			return errors.New(lacking)
		case <-time.After(500 * time.Millisecond):
		}
	}
}
