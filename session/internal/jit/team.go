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
	latest  atomic.Pointer[job]
	_       cpu.CacheLinePad
	helpers atomic.Int64
}

// work is tasks that can be done in any order.
type work interface{ do(task int, w *workspace) }

// job is work that is under way. Each thread starts on its own share of the tasks, so that it mostly
// reads what it wrote in the layer before, and then takes from the others.
type job struct {
	work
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
func complete(w work, tasks, threads int) {
	j := &job{work: w, shares: make([]share, max(min(threads, tasks, runtime.GOMAXPROCS(0)), 1))}
	for i := range j.shares {
		j.shares[i].next.Store(int64(i * tasks / len(j.shares)))
		j.shares[i].end = int64((i + 1) * tasks / len(j.shares))
	}
	j.unfinished.Store(int64(tasks))
	if wanted := int64(len(j.shares) - 1); wanted > 0 {
		team.latest.Store(j)
		defer team.latest.CompareAndSwap(j, nil)
		for team.helpers.Load() < wanted {
			team.helpers.Add(1)
			go help()
		}
	}
	j.take(0)
	for !spinUntil(func() bool { return j.unfinished.Load() == 0 }) {
		runtime.Gosched() // a helper may need this processor to finish
	}
}

func (j *job) take(own int) {
	w := workspaces.Get().(*workspace)
	var done int64
	for i := range j.shares {
		share := &j.shares[(own+i)%len(j.shares)]
		for next := share.next.Add(1); next <= share.end; next = share.next.Add(1) {
			j.do(int(next-1), w)
			done++
		}
	}
	j.unfinished.Add(-done)
	w.packedFrom = nil
	workspaces.Put(w)
}

func help() {
	defer team.helpers.Add(-1)
	var last, next *job
	isNew := func() bool {
		next = team.latest.Load()
		return next != nil && next != last
	}
	for spinUntil(isNew) {
		last = next
		if own := int(next.joined.Add(1)); own < len(next.shares) {
			next.take(own)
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
