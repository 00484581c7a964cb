package doctor

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

// The quota admission plugin names its quota only in the text of its refusal.
var (
	quotaWords      = regexp.MustCompile(`(exceeded|failed) quota: ([-a-z0-9.]+)[,:] (.*)`)
	exceededLimit   = regexp.MustCompile(`limited: (.*)`)
	missingRequests = regexp.MustCompile(`must specify ([-\w./,]+)`)
)

func quotaIn(c complaint) ref {
	return cluster.Quota.Named(c.victim.Namespace, quotaWords.FindStringSubmatch(c.text)[2])
}

// usedUp lists the resources of which a quota has nothing left. One that it forbids outright is not used up.
func usedUp(quota *corev1.ResourceQuota) (resources []string) {
	for _, name := range slices.Sorted(maps.Keys(quota.Status.Hard)) {
		hard, used := quota.Status.Hard[name], quota.Status.Used[name]
		if !hard.IsZero() && used.Cmp(hard) >= 0 {
			resources = append(resources, fmt.Sprintf("%s %s of %s", name, used.String(), hard.String()))
		}
	}
	return resources
}

func (e *exam) quotaExhausted() {
	refusals := where(e.complaintsOf(quotaWords), func(c complaint) bool {
		return !e.Quotas.Absent(quotaIn(c).Namespace, quotaIn(c).Name)
	})
	for _, alike := range groupBy(refusals, quotaIn) {
		e.reportQuota(quotaIn(alike[0]), alike)
	}
	for _, quota := range e.Quotas.All() {
		subject := cluster.Quota.Ref(quota)
		if full := usedUp(quota); len(full) > 0 {
			f := e.findingOf(subject)
			if f == nil {
				f = e.report(Info, subject, subject.String()+" is exhausted, and has refused nothing yet",
					raiseQuota(subject))
			}
			e.cite(f, subject, "it has used "+plaintext.Some(full))
		}
	}
}

// reportQuota tells apart the pods that exceed a quota from those that lack the requests which it counts.
func (e *exam) reportQuota(quota ref, refusals []complaint) {
	const setRequests = "Set requests and limits on every container, or give the namespace a LimitRange with defaults."
	lacks := func(c complaint) bool { return missingRequests.MatchString(c.text) }
	lacking, exceeding := where(refusals, lacks), slices.DeleteFunc(slices.Clone(refusals), lacks)
	f := e.report(Warning, quota, quota.String()+" is exhausted", raiseQuota(quota))
	if len(exceeding) == 0 {
		f.Summary = quota.String() + " requires " +
			plaintext.Clip(missingRequests.FindStringSubmatch(lacking[0].text)[1], 100)
		f.Remedy = setRequests
	} else if limit := exceededLimit.FindStringSubmatch(exceeding[0].text); limit != nil {
		f.Summary += " at " + plaintext.Clip(limit[1], 100)
	}
	if len(exceeding) > 0 && len(lacking) > 0 {
		f.Remedy += " It also refuses " + lacking[0].victim.String() + " for a lack of requests. " + setRequests
	}
	victims := e.claim(f, slices.Concat(exceeding, lacking))
	f.Summary += ", so " + namesOf(victims) + " cannot create pods"
	f.atLeast(e.severityFor(victims))
}

func raiseQuota(quota ref) string {
	return "Raise it with " + kubectl(quota.Namespace, "edit", "resourcequota", quota.Name) +
		", or delete what is not needed in the namespace."
}
