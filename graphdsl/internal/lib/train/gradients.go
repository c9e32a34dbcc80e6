package train

import (
	"errors"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/autodiff"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

var gradientBuiltins = lib.Group("training", []lib.Builtin{
	{
		Name:    "gradients",
		Effect:  lib.Pure,
		Params:  "ys, xs",
		Fn:      gradients,
		Doc:     "A list with the gradient of the sum of ys for each of xs, or None where there is no path. It can be differentiated again.",
		Example: "x = placeholder float\nrun(gradients(x ** 3, [x]), {x: 2})",
	},
	{
		Name:    "custom_gradient",
		Effect:  lib.Pure,
		Params:  "f",
		Fn:      customGradient,
		Doc:     "A function like f, with a gradient of your own. f returns its result and a function\nthat takes the result's gradient and gives one for each argument.",
		Example: "@custom_gradient\ndef rounded(x):\n    return round(x), lambda dy: dy\nx = const 1.2\nrun(gradients(rounded(x), x))",
	},
})

func gradients(c lib.Call) (lib.Value, error) {
	ys, err := differentiable(c, 0)
	if err != nil {
		return nil, err
	}
	xs, err := differentiable(c, 1)
	if err != nil {
		return nil, err
	}
	results := interp.NewList(make([]lib.Value, len(xs))...)
	xs, places := c.State().Names.WithServed(xs)
	err = c.Build(func(b *graph.Builder) {
		for i, gradient := range autodiff.Gradients(c.Ctx, b, ys, xs) {
			if sum, ok := results.Items[places[i]].(*graph.Node); ok && gradient != nil {
				results.Items[places[i]] = b.Op("AddV2", sum, gradient)
			} else if gradient != nil {
				results.Items[places[i]] = gradient
			}
		}
	})
	return results, explainGradient(c, err)
}

// differentiable lists the nodes within an argument, which must hold nothing else.
func differentiable(c lib.Call, arg int) (nodes []*graph.Node, err error) {
	_, err = c.Map(c.Args[arg], func(leaf lib.Value) (lib.Value, error) {
		if n, ok := leaf.(*graph.Node); ok && n.Index() >= 0 {
			nodes = append(nodes, n)
			return nil, nil
		}
		err := wrongPart(c, arg, leaf, "a node with a value, or a list of them")
		if _, isTensor := leaf.(*tensor.Tensor); isTensor {
			err.Hint(
				"a tensor does not remember how it was computed: build on variable(...), placeholder or const, and do not run it first",
			)
		} else if leaf == nil {
			err.Hint("gradients gives None where there is no path")
		}
		return nil, err
	})
	return nodes, err
}

// explainGradient points at the line of an op that has no rule.
func explainGradient(c lib.Call, err error) error {
	missing, ok := errors.AsType[*autodiff.NoRuleError](err)
	if !ok {
		return err
	}
	explained := interp.AsError(err)
	if at := lib.Origin(missing.Op); at.File != nil && missing.Op.Spec().Name == "" {
		explained.Pos = at
		explained.Hint("%s needs it at %v", c.Name, c.Pos())
	}
	return explained.Hint("stop_gradient(...) around its result makes that a constant")
}
