package wire

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
)

// An agent states its purpose in the application protocols of its TLS ClientHello. A router passes
// those on unread, and a server can act on them before it has opened TLS.
const (
	// Protocol asks for a session.
	Protocol = "garboard-tunnel/1"
	// apiProtocol asks for the API server. The hello is then only an envelope, and a pod's own bytes follow it.
	apiProtocol = "garboard-api/1"
	// serverPrefix comes before the name of the server that is wanted.
	serverPrefix = "garboard-server/"
	directOnly   = "garboard-direct"
)

// These sizes are from RFC 8446, section 5.1.
const recordHeader, recordLimit = 5, 16 << 10

// Purpose is what a connection to the tunnel's port is for.
type Purpose struct {
	// API means that it is a pod's connection to the API server, and not a session.
	API bool
	// Server is the one that a session is for. If it is empty, any will do.
	Server string
	// DirectOnly refuses to be relayed by another server.
	DirectOnly bool
}

// Protocols is the purpose as a ClientHello states it.
func (p Purpose) Protocols() []string {
	if p.API {
		return []string{apiProtocol}
	}
	protocols := []string{Protocol, serverPrefix + p.Server}
	if p.DirectOnly {
		protocols = append(protocols, directOnly)
	}
	return protocols
}

var errNoAgent = errors.New("the connection does not begin with an agent's ClientHello")

// ReadHello reads the first TLS record of a connection, in however many pieces it arrives. An agent's
// whole ClientHello is in that record.
func ReadHello(conn io.Reader) (hello []byte, _ Purpose, _ error) {
	hello = make([]byte, recordHeader)
	if _, err := io.ReadFull(conn, hello); err != nil {
		return nil, Purpose{}, err
	}
	length := binary.BigEndian.Uint16(hello[recordHeader-2:])
	if length > recordLimit {
		return nil, Purpose{}, errNoAgent
	}
	hello = append(hello, make([]byte, length)...)
	if _, err := io.ReadFull(conn, hello[recordHeader:]); err != nil {
		return nil, Purpose{}, err
	}
	purpose, err := purposeOf(protocolsIn(hello))
	return hello, purpose, err
}

func protocolsIn(hello []byte) (protocols []string) {
	config := &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		protocols = hello.SupportedProtos
		return nil, errors.ErrUnsupported
	}}
	// The handshake always fails, at the latest just after the hello.
	_ = tls.Server(&recorder{input: bytes.NewReader(hello)}, config).HandshakeContext(context.Background())
	return protocols
}

func purposeOf(protocols []string) (Purpose, error) {
	purpose := Purpose{API: slices.Contains(protocols, apiProtocol), DirectOnly: slices.Contains(protocols, directOnly)}
	if !purpose.API && !slices.Contains(protocols, Protocol) {
		return Purpose{}, errNoAgent
	}
	for _, protocol := range protocols {
		if name, found := strings.CutPrefix(protocol, serverPrefix); found {
			purpose.Server = name
		}
	}
	return purpose, nil
}

// APIEnvelope returns the ClientHello that leads a pod's connection through a router to the API server.
// It gets no answer. The pod and the API server then have their own handshake, which nothing between them opens.
func APIEnvelope(serverName string) []byte {
	config := &tls.Config{
		ServerName: serverName, NextProtos: Purpose{API: true}.Protocols(), CurvePreferences: []tls.CurveID{tls.X25519},
	}
	recorded := &recorder{input: bytes.NewReader(nil)}
	// The handshake fails when it has sent the hello, since there is nothing to read.
	_ = tls.Client(recorded, config).HandshakeContext(context.Background())
	return recorded.output
}

// recorder is a connection that reads given bytes, and keeps what is written.
type recorder struct {
	net.Conn
	input  io.Reader
	output []byte
}

func (r *recorder) Read(buffer []byte) (int, error) { return r.input.Read(buffer) }

func (r *recorder) Write(data []byte) (int, error) {
	r.output = append(r.output, data...)
	return len(data), nil
}
