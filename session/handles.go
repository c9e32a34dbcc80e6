package session

import (
	"context"
	"crypto/sha256"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/tensor"
)

// boundStates is how a program is given its variables and tables.
//
// Most kernels follow a handle to its resource. AssignVariableOp and XLA look the handle's name
// up in their own session instead, and where that is not the one that made it they silently make
// a new variable. So a program with those first adopts the variable: it makes a handle of its
// own, and moves the value there without a copy.
type boundStates struct {
	all     []*state // the adopted, then the others fed one by one, then the packed
	adopted int
	readers []string // for each adopted variable, a node that reads it before any write, or ""
	packed  int      // fed as one tensor, which saves a microsecond for each
	pack    atomic.Pointer[handlePack]
}

type handlePack struct {
	handles []*tensor.Tensor
	tensor  *tensor.Tensor
}

func stateNode(prefix, part string, i int) string { return prefix + part + strconv.Itoa(i) }

func (l *lowering) writeStates() {
	if l.roles&portable == 0 {
		return
	}
	adopts := l.adoptions()
	var adopted, single, packed []*Op
	for _, op := range l.scope.ops {
		switch {
		case op.state == nil:
		case adopts[op].needed:
			adopted = append(adopted, op)
		case l.settled && op.Device() == "":
			packed = append(packed, op)
		default:
			single = append(single, op)
		}
	}
	l.canSettle = l.canSettle || !l.settled && len(single) > 1
	l.states.adopted, l.states.packed = len(adopted), len(packed)
	for i, op := range slices.Concat(adopted, single) {
		feed := stateNode(l.prefix, "state", i)
		l.writeFed(feed, Type{DType: tensor.Variant})
		writeUnwrap(&l.nodes, l.scope.name(op), op.Device(), feed, 1)
		l.states.all = append(l.states.all, op.state)
	}
	for i, op := range adopted {
		l.writeAdoption(i, op)
		l.states.readers = append(l.states.readers, adopts[op].reader)
	}
	if len(packed) > 0 {
		l.writeFed(l.prefix+"pack", Type{DType: tensor.Variant})
		writeUnwrap(&l.nodes, l.prefix+"handles", "", l.prefix+"pack", len(packed))
	}
	for i, op := range packed {
		handle := []string{l.prefix + "handles:" + strconv.Itoa(i)}
		l.nodes.node(graphNode, l.scope.name(op), "Identity", "", handle, "", attr{"T", tensor.Resource})
		l.states.all = append(l.states.all, op.state)
	}
}

type adoption struct {
	needed bool
	reader string
}

// adoptions finds the variables that could reach an op which looks them up by name.
func (l *lowering) adoptions() map[*Op]adoption {
	compiled := l.env.options.JIT && l.mode == optimized
	if l.roles&assigns == 0 && !compiled {
		return nil
	}
	adopts := map[*Op]adoption{}
	for _, op := range l.scope.ops {
		followsHandle := !compiled && op.def.is(readsVariable|writesVariable) && !op.def.is(assigns)
		for _, input := range op.inputs {
			if input.op.variable == nil || input.op.state == nil {
				continue
			}
			a := adopts[input.op]
			a.needed = a.needed || !followsHandle
			if op.Type() == "ReadVariableOp" && len(op.controls) == 0 {
				a.reader = l.scope.name(op)
			}
			adopts[input.op] = a
		}
	}
	return adopts
}

func (l *lowering) writeAdoption(i int, op *Op) {
	name := func(part string) string { return stateNode(l.prefix, part, i) }
	old, dtype := []string{l.scope.name(op)}, attr{"dtype", op.DTypeAttr("dtype")}
	op.writeHandle(&l.nodes, name("fresh"), anonymousName)
	writeWrap(&l.nodes, name("wrapped"), op.Device(), name("fresh"))
	l.nodes.node(graphNode, name("filled"), "VarIsInitializedOp", "", old, "")
	l.nodes.node(graphNode, name("value"), "ReadVariableOp", "", old, "", dtype)
	l.nodes.node(graphNode, name("move"), "AssignVariableOp", "", []string{name("fresh"), name("value")}, "", dtype)
}

// lease readies b's states for a run on p, and appends the tensors to feed. The caller
// counts itself out of their users afterwards.
func (s *Session) lease(ctx context.Context, env *runtimeEnv, b *binding, p *program, feeds []*tensor.Tensor) ([]*tensor.Tensor, error) {
	table, all := &s.states, b.states.all
	table.Lock()
	err := table.await(ctx, func() bool { return !slices.ContainsFunc(all, func(st *state) bool { return st.locks > 0 }) })
	if err != nil && slices.ContainsFunc(all, func(st *state) bool { return st.locks > 0 && st.users > 0 }) {
		err = fmt.Errorf("%w: %w", err, ErrStillRunning) // which is what this run was waiting for
	} else if err == nil {
		err = s.renewHandles(ctx, env, b, p)
	}
	if err != nil {
		table.Unlock()
		return nil, err
	}
	table.count(all, +1, 0)
	for _, st := range all {
		feeds = append(feeds, st.handle)
	}
	table.Unlock()

	if b.states.packed == 0 {
		return feeds, nil
	}
	start := len(feeds) - b.states.packed
	pack := b.states.pack.Load()
	if pack == nil || !slices.Equal(pack.handles, feeds[start:]) {
		if pack, err = env.packHandles(slices.Clone(feeds[start:])); err != nil {
			table.lockAndCount(all, -1, 0)
			return nil, err
		}
		b.states.pack.Store(pack)
	}
	return append(feeds[:start], pack.tensor), nil
}

// renewHandles makes the handles that are missing or that p must adopt. It is called and
// returns with the table locked.
func (s *Session) renewHandles(ctx context.Context, env *runtimeEnv, b *binding, p *program) error {
	table, all := &s.states, b.states.all
	isStale := func(i int) bool { return !all[i].ready || i < b.states.adopted && all[i].home != p.home }
	var stale []int
	for i := range all {
		if isStale(i) {
			stale = append(stale, i)
		}
	}
	if stale == nil {
		return nil
	}
	table.count(all, 0, +1)
	defer table.count(all, 0, -1)
	err := table.await(ctx, func() bool { return !slices.ContainsFunc(stale, func(i int) bool { return all[i].users > 0 }) })
	if err != nil {
		return err
	}
	table.Unlock()
	defer table.Lock()
	split, _ := slices.BinarySearch(stale, b.states.adopted)
	for _, i := range stale[split:] {
		if err := env.makeReady(all[i]); err != nil {
			return err
		}
	}
	return p.adopt(b, stale[:split])
}

// makeReady gives a handle to a state that has none, or whose last one was never assigned.
func (env *runtimeEnv) makeReady(st *state) error {
	if st.variable && st.handle != nil {
		filled, err := env.runBare(filledGraph(), []string{"state"}, []*tensor.Tensor{st.handle}, "filled")
		if st.ready = err == nil && filled.Int(0) != 0; err != nil || st.ready {
			return err
		}
	}
	handle, err := env.runBare(st.maker, nil, nil, "wrapped")
	if err == nil {
		st.handle, st.home, st.ready = handle, 0, !st.variable
	}
	return err
}

var filledGraph = sync.OnceValue(func() []byte {
	w := newGraphWriter(nil)
	w.placeholder("state", tensor.Variant, nil)
	writeUnwrap(&w.nodes, "handle", "", "state", 1)
	w.nodes.node(graphNode, "filled", "VarIsInitializedOp", "", []string{"handle"}, "")
	w.nodes.version(w.producer)
	return w.nodes
})

func (p *program) adopt(b *binding, chosen []int) error {
	if len(chosen) == 0 {
		return nil
	}
	names := func(part string, indices []int) (names []string) {
		for _, i := range indices {
			names = append(names, stateNode(b.prefix, part, i))
		}
		return names
	}
	var existing, filled []int
	var handles []*tensor.Tensor
	for _, i := range chosen {
		if handle := b.states.all[i].handle; handle != nil {
			existing, handles = append(existing, i), append(handles, handle)
		}
	}
	if existing != nil {
		flags, err := p.session.Run(capi.NewStep(names("state", existing), names("filled", existing), nil), handles, capi.RunOptions{})
		if err != nil {
			return err
		}
		for j, flag := range flags {
			if flag.Int(0) != 0 {
				filled = append(filled, existing[j])
				b.states.all[existing[j]].ready = true
			}
		}
	}
	for _, i := range chosen {
		if reader := b.states.readers[i]; reader != "" && !b.states.all[i].ready {
			return &capi.Error{Code: capi.FailedPrecondition, Message: "Could not find variable {{node " + reader + "}}"}
		}
	}
	step := capi.NewStep(names("state", existing), names("wrapped", chosen), names("move", filled))
	fresh, err := p.session.Run(step, handles, capi.RunOptions{})
	for j, handle := range fresh {
		b.states.all[chosen[j]].setHandle(handle, p.home)
	}
	return err
}

// setHandle is for a run that has the state locked. A replaced handle keeps the value that it had,
// so each is accounted for until it is collected.
func (st *state) setHandle(handle *tensor.Tensor, home uint64) {
	st.handle, st.home = handle, home
	const overhead = 4 << 10
	runtime.AddCleanup(handle, memory.Release, st.bytes+overhead)
	memory.Hold(st.bytes + overhead)
}

func (env *runtimeEnv) packHandles(handles []*tensor.Tensor) (*handlePack, error) {
	w := newGraphWriter(nil)
	feeds, unwrapped := make([]string, len(handles)), make([]string, len(handles))
	for i := range handles {
		feeds[i], unwrapped[i] = stateNode("", "state", i), stateNode("", "handle", i)
		w.placeholder(feeds[i], tensor.Variant, nil)
		writeUnwrap(&w.nodes, unwrapped[i], "", feeds[i], 1)
	}
	writeWrap(&w.nodes, "pack", "", unwrapped...)
	graphDef, err := w.finish()
	if err != nil {
		return nil, err
	}
	pack, err := env.runBare(graphDef, feeds, handles, "pack")
	return &handlePack{handles, pack}, err
}

// runBare runs a small GraphDef of this package's own, and gives one tensor.
func (env *runtimeEnv) runBare(graphDef []byte, names []string, feeds []*tensor.Tensor, fetch string) (*tensor.Tensor, error) {
	p, err := env.program(programKey{sha256.Sum256(graphDef), serial}, graphDef)
	if err != nil {
		return nil, err
	}
	defer env.programs.put(p)
	results, err := p.session.Run(capi.NewStep(names, []string{fetch}, nil), feeds, capi.RunOptions{})
	if err != nil {
		return nil, err
	}
	return results[0], nil
}
