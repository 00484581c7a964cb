package gateway_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/garboard/garboard/internal/gateway"
)

func TestADrainingBackendKeepsItsConnectionsAndGetsNoMore(t *testing.T) {
	a, b := newBackend(t, "a"), newBackend(t, "b")
	b.unready.Store(true)
	f := newFront(t, quick, a, b)
	old := f.connect(a)

	a.unready.Store(true)
	b.unready.Store(false)
	a.noticed(t, 5)
	for range 3 {
		f.connect(b)
	}
	// A server closes its listeners before its last requests end.
	a.health.Close()
	f.set(b)
	b.noticed(t, 5)
	if !old.echoes() {
		t.Error("a draining backend's connection was cut")
	}
	old.Close()
	eventually(t, "the backend's series go", func() bool { return !strings.Contains(f.metrics(), a.Address) })
}

func TestARefusedDialIsTriedOnAnotherBackend(t *testing.T) {
	a, b := newBackend(t, "a"), newBackend(t, "b")
	a.listener.Close()
	f := newFront(t, quick, a, b)
	f.awaitMetric("ready", b, 1)
	f.connect(b)
	// From here the refusing backend has the fewest connections, so it is always tried first.
	for range 3 {
		f.awaitMetric("ready", a, 1)
		f.connect(b)
	}
	if strings.Contains(f.metrics(), `failed_dials_total{backend="`+a.String()+`"} 0`) {
		t.Error("no dial was refused")
	}
}

func TestEtcdChecksCountOnlyUntilTheFirstPass(t *testing.T) {
	a := newBackend(t, "a")
	a.etcdDown.Store(true)
	f := newFront(t, quick, a)
	a.noticed(t, 3)
	f.awaitMetric("ready", a, 0)

	held := f.dial()
	a.etcdDown.Store(false)
	if got := held.line(); got != "a" {
		t.Fatalf("a connection that came early got %q", got)
	}
	a.etcdDown.Store(true)
	a.noticed(t, 3)
	f.connect(a)
}

func TestWithNoReadyBackendAConnectionIsClosedAfterTheHold(t *testing.T) {
	timing := quick
	timing.Hold = 20 * time.Millisecond
	f := newFront(t, timing)
	if got := f.dial().line(); got != "EOF" {
		t.Errorf("got %q", got)
	}
	if !strings.Contains(f.metrics(), "garboard_gateway_turned_away_total 1\n") {
		t.Error("it was not counted")
	}
}

func TestANewBackendTakesItsShare(t *testing.T) {
	a, b := newBackend(t, "a"), newBackend(t, "b")
	f := newFront(t, quick, a)
	for range 3 {
		f.connect(a)
	}
	f.set(a, b)
	f.awaitMetric("ready", b, 1)
	for range 3 {
		f.connect(b)
	}
}

func TestBytesArriveWholeAfterAHalfClose(t *testing.T) {
	a := newBackend(t, "a")
	f := newFront(t, quick, a)
	for _, size := range []int{0, 1, 16 << 10, 64<<10 + 1, 32 << 20} {
		sent := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
		c := f.connect(a)
		go func() {
			_, _ = c.Write(sent)
			_ = c.CloseWrite()
		}()
		// A reader that is late fills every buffer on the way.
		time.Sleep(50 * time.Millisecond)
		if got, err := io.ReadAll(c.answers); err != nil || !bytes.Equal(got, sent) {
			t.Errorf("%d bytes came back of %d: %v", len(got), size, err)
		}
	}
	f.awaitMetric("open_connections", a, 0)
}

func TestAClientThatVanishesFreesItsBackendConnection(t *testing.T) {
	a := newBackend(t, "a")
	f := newFront(t, quick, a)
	c := f.connect(a)
	_ = c.SetLinger(0)
	c.Close()
	f.awaitMetric("open_connections", a, 0)
}

func TestAnAnswerThatCutsAnUploadShortStillArrives(t *testing.T) {
	a := newBackend(t, "a")
	a.hangsUp.Store(true)
	f, upload := newFront(t, quick, a), make([]byte, 32<<20)
	for range 10 {
		c := f.connect(a)
		if _, err := c.Write(upload); err == nil {
			t.Fatal("the upload was not cut short")
		}
		if got := c.line(); got != "enough" {
			t.Fatalf("got %q", got)
		}
	}
	f.awaitMetric("open_connections", a, 0)
}

func TestAClientThatOutstaysItsBackendIsClosed(t *testing.T) {
	a, timing := newBackend(t, "a"), quick
	a.hangsUp.Store(true)
	timing.Drain = 10 * time.Millisecond
	f := newFront(t, timing, a)
	c := f.connect(a)
	if _, _ = c.Write([]byte{0}); c.line() != "enough" {
		t.Fatal("the backend did not answer")
	}
	f.awaitMetric("open_connections", a, 0)
}

func TestABadBackendsFileChangesNothing(t *testing.T) {
	a, b := newBackend(t, "a"), newBackend(t, "b")
	f, path := newFront(t, quick), filepath.Join(t.TempDir(), "backends")
	write := func(content string) {
		if os.WriteFile(path+".new", []byte(content), 0o600) != nil || os.Rename(path+".new", path) != nil {
			t.Fatal("cannot write", path)
		}
	}
	write("\ufeff" + a.String() + "\r\n")
	go f.FollowFile(t.Context(), path)
	f.connect(a)
	write(b.String() + "\nnonsense\n")
	a.noticed(t, 5)
	f.connect(a)
	write(b.String())
	f.awaitMetric("ready", a, 0)
	f.connect(b)
}

func FuzzParseTarget(f *testing.F) {
	for text, valid := range map[string]bool{
		"cp1:6443": true, "[::1]:6443/8080": true, "10.0.0.1:1/2": true,
		"cp1": false, ":6443": false, "cp1:0": false, "cp1:65536": false,
		"https://cp1:6443": false, "a@b:1": false, "cp1:1/": false,
	} {
		if _, err := gateway.ParseTarget(text); (err == nil) != valid {
			f.Errorf("%q: %v", text, err)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if target, err := gateway.ParseTarget(text); err == nil {
			if again, err := gateway.ParseTarget(target.String()); err != nil || again.Address != target.Address {
				t.Errorf("%q became %+v, then %+v: %v", text, target, again, err)
			}
		}
	})
}
