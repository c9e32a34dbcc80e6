package train

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/autodiff"
	"github.com/tfrepl/tfrepl/tensor"
)

// Optimizer is a way to update variables from their gradients: [SGD] or [Adam].
type Optimizer interface {
	// updates adds the ops that write.
	updates(s *step) []*session.Node
}

// ErrNothingToTrain is the error of a loss that has a gradient for no variable.
var ErrNothingToTrain = errors.New("the loss has no gradient for any variable")

// Minimize gives a node with no value, each run of which takes one step to lower the sum of loss.
//
// It trains those of variables that loss has a gradient for; if variables is nil, all that
// are trainable. Each call makes slots of its own, so optimisers do not disturb each other.
func Minimize(ctx context.Context, b *session.Builder, optimizer Optimizer, loss *session.Node, variables []*session.Variable) *session.Node {
	if variables == nil {
		variables = slices.DeleteFunc(session.Variables(loss), func(v *session.Variable) bool { return !v.Trainable })
	}
	handles := make([]*session.Node, len(variables))
	for i, v := range variables {
		handles[i] = v.Handle
	}
	s := &step{ctx: ctx, b: b, settings: map[setting]*session.Node{}}
	seen := map[*session.Variable]bool{}
	for i, gradient := range autodiff.Gradients(ctx, b, []*session.Node{loss}, handles) {
		if v := variables[i]; gradient != nil && !seen[v] {
			seen[v], s.variables, s.gradients = true, append(s.variables, v), append(s.gradients, gradient)
		}
	}
	if s.variables == nil {
		b.Check(ErrNothingToTrain)
	}
	// Updates wait for all the gradients. So a step that fails changes nothing, and
	// no variable has to be copied because a gradient is still reading it.
	s.ready = b.Group(s.gradients...)
	return b.Group(optimizer.updates(s)...)
}

// step is one optimiser at work on some variables.
type step struct {
	ctx       context.Context
	b         *session.Builder
	variables []*session.Variable
	gradients []*session.Node
	ready     *session.Node
	settings  map[setting]*session.Node
}

type setting struct {
	name  string
	dtype tensor.DType
}

// scalar gives a number or node, such as a learning rate, in the dtype of the variable v.
func (s *step) scalar(name string, value any, v *session.Variable) *session.Node {
	key := setting{name, v.Value.DType()}
	if s.settings[key] == nil {
		var n *session.Node
		if err := s.b.Try(func() { n = s.b.Node(value, key.dtype) }); err != nil {
			s.b.Check(fmt.Errorf("%s must be one number: %w", name, err))
		}
		if !n.DType().IsNumeric() || !n.Shape().Compatible(tensor.Shape{}) {
			s.b.Failf("%s must be one number, not %v", name, n.Type())
		} else if t := n.Constant(); t != nil && (math.IsNaN(t.Float(0)) || math.IsInf(t.Float(0), 0)) {
			s.b.Failf("%s must be finite, not %v", name, t)
		} else if n.DType() != key.dtype {
			n = s.b.Op("Cast", n, session.Attrs{"DstT": key.dtype})
		}
		s.settings[key] = n
	}
	return s.settings[key]
}

// slot makes a variable that the optimiser keeps for owner.
func (s *step) slot(owner *session.Variable, role string, initial *session.Node) *session.Variable {
	slot := beside(s.b, owner).Variable(s.ctx, initial)
	slot.Trainable, slot.Owner, slot.Role = false, owner, role
	return slot
}

// zeroSlot gives the handle of a slot with the shape of owner.
func (s *step) zeroSlot(owner *session.Variable, role string) *session.Node {
	return s.slot(owner, role, beside(s.b, owner).Op("ZerosLike", owner.Value)).Handle
}

// apply adds an op that changes v in place.
func (s *step) apply(opType string, v *session.Variable, args ...any) *session.Node {
	return beside(s.b, v).After(s.ready).Op(opType, append([]any{v.Handle}, args...)...)
}
