package process

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/state"
)

const (
	// tunnelSuffix follows an API server's name in that of its tunnel server. The two share a working folder.
	tunnelSuffix = "-tunnel"
	// tunnelSocket is relative, because a socket's path may have only 107 bytes.
	tunnelSocket = "garboard-tunnel.sock"
	// tunnelRestartPause keeps a tunnel server that cannot start from taking a core.
	tunnelRestartPause = time.Second
)

// Expose gives the tunnel its port. The plane itself got its address when it was created.
func (p *Platform) Expose(_ context.Context, plane *state.Plane) (err error) {
	settings, needed := plane.NeededTunnel()
	switch {
	case !needed:
	case settings.Port == 0 && plane.Local.Ports.Tunnel == 0:
		plane.Local.Ports.Tunnel, err = takePorts(plane, 1)
	case settings.Port != 0 && settings.Port != p.checkedTunnelPort:
		if err = p.checkTunnelPort(plane, settings); err == nil {
			p.checkedTunnelPort = settings.Port
		}
	}
	return err
}

// checkTunnelPort refuses a chosen port that is not free. The kernel would let two planes' tunnel servers share one.
func (p *Platform) checkTunnelPort(plane *state.Plane, wanted v1alpha1.Tunnel) error {
	port := int(wanted.Port)
	if !wanted.Enabled || port == 0 {
		return nil
	}
	owners, err := p.folder.Home.portOwners(p.folder.Name)
	if err != nil {
		return err
	}
	inBlock := plane.Local.Ports.First <= port && port < plane.Local.Ports.First+blockSize
	switch {
	case owners[port] != "":
		err = fmt.Errorf("the control plane %s has the port %d", owners[port], port)
	case port == int(plane.Listen().Port()) || inBlock && port != plane.Local.Ports.Tunnel:
		err = fmt.Errorf("the plane uses the port %d for something else", port)
	case len(plane.Where(plane.HasTunnelServer)) == 0:
		err = checkPorts(plane.Listen().Addr(), port, 1)
	}
	if err != nil {
		return fmt.Errorf("spec.tunnel.port: %w", err)
	}
	return nil
}

func tunnelListen(plane *state.Plane, settings v1alpha1.Tunnel) string {
	return netip.AddrPortFrom(plane.Listen().Addr(), uint16(plane.TunnelPort(settings))).String()
}

// startTunnel leaves a tunnel server alone that has outlived a crash of its API server.
func (p *Platform) startTunnel(plane *state.Plane, server state.Instance, args []string) (err error) {
	r, revision := p.runOf(server.Name+tunnelSuffix), fmt.Sprint(server.Port, "/", plane.Keyring.Active())
	if r.process != nil && r.process.Alive() {
		if !r.ending && r.process.revision == revision {
			return nil
		}
		if err := r.process.Kill(); err != nil {
			return err
		}
	}
	r.ending, r.spawned = false, time.Now()
	r.process, err = p.folder.Spawn(Command{
		Instance: server.Name + tunnelSuffix, Beside: server.Name, Revision: revision,
		Program: p.folder.BinaryPath(), Args: args,
	}, p.processEnded)
	return err
}

// syncTunnels does for tunnel servers what a kubelet does for sidecars: each runs for as long as its API server.
func (p *Platform) syncTunnels(plane *state.Plane, upkeep platform.Upkeep) (failures error) {
	running := plane.Where(func(i state.Instance) bool {
		return plane.HasTunnelServer(i) && p.runs[i.Name].alive()
	})
	for name, r := range p.runs {
		server, isTunnel := strings.CutSuffix(name, tunnelSuffix)
		switch {
		case !isTunnel || slices.ContainsFunc(running, func(i state.Instance) bool { return i.Name == server }):
		case !r.alive():
			delete(p.runs, name)
		case !r.ending:
			r.ending = true
			r.process.signal(syscall.SIGTERM)
		}
	}
	for _, server := range running {
		if r := p.runOf(server.Name + tunnelSuffix); r.alive() || time.Since(r.spawned) < tunnelRestartPause {
			continue
		}
		rendered, err := upkeep.Render(server)
		if err == nil {
			err = p.startTunnel(plane, server, rendered.TunnelArgs)
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

func (r *run) alive() bool { return r != nil && r.process != nil && r.process.Alive() }
