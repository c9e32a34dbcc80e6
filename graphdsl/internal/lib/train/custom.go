package train

import (
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/autodiff"
	"github.com/tfrepl/tfrepl/session/graph"
)

func customGradient(c lib.Call) (lib.Value, error) {
	return decorate(c, "A function with a gradient of its own.", callWithGradient)
}

func callWithGradient(c lib.Call, f lib.Value) (result lib.Value, err error) {
	err = c.Build(func(b *graph.Builder) {
		t, args := Tracer{c, b}, c.Args[0].(interp.Tuple)
		returned, _ := interp.Items(t.invokeWith(f, args, c.Args[1].(*interp.Dict)))
		if len(returned) != 2 || interp.TypeName(returned[1]) != "function" {
			b.Check(interp.Errorf("custom_gradient: %s must return its result and a function for the gradient", c.Name).
				Hint("write return y, lambda dy: ..."))
		}
		result = returned[0]
		if !lib.HoldsNode(result) && !lib.HoldsNode(args) {
			return
		}
		ys := t.Nodes(t.Leaves(result), nil)
		backward := backwardFunction{t, returned[1], t.Leaves(args), variablesWithin(b, ys, t.nodesIn(args))}
		result = t.withLeaves(result, autodiff.WithGradient(b, ys, backward.inputs(), backward.call))
	})
	return result, err
}

// variablesWithin lists the trainable variables that ys use other than through args.
func variablesWithin(b *graph.Builder, ys, args []*graph.Node) (variables []*graph.Node) {
	for i, arg := range args {
		args[i] = b.Current(arg)
	}
	isCut := func(n *graph.Node) bool { return slices.Contains(args, n) || n.Op().Type() == "StopGradient" }
	for _, op := range graph.Needed(ys, isCut) {
		v := op.Node().Variable()
		isHandle := v != nil && v.Handle == op.Node()
		if isHandle && v.Trainable && v.Value.DType().IsFloat() {
			variables = append(variables, v.Value)
		}
	}
	slices.SortFunc(variables, graph.ByAge)
	return variables
}

// backwardFunction is the user's function for a gradient. As in TensorFlow, it also gives
// the gradients of the variables that the function uses by itself.
type backwardFunction struct {
	Tracer
	function  lib.Value
	args      []lib.Value
	variables []*graph.Node
}

func (f backwardFunction) inputs() []*graph.Node {
	return append(f.nodesIn(interp.Tuple(f.args)), f.variables...)
}

// call gives a gradient for each of the inputs.
func (f backwardFunction) call(dys []*graph.Node) (gradients []*graph.Node) {
	named := new(interp.Dict)
	if f.variables != nil {
		if !slices.Contains(f.C.Keywords(f.function), "variables") {
			const problem = "custom_gradient: %s uses the variable %v, which is not among its arguments"
			const advice = "pass it as one; or let the gradient function take variables=None, and return a list for them second"
			f.B.Check(interp.Errorf(problem, f.C.Name, f.variables[0]).Hint(advice))
		}
		f.B.Check(named.Set("variables", interp.ListOf(f.variables)))
	}
	given := f.Leaves(f.invokeWith(f.function, interp.ListOf(dys).Items, named))
	owners := slices.Concat(f.args, interp.ListOf(f.variables).Items)
	if len(given) != len(owners) {
		const problem = "custom_gradient: the gradient function of %s must give %s, not %d"
		err := interp.Errorf(problem, f.C.Name, words.Count(len(owners), "value"), len(given))
		f.B.Check(err.Hint("give one for each positional argument, with None where there is no gradient"))
	}
	for i, owner := range owners {
		x, isNode := owner.(*graph.Node)
		switch {
		case !isNode:
		case given[i] == nil:
			gradients = append(gradients, nil)
		default:
			gradients = append(gradients, f.B.Node(given[i], x.DType()))
		}
	}
	return gradients
}
