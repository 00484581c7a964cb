package drill

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
)

// connectionUse says how a client treats its connections. No two clients share one.
type connectionUse int

const (
	newEachTime connectionUse = iota
	reused
	// keepAlive reuses connections of HTTP/1.1, as curl and Python's client do.
	keepAlive
	// streaming is reused, with a quicker test for a dead peer: a watch has no other timeout.
	streaming
)

// idleConnections is the size of a pool of HTTP/1.1 connections, as in client-go.
const idleConnections = 25

// newTransport goes round rest.TransportFor, whose cache would give every sampler the same connection.
func newTransport(config *rest.Config, use connectionUse, timeout time.Duration) (http.RoundTripper, func(), error) {
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, nil, err
	}
	proxy := config.Proxy
	if proxy == nil {
		proxy = http.ProxyFromEnvironment
	}
	// These are client-go's figures.
	pings := http.HTTP2Config{SendPingTimeout: 30 * time.Second, PingTimeout: 15 * time.Second}
	if use == streaming {
		pings = http.HTTP2Config{SendPingTimeout: 5 * time.Second, PingTimeout: 5 * time.Second}
	}
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(use != keepAlive)
	build := func() *http.Transport {
		return &http.Transport{
			Proxy:                 proxy,
			DialContext:           (&net.Dialer{Timeout: timeout}).DialContext,
			TLSClientConfig:       tlsConfig.Clone(),
			TLSHandshakeTimeout:   timeout,
			ResponseHeaderTimeout: timeout,
			Protocols:             &protocols,
			MaxIdleConnsPerHost:   idleConnections,
			HTTP2:                 &pings,
			DisableKeepAlives:     use == newEachTime,
			DisableCompression:    true,
		}
	}
	if use == newEachTime {
		wrapped, err := rest.HTTPWrappersForConfig(config, transportPerRequest(build))
		return wrapped, func() {}, err
	}
	transport := build()
	wrapped, err := rest.HTTPWrappersForConfig(config, transport)
	return wrapped, transport.CloseIdleConnections, err
}

// transportPerRequest keeps concurrent requests from borrowing each other's new connections.
type transportPerRequest func() *http.Transport

func (build transportPerRequest) RoundTrip(request *http.Request) (*http.Response, error) {
	transport := build()
	// A dial outlives its request unless told otherwise.
	context.AfterFunc(request.Context(), transport.CloseIdleConnections)
	return transport.RoundTrip(request)
}

func speaksHTTP2(conn net.Conn) bool {
	secure, ok := conn.(*tls.Conn)
	return ok && secure.ConnectionState().NegotiatedProtocol == "h2"
}
