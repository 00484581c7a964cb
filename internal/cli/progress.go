package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/garboard/garboard/internal/plaintext"
)

// quietWait is how long a wait goes unmentioned where lines cannot be redrawn.
const quietWait = 5 * time.Second

// progress shows the steps of a change, and under them, on a terminal, what is awaited.
type progress struct {
	out   io.Writer
	live  bool
	began time.Time

	awaited string
	since   time.Time
	said    bool
}

func newProgress(out io.Writer) *progress {
	return &progress{out: out, live: isTerminal(out), began: time.Now()}
}

func (p *progress) step(text string) { p.line(green, "✓", text) }

// line has its sign only on a terminal.
func (p *progress) line(shade colour, sign, text string) {
	p.clear()
	mark := ""
	if p.live {
		mark = paint(p.out, shade, sign) + " "
	}
	fmt.Fprintf(p.out, "%5.1fs %s%s\n", time.Since(p.began).Seconds(), mark, plaintext.Line(text))
}

func (p *progress) waiting(text string) {
	if text != p.awaited {
		p.awaited, p.since, p.said = text, time.Now(), false
	}
	if !p.live {
		if !p.said && time.Since(p.since) > quietWait {
			p.said = true
			p.step(text)
		}
		return
	}
	frames, elapsed := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"), time.Since(p.began)
	frame := frames[int(elapsed.Milliseconds()/100)%len(frames)]
	line := []rune(fmt.Sprintf("%5.1fs %c %s", elapsed.Seconds(), frame, plaintext.Line(text)))
	// A line that wraps cannot be redrawn.
	if width, _, err := term.GetSize(int(p.out.(*os.File).Fd())); err == nil && width > 1 {
		line = line[:min(len(line), width-1)]
	}
	fmt.Fprint(p.out, "\r", string(line), "\x1b[K")
}

func (p *progress) clear() {
	if p.live {
		fmt.Fprint(p.out, "\r\x1b[K")
	}
}

type colour string

const (
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
)

func paint(out io.Writer, c colour, text string) string {
	if !isTerminal(out) || os.Getenv("NO_COLOR") != "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}
