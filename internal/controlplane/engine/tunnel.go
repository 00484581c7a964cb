package engine

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/publish"
	"github.com/garboard/garboard/internal/plaintext"
	"github.com/garboard/garboard/internal/tunnel"
)

// The reasons that the tunnel gives.
const (
	ReasonTunnelDown       = "TunnelDown"
	ReasonWaitingForAgents = "WaitingForAgents"
)

const (
	// agentsLimit is how long a new API server is withheld while it has fewer agents than the others.
	agentsLimit = 15 * time.Second
	// agentGrace is longer than an agent takes to be restarted, or to reconnect.
	agentGrace = 20 * time.Second
	// stragglerLimit is how long the switch to the tunnel waits for every node's agent, and firstAgentLimit
	// how long for any. Their image has to be pulled first.
	stragglerLimit, firstAgentLimit = time.Minute, 3 * time.Minute
)

// tunnelWatch tells the tunnel servers of each other, and keeps their answers. It does so beside the
// passes, so that a silent server delays no repair.
type tunnelWatch struct {
	exchange task[map[string]tunnel.Status]
	// statuses has the last answers, by API server. asked has the servers that were asked for them.
	statuses      map[string]tunnel.Status
	asked, asking map[string]string
	// weakest is the ready API server with the fewest agents, and most the count of the one with the most.
	weakest string
	most    int
	// lackingSince is zero while every Ready node has an agent, and downSince while any has.
	lackingSince, downSince time.Time
	// agent is how the agents were last meant to run.
	agent publish.Agent
}

// watchTunnel collects the last answers, and asks again.
func (p *pass) watchTunnel() {
	w := &p.tunnel
	if statuses, ended := w.exchange.collect(); ended {
		w.statuses, w.asked = statuses, w.asking
	}
	p.judgeTunnel()
	servers, peers := map[string]tunnel.Address{}, tunnel.Peers{Relays: map[string]string{}, Agents: w.most}
	if w.statuses == nil {
		// A new engine does not know yet how many agents there are.
		peers.Agents = math.MaxInt32
	}
	for _, i := range p.plane.Where(p.plane.HasTunnelServer) {
		if at := tunnel.Address(p.runs[i.Name].Probe); at.Host != "" {
			servers[i.Name], peers.Relays[i.Name] = at, at.Relay()
		}
	}
	if len(servers) == 0 || p.active == nil {
		w.exchange.stop()
		*w = tunnelWatch{}
	} else if !w.exchange.running() {
		w.asking = peers.Relays
		connection := p.active
		w.exchange.start(p.Go, probeLimit, func(ctx context.Context) map[string]tunnel.Status {
			return tellPeers(ctx, connection, servers, peers)
		})
	}
}

func tellPeers(
	ctx context.Context, connection Connection, servers map[string]tunnel.Address, peers tunnel.Peers,
) map[string]tunnel.Status {
	statuses := map[string]tunnel.Status{}
	var mu sync.Mutex
	var asked sync.WaitGroup
	for name, address := range servers {
		asked.Go(func() {
			if status, err := connection.TellPeers(ctx, address, peers); err == nil {
				mu.Lock()
				defer mu.Unlock()
				statuses[name] = status
			}
		})
	}
	asked.Wait()
	return statuses
}

// judgeTunnel looks only at the API servers that have clients.
func (p *pass) judgeTunnel() {
	w := &p.tunnel
	w.weakest, w.most = "", 0
	for _, i := range p.observed.Instances(plan.APIServer) {
		if !i.Ready || w.asked[i.Name] == "" {
			continue
		}
		status := w.statuses[i.Name]
		w.most = max(w.most, status.Agents)
		if w.weakest == "" || !status.KnowsNodes || status.Agents < w.statuses[w.weakest].Agents {
			w.weakest = i.Name
		}
	}
	if p.active != nil && w.agent != p.cluster().Agent {
		// The change may be the fix, so the new agents get their own time.
		w.agent, w.lackingSince, w.downSince = p.cluster().Agent, time.Time{}, time.Time{}
	}
	weakest := w.statuses[w.weakest]
	lacking := w.weakest != "" && (!weakest.KnowsNodes || weakest.Agents < weakest.ReadyNodes)
	// The agents of a new tunnel are published only after the API servers have rolled.
	published := p.plane.UsesTunnel || p.observed.PublishedCurrent || !w.lackingSince.IsZero()
	lacking = lacking && published
	since(&w.lackingSince, lacking, p.now)
	since(&w.downSince, lacking && weakest.Agents == 0, p.now)
}

// since keeps the time from which something has held.
func since(began *time.Time, holds bool, now time.Time) {
	if !holds {
		*began = time.Time{}
	} else if began.IsZero() {
		*began = now
	}
}

func (p *pass) hasLasted(began time.Time, limit time.Duration) bool {
	return !began.IsZero() && p.now.Sub(began) > limit
}

// agentsArrived says whether the API servers may begin to depend on the tunnel.
func (p *pass) agentsArrived() bool {
	weakest := p.tunnel.statuses[p.tunnel.weakest]
	allHere := weakest.KnowsNodes && weakest.Agents == weakest.ReadyNodes
	return allHere || weakest.Agents > 0 && p.hasLasted(p.tunnel.lackingSince, stragglerLimit)
}

// lacksAgents says whether a new API server has fewer agents than one that has clients.
func (p *pass) lacksAgents(i plan.Instance) bool {
	w := &p.tunnel
	fewer := w.statuses == nil || w.statuses[i.Name].Agents < w.most
	return p.plane.HasTunnelServer(*p.plane.Find(i.Name)) && fewer && i.WarmingFor < agentsLimit
}

// tunnelStatus keeps the last counts while no tunnel server has given any.
func (p *pass) tunnelStatus(last *v1alpha1.TunnelStatus) *v1alpha1.TunnelStatus {
	if !p.plane.RunsTunnel(p.plane.Spec) || p.plane.Spec.Sleeping {
		return nil
	}
	status := v1alpha1.TunnelStatus{
		Address: p.plane.TunnelAddress(), InUse: p.plane.UsesTunnel && !component.HasEgressSelector(p.plane.Spec),
	}
	if last != nil {
		status.ReadyNodes, status.Agents = last.ReadyNodes, last.Agents
	}
	if weakest := p.tunnel.statuses[p.tunnel.weakest]; weakest.KnowsNodes {
		status.ReadyNodes, status.Agents = int32(weakest.ReadyNodes), int32(weakest.Agents)
	} else if p.hasLasted(p.tunnel.downSince, agentGrace) {
		status.Agents = 0
	}
	return &status
}

func (p *pass) tunnelNotices() (notices []platform.Notice) {
	s, w := p.plane.Spec, &p.tunnel
	if !p.plane.RunsTunnel(s) {
		return nil
	}
	add := func(effect platform.Effect, reason, message string) {
		notices = append(notices, platform.Notice{Effect: effect, Reason: reason, Message: message})
	}
	switch switching := s.Tunnel.Enabled && !p.plane.UsesTunnel; {
	case switching && p.hasLasted(w.downSince, firstAgentLimit):
		add(platform.Halts, ReasonTunnelDown, "the API servers do not use the tunnel yet, because "+p.whyLacking())
	case switching:
		add(platform.Delays, ReasonWaitingForAgents, "waiting for the tunnel's agents, which run "+w.agent.Image+
			", to connect")
	case p.hasLasted(w.downSince, agentGrace):
		add(platform.Degrades, ReasonTunnelDown, "the tunnel is down: "+p.whyLacking())
	case p.hasLasted(w.lackingSince, agentGrace):
		add(platform.Warns, "", p.whyLacking())
	}
	if s.Tunnel.Enabled && component.HasEgressSelector(s) {
		add(platform.Warns, "", "the API servers use the proxy of your own --egress-selector-config-file; "+
			"remove that flag to use the tunnel")
	}
	if sharing := w.statuses[w.weakest].SharingAddress; len(sharing) > 0 && !component.ChoosesKubeletAddress(s) {
		add(platform.Warns, "", "the nodes "+plaintext.Some(sharing)+" share an InternalIP, so their kubelets cannot "+
			"be told apart; delete the Node of a machine that is gone, or else "+
			"add --kubelet-preferred-address-types=Hostname to spec.apiServer.extraArgs")
	}
	return notices
}

func (p *pass) whyLacking() string {
	name := p.tunnel.weakest
	weakest := p.tunnel.statuses[name]
	if !weakest.KnowsNodes {
		return fmt.Sprintf("the tunnel server of %s does not work; see `%s -c %[1]s-tunnel`", name,
			p.Ref.Command("logs"))
	}
	return fmt.Sprintf("the agent is missing on %d of %s (%s); check that the pods of the DaemonSet %s/%s run, "+
		"that the nodes can pull %s (spec.tunnel.image), and that they can connect to %s",
		weakest.ReadyNodes-weakest.Agents, plaintext.Count(weakest.ReadyNodes, "Ready node"),
		plaintext.Some(weakest.Missing), tunnel.AgentNamespace, tunnel.AgentName, p.tunnel.agent.Image,
		p.plane.TunnelAddress())
}
