package gateway

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"net"
	"testing"
)

// helloOf returns the first bytes that a real client sends.
func helloOf(protocols ...string) []byte {
	near, far := net.Pipe()
	defer far.Close()
	go func() { _ = tls.Client(near, &tls.Config{ServerName: "api", NextProtos: protocols}).Handshake() }()
	hello := make([]byte, maxHelloSize)
	length, _ := far.Read(hello)
	return hello[:length]
}

func TestAHelloSaysWhetherTheClientOffersHTTP2(t *testing.T) {
	for name, c := range map[string]struct {
		hello []byte
		want  bool
	}{
		"client-go":     {helloOf("h2", "http/1.1"), true},
		"urllib3":       {helloOf("http/1.1"), false},
		"with no offer": {helloOf(), false},
		"cut short":     {helloOf("h2")[:100], false},
		"not TLS":       {[]byte("GET / HTTP/1.1\r\n\r\n"), false},
	} {
		var view tlsView
		for _, b := range c.hello {
			view.fromClient([]byte{b})
		}
		if got := view.offer().http2; got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func record(kind byte, size int) []byte {
	return append(binary.BigEndian.AppendUint16([]byte{kind, 3, 3}, uint16(size)), make([]byte, size)...)
}

// FuzzAnticipate wants the client to get the server's own bytes, however they are split, and at most one more.
func FuzzAnticipate(f *testing.F) {
	const handshake, alert = 22, 21
	answers := bytes.Join([][]byte{record(handshake, 9), record(applicationData, 7), record(applicationData, 0)}, nil)
	for size := range uint8(16) {
		f.Add(answers, size)
		f.Add(append(record(applicationData, 3), record(alert, 2)...), size)
	}
	f.Add([]byte("HTTP/1.1 200 OK\r\n\r\n"), uint8(3))
	f.Fuzz(func(t *testing.T, stream []byte, size uint8) {
		var view tlsView
		var got []byte
		for sent := 0; sent < len(stream); {
			piece := bytes.Clone(stream[sent:min(len(stream), sent+int(size)+1)])
			unseen, ok := view.fromServer(piece)
			if !ok {
				return
			}
			sent, got = sent+len(piece), append(got, view.anticipate(unseen)...)
			want := bytes.Clone(stream[:sent])
			if view.anticipated {
				want = append(want, applicationData)
			}
			if !bytes.Equal(got, want) {
				t.Fatalf("the client got %x of %x", got, want)
			}
		}
		if bytes.Equal(stream, answers) && !view.anticipated {
			t.Error("nothing was anticipated after a whole answer")
		}
	})
}
