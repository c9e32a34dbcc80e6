package memory

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// Reclaim gives back to the system what is no longer reachable. Memory that was lent to TensorFlow
// outlives several collections: one finds its owner, whose cleanup ends the loan, and so on.
func Reclaim() {
	const links = 3
	for range links {
		runtime.GC()
		awaitCleanups()
	}
	debug.FreeOSMemory()
}

// awaitCleanups gives up soon, since a cleanup may itself be waiting.
func awaitCleanups() {
	counts := []metrics.Sample{{Name: "/gc/cleanups/queued:cleanups"}, {Name: "/gc/cleanups/executed:cleanups"}}
	for deadline := time.Now().Add(25 * time.Millisecond); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if metrics.Read(counts); counts[1].Value.Uint64() >= counts[0].Value.Uint64() {
			return
		}
	}
}
