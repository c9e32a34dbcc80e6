package passes

import (
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/work"
)

// copySlices copies each fetched tensor that may be a part of a temporary, all of which it would keep in memory.
func copySlices(c *Compilation) work.Request {
	const alwaysCopied = 16 << 10
	request := c.Request
	request.Fetches = slices.Clone(request.Fetches)
	for i, n := range request.Fetches {
		size := n.Shape().Bytes(n.DType())
		mayBeShared := n.DType().IsNumeric() && (size < 0 || size >= alwaysCopied)
		if mayBeShared && c.mayBeSlice(n) {
			request.Fetches[i] = c.b.In(graph.Scope{Device: n.Op().Device()}).Op("DeepCopy", n)
		}
	}
	return request
}

func (c *Compilation) mayBeSlice(n *graph.Node) (sliced bool) {
	for !c.IsCut(n) && n.Constant() == nil {
		op := n.Op()
		sliced = sliced || work.Is(op, opinfo.Slices|opinfo.Calls|opinfo.Chooses|opinfo.Loops)
		if !work.Is(op, opinfo.Aliases|opinfo.Slices) || len(op.Inputs()) == 0 || op.Conditional() {
			return sliced
		}
		n = op.Inputs()[0]
		if op.Type() == "Split" {
			n = op.Inputs()[1]
		}
	}
	return false // the tensor that it is a part of is known to the collector
}
