package memory

import (
	"runtime/metrics"
	"sync"
)

// Foreign memory may grow by this much between collections, however little is live.
const foreignSlack = 16 << 20

var foreign struct {
	sync.Mutex
	live    int64
	trigger int64 // growth that pays for a collection of the Go heap
	floor   int64 // the least that was live since the last collection
}

// Hold records n bytes of C memory that only a Go cleanup will free. Like GOGC,
// it collects once the total has grown by a share of what was live before.
func Hold(n int64) {
	foreign.Lock()
	foreign.live += n
	before, grown := foreign.floor, foreign.live-n-foreign.floor
	// One earlier buffer of this size is most likely the input that this one was made from.
	due := grown > max(foreignSlack, min(n, 8*foreignSlack), foreign.floor/8, foreign.trigger)
	if due {
		foreign.floor = foreign.live
	}
	foreign.Unlock()
	if !due {
		return
	}
	collectUntil(func() bool { return Held()-n < before+grown/2 })
	// A collection costs in proportion to the pointers it must follow.
	scanned := []metrics.Sample{{Name: "/gc/scan/heap:bytes"}}
	metrics.Read(scanned)
	foreign.Lock()
	foreign.trigger = int64(scanned[0].Value.Uint64()) * 4
	foreign.Unlock()
}

// Release undoes a Hold.
func Release(n int64) {
	foreign.Lock()
	defer foreign.Unlock()
	foreign.live -= n
	foreign.floor = min(foreign.floor, foreign.live)
}

// Held is the C memory recorded by Hold and not yet released.
func Held() int64 {
	foreign.Lock()
	defer foreign.Unlock()
	return foreign.live
}
