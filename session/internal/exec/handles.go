package exec

import (
	"context"
	"crypto/sha256"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/lower"
	"github.com/tfrepl/tfrepl/tensor"
)

// boundStates is a job's variables and tables, in the order of [lower.States].
type boundStates struct {
	all             []*state
	adopted, packed int
	lastPacked      atomic.Pointer[packedHandles]
}

type packedHandles struct {
	handles, packs []*tensor.Tensor
}

// lease readies b's states for a run on p, and appends the tensors to feed. The caller
// counts itself out of their users afterwards.
func (rt *Runtime) lease(
	ctx context.Context,
	b *boundStates,
	p *program,
	feeds []*tensor.Tensor,
) ([]*tensor.Tensor, error) {
	table, all := &rt.states, b.all
	table.Lock()
	err := table.await(ctx, func() bool {
		return !slices.ContainsFunc(all, func(st *state) bool { return st.locks > 0 })
	})
	if err != nil && slices.ContainsFunc(all, func(st *state) bool { return st.locks > 0 && st.users > 0 }) {
		err = fmt.Errorf("%w: %w", err, ErrStillRunning) // which is what this run was waiting for
	} else if err == nil {
		err = rt.renewHandles(ctx, b, p)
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

	if b.packed == 0 {
		return feeds, nil
	}
	start := len(feeds) - b.packed
	packed := b.lastPacked.Load()
	if packed == nil || !slices.Equal(packed.handles, feeds[start:]) {
		packed, err = rt.pack(feeds[start:])
		if err != nil {
			table.lockAndCount(all, -1, 0)
			return nil, err
		}
		b.lastPacked.Store(packed)
	}
	return append(feeds[:start], packed.packs...), nil
}

func (rt *Runtime) pack(handles []*tensor.Tensor) (*packedHandles, error) {
	packed := &packedHandles{handles: slices.Clone(handles)}
	for some := range slices.Chunk(handles, lower.PackSize) {
		pack, err := rt.do(lower.Packer(len(some)), some...)
		if err != nil {
			return nil, err
		}
		packed.packs = append(packed.packs, pack)
	}
	return packed, nil
}

// renewHandles makes the handles that are missing or that p must adopt. It is called and
// returns with the table locked.
func (rt *Runtime) renewHandles(ctx context.Context, b *boundStates, p *program) error {
	table, all := &rt.states, b.all
	isStale := func(i int) bool { return !all[i].ready || i < b.adopted && all[i].session != p.id }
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
	err := table.await(ctx, func() bool {
		return !slices.ContainsFunc(stale, func(i int) bool { return all[i].users > 0 })
	})
	if err != nil {
		return err
	}
	table.Unlock()
	defer table.Lock()
	split, _ := slices.BinarySearch(stale, b.adopted)
	for _, i := range stale[split:] {
		if err := rt.makeReady(all[i]); err != nil {
			return err
		}
	}
	return p.adopt(b, stale[:split])
}

// makeReady gives a handle to a state that has none, or whose last one was never assigned.
func (rt *Runtime) makeReady(st *state) error {
	if st.variable && st.handle != nil {
		filled, err := rt.do(lower.FilledTest(), st.handle)
		st.ready = err == nil && filled.Int(0) != 0
		if err != nil || st.ready {
			return err
		}
	}
	handle, err := rt.do(st.maker)
	if err == nil {
		st.handle, st.session, st.ready = handle, 0, !st.variable
	}
	return err
}

func (p *program) adopt(b *boundStates, chosen []int) error {
	if len(chosen) == 0 {
		return nil
	}
	names := func(part lower.Part, indices []int) []string { return part.Names(p.prefix, indices) }
	var existing, filled []int
	var handles []*tensor.Tensor
	for _, i := range chosen {
		if handle := b.all[i].handle; handle != nil {
			existing, handles = append(existing, i), append(handles, handle)
		}
	}
	if existing != nil {
		flags, err := p.session.Run(capi.NewStep(names(lower.Handle, existing), names(lower.Filled, existing), nil),
			handles, capi.RunOptions{})
		if err != nil {
			return err
		}
		for j, flag := range flags {
			if flag.Int(0) != 0 {
				filled = append(filled, existing[j])
				b.all[existing[j]].ready = true
			}
		}
	}
	for _, i := range chosen {
		if reader := p.readers[i]; reader != "" && !b.all[i].ready {
			return &capi.Error{
				Code:    capi.FailedPrecondition,
				Message: "Could not find variable {{node " + reader + "}}",
			}
		}
	}
	step := capi.NewStep(names(lower.Handle, existing), names(lower.Wrapped, chosen), names(lower.Move, filled))
	fresh, err := p.session.Run(step, handles, capi.RunOptions{})
	for j, handle := range fresh {
		st := b.all[chosen[j]]
		st.setHandle(handle, p.id, st.bytes)
	}
	return err
}

// Assign gives a variable in this process a new handle, with value in it. No program of the
// variable's own is needed for that, and one would take longer to make than a model's weights to read.
func (rt *Runtime) Assign(ctx context.Context, variable *graph.Op, value *tensor.Tensor) error {
	handle, err := rt.do(lower.Filler(variable), value)
	if err != nil {
		return err
	}
	table := &rt.states
	st := table.of([]*graph.Op{variable})[0]
	table.Lock()
	defer table.Unlock()
	if err := table.await(ctx, func() bool { return st.users == 0 && st.locks == 0 }); err != nil {
		return err
	}
	st.setHandle(handle, 0, 0) // the value is lent, and so is still counted as the tensor's
	st.ready = true
	st.version.Add(1)
	return nil
}

// setHandle is for a caller that has the state to itself. A replaced handle keeps the value that it had,
// so the bytes of each are accounted for until it is collected.
func (st *state) setHandle(handle *tensor.Tensor, session uint64, bytes int64) {
	st.handle, st.session = handle, session
	const overhead = 4 << 10
	runtime.AddCleanup(handle, memory.Release, bytes+overhead)
	memory.Hold(bytes + overhead)
}

func (rt *Runtime) do(chore lower.Chore, feeds ...*tensor.Tensor) (*tensor.Tensor, error) {
	key := programKey{sum: sha256.Sum256(chore.GraphDef)}
	p, err := rt.programs.take(key)
	if p == nil && err == nil {
		p, err = rt.newProgram(key, chore.GraphDef, len(feeds), nil)
	}
	if err != nil {
		return nil, err
	}
	defer rt.programs.put(p)
	results, err := p.session.Run(chore.Step, feeds, capi.RunOptions{})
	if err != nil {
		return nil, err
	}
	return results[0], nil
}
