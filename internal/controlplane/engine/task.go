package engine

import (
	"context"
	"time"
)

// task is work that runs beside the passes. Only the engine's goroutine calls its methods.
type task[T any] struct {
	// result is nil while nothing runs.
	result chan T
	cancel context.CancelFunc
}

func (t *task[T]) start(spawn func(func()), limit time.Duration, work func(context.Context) T) {
	t.stop()
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	result := make(chan T, 1)
	t.result, t.cancel = result, cancel
	spawn(func() { result <- work(ctx) })
}

func (t *task[T]) running() bool { return t.result != nil }

// collect returns the result once, when the work has ended.
func (t *task[T]) collect() (result T, ended bool) {
	select {
	case result = <-t.result:
		t.stop()
		return result, true
	default:
		return result, false
	}
}

// stop abandons the work.
func (t *task[T]) stop() {
	if t.running() {
		t.cancel()
		t.result = nil
	}
}
