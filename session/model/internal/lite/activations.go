package lite

import (
	"math"

	"github.com/tfrepl/tfrepl/session/graph"
)

// The numbers of ActivationFunctionType.
const (
	noActivation = iota
	relu
	reluMinus1To1
	relu6
	tanh
)

// activationBounds gives the range that the operator's fused activation clips to.
func (o *op) activationBounds() (low, high float64) {
	switch code := o.Options.Int("activation"); code {
	case noActivation:
	case relu:
		return 0, math.Inf(1)
	case reluMinus1To1:
		return -1, 1
	case relu6:
		return 0, 6
	default:
		o.Failf("its fused activation, number %d, is not supported", code)
	}
	return math.Inf(-1), math.Inf(1)
}

// activate applies the operator's fused activation to real values.
func (o *op) activate(x *graph.Node) *graph.Node {
	o.activationBounds()
	return o.activateBy(o.Options.Int("activation"), x)
}

func (o *op) activateBy(code int, x *graph.Node) *graph.Node {
	switch code {
	case noActivation:
	case relu:
		return o.Op("Relu", x)
	case reluMinus1To1:
		return o.clip(x, -1, 1)
	case relu6:
		return o.Op("Relu6", x)
	case tanh:
		return o.Op("Tanh", x)
	default:
		o.Failf("its activation, number %d, is not supported", code)
	}
	return x
}

// clip has a gradient, which ClipByValue lacks.
func (o *op) clip(x *graph.Node, low, high float64) *graph.Node {
	return o.Op("Minimum", o.Op("Maximum", x, low), high)
}

func clipTo(low, high float64) formula {
	return func(o *op) *graph.Node { return o.clip(o.in(0), low, high) }
}

func parametricRelu(o *op) *graph.Node {
	x := o.in(0)
	return o.Op("SelectV2", o.Op("GreaterEqual", x, 0), x, o.Op("Mul", x, o.in(1)))
}

func gelu(o *op) *graph.Node {
	x := o.in(0)
	half := o.Op("Mul", x, 0.5)
	if !o.Options.Bool("approximate") {
		return o.Op("Mul", half, o.Op("Erfc", o.Op("Mul", x, -1/math.Sqrt2)))
	}
	cubic := o.Op("Mul", x, o.Op("AddV2", o.Op("Mul", o.Op("Square", x), 0.044715), 1))
	return o.Op("Mul", half, o.Op("AddV2", o.Op("Tanh", o.Op("Mul", cubic, math.Sqrt(2/math.Pi))), 1))
}

func hardSwish(o *op) *graph.Node {
	x := o.in(0)
	return o.Op("Mul", o.Op("Mul", x, o.Op("Relu6", o.Op("AddV2", x, 3))), 1.0/6)
}

func softmax(o *op) *graph.Node {
	x := o.in(0)
	if beta := o.Options.Float("beta"); beta != 1 {
		x = o.Op("Mul", x, beta)
	}
	return o.Op("Softmax", x)
}

func l2Normalization(o *op) *graph.Node {
	const leastNorm = 1e-6
	x := o.in(0)
	norm := o.Op("Sqrt", o.Op("Sum", o.Op("Square", x), -1, graph.Attrs{"keep_dims": true}))
	return o.Op("RealDiv", x, o.Op("Maximum", norm, leastNorm))
}
