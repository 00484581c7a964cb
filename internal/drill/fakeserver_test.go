package drill

import (
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

// serve starts handler behind TLS and returns the way to it.
func serve(t *testing.T, http2 bool, handler http.Handler) (*httptest.Server, *rest.Config) {
	t.Helper()
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = http2
	if http2 {
		server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return server, &rest.Config{
		Host:            server.URL,
		Timeout:         time.Minute,
		TLSClientConfig: rest.TLSClientConfig{CAData: authority},
	}
}

func writeStatus(w http.ResponseWriter, code int, reason string) {
	w.WriteHeader(code)
	fmt.Fprintf(w, `{"kind":"Status","code":%d,"reason":%q,"details":{"kind":"configmaps"}}`, code, reason)
}

// fakeServer stores the ConfigMaps of one namespace. Its hooks run with mu held.
type fakeServer struct {
	// refuse returns a status code to answer with in place of acting, or 0.
	refuse func(r *http.Request) int
	// spoil says whether to answer 504 to the write that made this version.
	spoil func(version int) bool
	// eventsPerWatch, if set, ends each watch after so many.
	eventsPerWatch int
	// forgotten is a version whose event is answered with 410 Gone.
	forgotten int

	mu       sync.Mutex
	objects  map[string]configMap
	history  []configMap
	requests map[string]int
	changed  chan struct{}
}

func newFakeServer() *fakeServer {
	return &fakeServer{objects: map[string]configMap{}, requests: map[string]int{}, changed: make(chan struct{})}
}

// await returns once done, which runs with mu held, is true, or false once stop is closed.
func (f *fakeServer) await(stop <-chan struct{}, done func() bool) bool {
	for {
		f.mu.Lock()
		ok, changed := done(), f.changed
		f.mu.Unlock()
		if ok {
			return true
		}
		select {
		case <-changed:
		case <-stop:
			return false
		}
	}
}

func (f *fakeServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var sent configMap
	if body, _ := io.ReadAll(r.Body); len(body) > 0 && json.Unmarshal(body, &sent) != nil {
		writeStatus(w, http.StatusBadRequest, "BadRequest")
		return
	}
	if r.URL.Query().Has("watch") {
		f.watch(w, r)
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.requests[r.Method]++
	close(f.changed)
	f.changed = make(chan struct{})
	if f.refuse != nil {
		if code := f.refuse(r); code != 0 {
			writeStatus(w, code, "Refused")
			return
		}
	}

	name := path.Base(r.URL.Path)
	if r.Method == http.MethodPost {
		name = sent.Metadata.Name
	}
	object, exists := f.objects[name]
	switch {
	case name == "configmaps":
		if r.Method == http.MethodDelete {
			clear(f.objects)
		}
		fmt.Fprintf(w, `{"kind":"ConfigMapList","metadata":{"resourceVersion":"%d"}}`, len(f.history))
	case r.Method == http.MethodPost && exists:
		writeStatus(w, http.StatusConflict, "AlreadyExists")
	case r.Method == http.MethodPost:
		f.store(w, sent)
	case !exists:
		writeStatus(w, http.StatusNotFound, "NotFound")
	case r.Method == http.MethodPatch:
		object.Data = maps.Clone(object.Data)
		maps.Copy(object.Data, sent.Data)
		maps.DeleteFunc(object.Data, func(_ string, value *string) bool { return value == nil })
		f.store(w, object)
	default:
		_ = json.NewEncoder(w).Encode(object)
	}
}

func (f *fakeServer) store(w http.ResponseWriter, object configMap) {
	object.Metadata.ResourceVersion = strconv.Itoa(len(f.history) + 1)
	f.objects[object.Metadata.Name] = object
	f.history = append(f.history, object)
	if f.spoil != nil && f.spoil(len(f.history)) {
		writeStatus(w, http.StatusGatewayTimeout, "Timeout")
		return
	}
	_ = json.NewEncoder(w).Encode(object)
}

func (f *fakeServer) watch(w http.ResponseWriter, r *http.Request) {
	from, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion"))
	for version := from + 1; f.eventsPerWatch == 0 || version <= from+f.eventsPerWatch; version++ {
		_ = http.NewResponseController(w).Flush()
		var object []byte
		if !f.await(r.Context().Done(), func() bool {
			if len(f.history) >= version {
				object, _ = json.Marshal(f.history[version-1])
			}
			return object != nil
		}) {
			return
		}
		if version == f.forgotten {
			fmt.Fprintln(w, `{"type":"ERROR","object":{"kind":"Status","code":410,"reason":"Expired"}}`)
			return
		}
		fmt.Fprintf(w, `{"type":"MODIFIED","object":%s}`+"\n", object)
	}
}
