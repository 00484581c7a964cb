package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/atomicfile"
	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/gateway"
	"github.com/garboard/garboard/internal/member"
)

// Platform is a platform.Platform of processes.
type Platform struct {
	folder Folder
	// build tells the installed copy of Garboard from the one before it.
	build string
	// processEnded is called from other goroutines.
	processEnded func()
	runs         map[string]*run

	// kubeconfigChecked identifies the kubeconfig and the revision that were last found to agree.
	kubeconfigChecked string
	logsTidied        time.Time
	// checkedTunnelPort is the spec's, once it has been found free.
	checkedTunnelPort int32
}

// run is an instance's process, and how the earlier ones ended.
type run struct {
	// process is nil while none runs.
	process  *Process
	exits    int
	lastExit platform.Exit
	// hungPredecessor means that a gateway could not start because an earlier one holds its port.
	hungPredecessor bool
	// spare is a copy of a gateway's port, which is at spareAddress.
	spare        *gateway.SparePort
	spareAddress netip.AddrPort
	// spawned is when a tunnel server was last started, and ending whether it has been told to end.
	spawned time.Time
	ending  bool
}

// NewPlatform adopts the processes that run for a plane. It calls processEnded when one that it has started ends.
func NewPlatform(folder Folder, processEnded func()) *Platform {
	p := &Platform{
		folder: folder, build: fileVersion(folder.BinaryPath()), processEnded: processEnded, runs: map[string]*run{},
	}
	for name, adopted := range folder.latestProcesses() {
		p.runs[name] = &run{process: adopted}
	}
	return p
}

func (p *Platform) runOf(name string) *run {
	if p.runs[name] == nil {
		p.runs[name] = &run{}
	}
	return p.runs[name]
}

// Inspect reports each instance's process and data.
func (p *Platform) Inspect(_ context.Context, plane *state.Plane) (map[string]platform.Run, error) {
	all := map[string]platform.Run{}
	for _, i := range plane.Instances {
		r := p.runOf(i.Name)
		if r.process != nil && !r.process.Alive() {
			r.hungPredecessor = r.process.exitedWith(gateway.ExitHungPredecessor)
			p.recordExit(r, r.process.Exit())
		}
		seen := platform.Run{Exits: r.exits, LastExit: r.lastExit, Place: plan.Place{Address: AddressOf(i).Client()}}
		if i.Part == plan.Gateway {
			seen.Place.Address = gatewayAddress(plane, i.Name).String()
		}
		seen.DataLost = i.Part == plan.Etcd && !member.HasDatabase(p.folder.dataDir(i.Name))
		if running := r.process; running != nil {
			seen.ID, seen.Place.PID = strconv.Itoa(running.PID), running.PID
			seen.Phase, seen.Ready, seen.Probe = plan.Running, true, AddressOf(i)
			seen.Revision, seen.Term, seen.Suspended = running.revision, running.term, running.Suspended()
		}
		all[i.Name] = seen
	}
	return all, nil
}

func (p *Platform) recordExit(r *run, exit platform.Exit) {
	// On a full disk, the line that says so does not reach the log.
	if full := member.CheckDiskSpace(p.folder.Dir); full != nil {
		exit.DiskFull, exit.Reason = true, full.Error()
	}
	r.process, r.exits, r.lastExit = nil, r.exits+1, exit
}

// Busy looks at the threads of an instance's process.
func (p *Platform) Busy(i state.Instance) bool {
	running := p.runOf(i.Name).process
	return running != nil && running.Busy()
}

// Admit needs the binaries of the version, which the command that submits a spec has found.
func (p *Platform) Admit(plane *state.Plane, wanted v1alpha1.ControlPlaneSpec) error {
	if _, known := plane.Local.Binaries[wanted.Version]; !known {
		return fmt.Errorf("the plane has no binaries of Kubernetes %s; `%s` finds them",
			wanted.Version, p.folder.Ref().Command("up"))
	}
	if wanted.Tunnel == plane.Spec.Tunnel {
		return nil
	}
	return p.checkTunnelPort(plane, wanted.Tunnel)
}

// Capacity counts the members that fit on the disk. One that filled it would take the others down.
func (p *Platform) Capacity(plane *state.Plane) (int, string) {
	free, err := member.FreeSpace(p.folder.Dir)
	if err != nil {
		return 0, err.Error()
	}
	var largest int64
	for _, i := range plane.Of(plan.Etcd) {
		largest = max(largest, member.DatabaseSize(p.folder.dataDir(i.Name)))
	}
	needed := largest + member.Overhead
	reason := fmt.Sprintf("the disk has %d MiB free, and a member needs %d", free/mebibyte, needed/mebibyte)
	return int(free / needed), reason
}

// Start counts an error as an exit of the instance, so that the planner backs off and reports it.
func (p *Platform) Start(_ context.Context, plane *state.Plane, i state.Instance, launch platform.Launch) error {
	r := p.runOf(i.Name)
	_, noSocket := os.Stat(filepath.Join(p.folder.workDir(i.Name), handOverSocket))
	if r.hungPredecessor || r.process != nil && noSocket != nil {
		// This gateway cannot be handed its port. If the earlier one does not end, the start fails and says so.
		_ = EndAll(p.folder.Processes()[i.Name], 0)
	}
	started, err := p.spawn(plane, i, launch)
	if err != nil {
		p.recordExit(r, platform.Exit{Reason: err.Error()})
	}
	r.process, r.hungPredecessor = started, false
	return nil
}

func (p *Platform) spawn(plane *state.Plane, i state.Instance, launch platform.Launch) (*Process, error) {
	for name, content := range launch.Files {
		if err := atomicfile.WriteUnsynced(filepath.Join(p.folder.workDir(i.Name), name), content); err != nil {
			return nil, err
		}
	}
	if err := p.writeBackends(plane); err != nil {
		return nil, err
	}
	if len(launch.TunnelArgs) > 0 {
		if err := p.startTunnel(plane, i, launch.TunnelArgs); err != nil {
			return nil, err
		}
	}
	command := Command{Instance: i.Name, Args: launch.Args, Revision: launch.Revision, Term: launch.Term}
	switch binaries := plane.Local.Binaries[launch.Spec.Version]; i.Part {
	case plan.APIServer:
		command.Program = binaries.APIServer
	case plan.ControllerManager:
		command.Program = binaries.ControllerManager
	case plan.Scheduler:
		command.Program = binaries.Scheduler
	default:
		command.Program = p.folder.BinaryPath()
	}
	r := p.runOf(i.Name)
	if r.spare != nil && r.spareAddress != gatewayAddress(plane, i.Name) {
		r.dropSpare()
	}
	// A gateway that still runs hands the port over by itself.
	if r.spare != nil && (r.process == nil || !r.process.Alive()) {
		port, err := r.spare.File()
		if err != nil {
			return nil, err
		}
		defer port.Close()
		command.Args, command.Port = append(slices.Clone(command.Args), "--inherited-port"), port
	}
	return p.folder.Spawn(command, p.processEnded)
}

// Stop signals an instance's process.
func (p *Platform) Stop(_ context.Context, i state.Instance, mode platform.StopMode) error {
	switch running := p.runOf(i.Name).process; {
	case running == nil:
	case mode == platform.Kill:
		return running.Kill()
	default:
		p.runOf(i.Name).dropSpare()
		running.signal(syscall.SIGTERM)
	}
	return nil
}

// Close lets go of the gateways' ports. The gateways keep them.
func (p *Platform) Close() {
	for _, r := range p.runs {
		r.dropSpare()
	}
}

// KillAll ends every instance without consulting the folder, which may be gone.
func (p *Platform) KillAll() error {
	var running []*Process
	for _, r := range p.runs {
		if r.process != nil && r.process.PID != os.Getpid() {
			running = append(running, r.process)
		}
	}
	return EndAll(running, 0)
}

// Remove deletes an instance's files, and deletes its data or moves it under set-aside.
func (p *Platform) Remove(_ context.Context, _ *state.Plane, i state.Instance, data platform.DataPolicy) error {
	if data == platform.Keep {
		if err := p.setAside(i); err != nil {
			return err
		}
	}
	p.runOf(i.Name).dropSpare()
	delete(p.runs, i.Name)
	return errors.Join(os.RemoveAll(p.folder.dataDir(i.Name)), os.RemoveAll(p.folder.workDir(i.Name)))
}

func (p *Platform) setAside(i state.Instance) error {
	aside := p.folder.SetAsidePath(i.Name)
	if i.ReplacedBy != "" {
		aside = Folder{Dir: p.folder.SetAsidePath(state.SetAsideName(i.ReplacedBy))}.dataDir(i.Name)
	}
	// A plane that was created again in this folder uses the same names.
	if _, err := os.Stat(aside); err == nil {
		aside += "-" + state.NewUID()[:6]
	}
	if err := os.MkdirAll(filepath.Dir(aside), 0o700); err != nil {
		return err
	}
	err := atomicfile.Rename(p.folder.dataDir(i.Name), aside)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Backups opens a folder, or S3 with the user's own credentials.
func (p *Platform) Backups(plane *state.Plane) func(context.Context) (backup.Store, error) {
	wanted := plane.Spec.Backup
	return func(context.Context) (backup.Store, error) { return p.folder.OpenBackups(wanted) }
}

// OpenBackups opens the place that a spec names for the plane's backups.
func (f Folder) OpenBackups(wanted v1alpha1.Backup) (backup.Store, error) {
	if !strings.HasPrefix(wanted.To, spec.S3Scheme) {
		return backup.Folder(cmp.Or(wanted.To, f.backupDir())), nil
	}
	access, err := backup.OwnAccess(wanted.S3.CredentialsFile)
	if err != nil {
		return nil, err
	}
	return backup.OpenS3(wanted.To, wanted.S3, access)
}
