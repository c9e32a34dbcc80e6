package train

import (
	"cmp"
	"errors"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/train"
	"github.com/tfrepl/tfrepl/tensor"
)

var variableBuiltins = lib.Group("training", []lib.Builtin{
	{
		Name:    "variable",
		Effect:  lib.MakesState,
		Params:  "initial, dtype=None, name=None, trainable=True",
		Fn:      makeVariable,
		Doc:     "A node that is set at once and keeps its value between runs. Optimisers change the trainable ones.",
		Example: "w = variable(zeros([2, 3]))\nrun(w)",
	},
	{
		Name: "assign", Effect: lib.Pure, Params: "v, value", Fn: writer(train.Assign),
		Doc:     "A node that sets a variable when it is run. Its value is the new one.",
		Example: "w = variable(1.0)\nrun(assign(w, 5))",
	},
	{
		Name: "assign_add", Effect: lib.Pure, Params: "v, delta", Fn: writer(train.AssignAdd),
		Doc:     "A node that adds to a variable when it is run. Its value is the new one.",
		Example: "steps = variable(0)\ncount = assign_add(steps, 1)\nrun(count)\nrun(count)",
	},
	{
		Name: "assign_sub", Effect: lib.Pure, Params: "v, delta", Fn: writer(train.AssignSub),
		Doc:     "A node that takes from a variable when it is run. Its value is the new one.",
		Example: "w = variable(5)\nrun(assign_sub(w, 2))",
	},
	{
		Name: "group", Effect: lib.Pure, Params: "*inputs, name=None", Fn: makeGroup,
		Doc:     "A target with no value that runs all of these nodes.",
		Example: "a, b = variable(1), variable(2)\nrun(group(assign(a, b), assign(b, a)))\nrun([a, b])",
	},
})

func makeVariable(c lib.Call) (lib.Value, error) {
	var dtype tensor.DType
	var name string
	var trainable bool
	if err := c.Unpack(nil, &dtype, &name, &trainable); err != nil {
		return nil, err
	}
	initial := c.Args[0]
	if !lib.HoldsNode(initial) {
		t, err := c.TensorArg(0, dtype)
		if err != nil {
			return nil, err
		}
		initial = t
	} else if own := graph.DTypeOf(initial); dtype != tensor.Invalid && own != dtype {
		err := interp.Errorf("variable: %s is not %v", c.Label(0), dtype)
		return nil, err.Hint("write cast(%s, %v)", cmp.Or(c.Text(0), "..."), dtype)
	}
	v, err := c.BuildNamed(name, func(b *graph.Builder) *graph.Node {
		v := b.Variable(c.Ctx, initial)
		v.Trainable = trainable
		return v.Value
	})
	if missing, ok := errors.AsType[*graph.MissingFeedsError](err); ok {
		const problem = "variable: the initial value is computed at once, so it cannot depend on the placeholder %v"
		err := interp.Errorf(problem, missing.Nodes[0])
		return nil, err.Hint("start from zeros of the right shape, and run assign(v, ...) with a feed")
	}
	return v, err
}

// variableIn gives the variable that v is, which is all or part of the argument at index arg.
func variableIn(c lib.Call, arg int, v lib.Value, want string) (*graph.Variable, error) {
	n, _ := v.(*graph.Node)
	if n != nil && n.Variable() != nil {
		return n.Variable(), nil
	}
	err := wrongPart(c, arg, v, want)
	switch {
	case n != nil && n.IsPlaceholder():
		err.Hint("a placeholder gets its value from each run's feed_dict; variable(...) makes a node that keeps one")
	case n != nil && len(graph.Variables(n)) > 0:
		err.Hint("that is computed from a variable; after w = w - 1 the name w no longer means the variable")
	default:
		err.Hint("variable(initial) makes one")
	}
	return nil, err
}

// wrongPart is ArgError for an argument that is, or holds, the wrong value.
func wrongPart(c lib.Call, arg int, part lib.Value, want string) *interp.Error {
	if interp.Same(part, c.Args[arg]) {
		return c.ArgError(arg, want)
	}
	return interp.Errorf("%s: %s must be %s, but it holds %s", c.Name, c.Param(arg), want, c.ArrayLabel(part))
}

// writeFunc builds an assignment.
type writeFunc func(*graph.Builder, *graph.Variable, any) *graph.Node

func writer(write writeFunc) func(lib.Call) (lib.Value, error) {
	return func(c lib.Call) (lib.Value, error) {
		v, err := variableIn(c, 0, c.Args[0], "a variable")
		if err != nil {
			return nil, err
		}
		return buildWrite(c, write, v, 1)
	}
}

// buildWrite writes the argument at index arg to v.
func buildWrite(c lib.Call, write writeFunc, v *graph.Variable, arg int) (lib.Value, error) {
	written := c.Args[arg]
	if !lib.HoldsNode(written) {
		t, err := c.TensorArg(arg, v.Value.DType())
		if err != nil {
			return nil, err
		}
		written = t
	}
	return c.BuildNamed("", func(b *graph.Builder) *graph.Node { return write(b, v, written) })
}

func makeGroup(c lib.Call) (lib.Value, error) {
	var name string
	if err := c.Unpack(nil, &name); err != nil {
		return nil, err
	}
	nodes, err := c.Fetches(c.Args[0])
	if err != nil {
		return nil, err
	}
	return c.BuildNamed(name, func(b *graph.Builder) *graph.Node { return b.Group(nodes...) })
}
