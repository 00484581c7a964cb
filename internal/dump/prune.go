package dump

import (
	"bytes"
	"slices"

	"github.com/garboard/garboard/internal/cluster"
)

// Parsing YAML is most of the cost of a dump, and half of a pod's lines are in fields that cluster.Trim drops.
var (
	unreadInPods = []string{
		"managedFields", "volumeMounts", "securityContext", "livenessProbe", "startupProbe", "lifecycle", "limits",
		"sources", "items", "terminationMessagePath", "terminationMessagePolicy", "imagePullPolicy", "imageID",
		"allocatedResources",
	}
	unreadInTemplates = []string{
		"managedFields", "containers", "initContainers", "volumes", "tolerations", "affinity", "securityContext",
		"imagePullSecrets",
	}
	unreadFields = map[*cluster.Kind][]string{
		cluster.Pod:         unreadInPods,
		cluster.Node:        {"managedFields", "images", "capacity"},
		cluster.Deployment:  unreadInTemplates,
		cluster.ReplicaSet:  unreadInTemplates,
		cluster.StatefulSet: unreadInTemplates,
		cluster.DaemonSet:   unreadInTemplates,
		cluster.Job:         unreadInTemplates,
		cluster.CronJob:     unreadInTemplates,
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
// A key stays, as null, so that its parent does.
func prune(text []byte, fields []string) []byte {
	if len(fields) == 0 {
		return text
	}
	pruned := make([]byte, 0, len(text))
	// depth is that of the field whose lines are passing, if any.
	depth, keep := -1, true
	for line := range bytes.Lines(text) {
		rest := bytes.TrimLeft(line, " ")
		indent := len(line) - len(rest)
		inside := depth >= 0 && continues(depth, indent, rest)
		if !inside {
			rest = bytes.TrimLeft(rest, "- ")
			key, _, isField := bytes.Cut(rest, []byte(":"))
			depth, keep = len(line)-len(rest), !isField || !slices.Contains(fields, string(key))
			if !keep {
				pruned = append(append(pruned, line[:depth+len(key)+1]...), '\n')
			} else if !isField || !slices.Contains(freeFields, string(key)) {
				depth = -1
			}
		}
		if keep {
			pruned = append(pruned, line...)
		}
	}
	return pruned
}
