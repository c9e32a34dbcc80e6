package autodiff

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

// fromGather marks an op that puts the gradients of gathered rows in their places in a whole table.
const fromGather = "_from_gather"

// Rows gives the gradient of a table that was only gathered from in its sparse form: a vector of row numbers,
// which may repeat, and what each adds to its row. Neither grows with the table, whose shape must be known.
// For any other gradient ok is false.
//
// The two bypass gradient, so the ops that b adds from now on refuse a run that feeds it.
func Rows(b *graph.Builder, gradient *graph.Node, table tensor.Shape) (indices, values *graph.Node, ok bool) {
	if !table.Known() || len(table) == 0 || table.Len() == 0 {
		return nil, nil, false
	}
	var bypassed []node
	var parts []node // indices and values, in turn
	for pending := []node{gradient}; len(pending) > 0; pending = pending[1:] {
		n := pending[0]
		op, in := n.Op(), n.Op().Inputs()
		bypassed = append(bypassed, n)
		switch {
		case len(op.Controls()) > 0 || !n.Shape().Compatible(table):
			return nil, nil, false
		case op.Type() == "AddN" || op.Type() == "EnsureShape":
			pending = append(pending, in...)
		case !op.BoolAttr(fromGather):
			return nil, nil, false
		case op.Type() == "TensorScatterAdd":
			pending = append(pending, in[0])
			parts = append(parts, in[1], in[2])
		default:
			parts = append(parts, in[1], in[0])
		}
	}
	for _, n := range bypassed {
		b.Bypass(n)
	}
	var allIndices, allValues []any
	for part := range slices.Chunk(parts, 2) {
		allIndices = append(allIndices, ops.Cast(b, ops.Reshape(b, part[0], -1), tensor.Int64))
		allValues = append(allValues, ops.Reshape(b, part[1], append([]int{-1}, table[1:]...)))
	}
	return ops.Concat(b, allIndices, 0), ops.Concat(b, allValues, 0), true
}
