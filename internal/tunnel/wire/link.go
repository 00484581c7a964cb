package wire

import (
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/libp2p/go-yamux/v5"
)

// Most calls carry little, so a buffer begins small. The larger size is one frame of the multiplexer.
const smallBuffer, largeBuffer = 4 << 10, 64<<10 - 12

// halfClosedLimit ends a link of which only one direction is left. Its other end may never close.
const halfClosedLimit = time.Minute

// Conn is a socket or a stream.
type Conn interface {
	net.Conn
	CloseWrite() error
}

// End is one end of a Link.
type End struct {
	Conn
	// Unsent has been read from the other end, and has yet to be written to this one.
	Unsent []byte
}

// Close ends the connection. What has been written to it still arrives.
func (e End) Close() {
	if stream, isStream := e.Conn.(*yamux.Stream); isStream {
		Finish(stream)
	} else {
		e.Conn.Close()
	}
}

// Link copies between two connections. It can be paused without losing a byte, and its ends can then
// be joined again, in this process or in another.
type Link struct {
	ends    [2]End
	stopped chan struct{}

	mu sync.Mutex
	// At most one of these is ever set.
	paused, ended bool
}

// Join returns a link that its caller must Run.
func Join(a, b End) *Link { return &Link{ends: [2]End{a, b}, stopped: make(chan struct{})} }

// Run copies until both directions have ended, and then closes the ends. It returns false if it was paused first.
func (l *Link) Run() (ended bool) {
	defer close(l.stopped)
	halfClosed := sync.OnceValue(func() *time.Timer { return time.AfterFunc(halfClosedLimit, func() { l.end() }) })
	var other sync.WaitGroup
	other.Go(func() {
		l.copy(&l.ends[0], l.ends[1].Conn)
		halfClosed()
	})
	l.copy(&l.ends[1], l.ends[0].Conn)
	defer halfClosed().Stop()
	other.Wait()
	return l.end()
}

// end closes both ends, unless the link is paused.
func (l *Link) end() (ended bool) {
	l.mu.Lock()
	l.ended = !l.paused
	ended = l.ended
	l.mu.Unlock()
	if ended {
		End{Conn: l.ends[0].Conn}.Close()
		End{Conn: l.ends[1].Conn}.Close()
	}
	return ended
}

// copy passes on the end of its input at once. An API server keeps idle connections, and must learn of each close.
func (l *Link) copy(to *End, from Conn) {
	buffer := make([]byte, smallBuffer)
	var readErr error
	for {
		if len(to.Unsent) > 0 {
			written, err := to.Write(to.Unsent)
			if to.Unsent = to.Unsent[written:]; err != nil {
				// The other direction may still have an answer to deliver.
				return
			}
		}
		if errors.Is(readErr, io.EOF) {
			// It fails only if that end has gone, which the other direction finds out.
			_ = to.CloseWrite()
			return
		}
		if readErr != nil {
			l.end()
			return
		}
		var n int
		n, readErr = from.Read(buffer)
		if to.Unsent = buffer[:n]; n == smallBuffer && len(buffer) == smallBuffer {
			buffer = make([]byte, largeBuffer)
		}
	}
}

// Pause stops the link, and gives its ends to the caller. It returns false if the link has ended or is paused.
func (l *Link) Pause() (a, b End, ok bool) {
	l.mu.Lock()
	ok = !l.ended && !l.paused
	l.paused = l.paused || ok
	l.mu.Unlock()
	if !ok {
		return End{}, End{}, false
	}
	l.setDeadline(time.Unix(1, 0))
	<-l.stopped
	l.setDeadline(time.Time{})
	return l.ends[0], l.ends[1], true
}

func (l *Link) setDeadline(deadline time.Time) {
	for at := range l.ends {
		// It fails only on a closed connection, on which nothing waits.
		_ = l.ends[at].SetDeadline(deadline)
	}
}

// Parked is a call that has a socket and no stream.
type Parked struct {
	Socket End
	// ForStream has been read from the socket, and has yet to be sent.
	ForStream []byte
}

// ErrTooMuchUnsent is the error of a call that cannot be parked within the limits of memory.
var ErrTooMuchUnsent = errors.New("the call has too much data under way to be moved")

// Drain parks a paused call. It reads the stream's content until the other side, which has paused too, closes it.
func Drain(socket, stream End, content io.Reader) (Parked, error) {
	if err := stream.SetReadDeadline(time.Now().Add(replyLimit)); err != nil {
		return Parked{}, err
	}
	rest, err := io.ReadAll(io.LimitReader(content, UnsentLimit+1))
	if socket.Unsent = append(socket.Unsent, rest...); len(socket.Unsent) > UnsentLimit {
		err = ErrTooMuchUnsent
	}
	return Parked{Socket: socket, ForStream: stream.Unsent}, err
}

// On returns the link that carries the call on a stream.
func (p Parked) On(stream *yamux.Stream) *Link {
	return Join(p.Socket, End{Conn: stream, Unsent: p.ForStream})
}
