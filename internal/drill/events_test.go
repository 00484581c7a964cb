package drill

import (
	"strings"
	"testing"
	"time"
)

func TestEventBook(t *testing.T) {
	for _, test := range []struct {
		name, script string
		missed       int
		caughtUp     bool
		delay        time.Duration
	}{
		{"event after the answer", "begin:1 answer:1 see:1", 0, true, time.Second},
		{"event before the answer", "begin:1 see:1 answer:1", 0, true, 0},
		{"event twice", "begin:1 see:1 answer:1 see:1", 0, true, 0},
		{"a failed write is owed no event", "begin:1 fail:1", 0, true, 0},
		{"a failed write may have one", "begin:1 fail:1 see:1", 0, true, 0},
		{"event still to come", "begin:1 answer:1", 1, false, 0},
		{"overlapping writes land in any order", "begin:1 begin:2 see:2 answer:1 answer:2", 1, false, 0},
		{"the watch has gone past it", "begin:1 answer:1 begin:2 see:2 answer:2", 1, true, 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			book := newEventBook(epoch)
			var latest writeID
			for second, step := range strings.Fields(test.script) {
				verb, number, _ := strings.Cut(step, ":")
				id, _ := parseWriteID(number)
				switch verb {
				case "begin":
					latest = id
					book.begin(id)
				case "answer":
					book.acknowledge(id, latest, at(1000*second))
				case "fail":
					book.abandon(id)
				case "see":
					book.see(id, at(1000*second))
				default:
					t.Fatalf("unknown step %q", step)
				}
			}
			if got := book.caughtUp(); got != test.caughtUp {
				t.Errorf("caught up is %v", got)
			}
			missed := book.close()
			if missed != test.missed || book.longestDelay != test.delay || len(book.unanswered) > 0 {
				t.Errorf("%d missed, delay %s, %d unanswered; want %d, %s, 0",
					missed, book.longestDelay, len(book.unanswered), test.missed, test.delay)
			}
		})
	}
}
