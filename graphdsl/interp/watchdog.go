package interp

import (
	"context"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/tfrepl/tfrepl/internal/memory"
)

// watchdog lets loops notice an interrupt, or memory running out, for the price of one load a step.
type watchdog struct {
	due       atomic.Bool
	timer     *time.Timer
	firstHeap int64 // at the first check of this evaluation
	firstHeld int64 // likewise, in tensors
}

const (
	checkInterval = 20 * time.Millisecond
	headroom      = 256 << 20 // more than can be allocated between two checks
)

func (t *Thread) watch() (stop func()) {
	w := &t.watchdog
	wake := func() { w.due.Store(true) }
	w.due.Store(t.Ctx.Err() != nil)
	w.timer, w.firstHeap = time.AfterFunc(checkInterval, wake), 0
	unwatch := context.AfterFunc(t.Ctx, wake)
	return func() {
		unwatch()
		w.timer.Stop()
	}
}

// Tick is called for each step of a long loop. It fails on an interrupt, or when memory is nearly gone.
func (t *Thread) Tick() error {
	if t.watchdog.due.Load() {
		return t.checkHealth()
	}
	return nil
}

func (t *Thread) checkHealth() error {
	w := &t.watchdog
	w.due.Store(false)
	if err := t.Ctx.Err(); err != nil {
		w.due.Store(true)
		return err
	}
	defer w.timer.Reset(checkInterval)
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	heap := int64(sample[0].Value.Uint64())
	if w.firstHeap == 0 {
		w.firstHeap, w.firstHeld = heap, memory.Held()
	}
	// Only an evaluation that has itself taken much is asked to leave room.
	if memory.Check(min(heap-w.firstHeap, headroom)) != nil ||
		memory.CheckTensors(min(memory.Held()-w.firstHeld, headroom)) != nil {
		return Errorf("this loop has nearly filled the memory").Hint("del the names that you no longer need")
	}
	return nil
}
