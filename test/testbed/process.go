package testbed

import (
	"fmt"
	"slices"

	"github.com/prometheus/procfs"
)

// Process finds one in the bed by an argument that only it has. Its parent is its container's shim.
func (b Bed) Process(argument string) (pid, parent int, err error) {
	if b.Dir == "" {
		return 0, 0, fmt.Errorf("not in a bed, so %q may be anyone's", argument)
	}
	processes, err := procfs.AllProcs()
	if err != nil {
		return 0, 0, err
	}
	for _, process := range processes {
		if line, _ := process.CmdLine(); slices.Contains(line, argument) {
			stat, err := process.Stat()
			return process.PID, stat.PPID, err
		}
	}
	return 0, 0, fmt.Errorf("no process has the argument %q", argument)
}
