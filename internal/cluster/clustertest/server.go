package clustertest

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/garboard/garboard/internal/cluster"
)

// Server is a small API server on loopback, whose clock starts at Now. It has selectors, pages, watches,
// preconditions, merge patches and server-side apply. It has no controllers and no admission, so an
// eviction always succeeds, and a deleted object goes at once unless it has finalizers.
type Server struct {
	URL    string
	Client *cluster.Client

	t     testing.TB
	began time.Time

	mu        sync.Mutex
	store     store
	calls     []Call
	intercept func(Call) error
}

// Call is one request to a Server.
type Call struct {
	// Verb is get, list, watch, create, update, patch, apply or delete. It is "may VERB" for an access review.
	Verb string
	// Resource includes the subresource, as in pods/eviction.
	Resource        string
	Namespace, Name string
	// Body is JSON.
	Body   string
	DryRun bool

	kind *cluster.Kind
}

func (c Call) String() string {
	return strings.TrimSpace(c.Verb + " " + c.Resource + " " + c.Name)
}

// Serve starts a Server that holds the objects of a text, in the syntax of Parse.
func Serve(t testing.TB, text string) *Server {
	t.Helper()
	s := &Server{t: t, began: time.Now()}
	s.Put(text)
	server := httptest.NewServer(s)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	client, err := cluster.Connect(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	s.URL, s.Client = server.URL, client
	return s
}

// Put adds the objects of a text, and replaces those of the same names.
func (s *Server) Put(text string) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	eachObject(s.t, text, func(kind *cluster.Kind, object metav1.Object) {
		encoded, err := json.Marshal(object)
		if err == nil {
			_, err = s.store.put(kind, object.GetNamespace(), encoded)
		}
		if err != nil {
			s.t.Error(err)
		}
	})
}

// Patch applies a JSON merge patch, as kubectl would.
func (s *Server) Patch(kind *cluster.Kind, namespace, name, patch string) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := s.store.patch(key{kind, namespace, name}, []byte(patch), "kubectl"); err != nil {
		s.t.Error(err)
	}
}

// Remove takes an object away, whatever its finalizers.
func (s *Server) Remove(kind *cluster.Kind, namespace, name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.store.remove(key{kind, namespace, name})
}

// Snapshot returns a copy of all the objects.
func (s *Server) Snapshot() *cluster.Snapshot {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	snapshot := &cluster.Snapshot{Now: s.now()}
	for key, stored := range s.store.objects {
		object := key.kind.New()
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, object); err != nil {
			s.t.Error(err)
		}
		snapshot.Add(key.kind, object)
	}
	return snapshot
}

// Intercept calls a function before each request is served, and answers with its error if it returns one.
// The function may change the Server's objects, and may be called concurrently. Nil removes it.
func (s *Server) Intercept(intercept func(Call) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = intercept
}

// Calls returns the requests so far that have one of some verbs.
func (s *Server) Calls(verbs ...string) []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.calls), func(c Call) bool { return !slices.Contains(verbs, c.Verb) })
}

// Writes returns the requests so far that ask for a change.
func (s *Server) Writes() []Call { return s.Calls("create", "update", "patch", "apply", "delete") }

// Refusal is an error of the API with an HTTP status code.
func Refusal(code int, message string) *apierrors.StatusError {
	return &apierrors.StatusError{
		ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: int32(code), Message: message},
	}
}

func (s *Server) now() time.Time { return Now.Add(time.Since(s.began)) }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	w.Header().Set("Date", s.now().Format(http.TimeFormat))
	answer, err := s.serve(w, r)
	if err != nil {
		failure, typed := errors.AsType[*apierrors.StatusError](err)
		if !typed {
			failure = apierrors.NewInternalError(err)
		}
		status := failure.ErrStatus
		status.APIVersion, status.Kind = "v1", "Status"
		w.WriteHeader(int(status.Code))
		answer = status
	}
	if answer != nil {
		// A client that has gone needs no answer.
		_ = json.NewEncoder(w).Encode(answer)
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) (any, error) {
	body, err := bodyAsJSON(r)
	if err != nil {
		return nil, err
	}
	switch {
	case r.URL.Path == "/version":
		return version.Info{GitVersion: "v1.34.0"}, s.admit(Call{Verb: "get", Resource: "version"})
	case strings.HasSuffix(r.URL.Path, "/selfsubjectaccessreviews"):
		return s.review(body)
	}
	call := callOf(r, body)
	if err := s.admit(call); err != nil {
		return nil, err
	}
	if call.kind == nil {
		return nil, Refusal(http.StatusNotFound, "the server could not find the requested resource")
	}
	if call.Verb == "watch" {
		return nil, s.watch(w, r, call)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.store.serve(call, r.URL.Query())
}

// admit records a call and passes it to the interceptor.
func (s *Server) admit(call Call) error {
	s.mu.Lock()
	s.calls = append(s.calls, call)
	intercept := s.intercept
	s.mu.Unlock()
	if intercept == nil {
		return nil
	}
	return intercept(call)
}

// review allows whatever the interceptor does not refuse.
func (s *Server) review(body []byte) (any, error) {
	var review authorizationv1.SelfSubjectAccessReview
	if err := json.Unmarshal(body, &review); err != nil {
		return nil, err
	}
	asked := review.Spec.ResourceAttributes
	review.Status.Allowed = s.admit(Call{
		Verb:      "may " + asked.Verb,
		Resource:  strings.TrimSuffix(asked.Resource+"/"+asked.Subresource, "/"),
		Namespace: asked.Namespace,
		Name:      asked.Name,
	}) == nil
	return review, nil
}

// watch streams the changes after the requested version until the client leaves.
func (s *Server) watch(w http.ResponseWriter, r *http.Request, call Call) error {
	selects, err := selectorOf(call, r.URL.Query())
	if err != nil {
		return err
	}
	s.mu.Lock()
	events, version := s.store.firstEvents(r.URL.Query().Get("resourceVersion"))
	s.mu.Unlock()
	for {
		for _, event := range events {
			if selects(event.key, event.Object) {
				_ = json.NewEncoder(w).Encode(event)
			}
		}
		w.(http.Flusher).Flush()
		select {
		case <-r.Context().Done():
			return nil
		case <-time.After(5 * time.Millisecond):
		}
		s.mu.Lock()
		events, version = s.store.history[version:], len(s.store.history)
		s.mu.Unlock()
	}
}

func bodyAsJSON(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil || r.Header.Get("Content-Type") != runtime.ContentTypeProtobuf {
		return body, err
	}
	object, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
	if err != nil {
		return nil, err
	}
	return json.Marshal(object)
}

// callOf leaves the kind nil for a path that is not that of a known kind.
func callOf(r *http.Request, body []byte) Call {
	call := Call{Verb: verbOf(r), Resource: r.URL.Path, Body: string(body), DryRun: r.URL.Query().Has("dryRun")}
	_, namespaced, _ := strings.Cut(r.URL.Path, "/namespaces/")
	if namespace, _, found := strings.Cut(namespaced, "/"); found {
		call.Namespace = namespace
	}
	for _, kind := range cluster.Kinds {
		tail, found := strings.CutPrefix(r.URL.Path+"/", kind.Path(call.Namespace)+"/")
		if found {
			name, subresource, _ := strings.Cut(tail, "/")
			call.kind, call.Name = kind, name
			call.Resource = strings.TrimRight(kind.Resource+"/"+subresource, "/")
		}
	}
	if call.Verb == "get" && call.Name == "" {
		call.Verb = "list"
	}
	return call
}

func verbOf(r *http.Request) string {
	switch {
	case r.URL.Query().Has("watch"):
		return "watch"
	case strings.Contains(r.Header.Get("Content-Type"), "apply-patch"):
		return "apply"
	case r.Method == http.MethodPost:
		return "create"
	case r.Method == http.MethodPut:
		return "update"
	}
	return strings.ToLower(r.Method)
}
