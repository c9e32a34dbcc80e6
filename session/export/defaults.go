package export

import (
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// settler puts each default in its placeholder's place, unless that is an input, and takes out what this switches
// off: the other side of a training flag, and dropout at a rate of zero. It changes no value.
type settler struct {
	*draft
	isInput   func(*graph.Node) bool
	hasWrites bool
	settled   map[*graph.Node]bool        // constants that follow from a default
	keepsAll  map[*graph.Node]*graph.Node // masks that are all ones, and their shapes
	dead      map[*graph.Op]bool          // under a side of a TensorFlow 1 Switch that is not taken
	untaken   map[*graph.Node]bool        // those sides
}

// settleDefaults gives roots as they are when only inputs can be fed.
func (d *draft) settleDefaults(roots, inputs []*graph.Node) []*graph.Node {
	s := &settler{
		draft:    d,
		isInput:  graph.MemberOf(inputs),
		settled:  map[*graph.Node]bool{},
		keepsAll: map[*graph.Node]*graph.Node{},
		dead:     map[*graph.Op]bool{},
		untaken:  map[*graph.Node]bool{},
	}
	ops := graph.Needed(roots, nil)
	s.hasWrites = slices.ContainsFunc(ops, (*graph.Op).WritesVariables)
	for op := range graph.WithBodies(ops) {
		if op.Type() == "PlaceholderWithDefault" && !s.isInput(op.Node()) {
			return d.Transform(roots, graph.Rewriting{Derived: true, Rule: s.rule})
		}
	}
	return roots
}

func (s *settler) rule(b *graph.Builder, old, op *graph.Op) []*graph.Node {
	switch {
	case slices.ContainsFunc(old.Outputs(), s.isInput) || s.markDead(op):
		return nil
	case op.Type() == "PlaceholderWithDefault":
		return s.putDefault(b, op)
	case op.Type() == "Switch":
		return s.takeSide(b, op)
	case op.Type() == "Merge":
		return s.mergeOneSide(b, op)
	case op.FuncAttr("then_branch") != nil:
		return s.takeBranch(b, op)
	}
	if folded := s.fold(op); folded != nil {
		return folded
	}
	if n := s.withoutDropout(b, op); n != nil {
		return []*graph.Node{n}
	}
	return nil
}

func (s *settler) putDefault(b *graph.Builder, op *graph.Op) []*graph.Node {
	value := op.Inputs()[0]
	if value.Constant() != nil && len(op.Controls()) == 0 {
		s.settled[value] = true
		return []*graph.Node{value}
	}
	if !op.Node().Shape().Equal(value.Shape()) {
		return nil // it may be there to hide a shape from later ops
	}
	return []*graph.Node{b.Op("Identity", value)}
}

// scalar gives the value of a settled number or flag.
func (s *settler) scalar(n *graph.Node) (float64, bool) {
	isReal := n.DType() == tensor.Bool || n.DType().IsInteger() || n.DType().IsFloat()
	if !s.settled[n] || !isReal || n.Constant().Rank() > 0 {
		return 0, false
	}
	return n.Constant().Float(0), true
}

func (s *settler) equals(n *graph.Node, want float64) bool {
	value, known := s.scalar(n)
	return known && value == want
}

func (s *settler) constant(value *tensor.Tensor) *graph.Node {
	n := s.Const(value, tensor.Invalid)
	s.settled[n] = true
	return n
}

// fold computes a small op on settled constants. A check that they pass becomes a constant too, which costs no wait.
func (s *settler) fold(op *graph.Op) (folded []*graph.Node) {
	const maxElements = 64
	varies := func(n *graph.Node) bool { return n.Constant() == nil }
	waits := func(control *graph.Op) bool { return !s.settled[control.Node()] }
	followsDefault := slices.ContainsFunc(op.Inputs(), func(n *graph.Node) bool { return s.settled[n] })
	isConstant := !slices.ContainsFunc(op.Inputs(), varies) && !slices.ContainsFunc(op.Controls(), waits)
	if !followsDefault || !isConstant || op.Conditional() {
		return nil
	}
	if op.Type() == "Assert" && s.equals(op.Inputs()[0], 1) {
		return op.Inputs()[:1]
	}
	isLarge := func(n *graph.Node) bool { return !n.Shape().Known() || n.Shape().Len() > maxElements }
	if !opinfo.Named(op.Type()).Is(opinfo.Quick) || op.Stateful() || slices.ContainsFunc(op.Outputs(), isLarge) {
		return nil
	}
	values, err := s.session.Compute(s.ctx, op.Outputs()...)
	if err != nil {
		return nil // it is left to fail if it runs
	}
	for _, value := range values {
		folded = append(folded, s.constant(value))
	}
	return folded
}

// withoutDropout gives what op comes to, if it is a step of a dropout that keeps everything. Otherwise it gives nil.
func (s *settler) withoutDropout(b *graph.Builder, op *graph.Op) *graph.Node {
	in := op.Inputs()
	allOnes := func(shape *graph.Node) *graph.Node {
		mask := b.Op("Fill", shape, b.Op("Cast", true, graph.Attrs{"DstT": op.Node().DType()}))
		s.keepsAll[mask] = shape
		return mask
	}
	switch op.Type() {
	case "GreaterEqual":
		if draw := model.UnitUniform(in[0]); draw != nil && s.equals(in[1], 0) {
			return allOnes(draw.Inputs()[0])
		}
	case "Floor": // TensorFlow 1 has floor(keep_prob + uniform)
		sum := in[0].Op()
		if (sum.Type() == "Add" || sum.Type() == "AddV2") && s.equals(sum.Inputs()[0], 1) {
			if draw := model.UnitUniform(sum.Inputs()[1]); draw != nil {
				return allOnes(draw.Inputs()[0])
			}
		}
	case "Cast":
		if shape := s.keepsAll[in[0]]; shape != nil {
			return allOnes(shape)
		}
	case "SelectV2":
		if isShapeOf(s.keepsAll[in[0]], in[1]) && in[2].Shape().Equal(tensor.Shape{}) && len(op.Controls()) == 0 {
			return in[1]
		}
	case "Mul", "RealDiv", "Div":
		if (s.equals(in[1], 1) || isShapeOf(s.keepsAll[in[1]], in[0])) && len(op.Controls()) == 0 {
			return in[0]
		}
	}
	return nil
}

// isShapeOf reports whether shape, which may be nil, is sure to hold that of n.
func isShapeOf(shape, n *graph.Node) bool {
	if shape == nil {
		return false
	}
	if sizes := shape.Constant(); sizes != nil {
		stated := make(tensor.Shape, sizes.Len())
		for i := range stated {
			stated[i] = int(sizes.Int(i))
		}
		return stated.Equal(n.Shape())
	}
	return shape.Op().Type() == "Shape" && shape.Op().Inputs()[0] == n
}

// takeBranch inlines the branch that a settled flag chooses. One that has effects stays a branch, to keep their order.
func (s *settler) takeBranch(b *graph.Builder, op *graph.Op) []*graph.Node {
	flag, known := s.scalar(op.Inputs()[0])
	args, isCall := op.Arguments()
	branch := op.FuncAttr("then_branch")
	if flag == 0 {
		branch = op.FuncAttr("else_branch")
	}
	hasEffects := len(branch.Effects) > 0 || slices.ContainsFunc(branch.Ops(), (*graph.Op).WritesVariables)
	if !known || !isCall || hasEffects || op.Conditional() {
		return nil
	}
	if s.hasWrites && slices.ContainsFunc(branch.Ops(), (*graph.Op).Stateful) {
		b = b.After(args...) // so that it reads what it read before
	}
	results, _ := b.Inline(branch, args)
	for i, result := range results {
		results[i] = b.Op("Identity", result) // which waits for what op did, even if the branch only passes it on
	}
	return results
}

// markDead reports whether op can never run. A Merge runs if any input comes, but for the one that closes its loop.
func (s *settler) markDead(op *graph.Op) bool {
	dead := slices.ContainsFunc(op.Inputs(), s.isDead)
	if op.Type() == "Merge" {
		dead = !slices.ContainsFunc(op.Inputs(), func(n *graph.Node) bool {
			return !s.isDead(n) && n.Op().Type() != "NextIteration"
		})
	}
	s.dead[op] = dead || slices.ContainsFunc(op.Controls(), func(control *graph.Op) bool { return s.dead[control] })
	return s.dead[op]
}

func (s *settler) isDead(n *graph.Node) bool { return s.dead[n.Op()] || s.untaken[n] }

func (s *settler) takeSide(b *graph.Builder, op *graph.Op) []*graph.Node {
	flag, known := s.scalar(op.Inputs()[1])
	if !known {
		return nil
	}
	sides, taken := op.Outputs(), int(flag)
	s.untaken[sides[1-taken]] = true
	sides[taken] = op.Inputs()[0]
	if len(op.Controls()) > 0 {
		sides[taken] = b.Op("Identity", sides[taken])
	}
	return sides
}

func (s *settler) mergeOneSide(b *graph.Builder, op *graph.Op) []*graph.Node {
	alive := slices.DeleteFunc(slices.Clone(op.Inputs()), s.isDead)
	if len(alive) != 1 || len(op.Inputs()) == 1 {
		return nil
	}
	value := b.Op("Identity", alive[0])
	return []*graph.Node{value, b.After(value).Const(slices.Index(op.Inputs(), alive[0]), tensor.Int32)}
}
