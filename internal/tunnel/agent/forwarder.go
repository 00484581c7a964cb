package agent

import (
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"

	"github.com/garboard/garboard/internal/tunnel/wire"
)

// forwarder carries pods' connections to an API server that is behind a router. A pod dials the
// kubernetes Service by its IP address, so its own ClientHello has no name that the router could go by.
type forwarder struct {
	// port is nil if pods reach the API server by themselves.
	port               *net.TCPListener
	router, serverName string
	log                *slog.Logger
	// accepting counts the listener, and the connections that have no link yet.
	accepting sync.WaitGroup

	mu       sync.Mutex
	links    map[*wire.Link]bool
	failures retrier
}

func startForwarder(port *net.TCPListener, router, serverName string, log *slog.Logger) *forwarder {
	f := &forwarder{port: port, router: router, serverName: serverName, log: log, links: map[*wire.Link]bool{}}
	if port != nil {
		f.accepting.Go(func() {
			wire.Accept(port, func(pod wire.Conn) { f.accepting.Go(func() { f.forward(pod) }) })
		})
	}
	return f
}

func (f *forwarder) forward(pod wire.Conn) {
	router, err := net.DialTimeout("tcp", f.router, wire.DialLimit)
	if err == nil {
		f.carry(wire.End{Conn: pod}, wire.End{Conn: router.(wire.Conn), Unsent: wire.APIEnvelope(f.serverName)})
		return
	}
	pod.Close()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failures.isWorthLogging() {
		f.log.Warn("cannot forward a pod's connection to the API server", "error", err)
	}
}

func (f *forwarder) carry(pod, router wire.End) {
	link := wire.Join(pod, router)
	f.mu.Lock()
	f.links[link] = true
	f.mu.Unlock()
	go func() {
		link.Run()
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.links, link)
	}()
}

// stopAccepting closes this agent's copy of the port. A successor has its own.
func (f *forwarder) stopAccepting() {
	if f.port != nil {
		f.port.Close()
	}
	f.accepting.Wait()
}

func (f *forwarder) open() []*wire.Link {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Keys(f.links))
}

// moveLinks gives the ends of each link to adopt, which owns them from then on.
func (f *forwarder) moveLinks(adopt func(pod, router wire.End)) {
	for _, link := range f.open() {
		if pod, router, paused := link.Pause(); paused {
			adopt(pod, router)
		}
	}
}

func (f *forwarder) closeAll() {
	f.moveLinks(func(pod, router wire.End) {
		pod.Close()
		router.Close()
	})
}
