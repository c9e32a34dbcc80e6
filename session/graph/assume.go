package graph

import (
	"fmt"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/tensor"
)

// assumption is something that was known of a node, and may be built into later ops.
type assumption struct {
	node    *Node
	ofValue bool // or else of its shape, and the shapes of all that it is made from
	earlier *assumption
}

// Fixed gives the value of a constant, or nil for any other node. The ops that b adds from now on
// may have that value built into them, so a run of them that feeds n is refused.
func (b *Builder) Fixed(n *Node) *tensor.Tensor {
	if n.Constant() != nil {
		b.Bypass(n)
	}
	return n.Constant()
}

// Bypass declares that the ops that b adds from now on stand for uses of n without reading it.
// A run of them that feeds n is refused.
func (b *Builder) Bypass(n *Node) { *b.assumed = &assumption{n, true, *b.assumed} }

// FixedShape gives n's shape, for ops that will have it, or the shape of any node that n is made
// from, built into them. A run of them is refused if feeding a constant changes one of those shapes.
func (b *Builder) FixedShape(n *Node) tensor.Shape {
	*b.assumed = &assumption{n, false, *b.assumed}
	return n.Shape()
}

// SetsShapes reports whether the shapes of later nodes may have been inferred from n's value.
func (n *Node) SetsShapes() bool { return n.value.hash != 0 }

// CheckShapes refuses values, for nodes that set shapes, under which the ops that roots need would
// not be what was built.
func (b *Builder) CheckShapes(roots []*Node, values map[*Node]*tensor.Tensor) {
	var assumed []*Node
	seen := map[*assumption]bool{}
	for op := range WithBodies(Needed(roots, func(n *Node) bool { return values[n] != nil })) {
		for a := op.assumes; a != nil && !seen[a]; a = a.earlier {
			seen[a] = true
			if !a.ofValue {
				assumed = append(assumed, a.node)
			}
		}
	}
	given, culprit := map[*Node]*Node{}, map[*Op]*Node{}
	for n, value := range values {
		given[n], culprit[n.op] = b.Const(value, tensor.Invalid), n
	}
	refuse := func(old, now *Node) {
		if fed := culprit[old.op]; fed != nil {
			b.Check(&FeedError{
				fed,
				fmt.Errorf("it would make %v %v, and later ops were built for that shape; use a placeholder",
					old, now.typ),
			})
		}
	}
	check := func(roots []*Node, each func(old, op *Op)) {
		b.Transform(roots, Rewriting{Replace: given, Derived: true, Rule: func(_ *Builder, old, op *Op) []*Node {
			for _, input := range old.inputs {
				if culprit[old] == nil {
					culprit[old] = culprit[input.op]
				}
			}
			each(old, op)
			return nil
		}})
	}
	check(assumed, func(old, op *Op) {
		for i := range old.outputs {
			if !old.outputs[i].Shape().Compatible(op.outputs[i].Shape()) {
				refuse(&old.outputs[i], &op.outputs[i])
			}
		}
	})
	// Any op but these may have had an axis worked out from a rank.
	check(roots, func(old, op *Op) {
		for i, input := range old.inputs {
			was, now := input.Shape(), op.inputs[i].Shape()
			if was != nil && now != nil && len(was) != len(now) && !old.def.Is(opinfo.Elementwise|opinfo.PassesOn) {
				refuse(input, op.inputs[i])
			}
		}
	})
}
