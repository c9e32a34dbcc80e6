package jit

import (
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/cpu"
)

// A layer often takes less time than waking a thread does, so helpers watch for the next one for a while.
const patience = 200 * time.Microsecond

var team struct {
	latest  atomic.Pointer[run]
	_       cpu.CacheLinePad
	helpers atomic.Int64
}

// run is one computation of a plan. Each thread starts on its own share of the tasks, so that it mostly
// reads what it wrote in the layer before, and then takes from the others.
type run struct {
	*plan
	data       tensors
	kept       *keptWeights
	shares     []share
	joined     atomic.Int64
	unfinished atomic.Int64
}

type share struct {
	next atomic.Int64
	end  int64
	_    cpu.CacheLinePad
}

// complete returns once every task is done. It never waits for a helper to begin.
func (r *run) complete() {
	r.shares = make([]share, min(r.threads, r.tasks, runtime.GOMAXPROCS(0)))
	for i := range r.shares {
		r.shares[i].next.Store(int64(i * r.tasks / len(r.shares)))
		r.shares[i].end = int64((i + 1) * r.tasks / len(r.shares))
	}
	r.unfinished.Store(int64(r.tasks))
	if wanted := int64(len(r.shares) - 1); wanted > 0 {
		team.latest.Store(r)
		defer team.latest.CompareAndSwap(r, nil)
		for team.helpers.Load() < wanted {
			team.helpers.Add(1)
			go help()
		}
	}
	r.work(0)
	for !spinUntil(func() bool { return r.unfinished.Load() == 0 }) {
		runtime.Gosched() // a helper may need this processor to finish
	}
}

func (r *run) work(own int) {
	w := workspaces.Get().(*workspace)
	var done int64
	for i := range r.shares {
		share := &r.shares[(own+i)%len(r.shares)]
		for next := share.next.Add(1); next <= share.end; next = share.next.Add(1) {
			r.do(r.task(int(next-1)), w)
			done++
		}
	}
	r.unfinished.Add(-done)
	w.packedFrom = nil
	workspaces.Put(w)
}

func help() {
	defer team.helpers.Add(-1)
	var last, next *run
	isNew := func() bool {
		next = team.latest.Load()
		return next != nil && next != last
	}
	for spinUntil(isNew) {
		last = next
		if own := int(next.joined.Add(1)); own < len(next.shares) {
			next.work(own)
		}
	}
}

// spinUntil reports whether the condition came to hold before its patience ran out.
func spinUntil(holds func() bool) bool {
	if holds() {
		return true
	}
	for start := time.Now(); time.Since(start) < patience; pause() {
		if holds() {
			return true
		}
	}
	return false
}
