package classify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/garboard/garboard/internal/plaintext"
)

// Terms are the words in which a reader gives consent.
type Terms int

const (
	// Flags are those of garboard drain.
	Flags Terms = iota
	// Fields are those of a NodeDrain's spec.
	Fields
)

// Consent is what advice asks the user to allow. Its fields are those of a NodeDrainSpec.
type Consent struct {
	Force, DeleteEmptyDirData, LeaveReturning bool

	DisableEviction          bool
	SkipWaitForDeleteSeconds int32
	ForceDelete              bool
	RemoveFinalizers         []string
	// For narrows the four fields above to some pods, each NAMESPACE/NAME.
	For []string
}

// Render returns the consent in backquotes, ready to be pasted into a command line or a YAML mapping.
func (c Consent) Render(terms Terms) string {
	var flags, fields []string
	add := func(given bool, field string, words ...string) {
		if given {
			fields = append(fields, field)
			flags = append(flags, words...)
		}
	}
	list := func(values []string) string { return "[" + strings.Join(values, ", ") + "]" }
	var finalizerFlags []string
	for _, name := range c.RemoveFinalizers {
		finalizerFlags = append(finalizerFlags, "--remove-finalizer", name)
	}
	seconds := fmt.Sprint(c.SkipWaitForDeleteSeconds)

	add(c.Force, "force: true", "--force")
	add(c.DeleteEmptyDirData, "deleteEmptyDirData: true", "--delete-emptydir-data")
	add(c.LeaveReturning, "leaveReturning: true", "--leave-returning")
	add(c.DisableEviction, "disableEviction: true", "--disable-eviction")
	add(c.SkipWaitForDeleteSeconds > 0, "skipWaitForDeleteSeconds: "+seconds, "--skip-wait-for-delete-timeout="+seconds)
	add(c.ForceDelete, "forceDelete: true", "--force-delete")
	add(len(c.RemoveFinalizers) > 0, "removeFinalizers: "+list(c.RemoveFinalizers), finalizerFlags...)
	add(len(c.For) > 0, "consentFor: "+list(c.For), "--consent-for", strings.Join(c.For, ","))
	if terms == Fields {
		return "`" + strings.Join(fields, ", ") + "`"
	}
	return "`" + plaintext.Command(flags...) + "`"
}

// Advice is a next step. It keeps the consents that it names apart from its text until it is rendered.
// Its methods return a new value.
type Advice []phrase

// phrase is a text, followed by a consent if there is one.
type phrase struct {
	text    string
	consent *Consent
}

// Say makes advice that reads the same in any terms.
func Say(text string) Advice { return Advice{{text: text}} }

// offer makes advice from a text and the consent that follows it.
func offer(text string, consent Consent) Advice { return Advice{{text, &consent}} }

// then returns the advice with more after it.
func (a Advice) then(more ...Advice) Advice { return slices.Concat(a, slices.Concat(more...)) }

// Widen extends each consent that is for one pod alone to several, for pods that share a blocker.
func (a Advice) Widen(pod string, pods []string) Advice {
	widened := slices.Clone(a)
	for at, p := range a {
		if p.consent != nil && slices.Equal(p.consent.For, []string{pod}) {
			consent := *p.consent
			consent.For = pods
			widened[at].consent = &consent
		}
	}
	return widened
}

// Render returns the advice as a sentence.
func (a Advice) Render(terms Terms) string {
	var out strings.Builder
	for _, p := range a {
		out.WriteString(p.text)
		if p.consent != nil {
			out.WriteString(p.consent.Render(terms))
		}
	}
	return out.String()
}
