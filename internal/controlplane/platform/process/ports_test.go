package process

import (
	"net"
	"testing"

	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/state"
)

func freeBlock(t *testing.T) state.PortBlock {
	t.Helper()
	block, err := chooseBlock(nil)
	must(t, err)
	return block
}

func TestTakePorts(t *testing.T) {
	block := freeBlock(t)
	// All ports are offsets into the block.
	for name, c := range map[string]struct {
		next, count, member, listening int
		want                           int
	}{
		"goes on, though earlier ones are free":  {next: 10, count: 1, want: 10},
		"fills the block up to the metrics port": {next: blockSize - 4, count: 3, want: blockSize - 4},
		"wraps to after the fixed ports":         {next: blockSize - 3, count: 3, want: fixedPorts},
		"skips all of a stopped member's":        {next: 10, count: 1, member: 9, want: 12},
		"does not reach into a member's":         {next: 10, count: 3, member: 12, want: 15},
		"skips another program's":                {next: 10, count: 3, listening: 12, want: 13},
	} {
		t.Run(name, func(t *testing.T) {
			s := &state.Plane{Local: &state.Local{Ports: state.PortBlock{First: block.First, Next: c.next}}}
			if c.member != 0 {
				s.Instances = []state.Instance{{Part: plan.Etcd, Port: block.First + c.member}}
			}
			if c.listening != 0 {
				listener, err := net.Listen("tcp", AddressOf(state.Instance{Port: block.First + c.listening}).Client())
				must(t, err)
				defer listener.Close()
			}
			port, err := takePorts(s, c.count)
			if err != nil || port != block.First+c.want || s.Local.Ports.Next != c.want+c.count {
				t.Errorf("got offset %d with %d next, %v; want %d", port-block.First, s.Local.Ports.Next, err, c.want)
			}
		})
	}
}

func TestAFullBlockGivesNoPort(t *testing.T) {
	s := &state.Plane{Local: &state.Local{Ports: freeBlock(t)}}
	for offset := fixedPorts; offset < blockSize; offset++ {
		s.Instances = append(s.Instances, state.Instance{Part: plan.Scheduler, Port: s.Local.Ports.First + offset})
	}
	_, err := takePorts(s, 1)
	wantError(t, err, "are all taken")
}

func TestThePortsOfAPlaneThatIsDownAreNotChosen(t *testing.T) {
	var recorded []int
	for first := lowestPort; first < 1<<16; first += blockSize {
		recorded = append(recorded, first+blockSize-1)
	}
	_, err := chooseBlock(recorded)
	wantError(t, err, "ports in a row are free")
}
