package process

import (
	"fmt"
	"os"
	"slices"

	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/gateway"
)

// AtSocket reaches a socket through an open folder, since a socket's path may have only 107 bytes,
// and a state folder's may have more. Only the plane's owner can enter that folder.
func AtSocket(folder, name string, use func(path string) error) error {
	dir, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer dir.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), name))
}

// keepSparePorts holds a copy of each gateway's port, so that its clients wait while it is started again.
func (p *Platform) keepSparePorts(plane *state.Plane, ready []string) {
	for _, i := range plane.Of(plan.Gateway) {
		r, address := p.runOf(i.Name), gatewayAddress(plane, i.Name)
		if r.spareAddress != address {
			r.dropSpare()
		}
		if r.spare != nil || r.process == nil || i.StopAsked != nil || !slices.Contains(ready, i.Name) {
			continue
		}
		// Without a copy, clients are refused for a moment. The next pass asks again.
		_ = AtSocket(p.folder.workDir(i.Name), handOverSocket, func(path string) (err error) {
			r.spare, err = gateway.CopyPort(path)
			r.spareAddress = address
			return err
		})
	}
}

func (r *run) dropSpare() {
	if r.spare != nil {
		r.spare.Close()
		r.spare = nil
	}
}
