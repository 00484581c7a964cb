package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-yamux/v5"
)

// A stream whose reader has stalled holds at most its window, and holds up no other stream.
// Each window begins at 256 KiB, and grows while its reader keeps up.
const (
	// MaxCalls is how many calls one server has open through one node.
	MaxCalls = 512
	// maxWindow fills a link of 300 Mbit/s at a round trip of 100 ms.
	maxWindow = 4 << 20
	// maxGrowth is how much all the windows of one session may grow together.
	maxGrowth = 32 << 20
	// WindowsLimit is the most that all the streams of one session hold.
	WindowsLimit = MaxCalls*(256<<10) + maxGrowth
	// UnsentLimit bounds what a call takes along when it moves.
	UnsentLimit = 2 * maxWindow
	// replyLimit is longer than an agent takes to give up a dial.
	replyLimit = 15 * time.Second
	// DialLimit is how long an agent tries to connect to an address.
	DialLimit = 10 * time.Second
	// ParkLimit is how long a parked call waits to be resumed.
	ParkLimit = 10 * time.Second
)

// Session is the multiplexed connection between one agent and one server.
type Session struct{ *yamux.Session }

// Side is the agent's or the server's.
type Side bool

// The sides.
const AgentSide, ServerSide Side = true, false

// NewSession takes over a TLS connection on a Transport, after the Welcome.
func NewSession(conn *tls.Conn, side Side) (Session, error) {
	transport := conn.NetConn().(*Transport)
	transport.inSession = true
	if err := transport.SetDeadline(time.Time{}); err != nil {
		return Session{}, err
	}
	config := yamux.DefaultConfig()
	config.LogOutput, config.MaxStreamWindowSize = io.Discard, maxWindow
	// Its own pings would wait behind the data on a full link.
	config.EnableKeepAlive, config.ConnectionWriteTimeout = false, time.Minute
	// A call that is being parked has two streams.
	config.MaxIncomingStreams, config.AcceptBacklog = 2*MaxCalls+8, 2*MaxCalls
	// TLS has a buffer already.
	config.ReadBufSize = 0

	var grown atomic.Int64
	account := func() (yamux.MemoryManager, error) { return &windowAccount{session: &grown}, nil }
	open := yamux.Server
	if side == AgentSide {
		open = yamux.Client
	}
	mux, err := open(conn, config, account)
	return Session{mux}, err
}

// Ask opens a stream with a request, and returns it after the reply.
func (s Session) Ask(request Request) (*yamux.Stream, error) {
	ctx, cancel := context.WithTimeout(context.Background(), replyLimit)
	defer cancel()
	stream, err := s.OpenStream(ctx)
	if err != nil {
		return nil, err
	}
	err = errors.Join(stream.SetDeadline(time.Now().Add(replyLimit)), Send(stream, request))
	if err == nil {
		err = AwaitReply(stream)
	}
	if err != nil {
		Finish(stream)
		return nil, err
	}
	return stream, stream.SetDeadline(time.Time{})
}

// Serve calls handle for each request, in a goroutine of its own, until the session ends. The handler owns the stream.
func (s Session) Serve(handle func(Request, *yamux.Stream)) {
	for stream, err := s.AcceptStream(); err == nil; stream, err = s.AcceptStream() {
		go func() {
			silent := time.AfterFunc(replyLimit, func() { Finish(stream) })
			request, err := Receive[Request](stream)
			if silent.Stop(); err != nil {
				Finish(stream)
				return
			}
			handle(request, stream)
		}()
	}
}

// Finish lets go of a stream. The other side can still read what was written, and can write no more.
func Finish(stream *yamux.Stream) {
	// These fail only if the stream has ended already.
	_, _ = stream.CloseWrite(), stream.Reset()
}

// windowAccount charges the growth of one stream's window to its session.
type windowAccount struct {
	session *atomic.Int64
	own     atomic.Int64
}

var errWindowsFull = errors.New("the session's windows are at their limit")

func (a *windowAccount) ReserveMemory(size int, priority uint8) error {
	// The first window has the highest priority, and is bounded by the number of streams.
	if priority == math.MaxUint8 {
		return nil
	}
	if a.session.Add(int64(size)) > maxGrowth {
		a.session.Add(-int64(size))
		return errWindowsFull
	}
	a.own.Add(int64(size))
	return nil
}

// ReleaseMemory is never needed, because a window does not shrink.
func (a *windowAccount) ReleaseMemory(int) {}

func (a *windowAccount) Done() { a.session.Add(-a.own.Swap(0)) }
