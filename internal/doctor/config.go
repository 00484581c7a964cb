package doctor

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
)

// Doctor reads no Secrets and no ConfigMaps, so it goes by the errors of the kubelet and the controllers.
var (
	notFoundWords = regexp.MustCompile(
		`(?i)\b(configmap|secret|serviceaccount|persistentvolumeclaim)s? "([^"]+)" not found`)
	noKeyWords   = regexp.MustCompile(`couldn't find key (\S+) in (ConfigMap|Secret) [^/ ]+/(\S+)`)
	noPullSecret = regexp.MustCompile(`Unable to retrieve some image pull secrets \(([^,)]+)`)
	noVolumeKey  = regexp.MustCompile(`volume "([^"]+)" : .*references non-existent (config|secret) key: (\S+)`)
)

var referableKinds = map[string]string{
	"configmap": "ConfigMap", "config": "ConfigMap", "secret": "Secret", "serviceaccount": "ServiceAccount",
	"persistentvolumeclaim": cluster.Claim.Kind,
}

// absence is an object that a pod needs, or with a key the part of it.
type absence struct {
	object ref
	key    string
}

// absenceIn reads a complaint. Its object has no name if the complaint is about something else, or no longer holds.
func absenceIn(c complaint) absence {
	named := func(kind, name string) ref {
		return ref{Kind: referableKinds[strings.ToLower(kind)], Namespace: c.victim.Namespace, Name: name}
	}
	pod := cmp.Or(c.pod, &corev1.Pod{})
	if found := noPullSecret.FindStringSubmatch(c.text); found != nil {
		if slices.ContainsFunc(cluster.Containers(pod), cluster.CannotPull) {
			return absence{object: named("secret", found[1])}
		}
		return absence{}
	}
	// An event outlasts its cause, and a program's log may tell of objects that it can do without.
	current := c.refusal || slices.ContainsFunc(cluster.Containers(pod), func(status corev1.ContainerStatus) bool {
		return status.State.Waiting != nil && status.State.Waiting.Message == c.text
	})
	if !current && (!cluster.WithoutSandbox(pod) || !strings.HasPrefix(c.text, "MountVolume")) {
		return absence{}
	}
	if found := notFoundWords.FindStringSubmatch(c.text); found != nil {
		return absence{object: named(found[1], found[2])}
	}
	if found := noKeyWords.FindStringSubmatch(c.text); found != nil {
		return absence{named(found[2], found[3]), found[1]}
	}
	if found := noVolumeKey.FindStringSubmatch(c.text); found != nil {
		return absence{named(found[2], sourceOfVolume(pod, found[1])), found[3]}
	}
	return absence{}
}

// sourceOfVolume is the name of the ConfigMap or Secret behind a volume, or else the volume's own.
func sourceOfVolume(pod *corev1.Pod, name string) string {
	for _, volume := range pod.Spec.Volumes {
		switch {
		case volume.Name != name:
		case volume.ConfigMap != nil:
			return volume.ConfigMap.Name
		case volume.Secret != nil:
			return volume.Secret.SecretName
		}
	}
	return name
}

func (e *exam) configMissing() {
	e.skipWithout(cluster.Event)
	complaints := e.unclaimed(e.complaints())
	for _, pod := range e.unexplained(e.pods) {
		if scheduled, stuck := cluster.Unschedulable(pod); stuck && notFoundWords.MatchString(scheduled.Message) {
			// The scheduler's word is current for as long as the pod has no node.
			c := complaint{victim: cluster.Pod.Ref(pod), pod: pod, text: scheduled.Message, refusal: true}
			complaints = append(complaints, c)
		}
	}
	complaints = where(complaints, func(c complaint) bool { return absenceIn(c).object.Name != "" })
	for _, alike := range groupBy(complaints, func(c complaint) ref { return absenceIn(c).object }) {
		missing := absenceIn(alike[0])
		f := e.report(Warning, missing.object, missing.object.String()+" does not exist",
			"Create it, or correct its name in the pod template. The pods then start by themselves.")
		if missing.key != "" {
			f.Summary = missing.object.String() + " has no key " + missing.key
			f.Remedy = "Add the key, or correct its name in the pod template. The pods then start by themselves."
		}
		victims := e.claim(f, alike)
		f.Summary += ", so " + namesOf(victims) + " cannot start"
		f.atLeast(e.severityFor(victims))
	}
}
