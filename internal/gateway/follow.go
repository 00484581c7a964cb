package gateway

import (
	"context"
	"slices"
	"strings"
	"time"
)

// BackendsPath is where a backend that knows the others lists them all, one a line.
const BackendsPath = "/backends"

// FollowFile keeps the backends equal to those in a file, one a line, until ctx ends.
func (g *Gateway) FollowFile(ctx context.Context, path string) {
	g.follow(ctx, func() ([]byte, error) { return readText(path) })
}

// FollowSeed keeps the backends equal to those that the server at HOST:PORT lists, until ctx ends.
func (g *Gateway) FollowSeed(ctx context.Context, address string) {
	seed := g.newProber(func() {})
	g.follow(ctx, func() ([]byte, error) { return seed.read(ctx, address, BackendsPath, false) })
}

// follow leaves the backends as they are while their list cannot be read.
func (g *Gateway) follow(ctx context.Context, read func() ([]byte, error)) {
	var current []Target
	var lastProblem string
	for {
		var targets []Target
		content, err := read()
		if err == nil {
			targets, err = ParseTargets(strings.Fields(string(content)))
		}
		switch {
		case err != nil && err.Error() != lastProblem:
			lastProblem = err.Error()
			g.Log.Warn("keeping the backends as they are", "error", err)
		case err == nil && !slices.Equal(targets, current):
			current, lastProblem = targets, ""
			g.SetBackends(ctx, targets)
		}
		select {
		case <-time.After(g.Timing.Interval):
		case <-ctx.Done():
			return
		}
	}
}
