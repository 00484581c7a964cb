// Package limited bounds what is read from a server that someone else controls.
package limited

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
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

// ReadFile refuses a file that is larger than some bytes. Its error does not repeat the path.
func ReadFile(path string, bytes int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, bytes+1))
	if int64(len(content)) > bytes {
		return nil, fmt.Errorf("it is over %d MiB", bytes>>20)
	}
	return content, cmp.Or(errors.Unwrap(err), err)
}
