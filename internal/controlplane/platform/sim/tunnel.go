package sim

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/garboard/garboard/internal/controlplane/publish"
	"github.com/garboard/garboard/internal/tunnel"
)

// workers are the nodes of the plane's own cluster.
type workers struct {
	ready int
	// agentsPublished means that the agents' DaemonSet exists. Of its pods, so many cannot start.
	agentsPublished bool
	agentsBroken    int
}

func (w workers) agents() int {
	if !w.agentsPublished {
		return 0
	}
	return w.ready - w.agentsBroken
}

func (m *machine) usesTunnel() bool {
	return slices.ContainsFunc(m.launch.Args, func(arg string) bool { return strings.Contains(arg, "garboard-egress") })
}

func (c connection) Publish(_ context.Context, _ string, cluster publish.Cluster) error {
	return c.write(func() error {
		if err := c.serves(); err != nil {
			return err
		}
		if c.publishRefused {
			return errors.New("a policy denied the request")
		}
		c.workers.agentsPublished = cluster.Agent.Server != ""
		return nil
	})
}

func (c connection) TellPeers(_ context.Context, address tunnel.Address, _ tunnel.Peers) (tunnel.Status, error) {
	if m, err := c.reach(addressOf(address.Host)); err != nil || len(m.launch.TunnelArgs) == 0 {
		return tunnel.Status{}, errSilent
	}
	status := tunnel.Status{KnowsNodes: true, ReadyNodes: c.workers.ready, Agents: c.workers.agents()}
	if status.Agents < status.ReadyNodes {
		status.Missing = []string{"worker-1"}
	}
	return status, nil
}
