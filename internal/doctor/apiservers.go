package doctor

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

func (e *exam) lateConnections() {
	events := where(e.Events.All(), func(event *corev1.Event) bool { return event.Reason == "LateConnections" })
	if why := e.lacks(cluster.Event); why != "" && len(e.LateConnections) == 0 {
		e.skip(why)
	}
	if len(events)+len(e.LateConnections) == 0 {
		return
	}
	summary := "API servers got new connections very late in their shutdown, " +
		"which is a sign, not a proof, of a wrong load balancer check"
	remedy := "Have the load balancer check HTTPS /readyz, and notice a failure within 30 s."
	f := e.report(Warning, kubernetesService, summary, remedy)
	for at, event := range events {
		server := event.InvolvedObject
		f.affects(ref{Kind: server.Kind, Namespace: server.Namespace, Name: server.Name})
		if at < fewLines {
			e.cite(f, cluster.Event.Ref(event), event.Message)
		}
	}
	for _, log := range e.LateConnections {
		lines := strings.Split(log.Text, "\n")
		last := plaintext.Clip(lines[len(lines)-1], 400)
		evidence := fmt.Sprintf("%s: %s, the last: %s", log.File, count(len(lines), "such request"), last)
		f.Evidence = append(f.Evidence, evidence)
	}
}

var (
	shutdownDelay = regexp.MustCompile(`--shutdown-delay-duration[= ]["']?0*\.?0*[1-9$]`)
	// Such a server has its flags in a file, which is not at hand.
	configuredElsewhere = regexp.MustCompile(`--(openshift-config|config)[= ]`)
)

func apiServer(pod *corev1.Pod) (arguments string, is bool) {
	for _, container := range pod.Spec.Containers {
		line := slices.Concat(container.Command, container.Args)
		if len(line) > 0 && (path.Base(line[0]) == "kube-apiserver" || container.Name == "kube-apiserver") {
			return words(container), true
		}
	}
	return "", false
}

func (e *exam) noShutdownDelay() {
	servers := where(e.pods, func(pod *corev1.Pod) bool {
		_, is := apiServer(pod)
		return is && !cluster.Finished(pod)
	})
	if len(servers) == 0 {
		e.skip("no API server runs as a pod in the source")
	}
	for _, together := range groupBy(servers, e.family) {
		abrupt := where(together, func(pod *corev1.Pod) bool {
			arguments, _ := apiServer(pod)
			if configuredElsewhere.MatchString(arguments) && pod == together[0] {
				e.skip("the API servers in " + pod.Namespace + " have their flags in a file")
			}
			return !shutdownDelay.MatchString(arguments) && !configuredElsewhere.MatchString(arguments)
		})
		// A lone server has no other to hand its clients to.
		if len(together) < 2 || len(abrupt) == 0 {
			continue
		}
		summary := fmt.Sprintf("%d of %d API servers stop listening at once, "+
			"so each restart refuses connections until the load balancer notices", len(abrupt), len(together))
		remedy := "Set --shutdown-delay-duration above the time that the load balancer takes " +
			"to notice a failing /readyz, and the pod's grace period above that."
		f := e.report(Info, e.of[abrupt[0]].ref, summary, remedy)
		e.citePods(f, abrupt, func(*corev1.Pod) string { return "--shutdown-delay-duration is missing or 0" })
		for _, pod := range abrupt {
			f.affects(cluster.Pod.Ref(pod))
		}
	}
}
