package platform

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/garboard/garboard/internal/plaintext"
)

const (
	causeLengthLimit = 400
	// lastLines allows for what other goroutines log between an error and the exit that it causes.
	lastLines = 10
)

// The ways in which Garboard, the Go runtime, cobra and klog say why a program ends.
var (
	fatalLine     = regexp.MustCompile(`^(?:garboard: |Error: |F\d{4} [^\]]*\] )(.+)|^((?:panic|fatal error): .+)`)
	commandFailed = regexp.MustCompile(`"command failed" err=(".*"|<$)`)
	loggedError   = regexp.MustCompile(`^E\d{4} [^\]]*\] "([^"]+)" err=(".*)`)
)

// ExitReason returns from a program's log why it ended, in one short line, or nothing.
func ExitReason(log string) string {
	cause := []rune(plaintext.Line(findCause(log)))
	if len(cause) > causeLengthLimit {
		return string(cause[:causeLengthLimit]) + "..."
	}
	return string(cause)
}

// findCause takes the first fatal line, since the rest follow from it.
func findCause(log string) string {
	lines := strings.Split(log, "\n")
	for at, line := range lines {
		if match := fatalLine.FindStringSubmatch(line); match != nil {
			return cmp.Or(match[1], match[2])
		}
		if match := commandFailed.FindStringSubmatch(line); match != nil {
			if text, err := strconv.Unquote(match[1]); err == nil {
				return text
			}
			// klog puts an error of several lines between < and >.
			text, _, _ := strings.Cut(strings.Join(lines[at+1:], "\n"), "\n >")
			return text
		}
		var etcd struct{ Level, Msg, Error string }
		if json.Unmarshal([]byte(line), &etcd) == nil && (etcd.Level == "fatal" || etcd.Level == "panic") {
			return strings.TrimSuffix(etcd.Msg+": "+etcd.Error, ": ")
		}
	}
	return lastError(lines[max(0, len(lines)-lastLines):])
}

// lastError is for a program that logs an error and then exits, as a controller-manager does that
// cannot start its controllers.
func lastError(lines []string) string {
	for _, line := range slices.Backward(lines) {
		match := loggedError.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		// More fields may follow the error. One that is cut short is left out.
		quoted, _ := strconv.QuotedPrefix(match[2])
		text, _ := strconv.Unquote(quoted)
		return strings.TrimSuffix(match[1]+": "+text, ": ")
	}
	return ""
}
