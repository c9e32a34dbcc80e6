package passes

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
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
		return user == nil ||
			!work.Is(user, opinfo.Product|opinfo.Convolution) &&
				(user.Type() != "Reshape" || !f.isOnlySummed(user.Node()))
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
