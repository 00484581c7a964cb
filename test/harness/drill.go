package harness

import (
	"bytes"
	"errors"
	"flag"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/garboard/garboard/internal/drill"
)

var rate = flag.Int("rate", drill.DefaultRate, "the drill's requests a second, unless a test sets its own")

// Drill measures the cluster with garboard drill while during runs, and returns the report and exit code.
func (c Cluster) Drill(during func(), flags ...string) (drill.Report, int) {
	c.T.Helper()
	const cue = "the drill has begun"
	// The quotes keep the cue out of the drill's own line about its command.
	command := []string{"--", "sh", "-c", "echo the drill has' 'begun; cat"}
	args := slices.Concat([]string{"drill", "-o", "json", "--rate", strconv.Itoa(*rate)}, flags, command)
	// A released garboard is measured with today's drill.
	cmd := c.Command(buildIn(c.T, moduleRoot(), "cmd/garboard", nil), args...)
	var stdout bytes.Buffer
	stderr := &sharedText{}
	cmd.Stdout, cmd.Stderr = &stdout, stderr
	stdin, err := cmd.StdinPipe()
	Must(c.T, err)
	Background(c.T, cmd)
	Eventually(c.T, func() error {
		if said := stderr.String(); strings.Contains(said, "garboard: ") {
			c.T.Fatal(said)
		} else if !strings.Contains(said, cue) {
			return errors.New("the drill has not begun: " + said)
		}
		return nil
	})
	during()
	stdin.Close()
	// The exit code says all that the error would.
	_ = cmd.Wait()
	result := Result{
		t: c.T, Line: "garboard drill", Stdout: stdout.String(), Stderr: stderr.String(),
		Code: cmd.ProcessState.ExitCode(),
	}
	return Decode[drill.Report](result), result.Code
}

// Undisturbed drills the cluster, and fails the test if a request failed or anything was lost.
func (c Cluster) Undisturbed(during func(), flags ...string) drill.Report {
	c.T.Helper()
	report := c.Lossless(during, flags...)
	if report.Failed > 0 {
		c.T.Errorf("%d of %d requests failed: %+v", report.Failed, report.Requests, report.Outages)
	}
	return report
}

// Lossless drills the cluster, and fails the test if a write or a watch event was lost.
func (c Cluster) Lossless(during func(), flags ...string) drill.Report {
	c.T.Helper()
	report, _ := c.Drill(during, flags...)
	c.T.Logf("%d requests in %.0f s: %d failed, %d deferred, longest stall %.2f s",
		report.Requests, report.DurationSeconds, report.Failed, report.Deferred, report.LongestStallSeconds)
	for _, outage := range report.Outages[:min(len(report.Outages), 3)] {
		c.T.Logf("%s failed %.1f s after the start: %s",
			outage.Sampler, outage.Start.Sub(report.Start).Seconds(), outage.Cause)
	}
	if report.AcknowledgedWrites == 0 || report.LostWrites+report.UnverifiedWrites+report.MissedWatchEvents > 0 {
		c.T.Errorf("of %d acknowledged writes, %d are lost, %d unverified (%s) and %d missed by the watch",
			report.AcknowledgedWrites, report.LostWrites, report.UnverifiedWrites,
			report.VerifyError, report.MissedWatchEvents)
	}
	return report
}

// sharedText can be read while it is written.
type sharedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *sharedText) Write(more []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(more)
}

func (s *sharedText) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}
