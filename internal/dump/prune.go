package dump

import (
	"bytes"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
)

// Parsing YAML is most of the cost of a dump, and half of a pod's lines are in fields that cluster.Trim drops.
var (
	unreadInPods = []string{
		"managedFields", "volumeMounts", "securityContext", "livenessProbe", "startupProbe", "lifecycle", "limits",
		"sources", "items", "terminationMessagePath", "terminationMessagePolicy", "imagePullPolicy", "imageID",
		"allocatedResources", "containerID", "started", "lastProbeTime", "startTime", "hostIP", "hostIPs", "qosClass",
		"dnsPolicy", "enableServiceLinks", "preemptionPolicy", "serviceAccount", "serviceAccountName",
		"imagePullSecrets", "defaultMode", "protocol", "failureThreshold", "successThreshold", "periodSeconds",
		"timeoutSeconds", "initialDelaySeconds", "valueFrom", "blockOwnerDeletion",
	}
	unreadInTemplates = []string{
		"managedFields", "containers", "initContainers", "volumes", "tolerations", "affinity", "securityContext",
		"imagePullSecrets", "nodeSelector", "dnsPolicy", "hostNetwork", "priorityClassName", "restartPolicy",
		"schedulerName", "serviceAccount", "serviceAccountName", "terminationGracePeriodSeconds",
	}
	unreadInEvents = []string{
		"managedFields", "firstTimestamp", "reportingComponent", "reportingInstance", "component",
	}
	unreadInWorkloads = append([]string{"annotations"}, unreadInTemplates...)
	unreadFields      = map[*cluster.Kind][]string{
		cluster.Pod:            unreadInPods,
		cluster.Node:           {"managedFields", "images", "capacity"},
		cluster.SigningRequest: {"managedFields", "request"},
		cluster.Event:          unreadInEvents,
		cluster.EndpointSlice:  {"managedFields", "ports", "addresses", "annotations"},
		cluster.Service:        {"managedFields", "annotations"},
		cluster.Namespace:      {"managedFields", "annotations"},
		cluster.AggregatedAPI:  {"managedFields"},
		cluster.Definition:     {"managedFields", "schema", "additionalPrinterColumns"},
		cluster.Deployment:     unreadInWorkloads,
		cluster.ReplicaSet:     unreadInWorkloads,
		cluster.StatefulSet:    unreadInWorkloads,
		cluster.DaemonSet:      unreadInWorkloads,
		cluster.Job:            unreadInTemplates,
		cluster.CronJob:        unreadInTemplates,
	}
	// Under these, users choose the words.
	freeFields = []string{
		"labels", "annotations", "nodeSelector", "selector", "matchLabels", "command", "args", "options",
		"volumeAttributes", "message", "value",
	}
)

// continues says whether a line, given as its indent and the rest, belongs to the field at a depth.
func continues(depth, indent int, rest []byte) bool {
	if indent > depth || indent == depth && bytes.HasPrefix(rest, []byte("- ")) {
		return true
	}
	return len(bytes.TrimSpace(rest)) == 0 || rest[0] == '#'
}

// prune leaves the values of fields out of block-style YAML, by indentation.
// The first key of a mapping stays, as null, so that the mapping does.
func prune(text []byte, fields []string) []byte {
	if len(fields) == 0 {
		return text
	}
	pruned := make([]byte, 0, len(text))
	// depth is that of the field whose lines are passing, if any.
	depth, keep := -1, true
	// lastKey is the depth of the last key that was looked at.
	lastKey := -1
	for line := range bytes.Lines(text) {
		rest := bytes.TrimLeft(line, " ")
		indent := len(line) - len(rest)
		inside := depth >= 0 && continues(depth, indent, rest)
		if !inside {
			rest = bytes.TrimLeft(rest, "- ")
			key, _, isField := bytes.Cut(rest, []byte(":"))
			depth, keep = len(line)-len(rest), !isField || !slices.Contains(fields, string(key))
			if first := depth > indent || depth > lastKey; first && !keep {
				pruned = append(append(pruned, line[:depth+len(key)+1]...), '\n')
			}
			if isField {
				lastKey = depth
			}
			if keep && (!isField || !slices.Contains(freeFields, string(key))) {
				depth = -1
			}
		}
		if keep {
			pruned = append(pruned, line...)
		}
	}
	return pruned
}

// pruneAnnotations empties the long annotations that cluster.Trim drops.
func pruneAnnotations(text []byte) []byte {
	text = emptyField(text, corev1.LastAppliedConfigAnnotation)
	if bytes.Contains(text, []byte(cluster.AnnotationNetworkStatus+": ")) {
		text = emptyField(text, cluster.AnnotationOldNetworkStatus)
	}
	return text
}

// emptyField leaves out the value of the first field that has a key and a line of its own.
func emptyField(text []byte, key string) []byte {
	before, rest, found := bytes.Cut(text, []byte(key+": "))
	indent := before[bytes.LastIndexByte(before, '\n')+1:]
	if !found || len(bytes.TrimLeft(indent, " ")) > 0 {
		return text
	}
	_, rest, _ = bytes.Cut(rest, []byte("\n"))
	for line := range bytes.Lines(rest) {
		words := bytes.TrimLeft(line, " ")
		if !continues(len(indent), len(line)-len(words), words) {
			break
		}
		rest = rest[len(line):]
	}
	return slices.Concat(before, []byte(key+":\n"), rest)
}
