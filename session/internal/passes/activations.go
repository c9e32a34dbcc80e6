package passes

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/internal/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/work"
)

// activationEndingAt gives oneDNN's name for the activation whose last op this is, and the value
// before it, which nothing else may read.
func (f *fuser) activationEndingAt(op *graph.Op) (name string, before *graph.Node) {
	reads := 1
	if op.Type() == "Relu6" {
		name, before = "Relu6", op.Inputs()[0]
	}
	for first, second := range bothWays(op.Node(), "Mul") {
		if gate := operand(second, "Sigmoid"); gate == first || gate != nil && times(gate, 1) == first {
			name, before, reads = "_MklSwish", first, 2
		}
		// Far below zero, oneDNN's is right only beside the other terms of a sum.
		if x := times(first, 0.5); x != nil && isNormalTail(second, x) && f.isOnlySummed(op.Node()) {
			name, before, reads = "GeluExact", x, 2
		}
	}
	if before == nil || len(f.users[before]) != reads {
		return "", nil
	}
	return name, before
}

// isNormalTail reports whether n is erfc(-x / √2), or 1 + erf(x / √2).
func isNormalTail(n, x *graph.Node) bool {
	if scaled := operand(n, "Erfc"); scaled != nil {
		negated := times(scaled, math.Sqrt2/2)
		return negated != nil && operand(negated, "Neg") == x
	}
	for first, second := range bothWays(n, "AddV2") {
		if scaled := operand(second, "Erf"); scaled != nil && isNumber(first, 1) {
			return operand(scaled, "RealDiv") == x && isNumber(scaled.Op().Inputs()[1], math.Sqrt2)
		}
	}
	return false
}

func (f *fuser) isOnlySummed(n *graph.Node) bool {
	return !slices.ContainsFunc(f.users[n], func(user *graph.Op) bool {
		return user == nil || !work.Is(user, opinfo.Product) && (user.Type() != "Reshape" || !f.isOnlySummed(user.Node()))
	})
}

// operand gives the first input of n's op if that has the type, or else nil.
func operand(n *graph.Node, opType string) *graph.Node {
	if n.Op().Type() != opType {
		return nil
	}
	return n.Op().Inputs()[0]
}

// bothWays yields the two inputs of n's op in either order, if it has the type.
func bothWays(n *graph.Node, opType string) iter.Seq2[*graph.Node, *graph.Node] {
	return func(yield func(first, second *graph.Node) bool) {
		if inputs := n.Op().Inputs(); n.Op().Type() == opType && yield(inputs[0], inputs[1]) {
			yield(inputs[1], inputs[0])
		}
	}
}

func isNumber(n *graph.Node, value float64) bool {
	t := n.Constant()
	return t != nil && t.Rank() == 0 && float32(t.Float(0)) == float32(value)
}

// times gives x if n is factor * x, or else nil.
func times(n *graph.Node, factor float64) *graph.Node {
	for number, x := range bothWays(n, "Mul") {
		if isNumber(number, factor) {
			return x
		}
	}
	return nil
}

func unscaled(n *graph.Node) *graph.Node { return cmp.Or(times(n, 0.5), n) }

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
		b := f.b.For(fused.op)
		input := fused.op.Inputs()[0]
		if depth, bounded := depths[input]; !bounded || depth == mostUncheckedDepth {
			depths[input], activations = 0, append(activations, b.Op("L2Loss", input))
		}
		if depths[op.Node()] = depths[input] + 1; fused.activation == "Relu6" {
			depths[op.Node()] = 0
		}
		for _, n := range []*graph.Node{fused.op.Inputs()[1], fused.scale, fused.bias} {
			if n != nil {
				weights = append(weights, b.Op("L2Loss", n))
			}
		}
	}
	if weights == nil {
		return nil
	}
	share := func(losses []*graph.Node, most float32) *graph.Node {
		return f.b.Op("RealDiv", f.b.Op("Max", losses, 0), most)
	}
	return f.b.Op("Pack", []*graph.Node{share(weights, mostWeightLoss), share(activations, mostActivationLoss)})
}

// depthThrough follows a bound through the ops that hardly raise it.
func depthThrough(op *graph.Op, depths map[*graph.Node]int) (depth int, bounded bool) {
	var inputs []*graph.Node
	switch op.Type() {
	case "Relu", "Pad", "MaxPool", "Reshape":
		inputs = op.Inputs()[:1]
	case "AddV2":
		inputs = op.Inputs()
	}
	for _, input := range inputs {
		if _, bounded = depths[input]; !bounded {
			break
		}
		depth = max(depth, depths[input])
	}
	return depth, bounded
}
