package train

import (
	"context"
	"errors"
	"slices"

	"github.com/tfrepl/tfrepl/session/autodiff"
	"github.com/tfrepl/tfrepl/session/graph"
)

// Optimizer is a way to update variables from their gradients: [SGD] or [Adam].
type Optimizer interface {
	// plan lists the writes of a step.
	plan(s *step)
}

// ErrNothingToTrain is the error of a step that has a gradient for no variable.
var ErrNothingToTrain = errors.New("the loss has no gradient for any variable")

// Gradient is the direction in which a variable raises a loss.
type Gradient struct {
	Variable *graph.Variable
	Value    any // anything that [graph.Builder.Node] takes, with the variable's dtype and shape
}

// Gradients gives the gradient of the sum of loss for those of variables that have one.
// It passes over those that are not trainable. If variables is nil, it tries all that loss uses, oldest first.
func Gradients(
	ctx context.Context,
	b *graph.Builder,
	loss *graph.Node,
	variables []*graph.Variable,
) (gradients []Gradient) {
	if variables == nil {
		variables = graph.Variables(loss)
	}
	variables = slices.DeleteFunc(slices.Clone(variables), func(v *graph.Variable) bool { return !v.Trainable })
	handles := make([]*graph.Node, len(variables))
	for i, v := range variables {
		handles[i] = v.Handle
	}
	seen := map[*graph.Variable]bool{}
	for i, value := range autodiff.Gradients(ctx, b, []*graph.Node{loss}, handles) {
		if v := variables[i]; value != nil && !seen[v] {
			seen[v] = true
			gradients = append(gradients, Gradient{v, value})
		}
	}
	return gradients
}

// Minimize is [Apply] on the [Gradients] of loss.
func Minimize(
	ctx context.Context,
	b *graph.Builder,
	optimizer Optimizer,
	loss *graph.Node,
	variables []*graph.Variable,
) *graph.Node {
	return newStep(ctx, b, Gradients(ctx, b, loss, variables), loss).build(optimizer)
}

// Apply gives a node with no value, each run of which takes one step against gradients, whole or not at all.
// Each call makes slots of its own, so optimisers do not disturb each other. What is not trainable is left alone.
func Apply(ctx context.Context, b *graph.Builder, optimizer Optimizer, gradients []Gradient) *graph.Node {
	return newStep(ctx, b, gradients).build(optimizer)
}
