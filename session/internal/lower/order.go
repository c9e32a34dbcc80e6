package lower

import (
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// access is how the ops of a subgraph use one variable.
type access struct {
	early []*graph.Op // reads that wait for no write
	late  []*graph.Op // writes, and reads that wait for some write
}

// resource follows a handle back through Identity ops.
func resource(g *graph.Subgraph, n *graph.Node) *graph.Node {
	for n.Op().Type() == "Identity" && !g.IsCut(n) {
		n = n.Op().Inputs()[0]
	}
	return n
}

// orderAccesses gives the further ops that each op must wait for, so that a variable's reads
// come before its writes, and its writes happen in the order they were built.
//
// This makes no cycle: nothing upstream of an early read is given an edge, and every other
// edge runs from an older op to a younger one.
func orderAccesses(g *graph.Subgraph) map[*graph.Op][]*graph.Op {
	if !slices.ContainsFunc(g.Ops, (*graph.Op).WritesVariables) {
		return nil
	}
	afterWrite := work.Following(g, (*graph.Op).WritesVariables)
	accesses := map[*graph.Node]*access{}
	var handles []*graph.Node
	for _, op := range g.Ops {
		// An edge from an op that may be dead would kill the op that waits for it.
		if op.Conditional() || !work.Is(op, opinfo.ReadsVariable|opinfo.WritesVariable) && len(op.Funcs()) == 0 {
			continue
		}
		for _, input := range op.Inputs() {
			if input.DType() != tensor.Resource {
				continue
			}
			handle := resource(g, input)
			if handle.Op().StringAttr("shared_name") == graph.Anonymous { // its one write comes first
				continue
			}
			if accesses[handle] == nil {
				accesses[handle], handles = new(access), append(handles, handle)
			}
			if a := accesses[handle]; afterWrite[op] || op.BoolAttr(graph.InOrder) {
				a.late = append(a.late, op)
			} else {
				a.early = append(a.early, op)
			}
		}
	}
	waits := map[*graph.Op][]*graph.Op{}
	for _, handle := range handles {
		accesses[handle].addWaits(waits)
	}
	return waits
}

func (a *access) addWaits(waits map[*graph.Op][]*graph.Op) {
	slices.SortStableFunc(a.late, graph.ByEffect)
	previous := a.early
	for _, op := range slices.Compact(a.late) {
		waits[op] = append(waits[op], previous...)
		previous = []*graph.Op{op}
	}
}
