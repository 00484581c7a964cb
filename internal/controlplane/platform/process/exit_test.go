package process

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestTheReasonOfAnExitIsOneShortLineFromTheLastRun(t *testing.T) {
	const earlierRun = "Error: old\n"
	for name, c := range map[string]struct {
		log  string
		from int
		want string
	}{
		"after an earlier run":  {earlierRun + "Error: new\n", len(earlierRun), "new"},
		"killed without a word": {earlierRun + "Serving\n", len(earlierRun), ""},
		"log emptied meanwhile": {"Error: new\n", 1000, "new"},
		"control characters":    {"Error: a\t\x1b[2J\r\n", 0, "a \ufffd[2J"},
		"long":                  {"Error: " + strings.Repeat("é", 800), 0, strings.Repeat("é", 400) + "..."},
	} {
		path := filepath.Join(t.TempDir(), "log")
		put(t, path, c.log)
		if got := reasonInLog(path, int64(c.from)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
