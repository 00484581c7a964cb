package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/garboard/garboard/internal/sleep"
	"github.com/garboard/garboard/internal/tunnel/wire"
)

const (
	// handOverSlots is how many agents can find each other on one node. Each takes the first socket that is free.
	handOverSlots = 4
	// successorLimit is how long an agent that is stopping waits for another. It is within the pod's grace period.
	successorLimit = 20 * time.Second
	successorPoll  = 100 * time.Millisecond
)

// request is what one agent asks of another.
type request string

const (
	// askForPort gets a copy of the port for pods.
	askForPort request = "port"
	// askIfReady gets the servers that a ready agent has sessions with.
	askIfReady request = "ready"
	// giveCall and giveForwarded bring the sockets of a call, and of a pod's connection.
	giveCall      request = "call"
	giveForwarded request = "forwarded"
)

// message is what two agents tell each other. Sockets travel beside it.
type message struct {
	wire.Reply
	Request request `json:"request,omitempty"`
	// Address is that of the port for pods.
	Address string   `json:"address,omitempty"`
	Servers []string `json:"servers,omitempty"`
	Server  string   `json:"server,omitempty"`
	Call    uint64   `json:"call,omitempty,string"`
	// Unsent has the bytes that are owed to each end.
	Unsent [2][]byte `json:"unsent"`
}

// successor is a ready agent on the same node.
type successor struct {
	socketName string
	servers    []string
}

// handOverSockets are abstract sockets, which all pods on the node's own network share.
func (a *Agent) handOverSockets() (names []string) {
	for slot := 0; slot < handOverSlots && a.HandOver != ""; slot++ {
		names = append(names, fmt.Sprintf("@%s-%d", a.HandOver, slot))
	}
	return names
}

// openPodPort shares the port of an agent that has it, so that no pod's connection is refused between the two.
func (a *Agent) openPodPort(ctx context.Context) (*net.TCPListener, error) {
	for deadline := time.Now().Add(successorLimit); ; sleep.For(ctx, successorPoll) {
		for _, socketName := range a.handOverSockets() {
			if _, sockets, err := exchange(socketName, message{Request: askForPort, Address: a.APIListen}); err == nil {
				return onlyListener(sockets)
			}
		}
		port, err := net.Listen("tcp", a.APIListen)
		if err == nil {
			return port.(*net.TCPListener), nil
		}
		// An agent that is starting at the same moment has the port before it has its socket.
		if !errors.Is(err, syscall.EADDRINUSE) || ctx.Err() != nil || time.Now().After(deadline) {
			return nil, err
		}
	}
}

// listenForHandOver lets other agents connect. If that fails, the agent still works, but takes no call over.
func (a *Agent) listenForHandOver() (stop func()) {
	for _, name := range a.handOverSockets() {
		if listener, err := net.Listen("unix", name); err == nil {
			go wire.Accept(listener, func(client wire.Conn) { go a.receive(client.(*net.UnixConn)) })
			return func() { listener.Close() }
		}
	}
	return func() {}
}

func (a *Agent) receive(client *net.UnixConn) {
	defer client.Close()
	asked, sockets, err := receiveMessage(client)
	if err != nil {
		return
	}
	conns, err := connections(sockets)
	var answer message
	var given []syscall.Conn
	switch {
	case err != nil:
		answer.Refusal = wire.Refusal(err.Error())
	case asked.Request == askForPort && a.forwarder.port != nil && asked.Address == a.APIListen:
		given = append(given, a.forwarder.port)
	case asked.Request == askIfReady:
		answer = a.offerToSucceed()
	case asked.Request == giveCall && len(conns) == 1:
		a.adoptCall(asked, conns[0])
	case asked.Request == giveForwarded && len(conns) == 2:
		a.forwarder.carry(wire.End{Conn: conns[0], Unsent: asked.Unsent[0]},
			wire.End{Conn: conns[1], Unsent: asked.Unsent[1]})
	default:
		answer.Refusal = "this agent cannot do that"
	}
	// A client that has gone needs no answer.
	_ = sendMessage(client, answer, given...)
}

func (a *Agent) offerToSucceed() message {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.ready || a.leaving {
		return message{Reply: wire.Reply{Refusal: "this agent is not ready"}}
	}
	return message{Servers: slices.Collect(maps.Keys(a.sessions))}
}

// adoptCall tries twice, since the first session may just be being replaced.
func (a *Agent) adoptCall(given message, socket wire.Conn) {
	call := wire.Parked{Socket: wire.End{Conn: socket, Unsent: given.Unsent[0]}, ForStream: given.Unsent[1]}
	for range 2 {
		if s := a.awaitSession(given.Server); s != nil && s.adopt(given.Call, call) {
			return
		}
	}
	socket.Close()
}

// awaitSuccessor returns nil if none comes in time, or if the agent has nothing to hand over.
func (a *Agent) awaitSuccessor() *successor {
	for deadline := time.Now().Add(successorLimit); a.HandOver != "" && time.Now().Before(deadline); {
		for _, socketName := range a.handOverSockets() {
			if answer, _, err := exchange(socketName, message{Request: askIfReady}); err == nil {
				return &successor{socketName: socketName, servers: answer.Servers}
			}
		}
		if len(a.currentSessions())+len(a.forwarder.open()) == 0 {
			break
		}
		time.Sleep(successorPoll)
	}
	return nil
}

// handOver gives the successor every socket. This agent then closes only its own copies.
func (a *Agent) handOver(next successor) {
	give := func(n message, ends ...wire.End) {
		var sockets []syscall.Conn
		for _, end := range ends {
			defer end.Close()
			sockets = append(sockets, end.Conn.(syscall.Conn))
		}
		if _, _, err := exchange(next.socketName, n, sockets...); err != nil {
			a.log.Warn("cannot hand a connection over", "error", err)
		}
	}
	var moving sync.WaitGroup
	for _, s := range a.currentSessions() {
		if !slices.Contains(next.servers, s.server) {
			continue
		}
		moving.Go(func() {
			s.moveCalls(func(id uint64, call wire.Parked) {
				unsent := [2][]byte{call.Socket.Unsent, call.ForStream}
				give(message{Request: giveCall, Server: s.server, Call: id, Unsent: unsent}, call.Socket)
			})
		})
	}
	a.forwarder.moveLinks(func(pod, router wire.End) {
		give(message{Request: giveForwarded, Unsent: [2][]byte{pod.Unsent, router.Unsent}}, pod, router)
	})
	moving.Wait()
	a.log.Info("handed over to the next agent")
}
