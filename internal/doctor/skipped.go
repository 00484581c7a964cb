package doctor

import (
	"cmp"
	"slices"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

// skip records that the running check lacked some of its data.
func (e *exam) skip(why string) {
	if skipped := (Skipped{e.check, why}); e.couldApply && !slices.Contains(e.skipped, skipped) {
		e.skipped = append(e.skipped, skipped)
	}
}

// skipWithout is for a check that can tell only in part if the source has none of some kinds.
func (e *exam) skipWithout(alternatives ...*cluster.Kind) {
	if every(alternatives, func(kind *cluster.Kind) bool { return e.lacks(kind) != "" }) {
		e.skip(e.lacks(alternatives[0]))
	}
}

// skipPartial is for a check that counts pods.
func (e *exam) skipPartial() {
	var partial []string
	for _, pod := range e.pods {
		if !e.Pods.Full(pod.Namespace) && !slices.Contains(partial, pod.Namespace) {
			partial = append(partial, pod.Namespace)
		}
	}
	if len(partial) > 0 {
		e.skip("the source has only some of the pods of " + plaintext.Some(partial))
	}
}

// lacks says why none of a kind is known, or nothing if some is.
func (e *exam) lacks(kind *cluster.Kind) string {
	if coverage := e.Coverage(kind); !coverage.Any() && e.Count(kind) == 0 {
		return cmp.Or(coverage.Lacking, "the source has no "+kind.Resource)
	}
	return ""
}
