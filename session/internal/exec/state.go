package exec

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/lower"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// state is what is kept for an op between runs. A variable or table belongs to no TensorFlow session:
// it is a reference-counted resource, whose handle is fed to every program that uses it.
type state struct {
	op       weak.Pointer[graph.Op]
	maker    lower.Chore
	variable bool
	bytes    int64
	version  atomic.Uint64 // counts the starts and ends of runs that may write

	// The stateTable guards these.
	handle  *tensor.Tensor // nil until first used
	session uint64         // of TensorFlow, which made the handle
	ready   bool           // a table exists, or a variable has been seen to hold a value
	users   int            // runs in progress
	locks   int            // runs that are waiting to replace the handle, or that are abandoned and may still write
	streams int            // kernels that a seeded op has been given
}

// stateTable holds each state until its op is collected, and keeps runs from using a handle while it is being replaced.
type stateTable struct {
	sync.Mutex
	byOp    map[uint64]*state
	changed chan struct{} // closed when a waiting run should look again
}

func (t *stateTable) of(ops []*graph.Op) (states []*state) {
	if len(ops) == 0 {
		return nil
	}
	t.Lock()
	defer t.Unlock()
	if t.byOp == nil {
		t.byOp = map[uint64]*state{}
	}
	for _, op := range ops {
		op = op.Source()
		if t.byOp[op.ID()] == nil {
			t.byOp[op.ID()] = newState(op)
			runtime.AddCleanup(op, t.forget, op.ID())
		}
		states = append(states, t.byOp[op.ID()])
	}
	return states
}

func newState(op *graph.Op) *state {
	st := &state{op: weak.Make(op)}
	if op.HoldsState() {
		st.maker = lower.Maker(op)
	}
	if v := op.Node().Variable(); v != nil {
		st.variable, st.bytes = true, max(v.Value.Shape().Bytes(v.Value.DType()), 0)
	}
	return st
}

func (t *stateTable) forget(id uint64) {
	t.Lock()
	defer t.Unlock()
	delete(t.byOp, id)
}

func isResource(op *graph.Op) bool { return work.Is(op, opinfo.Portable|opinfo.SessionBound) }

// noteResources lists the resources that no program is fed, so that [Runtime.Resources] has them.
func (t *stateTable) noteResources(ops []*graph.Op) {
	t.of(slices.DeleteFunc(slices.Clone(ops), func(op *graph.Op) bool { return !isResource(op) }))
}

func (t *stateTable) nextStream(op *graph.Op) int {
	st := t.of([]*graph.Op{op})[0]
	t.Lock()
	defer t.Unlock()
	st.streams++
	return st.streams - 1
}

// Resources lists, oldest first, the variables, tables, queues and the like that have been part of a
// run and can still be reached. It runs Go's collector to find out which those are.
func (rt *Runtime) Resources() (ops []*graph.Op) {
	runtime.GC()
	rt.states.Lock()
	defer rt.states.Unlock()
	for _, id := range slices.Sorted(maps.Keys(rt.states.byOp)) {
		if op := rt.states.byOp[id].op.Value(); op != nil && isResource(op) {
			ops = append(ops, op)
		}
	}
	return ops
}

// Version changes whenever the variable may have.
func (rt *Runtime) Version(variable *graph.Op) uint64 {
	return rt.states.of([]*graph.Op{variable})[0].version.Load()
}

// Variables stands for some variables, and refers to no op.
type Variables []*state

// Variables takes the ops of their handles.
func (rt *Runtime) Variables(ops []*graph.Op) Variables { return rt.states.of(ops) }

// Sum adds up their versions.
func (v Variables) Sum() (sum uint64) {
	for _, st := range v {
		sum += st.version.Load()
	}
	return sum
}

// DropHandles frees the variables and tables in this process, once they have been copied to a cluster.
func (rt *Runtime) DropHandles() {
	rt.states.Lock()
	defer rt.states.Unlock()
	for _, st := range rt.states.byOp {
		st.handle, st.ready = nil, false
	}
}

// await returns once ready is true. It is called and returns with the table locked.
func (t *stateTable) await(ctx context.Context, ready func() bool) error {
	for !ready() {
		if t.changed == nil {
			t.changed = make(chan struct{})
		}
		changed := t.changed
		t.Unlock()
		select {
		case <-changed:
			t.Lock()
		case <-ctx.Done():
			t.Lock()
			return ctx.Err()
		}
	}
	return nil
}

// count changes the users and locks of states. The table must be locked.
func (t *stateTable) count(states []*state, users, locks int) {
	for _, st := range states {
		st.users += users
		st.locks += locks
	}
	if t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
}

func (t *stateTable) lockAndCount(states []*state, users, locks int) {
	if len(states) > 0 {
		t.Lock()
		defer t.Unlock()
		t.count(states, users, locks)
	}
}
