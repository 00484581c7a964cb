package classify

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

// Assessment is how a drain stands.
type Assessment struct {
	Tasks []Task
	// Blockers has all that holds a pod, or is expected to. Those that waiting cannot cure are first.
	Blockers  []Blocker
	Leftovers []Blocker
	Skipped   []string
	// Stuck are the pods that a kubelet which seems well has failed to end.
	Stuck []*corev1.Pod
	// NeedsConsent means that a pod may not be evicted as the request stands.
	NeedsConsent bool
	// NeedsTurn means that the node holds a member of a quorum, which would let its drain begin.
	NeedsTurn bool
	// Over means that there is no longer a cordoned node to drain.
	Over bool
}

// Done says whether nothing is left to do or to wait for.
func (a Assessment) Done() bool { return len(a.Tasks) == 0 && len(a.Blockers) == 0 && !a.NeedsTurn }

// Hopeless says whether there is a blocker that waiting cannot cure.
func (a Assessment) Hopeless() bool { return len(a.Blockers) > 0 && !a.Blockers[0].WaitingCanHelp }

// judge assesses one node.
type judge struct {
	*cluster.Snapshot
	Assessment
	request Request
	history History
	node    *corev1.Node
	budgets *ledger
	hooks   []cluster.Webhook
	// predicting also counts what will only show once pods have been evicted.
	predicting bool
	// drainedBefore are the quorum members that a predicted drain has taken out.
	drainedBefore []string
}

// Plan classifies every pod of a node, and says what to do next.
func Plan(s *cluster.Snapshot, request Request, history History) Assessment {
	return newJudge(s, request, history, newLedger(s)).assess()
}

// Assess is Plan for a caller that only reports. Its next steps name flags, and it has no verdict.
func Assess(s *cluster.Snapshot, request Request, history History) v1alpha1.DrainOutcome {
	a := Plan(s, request, history)
	return Outcome{Blockers: a.Blockers, Leftovers: a.Leftovers, Skipped: a.Skipped}.Render(Flags)
}

func newJudge(s *cluster.Snapshot, request Request, history History, budgets *ledger) *judge {
	return &judge{
		Snapshot: s, request: request, history: history, budgets: budgets,
		node: s.Nodes.Get("", request.Node), hooks: s.Webhooks(),
	}
}

func (j *judge) assess() Assessment {
	if over := j.nodeOver(); over != nil {
		return Assessment{Over: true, Blockers: []Blocker{*over}}
	}
	var waves [3][]*corev1.Pod
	for _, pod := range j.podsToGo() {
		wave, _ := j.wave(pod)
		waves[wave] = append(waves[wave], pod)
	}
	for _, wave := range waves {
		earlierRemain := !j.Done() && !j.predicting
		for _, pod := range wave {
			j.judgePod(pod, earlierRemain)
		}
	}
	if j.Done() {
		j.judgeAttachments()
	}
	j.timeOperators()
	j.judgeQuorums()
	slices.SortStableFunc(j.Blockers, func(a, b Blocker) int { return cmp.Compare(rank(a), rank(b)) })
	return j.Assessment
}

func rank(b Blocker) int {
	switch {
	case !b.WaitingCanHelp:
		return 0
	case Routine(b):
		return 2
	}
	return 1
}

// Routine says whether a blocker is one that every drain passes through.
func Routine(b Blocker) bool {
	return b.Class == ShuttingDown || b.Class == GoesLast || b.Class == EvictionPending
}

func (j *judge) nodeOver() *Blocker {
	over := Blocker{Object: j.nodeRef()}
	switch {
	case j.history.NodeUID == "":
		return nil
	case j.node == nil || j.node.UID != j.history.NodeUID:
		over.Class = NodeDeleted
		over.Message = "the Node was deleted during the drain, which does not prove that its machine is off"
		over.Next = Say("make sure that the machine is off; Kubernetes removes its pods within about a minute")
	case !j.node.Spec.Unschedulable:
		over.Class, over.Message = Uncordoned, "someone uncordoned the node during the drain"
		over.Next = Say("find out who or what, in the audit log, and drain again")
	default:
		return nil
	}
	return &over
}

func (j *judge) nodeRef() v1alpha1.ObjectRef { return cluster.Node.Named("", j.request.Node) }

// PodsToGo are those that a drain of a node must get rid of.
func PodsToGo(s *cluster.Snapshot, request Request) []*corev1.Pod {
	return (&judge{Snapshot: s, request: request}).podsToGo()
}

// podsToGo notes those that belong to the node as skipped.
func (j *judge) podsToGo() (pods []*corev1.Pod) {
	selector, err := labels.Parse(j.request.PodSelector)
	for _, pod := range j.PodsOn(j.request.Node) {
		switch {
		case err == nil && !selector.Matches(labels.Set(pod.Labels)):
		case cluster.Mirror(pod),
			j.daemon(pod) && !j.request.RefuseDaemonSets,
			j.request.SelfStays && cluster.Key(pod) == j.request.Self:
			j.Skipped = append(j.Skipped, cluster.Key(pod))
		default:
			pods = append(pods, pod)
		}
	}
	return pods
}

// daemon is false once the DaemonSet is known to be gone.
func (j *judge) daemon(pod *corev1.Pod) bool {
	owner := cluster.DaemonSet.Controller(pod)
	return owner != nil && !cluster.Finished(pod) && !j.DaemonSets.Absent(pod.Namespace, owner.Name)
}

func (j *judge) judgePod(pod *corev1.Pod, earlierRemain bool) {
	past := j.history.Pods[pod.UID]
	if back := j.returning(pod); back != nil && pod.DeletionTimestamp == nil {
		j.hold(pod, *back, j.request.LeaveReturning)
		return
	}
	if pod.DeletionTimestamp != nil {
		j.judgeTerminating(pod)
		return
	}
	if past.Accepted {
		j.hold(pod, shuttingDown(pod), false)
		return
	}
	if needed := j.consentsNeeded(pod); len(needed) > 0 {
		j.NeedsConsent = true
		for _, one := range needed {
			j.hold(pod, one, false)
		}
		if !j.daemon(pod) && !j.bypasses(pod) {
			j.holdAlso(pod, j.expectedRefusals(pod))
		}
		return
	}
	if earlierRemain {
		_, why := j.wave(pod)
		j.hold(pod, Blocker{
			Class: GoesLast, Object: cluster.Pod.Ref(pod), WaitingCanHelp: true,
			Message: "it goes after the other pods, since " + why,
			Next:    Say("resolve the other blockers"),
		}, false)
		return
	}
	j.judgeEviction(pod, past.Refusal)
}

// bypasses says whether there is consent to delete a pod in place of evicting it.
func (j *judge) bypasses(pod *corev1.Pod) bool {
	return j.request.DisableEviction && j.request.ConsentCovers(pod)
}

func (j *judge) judgeEviction(pod *corev1.Pod, refusal *Refusal) {
	task, expected := Task{Action: Evict, Pod: pod}, j.expectedRefusals(pod)
	if len(expected) > 0 {
		task.Against = new(expected[0])
		task.Against.Pod = cluster.Key(pod)
	}
	first := task.Against
	if j.bypasses(pod) {
		task.Action, first, expected = Delete, nil, nil
	}
	if refusal != nil {
		first = j.explain(pod, *refusal, expected)
	}
	j.Tasks = append(j.Tasks, task)
	if first != nil {
		j.hold(pod, *first, false)
		j.holdAlso(pod, expected)
	}
	if j.unreachable() && !cluster.Finished(pod) {
		silent := j.onUnreachableNode(pod)
		silent.WaitingCanHelp = silent.WaitingCanHelp || j.willBeOverridden(pod)
		j.hold(pod, silent, false)
	}
}

// expectedRefusals are in the Eviction API's order: admission, and then the budgets.
func (j *judge) expectedRefusals(pod *corev1.Pod) []Blocker {
	if refused := j.namespaceTerminating(pod); refused != nil {
		return []Blocker{*refused}
	}
	refusals := j.webhooksDown(pod)
	if refused := j.budgetRefusal(pod); refused != nil {
		refusals = append(refusals, *refused)
	}
	return refusals
}

// holdAlso adds what a pod would meet after its first blocker. The ordinary wait for a replacement is left out.
func (j *judge) holdAlso(pod *corev1.Pod, more []Blocker) {
	for _, b := range more {
		named := slices.ContainsFunc(j.Blockers, func(said Blocker) bool {
			return said.Pod == cluster.Key(pod) && said.Class == b.Class && said.Object == b.Object
		})
		if !named && b.Class != BudgetInUse {
			j.hold(pod, b, false)
		}
	}
}

func (j *judge) hold(pod *corev1.Pod, b Blocker, left bool) {
	if pod != nil {
		b.Pod = cluster.Key(pod)
	}
	if left {
		j.Leftovers = append(j.Leftovers, b)
	} else {
		j.Blockers = append(j.Blockers, b)
	}
}

func (j *judge) age(since metav1.Time) time.Duration { return j.Now.Sub(since.Time) }

var kubectl = plaintext.Kubectl

// only narrows a consent to one pod.
func only(pod *corev1.Pod) []string { return []string{cluster.Key(pod)} }
