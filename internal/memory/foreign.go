package memory

import (
	"runtime/metrics"
	"sync"
)

// Between collections, foreign memory may grow by minSlack however little is live. While they free
// nothing, as when a model's weights are read, each waits twice as long as the last, up to maxSlack.
const (
	minSlack = 16 << 20
	maxSlack = 128 << 20
)

var foreign struct {
	sync.Mutex
	live  int64
	floor int64 // the least that was live since the last collection
	slack int64 // growth that pays for the next collection
}

// Hold records n bytes of C memory that only a Go cleanup will free. Like GOGC,
// it collects once the total has grown by a share of what was live before.
func Hold(n int64) {
	foreign.Lock()
	foreign.live += n
	before, grown := foreign.floor, foreign.live-n-foreign.floor
	// One earlier buffer of this size is most likely the input that this one was made from.
	due := grown > max(minSlack, min(n, maxSlack), foreign.floor/8, foreign.slack)
	if due {
		foreign.floor = foreign.live
	}
	foreign.Unlock()
	if !due {
		return
	}
	hasFreedHalf := func() bool { return Held()-n < before+grown/2 }
	collectUntil(hasFreedHalf)

	// A collection costs in proportion to the pointers that it must follow.
	scanned := []metrics.Sample{{Name: "/gc/scan/heap:bytes"}}
	metrics.Read(scanned)
	slack := int64(scanned[0].Value.Uint64()) * 4
	if !hasFreedHalf() {
		slack = max(slack, min(2*grown, maxSlack))
	}
	foreign.Lock()
	defer foreign.Unlock()
	foreign.slack = slack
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
