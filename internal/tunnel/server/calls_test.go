package server

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/garboard/garboard/internal/tunnel/wire"
)

func TestTheCallsOfANodeShareOneLimitOfUnsentBytes(t *testing.T) {
	node := &attachment{}
	large, small := &call{node: node}, &call{node: node}
	read := func() error {
		_, err := io.ReadAll(chargedReader{strings.NewReader("some bytes"), small})
		return err
	}
	if err := errors.Join(large.charge(wire.WindowsLimit-10), read()); err != nil {
		t.Fatal(err)
	}
	if err := read(); !errors.Is(err, wire.ErrTooMuchUnsent) {
		t.Errorf("past the limit, got %v", err)
	}
	if large.forget(); read() != nil {
		t.Error("a call that has ended still counts")
	}
}
