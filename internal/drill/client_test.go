package drill

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"
)

const anObject = `{"kind":"ConfigMap"}`

func connect(t *testing.T, config *rest.Config, use connectionUse) *client {
	t.Helper()
	c, err := newClient(config, configMaps, "default", use)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.close)
	return c
}

func getOne(t *testing.T, c *call) error {
	_, err := c.fetch(t.Context(), request{method: http.MethodGet, name: "one"})
	return err
}

// inMemory answers without a network, so that a test can run on a fake clock.
type inMemory http.HandlerFunc

func (handle inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	handle(recorder, r)
	return recorder.Result(), nil
}

func TestOnlyRetryAfterIsRetried(t *testing.T) {
	for _, test := range []struct {
		name             string
		code             int
		retryAfter, body string
		times            int
		deferred         bool
		stall            time.Duration
		failure          string
	}{
		{"429", 429, "1", "", 2, true, 2 * time.Second, ""},
		{"503", 503, "5", "", 1, true, 5 * time.Second, ""},
		{"no header", 503, "", "down\n\x1b[2J", 1, false, 0, "503 Service Unavailable: down \uFFFD[2J"},
		{"a header on a 403", 403, "1", "", 1, false, 0, "403 Forbidden"},
		{"too often", 429, "1", "", 11, true, 10 * time.Second, "429 Too Many Requests"},
		{"too long", 429, "3600", "", 1, true, time.Minute, "429 Too Many Requests"},
		{"a proxy's 404", 404, "", "", 1, false, 0, "404 Not Found"},
		{"a proxy's 200", 200, "", "<html>", 1, false, 0, errNotKubernetes.Error()},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, seen := connect(t, &rest.Config{Host: "https://127.0.0.1", Timeout: time.Minute}, reused), 0
				c.transport = inMemory(func(w http.ResponseWriter, _ *http.Request) {
					seen++
					if seen > test.times {
						fmt.Fprint(w, anObject)
						return
					}
					w.Header().Set("Retry-After", test.retryAfter)
					w.WriteHeader(test.code)
					fmt.Fprint(w, test.body)
				})
				s := &sampler{client: c, send: newWorkload("run").read, tally: newTally("s", time.Now())}
				s.take(t.Context(), sample{due: time.Now()}, make(chan struct{}, 1))
				failure := ""
				for _, outage := range s.tally.outages {
					failure = outage.Cause
				}
				got := s.soFar()
				if (got.deferred == 1) != test.deferred || got.longest != test.stall || failure != test.failure {
					t.Errorf("got %+v and failure %q", got, failure)
				}
			})
		})
	}
}

func TestConnectionsAreNewOrReusedAndNeverShared(t *testing.T) {
	var mu sync.Mutex
	peers := map[string]bool{}
	_, config := serve(t, true, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		peers[r.RemoteAddr] = true
		if r.ProtoMajor != 2 || r.Header.Get("Authorization") != "Bearer secret" {
			t.Errorf("got %s with headers %v", r.Proto, r.Header)
		}
		fmt.Fprint(w, anObject)
	}))
	config.BearerToken = "secret"
	for _, use := range []connectionUse{reused, reused, newEachTime} {
		c := connect(t, config, use)
		for range 3 {
			if err := getOne(t, &call{client: c}); err != nil {
				t.Fatal(err)
			}
		}
	}
	if len(peers) != 1+1+3 {
		t.Errorf("%d connections, want 5", len(peers))
	}
}

func TestAKeepAliveClientSpeaksHTTP1OnOneConnection(t *testing.T) {
	var peers sync.Map
	_, config := serve(t, true, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if first, _ := peers.LoadOrStore("first", r.RemoteAddr); first != r.RemoteAddr || r.ProtoMajor != 1 {
			t.Errorf("got %s from %s, after %s", r.Proto, r.RemoteAddr, first)
		}
		fmt.Fprint(w, anObject)
	}))
	c := connect(t, config, keepAlive)
	for range 3 {
		if err := getOne(t, &call{client: c}); err != nil {
			t.Fatal(err)
		}
	}
}

func TestABrokenConnectionIsAFailure(t *testing.T) {
	for name, http2 := range map[string]bool{"HTTP1": false, "HTTP2": true} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			var running atomic.Pointer[httptest.Server]
			server, config := serve(t, http2, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if requests.Add(1) == 2 {
					running.Load().CloseClientConnections()
					return
				}
				_, _ = io.WriteString(w, anObject)
			}))
			running.Store(server)
			c := &call{client: connect(t, config, reused)}
			if err := getOne(t, c); err != nil {
				t.Fatal(err)
			}
			if err := getOne(t, c); err == nil || !strings.HasPrefix(cause(err), "connection ") {
				t.Errorf("got %v, want a broken connection", err)
			}
		})
	}
}
