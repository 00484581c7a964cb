package drill

import (
	"slices"
	"testing"
	"time"
)

var epoch = time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)

func at(milliseconds int) time.Time { return epoch.Add(time.Duration(milliseconds) * time.Millisecond) }

func TestTally(t *testing.T) {
	type request struct {
		due, answered int
		failure       string
	}
	outage := func(start, end, failed int, cause string, recovered bool) Outage {
		return Outage{"s", at(start), at(end), float64(end-start) / 1000, failed, cause, recovered}
	}
	for _, test := range []struct {
		name       string
		requests   []request
		end        int
		stall, gap float64
		outages    []Outage
	}{
		{
			name:     "a stall is no outage",
			requests: []request{{0, 10, ""}, {100, 4000, ""}, {200, 4010, ""}},
			end:      4100, stall: 3.9, gap: 3.99,
		},
		{
			name:     "an outage ends at the next success and keeps its first cause",
			requests: []request{{0, 10, ""}, {100, 101, "reset"}, {200, 201, "refused"}, {300, 320, ""}},
			end:      400, stall: 0.02, gap: 0.31,
			outages: []Outage{outage(100, 320, 2, "reset", true)},
		},
		{
			name:     "an outage ends when service resumes, not when the stuck request gives up",
			requests: []request{{0, 7000, "timed out"}, {100, 950, ""}, {200, 900, ""}},
			end:      1000, stall: 7, gap: 0.9,
			outages: []Outage{outage(0, 900, 1, "timed out", true)},
		},
		{
			name: "failures within a second are one outage, later ones another",
			requests: []request{
				{0, 1, "a"}, {100, 110, ""}, {1100, 1101, "b"}, {1200, 1210, ""}, {2210, 2211, "c"}, {2300, 2310, ""},
			},
			end: 2400, stall: 0.01, gap: 1.1,
			outages: []Outage{outage(0, 1210, 2, "a", true), outage(2210, 2310, 1, "c", true)},
		},
		{
			name:     "an outage can outlast the drill",
			requests: []request{{0, 10, ""}, {100, 101, "refused"}, {2000, 2001, "refused"}},
			end:      3000, stall: 0.01, gap: 2.99,
			outages: []Outage{outage(100, 3000, 2, "refused", false)},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			var samples []sample
			for turn, r := range test.requests {
				s := sample{turn: turn, due: at(r.due), answered: at(r.answered), failure: r.failure}
				samples = append(samples, s)
			}
			slices.SortFunc(samples, func(a, b sample) int { return a.answered.Compare(b.answered) })
			tally := newTally("s", epoch)
			for _, s := range samples {
				tally.add(s)
			}
			got, outages := tally.result(at(test.end))
			stall, gap := got.LongestStallSeconds, got.LongestGapSeconds
			if got.Requests != len(samples) || stall != test.stall || gap != test.gap {
				t.Errorf("%d requests, stall %v, gap %v; want %d, %v, %v",
					got.Requests, stall, gap, len(samples), test.stall, test.gap)
			}
			if !slices.Equal(outages, test.outages) {
				t.Errorf("outages\n got %+v\nwant %+v", outages, test.outages)
			}
			if len(tally.early) > 0 {
				t.Errorf("%d samples were kept", len(tally.early))
			}
		})
	}
}

func TestTimelineWidensWithoutLosingAnything(t *testing.T) {
	const minutes, failedAt = 24 * 60, 700
	var line timeline
	for minute := range minutes {
		line.add(time.Duration(minute)*time.Minute, bucket{requests: 1})
	}
	line.add(failedAt*time.Minute, bucket{failed: 1, longest: time.Second})

	var total bucket
	for _, b := range line.buckets {
		total = total.plus(b)
	}
	want := bucket{requests: minutes, failed: 1, longest: time.Second}
	if total != want || len(line.buckets) > maxBuckets {
		t.Errorf("%d buckets hold %+v, want %+v", len(line.buckets), total, want)
	}
	if line.buckets[failedAt*time.Minute/line.width()].failed != 1 {
		t.Error("the failure is in the wrong bucket")
	}
}
