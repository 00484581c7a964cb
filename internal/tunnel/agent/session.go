package agent

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/libp2p/go-yamux/v5"
	"k8s.io/client-go/util/cert"

	"github.com/garboard/garboard/internal/tunnel/wire"
)

// connectLimit is short, because a balancer may still send connections to a server whose node is lost.
const connectLimit = 2 * time.Second

// retirePatience is how long open calls wait to be moved while the server still waits for a dial.
const retirePatience = time.Second

// session is the agent's connection to one server.
type session struct {
	wire.Session
	server  string
	relayed bool
	dialled time.Time
	// The agent's lock guards these two.
	notice       wire.Notice
	leavingSince time.Time

	// adopting is held while a call from another agent is resumed here. None is once retiring is set.
	adopting sync.RWMutex
	retiring bool

	mu    sync.Mutex
	calls map[uint64]*wire.Link
}

// dial connects to the plane's address, and returns when a server has accepted the token.
func (a *Agent) dial(ctx context.Context, purpose wire.Purpose) (*tls.Conn, wire.Welcome, error) {
	authority, noAuthority := cert.NewPool(a.CAFile)
	token, noToken := os.ReadFile(a.TokenFile)
	if err := errors.Join(noAuthority, noToken); err != nil {
		return nil, wire.Welcome{}, err
	}
	tcp, err := (&net.Dialer{Timeout: connectLimit}).DialContext(ctx, "tcp", a.Server)
	if err != nil {
		return nil, wire.Welcome{}, err
	}
	defer context.AfterFunc(ctx, func() { tcp.Close() })()
	conn := tls.Client(&wire.Transport{Conn: tcp}, &tls.Config{
		RootCAs: authority, ServerName: a.ServerName, NextProtos: purpose.Protocols(),
		MinVersion: tls.VersionTLS13, DynamicRecordSizingDisabled: true,
	})
	welcome, err := greet(conn, strings.TrimSpace(string(token)))
	if err != nil {
		tcp.Close()
		return nil, welcome, err
	}
	return conn, welcome, nil
}

func greet(conn *tls.Conn, token string) (wire.Welcome, error) {
	if err := conn.SetDeadline(time.Now().Add(wire.HandshakeLimit)); err != nil {
		return wire.Welcome{}, err
	}
	if err := wire.Send(conn, wire.Greeting{Token: token}); errors.Is(err, io.EOF) {
		return wire.Welcome{}, errors.New("the connection was closed before a tunnel server answered")
	} else if err != nil {
		return wire.Welcome{}, err
	}
	welcome, err := wire.Receive[wire.Welcome](conn)
	return welcome, errors.Join(err, welcome.Err())
}

// open begins a session, and makes it the current one with its server.
func (a *Agent) open(ctx context.Context, purpose wire.Purpose) (*session, error) {
	dialled := time.Now()
	conn, welcome, err := a.dial(ctx, purpose)
	if err != nil {
		return nil, err
	}
	mux, err := wire.NewSession(conn, wire.AgentSide)
	if err != nil {
		conn.Close()
		return nil, err
	}
	s := &session{
		Session: mux, server: purpose.Server, relayed: welcome.Relayed, dialled: dialled, notice: welcome.Notice,
		calls: map[uint64]*wire.Link{},
	}
	go s.Serve(s.answer)
	notices, err := s.Ask(wire.Request{Verb: wire.Follow})
	if err != nil {
		s.Close()
		return nil, err
	}
	a.change(func() { a.sessions[s.server] = s })
	go a.readNotices(s, notices)
	go sendHeartbeats(notices)
	return s, nil
}

func (a *Agent) readNotices(s *session, stream *yamux.Stream) {
	defer s.Close()
	for known := s.notice; ; {
		notice, err := wire.Receive[wire.Notice](stream)
		if err != nil {
			return
		}
		if notice.Leaving == known.Leaving && slices.Equal(notice.Servers, known.Servers) {
			continue
		}
		a.change(func() {
			if s.notice, known = notice, notice; notice.Leaving && s.leavingSince.IsZero() {
				s.leavingSince = time.Now()
			}
		})
	}
}

func sendHeartbeats(stream *yamux.Stream) {
	for err := error(nil); err == nil; _, err = stream.Write([]byte{0}) {
		time.Sleep(wire.Heartbeat)
	}
}

// answer makes the connection that a server asks for.
func (s *session) answer(request wire.Request, stream *yamux.Stream) {
	conn, err := dialFor(request)
	if err != nil {
		// A server that has gone needs no answer.
		_ = wire.Answer(stream, err)
		wire.Finish(stream)
		return
	}
	// The call is recorded before the server has the reply, so a session that has been retired knows all its calls.
	s.carry(request.Call, wire.Join(wire.End{Conn: conn.(wire.Conn)}, wire.End{Conn: stream, Unsent: wire.Consent()}))
}

func dialFor(request wire.Request) (net.Conn, error) {
	if request.Verb != wire.Dial {
		return nil, fmt.Errorf("an agent does not take the request %q", request.Verb)
	}
	return net.DialTimeout("tcp", request.Address, wire.DialLimit)
}

// carry records a call, and runs its link in the background.
func (s *session) carry(id uint64, link *wire.Link) {
	s.mu.Lock()
	s.calls[id] = link
	s.mu.Unlock()
	go func() {
		link.Run()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.calls, id)
	}()
}

// moveCalls retires the session, and gives each of its calls to adopt, which owns the socket from then on.
// A call that cannot be moved ends.
func (s *session) moveCalls(adopt func(id uint64, call wire.Parked)) {
	s.adopting.Lock()
	s.retiring = true
	s.adopting.Unlock()
	var moving sync.WaitGroup
	defer moving.Wait()
	move := func(calls map[uint64]*wire.Link) {
		for id, link := range calls {
			moving.Go(func() {
				if call, parked := s.park(id, link); parked {
					adopt(id, call)
				}
			})
		}
	}
	retired, earlier := make(chan error, 1), s.openCalls()
	go func() { retired <- s.retire() }()
	var err error
	select {
	case err = <-retired:
	case <-time.After(retirePatience):
		// A dial to an address that drops packets could outlast the server that relays this session.
		move(earlier)
		err = <-retired
	}
	if err == nil {
		move(s.openCalls())
	}
}

// retire returns when the server will make no more calls on the session.
func (s *session) retire() error {
	stream, err := s.Ask(wire.Request{Verb: wire.Retire})
	if err == nil {
		wire.Finish(stream)
	}
	return err
}

func (s *session) openCalls() map[uint64]*wire.Link {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.calls)
}

// park takes a call off its stream, at a point on which both sides agree.
func (s *session) park(id uint64, link *wire.Link) (_ wire.Parked, ok bool) {
	socket, stream, paused := link.Pause()
	if !paused {
		return wire.Parked{}, false
	}
	defer stream.Close()
	request, err := s.Ask(wire.Request{Verb: wire.Park, Call: id})
	if err != nil {
		// The call has just ended at the server, and its last bytes may still be on their way.
		time.AfterFunc(wire.ParkLimit, func() { stream.Close(); socket.Close() })
		wire.Join(socket, stream).Run()
		return wire.Parked{}, false
	}
	defer wire.Finish(request)
	call, err := wire.Drain(socket, stream, stream)
	if errors.Join(err, stream.CloseWrite()) != nil || wire.AwaitReply(request) != nil {
		socket.Close()
		return wire.Parked{}, false
	}
	return call, true
}

// adopt is resume for a call from another agent. It leaves the call alone if the session is being retired.
func (s *session) adopt(id uint64, call wire.Parked) (taken bool) {
	s.adopting.RLock()
	defer s.adopting.RUnlock()
	if !s.retiring {
		s.resume(id, call)
	}
	return !s.retiring
}

// resume continues a parked call on this session.
func (s *session) resume(id uint64, call wire.Parked) {
	stream, err := s.Ask(wire.Request{Verb: wire.Resume, Call: id})
	if err != nil {
		call.Socket.Close()
		return
	}
	s.carry(id, call.On(stream))
}
