package drill

import (
	"fmt"
	"strings"
	"testing"
)

func TestCommandOutputPassesThroughAndBecomesMarkers(t *testing.T) {
	var out strings.Builder
	script := `read word; printf '\033[32m%s\033[0m\n\n' "$word"; printf unfinished >&2; exit 3`
	result, err := runCommand(t.Context(), []string{"sh", "-c", script}, strings.NewReader("hello\n"), &out)
	if err != nil {
		t.Fatal(err)
	}
	if result.ExitCode != 3 || result.Error != "exit status 3" || out.String() != "\x1b[32mhello\x1b[0m\n\nunfinished" {
		t.Errorf("got %+v and output %q", result, out.String())
	}
	if m := result.output.markers; len(m) != 2 || m[0].text != "hello" || m[1].text != "unfinished" {
		t.Errorf("markers are %+v", m)
	}
}

func TestTranscriptKeepsBothEnds(t *testing.T) {
	var output transcript
	for line := range 1000 {
		fmt.Fprintln(&output, line)
	}
	m := output.markers
	if len(m) != maxMarkers || output.omitted != 1000-maxMarkers || m[0].text != "0" || m[len(m)-1].text != "999" {
		t.Errorf("%d markers from %q to %q, %d omitted", len(m), m[0].text, m[len(m)-1].text, output.omitted)
	}
}

func TestStatusLineLeavesAPromptAlone(t *testing.T) {
	var out strings.Builder
	c := &console{out: &out, live: true}
	c.status("one")
	fmt.Fprint(c, "Sure? ")
	c.status("two")
	c.say("done")
	if want := eraseLine + wrapOff + "one" + wrapOn + eraseLine + "Sure? \ndone\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
