package drill

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/garboard/garboard/internal/plaintext"
	"github.com/garboard/garboard/internal/sleep"
)

const (
	liveRedraw = 250 * time.Millisecond
	// Plain output gets a line each second while there is bad news, and otherwise this often.
	plainQuiet = 10 * time.Second

	eraseLine       = "\r\x1b[K"
	wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
)

func (d *drill) showProgress(ctx context.Context) {
	pause := time.Second
	if d.Live {
		pause = liveRedraw
	}
	shownAt, shownTrouble := d.report.Start, 0
	for sleep.For(ctx, pause) {
		var total bucket
		for _, s := range d.samplers {
			total = total.plus(s.soFar())
		}
		lost := d.workload.lostSoFar()
		trouble := total.failed + total.deferred + lost
		if !d.Live && trouble == shownTrouble && time.Since(shownAt) < plainQuiet {
			continue
		}
		shownAt, shownTrouble = time.Now(), trouble
		elapsed := time.Since(d.report.Start).Truncate(time.Second)
		status := fmt.Sprintf("[%s] %d requests, %d failed, %d deferred, longest stall %s",
			elapsed, total.requests, total.failed, total.deferred, span(seconds(total.longest)))
		if lost > 0 {
			status += ", " + plaintext.Count(lost, "lost write")
		}
		d.console.status(status)
	}
}

// console lets the status line and the command's output share one stream.
type console struct {
	out  io.Writer
	live bool

	mu          sync.Mutex
	statusShown bool
	// midLine is set while the command's last line is unfinished. It may be a prompt.
	midLine bool
}

// Write passes on the command's output. It never fails, so that the command doesn't.
func (c *console) Write(output []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(output) > 0 {
		c.erase()
		_, _ = c.out.Write(output)
		c.midLine = output[len(output)-1] != '\n'
	}
	return len(output), nil
}

func (c *console) say(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	if c.midLine {
		fmt.Fprintln(c.out)
		c.midLine = false
	}
	fmt.Fprintln(c.out, line)
}

func (c *console) status(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.midLine:
	case c.live:
		fmt.Fprint(c.out, eraseLine, wrapOff, line, wrapOn)
		c.statusShown = true
	default:
		fmt.Fprintln(c.out, line)
	}
}

func (c *console) clearStatus() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
}

func (c *console) erase() {
	if c.statusShown {
		fmt.Fprint(c.out, eraseLine)
		c.statusShown = false
	}
}
