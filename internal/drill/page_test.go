package drill

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestPageOfALongBadRunIsSmallAndKeepsTextAsText(t *testing.T) {
	const markup, length = `<script>alert(1)</script>`, 6 * time.Hour
	r := &Report{
		Start:           epoch,
		DurationSeconds: length.Seconds(),
		Failed:          1,
		Command:         &CommandResult{Args: []string{markup}},
	}
	for _, name := range []string{"read-new", "read-reused", "write-new", "write-reused"} {
		tally := newTally(name, epoch)
		for turn := range int(length.Seconds()) {
			s := sample{turn: turn, due: at(1000 * turn), answered: at(1000*turn + 5)}
			if turn%5 == 0 {
				s.failure = markup
				fmt.Fprintln(&r.Command.output, markup)
			}
			tally.add(s)
		}
		sampler, outages := tally.result(epoch.Add(length))
		r.Samplers, r.Outages = append(r.Samplers, sampler), append(r.Outages, outages...)
	}
	var page strings.Builder
	if err := r.WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	if page.Len() > 500<<10 {
		t.Errorf("the page has %d bytes", page.Len())
	}
	for _, banned := range []string{"<script", "ZgotmplZ", "NaN", "src=", "url("} {
		if strings.Contains(page.String(), banned) {
			t.Errorf("the page contains %q", banned)
		}
	}
	for _, wanted := range []string{
		"&lt;script&gt;", `class="failed"`, "6:00:00", "17080 more are in the JSON report",
	} {
		if !strings.Contains(page.String(), wanted) {
			t.Errorf("the page lacks %q", wanted)
		}
	}
}
