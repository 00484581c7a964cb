package process

import (
	"cmp"
	"io"
	"os"
	"syscall"

	"github.com/garboard/garboard/internal/controlplane/platform"
)

// reasonSearchLimit allows for the stacks of all goroutines after a Go program's last message.
const reasonSearchLimit = mebibyte

// Exit says how a process has ended. It may be called once Alive is false.
func (p *Process) Exit() platform.Exit {
	logged := reasonInLog(p.logPath, p.logStart)
	if p.child == nil {
		return platform.Exit{Reason: cmp.Or(logged, "it was killed, or exited with no message"), Crashed: logged != ""}
	}
	status := p.child.state.Sys().(syscall.WaitStatus)
	signalled := status.Signal() == syscall.SIGKILL || status.Signal() == syscall.SIGTERM
	if signalled || p.child.state.Success() {
		return platform.Exit{Reason: p.child.state.String()}
	}
	return platform.Exit{Reason: cmp.Or(logged, p.child.state.String()), Crashed: true}
}

// exitedWith is false for a process that was adopted, since only a parent learns the code.
func (p *Process) exitedWith(code int) bool {
	return p.child != nil && p.child.state.ExitCode() == code
}

// reasonInLog returns why a program ended, from the part of its log after an offset, or nothing.
func reasonInLog(path string, from int64) string {
	log, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer log.Close()
	size := fileSize(path)
	if from > size {
		from = 0
	}
	from = max(from, size-reasonSearchLimit)
	content, err := io.ReadAll(io.NewSectionReader(log, from, size-from))
	if err != nil {
		return ""
	}
	return platform.ExitReason(string(content))
}
