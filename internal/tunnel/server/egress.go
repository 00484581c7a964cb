package server

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/garboard/garboard/internal/plaintext"
	"github.com/garboard/garboard/internal/tunnel/wire"
)

const (
	// holdLimit is how long a call waits for an agent that is expected. An API server gives up its
	// check of an aggregated API after 5 s, and then marks that API unavailable for all API servers.
	holdLimit = 4 * time.Second
	// nodesPoll is how often a waiting call looks whether the Nodes have been read.
	nodesPoll    = 100 * time.Millisecond
	requestLimit = 4 << 10
)

// noAgentError is that of a call for which no agent is connected.
type noAgentError struct {
	// node is empty if any would do.
	node string
	// expected means that one may be about to connect.
	expected bool
}

func (e noAgentError) Error() string {
	if e.node == "" {
		return "no tunnel agent is connected"
	}
	return "the tunnel agent of the node " + e.node + " is not connected"
}

// serveEgress takes one connection of the API server, which begins with HTTP's CONNECT.
func (s *Server) serveEgress(conn wire.Conn) {
	// The API server sends nothing more until it has the answer.
	request, err := http.ReadRequest(bufio.NewReaderSize(io.LimitReader(conn, requestLimit), 256))
	if err == nil && request.Method != http.MethodConnect {
		err = errors.New("the tunnel takes only CONNECT")
	}
	if err == nil {
		err = s.connect(conn, request.RequestURI)
	}
	s.metrics.countCall(err)
	if err != nil {
		// The API server's error quotes the status line, and not the body.
		fmt.Fprintf(conn, "HTTP/1.1 503 %s\r\n\r\n", plaintext.Clip(plaintext.Line(err.Error()), 500))
		conn.Close()
	}
}

// connect tries another session if one is lost before its agent has answered, since nothing has been sent by then.
func (s *Server) connect(conn wire.Conn, address string) error {
	for deadline := time.Now().Add(holdLimit); ; {
		patient := time.Now().Before(deadline)
		arrived := s.nextArrival()
		err := s.tryToConnect(conn, address, patient)
		absent, isAbsent := errors.AsType[noAgentError](err)
		if !patient || !errors.Is(err, errSessionLost) && (!isAbsent || !absent.expected) {
			return err
		}
		select {
		case <-arrived:
		case <-time.After(nodesPoll):
		}
	}
}

func (s *Server) nextArrival() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.agentArrived
}

var errSessionLost = errors.New("the connection to the tunnel agent was lost")

func (s *Server) tryToConnect(conn wire.Conn, address string, patient bool) error {
	nodes, known := s.Cluster.Nodes()
	if !known {
		return noAgentError{expected: true}
	}
	way, err := routeTo(address, nodes)
	if err != nil {
		return err
	}
	through, c, err := s.beginCall(way, nodes, patient)
	if err != nil {
		return err
	}
	defer through.dials.Done()
	stream, err := through.Ask(wire.Request{Verb: wire.Dial, Call: c.id, Address: way.address})
	if err != nil {
		s.endCall(c)
		if through.IsClosed() {
			return errSessionLost
		}
		return fmt.Errorf("the tunnel agent of the node %s cannot connect: %w", through.agent.Node, err)
	}
	established := wire.End{Conn: conn, Unsent: []byte("HTTP/1.1 200 OK\r\n\r\n")}
	s.carry(c, wire.Join(established, wire.End{Conn: stream}))
	return nil
}

// beginCall chooses a session, and counts a dial on it.
func (s *Server) beginCall(way route, nodes []*Node, patient bool) (*session, *call, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	through, err := s.choose(way, nodes, patient)
	if err != nil {
		return nil, nil, err
	}
	node := s.nodes[through.agent.Node]
	if len(node.calls) >= wire.MaxCalls {
		return nil, nil, fmt.Errorf("the tunnel agent of the node %s has %d calls open, which is its limit",
			through.agent.Node, wire.MaxCalls)
	}
	s.lastCall++
	c := &call{id: s.lastCall, node: node}
	node.calls[c.id] = c
	through.dials.Add(1)
	return through, c, nil
}

// choose prefers the nearest node, because nodes behind different NATs may not reach each other's pods.
func (s *Server) choose(way route, nodes []*Node, patient bool) (*session, error) {
	if own := s.nodes[way.nearest].usable(); own != nil {
		return own, nil
	}
	isNew := time.Since(s.started) < absenceLimit
	expected := isNew || s.nodes[way.nearest].expected()
	if way.kubelet || way.nearest != "" && expected && patient {
		return nil, noAgentError{node: way.nearest, expected: expected}
	}
	var others []*session
	for _, node := range nodes {
		attached := s.nodes[node.Name]
		expected = expected || node.Ready && attached.expected()
		if other := attached.usable(); other != nil && node.Ready {
			others = append(others, other)
		}
	}
	if len(others) == 0 {
		return nil, noAgentError{expected: expected}
	}
	return others[rand.N(len(others))], nil
}
