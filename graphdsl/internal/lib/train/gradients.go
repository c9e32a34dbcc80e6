package train

import (
	"errors"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/autodiff"
	"github.com/tfrepl/tfrepl/session/train"
	"github.com/tfrepl/tfrepl/tensor"
)

var gradientBuiltins = lib.Group("training", []lib.Builtin{{
	Name: "gradients", Params: "ys, xs", Fn: gradients,
	Doc:     "A list with the gradient of the sum of ys for each of xs, or None where there is no path. It can be differentiated again.",
	Example: "x = placeholder float\nrun(gradients(x ** 3, [x]), {x: 2})",
}, {
	Name: "sgd", Params: "loss, lr, momentum=0, var_list=None", Fn: sgd,
	Doc:     "A target that takes one step of gradient descent on the trainable variables of loss, or on var_list.",
	Example: "w = variable(0.0)\nstep = sgd((w - 3) ** 2, 0.25)\nfor i in range(30):\n    run(step)\nrun(w)",
}, {
	Name: "adam", Params: "loss, lr=0.001, beta1=0.9, beta2=0.999, epsilon=1e-8, var_list=None", Fn: adam,
	Doc:     "A target that takes one step of Adam on the trainable variables of loss, or on var_list.",
	Example: "w = variable(0.0)\nstep = adam((w - 3) ** 2, 0.1)\nfor i in range(300):\n    run(step)\nrun(w)",
}})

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
	xs, places := c.State().WithServed(xs)
	err = c.Build(func(b *session.Builder) {
		for i, gradient := range autodiff.Gradients(c.Ctx, b, ys, xs) {
			if sum, ok := results.Items[places[i]].(*session.Node); ok && gradient != nil {
				results.Items[places[i]] = b.Op("AddV2", sum, gradient)
			} else if gradient != nil {
				results.Items[places[i]] = gradient
			}
		}
	})
	return results, explainGradient(c, err)
}

// differentiable lists the nodes within an argument, which must hold nothing else.
func differentiable(c lib.Call, arg int) (nodes []*session.Node, err error) {
	_, err = c.Map(c.Args[arg], func(leaf lib.Value) (lib.Value, error) {
		if n, ok := leaf.(*session.Node); ok && n.Index() >= 0 {
			nodes = append(nodes, n)
			return nil, nil
		}
		err := wrongPart(c, arg, leaf, "a node with a value, or a list of them")
		if _, isTensor := leaf.(*tensor.Tensor); isTensor {
			err.Hint("a tensor does not remember how it was computed: build on variable(...), placeholder or const, and do not run it first")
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

func sgd(c lib.Call) (lib.Value, error) {
	optimizer := train.SGD{LearningRate: c.Args[1], Momentum: c.Args[2]}
	if momentum, isNumber := interp.AsFloat(optimizer.Momentum); isNumber && momentum == 0 {
		optimizer.Momentum = nil
	}
	return minimize(c, optimizer)
}

func adam(c lib.Call) (lib.Value, error) {
	optimizer := train.Adam{LearningRate: c.Args[1]}
	if err := c.Unpack(nil, nil, &optimizer.Beta1, &optimizer.Beta2, &optimizer.Epsilon); err != nil {
		return nil, err
	}
	return minimize(c, optimizer)
}

// minimize serves builtins whose first parameter is loss and whose last is var_list.
func minimize(c lib.Call, optimizer train.Optimizer) (lib.Value, error) {
	if _, err := differentiable(c, 0); err != nil {
		return nil, err
	}
	loss, ok := c.Args[0].(*session.Node)
	if !ok {
		return nil, c.ArgError(0, "one node").Hint("add several losses together")
	}
	variables, err := variableList(c, len(c.Args)-1)
	if err != nil {
		return nil, err
	}
	step, err := c.BuildNamed("", func(b *session.Builder) *session.Node {
		return train.Minimize(c.Ctx, b, optimizer, loss, variables)
	})
	if errors.Is(err, train.ErrNothingToTrain) {
		return nil, explainUntrainable(c, loss, variables != nil)
	}
	return step, explainGradient(c, err)
}

// variableList gives nil for None, and otherwise the variables in a list or dict.
func variableList(c lib.Call, arg int) ([]*session.Variable, error) {
	if c.Omitted(arg) {
		return nil, nil
	}
	variables := []*session.Variable{}
	_, err := c.Map(c.Args[arg], func(leaf lib.Value) (lib.Value, error) {
		v, err := variableIn(c, arg, leaf, "a list of variables")
		variables = append(variables, v)
		return nil, err
	})
	return variables, err
}

func explainUntrainable(c lib.Call, loss *session.Node, listed bool) error {
	err := interp.Errorf("%s: %s has no gradient for any variable", c.Name, c.Label(0))
	// A random stream is a variable too, but not one of the user's.
	used := slices.DeleteFunc(session.Variables(loss), func(v *session.Variable) bool { return v.Role != "" })
	if listed {
		err.Message += " in var_list"
		return err.Hint("are these the variables that the loss was built on? variable(...) makes a new one each time")
	}
	if len(used) == 0 {
		return err.Hint("it depends on none: make the weights with variable(...)")
	}
	const mostHints = 3
	for _, v := range used[:min(len(used), mostHints)] {
		switch {
		case !v.Value.DType().IsFloat():
			err.Hint("%v holds no fractions: start it from 0.0, not 0", v.Value)
		case !v.Trainable:
			err.Hint("%s is not trainable; var_list=[...] can name it all the same", v.Value.Name())
		default:
			err.Hint("no gradient passes through argmax, comparisons, rounding, integers or stop_gradient")
		}
	}
	return err
}
