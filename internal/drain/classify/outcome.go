package classify

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/api/v1alpha1"
)

// Blocker is a v1alpha1.Blocker whose next step has not been rendered yet.
type Blocker struct {
	Pod            string
	Class          string
	Object         v1alpha1.ObjectRef
	Since          metav1.Time
	WaitingCanHelp bool
	// Message names no flag and no field, so it suits every reader.
	Message string
	Next    Advice
}

// Render returns the blocker as it is published.
func (b Blocker) Render(terms Terms) v1alpha1.Blocker {
	return v1alpha1.Blocker{
		Pod: b.Pod, Class: b.Class, Object: b.Object, Since: b.Since, WaitingCanHelp: b.WaitingCanHelp,
		Message: b.Message, NextStep: b.Next.Render(terms),
	}
}

// Outcome is a v1alpha1.DrainOutcome whose next steps have not been rendered yet.
type Outcome struct {
	Verdict                                   v1alpha1.Verdict
	Blockers, Leftovers, Overridden, Warnings []Blocker
	Evicted, Skipped, Evidence                []string
}

// Render returns the outcome as it is published. Its blockers are never nil, so that JSON always has the list.
func (o Outcome) Render(terms Terms) v1alpha1.DrainOutcome {
	render := func(blockers []Blocker) (rendered []v1alpha1.Blocker) {
		for _, b := range blockers {
			rendered = append(rendered, b.Render(terms))
		}
		return rendered
	}
	return v1alpha1.DrainOutcome{
		Verdict:    o.Verdict,
		Blockers:   append([]v1alpha1.Blocker{}, render(o.Blockers)...),
		Leftovers:  render(o.Leftovers),
		Overridden: render(o.Overridden),
		Warnings:   render(o.Warnings),
		Evicted:    o.Evicted,
		Skipped:    o.Skipped,
		Evidence:   o.Evidence,
	}
}

// Resume takes up a published outcome. Its next steps keep the terms in which they were rendered.
func Resume(published v1alpha1.DrainOutcome) Outcome {
	resume := func(rendered []v1alpha1.Blocker) (blockers []Blocker) {
		for _, b := range rendered {
			blockers = append(blockers, Blocker{
				Pod: b.Pod, Class: b.Class, Object: b.Object, Since: b.Since, WaitingCanHelp: b.WaitingCanHelp,
				Message: b.Message, Next: Say(b.NextStep),
			})
		}
		return blockers
	}
	own := published.DeepCopy()
	return Outcome{
		Verdict:    own.Verdict,
		Blockers:   resume(own.Blockers),
		Leftovers:  resume(own.Leftovers),
		Overridden: resume(own.Overridden),
		Warnings:   resume(own.Warnings),
		Evicted:    own.Evicted,
		Skipped:    own.Skipped,
		Evidence:   own.Evidence,
	}
}
