package process

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
)

// A process carries its identity in its environment. No file can then disagree with what runs,
// whatever the moment at which a supervisor died, and after a reboot.
const (
	envPlane    = "GARBOARD_PROCESS_PLANE"
	envInstance = "GARBOARD_PROCESS_INSTANCE"
	envRevision = "GARBOARD_PROCESS_REVISION"
	envTerm     = "GARBOARD_PROCESS_CERTIFICATES"
)

// StopGrace is how long a process has to end when its plane is stopped.
const StopGrace = 10 * time.Second

// Command is a program to run for an instance.
type Command struct {
	Instance, Revision string
	Term               pki.Term
	Program            string
	Args               []string
	// Beside names another instance, whose working folder it is to share.
	Beside string
	// Port is a listening socket for it to inherit, or nil.
	Port *os.File
}

// Spawn starts a process that needs nothing more from its parent: it has a session of its own, and
// writes straight to its log. Spawn calls ended when the process has.
func (f Folder) Spawn(c Command, ended func()) (*Process, error) {
	dir := f.workDir(cmp.Or(c.Beside, c.Instance))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	log, err := f.OpenLog(c.Instance)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	logStart := fileSize(log.Name())

	cmd := exec.Command(c.Program, c.Args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	cmd.Env = append(os.Environ(),
		envPlane+"="+f.Dir, envInstance+"="+c.Instance, envRevision+"="+c.Revision, envTerm+"="+c.Term.String())
	if c.Port != nil {
		cmd.ExtraFiles = []*os.File{c.Port}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	started := At(cmd.Process.Pid)
	started.revision, started.term = c.Revision, c.Term
	started.logPath, started.logStart = log.Name(), logStart
	started.child = &child{ended: make(chan struct{})}
	go func() {
		// How it ended is in its state.
		_ = cmd.Wait()
		started.child.state = cmd.ProcessState
		close(started.child.ended)
		ended()
	}()
	return started, nil
}

// Processes finds what runs for the plane, by instance name. A gateway may have predecessors.
func (f Folder) Processes() map[string][]*Process {
	found := map[string][]*Process{}
	own, err := os.Stat(f.Dir)
	if err != nil {
		return found
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// What an instance starts inherits its environment, but leads no session.
		stat, ok := readStat(pid)
		if !ok || stat.dead || stat.session != pid {
			continue
		}
		env := readEnvironment(pid)
		if dir, err := os.Stat(env[envPlane]); err == nil && os.SameFile(dir, own) {
			name := env[envInstance]
			found[name] = append(found[name], &Process{
				PID: pid, started: stat.started, revision: env[envRevision], term: pki.ParseTerm(env[envTerm]),
				logPath: f.logPath(name), logStart: fileSize(f.logPath(name)),
			})
		}
	}
	return found
}

func (f Folder) latestProcesses() map[string]*Process {
	latest := map[string]*Process{}
	for name, runs := range f.Processes() {
		// Start times are numbers with no leading zero.
		latest[name] = slices.MaxFunc(runs, func(a, b *Process) int {
			return cmp.Or(len(a.started)-len(b.started), strings.Compare(a.started, b.started))
		})
	}
	return latest
}

func readEnvironment(pid int) map[string]string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	env := map[string]string{}
	for variable := range strings.SplitSeq(string(content), "\x00") {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	return env
}

// StopProcesses ends each part before what it depends on. It needs no state file. The caller has
// ended the supervisor, and holds the lifecycle lock.
func (f Folder) StopProcesses() error {
	var controllers, apiServers, gateways, members []*Process
	for name, running := range f.Processes() {
		switch {
		case running[0].PID == os.Getpid():
		case name == apiGateway || name == etcdGateway || strings.HasSuffix(name, tunnelSuffix):
			gateways = append(gateways, running...)
		case strings.HasPrefix(name, string(plan.APIServer)):
			apiServers = append(apiServers, running...)
		case strings.HasPrefix(name, string(plan.Etcd)):
			members = append(members, running...)
		default:
			controllers = append(controllers, running...)
		}
	}
	var failures error
	for _, stage := range [][]*Process{controllers, apiServers, gateways, members} {
		failures = errors.Join(failures, EndAll(stage, StopGrace))
	}
	return failures
}
