package memory

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// Reclaim gives back to the system what is no longer reachable.
func Reclaim() {
	collectUntil(func() bool { return false })
	debug.FreeOSMemory()
}

// collectUntil may collect several times, since a variable's memory outlives as many collections:
// one finds its op, whose cleanup lets go of its handle, and so on.
func collectUntil(enough func() bool) {
	const links = 3
	for range links {
		before, _ := countCleanups()
		runtime.GC()
		awaitCleanups()
		if after, _ := countCleanups(); after == before || enough() {
			return
		}
	}
}

func countCleanups() (queued, executed uint64) {
	counts := []metrics.Sample{{Name: "/gc/cleanups/queued:cleanups"}, {Name: "/gc/cleanups/executed:cleanups"}}
	metrics.Read(counts)
	return counts[0].Value.Uint64(), counts[1].Value.Uint64()
}

// awaitCleanups gives up soon, since a cleanup may itself be waiting.
func awaitCleanups() {
	for deadline := time.Now().Add(100 * time.Millisecond); time.Now().Before(deadline); runtime.Gosched() {
		if queued, executed := countCleanups(); executed >= queued {
			return
		}
	}
}
