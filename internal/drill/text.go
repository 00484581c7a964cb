package drill

import (
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/garboard/garboard/internal/plaintext"
)

const maxTextRows = 20

// WriteText prints the report for a terminal.
func (r *Report) WriteText(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "SAMPLER\tREQUESTS\tFAILED\tDEFERRED\tLONGEST STALL\tLONGEST GAP")
	for _, s := range r.Samplers {
		fmt.Fprintf(w, "%s\t%d\t%d\t%d\t%s\t%s\n",
			s.Name, s.Requests, s.Failed, s.Deferred, span(s.LongestStallSeconds), span(s.LongestGapSeconds))
	}
	if len(r.Outages) > 0 {
		fmt.Fprintln(w, "\nOUTAGE\tFROM\tFOR\tFAILED\tCAUSE")
		for _, o := range r.Outages[:min(len(r.Outages), maxTextRows)] {
			fmt.Fprintf(w, "%s\t%s\t%s\t%d\t%s\n", o.Sampler, r.offset(o.Start), o.length(), o.Failed, o.Cause)
		}
		writeRemainder(w, len(r.Outages))
	}
	if len(r.Losses) > 0 {
		fmt.Fprintln(w, "\nLOST FROM\tNOTICED\tWRITES")
		for _, l := range r.Losses[:min(len(r.Losses), maxTextRows)] {
			fmt.Fprintf(w, "%s\t%s\t%d\n", l.Object, r.offset(l.Noticed), l.Writes)
		}
		writeRemainder(w, len(r.Losses))
	}
	fmt.Fprintln(w)
	for _, f := range r.facts() {
		fmt.Fprintf(w, "%s:\t%s\n", f.Label, f.Text)
	}
	fmt.Fprintf(w, "Result:\t%s\n", r.Verdict())
	return w.Flush()
}

func writeRemainder(w io.Writer, rows int) {
	if rows > maxTextRows {
		fmt.Fprintf(w, "and %d more in -o json\n", rows-maxTextRows)
	}
}

// fact is a line of the summary, on the terminal and on the page.
type fact struct{ Label, Text string }

func (r *Report) facts() []fact {
	requests := fmt.Sprintf("%d in %s, %d failed, %d deferred, longest stall %s",
		r.Requests, span(r.DurationSeconds), r.Failed, r.Deferred, span(r.LongestStallSeconds))
	if r.Interrupted {
		requests += " (interrupted)"
	}
	facts := []fact{{"Requests", requests}}
	if r.ReadOnly {
		facts = append(facts, fact{"Not measured", "writes, lost writes and missed watch events (--read-only)"})
	} else {
		writes := fmt.Sprintf("%d acknowledged, %d lost", r.AcknowledgedWrites, r.LostWrites)
		if r.UnverifiedWrites > 0 {
			writes += fmt.Sprintf(", %d could not be verified (%s)", r.UnverifiedWrites, r.VerifyError)
		}
		facts = append(facts, fact{"Writes", writes})
	}
	if w := r.Watch; w != nil {
		facts = append(facts, fact{"Watch", fmt.Sprintf("%s, %d missed, %s, %d expired, longest delay %s",
			plaintext.Count(w.Events, "event"), r.MissedWatchEvents, plaintext.Count(w.Restarts, "restart"),
			w.Expired, span(w.LongestDelaySeconds))})
	}
	if c := r.Controllers; c != nil {
		facts = append(facts, fact{"Controllers", fmt.Sprintf("acted on %s, longest pause %s",
			plaintext.Count(c.Changes, "change"), span(c.LongestPauseSeconds))})
	}
	if c := r.Command; c != nil {
		outcome := "succeeded"
		if c.Error != "" {
			outcome = c.Error
		}
		facts = append(facts, fact{"Command", fmt.Sprintf("%s (%s)", shortLine(strings.Join(c.Args, " ")), outcome)})
	}
	if r.Leftover != "" {
		facts = append(facts, fact{"Clean-up", r.Leftover})
	}
	return facts
}

func (r *Report) offset(at time.Time) string {
	return "+" + at.Sub(r.Start).Round(10*time.Millisecond).String()
}

func (o Outage) length() string {
	if !o.Recovered {
		return span(o.Seconds) + ", not over"
	}
	return span(o.Seconds)
}

// span shows a length of time to about three figures.
func span(inSeconds float64) string {
	d := fromSeconds(inSeconds)
	switch {
	case d >= time.Minute:
		d = d.Round(time.Second)
	case d >= time.Second:
		d = d.Round(10 * time.Millisecond)
	}
	return d.String()
}

func fromSeconds(s float64) time.Duration {
	return time.Duration(math.Round(s*1000)) * time.Millisecond
}
