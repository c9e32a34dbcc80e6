package train

import (
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/flow"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

var scanBuiltins = lib.Group("training", []lib.Builtin{
	{
		Name:    "map_fn",
		Effect:  lib.Pure,
		Params:  "fn, elems, dtype=None, parallel_iterations=None, back_prop=True, swap_memory=False, infer_shape=True, name=None, fn_output_signature=None",
		Fn:      mapFn,
		Doc:     "The results of fn for each row of elems, stacked by a loop inside the graph.\nelems and the results may be lists, tuples or dicts. The dtypes follow from fn, so none need be given.",
		Example: "map_fn(lambda row: reduce_sum(row * row), tensor([[1, 2], [3, 4]]))",
	},
	{
		Name:    "scan",
		Effect:  lib.Pure,
		Params:  "fn, elems, initializer=None, parallel_iterations=10, back_prop=True, swap_memory=False, infer_shape=True, reverse=False, name=None",
		Fn:      scan,
		Doc:     "The states that fn(state, row) gives over the rows of elems, stacked by a loop inside the graph.\nWithout an initializer, the first row is the first state.",
		Example: "scan(lambda total, x: total + x, tensor([1, 2, 3]))",
	},
})

func mapFn(c lib.Call) (lib.Value, error) {
	if !c.Accepts(c.Args[0], 1) {
		return nil, c.ArgError(0, "a function of one argument").
			Hint("several elems come as one tuple: lambda pair: pair[0] * pair[1]")
	}
	signature := c.Arg("fn_output_signature")
	if signature == nil {
		signature = c.Arg("dtype")
	}
	return overRows(c, func(t Tracer, elems lib.Value) (result lib.Value, stacks []*graph.Node) {
		stacks = flow.Map(t.B, t.nodesIn(elems), func(rows []*graph.Node) []*graph.Node {
			result = t.Invoke(c.Args[0], t.withLeaves(elems, rows))
			if signature == nil {
				return t.Nodes(t.Leaves(result), nil)
			}
			return t.nodesOfDTypes(t.Leaves(result),
				t.leavesLike(result, "the result of fn", signature, "fn_output_signature"))
		})
		return result, stacks
	})
}

func (t Tracer) nodesOfDTypes(leaves, dtypes []lib.Value) (nodes []*graph.Node) {
	for i, leaf := range leaves {
		dtype, _ := dtypes[i].(tensor.DType)
		nodes = append(nodes, t.B.Node(leaf, dtype))
		if nodes[i].DType() != dtype {
			t.B.Failf("%s: fn gives %v where fn_output_signature has %s",
				t.C.Name, nodes[i].DType(), interp.Brief(dtypes[i]))
		}
	}
	return nodes
}

func scan(c lib.Call) (lib.Value, error) {
	const initializer, reverseArg = 2, 7
	var reverse bool
	if !c.Accepts(c.Args[0], 2) {
		return nil, c.ArgError(0, "a function of two arguments, the state and a row")
	}
	if err := c.UnpackArg(reverseArg, &reverse); err != nil {
		return nil, err
	}
	return overRows(c, func(t Tracer, elems lib.Value) (lib.Value, []*graph.Node) {
		state, start := elems, []*graph.Node(nil)
		if !c.Omitted(initializer) {
			state = c.Args[initializer]
			start = t.Nodes(t.Leaves(state), nil)
		}
		return state, flow.Scan(t.B, t.nodesIn(elems), start, reverse, func(values, rows []*graph.Node) []*graph.Node {
			next := t.Invoke(c.Args[0], t.withLeaves(state, values), t.withLeaves(elems, rows))
			return t.Nodes(t.leavesLike(state, "the state", next, "the result of fn"), values)
		})
	})
}

// overRows does what map_fn and scan share. The loop gives stacks, and a value that shows how they are nested.
func overRows(c lib.Call, loop func(t Tracer, elems lib.Value) (lib.Value, []*graph.Node)) (lib.Value, error) {
	const backPropArg = 4
	var backProp bool
	if err := c.UnpackArg(backPropArg, &backProp); err != nil {
		return nil, err
	}
	result, err := traced(c, func(t Tracer) lib.Value {
		// Lists of literals are one tensor, and lists of tensors are several.
		elems, err := c.Literal(c.Args[1])
		t.B.Check(err)
		if _, isDict := elems.(*interp.Dict); !isDict && !interp.Walk(elems, lib.IsArray) {
			elems = t.B.Node(elems, tensor.Invalid)
		}
		layout, stacks := loop(t, t.withLeaves(elems, t.Nodes(t.Leaves(elems), nil)))
		for i, stack := range stacks {
			if !backProp {
				stacks[i] = ops.StopGradient(t.B, stack)
			}
		}
		return t.withLeaves(layout, stacks)
	})
	return c.WithName(result, err)
}
