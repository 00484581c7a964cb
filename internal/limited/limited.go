// Package limited bounds what is read from a server that someone else controls.
package limited

import (
	"net/http"
)

// Transport fails the read of a response's body once it exceeds Bytes.
type Transport struct {
	Next  http.RoundTripper
	Bytes int64
	// Exempt selects the requests whose answers are streamed, and so need no limit. It may be nil.
	Exempt func(*http.Request, *http.Response) bool
}

// RoundTrip sends one request.
func (t Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.Next.RoundTrip(request)
	if err == nil && (t.Exempt == nil || !t.Exempt(request, response)) {
		response.Body = http.MaxBytesReader(nil, response.Body, t.Bytes)
	}
	return response, err
}

// WrappedRoundTripper lets client-go reach the transport below, to cancel a request.
func (t Transport) WrappedRoundTripper() http.RoundTripper { return t.Next }
