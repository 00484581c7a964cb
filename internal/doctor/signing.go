package doctor

import (
	"regexp"
	"slices"
	"strings"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
)

// approvalTime is far more than an approving or signing controller takes.
const approvalTime = time.Minute

type signingRequest = *certificatesv1.CertificateSigningRequest

// noKubeletCertificate is what a client gets from a kubelet that has no serving certificate.
var noKubeletCertificate = regexp.MustCompile(`:10250.*tls: internal error`)

func approved(request signingRequest) bool {
	for _, condition := range request.Status.Conditions {
		if condition.Type == certificatesv1.CertificateApproved {
			return true
		}
	}
	return false
}

// waitingRequests are those that are neither issued nor refused, and whose requester has got no certificate since.
func (e *exam) waitingRequests() []signingRequest {
	type requester struct{ user, signer string }
	lastIssued := map[requester]time.Time{}
	for _, r := range e.SigningRequests.All() {
		who := requester{r.Spec.Username, r.Spec.SignerName}
		if len(r.Status.Certificate) > 0 && r.CreationTimestamp.After(lastIssued[who]) {
			lastIssued[who] = r.CreationTimestamp.Time
		}
	}
	return where(e.SigningRequests.All(), func(r signingRequest) bool {
		open := len(r.Status.Conditions) == 0 || len(r.Status.Conditions) == 1 && approved(r)
		superseded := !r.CreationTimestamp.After(lastIssued[requester{r.Spec.Username, r.Spec.SignerName}])
		nodeGone := strings.HasPrefix(r.Spec.Username, nodeUser) && e.Nodes.Absent("", requestingNode(r))
		return open && len(r.Status.Certificate) == 0 && !superseded && !nodeGone
	})
}

const nodeUser = "system:node:"

func requestingNode(request signingRequest) string {
	return strings.TrimPrefix(request.Spec.Username, nodeUser)
}

func (e *exam) requestsPending() {
	type stage struct {
		signer   string
		approved bool
	}
	stageOf := func(r signingRequest) stage { return stage{r.Spec.SignerName, approved(r)} }
	for _, requests := range groupBy(e.waitingRequests(), stageOf) {
		slices.SortStableFunc(requests, func(a, b signingRequest) int {
			return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
		})
		if e.age(requests[0].CreationTimestamp) >= approvalTime {
			e.reportRequests(requests)
		}
	}
}

func (e *exam) reportRequests(requests []signingRequest) {
	oldest, signer := requests[0], requests[0].Spec.SignerName
	what := count(len(requests), "CertificateSigningRequest") + " for " + signer
	approve := "Check who asks for what in " + kubectl("", "get", "csr") +
		", and approve each that is right, as with " +
		kubectl("", "certificate", "approve", requests[len(requests)-1].Name) + "."
	// Kubernetes' own controller-manager approves and signs these.
	byControllerManager := approved(oldest) && strings.HasPrefix(signer, "kubernetes.io/") ||
		signer == certificatesv1.KubeAPIServerClientKubeletSignerName
	f := e.findingAbout(controllerManagerLease)
	if f == nil || !byControllerManager {
		f = e.report(Warning, cluster.SigningRequest.Ref(oldest), "Nothing approves "+what, approve)
	}
	switch own := f.Check == e.check; {
	case own && approved(oldest):
		f.Summary = "Nothing signs " + what + ", although they are approved"
		f.Remedy = "Run a signer for that name. For Kubernetes' own, give kube-controller-manager " +
			"--cluster-signing-cert-file and --cluster-signing-key-file."
	case own && signer == certificatesv1.KubeletServingSignerName:
		f.Summary += ", so `kubectl logs`, `kubectl exec` and metrics fail on those nodes"
		f.Remedy += " Kubernetes never approves these by itself, so install an approver to keep them renewed."
	case own && signer == certificatesv1.KubeAPIServerClientKubeletSignerName:
		f.Severity, f.Summary = Critical, f.Summary+", so those kubelets cannot join or renew their credentials"
	}
	for at, request := range requests {
		f.affects(cluster.SigningRequest.Ref(request))
		if at < fewLines {
			waited := request.Spec.Username + " has waited" + e.lasted(request.CreationTimestamp)
			e.cite(f, cluster.SigningRequest.Ref(request), waited)
		}
	}
	switch signer {
	case certificatesv1.KubeletServingSignerName:
		e.takeKubeletClients(f)
	case certificatesv1.KubeAPIServerClientKubeletSignerName:
		e.takeLockedOutNodes(f)
	}
}

// takeKubeletClients adds the pods that cannot reach the kubelets. A metrics server stays unready until it has.
func (e *exam) takeKubeletClients(f *Finding) {
	e.claim(f, e.unclaimed(e.complaintsOf(noKubeletCertificate)))
	for _, pod := range e.unexplained(e.pods) {
		scrapes := slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
			return strings.Contains(words(c), "--kubelet-") || strings.Contains(c.Image, "metrics-server")
		})
		if scrapes && pod.Status.Phase == corev1.PodRunning && !failing(pod) {
			e.cite(f, cluster.Pod.Ref(pod), "it reads from the kubelets, and "+e.trouble(pod))
			e.explainWorkloads(f, pod)
		}
	}
}

// lockedOutNodes are the silent nodes that have long waited for a client certificate. A request of a bootstrap user
// names no node, and may be a new machine's.
func (e *exam) lockedOutNodes() []*corev1.Node {
	waiting := map[string]bool{}
	for _, request := range e.waitingRequests() {
		forClient := request.Spec.SignerName == certificatesv1.KubeAPIServerClientKubeletSignerName
		if forClient && e.age(request.CreationTimestamp) >= approvalTime {
			waiting[requestingNode(request)] = true
		}
	}
	return where(e.Nodes.All(), func(node *corev1.Node) bool {
		return waiting[node.Name] && cluster.NodeReadiness(node).Status == corev1.ConditionUnknown
	})
}

func (e *exam) takeLockedOutNodes(f *Finding) {
	for _, node := range e.lockedOutNodes() {
		if e.lostNodes[node.Name] == nil {
			e.cite(f, cluster.Node.Ref(node),
				"it has been silent"+e.lasted(cluster.NodeReadiness(node).LastTransitionTime))
			f.affects(cluster.Node.Ref(node))
			e.explain(f, e.strandedOn(node)...)
			e.lostNodes[node.Name] = f
		}
	}
}
