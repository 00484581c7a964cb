package drill

import (
	"strings"
	"testing"
)

func TestText(t *testing.T) {
	r := &Report{
		Start: epoch, DurationSeconds: 10, Requests: 300, Failed: 45, Deferred: 1, LongestStallSeconds: 1.004,
		AcknowledgedWrites: 255, LostWrites: 1, UnverifiedWrites: 64, VerifyError: "connection refused",
		Samplers: []Sampler{{
			Name: "write-new", Requests: 300, Failed: 45, Deferred: 1,
			LongestStallSeconds: 1.004, LongestGapSeconds: 1.52,
		}},
		Outages: []Outage{
			{Sampler: "write-new", Start: at(8500), Seconds: 1.5, Failed: 45, Cause: "connection refused"},
		},
		Losses:  []Loss{{Object: "garboard-drill-x-07", Noticed: at(2000), Writes: 1}},
		Watch:   &Watch{Events: 255, Restarts: 1, LongestDelaySeconds: 0.003},
		Command: &CommandResult{Args: []string{"stop", "now"}, Error: "exit status 1"},
	}
	const want = `SAMPLER    REQUESTS  FAILED  DEFERRED  LONGEST STALL  LONGEST GAP
write-new  300       45      1         1s             1.52s

OUTAGE     FROM   FOR             FAILED  CAUSE
write-new  +8.5s  1.5s, not over  45      connection refused

LOST FROM            NOTICED  WRITES
garboard-drill-x-07  +2s      1

Requests:  300 in 10s, 45 failed, 1 deferred, longest stall 1s
Writes:    255 acknowledged, 1 lost, 64 could not be verified (connection refused)
Watch:     255 events, 0 missed, 1 restart, 0 expired, longest delay 3ms
Command:   stop now (exit status 1)
Result:    45 failed requests, 1 lost write, 64 unverified writes, the command failed (exit status 1)
`
	var got strings.Builder
	if err := r.WriteText(&got); err != nil || got.String() != want {
		t.Errorf("error %v, text:\n%s", err, got.String())
	}
}
