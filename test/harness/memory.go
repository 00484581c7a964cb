package harness

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// Memory sums processes, in MiB. Resident counts a page that they share once for each, and Proportional
// once in all. Private is the memory that no file backs. Peak is the most that has been resident.
type Memory struct{ Resident, Proportional, Private, Peak float64 }

// Add counts one more process.
func (m *Memory) Add(t testing.TB, pid int) {
	t.Helper()
	rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	Must(t, err)
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	Must(t, err)
	for label, sum := range map[string]*float64{
		"\nRss:": &m.Resident, "\nPss:": &m.Proportional, "\nAnonymous:": &m.Private, "\nVmHWM:": &m.Peak,
	} {
		var kibibytes float64
		_, rest, _ := strings.Cut(string(rollup)+string(status), label)
		_, err := fmt.Sscan(rest, &kibibytes)
		Must(t, err)
		*sum += kibibytes / 1024
	}
}
