package doctor

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/tunnel"
)

// noAgent is in an API server's error for a call that its tunnel could not carry.
var noAgent = regexp.MustCompile(`no tunnel agent is connected|the tunnel agent of the node \S+ is not connected`)

var agentSet = cluster.DaemonSet.Named(tunnel.AgentNamespace, tunnel.AgentName)

func (e *exam) hasAgents() bool { return e.byRef[agentSet] != nil }

// tunnelDown looks at a plane's own cluster. An agent's pod is ready while it is connected.
func (e *exam) tunnelDown() {
	agents := e.byRef[agentSet]
	if agents == nil {
		return
	}
	connected := where(agents.pods, cluster.Ready)
	down := where(e.unexplained(agents.pods), func(pod *corev1.Pod) bool {
		// In a roll, the old agent serves its node until the new one is ready.
		served := slices.ContainsFunc(connected, func(other *corev1.Pod) bool { return nodeOf(other) == nodeOf(pod) })
		return !served && (e.sick(pod) || e.age(unreadySince(pod)) > passing)
	})
	if len(down) == 0 {
		return
	}
	why, remedy := e.trouble(down[0]), e.remedyFor(down[0])
	if !failing(down[0]) && down[0].Status.Phase == corev1.PodRunning {
		why = "the agents cannot connect to " + serverOf(down[0])
		remedy = "Let the nodes connect to " + serverOf(down[0]) + ": check DNS, the firewall and the load balancer. " +
			"The error is in " + kubectl(tunnel.AgentNamespace, "logs", down[0].Name) +
			", which needs the tunnel, or else in `crictl logs` on the node."
	}
	nodes := len(groupBy(down, nodeOf))
	f := e.report(Warning, agentSet, fmt.Sprintf("The tunnel is down on %s: %s", count(nodes, "node"), why), remedy)
	e.citeTrouble(f, down)
	e.explain(f, down...)
	if len(connected) == 0 {
		f.Severity, f.Summary = Critical, "The tunnel is down, so the API servers reach no node or pod: "+why
	}
	e.claim(f, e.unclaimed(e.complaintsOf(noAgent)))
	for _, api := range e.unavailableAPIs() {
		if message := api.Status.Conditions.Find("Available").Message; noAgent.MatchString(message) {
			e.cite(f, cluster.AggregatedAPI.Ref(api), message)
			f.affects(cluster.AggregatedAPI.Ref(api))
			e.claimDiscoveryFailures(f, api)
		}
	}
	e.tunnelFinding = f
}

// isTunnelSymptom says whether an error is one that the finding about the tunnel accounts for.
func (e *exam) isTunnelSymptom(message string) bool {
	return e.tunnelFinding != nil && noAgent.MatchString(message)
}

func serverOf(agent *corev1.Pod) string {
	for _, container := range agent.Spec.Containers {
		for _, arg := range container.Args {
			if address, found := strings.CutPrefix(arg, "--server="); found {
				return address
			}
		}
	}
	return "the plane's tunnel"
}
