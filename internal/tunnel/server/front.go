package server

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/garboard/garboard/internal/tunnel/wire"
)

// nearLimit bounds a dial to the API server or to a peer.
const nearLimit = 2 * time.Second

// startPublic takes a connection to the plane's address. A balancer has chosen this server, so the
// connection may be meant for another. It is passed on only to the API server, or to a peer that the engine has named.
func (s *Server) startPublic(conn wire.Conn) {
	s.relaying.Add(1)
	notRelaying := sync.OnceFunc(s.relaying.Done)
	go func() {
		defer notRelaying()
		hello, purpose, err := readHello(conn)
		switch {
		case err != nil || purpose.API && !s.ForwardsAPI:
			conn.Close()
		case purpose.API:
			notRelaying()
			passOn(conn, s.API, nil)
		case s.isFor(purpose):
			notRelaying()
			s.welcome(&wire.Transport{Conn: conn, Unread: hello}, false)
		case purpose.DirectOnly:
			conn.Close()
		default:
			passOn(conn, s.relayOf(purpose.Server), hello)
		}
	}()
}

// serveRelayed passes nothing on, so no connection can go round in a circle.
func (s *Server) serveRelayed(conn wire.Conn) {
	hello, purpose, err := readHello(conn)
	if err != nil || purpose.API || !s.isFor(purpose) {
		conn.Close()
		return
	}
	s.welcome(&wire.Transport{Conn: conn, Unread: hello}, true)
}

func readHello(conn wire.Conn) ([]byte, wire.Purpose, error) {
	if err := conn.SetDeadline(time.Now().Add(wire.HandshakeLimit)); err != nil {
		return nil, wire.Purpose{}, err
	}
	return wire.ReadHello(conn)
}

func (s *Server) isFor(purpose wire.Purpose) bool {
	return purpose.Server == "" || purpose.Server == s.Name
}

// relayOf is empty for a name that is no peer's.
func (s *Server) relayOf(name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.peers.Relays[name]
}

func passOn(conn wire.Conn, address string, first []byte) {
	defer conn.Close()
	if address == "" || conn.SetDeadline(time.Time{}) != nil {
		return
	}
	if next, err := net.DialTimeout("tcp", address, nearLimit); err == nil {
		wire.Join(wire.End{Conn: conn}, wire.End{Conn: next.(wire.Conn), Unsent: first}).Run()
	}
}

// welcome authenticates an agent, and serves its session.
func (s *Server) welcome(transport *wire.Transport, relayed bool) {
	conn := tls.Server(transport, &tls.Config{
		Certificates: []tls.Certificate{s.Certificate}, NextProtos: []string{wire.Protocol},
		MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true,
	})
	defer conn.Close()
	greeting, err := wire.Receive[wire.Greeting](conn)
	if err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), wire.HandshakeLimit/2)
	agent, err := s.Cluster.Authenticate(ctx, greeting.Token)
	cancel()
	if err != nil {
		s.metrics.refusedAgents.Inc()
		// The agent logs this. A log here could be filled by anyone who reaches the port.
		_ = wire.Answer(conn, err)
		return
	}
	notice, _ := s.notice()
	err = wire.Send(conn, wire.Welcome{Notice: notice, Server: s.Name, Relayed: relayed})
	mux, unusable := wire.NewSession(conn, wire.ServerSide)
	if errors.Join(err, unusable) == nil {
		s.serveSession(&session{Session: mux, agent: agent})
	}
}
