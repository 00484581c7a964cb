package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/garboard/garboard/internal/drain"
	"github.com/garboard/garboard/internal/drain/classify"
	"github.com/garboard/garboard/internal/plaintext"
)

// drainProgress shows a drain as it goes.
type drainProgress struct{ *progress }

func newDrainProgress(out io.Writer) *drainProgress { return &drainProgress{newProgress(out)} }

func (p *drainProgress) Did(node, text string) { p.step(node + ": " + text) }

func (p *drainProgress) lacks(node, text string) { p.waiting(node + ": " + text) }

func (p *drainProgress) Found(node string, news []classify.Blocker, warnings bool) {
	for _, group := range groupBlockers(news) {
		text := fmt.Sprintf("%s %s: %s", group.Class, group.subjects(), group.Message)
		switch {
		case warnings:
			p.line(yellow, "!", node+": warning: "+text)
		case group.WaitingCanHelp:
			p.line(yellow, "!", node+": waiting: "+text)
		default:
			p.line(red, "!", node+": blocked: "+text+". Next: "+group.nextStep())
		}
	}
}

func (p *drainProgress) Stands(node string, outcome classify.Outcome) {
	// Elsewhere each blocker has had its line.
	if p.live && len(outcome.Blockers) > 0 {
		first := outcome.Blockers[0]
		p.waiting(fmt.Sprintf("%s: %d to go; %s %s", node, len(outcome.Blockers), first.Class, first.Pod))
	}
}

// blockerGroup is the pods that one cause holds.
type blockerGroup struct {
	classify.Blocker
	pods []string
}

func (g blockerGroup) subjects() string { return cmp.Or(plaintext.Some(g.pods), g.Object.String()) }

// nextStep is the first pod's advice, with its consents extended to all the pods.
func (g blockerGroup) nextStep() string { return g.Next.Widen(g.Pod, g.pods).Render(classify.Flags) }

func groupBlockers(blockers []classify.Blocker) (groups []blockerGroup) {
	for _, b := range blockers {
		at := slices.IndexFunc(groups, func(g blockerGroup) bool {
			return g.Class == b.Class && g.Object == b.Object && g.Message == b.Message
		})
		if at < 0 {
			at, groups = len(groups), append(groups, blockerGroup{Blocker: b})
		}
		groups[at].pods = append(groups[at].pods, b.Pod)
	}
	return groups
}

func printDrain(out io.Writer, report drain.Report, now time.Time) {
	for _, node := range report.Nodes {
		shade, is, evicted := green, "", "evicted"
		if node.Failed() {
			shade = red
		}
		if report.DryRun {
			is, evicted = "would be ", "to evict"
		}
		counts := plaintext.Count(len(node.Evicted), "pod") + " " + evicted
		if len(node.Skipped) > 0 {
			counts += fmt.Sprintf(", %d skipped", len(node.Skipped))
		}
		if report.DryRun && !node.Failed() && len(node.Blockers) > 0 {
			counts += ", if these waits end in time"
		}
		verdict := is + paint(out, shade, string(node.Verdict))
		fmt.Fprintf(out, "%s: %s (%s)\n", plaintext.Line(node.Node), verdict, counts)
		printBlockers(out, node.Outcome.Blockers, now)
		printLabelled(out, "left", node.Outcome.Leftovers)
		printLabelled(out, "overridden", node.Outcome.Overridden)
		printLabelled(out, "warning", node.Outcome.Warnings)
		for _, note := range node.Evidence {
			fmt.Fprintf(out, "\n  %s\n", plaintext.Line(note))
		}
		if node.Failure != "" {
			fmt.Fprintf(out, "\n  %s\n", plaintext.Line(node.Failure))
		}
	}
	if len(report.AlreadyDone) > 0 {
		fmt.Fprintln(out, "Done by an earlier run:", plaintext.Line(strings.Join(report.AlreadyDone, ", ")))
	}
	if len(report.NotStarted) > 0 {
		fmt.Fprintln(out, "Not started:", plaintext.Line(strings.Join(report.NotStarted, ", ")))
	}
}

// printLabelled prints blockers that are not in the way, and so need no age and no next step.
func printLabelled(out io.Writer, label string, blockers []classify.Blocker) {
	for _, group := range groupBlockers(blockers) {
		fmt.Fprintf(out, "\n  %s: %s %s\n", label, paint(out, yellow, group.Class), plaintext.Line(group.subjects()))
		fmt.Fprintf(out, "    %s\n", plaintext.Line(group.Message))
	}
}

func printBlockers(out io.Writer, blockers []classify.Blocker, now time.Time) {
	for _, group := range groupBlockers(blockers) {
		shade, waiting := red, "waiting will not help"
		if group.WaitingCanHelp {
			shade, waiting = yellow, "waiting can help"
		}
		age := duration.HumanDuration(max(now.Sub(group.Since.Time), 0))
		fmt.Fprintf(out, "\n  %s %s\n", paint(out, shade, group.Class), plaintext.Line(group.subjects()))
		fmt.Fprintf(out, "    why:  %s\n", plaintext.Line(group.Message))
		fmt.Fprintf(out, "    by:   %s, for %s; %s\n", plaintext.Line(group.Object.String()), age, waiting)
		fmt.Fprintf(out, "    next: %s\n", plaintext.Line(group.nextStep()))
	}
}
