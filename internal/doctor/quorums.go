package doctor

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
)

func (e *exam) quorumLost() {
	e.skipPartial()
	for _, q := range e.quorums {
		ready := len(where(q.voters, cluster.Ready))
		if q.guards || q.size < 2 || ready >= q.majority() {
			continue
		}
		if !e.Pods.Full(q.subject.Namespace) {
			continue
		}
		out := where(q.voters, func(pod *corev1.Pod) bool { return !cluster.Ready(pod) })
		// A quorum that is new, or that grows from the voters that are ready, has lost nothing.
		growing := len(out) > 0 && every(q.voters[:ready], cluster.Ready)
		if growing && every(out, e.starting) {
			continue
		}
		summary := fmt.Sprintf("%s has lost its quorum: %d of %d voters are ready", q.name, ready, q.size)
		// A node that has taken the majority with it is the cause.
		if cause := e.sharedCause(out); cause != nil && ready+len(out) >= q.majority() {
			cause.Summary += "; " + summary
			cause.atLeast(Critical)
			cause.affects(q.subject)
			cause.then(q.name + " has no quorum")
			continue
		}
		f := e.report(Critical, q.subject, summary,
			"Bring a majority of the voters back with their data. Do not delete or scale anything until then.")
		if missing := q.size - len(q.voters); missing > 0 {
			e.cite(f, q.subject, are(missing, "voter")+" missing")
		}
		e.citeTrouble(f, out)
		e.explain(f, out...)
		f.then("no quorum")
	}
	e.quorumLostByEtcdctl()
}

// sharedCause is the one finding that explains all of the pods, or nil.
func (e *exam) sharedCause(pods []*corev1.Pod) *Finding {
	causes := groupBy(pods, func(pod *corev1.Pod) *Finding { return e.explained[pod] })
	if len(causes) != 1 {
		return nil
	}
	return e.explained[pods[0]]
}

func (e *exam) quorumLostByEtcdctl() {
	voters := e.Etcd.Voters
	unhealthy := where(slices.Sorted(maps.Keys(voters)), func(name string) bool { return voters[name] != "" })
	at := slices.IndexFunc(e.quorums, func(q *quorum) bool {
		return !q.guards && len(q.voters) > 0 && cluster.Mirror(q.voters[0])
	})
	if len(voters) == 0 || 2*len(unhealthy) < len(voters) {
		return
	}
	subject := ref{Kind: "Quorum", Name: "etcd"}
	if at >= 0 {
		subject = e.quorums[at].subject
	}
	var f *Finding
	said := slices.IndexFunc(e.findings, func(f *Finding) bool { return *f.Subject == subject || f.affected[subject] })
	if said >= 0 && e.findings[said].Severity == Critical {
		f = e.findings[said]
	} else {
		summary := fmt.Sprintf("etcd has lost its quorum: %d of %d voters are unhealthy", len(unhealthy), len(voters))
		f = e.report(Critical, subject, summary, "Bring a majority of the voters back with their data.")
	}
	for _, name := range unhealthy {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s: %s: %s", e.Etcd.File, name, voters[name]))
	}
}

// crowd is the most voters that share a place, of those that have one. Guards that are being replaced do not count.
func crowd(q *quorum, placeOf func(*corev1.Pod) string) (most []*corev1.Pod) {
	if len(q.voters) > q.size {
		return nil
	}
	for _, together := range groupBy(q.voters, placeOf) {
		if placeOf(together[0]) != "" && len(together) > len(most) {
			most = together
		}
	}
	return most
}

func (e *exam) quorumColocated() {
	e.skipPartial()
	for _, q := range e.quorums {
		together := crowd(q, nodeOf)
		if len(together) < 2 {
			continue
		}
		if e.singleNode() {
			if !e.Nodes.Full("") {
				e.skip("the source does not show whether " + q.name + " has another node to go to")
			}
			continue
		}
		node := together[0].Spec.NodeName
		summary := fmt.Sprintf("%d of the %d voters of %s are on %s", len(together), q.size, q.name, node)
		f := e.report(Warning, q.subject, summary,
			"Give the pods a required podAntiAffinity on kubernetes.io/hostname, and move them one at a time.")
		switch {
		case q.guards:
			f.Severity = Critical
			f.Summary = fmt.Sprintf("%d of the %d guards %s are on %s, "+
				"so their PodDisruptionBudget leaves a member's node unprotected", len(together), q.size, q.name, node)
			f.Remedy = "Pin one guard to each member's node. " +
				"A QuorumGuard does that: `garboard install --components guard`."
		case q.size-len(together) < q.majority():
			f.Severity, f.Summary = Critical, f.Summary+", so the loss of that node costs the quorum"
		}
		e.citePods(f, together, func(pod *corev1.Pod) string { return "it is on " + node + ", and " + spreading(pod) })
		for _, pod := range together {
			f.affects(cluster.Pod.Ref(pod))
		}
		f.then(count(len(together), "pod") + " on " + node)
	}
}

func (e *exam) quorumOneZone() {
	zoned := where(e.Nodes.All(), func(node *corev1.Node) bool { return e.zoneOf(node.Name) != "" })
	zones := len(groupBy(zoned, func(node *corev1.Node) string { return e.zoneOf(node.Name) }))
	for _, q := range e.quorums {
		together := crowd(q, func(pod *corev1.Pod) string { return e.zoneOf(pod.Spec.NodeName) })
		all := len(together) == q.size
		if q.guards || q.size < 3 || len(crowd(q, nodeOf)) > 1 || len(together) < q.majority() {
			continue
		}
		// Over two zones one must have the majority.
		if zones < 2 || zones == 2 && !all {
			continue
		}
		severity := Info
		if all {
			severity = Warning
		}
		zone := e.zoneOf(together[0].Spec.NodeName)
		summary := fmt.Sprintf("%d of the %d voters of %s are in %s, though the cluster has %d zones",
			len(together), q.size, q.name, zone, zones)
		remedy := "Spread the voters over three zones, one at a time, with a topologySpreadConstraint on " +
			corev1.LabelTopologyZone + "."
		f := e.report(severity, q.subject, summary, remedy)
		e.citePods(f, together, func(pod *corev1.Pod) string { return "it is on " + nodeOf(pod) + ", in " + zone })
		for _, pod := range together {
			f.affects(cluster.Pod.Ref(pod))
		}
	}
}
