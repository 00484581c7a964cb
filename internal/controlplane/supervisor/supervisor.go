// Package supervisor drives the engine for a control plane on this machine, and lets other processes
// find, start and ask the one that does.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/engine"
	"github.com/garboard/garboard/internal/controlplane/gauges"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform/process"
	"github.com/garboard/garboard/internal/footprint"
)

// Name is the supervisor's, in status and among the logs.
const Name = client.SupervisorLog

const (
	// These are the pauses between passes: while something is awaited, after an error, and at rest.
	waitingPause = 100 * time.Millisecond
	failingPause = 250 * time.Millisecond
	restingPause = 500 * time.Millisecond
	// startingPause is for a plane that is starting, where a pass takes no CPU from any request.
	startingPause = 25 * time.Millisecond

	keptEvents = 200
)

type supervisor struct {
	store    *process.Store
	platform *process.Platform
	engine   *engine.Engine
	log      io.Writer
	wake     chan struct{}
	// retries carries requests to forget all failures. Each is closed after the pass that follows it.
	retries chan chan struct{}

	status   v1alpha1.ControlPlaneStatus
	gauges   *gauges.Gauges
	lastNote string
	// unlockLifecycle releases the lock that the supervisor takes before it ends by itself.
	unlockLifecycle func()

	mu     sync.Mutex
	report client.StatusReport
}

// NewEngine returns an engine for a local plane. It calls wake when work in the background has ended.
func NewEngine(store *process.Store, platform *process.Platform, wake func()) *engine.Engine {
	return engine.New(engine.Config{
		Ref: store.Ref(), Platform: platform, Store: store, Connect: engine.Network{}.Connect, Now: time.Now,
		Go: func(work func()) {
			go func() {
				work()
				wake()
			}()
		},
	})
}

// Supervise looks after the plane until ctx ends, and leaves it running then. A detached supervisor
// also ends when the plane has gone to sleep. The caller has called Become.
func (h *Handle) Supervise(ctx context.Context) error {
	s := &supervisor{
		store: &process.Store{Folder: h.folder}, wake: make(chan struct{}, 1), retries: make(chan chan struct{}),
	}
	plane, err := s.store.Load()
	if err != nil {
		return err
	}
	// No command may find this supervisor answering after it has decided to end.
	defer func() { s.unlockLifecycle() }()
	s.report.Plane, s.unlockLifecycle = plane.Local.Document, func() {}
	s.platform = process.NewPlatform(h.folder, s.poke)
	defer s.platform.Close()
	s.engine = NewEngine(s.store, s.platform, s.poke)
	defer s.engine.Close()
	log, err := h.folder.OpenLog(Name)
	if err != nil {
		return err
	}
	defer log.Close()
	s.log = log
	stopServing, err := s.serveSocket()
	if err != nil {
		return err
	}
	defer stopServing()
	s.status.Supervisor = &v1alpha1.InstanceStatus{Name: Name, Ready: true, PID: os.Getpid()}
	stopMetrics := s.serveMetrics(process.MetricsAddress(plane))
	defer stopMetrics()
	s.note(fmt.Sprintf("supervising as process %d", os.Getpid()))
	return s.loop(ctx)
}

func (s *supervisor) poke() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *supervisor) loop(ctx context.Context) error {
	var previous plan.Step
	var retry chan struct{}
	for ctx.Err() == nil {
		if _, err := os.Stat(s.store.Dir); errors.Is(err, fs.ErrNotExist) {
			// No command could find the plane's processes again.
			return errors.Join(fmt.Errorf("%s is gone, so the plane has been stopped", s.store.Dir),
				s.platform.KillAll())
		}
		step, err := s.pass(ctx)
		// The memory that a change has used is not needed at rest.
		if step.Action == plan.Done && previous.Action != plan.Done {
			footprint.Shrink()
		}
		if retry != nil {
			close(retry)
			retry = nil
		}
		if step.Reason == plan.Sleeping && err == nil && s.mayEnd(ctx) {
			return nil
		}
		select {
		case <-time.After(pauseAfter(step, previous, err)):
		case <-s.wake:
		case retry = <-s.retries:
			s.engine.Retry()
		case <-ctx.Done():
		}
		previous = step
	}
	return nil
}

// mayEnd takes the lifecycle lock, and keeps it if no command has submitted a change since the last pass.
func (s *supervisor) mayEnd(ctx context.Context) bool {
	unlock, err := s.store.LockLifecycle(ctx, 0)
	if err != nil {
		return false
	}
	plane, err := s.store.Load()
	outcome, _ := engine.OutcomeOf(s.report.Plane)
	// A service manager would start a supervisor in the foreground again.
	if err != nil || plane.Local.Foreground || outcome != engine.Complete ||
		plane.Local.Document.Generation != s.status.ObservedGeneration {
		unlock()
		return false
	}
	s.unlockLifecycle = unlock
	return true
}

func pauseAfter(step, previous plan.Step, err error) time.Duration {
	switch {
	case err != nil:
		return failingPause
	case step.Acts() && step != previous:
		return 0
	case step.Action == plan.Wait && step.Reason == plan.Starting:
		return startingPause
	case step.Acts() || step.Action == plan.Wait:
		return waitingPause
	}
	return restingPause
}

func (s *supervisor) pass(ctx context.Context) (plan.Step, error) {
	plane, unreadable := s.store.Load()
	if unreadable != nil {
		// The last good state still says what to keep running.
		var err error
		if plane, err = s.store.LastGood(); err != nil {
			return plan.Step{}, err
		}
	}
	document := plane.Local.Document
	document.Status = s.status
	document.Status.Endpoint = plane.URL()
	step, err := s.engine.Pass(ctx, plane, &document)
	if unreadable != nil {
		engine.ReportFailure(&document, engine.ReasonStepFailed, unreadable, time.Now())
	}
	s.status = document.Status
	s.gauges.Set(&document, s.engine.Observed())

	_, progress := engine.OutcomeOf(document)
	worthNoting := step.Action != plan.Wait || err != nil
	isNew := worthNoting && s.note(progress)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.report.Plane = document
	if isNew && step.Acts() && err == nil {
		recent := s.report.Events[max(0, len(s.report.Events)-keptEvents):]
		s.report.Events = append(slices.Clip(recent), client.Event{At: time.Now(), Text: step.String()})
	}
	return step, err
}

// note logs a line unless it repeats the last, and says whether it was new.
func (s *supervisor) note(text string) bool {
	if text == s.lastNote {
		return false
	}
	s.lastNote = text
	fmt.Fprintln(s.log, time.Now().Format(client.LogTime), text)
	return true
}
