package doctor

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
)

// etcd's state reaches Kubernetes only as text, in its own log and in its clients' errors.
var (
	noSpaceWords = regexp.MustCompile(`database space exceeded|etcdserver: no space|(?i)alarm\W{1,4}NOSPACE`)
	stalledWords = regexp.MustCompile(`etcdserver: (request timed out|leader changed|no leader|too many requests)|` +
		`Detected leader change`)
	slowDiskWords = regexp.MustCompile(`slow fdatasync|sync duration of|send out heartbeat on time`)
	slowRequest   = regexp.MustCompile(`took too long.*?(?:"took":"|\()([0-9.]+s)`)
)

// slowLines is how many signs of slowness a log needs. A healthy member has one now and then.
const slowLines = 3

// etcdSubject is the pod of the member that has complained, or else any member's, or else the quorum as a whole.
func (e *exam) etcdSubject(complaints []complaint) ref {
	for _, c := range complaints {
		if c.pod != nil && cluster.Component(c.pod) == cluster.Etcd {
			return c.victim
		}
	}
	if members := e.componentPods(cluster.Etcd); len(members) > 0 {
		return cluster.Pod.Ref(members[0])
	}
	return ref{Kind: "Quorum", Name: "etcd"}
}

// ofOwnEtcd leaves out the complaints of applications, which may have an etcd of their own. Their clients of the
// Kubernetes API get the same words, and are claimed once the cause is certain.
func ofOwnEtcd(complaints []complaint) []complaint {
	return where(complaints, func(c complaint) bool {
		if c.pod == nil {
			return !cluster.Custom(c.victim)
		}
		return cluster.Component(c.pod) != ""
	})
}

// occasions counts the minutes in which there were complaints. One election makes many errors at once.
func occasions(complaints []complaint) int {
	timed := where(complaints, func(c complaint) bool { return !c.at.IsZero() })
	minutes := groupBy(timed, func(c complaint) int64 { return c.at.Truncate(time.Minute).Unix() })
	return len(minutes) + len(complaints) - len(timed)
}

func (e *exam) skipWithoutEtcdLogs() {
	members := e.componentPods(cluster.Etcd)
	hasLog := func(pod *corev1.Pod) bool { return len(e.logLines(pod)) > 0 }
	if len(members) > 0 && !slices.ContainsFunc(members, hasLog) {
		e.skip("the source lacks the logs of etcd")
	}
}

func (e *exam) etcdNoSpace() {
	e.skipWithoutEtcdLogs()
	complaints := e.complaintsOf(noSpaceWords)
	own := ofOwnEtcd(complaints)
	inOrder := slices.SortedStableFunc(slices.Values(own), func(a, b complaint) int { return a.at.Compare(b.at) })
	disarmed := len(own) > 0 && strings.Contains(inOrder[len(own)-1].text, "disarmed")
	if e.Etcd.OutOfSpace == "" && (len(own) == 0 || disarmed) {
		return
	}
	f := e.report(Critical, e.etcdSubject(own), "etcd has reached its space quota, and refuses all writes",
		"Take a snapshot. Then run `etcdctl compact`, `etcdctl defrag` on one member at a time, and "+
			"`etcdctl alarm disarm`. If the data itself is that large, delete objects or raise --quota-backend-bytes.")
	if e.Etcd.OutOfSpace != "" {
		f.Evidence = append(f.Evidence, shortPath(e.Etcd.OutOfSpace)+": it has the alarm NOSPACE")
	}
	e.claim(f, complaints)
	e.takeControlPlane(f)
}

// takeControlPlane adds the control plane's pods that fail. Each exits when it cannot renew its Lease.
func (e *exam) takeControlPlane(f *Finding) {
	failing := where(e.unexplained(e.pods), func(pod *corev1.Pod) bool { return cluster.Component(pod) != "" })
	e.citePods(f, failing, e.trouble)
	e.explain(f, failing...)
}

func tellsOfSlowness(c complaint) bool {
	if c.pod == nil || cluster.Component(c.pod) != cluster.Etcd {
		return false
	}
	if found := slowRequest.FindStringSubmatch(c.text); found != nil {
		took, _ := time.ParseDuration(found[1])
		return took >= time.Second
	}
	return slowDiskWords.MatchString(c.text)
}

func (e *exam) etcdSlow() {
	e.skipWithoutEtcdLogs()
	signs, stalls := where(e.complaints(), tellsOfSlowness), e.complaintsOf(stalledWords)
	// With a member down, requests time out because of that.
	members := e.componentPods(cluster.Etcd)
	stalled := occasions(ofOwnEtcd(stalls)) >= slowLines && every(members, cluster.Ready)
	if len(signs) < slowLines && !stalled || e.findingOfCheck("etcd-no-space") != nil {
		return
	}
	byMember := groupBy(signs, func(c complaint) ref { return c.victim })
	slices.SortStableFunc(byMember, func(a, b []complaint) int { return cmp.Compare(len(b), len(a)) })
	signs = slices.Concat(byMember...)
	f := e.report(Warning, e.etcdSubject(signs), "etcd is slow, and requests to it stall",
		"Check etcd's disk latency, its CPU and the network between its members. "+
			"The 99th percentile of etcd_disk_wal_fsync_duration_seconds should be under 10 ms.")
	if disk := where(signs, func(c complaint) bool { return slowDiskWords.MatchString(c.text) }); len(disk) > 0 {
		f.Summary = "etcd is slow, because its disk does not keep up"
		f.Remedy = "Give etcd a faster disk of its own, or stop what else uses that disk. " +
			"The 99th percentile of etcd_disk_wal_fsync_duration_seconds should be under 10 ms."
		signs = append(disk, signs...)
	}
	complaints := slices.Concat(signs, stalls, e.complaintsOf(lostLeaseWords))
	e.claim(f, complaints)
	if slices.ContainsFunc(complaints, func(c complaint) bool { return c.pod != nil && !cluster.Ready(c.pod) }) {
		f.atLeast(Critical)
		e.takeControlPlane(f)
	}
}

// lostLeaseWords are the last of a program that could not renew its Lease in time.
var lostLeaseWords = regexp.MustCompile(`(?i)leader ?election lost|failed to renew lease`)
