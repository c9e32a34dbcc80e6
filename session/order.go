package session

import (
	"cmp"
	"slices"

	"github.com/tfrepl/tfrepl/tensor"
)

// access is how the ops of a subgraph use one variable.
type access struct {
	early []*Op // reads that wait for no write
	late  []*Op // writes, and reads that wait for some write
}

// WritesVariables reports whether the op, or a function that it calls, changes a variable.
func (op *Op) WritesVariables() bool {
	return op.def.is(writesVariable) || slices.ContainsFunc(op.Funcs(), func(f *Func) bool { return f.traits().is(writesVariable) })
}

// resource follows a handle back through Identity ops.
func (g *subgraph) resource(n *Node) *Node {
	for n.op.Type() == "Identity" && !g.isCut(n) {
		n = n.op.inputs[0]
	}
	return n
}

// orderAccesses gives the further ops that each op must wait for, so that a variable's reads
// come before its writes, and its writes happen in the order they were built.
//
// This makes no cycle: nothing upstream of an early read is given an edge, and every other
// edge runs from an older op to a younger one.
func (g *subgraph) orderAccesses() map[*Op][]*Op {
	if !slices.ContainsFunc(g.ops, (*Op).WritesVariables) {
		return nil
	}
	afterWrite := make(map[*Op]bool, len(g.ops))
	isAfterWrite := func(n *Node) bool { return afterWrite[g.needs(n)] }
	accesses := map[*Node]*access{}
	var handles []*Node
	for _, op := range g.ops {
		afterWrite[op] = op.WritesVariables() || slices.ContainsFunc(op.inputs, isAfterWrite) ||
			slices.ContainsFunc(op.controls, func(c *Op) bool { return isAfterWrite(&c.done) })
		// An edge from an op that may be dead would kill the op that waits for it.
		if op.conditional || !op.def.is(readsVariable|writesVariable) && len(op.Funcs()) == 0 {
			continue
		}
		for _, input := range op.inputs {
			if input.DType() != tensor.Resource {
				continue
			}
			handle := g.resource(input)
			if accesses[handle] == nil {
				accesses[handle], handles = new(access), append(handles, handle)
			}
			if a := accesses[handle]; afterWrite[op] {
				a.late = append(a.late, op)
			} else {
				a.early = append(a.early, op)
			}
		}
	}
	waits := map[*Op][]*Op{}
	for _, handle := range handles {
		accesses[handle].addWaits(waits)
	}
	return waits
}

func (a *access) addWaits(waits map[*Op][]*Op) {
	slices.SortStableFunc(a.late, func(x, y *Op) int { return cmp.Compare(x.seq, y.seq) })
	previous := a.early
	for _, op := range slices.Compact(a.late) {
		waits[op] = append(waits[op], previous...)
		previous = []*Op{op}
	}
}
