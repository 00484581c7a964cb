package process

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"

	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/member/control"
	"github.com/garboard/garboard/internal/tunnel"
)

const (
	blockSize = 64
	// The first ports of a block are the endpoint, etcd's gateway, and the metrics of each gateway.
	etcdGatewayOffset, gatewayMetricsOffset, fixedPorts = 1, 2, 4
	// Blocks lie above the ports of well-known servers and kubelets, and outside the NodePort range.
	lowestPort, firstNodePort, lastNodePort = 12032, 30000, 32767
)

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// MetricsAddress is the supervisor's, on the last port of the plane's block.
func MetricsAddress(plane *state.Plane) string {
	return netip.AddrPortFrom(loopback, uint16(plane.Local.Ports.First+blockSize-1)).String()
}

// ChooseBlock picks the ports of a new plane, apart from the one that it is to listen on. It picks
// at random, so that planes in different homes are unlikely to meet.
func (h Home) ChooseBlock(listenPort int) (state.PortBlock, error) {
	owners, err := h.portOwners()
	if err != nil {
		return state.PortBlock{}, err
	}
	return chooseBlock(append(slices.Collect(maps.Keys(owners)), listenPort))
}

func chooseBlock(recorded []int) (state.PortBlock, error) {
	low, high := EphemeralRange()
	overlaps := func(first, from, to int) bool { return first <= to && from < first+blockSize }
	var candidates []int
	for first := lowestPort; first+blockSize <= 1<<16; first += blockSize {
		taken := slices.ContainsFunc(recorded, func(port int) bool { return overlaps(first, port, port) })
		if !taken && !overlaps(first, low, high) && !overlaps(first, firstNodePort, lastNodePort) {
			candidates = append(candidates, first)
		}
	}
	for _, at := range rand.Perm(len(candidates)) {
		if checkPorts(loopback, candidates[at], blockSize) == nil {
			return state.PortBlock{First: candidates[at], Next: fixedPorts}, nil
		}
	}
	return state.PortBlock{}, fmt.Errorf("no %d ports in a row are free above %d and outside the ephemeral range, "+
		"%d-%d (net.ipv4.ip_local_port_range)", blockSize, lowestPort, low, high)
}

// portOwners maps the ports of the planes that exist to their names. It leaves out the planes that are named.
func (h Home) portOwners(except ...string) (map[int]string, error) {
	folders, err := h.Folders()
	owners := map[int]string{}
	for _, folder := range folders {
		// One damaged plane must not keep others from being created.
		if plane, err := folder.Load(); err == nil && !slices.Contains(except, folder.Name) {
			if chosen := plane.Spec.Tunnel.Port; chosen != 0 {
				owners[int(chosen)] = folder.Name
			}
			owners[int(plane.Listen().Port())] = folder.Name
			for offset := range blockSize {
				owners[plane.Local.Ports.First+offset] = folder.Name
			}
		}
	}
	return owners, err
}

// EphemeralRange is where the kernel picks the ports of outgoing connections. One of those could take
// a plane's port while its listener is down.
func EphemeralRange() (low, high int) {
	content, _ := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	if _, err := fmt.Sscan(string(content), &low, &high); err != nil {
		return 32768, 60999
	}
	return low, high
}

// Place gives a new instance its ports. A Kubernetes part gets another if something has taken its own.
func (p *Platform) Place(plane *state.Plane, i *state.Instance) error {
	movable := slices.Contains(plan.KubernetesParts, i.Part)
	if i.Port != 0 && (!movable || checkPorts(loopback, i.Port, 1) == nil) {
		return nil
	}
	port, err := takePorts(plane, portCount(plane, *i))
	if err == nil {
		i.Port = port
	}
	return err
}

// takePorts goes round the block, so that a port rests long before another instance has it.
func takePorts(plane *state.Plane, count int) (int, error) {
	block := &plane.Local.Ports
	for range blockSize {
		// The last port is the supervisor's.
		if block.Next+count >= blockSize {
			block.Next = fixedPorts
		}
		first := block.First + block.Next
		recorded := slices.ContainsFunc(plane.Instances, func(i state.Instance) bool {
			return first < i.Port+portCount(plane, i) && i.Port < first+count
		})
		recorded = recorded || first <= block.Tunnel && block.Tunnel < first+count
		if !recorded && checkPorts(loopback, first, count) == nil {
			block.Next += count
			return first, nil
		}
		block.Next++
	}
	return 0, fmt.Errorf("the plane's ports, %d-%d, are all taken", block.First, block.First+blockSize-1)
}

func portCount(plane *state.Plane, i state.Instance) int {
	switch {
	case i.Part == plan.Etcd:
		return control.Ports
	case plane.HasTunnelServer(i):
		return tunnel.Ports
	}
	return 1
}

// checkPorts says why ports cannot be listened on.
func checkPorts(address netip.Addr, first, count int) error {
	for port := first; port < first+count; port++ {
		at := netip.AddrPortFrom(address, uint16(port))
		listener, err := net.Listen("tcp", at.String())
		var errno syscall.Errno
		switch {
		case errors.Is(err, syscall.EADDRINUSE):
			return fmt.Errorf("port %s is taken: address already in use", at)
		case errors.As(err, &errno):
			return fmt.Errorf("cannot listen on %s: %w", at, errno)
		case err != nil:
			return err
		}
		listener.Close()
	}
	return nil
}

// CheckFixedPorts checks the ports of the gateways and voters that are not running, since those cannot move.
func (f Folder) CheckFixedPorts(plane *state.Plane) error {
	running := f.Processes()
	for _, i := range plane.Instances {
		if running[i.Name] != nil || i.Part != plan.Gateway && i.Role != plan.Voter {
			continue
		}
		err := checkPorts(loopback, i.Port, portCount(plane, i))
		if err == nil && i.Part == plan.Gateway {
			listen := gatewayAddress(plane, i.Name)
			err = checkPorts(listen.Addr(), int(listen.Port()), 1)
		}
		if err != nil {
			return fmt.Errorf("%s cannot start: %w", i.Name, err)
		}
	}
	return nil
}
