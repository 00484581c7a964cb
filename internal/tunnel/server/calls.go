package server

import (
	"cmp"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-yamux/v5"

	"github.com/garboard/garboard/internal/tunnel/wire"
)

var errNoSuchCall = errors.New("the call has ended")

// call is one connection of the API server. It counts against its node's limit from its dial until it ends.
type call struct {
	id   uint64
	node *attachment
	// The server's lock guards these. Both are nil while the call is being dialled, parked or resumed.
	link   *wire.Link
	parked *wire.Parked
	// charged is how many bytes it took along when it last moved. No window accounts for those.
	charged atomic.Int64
}

// charge counts unsent bytes against the limit of the call's node.
func (c *call) charge(bytes int) error {
	c.charged.Add(int64(bytes))
	if c.node.unsent.Add(int64(bytes)) > wire.WindowsLimit {
		return wire.ErrTooMuchUnsent
	}
	return nil
}

func (c *call) refund() { c.node.unsent.Add(-c.charged.Swap(0)) }

// chargedReader charges a call for what is read.
type chargedReader struct {
	from io.Reader
	call *call
}

func (r chargedReader) Read(buffer []byte) (int, error) {
	n, err := r.from.Read(buffer)
	return n, cmp.Or(r.call.charge(n), err)
}

// carry makes a link the call's, and runs it in the background.
func (s *Server) carry(c *call, link *wire.Link) {
	s.mu.Lock()
	c.link = link
	s.mu.Unlock()
	go func() {
		if link.Run() {
			s.endCall(c)
		}
	}()
}

func (s *Server) endCall(c *call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.forget()
}

// forget needs the server's lock.
func (c *call) forget() {
	c.refund()
	delete(c.node.calls, c.id)
}

// findCall looks only among the calls of the agent's own node. The caller holds the lock.
func (s *Server) findCall(own *session, id uint64) *call {
	if node := s.nodes[own.agent.Node]; node != nil {
		return node.calls[id]
	}
	return nil
}

func (s *Server) takeLink(own *session, id uint64) (c *call, link *wire.Link) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c = s.findCall(own, id); c != nil {
		link, c.link = c.link, nil
	}
	return c, link
}

func (s *Server) takeParked(own *session, id uint64) (c *call, parked *wire.Parked) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c = s.findCall(own, id); c != nil {
		parked, c.parked = c.parked, nil
	}
	return c, parked
}

// park takes a call off its stream. The API server notices only a pause.
func (s *Server) park(own *session, id uint64, request *yamux.Stream) error {
	c, link := s.takeLink(own, id)
	if link == nil {
		return wire.Answer(request, errNoSuchCall)
	}
	socket, stream, paused := link.Pause()
	if !paused {
		return wire.Answer(request, errNoSuchCall)
	}
	defer stream.Close()
	unannounced := errors.Join(stream.CloseWrite(), wire.Answer(request, nil))
	c.refund()
	overLimit := c.charge(len(socket.Unsent))
	parked, err := wire.Drain(socket, stream, chargedReader{stream, c})
	if err = errors.Join(unannounced, overLimit, err); err != nil {
		socket.Close()
		s.endCall(c)
		return wire.Answer(request, err)
	}
	s.mu.Lock()
	c.parked = &parked
	s.mu.Unlock()
	time.AfterFunc(wire.ParkLimit, func() { s.abandon(c, &parked) })
	return wire.Answer(request, nil)
}

// abandon ends a call if it has not been resumed since it was parked.
func (s *Server) abandon(c *call, parked *wire.Parked) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.parked == parked {
		parked.Socket.Close()
		c.parked = nil
		c.forget()
	}
}

func (s *Server) resume(own *session, id uint64, stream *yamux.Stream) {
	c, parked := s.takeParked(own, id)
	if parked == nil {
		_ = wire.Answer(stream, errNoSuchCall)
		wire.Finish(stream)
		return
	}
	// The agent may park the call again as soon as it has the reply, so the link is in place before that is sent.
	parked.ForStream = append(wire.Consent(), parked.ForStream...)
	s.metrics.moves.Inc()
	s.carry(c, parked.On(stream))
}
