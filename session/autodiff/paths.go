package autodiff

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// paths is the part of a graph that varies with some nodes.
type paths struct {
	ops    []*graph.Op // inputs first
	active map[node]bool
}

// flatOps give values that do not vary smoothly with their inputs, so no gradient passes through them.
var flatOps = setOf([]string{
	"StopGradient", "ZerosLike", "OnesLike", "Floor", "Ceil", "Round", "Rint", "FloorDiv", "TruncateDiv",
})

// trace finds the nodes that vary with xs, among those that ys need. It does not look behind params.
func trace(ys, xs, params []node) paths { return traceLoop(ys, xs, params, nil) }

// traceLoop is trace for the body of a loop, where a result becomes the params that feeds lists for it.
func traceLoop(ys, xs, params []node, feeds map[node][]node) paths {
	isParam := setOf(params)
	p := paths{graph.Needed(ys, func(n node) bool { return isParam[n] }), map[node]bool{}}
	users := make(map[node][]*graph.Op, len(p.ops))
	for _, op := range p.ops {
		if !flatOps[op.Type()] {
			for _, input := range op.Inputs() {
				users[input] = append(users[input], op)
			}
		}
	}
	reached := map[*graph.Op]bool{}
	flood(p.active, xs, func(n node) []node {
		next := slices.Clip(feeds[n])
		for _, op := range users[n] {
			if !reached[op] {
				reached[op], next = true, append(next, op.Outputs()...)
			}
		}
		return next
	})
	return p
}

// flood marks the differentiable nodes that can be reached from start.
func flood(marked map[node]bool, start []node, neighbours func(node) []node) {
	for stack := slices.Clone(start); len(stack) > 0; {
		n := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if n != nil && !marked[n] && isDifferentiable(n.DType()) {
			marked[n] = true
			stack = append(stack, neighbours(n)...)
		}
	}
}

func (p paths) passesThrough(op *graph.Op) bool {
	return !flatOps[op.Type()] && slices.ContainsFunc(op.Inputs(), func(n node) bool { return p.active[n] })
}

// isDifferentiable includes the handles of variables, and tensor lists.
func isDifferentiable(dtype tensor.DType) bool {
	return dtype.IsFloat() || dtype.IsComplex() || dtype == tensor.Resource || dtype == tensor.Variant
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
