package wire

import (
	"errors"
	"net"
	"os"
	"time"
)

const (
	// Heartbeat is how often each side of a session sends something, which also keeps a NAT's mapping alive.
	Heartbeat = time.Second
	// silenceLimit ends a session. A NAT that has forgotten a connection drops its packets, and tells no one.
	silenceLimit = 3 * time.Second
	// lastLook is for a process that was itself kept from running, and may have data waiting.
	lastLook = 50 * time.Millisecond
	// HandshakeLimit bounds all that comes before a session.
	HandshakeLimit = 10 * time.Second
)

// Transport is the TCP connection below a session's TLS.
type Transport struct {
	net.Conn
	// Unread is what has been taken from the connection too early.
	Unread []byte
	// inSession is set before the session's reader starts.
	inSession bool
}

// Read closes a session's connection if the other side has fallen silent. Any byte counts as a sign
// of life, so a slow link that is full does not.
func (t *Transport) Read(buffer []byte) (int, error) {
	if len(t.Unread) > 0 {
		n := copy(buffer, t.Unread)
		t.Unread = t.Unread[n:]
		return n, nil
	}
	if !t.inSession {
		return t.Conn.Read(buffer)
	}
	n, err := t.readWithin(buffer, silenceLimit)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		n, err = t.readWithin(buffer, lastLook)
	}
	if err != nil {
		t.Close()
	}
	return n, err
}

func (t *Transport) readWithin(buffer []byte, limit time.Duration) (int, error) {
	if err := t.SetReadDeadline(time.Now().Add(limit)); err != nil {
		return 0, err
	}
	return t.Conn.Read(buffer)
}
