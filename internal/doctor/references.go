package doctor

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

var (
	// A bare word is a host only with a port after it, or a scheme or a lookup before it.
	hostWords = regexp.MustCompile(`(//|@|lookup |nslookup |host[= ]|address '|nc (?:-\w+ \d* ?)*)?` +
		`([a-z0-9][-a-z0-9]*(?:\.[a-z0-9][-a-z0-9]*)*)(:\d{2,5}\b)?`)
	hostName = regexp.MustCompile(`HOST|ADDR|SERVER|SERVICE|ENDPOINT|URL`)
)

// reference is a Service that a pod names, and where it does.
type reference struct {
	service *corev1.Service
	in      string
}

// references finds the Services in a pod's arguments, environment and last words.
func (e *exam) references(pod *corev1.Pod, byAddress map[string]*corev1.Service) (found []reference) {
	scan := func(in, text string) {
		for _, match := range hostWords.FindAllStringSubmatch(text, -1) {
			service := byAddress[match[2]]
			if service == nil && (match[1] != "" || match[3] != "" || strings.Contains(match[2], ".svc")) {
				service = e.resolve(pod.Namespace, match[2])
			}
			if service != nil && !slices.ContainsFunc(found, func(r reference) bool { return r.service == service }) {
				found = append(found, reference{service, in})
			}
		}
	}
	for _, line := range e.logLines(pod) {
		scan("log", line.Text)
	}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		scan("arguments", words(container))
		for _, variable := range container.Env {
			scan("environment", variable.Value)
			if hostName.MatchString(variable.Name) {
				scan("environment", "//"+variable.Value)
			}
		}
	}
	return found
}

// resolve follows cluster DNS: SERVICE, SERVICE.NAMESPACE, or either after the name of one of its pods.
func (e *exam) resolve(namespace, host string) *corev1.Service {
	host, _, _ = strings.Cut(host, ".svc")
	switch labels := strings.Split(host, "."); len(labels) {
	case 1:
		return e.Services.Get(namespace, labels[0])
	case 2:
		if service := e.Services.Get(labels[1], labels[0]); service != nil {
			return service
		}
		return e.Services.Get(namespace, labels[1])
	case 3:
		return e.Services.Get(labels[2], labels[1])
	}
	return nil
}
