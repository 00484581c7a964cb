package render

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/garboard/garboard/internal/doctor"
	"github.com/garboard/garboard/internal/plaintext"
)

//go:embed page.html
var pageSource string

// nodeBox is one node in the picture of a quorum.
type nodeBox struct {
	Node, Zone string
	Seats      []doctor.Seat
}

func boxes(p doctor.Placement) (all []nodeBox) {
	for _, seat := range p.Seats {
		at := slices.IndexFunc(all, func(box nodeBox) bool { return box.Node == seat.Node })
		if at < 0 {
			at, all = len(all), append(all, nodeBox{Node: seat.Node, Zone: seat.Zone})
		}
		all[at].Seats = append(all[at].Seats, seat)
	}
	slices.SortFunc(all, func(a, b nodeBox) int {
		return cmp.Or(cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.Node, b.Node))
	})
	return all
}

// HTML is one page that loads nothing and runs nothing.
func HTML(out io.Writer, r *doctor.Report) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"opening": opening, "verdict": verdict, "skipped": groupSkipped, "boxes": boxes, "line": plaintext.Line,
		// Every second piece is a command.
		"pieces": func(text string) []string { return strings.Split(plaintext.Line(text), "`") },
		"odd":    func(number int) bool { return number%2 == 1 },
		"ready": func(p doctor.Placement) int {
			return len(slices.DeleteFunc(slices.Clone(p.Seats), func(seat doctor.Seat) bool { return !seat.Ready }))
		},
	}).Parse(pageSource)
	if err != nil {
		return err
	}
	return page.Execute(out, r)
}
