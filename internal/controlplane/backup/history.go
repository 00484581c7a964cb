package backup

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/garboard/garboard/internal/controlplane/spec"
)

// History is the backups that one plane has in a store, and what can be restored from them.
type History struct {
	Plane, PlaneID string
	// Entries are its whole files, the oldest first.
	Entries []Entry
	// Spans are in the order of their ends.
	Spans []Span
	Gaps  []Gap
}

// Span is one snapshot, or all the moments from a snapshot on that have no write missing.
type Span struct {
	From, To Position
	// Snapshots are those in the span, the oldest first, and Increments its other files by their first revision.
	Snapshots, Increments []Entry
}

// Gap is a part of a continuous backup that cannot be restored. Its ends can, unless it is Open.
type Gap struct {
	From Position `json:"from"`
	To   Position `json:"to"`
	// Open means that no snapshot follows it, so that the files after the missing one are of no use.
	Open bool `json:"open,omitempty"`
}

func (g Gap) String() string {
	if g.Open {
		return fmt.Sprintf("the writes after %s are missing, so those up to %s cannot be restored", g.From, g.To)
	}
	return fmt.Sprintf("the writes between %s and %s are missing", g.From, g.To)
}

// Histories sorts a store's files by plane. Those of one name are in the order of their first files.
func Histories(files []File) (all []*History) {
	byID := map[string]*History{}
	for _, e := range parseNames(files) {
		if e.Partial {
			continue
		}
		h := byID[e.Plane+" "+e.PlaneID]
		if h == nil {
			h = &History{Plane: e.Plane, PlaneID: e.PlaneID}
			byID[e.Plane+" "+e.PlaneID], all = h, append(all, h)
		}
		h.Entries = append(h.Entries, e)
	}
	for _, h := range all {
		h.findSpans()
	}
	slices.SortStableFunc(all, func(a, b *History) int { return strings.Compare(a.Plane, b.Plane) })
	return all
}

// end is the latest that a file has. A snapshot's name is rounded down, so it may have writes from a second later.
func (e Entry) end() Position {
	if e.isIncrement() {
		return Position{Time: e.Time, Revision: e.Last}
	}
	return Position{Time: e.Time.Add(time.Second), Revision: e.Last}
}

func (h *History) findSpans() {
	var increments []Entry
	for _, e := range h.Entries {
		if e.isIncrement() {
			increments = append(increments, e)
		}
	}
	// Of two that begin alike, the longer comes first, and makes the other needless.
	slices.SortFunc(increments, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(b.Last, a.Last))
	})
	for _, e := range h.Entries {
		if e.isIncrement() {
			continue
		}
		at := slices.IndexFunc(h.Spans, func(s Span) bool { return s.covers(e) })
		if at < 0 {
			h.Spans = append(h.Spans, spanFrom(e, increments))
		} else {
			h.Spans[at].Snapshots = append(h.Spans[at].Snapshots, e)
		}
	}
	slices.SortStableFunc(h.Spans, func(a, b Span) int { return a.To.Time.Compare(b.To.Time) })
	h.findGaps(increments)
}

func (s Span) chain() string { return s.Snapshots[0].Chain }

func (s Span) covers(snapshot Entry) bool {
	return snapshot.Chain != "" && snapshot.Chain == s.chain() &&
		s.From.Revision <= snapshot.Last && snapshot.Last <= s.To.Revision
}

func spanFrom(base Entry, increments []Entry) Span {
	span := Span{From: base.end(), To: base.end(), Snapshots: []Entry{base}}
	for _, e := range increments {
		if e.Chain == base.Chain && e.First <= span.To.Revision+1 && span.To.Revision < e.Last {
			span.To, span.Increments = e.end(), append(span.Increments, e)
		}
	}
	if span.To.Time.Before(span.From.Time) {
		span.To.Time = span.From.Time
	}
	return span
}

func (h *History) findGaps(increments []Entry) {
	var last *Span
	for at, span := range h.Spans {
		if span.chain() == "" {
			continue
		}
		// The newest snapshot can be ahead of the increments for a few seconds.
		ahead := at == len(h.Spans)-1 && last != nil && last.chain() == span.chain() &&
			!slices.ContainsFunc(increments, func(e Entry) bool {
				return e.Chain == span.chain() && e.Last > last.To.Revision
			})
		if last != nil && last.To.Revision != span.From.Revision && !ahead {
			h.Gaps = append(h.Gaps, Gap{From: last.To, To: span.From})
		}
		last = &h.Spans[at]
	}
	if last == nil {
		return
	}
	open := Gap{From: last.To, To: last.To, Open: true}
	for _, e := range increments {
		later := e.Chain == last.chain() && e.Last > open.To.Revision || e.Time.After(open.To.Time)
		if later {
			open.To = e.end()
		}
	}
	if open.To != open.From {
		h.Gaps = append(h.Gaps, open)
	}
}

// Size sums the files.
func (h *History) Size() (size int64) {
	for _, e := range h.Entries {
		size += e.Size
	}
	return size
}

// choose returns the span that has a point, and its last snapshot that is not after that.
func (h *History) choose(point spec.Point) (Span, Entry, error) {
	span, err := h.spanOf(point)
	if err != nil {
		return Span{}, Entry{}, err
	}
	base := span.Snapshots[0]
	for _, snapshot := range span.Snapshots {
		if !isAfter(snapshot.end(), point) {
			base = snapshot
		}
	}
	return span, base, nil
}

func isAfter(position Position, point spec.Point) bool {
	if point.Revision != 0 {
		return position.Revision > point.Revision
	}
	return !point.Time.IsZero() && position.Time.After(point.Time)
}

func isBefore(position Position, point spec.Point) bool {
	if point.Revision != 0 {
		return position.Revision < point.Revision
	}
	return point.Time.IsZero() || position.Time.Before(point.Time)
}

func (h *History) spanOf(point spec.Point) (Span, error) {
	var earlier *Span
	for at, span := range slices.Backward(h.Spans) {
		if !isAfter(span.From, point) && !isBefore(span.To, point) {
			return span, nil
		}
		if earlier == nil && isBefore(span.To, point) {
			earlier = &h.Spans[at]
		}
	}
	latest := point == spec.Point{}
	for _, gap := range h.Gaps {
		// A snapshot of another kind may lie in the gap, or after it.
		inGap := isBefore(gap.From, point) && (gap.Open || isAfter(gap.To, point))
		if inGap && (!latest || earlier.To.Time.Before(gap.To.Time)) {
			return Span{}, fmt.Errorf("%s; the last revision before the gap is %d", gap, gap.From.Revision)
		}
	}
	switch {
	case len(h.Spans) == 0:
		return Span{}, errors.New("it has no snapshot that its writes could be applied to")
	case point.Revision != 0:
		return Span{}, fmt.Errorf("no continuous backup has the revision %d; `garboard backups` shows those that "+
			"can be restored", point.Revision)
	case earlier == nil:
		first := slices.MinFunc(h.Spans, func(a, b Span) int { return a.From.Time.Compare(b.From.Time) })
		return Span{}, fmt.Errorf("the backups begin at %s", first.From)
	case !latest && earlier == &h.Spans[len(h.Spans)-1] && len(earlier.Increments) > 0:
		return Span{}, fmt.Errorf("the backups end at %s; to restore the latest, give no time", earlier.To)
	}
	return *earlier, nil
}
