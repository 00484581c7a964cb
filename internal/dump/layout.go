package dump

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/garboard/garboard/internal/cluster"
)

// The kinds of dump.
const (
	mustGather    = "must-gather"
	supportBundle = "support bundle"
	insights      = "Insights archive"
	clusterInfo   = "kubectl cluster-info dump"
	kubectlGet    = "kubectl get output"
)

type role int

const (
	// unknown is a file that only its content can tell about.
	unknown role = iota
	unneeded
	// list has all of a kind in a namespace, and single one object that a list may have too.
	list
	single
	containerLog
	markedLogs
	kubeletLog
	terminationLog
	// note is a small file about the dump, such as its time.
	note
)

// place is a file's part in a dump, as far as its path tells.
type place struct {
	role   role
	layout string
	kind   *cluster.Kind
	// For a log, name is its pod's or node's.
	namespace, name, container string
	previous                   bool
	// whole means that the singles of its folder are all that there are.
	whole bool
}

// locate looks at the end of a path, since a dump may lie anywhere and a user may name any folder of it.
func locate(name string) place {
	parts := strings.Split(name, "/")
	base := parts[len(parts)-1]
	switch {
	// macOS adds these to archives.
	case strings.HasPrefix(base, "._"):
		return place{role: unneeded}
	case base == "timestamp", base == ManifestName, base == "cluster_version.json":
		return place{role: note}
	case path.Base(path.Dir(name)) == "etcd_info":
		return place{role: note}
	case base == "logs.txt":
		return place{role: markedLogs}
	case strings.HasSuffix(base, "_logs_kubelet.gz"):
		return place{role: kubeletLog, name: strings.TrimSuffix(base, "_logs_kubelet.gz")}
	case base == "kubelet_service.log":
		return place{role: kubeletLog}
	case strings.Contains(base, "termination.log") && slices.Contains(parts, "static-pods"):
		return place{role: terminationLog}
	}
	for at := len(parts) - 2; at >= 0; at-- {
		var found place
		switch rest := parts[at+1:]; parts[at] {
		case "namespaces":
			found = locateNamespaced(rest)
		case "cluster-scoped-resources":
			found = locateResource("", rest)
		case "cluster-resources":
			found = locateInBundle(rest)
		case "config":
			found = locateInInsights(rest)
		}
		if found.role != unknown {
			return found
		}
	}
	return place{}
}

func stem(name string) (string, bool) {
	extension := path.Ext(name)
	return strings.TrimSuffix(name, extension), extension == ".yaml" || extension == ".json"
}

func kindAt(group, resource string) *cluster.Kind {
	for _, kind := range cluster.Kinds {
		if kind.Resource == resource && (group == "*" || cmp.Or(kind.Group, "core") == group) {
			return kind
		}
	}
	return nil
}

func locateNamespaced(rest []string) place {
	name, isObject := stem(rest[len(rest)-1])
	switch {
	case len(rest) == 2 && isObject && name == rest[0]:
		return place{role: single, layout: mustGather, kind: cluster.Namespace, name: name}
	case len(rest) == 4 && isObject && rest[1] == "pods" && name == rest[2]:
		return place{role: single, layout: mustGather, kind: cluster.Pod, namespace: rest[0], name: name, whole: true}
	case len(rest) == 7 && rest[1] == "pods" && (rest[6] == "current.log" || rest[6] == "previous.log"):
		return place{
			role:      containerLog,
			namespace: rest[0],
			name:      rest[2],
			container: rest[3],
			previous:  name == "previous",
		}
	}
	return locateResource(rest[0], rest[1:])
}

// isGroup says whether a folder is named after an API group.
func isGroup(folder string) bool {
	undotted := []string{"core", "apps", "batch", "policy", "autoscaling"}
	return strings.Contains(folder, ".") || slices.Contains(undotted, folder)
}

// locateResource takes GROUP/PLURAL.yaml or GROUP/PLURAL/NAME.yaml.
func locateResource(namespace string, rest []string) place {
	if len(rest) != 2 && len(rest) != 3 || !isGroup(rest[0]) {
		return place{}
	}
	name, isObject := stem(rest[len(rest)-1])
	found := place{role: list, layout: mustGather, kind: kindAt(rest[0], name), namespace: namespace}
	if len(rest) == 3 {
		found.role, found.kind, found.name = single, kindAt(rest[0], rest[1]), name
		// A namespace that was collected has lists of the built-in kinds, so a single one was asked for by name.
		found.whole = namespace == "" || strings.Contains(rest[0], ".")
	}
	if found.kind == nil || !isObject {
		return place{role: unneeded}
	}
	return found
}

func locateInBundle(rest []string) place {
	name, isObject := stem(rest[len(rest)-1])
	if len(rest) == 5 && rest[0] == "pods" && rest[1] == "logs" {
		container, previous := strings.CutSuffix(name, "-previous")
		return place{role: containerLog, namespace: rest[2], name: rest[3], container: container, previous: previous}
	}
	group, parts := "*", append(slices.Clone(rest[:len(rest)-1]), name)
	if len(parts) > 1 && parts[0] == "custom-resources" {
		parts = parts[1:]
		parts[0], group, _ = strings.Cut(parts[0], ".")
	}
	resource := cmp.Or(map[string]string{
		"pod-disruption-budgets": "poddisruptionbudgets", "pvcs": "persistentvolumeclaims", "pvs": "persistentvolumes",
		"storage-classes": "storageclasses", "resource-quota": "resourcequotas", "resource-quotas": "resourcequotas",
	}[parts[0]], strings.ReplaceAll(parts[0], "_", "-"))
	found := place{role: list, layout: supportBundle, kind: kindAt(group, resource)}
	switch {
	case strings.HasSuffix(name, "-errors") && isObject:
		return place{role: note, layout: supportBundle}
	case found.kind == nil || !isObject || len(parts) > 2:
		return place{role: unneeded}
	case len(parts) == 2:
		found.namespace = name
	}
	return found
}

// These are the kinds in an Insights archive, by their folder.
var (
	insightsClusterScoped = map[string]*cluster.Kind{"node": cluster.Node, "machineconfigpools": cluster.ConfigPool}
	insightsNamespaced    = map[string]*cluster.Kind{
		"pod": cluster.Pod, "pdbs": cluster.Budget, "machines": cluster.OpenShiftMachine,
	}
)

// locateInInsights claims no namespace in full, since such an archive has only a few of the pods.
func locateInInsights(rest []string) place {
	name, _ := stem(rest[len(rest)-1])
	found := place{role: single, layout: insights, name: name}
	switch isJSON := strings.HasSuffix(rest[len(rest)-1], ".json"); {
	case len(rest) == 5 && rest[0] == "pod" && rest[2] == "logs":
		container, run, _ := strings.Cut(name, "_")
		return place{
			role:      containerLog,
			namespace: rest[1],
			name:      rest[3],
			container: container,
			previous:  run == "previous",
		}
	case !isJSON:
	case len(rest) == 1 && name == "version":
		found.kind = cluster.OpenShiftVersion
	case len(rest) == 2:
		found.kind, found.whole = insightsClusterScoped[rest[0]], true
	case len(rest) == 3:
		found.kind, found.namespace = insightsNamespaced[rest[0]], rest[1]
	}
	if found.kind == nil {
		return place{}
	}
	return found
}
