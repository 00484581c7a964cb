package drill

import (
	"strings"
	"time"

	"github.com/garboard/garboard/internal/plaintext"
)

// Report is the result of one drill.
type Report struct {
	RunID           string    `json:"runID"`
	Server          string    `json:"server"`
	Namespace       string    `json:"namespace"`
	Start           time.Time `json:"start"`
	DurationSeconds float64   `json:"durationSeconds"`
	Interrupted     bool      `json:"interrupted"`
	ReadOnly        bool      `json:"readOnly"`
	// NotMeasured names the fields whose zero means nothing in this run.
	NotMeasured []string `json:"notMeasured"`

	Requests            int     `json:"requests"`
	Failed              int     `json:"failed"`
	Deferred            int     `json:"deferred"`
	LongestStallSeconds float64 `json:"longestStallSeconds"`
	AcknowledgedWrites  int     `json:"acknowledgedWrites"`
	LostWrites          int     `json:"lostWrites"`
	UnverifiedWrites    int     `json:"unverifiedWrites"`
	MissedWatchEvents   int     `json:"missedWatchEvents"`

	Samplers []Sampler      `json:"samplers"`
	Outages  []Outage       `json:"outages"`
	Losses   []Loss         `json:"losses"`
	Watch    *Watch         `json:"watch,omitempty"`
	Command  *CommandResult `json:"command,omitempty"`
	// Controllers is present if it was asked for.
	Controllers *Controllers `json:"controllers,omitempty"`

	// VerifyError says why there are unverified writes.
	VerifyError string `json:"verifyError,omitempty"`
	// Leftover says what the clean-up left, and how to remove it.
	Leftover string `json:"leftover,omitempty"`
}

// Sampler is the result of one kind of request on one kind of connection.
type Sampler struct {
	Name                string  `json:"name"`
	Requests            int     `json:"requests"`
	Failed              int     `json:"failed"`
	Deferred            int     `json:"deferred"`
	LongestStallSeconds float64 `json:"longestStallSeconds"`
	// LongestGapSeconds is the longest time with no successful answer.
	LongestGapSeconds float64 `json:"longestGapSeconds"`

	timeline timeline
}

// Outage runs from when a failed request was due until a later request succeeded.
type Outage struct {
	Sampler string    `json:"sampler"`
	Start   time.Time `json:"start"`
	End     time.Time `json:"end"`
	Seconds float64   `json:"seconds"`
	Failed  int       `json:"failed"`
	// Cause is that of the first failure.
	Cause string `json:"cause"`
	// Recovered is false if the drill ended first.
	Recovered bool `json:"recovered"`
}

// Loss is one discovery that acknowledged writes were gone.
type Loss struct {
	Object  string    `json:"object"`
	Noticed time.Time `json:"noticed"`
	Writes  int       `json:"writes"`
}

// Watch says how the watch on the drill's own writes fared.
type Watch struct {
	Events   int `json:"events"`
	Restarts int `json:"restarts"`
	// Expired counts the times the server answered 410 Gone.
	Expired int `json:"expired"`
	// LongestDelaySeconds is the longest time from a write's answer to its event.
	LongestDelaySeconds float64 `json:"longestDelaySeconds"`

	timeline timeline
}

// Controllers says how promptly the controller-manager acted.
type Controllers struct {
	// Changes counts those that it acted on.
	Changes int `json:"changes"`
	// LongestPauseSeconds is the longest time that a change waited for it.
	LongestPauseSeconds float64 `json:"longestPauseSeconds"`
}

// CommandResult says how the measured command ended.
type CommandResult struct {
	Args []string `json:"args"`
	// ExitCode is -1 if a signal ended the command.
	ExitCode int    `json:"exitCode"`
	Error    string `json:"error,omitempty"`

	output transcript
}

// Problems lists what makes the answer bad. A clean run has none.
func (r *Report) Problems() []string {
	var problems []string
	for _, measure := range []struct {
		count int
		noun  string
	}{
		{r.Failed, "failed request"},
		{r.LostWrites, "lost write"},
		{r.UnverifiedWrites, "unverified write"},
		{r.MissedWatchEvents, "missed watch event"},
	} {
		if measure.count > 0 {
			problems = append(problems, plaintext.Count(measure.count, measure.noun))
		}
	}
	if r.Command != nil && r.Command.Error != "" {
		problems = append(problems, "the command failed ("+r.Command.Error+")")
	}
	if r.Leftover != "" {
		problems = append(problems, "the clean-up failed")
	}
	return problems
}

// Verdict is the report in one line.
func (r *Report) Verdict() string {
	switch problems := r.Problems(); {
	case len(problems) > 0:
		return strings.Join(problems, ", ")
	case r.ReadOnly:
		return "no read failed"
	default:
		return "no request failed, no write was lost, no watch event was missed"
	}
}

// seconds keeps milliseconds, which is all that the schedule can vouch for.
func seconds(d time.Duration) float64 {
	return float64(d.Round(time.Millisecond).Milliseconds()) / 1000
}
