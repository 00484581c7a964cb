package harness

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// givenPorts are those that FreeAddress has returned. Their programs may not listen yet.
var givenPorts sync.Map

// FreeAddress returns a loopback address on which nothing listens, and never the same one twice. Its port is below
// those that the kernel gives to outgoing connections, which could take it before its program does.
func FreeAddress(t testing.TB) string {
	t.Helper()
	const first, count = 20000, 12000
	for range 1000 {
		port := first + rand.N(count)
		if _, given := givenPorts.LoadOrStore(port, true); given {
			continue
		}
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			Must(t, listener.Close())
			return listener.Addr().String()
		}
	}
	t.Fatal("no port is free")
	return ""
}

// AwaitListening waits until an address takes connections.
func AwaitListening(t testing.TB, address string) {
	t.Helper()
	Eventually(t, func() error {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			conn.Close()
		}
		return err
	})
}

// HAProxy runs the real HAProxy in TCP mode, with more lines for its one proxy, until the test ends.
func HAProxy(t testing.TB, lines string) (address string, pid int) {
	t.Helper()
	address = FreeAddress(t)
	cmd := exec.Command(Tool(t, "haproxy"), "-db", "-f", File(t, "haproxy.cfg", `
global
  maxconn 2000
listen api
  mode tcp
  timeout connect 1s
  timeout client 1m
  timeout server 1m
  bind `+address+"\n"+lines+"\n"))
	Background(t, cmd)
	AwaitListening(t, address)
	return address, cmd.Process.Pid
}

// File writes a file that goes when the test ends, and returns its path.
func File(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
