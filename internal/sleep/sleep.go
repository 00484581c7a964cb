// Package sleep waits in a way that a context can interrupt.
package sleep

import (
	"context"
	"time"
)

// For waits until the time has passed or ctx has ended. It returns false if ctx has ended.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
