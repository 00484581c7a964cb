package harness

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/garboard/garboard/internal/controlplane/supervisor"
)

// Starvation is what became of a plane that had no CPU.
type Starvation struct {
	// Killed names the processes that Garboard ended. Exited names those that ended by themselves,
	// as a controller-manager does that cannot renew its Lease.
	Killed, Exited []string
	// Recovery is the time from the end of the starvation until the plane took a write.
	Recovery time.Duration
}

// Starve takes the CPU from everything else for a time, with some busy loops for each core.
func (m *Machine) Starve(loopsPerCore int, period time.Duration) (s Starvation) {
	m.T.Helper()
	before := Instances(m.Status())
	// Each loop has a session of its own, since the kernel may share the CPU by sessions. All end at one time.
	script := fmt.Sprintf(`while [ "$EPOCHSECONDS" -lt %d ]; do :; done`, time.Now().Add(period).Unix())
	loops := make([]*exec.Cmd, loopsPerCore*runtime.NumCPU())
	for n := range loops {
		loops[n] = exec.Command("setsid", "--wait", "bash", "-c", script)
		Must(m.T, loops[n].Start())
	}
	for _, loop := range loops {
		Must(m.T, loop.Wait())
	}
	ended := time.Now()
	Eventually(m.T, func() error {
		return m.Cluster().Kubectl("create", "configmap", fmt.Sprint("fed-", time.Now().UnixNano())).Err()
	})
	s.Recovery = time.Since(ended)

	running := map[string]int{}
	for _, i := range Instances(m.Status()) {
		running[i.Name] = i.PID
	}
	log, err := os.ReadFile(m.Path("logs", "supervisor.log"))
	Must(m.T, err)
	for _, i := range before {
		switch {
		case running[i.Name] == i.PID:
		case i.Name == supervisor.Name || bytes.Contains(log, []byte(" kill "+i.Name+":")):
			s.Killed = append(s.Killed, i.Name)
		default:
			s.Exited = append(s.Exited, i.Name)
		}
	}
	return s
}
