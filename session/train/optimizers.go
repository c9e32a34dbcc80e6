package train

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

// SGD is gradient descent, with the arithmetic of TensorFlow's GradientDescentOptimizer and MomentumOptimizer.
// Without momentum, a step on a table that was only gathered from touches just those rows.
type SGD struct {
	LearningRate any // a number, or a node that gives one
	Momentum     any // likewise; nil for none
	ClipNorm     any // likewise: a bound on the length of all the gradients as one vector
	WeightDecay  any // likewise: each variable w first loses LearningRate * WeightDecay * w
}

func (o SGD) plan(s *step) {
	if o.Momentum == nil {
		s.findRows()
	}
	s.clip(o.ClipNorm)
	s.decay(o.LearningRate, o.WeightDecay)
	for _, g := range s.gradients {
		v, rate := g.variable, s.scalar("lr", o.LearningRate, g.variable)
		switch {
		case g.rows != nil:
			// ResourceScatterSub would take the copies of a row in any order.
			s.write("ResourceScatterNdSub", v, ops.ExpandDims(s.b, g.rows, 1), s.b.Op("Mul", g.value, rate))
			s.write("DisableCopyOnRead", v) // or every later read would copy the table
		case o.Momentum == nil:
			s.write("ResourceApplyGradientDescent", v, rate, g.value)
		default:
			s.write("ResourceApplyMomentum",
				v, s.zeroSlot(v, "Momentum"), rate, g.value, s.scalar("momentum", o.Momentum, v))
		}
	}
}

// Adam has the arithmetic of TensorFlow's AdamOptimizer. [NewAdam] gives the usual settings.
type Adam struct {
	LearningRate          any // a number, or a node that gives one
	Beta1, Beta2          float64
	Epsilon               float64
	ClipNorm, WeightDecay any // as for [SGD]
}

// NewAdam gives Adam with TensorFlow's defaults for all but the learning rate.
func NewAdam(learningRate any) Adam {
	return Adam{LearningRate: learningRate, Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-8}
}

func (o Adam) plan(s *step) {
	if o.Epsilon <= 0 {
		s.b.Failf("epsilon must be above 0, not %v", o.Epsilon)
	}
	for _, g := range s.gradients {
		checkPrecision(s.b, g.variable)
	}
	s.clip(o.ClipNorm)
	s.decay(o.LearningRate, o.WeightDecay)
	power1, power2 := s.power("beta1", o.Beta1), s.power("beta2", o.Beta2)
	for _, g := range s.gradients {
		v := g.variable
		rate := s.scalar("lr", o.LearningRate, v)
		s.write("ResourceApplyAdam", v, s.zeroSlot(v, "Adam"), s.zeroSlot(v, "Adam"),
			ops.Cast(s.b, power1, v.Value.DType()), ops.Cast(s.b, power2, v.Value.DType()), rate,
			s.scalar("beta1", o.Beta1, v), s.scalar("beta2", o.Beta2, v), s.scalar("epsilon", o.Epsilon, v), g.value)
	}
}

// checkPrecision refuses a variable that the kernel would fill with NaN, or never move:
// it squares gradients, and holds the betas, in the variable's own dtype.
func checkPrecision(b *graph.Builder, v *graph.Variable) {
	if dtype := v.Value.DType(); dtype == tensor.Float16 || dtype == tensor.BFloat16 {
		b.Failf("Adam needs more precision than %v has; make the variable float32, and cast it where it is used",
			v.Value)
	}
}

// power gives beta to the power of the step's number, and moves it on for the next.
func (s *step) power(name string, beta float64) *graph.Node {
	if !(beta >= 0 && beta < 1) {
		s.b.Failf("%s must be at least 0 and below 1, not %v", name, beta)
	}
	dtype := tensor.Float32
	if slices.ContainsFunc(s.gradients, func(g gradient) bool { return g.value.DType() == tensor.Float64 }) {
		dtype = tensor.Float64
	}
	start := s.b.Const(beta, dtype)
	power := s.slot(s.gradients[0].variable, name+"_power", start)
	// This is power *= beta in place. An assignment would make each graph that runs the step adopt the variable.
	loss := s.b.Const(1-start.Constant().Float(0), dtype)
	s.write("ResourceApplyGradientDescent", power, loss, power.Value)
	return power.Value
}
