package supervisor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/garboard/garboard/internal/controlplane/platform/process"
	"github.com/garboard/garboard/internal/sleep"
)

const (
	lockFile     = "supervisor.lock"
	silenceLimit = 10 * time.Second
	busyLimit    = 5 * time.Minute
)

// Handle is one process's view of a plane's supervisor. A process has only one for each plane.
type Handle struct {
	folder process.Folder
	// held is true in the process that holds the supervisor's lock.
	held atomic.Bool
}

// Of returns the handle for a plane.
func Of(folder process.Folder) *Handle { return &Handle{folder: folder} }

// Become makes this process the supervisor. It takes a POSIX lock, for which the kernel can name the
// holder. A process loses such a lock when it closes any descriptor of the file, so the holder never opens it again.
func (h *Handle) Become() (release func(), err error) {
	file, err := os.OpenFile(h.folder.Path(lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK}); err != nil {
		file.Close()
		return nil, fmt.Errorf("%s has a supervisor already: %w", h.folder.Name, err)
	}
	h.held.Store(true)
	return func() {
		h.held.Store(false)
		file.Close()
	}, nil
}

// IsThisProcess says whether this process is the supervisor.
func (h *Handle) IsThisProcess() bool { return h.held.Load() }

// Other returns the process that supervises the plane, unless there is none or it is this one.
func (h *Handle) Other() *process.Process {
	if h.IsThisProcess() {
		return nil
	}
	file, err := os.Open(h.folder.Path(lockFile))
	if err != nil {
		return nil
	}
	defer file.Close()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	if syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock) != nil || lock.Type == syscall.F_UNLCK {
		return nil
	}
	return process.At(int(lock.Pid))
}

// Start starts a detached supervisor and waits until it answers. The caller holds the lifecycle lock.
func (h *Handle) Start(ctx context.Context) error {
	command := process.Command{
		Instance: Name, Program: h.folder.BinaryPath(), Args: []string{"supervise", h.folder.Dir},
	}
	started, err := h.folder.Spawn(command, func() {})
	if err != nil {
		return fmt.Errorf("cannot start the supervisor: %w", err)
	}
	for deadline := time.Now().Add(3 * silenceLimit); started.Alive(); time.Sleep(5 * time.Millisecond) {
		if _, err := h.Report(context.WithoutCancel(ctx)); err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return errors.New("the supervisor has started and does not answer")
		}
	}
	return fmt.Errorf("cannot start the supervisor: %s", started.Exit().Reason)
}

// Stop ends another process that is the supervisor. The plane keeps running.
func (h *Handle) Stop() error {
	if current := h.Other(); current != nil {
		return process.EndAll([]*process.Process{current}, process.StopGrace)
	}
	return nil
}

// Works says whether a supervisor answers. It kills one that hangs, since another takes over safely at any point.
// One that is starved of the CPU or a disk is waited for.
func (h *Handle) Works(ctx context.Context) (bool, error) {
	current, began := h.Other(), time.Now()
	for deadline := began.Add(silenceLimit); current != nil && current.Alive(); sleep.For(ctx, waitingPause) {
		if _, err := h.Report(ctx); err == nil || ctx.Err() != nil {
			return true, ctx.Err()
		}
		if current.Busy() && time.Since(began) < busyLimit {
			deadline = time.Now().Add(silenceLimit)
		}
		if time.Now().After(deadline) {
			return false, current.Kill()
		}
	}
	return false, nil
}

// Keep starts a detached supervisor again when it dies or hangs, until ctx ends.
// The gateways run this, and the supervisor looks after them in turn.
func (h *Handle) Keep(ctx context.Context, log *slog.Logger) {
	for pause := time.Second; sleep.For(ctx, pause); {
		pause = time.Second
		if err := h.revive(ctx, log); err != nil && !errors.Is(err, process.ErrBusy) && ctx.Err() == nil {
			log.Warn("the plane has no supervisor", "error", err)
			pause = silenceLimit
		}
	}
}

func (h *Handle) revive(ctx context.Context, log *slog.Logger) error {
	if working, err := h.Works(ctx); working || err != nil {
		return err
	}
	plane, err := h.folder.Load()
	if err != nil || plane.Local.Foreground {
		return err
	}
	unlock, err := h.folder.LockLifecycle(ctx, 0)
	if err != nil {
		return err
	}
	defer unlock()
	if h.Other() != nil {
		return nil
	}
	log.Info("starting the supervisor again")
	return h.Start(ctx)
}
