package gateway

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// link is a client's connection and the one that the gateway makes for it. Only its loop touches it.
type link struct {
	client, server end
	loop           *loop
	backend        *backend
	// arrived is when the client was accepted, and dialled when the dial in progress began.
	arrived, dialled time.Time
	// failed means that the link ends with a reset, once what can be delivered has been.
	failed bool
	// doomed is set from outside the loop.
	doomed atomic.Bool

	// The rest is used only if the shutdown delay is known.
	tls   tlsView
	stage stage
	// offer is what the client proposed in its ClientHello. It is read when the backend begins to leave.
	offer offer
	// speaksHTTP2 means that the client offered HTTP/2, and that the backend accepts it.
	speaksHTTP2 bool
	// unused means that no byte has passed since the backend began to leave.
	unused bool
}

// end is one of a link's two sockets.
type end struct {
	link    *link
	fd      int
	watched events
	// unsent is what the socket had no room for, or what is held. The other end is read only during a hold.
	unsent []byte
	// held means that nothing is sent to the socket for now.
	held bool
	// ended means that the socket's sender has finished, and shut that it has been told the same of the other.
	ended, shut bool
}

func (e *end) other() *end {
	if e == &e.link.client {
		return &e.link.server
	}
	return &e.link.client
}

// cut has the loop reset the link. Any goroutine may call it.
func (l *link) cut() {
	l.doomed.Store(true)
	l.loop.wake()
}

func (l *link) finished() bool {
	return l.client.ended && l.server.ended && len(l.client.unsent)+len(l.server.unsent) == 0
}

func isTemporary(err error) bool { return errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) }

// serve does what a socket is ready for. The buffer is the loop's, so that an idle link holds none.
func (e *end) serve(ready events, buffer []byte) {
	if ready&writable != 0 {
		e.flush()
	}
	if ready&readable == 0 || e.wants()&readable == 0 {
		return
	}
	// The last byte is kept free for withEarlyByte.
	filled, err := e.read(buffer[:len(buffer)-1], ready&closing != 0)
	if filled > 0 {
		e.other().deliver(e.link.inspect(e, buffer[:filled]))
	}
	if err != nil {
		e.ended = true
		e.fail()
	}
}

// inspect notes what an end has sent, and returns what the other is to get.
func (l *link) inspect(from *end, data []byte) []byte {
	if from == &l.server {
		l.backend.lastSent.Store(time.Now().UnixMilli())
	}
	l.unused = false
	switch {
	case l.loop.Timing.ShutdownDelay == 0:
		return data
	case from == &l.client:
		l.tls.fromClient(data)
		return data
	}
	unseen, ok := l.tls.fromServer(data)
	from.ended = from.ended || !ok
	return l.withEarlyByte(unseen)
}

// deliver sends data to the socket, and keeps a copy of what cannot be sent now.
func (e *end) deliver(data []byte) {
	if e.held || len(e.unsent) > 0 {
		e.unsent = append(e.unsent, data...)
	} else if len(data) > 0 {
		e.unsent = slices.Clone(e.write(data))
	}
}

func (e *end) flush() {
	if !e.held && len(e.unsent) > 0 {
		e.unsent = e.write(e.unsent)
	}
}

// write returns what the socket had no room for.
func (e *end) write(data []byte) []byte {
	n, err := send(e.fd, data, e.other().ended && !e.link.failed)
	if err != nil && !isTemporary(err) {
		e.fail()
		return nil
	}
	if n == len(data) {
		return nil
	}
	return data[n:]
}

// fail ends the direction towards a broken socket. What that had sent still goes on: a server that
// refuses an upload answers first, and then resets.
func (e *end) fail() { e.link.failed, e.unsent, e.other().ended = true, nil, true }

// read reads once, or on to the end when that is near, so that the last bytes and the FIN leave in one packet.
func (e *end) read(buffer []byte, toEnd bool) (filled int, _ error) {
	for {
		n, err := unix.Read(e.fd, buffer[filled:])
		if isTemporary(err) {
			return filled, nil
		} else if err != nil {
			return filled, err
		}
		if filled, e.ended = filled+n, n == 0; e.ended || !toEnd || filled == len(buffer) {
			return filled, nil
		}
	}
}

func (e *end) wants() (wanted events) {
	if len(e.unsent) > 0 && !e.held {
		wanted |= writable
	}
	waiting := len(e.other().unsent)
	if !e.ended && (waiting == 0 || e.other().held && waiting < holdBytes) {
		wanted |= readable
	}
	return wanted
}

// passOnEnd half-closes the socket once all that the other end sent has gone to it.
func (e *end) passOnEnd() {
	if e.shut || e.link.failed || !e.other().ended || len(e.unsent) > 0 {
		return
	}
	if e.shut = true; unix.Shutdown(e.fd, unix.SHUT_WR) != nil {
		e.fail()
	}
}
