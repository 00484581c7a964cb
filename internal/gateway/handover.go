package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// handOverLimit bounds each wait of a hand-over. The predecessor serves until it is complete.
const handOverLimit = 2 * time.Second

// ExitHungPredecessor is the exit code of a gateway whose predecessor holds the port and does not answer.
const ExitHungPredecessor = 68

type hungPredecessorError struct{ error }

func (hungPredecessorError) PartExitCode() int { return ExitHungPredecessor }

// sockets are a gateway's listening ports: the one for clients, and the one for metrics if it has that.
type sockets []*net.TCPListener

func (s sockets) close() {
	for _, listener := range s {
		listener.Close()
	}
}

// inherit asks the gateway at a Unix socket for its ports. Both then accept, until the connection
// has been sent a byte. It returns no error and no ports if no gateway is there.
func inherit(path string) (sockets, *net.UnixConn, error) {
	predecessor, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, unix.ECONNREFUSED) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	inherited, err := receive(predecessor)
	if err != nil {
		predecessor.Close()
		return nil, nil, hungPredecessorError{fmt.Errorf("the running gateway does not hand its socket over: %w", err)}
	}
	return inherited, predecessor, nil
}

func receive(predecessor *net.UnixConn) (inherited sockets, _ error) {
	descriptors, err := receiveDescriptors(predecessor)
	for _, descriptor := range descriptors {
		listener, unusable := listenerOf(descriptor)
		if unusable != nil {
			return nil, unusable
		}
		inherited = append(inherited, listener)
	}
	return inherited, err
}

func receiveDescriptors(gateway *net.UnixConn) ([]int, error) {
	if err := gateway.SetReadDeadline(time.Now().Add(handOverLimit)); err != nil {
		return nil, err
	}
	rights := make([]byte, unix.CmsgSpace(2*4))
	_, length, _, _, err := gateway.ReadMsgUnix(make([]byte, 1), rights)
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(rights[:length])
	if err != nil || len(messages) != 1 {
		return nil, errors.New("it sent no socket")
	}
	return unix.ParseUnixRights(&messages[0])
}

// listenerOf takes the descriptor over.
func listenerOf(descriptor int) (*net.TCPListener, error) {
	file := os.NewFile(uintptr(descriptor), "inherited")
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		return nil, err
	}
	tcp, isTCP := listener.(*net.TCPListener)
	if !isTCP {
		return nil, errors.Join(errors.New("the inherited socket is not TCP"), listener.Close())
	}
	return tcp, nil
}

// offer waits at a Unix socket for a successor, and calls replaced once one accepts on the ports.
func (s sockets) offer(ctx context.Context, path string, replaced func()) error {
	// Serve closes its listener, so these are copies.
	// They go with ctx, or the port would stay open with no one to accept.
	var descriptors []int
	for _, listener := range s {
		raw, err := listener.SyscallConn()
		var duplicate int
		if err == nil {
			closed := raw.Control(func(fd uintptr) { duplicate, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
			err = errors.Join(closed, err)
		}
		if err != nil {
			return err
		}
		descriptors = append(descriptors, duplicate)
	}
	// What is there is a dead gateway's, or the predecessor's.
	os.Remove(path)
	door, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return err
	}
	door.SetUnlinkOnClose(false)
	context.AfterFunc(ctx, func() { door.Close() })
	go func() {
		for ctx.Err() == nil {
			if successor, err := door.AcceptUnix(); err != nil {
				time.Sleep(retryInterval)
			} else if passOn(successor, descriptors) {
				replaced()
			}
		}
		for _, descriptor := range descriptors {
			unix.Close(descriptor)
		}
	}()
	return os.Chmod(path, 0o600)
}

func passOn(successor *net.UnixConn, descriptors []int) (taken bool) {
	defer successor.Close()
	if _, _, err := successor.WriteMsgUnix([]byte{0}, unix.UnixRights(descriptors...), nil); err != nil {
		return false
	}
	_, err := successor.Read(make([]byte, 1))
	return err == nil
}

// awaitBackend gives a successor's first probes time, so that no client waits for them.
func (g *Gateway) awaitBackend() {
	for deadline := time.Now().Add(handOverLimit); !g.pool.anyReady() && time.Now().Before(deadline); {
		time.Sleep(retryInterval)
	}
}
