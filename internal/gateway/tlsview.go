package gateway

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
)

const (
	maxHelloSize = 16 << 10
	// pskModes is the extension by which a client asks for a session ticket, from RFC 8446, section 4.2.9.
	pskModes = 45
	// A client ends a handshake of TLS 1.3 with at most three encrypted records. The last has one of two sizes.
	handshakeRecords               = 3
	finishedSHA256, finishedSHA384 = 53, 69
)

// tlsView follows the parts of a TLS connection that are not encrypted: the client's hello, and
// where records begin and end.
type tlsView struct {
	hello                        []byte
	client, server               records
	serverSpoke, serverSpokeLast bool
	// greeted means that the client has answered the server's hello. The server's records count from then.
	greeted bool
	// anticipated means that the client has been sent the first byte of the server's next record.
	anticipated bool
}

func (v *tlsView) fromClient(data []byte) {
	if !v.serverSpoke && len(v.hello)+len(data) <= maxHelloSize {
		v.hello = append(v.hello, data...)
	}
	if v.serverSpoke && !v.greeted {
		v.greeted, v.server.encrypted = true, 0
	}
	v.serverSpokeLast = false
	v.client.follow(data)
}

// fromServer returns what the client has yet to get of the data. It returns false if the data does
// not begin as anticipated. That is an alert of TLS 1.2, which ends the connection.
func (v *tlsView) fromServer(data []byte) (unseen []byte, ok bool) {
	v.serverSpoke, v.serverSpokeLast = true, true
	v.server.follow(data)
	if !v.anticipated {
		return data, true
	}
	v.anticipated = false
	if data[0] != applicationData {
		return nil, false
	}
	return data[1:], true
}

// idle says whether no request waits for its answer.
func (v *tlsView) idle(o offer) bool {
	// The server sends a session ticket while it still works on the first request.
	onlyTicket := o.ticket && v.server.encrypted == 1
	answered := v.greeted && v.serverSpokeLast && v.server.endWithData() && !onlyTicket
	return answered || v.onlyShookHands()
}

// onlyShookHands is true of a connection that a client has opened, and then not needed.
func (v *tlsView) onlyShookHands() bool {
	size := v.client.latestSize()
	finished := v.client.endWithData() && (size == finishedSHA256 || size == finishedSHA384)
	return finished && v.client.encrypted <= handshakeRecords
}

// anticipate appends the first byte of the next record, if the server has just completed one of application data.
func (v *tlsView) anticipate(data []byte) []byte {
	if v.anticipated || !v.server.endWithData() {
		return data
	}
	v.anticipated = true
	return append(data, applicationData)
}

// offer is what a client's hello asks for.
type offer struct{ http2, ticket bool }

// offer has crypto/tls read the hello.
func (v *tlsView) offer() (o offer) {
	config := &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		o.http2, o.ticket = slices.Contains(hello.SupportedProtos, "h2"), slices.Contains(hello.Extensions, pskModes)
		return nil, errors.ErrUnsupported
	}}
	// The handshake always fails, at the latest just after the hello.
	_ = tls.Server(&replay{content: bytes.NewReader(v.hello)}, config).HandshakeContext(context.Background())
	return o
}

// replay is a connection that reads recorded bytes, and discards what is written.
type replay struct {
	net.Conn
	content *bytes.Reader
}

func (r *replay) Read(buffer []byte) (int, error) { return r.content.Read(buffer) }
func (r *replay) Write(data []byte) (int, error)  { return len(data), nil }
