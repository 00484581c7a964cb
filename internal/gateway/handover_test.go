package gateway_test

import (
	"log/slog"
	"net"
	"os"
	"testing"

	"github.com/garboard/garboard/internal/gateway"
)

func TestASuccessorTakesThePortAndThePredecessorEndsWithItsConnections(t *testing.T) {
	t.Chdir(t.TempDir())
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	f := &front{t: t, address: free.Addr().String()}
	free.Close()
	run := func(b *backend) <-chan error {
		ended := make(chan error, 1)
		options := gateway.Options{
			Listen: f.address, Backends: []gateway.Target{b.Target}, Timing: gateway.DefaultTiming, HandOver: "socket",
		}
		go func() { ended <- gateway.Run(t.Context(), options, slog.New(slog.DiscardHandler)) }()
		return ended
	}
	a, b := newBackend(t, "a"), newBackend(t, "b")
	first := run(a)
	eventually(t, "the first gateway", func() bool {
		_, err := os.Stat("socket")
		return err == nil
	})
	early := f.connect(a)

	run(b)
	// Each dial fails the test if the port is closed.
	inARow := 0
	eventually(t, "only the second gateway's backend", func() bool {
		c := f.dial()
		defer c.Close()
		if inARow++; c.line() != b.name {
			inARow = 0
		}
		return inARow == 20
	})
	if !early.echoes() || len(first) > 0 {
		t.Fatal("the first gateway has not kept its connection")
	}
	early.Close()
	eventually(t, "the first gateway's end", func() bool { return len(first) > 0 })
	if err := <-first; err != nil {
		t.Error(err)
	}
	f.connect(b)
}
