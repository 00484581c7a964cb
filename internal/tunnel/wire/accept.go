package wire

import (
	"errors"
	"net"
	"time"
)

// acceptPause follows an error such as a lack of file descriptors.
const acceptPause = 50 * time.Millisecond

// Accept calls start for each connection of a TCP or Unix listener, until that is closed. start must not block.
func Accept(listener net.Listener, start func(Conn)) {
	for {
		switch conn, err := listener.Accept(); {
		case err == nil:
			start(conn.(Conn))
		case errors.Is(err, net.ErrClosed):
			return
		default:
			time.Sleep(acceptPause)
		}
	}
}
