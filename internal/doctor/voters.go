package doctor

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/guard"
)

// quorum is pods that need their majority, or the guards that stand for such pods.
type quorum struct {
	name    string
	subject ref
	voters  []*corev1.Pod
	size    int
	guards  bool
}

func (q *quorum) majority() int { return q.size/2 + 1 }

var (
	// The peer ports of etcd and ZooKeeper.
	peerPorts = []int32{2380, 2888, 3888}
	peerNames = regexp.MustCompile(`(^|-)(raft|quorum|leader-election)($|-)`)
	peerFlags = []string{"listen-peer-urls", "initial-advertise-peer-urls", "initial-cluster", "bootstrap-expect"}
	guardName = regexp.MustCompile(`(^|-)guard($|-)`)
	etcdPorts = regexp.MustCompile(`\b(2379|2381)\b`)
)

// partLabel says which part of a hosted control plane a pod runs.
const partLabel = "garboard.dev/part"

func votes(pod *corev1.Pod) bool {
	if pod.Labels[partLabel] == "etcd" {
		return pod.Labels["garboard.dev/voter"] == "true"
	}
	return cluster.Job.Controller(pod) == nil && slices.ContainsFunc(pod.Spec.Containers, hasPeers)
}

// hasPeers says whether a container's ports, environment or flags are those of a member of a quorum.
func hasPeers(c corev1.Container) bool {
	for _, port := range c.Ports {
		if slices.Contains(peerPorts, port.ContainerPort) || peerNames.MatchString(port.Name) {
			return true
		}
	}
	for _, variable := range c.Env {
		if variable.Name == "ETCD_LISTEN_PEER_URLS" || variable.Name == "ETCD_INITIAL_CLUSTER" {
			return true
		}
	}
	return slices.ContainsFunc(slices.Concat(c.Command, c.Args), hasPeerFlag)
}

// hasPeerFlag reads one argument, which may be a whole script.
func hasPeerFlag(argument string) bool {
	for word := range strings.FieldsSeq(argument) {
		flag, _, _ := strings.Cut(word, "=")
		if strings.HasPrefix(flag, "-") && slices.Contains(peerFlags, strings.TrimLeft(flag, "-")) {
			return true
		}
	}
	return false
}

func probesEtcd(c corev1.Container) bool {
	return c.ReadinessProbe != nil && etcdPorts.MatchString(c.ReadinessProbe.ProbeHandler.String())
}

// isGuard is a pod that is there only to be counted by a budget, for a static pod on its node.
func (e *exam) isGuard(pod *corev1.Pod) bool {
	if _, ours := pod.Labels[guard.Label]; ours {
		return true
	}
	named := strings.Contains(pod.Name, "guard") && guardName.MatchString(pod.Name)
	asksEtcd := pod.Spec.HostNetwork && !cluster.Mirror(pod) && slices.ContainsFunc(pod.Spec.Containers, probesEtcd)
	if !named && !asksEtcd || votes(pod) {
		return false
	}
	namedForQuorum := strings.Contains(pod.Name, "quorum") || strings.Contains(pod.Name, "etcd") ||
		strings.HasSuffix(pod.Name, "-guard-"+pod.Spec.NodeName)
	return (asksEtcd || namedForQuorum) && (named || e.budgeted(pod))
}

var lastPart = regexp.MustCompile(`-?[0-9]+$|-[a-z0-9]{1,5}$`)

// family is the same for the pods of one set: their owner, or the name that static and bare pods share.
func (e *exam) family(pod *corev1.Pod) ref {
	owner := e.ownerOf(pod)
	if owner.Kind != cluster.Pod.Kind {
		return owner
	}
	if name, perNode := strings.CutSuffix(pod.Name, "-"+pod.Spec.NodeName); perNode {
		owner.Name = name
	} else {
		owner.Name = lastPart.ReplaceAllString(pod.Name, "")
	}
	return owner
}

func (e *exam) findQuorums() (all []*quorum) {
	declaredQuorums := guard.Quorums(e.Snapshot)
	for _, pods := range groupBy(where(e.pods, func(pod *corev1.Pod) bool {
		return !cluster.Finished(pod) && (votes(pod) || e.isGuard(pod))
	}), e.family) {
		w := e.of[pods[0]]
		family := e.family(pods[0])
		q := &quorum{
			name:    family.Namespace + "/" + family.Name,
			subject: w.ref,
			voters:  staying(pods),
			guards:  !votes(pods[0]),
		}
		q.size = len(q.voters)
		if w.ref.Kind == cluster.StatefulSet.Kind || w.ref.Kind == cluster.Deployment.Kind {
			q.size = e.wanted(w)
		}
		for _, declared := range declaredQuorums {
			if seat, _ := declared.Seat(pods[0].Spec.NodeName); seat.Mirror == pods[0] || seat.Guard == pods[0] {
				q.size = max(q.size, int(declared.Size))
			}
		}
		// Each replica of a Deployment that has a sidecar etcd is a cluster of its own.
		sidecar := w.ref.Kind == cluster.Deployment.Kind &&
			slices.ContainsFunc(pods[0].Spec.Containers, peersOnLoopback)
		if q.guards || !sidecar {
			all = append(all, q)
		}
	}
	return all
}

var loopbackPeers = regexp.MustCompile(`listen-peer-urls[= ]https?://(127\.0\.0\.1|localhost)`)

func peersOnLoopback(c corev1.Container) bool { return loopbackPeers.MatchString(words(c)) }

// Placement is which voter of a quorum sits on which node.
type Placement struct {
	Name   string `json:"name"`
	Size   int    `json:"size"`
	Guards bool   `json:"guards,omitempty"`
	Seats  []Seat `json:"seats"`
}

// Seat is one voter. Its node is empty if it has none.
type Seat struct {
	Pod   string `json:"pod"`
	Node  string `json:"node"`
	Zone  string `json:"zone,omitempty"`
	Ready bool   `json:"ready"`
}

func (e *exam) zoneOf(node string) string {
	if found := e.Nodes.Get("", node); found != nil {
		return cmp.Or(found.Labels[corev1.LabelTopologyZone], found.Labels[corev1.LabelFailureDomainBetaZone])
	}
	return ""
}

func (e *exam) placements() (all []Placement) {
	for _, q := range e.quorums {
		if e.options.Namespace != "" && q.subject.Namespace != e.options.Namespace {
			continue
		}
		p := Placement{Name: q.name, Size: q.size, Guards: q.guards, Seats: []Seat{}}
		for _, pod := range q.voters {
			node := pod.Spec.NodeName
			p.Seats = append(p.Seats, Seat{Pod: pod.Name, Node: node, Zone: e.zoneOf(node), Ready: cluster.Ready(pod)})
		}
		all = append(all, p)
	}
	return all
}
