package cli

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"
)

func TestGuardRefusesBadAddresses(t *testing.T) {
	for args, want := range map[string]string{
		"--port=0 --member=127.0.0.1:1":         "is not an address such as",
		"--port=0 --member=https://127.0.0.1:1": "is not an address such as",
		"--port=70000":                          "invalid port",
	} {
		// A guard that accepts its arguments serves until its context ends.
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		cmd := newGuard()
		cmd.SetArgs(strings.Fields(args))
		cmd.SetOut(io.Discard)
		cmd.SetErr(io.Discard)
		err := cmd.ExecuteContext(ctx)
		cancel()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}
