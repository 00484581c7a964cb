// Package harness drives the real garboard binary, and the real programs around it, as a user would.
package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// scratch holds what one test binary builds. Other users can enter it, since one test runs as one.
var scratch string

// Main runs a package's tests, and removes what they built.
func Main(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "garboard-test-"); err == nil {
		err = os.Chmod(scratch, 0o755)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

// Tool returns the path of a program from $GARBOARD_BINARIES or PATH.
func Tool(t testing.TB, name string) string {
	t.Helper()
	for _, candidate := range []string{filepath.Join(os.Getenv("GARBOARD_BINARIES"), name), name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Lacks(t, name+" is not installed; see docs/development.md")
	return ""
}

// Lacks ends a test that cannot run on this machine. In CI that is a failure.
func Lacks(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(why)
	}
	t.Skip(why)
}
