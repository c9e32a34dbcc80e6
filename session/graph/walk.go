package graph

import (
	"cmp"
	"iter"
	"slices"
)

// Subgraph is the ops that some roots need.
type Subgraph struct {
	Ops      []*Op       // inputs first, but for the back edges of TensorFlow 1 loops
	position map[*Op]int // in Ops
	cut      func(*Node) bool
	extended map[*Op]*Op // ops left out because their extension is here
}

// Needed lists the ops that running roots would run, inputs first. It does not look behind
// nodes for which cut, which may be nil, is true, nor inside functions.
func Needed(roots []*Node, cut func(*Node) bool) []*Op {
	g := Subgraph{cut: cut}
	g.visit(roots)
	return g.Ops
}

// WithBodies yields ops, and then the ops of the functions that they call, at any depth and each function once.
func WithBodies(ops []*Op) iter.Seq[*Op] {
	return func(yield func(*Op) bool) {
		var seen map[*Func]bool
		for bodies := [][]*Op{ops}; len(bodies) > 0; bodies = bodies[1:] {
			for _, op := range bodies[0] {
				if !yield(op) {
					return
				}
				for _, f := range op.Funcs() {
					if seen == nil {
						seen = map[*Func]bool{}
					}
					if !seen[f] {
						seen[f], bodies = true, append(bodies, f.Ops())
					}
				}
			}
		}
	}
}

// Walk is like Needed, but an op gives way to its extension, or to one that stands for it, if that is needed too.
func Walk(roots []*Node, cut func(*Node) bool) *Subgraph {
	g := &Subgraph{cut: cut}
	g.visit(roots)
	giveWay := func(op, fuller *Op) {
		if g.extended == nil {
			g.extended = map[*Op]*Op{}
		}
		g.extended[op] = fuller
	}
	for _, op := range g.Ops {
		if op.standsFor != nil {
			giveWay(op.standsFor, op)
		}
	}
	for _, op := range g.Ops {
		for fuller := op.Extension(); fuller != nil; fuller = fuller.Extension() {
			if _, needed := g.Position(fuller); needed {
				giveWay(op, g.StandIn(fuller))
			}
		}
	}
	if g.extended != nil {
		g.visit(roots)
	}
	return g
}

// StandIn is the op that stands for op in g.
func (g *Subgraph) StandIn(op *Op) *Op { return cmp.Or(g.extended[op], op) }

// Position is the index in Ops of op or its stand-in, and whether it is there.
func (g *Subgraph) Position(op *Op) (int, bool) {
	i, found := g.position[g.StandIn(op)]
	return i, found
}

// IsCut reports whether n is given, so that the walk stopped there.
func (g *Subgraph) IsCut(n *Node) bool { return g.cut != nil && g.cut(n) }

// isOpCut reports whether waiting for op is moot, because all its outputs are given.
func (g *Subgraph) isOpCut(op *Op) bool {
	if g.IsCut(&op.done) {
		return true
	}
	for i := range op.outputs {
		if !g.IsCut(&op.outputs[i]) {
			return false
		}
	}
	return len(op.outputs) > 0
}

// Needs gives the op that must run for n, or nil.
func (g *Subgraph) Needs(n *Node) *Op {
	if n.index < 0 && g.isOpCut(n.op) || g.IsCut(n) {
		return nil
	}
	return g.StandIn(n.op)
}

// visit keeps its own stack, since graphs can be millions of ops deep.
func (g *Subgraph) visit(roots []*Node) {
	type frame struct {
		op   *Op
		next int
	}
	g.Ops, g.position = make([]*Op, 0, 8), map[*Op]int{}
	stack := make([]frame, 0, 16)
	push := func(n *Node) {
		op := g.Needs(n)
		if _, seen := g.position[op]; op != nil && !seen {
			g.position[op] = -1
			stack = append(stack, frame{op: op})
		}
	}
	for _, root := range roots {
		for push(root); len(stack) > 0; {
			top := &stack[len(stack)-1]
			op, i := top.op, top.next
			top.next++
			switch {
			case i < len(op.inputs):
				push(op.inputs[i])
			case i < len(op.inputs)+len(op.controls):
				push(&op.controls[i-len(op.inputs)].done)
			default:
				g.position[op] = len(g.Ops)
				g.Ops = append(g.Ops, op)
				stack = stack[:len(stack)-1]
			}
		}
	}
}

// SortByAge reorders the ops as they were built, as far as inputs still come first.
// A TensorFlow 1 loop is then entered at its Merge, wherever the walk came in.
func (g *Subgraph) SortByAge() {
	slices.SortFunc(g.Ops, ByEffect)
	ordered := make([]*Op, 0, len(g.Ops))
	placed := make(map[*Op]bool, len(g.Ops))
	var place func(op *Op)
	place = func(op *Op) {
		if placed[op] {
			return
		}
		placed[op] = true
		for _, input := range op.inputs {
			// Only an extension has inputs that were built before it and yet sort after it.
			if source := g.Needs(input); source != nil && input.op.id < op.id {
				place(source)
			}
		}
		g.position[op] = len(ordered)
		ordered = append(ordered, op)
	}
	for _, op := range g.Ops {
		place(op)
	}
	g.Ops = ordered
}

// MemberOf gives a cut at nodes.
func MemberOf(nodes []*Node) func(*Node) bool {
	if len(nodes) <= 8 {
		return func(n *Node) bool { return slices.Contains(nodes, n) }
	}
	set := make(map[*Node]bool, len(nodes))
	for _, n := range nodes {
		set[n] = true
	}
	return func(n *Node) bool { return set[n] }
}
