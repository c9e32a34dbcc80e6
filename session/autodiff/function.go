package autodiff

import (
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/session/flow"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// The gradient of a function is built on the nodes of its body, and then becomes a function
// of those that it uses. The op that called the body is extended to give them as further outputs.
// An op has one extension, so later gradients extend that in turn if it lacks what they use.

// positions gives the index of each node.
func positions(nodes []node) map[node]int {
	index := make(map[node]int, len(nodes))
	for i, n := range nodes {
		index[n] = i
	}
	return index
}

// borrowed lists the nodes of f that a gradient begun at start cannot compute for itself:
// the parameters that it uses, and the nodes for which keep is true.
func borrowed(f *graph.Func, start graph.Mark, gradients []node, keep func(node) bool) (nodes []node) {
	isParam, seen := setOf(f.Params), map[node]bool{}
	graph.Needed(graph.Captures(start, gradients...), func(n node) bool {
		// Computing a node again would repeat the effects that it waits for.
		cut := isParam[n] || len(n.Op().Controls()) > 0 || keep(n)
		if cut && !seen[n] {
			seen[n], nodes = true, append(nodes, n)
		}
		return cut
	})
	return nodes
}

func fullest(op *graph.Op) *graph.Op {
	for op.Extension() != nil {
		op = op.Extension()
	}
	return op
}

// extended is f with further parameters and results.
func extended(f *graph.Func, params, results []node) *graph.Func {
	return &graph.Func{
		Name: f.Name, Params: slices.Concat(f.Params, params), Results: slices.Concat(f.Results, results),
		Effects: f.Effects, Attrs: functionAttrs(f),
	}
}

func functionAttrs(f *graph.Func) attrs {
	if f.Attrs[flow.MustCompile] != true || hasLoop(f) {
		return nil
	}
	return attrs{flow.MustCompile: true, "_noinline": true}
}

// hasLoop reports whether f's gradient needs lists of unbounded length, which XLA does not have.
func hasLoop(f *graph.Func) bool {
	return slices.ContainsFunc(f.Ops(), func(op *graph.Op) bool {
		return op.FuncAttr("body") != nil || slices.ContainsFunc(op.Funcs(), hasLoop)
	})
}

// callLike describes an op of the same type as like that calls other functions.
func callLike(like *graph.Op, functions attrs, inputs []node, outputs []graph.Type) graph.OpSpec {
	spec := graph.OpSpec{Type: like.Type(), Inputs: inputs, Outputs: outputs, Attrs: attrs{
		"parallel_iterations":       like.Attr("parallel_iterations"),
		"_lower_using_switch_merge": like.Attr("_lower_using_switch_merge"),
	}}
	maps.Copy(spec.Attrs, functions)
	if f, isCall := functions["f"].(*graph.Func); isCall {
		spec.Attrs[flow.MustCompile] = f.Attrs[flow.MustCompile]
	} else {
		spec.Attrs["output_shapes"] = lists.Map(outputs, func(t graph.Type) tensor.Shape { return t.Shape })
	}
	def := like.Def()
	last := len(def.InputArg) - 1 // a branch's selector comes before its arguments
	spec.Attrs[def.InputArg[last].TypeListAttr] = lists.Map(inputs[last:], node.DType)
	spec.Attrs[def.OutputArg[0].TypeListAttr] = lists.Map(outputs, func(t graph.Type) tensor.DType {
		return t.DType.Base()
	})
	return spec
}

// extend adds the op that stands for op with further inputs and outputs.
// It is not returned, since another goroutine's may have come first.
func (a algebra) extend(op *graph.Op, functions attrs, inputs []node, outputs []graph.Type) {
	spec := callLike(op, functions, slices.Concat(op.Inputs(), inputs),
		slices.Concat(lists.Map(op.Outputs(), node.Type), outputs))
	original := op.Spec()
	spec.Name, spec.Controls, spec.Refusal = original.Name, original.Controls, original.Refusal
	op.Extend(a.b.In(graph.Scope{Device: op.Device(), Origin: op.Origin()}).Add(spec))
}
