package passes

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
)

// pattern is a tree of ops, or one of its leaves.
type pattern struct {
	leaf     leaf
	number   float64 // for isNumber
	opTypes  []string
	inputs   []pattern
	commutes bool // its two inputs may come in either order
}

type leaf int

const (
	noLeaf leaf = iota
	isSubject
	isPerChannel
	isNumber
	isAnything
)

var (
	// subject is the tensor that a pattern works on. It is one node, however often it appears.
	subject = pattern{leaf: isSubject}
	// perChannel is an operand with one number for each index of the last axis.
	perChannel = pattern{leaf: isPerChannel}
	// anything is any other operand.
	anything = pattern{leaf: isAnything}
)

// number is a scalar constant.
func number(value float64) pattern { return pattern{leaf: isNumber, number: value} }

func apply(opType string, inputs ...pattern) pattern { return applyAny([]string{opType}, inputs...) }

func applyAny(opTypes []string, inputs ...pattern) pattern {
	return pattern{opTypes: opTypes, inputs: inputs}
}

func plus(a, b pattern) pattern {
	return pattern{opTypes: []string{"AddV2", "Add"}, inputs: []pattern{a, b}, commutes: true}
}

func times(a, b pattern) pattern {
	return pattern{opTypes: []string{"Mul"}, inputs: []pattern{a, b}, commutes: true}
}

// match is the nodes that a pattern stands for.
type match struct {
	ops      []*graph.Op // one for each op of the pattern, its root first
	subject  *graph.Node
	operands []*graph.Node // for perChannel and anything, in the pattern's order
}

func (m match) root() *graph.Op { return m.ops[0] }

// matches gives each way in which p describes n, as an extension of what has been matched so far.
func (p pattern) matches(n *graph.Node, so match) []match {
	switch p.leaf {
	case isSubject:
		if so.subject != nil && so.subject != n {
			return nil
		}
		so.subject = n
	case isNumber:
		if t := n.Constant(); t == nil || t.Rank() != 0 || float32(t.Float(0)) != float32(p.number) {
			return nil
		}
	case isPerChannel, isAnything:
		channels := lastSize(so.root().Node())
		if p.leaf == isPerChannel && (lastSize(n) != channels || n.Shape().Len() != channels) {
			return nil
		}
		so.operands = append(slices.Clip(so.operands), n)
	default:
		return p.matchesOp(n, so)
	}
	return []match{so}
}

func (p pattern) matchesOp(n *graph.Node, so match) []match {
	op := n.Op()
	if n.Index() != 0 || !slices.Contains(p.opTypes, op.Type()) || len(op.Inputs()) != len(p.inputs) {
		return nil
	}
	so.ops = append(slices.Clip(so.ops), op)
	found := p.matchesInputs(op.Inputs(), so)
	if p.commutes {
		swapped := []*graph.Node{op.Inputs()[1], op.Inputs()[0]}
		found = append(found, p.matchesInputs(swapped, so)...)
	}
	return found
}

func (p pattern) matchesInputs(inputs []*graph.Node, so match) []match {
	found := []match{so}
	for i, input := range inputs {
		var longer []match
		for _, m := range found {
			longer = append(longer, p.inputs[i].matches(input, m)...)
		}
		found = longer
	}
	return found
}

// lastSize is 0 for a scalar.
func lastSize(n *graph.Node) int {
	if shape := n.Shape(); len(shape) > 0 {
		return shape[len(shape)-1]
	}
	return 0
}
