package train

import (
	"errors"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/train"
)

const optimizerDoc = "\nloss may also be a dict from variables to their gradients. clip_norm bounds the length of all the gradients" +
	"\ntogether, and weight_decay first takes lr * weight_decay * w from each variable w."

var optimizerBuiltins = lib.Group("training", []lib.Builtin{
	{
		Name:    "sgd",
		Effect:  lib.Pure,
		Params:  "loss, lr, momentum=0, var_list=None, *, clip_norm=None, weight_decay=None",
		Fn:      sgd,
		Doc:     "A target that takes one step of gradient descent on the trainable variables of loss, or those in var_list." + optimizerDoc,
		Example: "w = variable(0.0)\nstep = sgd((w - 3) ** 2, 0.25)\nfor i in range(30):\n    run(step)\nrun(w)",
	},
	{
		Name:    "adam",
		Effect:  lib.Pure,
		Params:  "loss, lr=0.001, beta1=0.9, beta2=0.999, epsilon=1e-8, var_list=None, *, clip_norm=None, weight_decay=None",
		Fn:      adam,
		Doc:     "A target that takes one step of Adam on the trainable variables of loss, or those in var_list." + optimizerDoc,
		Example: "w = variable(0.0)\nstep = adam((w - 3) ** 2, 0.1)\nfor i in range(300):\n    run(step)\nrun(w)",
	},
	{
		Name: "trainable_variables", Effect: lib.Pure, Params: "loss", Fn: trainableVariables,
		Doc:     "A list of the variables that an optimiser would train for loss, in the order they were made.",
		Example: "w, b = variable(2.0), variable(1.0, trainable=False)\ntrainable_variables(w * 3 + b)",
	},
})

func sgd(c lib.Call) (lib.Value, error) {
	return minimize(c, train.SGD{
		LearningRate: c.Args[1],
		Momentum:     unlessZero(c.Args[2]),
		ClipNorm:     c.Arg("clip_norm"),
		WeightDecay:  unlessZero(c.Arg("weight_decay")),
	})
}

func adam(c lib.Call) (lib.Value, error) {
	optimizer := train.Adam{
		LearningRate: c.Args[1],
		ClipNorm:     c.Arg("clip_norm"),
		WeightDecay:  unlessZero(c.Arg("weight_decay")),
	}
	if err := c.Unpack(nil, nil, &optimizer.Beta1, &optimizer.Beta2, &optimizer.Epsilon); err != nil {
		return nil, err
	}
	return minimize(c, optimizer)
}

func unlessZero(setting lib.Value) any {
	if number, isNumber := interp.AsFloat(setting); isNumber && number == 0 {
		return nil
	}
	return setting
}

// minimize serves builtins whose first parameter is loss and whose last are var_list, clip_norm and weight_decay.
func minimize(c lib.Call, optimizer train.Optimizer) (lib.Value, error) {
	variables, err := variableList(c, len(c.Args)-3)
	if err != nil {
		return nil, err
	}
	if given, ok := c.Args[0].(*interp.Dict); ok {
		return applyGradients(c, optimizer, given, variables)
	}
	loss, err := lossArg(c)
	if err != nil {
		return nil, err
	}
	step, err := c.BuildNamed("", func(b *graph.Builder) *graph.Node {
		return train.Minimize(c.Ctx, b, optimizer, loss, variables)
	})
	if errors.Is(err, train.ErrNothingToTrain) {
		return nil, explainUntrainable(c, loss, variables)
	}
	return step, explainGradient(c, err)
}

func lossArg(c lib.Call) (*graph.Node, error) {
	if _, err := differentiable(c, 0); err != nil {
		return nil, err
	}
	if loss, ok := c.Args[0].(*graph.Node); ok {
		return loss, nil
	}
	return nil, c.ArgError(0, "one node").Hint("add several losses together")
}

// applyGradients passes over None, and over variables that are not among those listed, if any are.
func applyGradients(
	c lib.Call,
	optimizer train.Optimizer,
	given *interp.Dict,
	listed []*graph.Variable,
) (lib.Value, error) {
	var gradients []train.Gradient
	for key, value := range given.All() {
		v, err := variableIn(c, 0, key, "a node, or a dict with variables as its keys")
		if err != nil {
			return nil, err
		}
		if value != nil && v.Trainable && (listed == nil || slices.Contains(listed, v)) {
			gradients = append(gradients, train.Gradient{Variable: v, Value: value})
		}
	}
	if gradients == nil {
		return nil, interp.Errorf("%s: the dict gives no gradient for any variable to train", c.Name).
			Hint("None is passed over, and so is a variable that is not trainable")
	}
	return c.BuildNamed("", func(b *graph.Builder) *graph.Node { return train.Apply(c.Ctx, b, optimizer, gradients) })
}

func trainableVariables(c lib.Call) (lib.Value, error) {
	loss, err := lossArg(c)
	if err != nil {
		return nil, err
	}
	variables := interp.NewList()
	err = c.Build(func(b *graph.Builder) {
		for _, g := range train.Gradients(c.Ctx, b, loss, nil) {
			variables.Items = append(variables.Items, g.Variable.Value)
		}
	})
	return variables, explainGradient(c, err)
}

// variableList gives nil for None, and otherwise the variables in a list or dict.
func variableList(c lib.Call, arg int) ([]*graph.Variable, error) {
	if c.Omitted(arg) {
		return nil, nil
	}
	variables := []*graph.Variable{}
	_, err := c.Map(c.Args[arg], func(leaf lib.Value) (lib.Value, error) {
		v, err := variableIn(c, arg, leaf, "a list of variables")
		variables = append(variables, v)
		return nil, err
	})
	return variables, err
}

const notTrainable = "%s is not trainable, so optimisers leave it alone; assign_sub changes any variable"

func explainUntrainable(c lib.Call, loss *graph.Node, listed []*graph.Variable) error {
	err := interp.Errorf("%s: %s has no gradient for any variable", c.Name, c.Label(0))
	// A random stream is a variable too, but not one of the user's.
	used := slices.DeleteFunc(graph.Variables(loss), func(v *graph.Variable) bool { return v.Role != "" })
	if listed != nil {
		err.Message += " in var_list"
		if i := slices.IndexFunc(listed, func(v *graph.Variable) bool { return !v.Trainable }); i >= 0 {
			return err.Hint(notTrainable, listed[i].Value.Name())
		}
		return err.Hint("are these the variables that the loss was built on? variable(...) makes a new one each time")
	}
	if len(used) == 0 {
		return err.Hint("it depends on none: make the weights with variable(...)")
	}
	const maxHints = 3
	for _, v := range used[:min(len(used), maxHints)] {
		switch {
		case !v.Value.DType().IsFloat():
			err.Hint("%v holds no fractions: start it from 0.0, not 0", v.Value)
		case !v.Trainable:
			err.Hint(notTrainable, v.Value.Name())
		default:
			err.Hint("no gradient passes through argmax, comparisons, rounding, integers or stop_gradient")
		}
	}
	return err
}
