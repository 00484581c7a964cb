package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// Patience bounds every wait. It is there to end a test that hangs, and measures nothing.
const Patience = 3 * time.Minute

// Result is how a command ended.
type Result struct {
	t              testing.TB
	Line           string
	Stdout, Stderr string
	Code           int
}

// Run runs a command to its end.
func Run(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(2*Patience, func() { _ = cmd.Process.Kill() }).Stop()
	// The exit code says all that the error would.
	_ = cmd.Wait()
	return Result{
		t: t, Line: strings.Join(cmd.Args, " "), Stdout: stdout.String(), Stderr: stderr.String(),
		Code: cmd.ProcessState.ExitCode(),
	}
}

func (r Result) String() string {
	return fmt.Sprintf("%s: exit %d\n%s%s", r.Line, r.Code, r.Stdout, r.Stderr)
}

// Err is nil if the command succeeded and its output holds each of the phrases.
func (r Result) Err(phrases ...string) error { return r.Ended(0, phrases...) }

// Ended is Err for another exit code.
func (r Result) Ended(code int, phrases ...string) error {
	if r.Code != code {
		return fmt.Errorf("want exit %d, got %s", code, r)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.Stdout+r.Stderr, phrase) {
			return fmt.Errorf("want %q, got %s", phrase, r)
		}
	}
	return nil
}

// OK ends the test unless the command succeeded and its output holds each of the phrases.
func (r Result) OK(phrases ...string) Result {
	r.t.Helper()
	return r.Exits(0, phrases...)
}

// Exits is OK for another exit code.
func (r Result) Exits(code int, phrases ...string) Result {
	r.t.Helper()
	Must(r.t, r.Ended(code, phrases...))
	return r
}

// Refuses ends the test unless the command could not run and gave its cause in one line.
func (r Result) Refuses(phrases ...string) {
	r.t.Helper()
	if r.Exits(2, phrases...); strings.Count(r.Stderr, "\n") != 1 {
		r.t.Fatalf("want a cause in one line, got %s", r)
	}
}

// Decode reads a command's standard output as JSON.
func Decode[T any](r Result) T {
	r.t.Helper()
	var document T
	if err := json.Unmarshal([]byte(r.Stdout), &document); err != nil {
		r.t.Fatalf("%v in %s", err, r)
	}
	return document
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until check returns nil.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("after %s: %v", Patience, err)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

// Background starts a command, and kills it when the test ends.
func Background(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	Must(t, cmd.Start())
	t.Cleanup(func() {
		// It may have ended, and been waited for, already.
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}

// Started is a command that runs beside the test.
type Started struct {
	Cmd    *exec.Cmd
	t      testing.TB
	stdout bytes.Buffer
	stderr string
}

// Start is Background for a command whose output matters.
func Start(t testing.TB, cmd *exec.Cmd) *Started {
	t.Helper()
	s := &Started{Cmd: cmd, t: t, stderr: File(t, "stderr", "")}
	stderr, err := os.OpenFile(s.stderr, os.O_WRONLY|os.O_APPEND, 0)
	Must(t, err)
	defer stderr.Close()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &s.stdout, stderr, time.Second
	Background(t, cmd)
	return s
}

// Said returns its standard error so far.
func (s *Started) Said() string {
	said, err := os.ReadFile(s.stderr)
	Must(s.t, err)
	return string(said)
}

// Await waits until it has said a phrase.
func (s *Started) Await(phrase string) {
	s.t.Helper()
	Eventually(s.t, func() error {
		if said := s.Said(); !strings.Contains(said, phrase) {
			return fmt.Errorf("want %q, got %s", phrase, said)
		}
		return nil
	})
}

// Wait returns how it ended.
func (s *Started) Wait() Result {
	defer time.AfterFunc(2*Patience, func() { _ = s.Cmd.Process.Kill() }).Stop()
	// The exit code says all that the error would.
	_ = s.Cmd.Wait()
	return Result{
		t: s.t, Line: strings.Join(s.Cmd.Args, " "), Stdout: s.stdout.String(), Stderr: s.Said(),
		Code: s.Cmd.ProcessState.ExitCode(),
	}
}
