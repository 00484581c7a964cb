package platform

import (
	"strings"
	"testing"
)

const chatter = "I0101 12:00:00.000000 1 server.go:1] Serving\n"

var exitsInLogs = map[string]struct{ log, want string }{
	"garboard":     {"garboard: the data is gone\n", "the data is gone"},
	"cobra":        {"Error: unknown flag: --x\nUsage:\n", "unknown flag: --x"},
	"klog fatal":   {"F0101 12:00:00.000000 1 hooks.go:2] hook [a] failed\n", "hook [a] failed"},
	"panic":        {"panic: nil map\n\ngoroutine 1 [running]:\n", "panic: nil map"},
	"runtime":      {"fatal error: out of memory\n", "fatal error: out of memory"},
	"quoted error": {`E0101 12:00:00.000000 1 run.go:72] "command failed" err="no file \"a\""` + "\n", `no file "a"`},
	"several lines": {
		"E0101 12:00:00.000000 1 run.go:72] \"command failed\" err=<\n\tone\n\ttwo\n >\n" + chatter, "\tone\n\ttwo",
	},
	"etcd":         {`{"level":"fatal","msg":"cannot open","error":"bad CRC"}` + "\n", "cannot open: bad CRC"},
	"first of two": {`{"level":"panic","msg":"log is short"}` + "\npanic: later\n", "log is short"},
	"error and exit": {
		`E0101 12:00:00.000000 1 a.go:1] "Error starting" err="bad \"mask\"" logger="a"` + "\n" + chatter,
		`Error starting: bad "mask"`,
	},

	"an error long before": {
		`E0101 12:00:00.000000 1 a.go:1] "Failed to watch" err="gone"` + "\n" + strings.Repeat(chatter, 20), "",
	},
	"errors that it survived": {
		`{"level":"error","msg":"slow"}` + "\nE0101 12:00:00.000000 1 a.go:1] Error: retrying\n", "",
	},
}

func TestFindCause(t *testing.T) {
	for name, c := range exitsInLogs {
		if got := findCause(chatter + c.log); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func FuzzFindCause(f *testing.F) {
	for _, c := range exitsInLogs {
		f.Add(c.log)
	}
	f.Fuzz(func(t *testing.T, log string) {
		if alone, after := findCause(log), findCause(chatter+log); alone != after {
			t.Errorf("an ordinary line turns the cause %q into %q", alone, after)
		}
	})
}
