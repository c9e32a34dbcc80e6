package work

import (
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// MayFail reports whether a Quick op can fail though all its shapes are known.
func MayFail(op *graph.Op) bool {
	isIndex := func(n *graph.Node) bool { return n.DType() == tensor.Int32 || n.DType() == tensor.Int64 }
	inputs := op.Inputs()
	switch {
	case Is(op, opinfo.ChecksIntegers):
		return slices.ContainsFunc(inputs, func(n *graph.Node) bool { return n.DType().IsInteger() })
	case Is(op, opinfo.Local):
		return op.Type() != "DeepCopy"
	case len(inputs) == 0 || Is(op, opinfo.Elementwise|opinfo.WritesVariable):
		return false
	default:
		return slices.ContainsFunc(inputs[1:], func(n *graph.Node) bool { return isIndex(n) && n.Constant() == nil })
	}
}

// FailsBeforeWriting reports whether a Quick run that fails is sure to have changed nothing.
func (r *Run) FailsBeforeWriting() bool {
	follows := make([]uint64, len(r.Ops)) // a bit for each op that may fail
	var all uint64
	for i, op := range r.Ops {
		for _, earlier := range slices.Concat(op.Controls(), producers(op.Inputs())) {
			if j, found := r.Position(earlier); found {
				follows[i] |= follows[j]
			}
		}
		if MayFail(op) {
			follows[i], all = follows[i]|(all+1), all<<1|1
		}
	}
	for i, op := range r.Ops {
		if TraitsOf(op).Effect() > opinfo.Checks && (follows[i] != all || all == math.MaxUint64) {
			return false
		}
	}
	return true
}

func producers(nodes []*graph.Node) []*graph.Op {
	ops := make([]*graph.Op, len(nodes))
	for i, n := range nodes {
		ops[i] = n.Op()
	}
	return ops
}
