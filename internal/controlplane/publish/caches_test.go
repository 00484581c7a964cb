package publish

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"slices"
	"testing"
)

// listing answers discovery with three resources, and a list of each with its status code, or else 200.
func listing(codes map[string]int) http.HandlerFunc {
	const resource = `{"name": %q, "namespaced": true, "verbs": ["list", "watch"]}`
	discovery := map[string]string{
		"/api":  `{"kind": "APIVersions", "versions": ["v1"]}`,
		"/apis": `{"kind": "APIGroupList"}`,
		"/api/v1": fmt.Sprintf(`{"groupVersion": "v1", "resources": [`+resource+","+resource+","+resource+"]}",
			"full", "filling", "broken"),
	}
	return func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(cmp.Or(codes[path.Base(r.URL.Path)], http.StatusOK))
		fmt.Fprint(w, cmp.Or(discovery[r.URL.Path], "{}"))
	}
}

func TestOnlyACacheThatCanFillIsAwaited(t *testing.T) {
	api, urls := serve(t,
		listing(map[string]int{"filling": http.StatusTooManyRequests, "broken": http.StatusTooManyRequests}),
		listing(map[string]int{"broken": http.StatusTooManyRequests}))
	cold, err := api.ColdResources(t.Context(), urls[0], urls[1])
	if err != nil || !slices.Equal(cold, []string{"filling"}) {
		t.Errorf("got %q, %v", cold, err)
	}
}
