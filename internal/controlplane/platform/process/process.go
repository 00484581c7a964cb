package process

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/garboard/garboard/internal/controlplane/pki"
)

// Process is one run of a program. Its start time tells it from a later one with the same ID.
type Process struct {
	PID      int
	started  string
	revision string
	term     pki.Term
	// logStart is how long its log was when it began, or was adopted.
	logPath  string
	logStart int64
	// child is nil for a process that was adopted.
	child *child
}

type child struct {
	ended chan struct{}
	// state may be read once ended is closed.
	state *os.ProcessState
}

type processStat struct {
	session int
	started string
	dead    bool
	// busy is true of a thread that runs, waits for its turn, or waits for a disk.
	busy      bool
	suspended bool
}

func readStat(pid int) (processStat, bool) { return readStatFile(fmt.Sprintf("/proc/%d/stat", pid)) }

func readStatFile(path string) (processStat, bool) {
	content, err := os.ReadFile(path)
	if err != nil {
		return processStat{}, false
	}
	// The program's name comes before, in brackets, and may hold anything. See proc_pid_stat(5).
	fields := strings.Fields(string(content[bytes.LastIndexByte(content, ')')+1:]))
	const state, session, threads, started = 0, 3, 17, 19
	if len(fields) <= started {
		return processStat{}, false
	}
	// A zombie keeps its ports until its last thread has gone.
	dead := fields[state] == "X" || fields[state] == "Z" && fields[threads] == "1"
	stat := processStat{started: fields[started], dead: dead, busy: fields[state] == "R" || fields[state] == "D"}
	stat.suspended = fields[state] == "T"
	stat.session, err = strconv.Atoi(fields[session])
	return stat, err == nil
}

// At returns the process that has an ID now.
func At(pid int) *Process {
	stat, _ := readStat(pid)
	return &Process{PID: pid, started: stat.started}
}

// Alive is false once the process has ended.
func (p *Process) Alive() bool {
	if p.child != nil {
		select {
		case <-p.child.ended:
			return false
		default:
			return true
		}
	}
	stat, found := readStat(p.PID)
	return found && stat.started == p.started && !stat.dead
}

// Busy says whether any of its threads is using or waiting for the CPU or a disk. A starved process
// nearly always is. One that is frozen or deadlocked is not.
func (p *Process) Busy() bool {
	// The pattern is well formed.
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", p.PID))
	return slices.ContainsFunc(threads, func(path string) bool {
		stat, _ := readStatFile(path)
		return stat.busy
	})
}

// Suspended says whether a signal has stopped the process. A debugger's stop does not count.
func (p *Process) Suspended() bool {
	stat, _ := readStat(p.PID)
	return stat.suspended
}

// signal does nothing to a process that has ended.
func (p *Process) signal(signal syscall.Signal) {
	// The handle is taken before the check, so the ID cannot pass to another process between the two.
	handle, err := os.FindProcess(p.PID)
	if err != nil {
		return
	}
	if stat, found := readStat(p.PID); found && stat.started == p.started {
		_ = handle.Signal(signal)
	}
	_ = handle.Release()
}

// EndAll asks processes to end, and kills those that have not within the grace.
func EndAll(processes []*Process, grace time.Duration) error {
	for _, p := range processes {
		p.signal(syscall.SIGTERM)
		p.signal(syscall.SIGCONT)
	}
	deadline := time.Now().Add(grace)
	for _, p := range processes {
		if !p.awaitEnd(time.Until(deadline)) {
			if err := p.Kill(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Kill sends SIGKILL, and waits for the process to end.
func (p *Process) Kill() error {
	p.signal(syscall.SIGKILL)
	if !p.awaitEnd(2 * time.Second) {
		return fmt.Errorf("process %d has not ended on SIGKILL, so it probably waits for a disk", p.PID)
	}
	return nil
}

func (p *Process) awaitEnd(limit time.Duration) bool {
	for deadline := time.Now().Add(limit); p.Alive(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
