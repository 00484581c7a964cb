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
	// doors is how many agents can find each other on one node. Each listens at the first door that is free.
	doors = 4
	// successorLimit is how long an agent that is stopping waits for another. It is within the pod's grace period.
	successorLimit = 20 * time.Second
	successorPoll  = 100 * time.Millisecond
)

// errand is why one agent calls on another.
type errand string

const (
	// askForPort gets a copy of the port for pods.
	askForPort errand = "port"
	// askIfReady gets the servers that a ready agent has sessions with.
	askIfReady errand = "ready"
	// giveCall and giveForwarded bring the sockets of a call, and of a pod's connection.
	giveCall      errand = "call"
	giveForwarded errand = "forwarded"
)

// note is what two agents tell each other. Sockets travel beside it.
type note struct {
	wire.Reply
	Errand errand `json:"errand,omitempty"`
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
	door    string
	servers []string
}

// doorNames are abstract sockets, which all pods on the node's own network share.
func (a *Agent) doorNames() (names []string) {
	for door := 0; door < doors && a.HandOver != ""; door++ {
		names = append(names, fmt.Sprintf("@%s-%d", a.HandOver, door))
	}
	return names
}

// openPodPort shares the port of an agent that has it, so that no pod's connection is refused between the two.
func (a *Agent) openPodPort(ctx context.Context) (*net.TCPListener, error) {
	for deadline := time.Now().Add(successorLimit); ; sleep.For(ctx, successorPoll) {
		for _, door := range a.doorNames() {
			if _, sockets, err := visit(door, note{Errand: askForPort, Address: a.APIListen}); err == nil {
				return onlyListener(sockets)
			}
		}
		port, err := net.Listen("tcp", a.APIListen)
		if err == nil {
			return port.(*net.TCPListener), nil
		}
		// An agent that is starting at the same moment has the port before it has its door.
		if !errors.Is(err, syscall.EADDRINUSE) || ctx.Err() != nil || time.Now().After(deadline) {
			return nil, err
		}
	}
}

// openDoor lets other agents call. Without a door the agent still works, and can only not take calls over.
func (a *Agent) openDoor() (closeDoor func()) {
	for _, name := range a.doorNames() {
		if door, err := net.Listen("unix", name); err == nil {
			go wire.Accept(door, func(visitor wire.Conn) { go a.receive(visitor.(*net.UnixConn)) })
			return func() { door.Close() }
		}
	}
	return func() {}
}

func (a *Agent) receive(visitor *net.UnixConn) {
	defer visitor.Close()
	asked, sockets, err := receiveNote(visitor)
	if err != nil {
		return
	}
	conns, err := connections(sockets)
	var answer note
	var given []syscall.Conn
	switch {
	case err != nil:
		answer.Refusal = wire.Refusal(err.Error())
	case asked.Errand == askForPort && a.forwarder.port != nil && asked.Address == a.APIListen:
		given = append(given, a.forwarder.port)
	case asked.Errand == askIfReady:
		answer = a.offerToSucceed()
	case asked.Errand == giveCall && len(conns) == 1:
		a.adoptCall(asked, conns[0])
	case asked.Errand == giveForwarded && len(conns) == 2:
		a.forwarder.carry(wire.End{Conn: conns[0], Unsent: asked.Unsent[0]},
			wire.End{Conn: conns[1], Unsent: asked.Unsent[1]})
	default:
		answer.Refusal = "this agent cannot do that"
	}
	// A visitor that has gone needs no answer.
	_ = sendNote(visitor, answer, given...)
}

func (a *Agent) offerToSucceed() note {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.ready || a.leaving {
		return note{Reply: wire.Reply{Refusal: "this agent is not ready"}}
	}
	return note{Servers: slices.Collect(maps.Keys(a.sessions))}
}

// adoptCall tries twice, since the first session may just be being replaced.
func (a *Agent) adoptCall(given note, socket wire.Conn) {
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
		for _, door := range a.doorNames() {
			if answer, _, err := visit(door, note{Errand: askIfReady}); err == nil {
				return &successor{door: door, servers: answer.Servers}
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
	give := func(n note, ends ...wire.End) {
		var sockets []syscall.Conn
		for _, end := range ends {
			defer end.Close()
			sockets = append(sockets, end.Conn.(syscall.Conn))
		}
		if _, _, err := visit(next.door, n, sockets...); err != nil {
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
				give(note{Errand: giveCall, Server: s.server, Call: id, Unsent: unsent}, call.Socket)
			})
		})
	}
	a.forwarder.moveLinks(func(pod, router wire.End) {
		give(note{Errand: giveForwarded, Unsent: [2][]byte{pod.Unsent, router.Unsent}}, pod, router)
	})
	moving.Wait()
	a.log.Info("handed over to the next agent")
}
