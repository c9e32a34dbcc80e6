package train

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/tfrepl/tfrepl/session/autodiff"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

// step is one optimiser at work on some variables.
type step struct {
	ctx       context.Context
	b         *graph.Builder
	gradients []gradient
	losses    []*graph.Node // that the gradients are of, if known
	settings  map[setting]*graph.Node
	before    []*graph.Node // must be done before the first write
	writes    []plannedWrite
}

// gradient is that of a whole variable, or of just these rows of it, which may repeat.
type gradient struct {
	variable    *graph.Variable
	value, rows *graph.Node
}

type setting struct {
	name  string
	dtype tensor.DType
}

type plannedWrite struct {
	opType   string
	variable *graph.Variable
	args     []any
}

func newStep(ctx context.Context, b *graph.Builder, gradients []Gradient, losses ...*graph.Node) *step {
	s := &step{ctx: ctx, b: b, losses: losses, settings: map[setting]*graph.Node{}}
	for _, g := range gradients {
		v := g.Variable
		if !v.Trainable {
			continue
		}
		if dtype := v.Value.DType(); !dtype.IsFloat() && !dtype.IsComplex() {
			b.Failf("cannot train %v, which holds no fractions: start it from 0.0, not 0", v.Value)
		}
		s.gradients = append(s.gradients, gradient{variable: v, value: fit(b, "apply the gradient", v, g.Value)})
	}
	if len(s.gradients) == 0 {
		b.Check(ErrNothingToTrain)
	}
	return s
}

// build makes every write wait until all that any of them takes is computed and checked. Nothing can fail after
// that, so a step is whole or absent; and no variable has to be copied because a gradient is still reading it.
func (s *step) build(optimizer Optimizer) *graph.Node {
	optimizer.plan(s)
	ready := s.b.Group(s.before...)
	var done []*graph.Node
	latest := map[*graph.Variable]*graph.Node{}
	for _, w := range s.writes {
		b := beside(s.b, w.variable).AsGiven() // no write of the step may see another
		latest[w.variable] = b.After(cmp.Or(latest[w.variable], ready)).Op(w.opType, w.args...)
		done = append(done, latest[w.variable])
	}
	return s.b.Group(done...)
}

// write plans an op that changes v in place, and cannot fail on these arguments.
func (s *step) write(opType string, v *graph.Variable, args ...*graph.Node) {
	w := plannedWrite{opType, v, []any{v.Handle}}
	for _, arg := range args {
		arg = s.b.Current(arg)
		w.args = append(w.args, arg)
		if arg.Constant() == nil && arg.DType() != tensor.Resource {
			s.before = append(s.before, arg)
		}
	}
	s.writes = append(s.writes, w)
}

// scalar gives a number or node, such as a learning rate, in the dtype of the variable v.
func (s *step) scalar(name string, value any, v *graph.Variable) *graph.Node {
	key := setting{name, v.Value.DType()}
	if s.settings[key] == nil {
		s.settings[key] = ops.Cast(s.b, s.number(name, value, key.dtype), key.dtype)
	}
	return s.settings[key]
}

// number gives a node that is sure to be one finite number. A Go value takes dtype.
func (s *step) number(name string, value any, dtype tensor.DType) (n *graph.Node) {
	if err := s.b.Try(func() { n = s.b.Node(value, dtype) }); err != nil {
		s.b.Check(fmt.Errorf("%s must be one number: %w", name, err))
	}
	if !n.DType().IsNumeric() || !n.Shape().Compatible(tensor.Shape{}) {
		s.b.Failf("%s must be one number, not %v", name, n.Type())
	}
	if t := n.Constant(); t != nil && (math.IsNaN(t.Float(0)) || math.IsInf(t.Float(0), 0)) {
		s.b.Failf("%s must be finite, not %v", name, t)
	}
	if n.Shape() == nil {
		n = ops.Checked(s.b, n, ops.Equal(s.b, ops.Rank(s.b, n), 0), name+" must be one number")
		n = ops.Reshape(s.b, n, []int{})
	}
	if graph.HasNode(value) && n.DType().IsFloat() {
		n = ops.Checked(s.b, n, ops.IsFinite(s.b, n), name+" must be finite")
	}
	return n
}

// findRows turns each gradient that only gathers make into one for just the rows gathered.
func (s *step) findRows() {
	for i, g := range s.gradients {
		rows, values, ok := autodiff.Rows(s.b, g.value, g.variable.Value.Shape())
		if !ok {
			continue
		}
		size := g.variable.Value.Shape()[0]
		inRange := ops.And(s.b, ops.GreaterEqual(s.b, rows, 0), ops.Less(s.b, rows, size))
		s.gradients[i].rows = ops.Checked(s.b, rows, inRange,
			fmt.Sprintf("an index is out of range: the table has %d rows", size))
		s.gradients[i].value = values
		// A gather that is still reading the table would make the write copy it.
		for _, op := range graph.Needed(s.losses, nil) {
			if op.Type() == "GatherV2" && op.Inputs()[0] == g.variable.Value {
				s.before = append(s.before, op.Done())
			}
		}
	}
}

// clip bounds the length of all the gradients together, unless limit is nil.
func (s *step) clip(limit any) {
	if limit == nil {
		return
	}
	bound := s.number("clip_norm", limit, tensor.Float64)
	if graph.HasNode(limit) {
		bound = ops.Checked(s.b, bound, ops.Greater(s.b, bound, 0), "clip_norm must be above 0")
	} else if t := bound.Constant(); t.Float(0) <= 0 {
		s.b.Failf("clip_norm must be above 0, not %v", t)
	}
	values := make([]any, len(s.gradients))
	for i, g := range s.gradients {
		values[i] = g.value
		if g.rows != nil { // the length counts the sum for each row
			rows, places := ops.Unique(s.b, g.rows, tensor.Int32)
			s.gradients[i].rows = rows
			values[i] = ops.UnsortedSegmentSum(s.b, g.value, places, ops.Size(s.b, rows, tensor.Int32))
		}
	}
	clipped, _ := ops.ClipByGlobalNorm(s.b, values, bound, nil)
	for i, value := range clipped {
		s.gradients[i].value = value
	}
}

// decay takes rate * share of each variable from it, unless share is nil.
func (s *step) decay(rate, share any) {
	if share == nil {
		return
	}
	for _, g := range s.gradients {
		v := g.variable
		loss := ops.Mul(s.b, ops.Mul(s.b, s.scalar("lr", rate, v), s.scalar("weight_decay", share, v)), v.Value)
		s.write("AssignSubVariableOp", v, loss)
	}
}

// slot makes a variable that the optimiser keeps for owner.
func (s *step) slot(owner *graph.Variable, role string, initial *graph.Node) *graph.Variable {
	slot := beside(s.b, owner).Variable(s.ctx, initial)
	slot.Trainable, slot.Owner, slot.Role = false, owner, role
	return slot
}

// zeroSlot gives the handle of a slot with the shape of owner.
func (s *step) zeroSlot(owner *graph.Variable, role string) *graph.Node {
	return s.slot(owner, role, beside(s.b, owner).AsGiven().Op("ZerosLike", owner.Value)).Handle
}
