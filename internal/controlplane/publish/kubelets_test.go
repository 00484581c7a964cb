package publish

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/garboard/garboard/internal/controlplane/pki"
)

// serve starts one API server of the same plane for each handler.
func serve(t *testing.T, handlers ...http.HandlerFunc) (api *API, urls []string) {
	t.Helper()
	bundle, err := pki.NewBundle(time.Now())
	if err != nil {
		t.Fatal(err)
	}
	keys, _ := bundle.Parse()
	pair, _ := keys.Cluster.Issue(pki.Identity{Name: "api", Hosts: []string{"kubernetes"}}, time.Now())
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		t.Fatal(err)
	}
	for _, handler := range handlers {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			handler(w, r)
		}))
		server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
		server.StartTLS()
		t.Cleanup(server.Close)
		urls = append(urls, server.URL)
	}
	return NewAPI(keys, nil), urls
}

func TestAListOfNodesIsReadOnlyWithinLimits(t *testing.T) {
	const node = `"items": [{"metadata": {"name": "a"}, "status": {"nodeInfo": {"kubeletVersion": "v1.34.3"}}}]`
	for want, page := range map[string]string{
		"":             `{"kind": "NodeList", "apiVersion": "v1", ` + node + `}`,
		"does not end": `{"kind": "NodeList", "apiVersion": "v1", "metadata": {"continue": "more"}, ` + node + `}`,
		"too large":    strings.Repeat(" ", answerLimit+1),
	} {
		api, urls := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page) })
		versions, err := api.Kubelets(t.Context(), urls[0])
		if want == "" && versions["a"] != "v1.34.3" || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, %v; want %q", versions, err, want)
		}
	}
}
