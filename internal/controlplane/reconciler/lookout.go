package reconciler

import (
	"context"
	"time"

	"github.com/garboard/garboard/internal/controlplane/engine"
	"github.com/garboard/garboard/internal/sleep"
)

// lookoutPause is short, because clients fail for as long as a lost API server stays in the Service.
const lookoutPause = 750 * time.Millisecond

// keepLookout calls wake when an API server stops being ready, until stop is called.
func keepLookout(lookout *engine.Lookout, wake func()) (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	if lookout == nil {
		return stop
	}
	go func() {
		for sleep.For(ctx, lookoutPause) {
			if !lookout.AllReady(ctx) && ctx.Err() == nil {
				wake()
				return
			}
		}
	}()
	return stop
}
