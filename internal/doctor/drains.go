package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/drain/classify"
	"github.com/garboard/garboard/internal/plaintext"
)

func (e *exam) podOf(b v1alpha1.Blocker) *corev1.Pod {
	namespace, name, _ := strings.Cut(b.Pod, "/")
	return e.Pods.Get(namespace, name)
}

// blockersOf are those that waiting cannot cure, for a drain that may evict any pod, as an upgrade's does.
func (e *exam) blockersOf(node string) []v1alpha1.Blocker {
	spec := v1alpha1.NodeDrainSpec{Node: node, Force: true, DeleteEmptyDirData: true, LeaveReturning: true}
	assessment := classify.Assess(e.Snapshot, classify.Request{NodeDrainSpec: spec}, classify.History{HasTurn: true})
	return where(assessment.Blockers, func(b v1alpha1.Blocker) bool {
		pod := e.podOf(b)
		explained := pod != nil && e.explained[pod] != nil
		recent := b.Class == classify.ReplacementUnschedulable && e.age(b.Since) <= passing
		return !b.WaitingCanHelp && !explained && !recent
	})
}

// causeOf is what a blocker is about: the pod for one that is stuck, and else what refuses it.
func (e *exam) causeOf(b v1alpha1.Blocker) ref {
	if pod := e.podOf(b); pod != nil && pod.DeletionTimestamp != nil {
		return cluster.Pod.Ref(pod)
	}
	return b.Object
}

// alike is the same for the blockers of one cause.
func (e *exam) alike(b v1alpha1.Blocker) string {
	if pod := e.podOf(b); b.Class == classify.Finalizer && pod != nil {
		return fmt.Sprint(b.Class, pod.Finalizers)
	}
	return b.Class + b.Object.String()
}

// findingBehind returns the finding that a blocker's cause already has, or nil.
func (e *exam) findingBehind(cause ref) *Finding {
	own := e.firstFinding(func(f *Finding) bool { return f.Check == e.check && *f.Subject == cause })
	switch {
	case own != nil || e.options.Node != "":
		return own
	case cluster.Pod.Is(cause):
		return e.explained[e.Pods.Get(cause.Namespace, cause.Name)]
	case cluster.MutatingWebhook.Is(cause) || cluster.ValidatingWebhook.Is(cause):
		return e.findingAbout(cause)
	}
	return nil
}

// reportBlockers makes one finding of each cause. A cause that holds several nodes is still one.
func (e *exam) reportBlockers(severity Severity, blockers []v1alpha1.Blocker, lead string) (findings []*Finding) {
	for _, same := range groupBy(blockers, e.alike) {
		first, cause := same[0], e.causeOf(same[0])
		f := e.findingBehind(cause)
		if f == nil {
			held := andOthers(cmp.Or(first.Pod, first.Object.String()), len(same)-1, "other")
			f = e.report(severity, cause, lead+held+": "+plaintext.Shorten(first.Message, 300), "")
		}
		f.atLeast(severity)
		if next := sentence(first.NextStep); f.Check == e.check && !strings.Contains(f.Remedy, next) {
			f.Remedy = strings.TrimSpace(f.Remedy + " " + next)
		}
		e.citeBlockers(f, same)
		if pod := e.podOf(first); pod != nil && pod.DeletionTimestamp != nil && first.Object.Kind == cluster.Node.Kind {
			e.citeKubelet(f, pod)
		}
		if pod := e.podOf(first); pod != nil && hasFlagsWithoutCommand(f.Remedy) {
			f.Remedy += " Give such flags to `" + plaintext.Command("garboard", "drain", pod.Spec.NodeName) + "`."
		}
		f.leadsTo(1, first.Class)
		findings = append(findings, f)
	}
	return findings
}

// citeBlockers adds blockers to a finding as evidence, and their pods as symptoms.
func (e *exam) citeBlockers(f *Finding, blockers []v1alpha1.Blocker) {
	for at, b := range blockers {
		pod := e.podOf(b)
		if pod == nil {
			e.cite(f, b.Object, b.Class+": "+b.Message)
			continue
		}
		e.explain(f, pod)
		for _, budget := range e.Budgets.In(pod.Namespace) {
			if pod.DeletionTimestamp == nil && cluster.Selects(budget.Spec.Selector, pod.Labels) {
				f.affects(cluster.Budget.Ref(budget))
			}
		}
		if at < fewLines {
			e.cite(f, cluster.Pod.Ref(pod), b.Class+e.lasted(b.Since)+": "+b.Message)
		}
		if b.Object.Kind != cluster.Pod.Kind {
			continue
		}
		if other := e.Pods.Get(b.Object.Namespace, b.Object.Name); other != nil {
			e.explain(f, other)
		}
	}
}

// hasFlagsWithoutCommand says whether advice quotes flags of garboard drain without naming that command.
// It reads the text, because a Blocker has its next step in no other form.
func hasFlagsWithoutCommand(advice string) bool {
	return strings.Contains(advice, "`--") && !strings.Contains(advice, "`garboard drain ")
}

func sentence(text string) string {
	if text == "" {
		return ""
	}
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

// mentions says whether a line of a kubelet's log is about a pod.
func mentions(line string, pod *corev1.Pod) bool {
	if pod.UID != "" && strings.Contains(line, string(pod.UID)) {
		return true
	}
	// A line with another UID is about an earlier pod of the same name.
	return strings.Contains(line, cluster.Key(pod)) && !strings.Contains(line, "podUID=")
}

func (e *exam) citeKubelet(f *Finding, pod *corev1.Pod) {
	for _, node := range []string{pod.Spec.NodeName, ""} {
		log := e.KubeletLogs[node]
		lines := where(strings.Split(log.Text, "\n"), func(line string) bool { return mentions(line, pod) })
		if len(lines) > 0 {
			f.Evidence = append(f.Evidence, shortPath(log.File)+": "+plaintext.Clip(lines[len(lines)-1], 800))
			return
		}
	}
	if log, taken := e.KubeletLogs[pod.Spec.NodeName]; taken {
		f.Evidence = append(f.Evidence, shortPath(log.File)+": the kubelet has logged no failure to stop it")
		return
	}
	gather := plaintext.Command("garboard", "gather", "--node", pod.Spec.NodeName)
	f.Remedy += " Save the kubelet's log first, with `" + gather + "`."
}

func (e *exam) drainBlocked() {
	if why := e.lacks(cluster.Budget); why != "" {
		e.skip("PodDisruptionBudgets were not looked at: " + why)
	}
	if e.options.Node != "" {
		e.predictDrain(e.options.Node)
		return
	}
	for _, node := range e.Nodes.All() {
		if !leaving(node) {
			continue
		}
		for _, f := range e.reportBlockers(Warning, e.blockersOf(node.Name), "The drain of "+node.Name+" is held by ") {
			f.affects(cluster.Node.Ref(node))
			f.leadsTo(2, node.Name+" cannot be drained")
		}
		e.reportUndisruptable(node)
	}
}

// predictDrain answers as garboard drain --dry-run would.
func (e *exam) predictDrain(node string) {
	if !e.Pods.Full("") {
		e.skip("only the pods of the namespaces in the source were looked at")
	}
	request := classify.Request{NodeDrainSpec: v1alpha1.NodeDrainSpec{Node: node}}
	outcome := classify.NewPredictor(e.Snapshot).Predict(request, classify.History{})
	hopeless := func(b v1alpha1.Blocker) bool { return !b.WaitingCanHelp }
	// A missing consent is the same for every pod that needs it.
	for at, b := range outcome.Blockers {
		if b.Class == classify.BarePod || b.Class == classify.EmptyDirData {
			first := slices.IndexFunc(outcome.Blockers, func(o v1alpha1.Blocker) bool { return o.Class == b.Class })
			outcome.Blockers[at].Object = outcome.Blockers[first].Object
		}
	}
	found := e.reportBlockers(Warning, where(outcome.Blockers, hopeless), "A drain of "+node+" would be held by ")
	// What consent would uncover is in the way too.
	e.explained = map[*corev1.Pod]*Finding{}
	behind := where(e.blockersOf(node), func(b v1alpha1.Blocker) bool {
		return !slices.ContainsFunc(outcome.Blockers, func(said v1alpha1.Blocker) bool {
			return said.Pod == b.Pod && said.Class == b.Class
		})
	})
	found = append(found, e.reportBlockers(Warning, behind, "A drain of "+node+" would be held by ")...)
	temporary := slices.DeleteFunc(outcome.Blockers, hopeless)
	found = append(found, e.reportBlockers(Info, temporary, "A drain of "+node+" would wait for ")...)
	for _, f := range found {
		f.affects(cluster.Node.Named("", node))
	}
}

func (e *exam) podStuckTerminating() {
	var (
		stuck  []v1alpha1.Blocker
		ending []string
	)
	for _, pod := range e.pods {
		if cluster.Overdue(pod, e.Now) && e.explained[pod] == nil {
			stuck = append(stuck, classify.WhyItStays(e.Snapshot, pod))
		} else if pod.DeletionTimestamp != nil && e.explained[pod] == nil {
			ending = append(ending, cluster.Key(pod))
		}
	}
	if e.TimeRough && len(ending) > 0 {
		e.skip("the source has no collection time, to tell whether these are overdue: " + plaintext.Some(ending))
	}
	e.reportBlockers(Warning, stuck, "Stuck terminating: ")
}

func (e *exam) budgetNeverAllows() {
	// A pod that nothing makes again while its node is away is missing from the count, and comes back.
	nodeAway := !every(e.Nodes.All(), schedulable)
	for _, budget := range e.Budgets.All() {
		if budget.Status.DisruptionsAllowed != 0 {
			continue
		}
		a, subject := classify.NewAccount(e.Snapshot, budget), cluster.Budget.Ref(budget)
		if len(a.Pods()) == 0 || !a.NeverAllows() || e.singleNode() || e.findingAbout(subject) != nil {
			continue
		}
		// An operator lifts its budget when a drain needs that.
		if _, managed := a.Manager(a.Pods()[0]); managed {
			continue
		}
		counted := e.WorkloadOf(a.Pods()[0]).Replicas == 0 && budget.Spec.MaxUnavailable == nil
		if counted && (nodeAway || len(staying(a.Pods())) < len(a.Pods()) || !e.Pods.Full(budget.Namespace)) {
			continue
		}
		wanted, _ := a.Wanted()
		summary := fmt.Sprintf("%s never allows an eviction, so every drain of its pods' nodes will hang", subject)
		remedy := "Run more replicas, or relax it with " + kubectl(budget.Namespace, "edit", "pdb", budget.Name) + "."
		f := e.report(Warning, subject, summary, remedy)
		e.cite(f, subject, fmt.Sprintf("it has %s for %s", a.Terms(), count(int(max(wanted, 1)), "pod")))
		if ofOpenShift(budget.Namespace) {
			f.Severity, f.Remedy = Info, "One of OpenShift's operators manages it, and would undo a change."
		}
		for _, pod := range a.Pods() {
			f.affects(cluster.Pod.Ref(pod))
		}
	}
}
