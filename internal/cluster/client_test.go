package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/cluster/clustertest"
)

func TestPersistRepeatsOnlyPassingFailures(t *testing.T) {
	for name, test := range map[string]struct {
		failure  error
		repeated bool
	}{
		"success":        {nil, false},
		"no answer":      {errors.New("connection refused"), true},
		"a server error": {clustertest.Refusal(http.StatusServiceUnavailable, ""), true},
		"throttling":     {clustertest.Refusal(http.StatusTooManyRequests, ""), true},
		"a conflict":     {clustertest.Refusal(http.StatusConflict, ""), true},
		"no permission":  {fmt.Errorf("wrapped: %w", clustertest.Refusal(http.StatusForbidden, "")), false},
		"no such object": {clustertest.Refusal(http.StatusNotFound, ""), false},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			calls := 0
			err := cluster.Persist(ctx, func(context.Context) error {
				calls++
				return test.failure
			})
			if !errors.Is(err, test.failure) || test.repeated != (calls > 1) {
				t.Errorf("%s: got %v after %d calls", name, err, calls)
			}
		})
	}
}

func TestVersion(t *testing.T) {
	for name, test := range map[string]struct {
		intercept func(clustertest.Call) error
		version   string
		fails     bool
	}{
		"is read":          {version: "v1.34.0"},
		"may be forbidden": {intercept: refuseAll(http.StatusForbidden)},
		"needs a login":    {intercept: refuseAll(http.StatusUnauthorized), fails: true},
	} {
		server := clustertest.Serve(t, "")
		server.Intercept(test.intercept)
		got, err := server.Client.Version(t.Context())
		if got != test.version || test.fails != (err != nil) {
			t.Errorf("%s: got %q and %v", name, got, err)
		}
	}
}

func TestNowIsByTheClustersClock(t *testing.T) {
	server := clustertest.Serve(t, "")
	if _, err := server.Client.Version(t.Context()); err != nil {
		t.Fatal(err)
	}
	if now := server.Client.Now(); now.Sub(clustertest.Now).Abs() > time.Minute {
		t.Errorf("it is %s, want %s", now, clustertest.Now)
	}
}

func TestKubeletLogTriesEachWay(t *testing.T) {
	const listing = "<pre>\n<a href=\"pods/\">pods/</a>\n</pre>"
	for name, test := range map[string]struct {
		// served has what the kubelet answers for each path under its logs.
		served map[string]string
		want   string
	}{
		"a log query":         {map[string]string{"/": "from the query", "/kubelet.log": "other"}, "from the query"},
		"OpenShift's journal": {map[string]string{"/": listing, "/journal": "from the journal"}, "from the journal"},
		"a file":              {map[string]string{"/": "-- No entries --", "/kubelet.log": "filed"}, "filed"},
		"only its end":        {map[string]string{"/": "cut off" + strings.Repeat("x", 99)}, strings.Repeat("x", 99)},
		"none":                {map[string]string{"/": listing}, ""},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			text, found := test.served[strings.TrimPrefix(r.URL.Path, "/api/v1/nodes/n1/proxy/logs")]
			if !found {
				w.WriteHeader(http.StatusNotFound)
			}
			fmt.Fprint(w, text)
		}))
		t.Cleanup(server.Close)
		client, err := cluster.Connect(&rest.Config{Host: server.URL})
		if err != nil {
			t.Fatal(err)
		}
		got, err := client.KubeletLog(t.Context(), "n1", time.Now(), 99)
		if string(got) != test.want || (test.want == "") != (err != nil) {
			t.Errorf("%s: got %q and %v", name, got, err)
		}
	}
}

func TestTailKeepsWhatCameBeforeABreak(t *testing.T) {
	broken := errors.New("broken")
	stream := io.MultiReader(strings.NewReader(strings.Repeat("x", 200<<10)+"end"), iotest.ErrReader(broken))
	if got, err := cluster.Tail(stream, 5); string(got) != "xxend" || !errors.Is(err, broken) {
		t.Errorf("got %.20q and %v", got, err)
	}
}
