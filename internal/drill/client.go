package drill

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"github.com/garboard/garboard/internal/sleep"
)

const (
	// maxDeferrals is where client-go gives up too.
	maxDeferrals   = 10
	maxAnswerBytes = 4 << 20
)

// resource is a kind of object that the drill writes.
type resource struct{ api, plural, title string }

var (
	configMaps  = resource{api: "api/v1", plural: "configmaps", title: "ConfigMaps"}
	replicaSets = resource{api: "apis/apps/v1", plural: "replicasets", title: "ReplicaSets"}
)

// client reaches one resource in one namespace, and retries only on Retry-After.
type client struct {
	resource   resource
	transport  http.RoundTripper
	close      func()
	collection *url.URL
	timeout    time.Duration
}

func newClient(config *rest.Config, r resource, namespace string, use connectionUse) (*client, error) {
	timeout := cmp.Or(config.Timeout, DefaultRequestTimeout)
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	transport, closeIdle, err := newTransport(config, use, timeout)
	if err != nil {
		return nil, err
	}
	collection := server.JoinPath(r.api, "namespaces", namespace, r.plural)
	return &client{resource: r, transport: transport, close: closeIdle, collection: collection, timeout: timeout}, nil
}

type request struct {
	method string
	// name is empty for the collection.
	name  string
	query url.Values
	body  []byte
}

// call is one request as its user sees it, which can take several round trips.
type call struct {
	client   *client
	deferred bool
}

// read returns the whole body of a successful answer.
func (c *call) read(ctx context.Context, r request) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, c.client.timeout)
	defer cancel()
	body, err := c.open(ctx, r)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(io.LimitReader(body, maxAnswerBytes))
}

// fetch returns the object or list that a request is answered with.
func (c *call) fetch(ctx context.Context, r request) (configMap, error) {
	content, err := c.read(ctx, r)
	if err != nil {
		return configMap{}, err
	}
	var answer configMap
	if json.Unmarshal(content, &answer) != nil || answer.Kind == "" {
		return configMap{}, errNotKubernetes
	}
	return answer, nil
}

// open returns the body of a successful answer. Any other answer is a *refusal.
func (c *call) open(ctx context.Context, r request) (io.ReadCloser, error) {
	for deferrals := 0; ; deferrals++ {
		response, err := c.client.roundTrip(ctx, r)
		if err != nil {
			return nil, err
		}
		if response.StatusCode/100 == 2 {
			return response.Body, nil
		}
		refused := readRefusal(response)
		response.Body.Close()
		wait, ok := retryAfter(response)
		c.deferred = c.deferred || ok
		if !ok || deferrals == maxDeferrals || !sleep.For(ctx, wait) {
			return nil, refused
		}
	}
}

func (c *client) roundTrip(ctx context.Context, r request) (*http.Response, error) {
	// When a reused HTTP/1.1 connection breaks, net/http sends a GET again and says nothing.
	// Over HTTP/2 it sends again only what the server said it never began.
	var http1, sent, replayed atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn:      func(string) { replayed.CompareAndSwap(false, sent.Load()) },
		GotConn:      func(info httptrace.GotConnInfo) { http1.Store(!speaksHTTP2(info.Conn)) },
		WroteHeaders: func() { sent.Store(http1.Load()) },
	})

	target := c.collection.JoinPath(r.name)
	target.RawQuery = r.query.Encode()
	outgoing, err := http.NewRequestWithContext(ctx, r.method, target.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, fmt.Errorf("build a request: %w", err)
	}
	outgoing.Header.Set("Accept", "application/json")
	switch r.method {
	case http.MethodPatch:
		outgoing.Header.Set("Content-Type", "application/merge-patch+json")
	case http.MethodPost:
		outgoing.Header.Set("Content-Type", "application/json")
	}

	response, err := c.transport.RoundTrip(outgoing)
	if err == nil && replayed.Load() {
		response.Body.Close()
		return nil, io.ErrUnexpectedEOF
	}
	return response, err
}

// retryAfter follows client-go: whole seconds, on 429 and 5xx.
func retryAfter(response *http.Response) (time.Duration, bool) {
	if response.StatusCode != http.StatusTooManyRequests && response.StatusCode < http.StatusInternalServerError {
		return 0, false
	}
	wait, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31)
	return time.Duration(wait) * time.Second, err == nil
}
