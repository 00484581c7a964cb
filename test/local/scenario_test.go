package local_test

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/scenario"
)

func TestScenario(t *testing.T) {
	t.Parallel()
	for _, s := range scenario.All {
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			s.Run(t, processes{harness.NewMachine(t)})
		})
	}
}

// processes is a scenario.Platform on this machine.
type processes struct{ *harness.Machine }

func (p processes) Command(verb string, args ...string) *exec.Cmd {
	return p.Machine.Command(append([]string{verb}, args...)...)
}

func (p processes) SpecFile(lines string) string { return harness.SpecFile(p.T, lines) }

func (p processes) DataDir(member v1alpha1.InstanceStatus) string {
	return p.Path("members", member.Name)
}

func (p processes) PID(instance v1alpha1.InstanceStatus) int { return instance.PID }

func (p processes) Bounce(member v1alpha1.InstanceStatus) {
	harness.Signal(p.T, member, syscall.SIGKILL)
}

func (p processes) IsSetAside(member v1alpha1.InstanceStatus) error {
	_, err := os.Stat(p.Path("set-aside", member.Name, "member"))
	return err
}

func (p processes) EditState(edit func(string) string) {
	state, err := os.ReadFile(p.Path("state.json"))
	harness.Must(p.T, err)
	harness.Must(p.T, os.WriteFile(p.Path("state.json"), []byte(edit(string(state))), 0o600))
}

func (p processes) UseBuild(program string) {
	p.Program = program
	p.Garboard("up").OK()
}
