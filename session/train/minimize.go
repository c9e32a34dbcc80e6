package train

import (
	"context"
	"errors"
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/autodiff"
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
	Variable *session.Variable
	Value    any // anything that [session.Builder.Node] takes, with the variable's dtype and shape
}

// Gradients gives the gradient of the sum of loss for those of variables that have one.
// If variables is nil, it tries all that are trainable, oldest first.
func Gradients(ctx context.Context, b *session.Builder, loss *session.Node, variables []*session.Variable) (gradients []Gradient) {
	if variables == nil {
		variables = slices.DeleteFunc(session.Variables(loss), func(v *session.Variable) bool { return !v.Trainable })
	}
	handles := make([]*session.Node, len(variables))
	for i, v := range variables {
		handles[i] = v.Handle
	}
	seen := map[*session.Variable]bool{}
	for i, value := range autodiff.Gradients(ctx, b, []*session.Node{loss}, handles) {
		if v := variables[i]; value != nil && !seen[v] {
			seen[v], gradients = true, append(gradients, Gradient{v, value})
		}
	}
	return gradients
}

// Minimize is [Apply] on the [Gradients] of loss.
func Minimize(ctx context.Context, b *session.Builder, optimizer Optimizer, loss *session.Node, variables []*session.Variable) *session.Node {
	return newStep(ctx, b, Gradients(ctx, b, loss, variables), loss).build(optimizer)
}

// Apply gives a node with no value, each run of which takes one step against gradients, whole or not at all.
// Each call makes slots of its own, so optimisers do not disturb each other.
func Apply(ctx context.Context, b *session.Builder, optimizer Optimizer, gradients []Gradient) *session.Node {
	return newStep(ctx, b, gradients).build(optimizer)
}
