// Package footprint keeps the long-lived processes small.
package footprint

import (
	"os"
	"runtime/debug"
	"time"
)

// startUpTime is long enough for a process to open its ports and make its first connections.
const startUpTime = 3 * time.Second

// Shrink gives back what start-up used. The one binary holds etcd and every Kubernetes type, and
// initialising those touches tens of MiB that a gateway or supervisor never needs again.
func Shrink() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	debug.FreeOSMemory()
	releaseProgramPages()
}

// ShrinkAfterStart calls Shrink in the background, once start-up is over.
func ShrinkAfterStart() { time.AfterFunc(startUpTime, Shrink) }

// Batch suits a short run that keeps nearly all that it reads. It collects seldom while the heap is
// small, which is quick, and often once it is large.
func Batch() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(300)
		debug.SetMemoryLimit(1500 << 20)
	}
}
