package gateway

import (
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// inheritedDescriptor is the first of exec.Cmd's ExtraFiles.
const inheritedDescriptor = 3

// SparePort is a copy of a gateway's port for clients, on which nothing accepts. While it is open,
// clients of a gateway that has died wait for the next one. A refusal would make them back off.
// It is no os.File, because Go's poller would then wake up for each connection.
type SparePort struct{ descriptor int }

// CopyPort asks the gateway at a hand-over socket for a copy of its port. That gateway goes on serving.
func CopyPort(path string) (*SparePort, error) {
	gateway, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
	if err != nil {
		return nil, err
	}
	defer gateway.Close()
	descriptors, err := receiveDescriptors(gateway)
	if err != nil {
		return nil, err
	}
	for _, metrics := range descriptors[1:] {
		unix.Close(metrics)
	}
	return &SparePort{descriptor: descriptors[0]}, nil
}

// File returns a copy for a gateway that has Options.InheritedPort. The caller closes it.
func (s *SparePort) File() (*os.File, error) {
	duplicate, err := unix.FcntlInt(uintptr(s.descriptor), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(duplicate), "port"), nil
}

// Close closes the port, unless a gateway has it too.
func (s *SparePort) Close() { unix.Close(s.descriptor) }

// closeInheritedPort keeps an unused copy from passing to the processes that the gateway starts.
func closeInheritedPort() { unix.Close(inheritedDescriptor) }
