package sim

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/engine"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/kubebin"
)

// Simulator is a platform.Platform and a platform.Store, with an engine on top and a world below.
type Simulator struct {
	world
	// Document is what the user has submitted, with the status that the engine has written.
	Document v1alpha1.ControlPlane
	engine   *engine.Engine
	// background is the engine's work that runs at the next tick.
	background []func()

	stored       []byte
	keys         map[int]pki.Bundle
	keysSetAside map[string]bool
	ownCA        *pki.OwnCA
	request      *state.RestoreRequest
	setAside     []string
	backups      memoryStore
	backupsFail  string

	// mishap decides the fate of each write. It is nil if all succeed.
	mishap func() Mishap
	// stopped means that the engine has been killed in this pass, so that nothing more of it takes effect.
	stopped bool
	// view is what Inspect last returned. While stale is set, it returns that again.
	view  map[string]platform.Run
	stale bool
	// unheard is an instance whose answers are lost.
	unheard    string
	hashesFail bool
	harm       error
}

// Mishap is what goes wrong with one write.
type Mishap int

// The mishaps.
const (
	NoMishap Mishap = iota
	// Refused writes fail and have no effect.
	Refused
	// Unacknowledged writes take effect, and fail.
	Unacknowledged
	// StopsEngine kills the engine as soon as the write has taken effect.
	StopsEngine
)

var (
	errInjected = errors.New("the simulator has failed this write")
	errStopped  = errors.New("the engine has been stopped")
)

// bundles are the keys of every simulated plane, and those in the backup of another.
var bundles = sync.OnceValue(func() (both [2]pki.Bundle) {
	for at := range both {
		// It fails only if the system has no random numbers, and then nothing can be rendered either.
		both[at], _ = pki.NewBundle(epoch)
	}
	return both
})

var epoch = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// New returns a new SingleReplica plane. If it is supervised, it behaves as pods do, and otherwise as processes.
func New(supervised bool) (*Simulator, error) {
	s := &Simulator{
		world: world{
			now: epoch, supervised: supervised, places: 100, neverStarts: map[string]bool{},
			leases: map[plan.Part]*lease{plan.ControllerManager: {}, plan.Scheduler: {}},
		},
		keys: map[int]pki.Bundle{1: bundles()[0]}, keysSetAside: map[string]bool{}, backups: memoryStore{},
	}
	s.Document.Spec = spec.Defaults
	s.Document.Spec.Version = "1.33.4"
	// The usual wait for a node would take hundreds of passes.
	s.Document.Spec.ProgressDeadline = &v1alpha1.Duration{Duration: metav1.Duration{Duration: 20 * time.Second}}
	s.Document.Spec.Endpoint = v1alpha1.Endpoint{Host: "192.0.2.1", Listen: "192.0.2.1:6443"}
	plane := state.New(s.Document.Spec)
	if supervised {
		plane.Hosted = &state.Hosted{}
	} else {
		plane.Local = &state.Local{Binaries: map[string]kubebin.Set{}, Ports: state.PortBlock{First: 1}}
		for _, name := range []string{"api-gateway", "etcd-gateway"} {
			plane.Instances = append(plane.Instances, state.Instance{Name: name, Part: plan.Gateway, Port: 1})
		}
	}
	s.RestartEngine()
	return s, s.Save(context.Background(), plane)
}

// RestartEngine replaces the engine with one that has seen nothing.
func (s *Simulator) RestartEngine() {
	if s.engine != nil {
		s.engine.Close()
	}
	s.background, s.stopped = nil, false
	s.engine = engine.New(engine.Config{
		Ref: plan.Ref{Name: plan.DefaultName}, Platform: s, Store: s, Now: func() time.Time { return s.now },
		Go:      func(work func()) { s.background = append(s.background, work) },
		Connect: func(keys *pki.Keys) engine.Connection { return s.connect(keys) },
	})
}

// write makes a change to the world or the store, unless a mishap says otherwise.
func (s *Simulator) write(change func() error) error {
	if s.stopped {
		return errStopped
	}
	mishap := NoMishap
	if s.mishap != nil {
		mishap = s.mishap()
	}
	if mishap == Refused {
		return errInjected
	}
	err := change()
	s.stopped = mishap == StopsEngine
	if mishap != NoMishap && err == nil {
		return errInjected
	}
	return err
}

// Pass has the engine take one step. It returns an error only if the step, or the status, did harm.
func (s *Simulator) Pass() (plan.Step, error) {
	plane, err := state.Decode(s.stored)
	if err != nil {
		return plan.Step{}, fmt.Errorf("the state is %w", err)
	}
	before, document := s.measure(plane), s.Document
	step, failed := s.engine.Pass(context.Background(), plane, &document)
	s.checkStep(step, before)
	s.checkKeys()
	if s.stopped {
		s.RestartEngine()
		return step, s.harm
	}
	s.Document = document
	if failed == nil && !s.stale && !step.Acts() {
		s.checkStatus(plane)
	}
	return step, s.harm
}

// Tick lets a second pass, in which the engine's background work ends.
func (s *Simulator) Tick() {
	s.tick()
	for _, work := range s.background {
		work()
	}
	s.background = nil
	if s.stopped {
		s.RestartEngine()
	}
}

// RequestRestore does what `garboard restore` does first, with the backup of a plane that has other keys.
func (s *Simulator) RequestRestore() {
	token := fmt.Sprint("restore-", s.nextID())
	s.Document.Spec.Requests = v1alpha1.Requests{Restore: token}
	s.request = &state.RestoreRequest{
		FormatVersion: state.FormatVersion, Keys: bundles()[1],
		Restore: state.Restore{Token: token, Expires: s.now.Add(time.Minute), Spec: s.Document.Spec},
	}
}

// SendSnapshot gives the backup's data to a member that waits for it.
func (s *Simulator) SendSnapshot() {
	for _, m := range s.all(func(m *machine) bool { return m.seed.IsUpload() && m.answers() && m.data == nil }) {
		s.found(m, data{writes: 1000, inUse: initialSize, cluster: &cluster{secrets: secretsUnder(bundles()[1])}})
	}
}
