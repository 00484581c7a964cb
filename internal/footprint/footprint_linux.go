package footprint

import (
	"os"
	"runtime/debug"
	"slices"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// releaseProgramPages lets go of the binary's code and constants. What is still in use comes back from the page cache.
func releaseProgramPages() {
	program, err := os.Executable()
	self, noProc := procfs.Self()
	if err != nil || noProc != nil || isRelocated() {
		return
	}
	// With none, nothing is released, which is no harm.
	mappings, _ := self.ProcMaps()
	for _, m := range mappings {
		if m.Pathname == program && !m.Perms.Write {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.StartAddr, m.EndAddr-m.StartAddr, unix.MADV_DONTNEED)
		}
	}
}

// isRelocated is true of a build whose read-only pages a dynamic loader may have changed,
// so that the file cannot bring them back.
func isRelocated() bool {
	info, _ := debug.ReadBuildInfo()
	return info == nil || !slices.Contains(info.Settings, debug.BuildSetting{Key: "-buildmode", Value: "exe"}) ||
		!slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"})
}
