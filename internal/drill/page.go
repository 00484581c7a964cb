package drill

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/garboard/garboard/internal/plaintext"
)

//go:embed page.html
var pageSource string

const (
	maxPageOutages = 200
	// The bars' logarithmic scale has four decades, which page.html labels.
	scaleFloor   = time.Millisecond
	scaleDecades = 4
	// leastBar keeps the quickest answer visible, as a percentage of its lane.
	leastBar = 4
	// These two are percentages of the timeline's width.
	leastLabel, labelGap = 3, 0.5
	slow                 = time.Second
)

// page is a Report laid out for page.html. Positions are percentages.
type page struct {
	*Report
	Clean          bool
	Facts          []fact
	Figures        []figure
	Lanes          []lane
	Ticks          []mark
	LossMarks      []mark
	Markers        []mark
	OmittedMarkers int
	OutageRows     []outageRow
	OmittedOutages int
}

type figure struct{ Value, Label, Class string }

type lane struct {
	Name, Note string
	Outages    []bar
	Bars       []bar
}

type bar struct {
	X, Width, Height float64
	Class, Title     string
}

type mark struct {
	X float64
	// Room is the width free for a label, or 0 if there is too little.
	Room     float64
	At, Text string
}

type outageRow struct {
	Outage
	From, For string
}

// WriteHTML writes the report as one page that needs no network and no scripts.
func (r *Report) WriteHTML(out io.Writer) error {
	// Parsed here so that no other command pays for it at start-up.
	layout, err := template.New("page").Funcs(template.FuncMap{"span": span}).Parse(pageSource)
	if err != nil {
		return err
	}
	return layout.Execute(out, newPage(r))
}

func newPage(r *Report) page {
	p := page{Report: r, Clean: len(r.Problems()) == 0, Facts: r.facts(), Figures: figures(r)}
	listed := r.Outages[:min(len(r.Outages), maxPageOutages)]
	p.OmittedOutages = len(r.Outages) - len(listed)
	for _, o := range listed {
		p.OutageRows = append(p.OutageRows, outageRow{Outage: o, From: r.offset(o.Start), For: o.length()})
	}
	for _, s := range r.Samplers {
		l := lane{
			Name: s.Name,
			Note: fmt.Sprintf("%d of %d failed", s.Failed, s.Requests),
			Bars: p.bars(s.timeline, "request", "failed"),
		}
		for _, o := range listed {
			if o.Sampler == s.Name {
				from := o.Start.Sub(r.Start)
				title := "Outage of " + o.length() + ": " + o.Cause
				l.Outages = append(l.Outages, bar{X: p.x(from), Width: p.x(o.End.Sub(o.Start)), Title: title})
			}
		}
		p.Lanes = append(p.Lanes, l)
	}
	if r.Watch != nil {
		p.Lanes = append(p.Lanes, lane{
			Name: "watch",
			Note: fmt.Sprintf("%d missed", r.MissedWatchEvents),
			Bars: p.bars(r.Watch.timeline, "event", "missed"),
		})
	}
	for _, l := range r.Losses {
		p.LossMarks = append(p.LossMarks, p.mark(l.Noticed, plaintext.Count(l.Writes, "write")+" gone from "+l.Object))
	}
	if r.Command != nil {
		p.OmittedMarkers = r.Command.output.omitted
		for _, m := range r.Command.output.markers {
			p.Markers = append(p.Markers, p.mark(m.at, m.text))
		}
		findRoom(p.Markers)
	}
	length := fromSeconds(r.DurationSeconds)
	for at, step := time.Duration(0), tickStep(length); at <= length; at += step {
		p.Ticks = append(p.Ticks, mark{X: p.x(at), At: clock(at)})
	}
	return p
}

func figures(r *Report) []figure {
	count := func(n int, label, class string) figure {
		if n == 0 {
			class = ""
		}
		return figure{strconv.Itoa(n), label, class}
	}
	stall := figure{Value: span(r.LongestStallSeconds), Label: "longest stall"}
	if r.LongestStallSeconds >= slow.Seconds() {
		stall.Class = "warn"
	}
	all := []figure{
		count(r.Requests, "requests", ""),
		count(r.Failed, "failed", "bad"),
		count(r.Deferred, "deferred", "warn"),
		stall,
	}
	if r.ReadOnly {
		return all
	}
	all = append(all, count(r.LostWrites, "lost writes", "bad"))
	all = append(all, count(r.MissedWatchEvents, "missed watch events", "bad"))
	if r.UnverifiedWrites > 0 {
		all = append(all, count(r.UnverifiedWrites, "unverified writes", "bad"))
	}
	return all
}

func (p page) bars(t timeline, noun, failure string) []bar {
	var bars []bar
	for i, b := range t.buckets {
		if b.requests == 0 {
			continue
		}
		from := time.Duration(i) * t.width()
		// Bars overlap a little, or rounding would leave hairlines between them.
		one := bar{
			X: p.x(from), Width: p.x(t.width() + t.width()/20), Height: barHeight(b.longest),
			Title: fmt.Sprintf("+%s: %s, longest %s",
				from, plaintext.Count(b.requests, noun), span(seconds(b.longest))),
		}
		if b.longest >= slow {
			one.Class = "slow"
		}
		if b.deferred > 0 {
			one.Class = "deferred"
			one.Title += fmt.Sprintf(", %d deferred", b.deferred)
		}
		if b.failed > 0 {
			one.Class, one.Height = "failed", 100
			one.Title += fmt.Sprintf(", %d %s", b.failed, failure)
		}
		bars = append(bars, one)
	}
	return bars
}

func (p page) mark(at time.Time, text string) mark {
	return mark{X: p.x(at.Sub(p.Start)), At: p.offset(at), Text: text}
}

func findRoom(marks []mark) {
	next := 100.0
	for i := range slices.Backward(marks) {
		if room := next - marks[i].X - labelGap; room >= leastLabel {
			marks[i].Room = percent(room / 100)
		}
		next = marks[i].X
	}
}

func (p page) x(offset time.Duration) float64 {
	return percent(offset.Seconds() / max(p.DurationSeconds, finestBucket.Seconds()))
}

func barHeight(d time.Duration) float64 {
	decades := math.Log10(float64(max(d, scaleFloor)) / float64(scaleFloor))
	return max(leastBar, math.Round(percent(decades/scaleDecades)))
}

func percent(share float64) float64 { return math.Round(min(max(share, 0), 1)*1e5) / 1e3 }

// tickStep picks a round step that gives at most ten ticks.
func tickStep(length time.Duration) time.Duration {
	for _, unit := range []time.Duration{time.Second, time.Minute} {
		for _, n := range []time.Duration{1, 2, 5, 10, 15, 30} {
			if length <= 10*n*unit {
				return n * unit
			}
		}
	}
	return (length/(10*time.Hour) + 1) * time.Hour
}

func clock(d time.Duration) string {
	s := int(d.Seconds())
	if d >= time.Hour {
		return fmt.Sprintf("%d:%02d:%02d", s/3600, s/60%60, s%60)
	}
	return fmt.Sprintf("%d:%02d", s/60, s%60)
}
