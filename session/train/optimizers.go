package train

import (
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

// SGD is gradient descent, with the arithmetic of TensorFlow's GradientDescentOptimizer and MomentumOptimizer.
type SGD struct {
	LearningRate any // a number, or a node that gives one
	Momentum     any // likewise; nil for none
}

func (o SGD) updates(s *step) (updates []*session.Node) {
	for i, v := range s.variables {
		rate := s.scalar("lr", o.LearningRate, v)
		if o.Momentum == nil {
			updates = append(updates, s.apply("ResourceApplyGradientDescent", v, rate, s.gradients[i]))
			continue
		}
		momentum := s.scalar("momentum", o.Momentum, v)
		updates = append(updates, s.apply("ResourceApplyMomentum", v, s.zeroSlot(v, "Momentum"), rate, s.gradients[i], momentum))
	}
	return updates
}

// Adam has the arithmetic of TensorFlow's AdamOptimizer. [NewAdam] gives the usual settings.
type Adam struct {
	LearningRate any // a number, or a node that gives one
	Beta1, Beta2 float64
	Epsilon      float64
}

// NewAdam gives Adam with TensorFlow's defaults for all but the learning rate.
func NewAdam(learningRate any) Adam {
	return Adam{LearningRate: learningRate, Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-8}
}

func (o Adam) updates(s *step) []*session.Node {
	if o.Epsilon <= 0 {
		s.b.Failf("epsilon must be above 0, not %v", o.Epsilon)
	}
	for _, v := range s.variables {
		checkPrecision(s.b, v)
	}
	power1, decay1 := s.power("beta1", o.Beta1)
	power2, decay2 := s.power("beta2", o.Beta2)
	updates := []*session.Node{decay1, decay2}
	for i, v := range s.variables {
		rate := s.scalar("lr", o.LearningRate, v)
		updates = append(updates, s.apply("ResourceApplyAdam", v, s.zeroSlot(v, "Adam"), s.zeroSlot(v, "Adam"),
			s.scalar("beta1_power", power1, v), s.scalar("beta2_power", power2, v), rate,
			s.scalar("beta1", o.Beta1, v), s.scalar("beta2", o.Beta2, v), s.scalar("epsilon", o.Epsilon, v), s.gradients[i]))
	}
	return updates
}

// checkPrecision refuses a variable that the kernel would fill with NaN, or never move:
// it squares gradients, and holds the betas, in the variable's own dtype.
func checkPrecision(b *session.Builder, v *session.Variable) {
	if dtype := v.Value.DType(); dtype == tensor.Float16 || dtype == tensor.BFloat16 {
		b.Failf("Adam needs more precision than %v has; make the variable float32, and cast it where it is used", v.Value)
	}
}

// power gives beta to the power of the step's number, and the op that moves it on to the next.
func (s *step) power(name string, beta float64) (value, update *session.Node) {
	if !(beta >= 0 && beta < 1) {
		s.b.Failf("%s must be at least 0 and below 1, not %v", name, beta)
	}
	dtype := tensor.Float32
	if slices.ContainsFunc(s.variables, func(v *session.Variable) bool { return v.Value.DType() == tensor.Float64 }) {
		dtype = tensor.Float64
	}
	start := s.b.Const(beta, dtype)
	power := s.slot(s.variables[0], name+"_power", start)
	// This is power *= beta in place. An assignment would make each graph that runs the step adopt the variable.
	loss := s.b.Const(1-start.Constant().Float(0), dtype)
	return power.Value, s.apply("ResourceApplyGradientDescent", power, loss, power.Value)
}
