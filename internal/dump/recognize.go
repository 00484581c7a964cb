package dump

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	"github.com/garboard/garboard/internal/plaintext"
)

// servedFields are a list's items, or what an API server adds to an object.
var servedFields = regexp.MustCompile(`(?m)"?\b(uid|resourceVersion|selfLink)"?:\s*"?[\w/]|` +
	`^(items|\s*"[iI]tems"):|[{,]"items":|creationTimestamp"?:\s*['"]?\d`)

// mayHoldObjects judges a file by its start. For a file that the user has named, a status is enough.
func mayHoldObjects(head []byte, given bool) bool {
	if bytes.IndexByte(head, 0) >= 0 || described.Match(head[:min(len(head), 1024)]) {
		return false
	}
	// Most files of a repository have none of these words, which spares them the slow pattern.
	words := []string{"uid", "resourceVersion", "selfLink", "tems", "creationTimestamp"}
	hasWord := slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(head, []byte(word)) })
	return hasWord && servedFields.Match(head) || given && bytes.Contains(head, []byte("status"))
}

var (
	described          = regexp.MustCompile(`\A(?:[^\s{].*\n|\r?\n){0,3}Name: {2,}\S+\r?\n[A-Z][\w -]+: `)
	describedNamespace = regexp.MustCompile(`(?m)^Namespace: +([-a-z0-9]+)\r?$`)
	table              = regexp.MustCompile(`\A(?:.*\n){0,3}(NAMESPACE +)?NAME {2,}[A-Z]+`)

	onlyManifests = "it has manifests, which do not show the state of a cluster; " + advise("")
)

// advise gives the command that prints what doctor needs of one namespace, or of all.
func advise(namespace string) string {
	where := []string{"-A"}
	if namespace != "" {
		where = []string{"-n", namespace}
	}
	get := slices.Concat([]string{"kubectl", "get", "nodes,all,pvc,pdb,events,leases"}, where, []string{"-o", "yaml"})
	return fmt.Sprintf("run `%s | garboard doctor -` instead", plaintext.Command(get...))
}

// whyNotADump explains a file that holds no objects, and says whether it is other output of kubectl.
func whyNotADump(head []byte) (why string, fromKubectl bool) {
	head = head[:min(len(head), 1024)]
	switch {
	case described.Match(head):
		var namespace string
		if found := describedNamespace.FindSubmatch(head); found != nil {
			namespace = string(found[1])
		}
		return "it is the output of kubectl describe, which doctor does not read; " + advise(namespace), true
	case table.Match(head):
		return "it is a table from kubectl get, which doctor does not read; " + advise(""), true
	case bytes.Contains(head, []byte("apiVersion")):
		return onlyManifests, false
	}
	return "it is not YAML or JSON from an API server; " + advise(""), false
}
