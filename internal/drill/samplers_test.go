package drill

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestChooseSamplers(t *testing.T) {
	for _, c := range []struct {
		names    string
		readOnly bool
		want     string
	}{
		{"", false, "read-new read-reused write-new write-reused"},
		{"", true, "read-new read-reused"},
		{"all", false, strings.Join(SamplerNames(), " ")},
		{"all", true, "read-new read-reused read-keepalive"},
		{"all list", true, "read-new read-reused read-keepalive list"},
		{"write-keepalive list list", false, "list write-keepalive"},
		{"write-new", true, "--read-only does not allow the sampler write-new"},
		{"lists", false, `--samplers: there is no sampler "lists"; use all, or any of ` +
			strings.Join(SamplerNames(), ", ")},
	} {
		kinds, err := chooseSamplers(strings.Fields(c.names), c.readOnly)
		var got []string
		for _, kind := range kinds {
			got = append(got, kind.name)
		}
		if err != nil {
			got = []string{err.Error()}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%q, read-only %t: got %q, want %q", c.names, c.readOnly, got, c.want)
		}
	}
}

func TestOnlyTheListSamplerNoticesRefusedLists(t *testing.T) {
	f, refused := newFakeServer(), 0
	f.refuse = func(r *http.Request) int {
		isList := r.Method == http.MethodGet && r.URL.Query().Has("labelSelector")
		if !isList || len(f.history) < objectCount || refused == 3 {
			return 0
		}
		refused++
		return http.StatusTooManyRequests
	}
	r := mustDrill(t, f, Options{Samplers: []string{AllSamplers}}, func() bool { return refused == 3 })
	failed := map[string]int{}
	for _, s := range r.Samplers {
		if s.Failed > 0 {
			failed[s.Name] = s.Failed
		}
	}
	if fmt.Sprint(failed) != "map[list:3]" {
		t.Errorf("the failures are %v", failed)
	}
}
