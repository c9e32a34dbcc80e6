package passes

import (
	"encoding/binary"
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/wire"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// simplify drops ops that do nothing, works out arithmetic on shapes, and makes one op of equal ones.
// No value changes by a bit.
func simplify(c *Compilation) work.Request { return c.rewrite(newSimplifier(c).rule) }

type simplifier struct {
	*Compilation
	users map[*graph.Node][]*graph.Op
	known map[string]*graph.Op // by what they compute
	key   wire.Message
}

func newSimplifier(c *Compilation) *simplifier {
	return &simplifier{Compilation: c, users: c.users(), known: map[string]*graph.Op{}}
}

const maxFoldedElements = 64

func (s *simplifier) rule(b *graph.Builder, old, op *graph.Op) []*graph.Node {
	if op.Type() == "Identity" && !op.Conditional() && op.Device() == "" && s.areIdle(old.Controls()) &&
		doesNothing(op) {
		return op.Inputs()
	}
	if !isFree(op) ||
		op.NumOutputs() == 0 {
		return nil
	}
	if narrower := s.narrowLists(b, old, op); narrower != nil {
		return narrower
	}
	inputs := op.Inputs()
	switch {
	case op.Type() == "IdentityN" && s.areUsedElsewhere(old), doesNothing(op):
		return inputs[:op.NumOutputs()]
	case work.Is(op, opinfo.ReadsShape) && s.areUsedElsewhere(old):
		if folded := s.foldShapes(b, op); folded != nil {
			return folded
		}
	}
	if first := s.first(op); first != op {
		return first.Outputs()
	}
	return s.foldIntegers(b, op)
}

// areIdle reports whether waiting for the ops orders nothing. tf.function makes every result wait for every read.
func (s *simplifier) areIdle(controls []*graph.Op) bool {
	return !slices.ContainsFunc(controls, func(op *graph.Op) bool {
		isRead := op.Type() == "ReadVariableOp" && len(s.users[op.Node()]) > 0
		return s.Traits.Is(opinfo.WritesVariable) || !isRead && op.Type() != "NoOp" || !s.areIdle(op.Controls())
	})
}

func doesNothing(op *graph.Op) bool {
	if len(op.Inputs()) == 0 || op.Inputs()[0].Type().DType.IsRef() || op.Inputs()[0].DType() != op.Node().DType() {
		return false
	}
	switch from := op.Inputs()[0].Shape(); op.Type() {
	case "Reshape", "BroadcastTo":
		return op.Inputs()[1].Constant() != nil && from.Known() && from.Equal(op.Node().Shape())
	case "Transpose":
		order := op.Inputs()[1].Constant()
		return order != nil && order.Len() == len(from) && isCounting(order)
	}
	return work.Is(op, opinfo.PassesOn) && work.Is(op, opinfo.Aliases) || op.Type() == "Cast"
}

func isCounting(t *tensor.Tensor) bool {
	for i := range t.Len() {
		if t.Int(i) != int64(i) {
			return false
		}
	}
	return true
}

// areUsedElsewhere reports whether op's inputs are still computed, and so fail if they would, once op has gone.
func (s *simplifier) areUsedElsewhere(op *graph.Op) bool {
	for i, input := range op.Inputs() {
		passed := op.Type() == "IdentityN" && len(s.users[op.Output(i)]) > 0
		given := s.IsCut(input) || input.Constant() != nil || input.Op().IsParam()
		if !passed && !given && !slices.ContainsFunc(s.users[input], func(user *graph.Op) bool {
			return user == nil || !work.Is(user, opinfo.ReadsShape) && user.Type() != "IdentityN"
		}) {
			return false
		}
	}
	return true
}

func (s *simplifier) foldShapes(b *graph.Builder, op *graph.Op) (folded []*graph.Node) {
	for i, input := range op.Inputs() {
		var value any = []int(input.Shape())
		switch op.Type() {
		case "Size":
			value = input.Shape().Len()
		case "Rank":
			value = len(input.Shape())
		}
		t, err := tensor.From(value, op.Output(i).DType())
		if err != nil || !input.Shape().Known() {
			return nil
		}
		folded = append(folded, s.constant(b, t))
	}
	return folded
}

// isSmallIntegerArithmetic reports whether op makes a few integers or booleans from small constants.
func isSmallIntegerArithmetic(op *graph.Op) bool {
	isSmallConstant := func(n *graph.Node) bool { return n.Constant() != nil && n.Shape().Len() <= maxFoldedElements }
	isSmallResult := func(n *graph.Node) bool {
		// The sizes of a broadcast's axes are known only from their values.
		isSized := n.Shape().Known() || op.Type() == "BroadcastGradientArgs"
		isWhole := n.DType().IsInteger() || n.DType() == tensor.Bool
		return isWhole && isSized && n.Shape().Len() <= maxFoldedElements
	}
	isArithmetic := len(op.Inputs()) > 0 && !op.Stateful() && work.Is(op, opinfo.Quick|opinfo.ReadsPart)
	return isArithmetic && all(op.Inputs(), isSmallConstant) && all(op.Outputs(), isSmallResult)
}

func (s *simplifier) foldIntegers(b *graph.Builder, op *graph.Op) []*graph.Node {
	if !isSmallIntegerArithmetic(op) {
		return nil
	}
	values, err := s.Evaluate(op.Outputs())
	if err != nil {
		return nil // the run will say so, if it gets there
	}
	folded := make([]*graph.Node, len(values))
	for i, value := range values {
		folded[i] = s.constant(b, value)
	}
	delete(s.known, string(s.keyOf(op))) // so that an equal op is folded too
	return folded
}

func (s *simplifier) constant(b *graph.Builder, t *tensor.Tensor) *graph.Node {
	return s.first(b.Const(t, tensor.Invalid).Op()).Node()
}

// canMerge reports whether op may stand for an equal one, and is cheap to compare.
func canMerge(op *graph.Op) bool {
	if t := op.Node().Constant(); t != nil {
		return t.Len() <= maxFoldedElements && !t.DType().IsOpaque()
	}
	// Two reads that take their turns among the writes may have one between them.
	isEarlyRead := op.Type() == "ReadVariableOp" && !op.BoolAttr(graph.InOrder)
	isRepeatable := !op.Stateful() || isEarlyRead
	return isRepeatable && work.Is(op, opinfo.Quick) && !work.Is(op, opinfo.Placeholder)
}

// first gives the first op that computes what op does.
func (s *simplifier) first(op *graph.Op) *graph.Op {
	if !canMerge(op) {
		return op
	}
	key := s.keyOf(op)
	if first := s.known[string(key)]; first != nil {
		return first
	}
	s.known[string(key)] = op
	return op
}

func (s *simplifier) keyOf(op *graph.Op) []byte {
	s.key = s.key[:0]
	s.key.Text(1, op.Type())
	for name, value := range op.AllAttrs() {
		if name[0] != '_' {
			s.key.Attr(2, name, value)
		}
	}
	for _, input := range op.Inputs() {
		s.key = binary.AppendUvarint(s.key, input.ID())
	}
	return s.key
}
