package agent

import (
	"errors"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/garboard/garboard/internal/tunnel/wire"
)

const (
	// messageLimit leaves room for a call's unsent bytes in base64.
	messageLimit = 2 * wire.UnsentLimit
	// exchangeLimit is longer than a successor takes to resume a call.
	exchangeLimit = wire.ParkLimit + time.Second
	// rightsSize has room for the two descriptors of a pod's connection.
	rightsSize = 2 * 4
)

// exchange sends a message to the agent at a socket, and returns its answer.
func exchange(socketName string, asked message, given ...syscall.Conn) (message, []*os.File, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socketName})
	if err != nil {
		return message{}, nil, err
	}
	defer conn.Close()
	if err := sendMessage(conn, asked, given...); err != nil {
		return message{}, nil, err
	}
	answer, sockets, err := receiveMessage(conn)
	return answer, sockets, errors.Join(err, answer.Err())
}

// prepare refuses any other user, since an abstract socket has no permissions of its own.
func prepare(conn *net.UnixConn) error {
	return errors.Join(checkSameUser(conn), conn.SetDeadline(time.Now().Add(exchangeLimit)))
}

func sendMessage(conn *net.UnixConn, n message, sockets ...syscall.Conn) error {
	if err := prepare(conn); err != nil {
		return err
	}
	if err := sendSockets(conn, sockets, nil); err != nil {
		return err
	}
	return wire.Send(conn, n)
}

// sendSockets holds each socket open until its descriptor has been sent.
func sendSockets(conn *net.UnixConn, sockets []syscall.Conn, descriptors []int) (err error) {
	if len(sockets) == 0 {
		_, _, err = conn.WriteMsgUnix([]byte{0}, unix.UnixRights(descriptors...), nil)
		return err
	}
	raw, err := sockets[0].SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) { err = sendSockets(conn, sockets[1:], append(descriptors, int(fd))) })
	return errors.Join(closed, err)
}

func receiveMessage(conn *net.UnixConn) (_ message, sockets []*os.File, _ error) {
	if err := prepare(conn); err != nil {
		return message{}, nil, err
	}
	rights := make([]byte, unix.CmsgSpace(rightsSize))
	_, length, _, _, err := conn.ReadMsgUnix(make([]byte, 1), rights)
	if err != nil {
		return message{}, nil, err
	}
	messages, err := unix.ParseSocketControlMessage(rights[:length])
	for _, message := range messages {
		descriptors, unreadable := unix.ParseUnixRights(&message)
		err = errors.Join(err, unreadable)
		for _, descriptor := range descriptors {
			sockets = append(sockets, os.NewFile(uintptr(descriptor), "handed over"))
		}
	}
	n, unread := wire.ReceiveUpTo[message](conn, messageLimit)
	return n, sockets, errors.Join(err, unread)
}

// connections takes the files over.
func connections(sockets []*os.File) (conns []wire.Conn, failures error) {
	for _, socket := range sockets {
		conn, err := net.FileConn(socket)
		socket.Close()
		if tcp, isTCP := conn.(*net.TCPConn); isTCP {
			conns = append(conns, tcp)
		}
		failures = errors.Join(failures, err)
	}
	return conns, failures
}

// onlyListener takes the file over.
func onlyListener(sockets []*os.File) (*net.TCPListener, error) {
	if len(sockets) != 1 {
		return nil, errors.New("the running agent has not sent its port")
	}
	defer sockets[0].Close()
	listener, err := net.FileListener(sockets[0])
	if err != nil {
		return nil, err
	}
	return listener.(*net.TCPListener), nil
}
