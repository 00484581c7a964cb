package drill

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"
)

func TestTheLongestPauseOfTheControllers(t *testing.T) {
	const run = 20 * time.Second
	for name, c := range map[string]struct{ from, to, want time.Duration }{
		"none":                  {0, 0, 0},
		"in the middle":         {5 * time.Second, 12 * time.Second, 7 * time.Second},
		"not over at the end":   {15 * time.Second, time.Hour, 5 * time.Second},
		"no controller-manager": {0, time.Hour, run},
	} {
		synctest.Test(t, func(t *testing.T) {
			began, generation, observed := time.Now(), 0, 0
			probe := &controllerProbe{
				client: connect(t, &rest.Config{Host: "https://127.0.0.1"}, reused), workload: newWorkload("run"),
			}
			probe.client.transport = inMemory(func(w http.ResponseWriter, r *http.Request) {
				if at := time.Since(began); r.Method != http.MethodGet {
					generation++
				} else if at < c.from || at >= c.to {
					observed = generation
				}
				fmt.Fprintf(w, `{"metadata": {"generation": %d}, "status": {"observedGeneration": %d}}`,
					generation, observed)
			})
			if err := probe.create(t.Context()); err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), run)
			defer cancel()
			probe.run(ctx)
			got := fromSeconds(probe.result(time.Now()).LongestPauseSeconds)
			if got < c.want || got > c.want+2*controllerInterval {
				t.Errorf("%s: got %s, want %s", name, got, c.want)
			}
		})
	}
}
