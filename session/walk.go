package session

import (
	"cmp"
	"slices"
)

// subgraph is the ops that some roots need.
type subgraph struct {
	ops      []*Op       // inputs first, but for the back edges of TensorFlow 1 loops
	position map[*Op]int // in ops
	cut      func(*Node) bool
	extended map[*Op]*Op // ops left out because their extension is here
}

// Needed lists the ops that running roots would run, inputs first. It does not look behind
// nodes for which cut, which may be nil, is true, nor inside functions.
func Needed(roots []*Node, cut func(*Node) bool) []*Op {
	g := subgraph{cut: cut}
	g.visit(roots)
	return g.ops
}

// walk is like Needed, but an op whose extension is needed too gives way to it.
func walk(roots []*Node, cut func(*Node) bool) *subgraph {
	g := &subgraph{cut: cut}
	g.visit(roots)
	for _, op := range g.ops {
		for fuller := op.Extension(); fuller != nil; fuller = fuller.Extension() {
			if _, needed := g.position[fuller]; needed {
				if g.extended == nil {
					g.extended = map[*Op]*Op{}
				}
				g.extended[op] = fuller
			}
		}
	}
	if g.extended != nil {
		g.visit(roots)
	}
	return g
}

// source is the op that stands for op in g.
func (g *subgraph) source(op *Op) *Op { return cmp.Or(g.extended[op], op) }

func (g *subgraph) isCut(n *Node) bool { return g.cut != nil && g.cut(n) }

// isOpCut reports whether waiting for op is moot, because all its outputs are given.
func (g *subgraph) isOpCut(op *Op) bool {
	if g.isCut(&op.done) {
		return true
	}
	for i := range op.outputs {
		if !g.isCut(&op.outputs[i]) {
			return false
		}
	}
	return len(op.outputs) > 0
}

// needs gives the op that must run for n, or nil.
func (g *subgraph) needs(n *Node) *Op {
	if n.index < 0 && g.isOpCut(n.op) || g.isCut(n) {
		return nil
	}
	return g.source(n.op)
}

// visit keeps its own stack, since graphs can be millions of ops deep.
func (g *subgraph) visit(roots []*Node) {
	type frame struct {
		op   *Op
		next int
	}
	g.ops, g.position = make([]*Op, 0, 8), map[*Op]int{}
	stack := make([]frame, 0, 16)
	push := func(n *Node) {
		op := g.needs(n)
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
				g.position[op] = len(g.ops)
				g.ops = append(g.ops, op)
				stack = stack[:len(stack)-1]
			}
		}
	}
}

// sortByAge reorders the ops as they were built, as far as inputs still come first.
// A TensorFlow 1 loop is then entered at its Merge, wherever the walk came in.
func (g *subgraph) sortByAge() {
	slices.SortFunc(g.ops, func(a, b *Op) int { return cmp.Or(cmp.Compare(a.seq, b.seq), cmp.Compare(a.id, b.id)) })
	ordered := make([]*Op, 0, len(g.ops))
	placed := make(map[*Op]bool, len(g.ops))
	var place func(op *Op)
	place = func(op *Op) {
		if placed[op] {
			return
		}
		placed[op] = true
		for _, input := range op.inputs {
			// Only an extension has inputs that were built before it and yet sort after it.
			if source := g.needs(input); source != nil && input.op.id < op.id {
				place(source)
			}
		}
		g.position[op] = len(ordered)
		ordered = append(ordered, op)
	}
	for _, op := range g.ops {
		place(op)
	}
	g.ops = ordered
}

func memberOf(nodes []*Node) func(*Node) bool {
	if len(nodes) <= 8 {
		return func(n *Node) bool { return slices.Contains(nodes, n) }
	}
	set := make(map[*Node]bool, len(nodes))
	for _, n := range nodes {
		set[n] = true
	}
	return func(n *Node) bool { return set[n] }
}
