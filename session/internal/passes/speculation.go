package passes

import (
	"cmp"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/work"
)

// The check keeps the norms of weights under 2^14 and of activations under 2^30. A layer then multiplies a
// norm by less than 2^32, so the values of three in a row are finite, as fused and as written.
const (
	mostWeightLoss     = 1 << 27 // L2Loss is half the square of the norm
	mostActivationLoss = 1 << 59
	mostUncheckedDepth = 3
)

// check gives a node whose elements are below 1 if no speculative fusion can have met a NaN or an infinity, or nil if there is none.
func (f *fuser) check(request work.Request) *graph.Node {
	var weights, activations []*graph.Node
	depths := map[*graph.Node]int{} // layers since a bound was known
	for _, op := range request.Walk().Ops {
		fused, isFused := f.fusions[op.Node()]
		if !isFused || !fused.isSpeculative() {
			if depth, bounded := depthThrough(op, depths); bounded {
				depths[op.Node()] = depth
			}
			continue
		}
		input := fused.input()
		if depth, bounded := depths[input]; !bounded || depth == mostUncheckedDepth {
			depths[input], activations = 0, append(activations, f.b.Op("L2Loss", input))
		}
		if depths[op.Node()] = depths[input] + 1; fused.activation == "Relu6" {
			depths[op.Node()] = 0
		}
		for _, n := range []*graph.Node{fused.op.Inputs()[1], fused.scale, fused.bias} {
			if n != nil {
				weights = append(weights, f.b.For(fused.op).Op("L2Loss", n))
			}
		}
	}
	if weights == nil {
		return nil
	}
	share := func(losses []*graph.Node, most float32) *graph.Node {
		largest := losses[0]
		for _, loss := range losses[1:] {
			largest = f.b.Op("Maximum", largest, loss)
		}
		return f.b.Op("RealDiv", largest, most)
	}
	return f.b.Op("Pack", []*graph.Node{share(weights, mostWeightLoss), share(activations, mostActivationLoss)})
}

// depthThrough follows a bound through the ops that hardly raise it.
func depthThrough(op *graph.Op, depths map[*graph.Node]int) (depth int, bounded bool) {
	var inputs []*graph.Node
	switch op.Type() {
	case "Relu", "Sigmoid", "Pad", "MaxPool", "Mean", "Reshape":
		inputs = op.Inputs()[:1]
	case "AddV2":
		inputs = op.Inputs()
	case "Mul", kernelsFor["DepthwiseConv2dNative"].plain:
		if gate := op.Inputs()[1]; operand(cmp.Or(operand(gate, "Reshape"), gate), "Sigmoid") != nil {
			inputs = op.Inputs()
		}
	}
	for _, input := range inputs {
		if _, bounded = depths[input]; !bounded {
			break
		}
		depth = max(depth, depths[input])
	}
	return depth, bounded
}
