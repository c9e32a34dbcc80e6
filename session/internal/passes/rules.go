package passes

import (
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/work"
)

// fusionRule is some ops that one of oneDNN's kernels can compute.
//
// [fuser.apply] sees to what all rules share: the pattern's ops are float32 with known shapes, and nothing
// else reads what they make. The test of near misses builds its graphs from the patterns.
type fusionRule struct {
	name string
	// follows lists the kernels whose result the pattern's subject must be. With none, the rule starts a fusion.
	follows []string
	pattern pattern
	// take adds a match to the fusion, or reports that it does not suit.
	take func(f *fuser, u *fusion, m match) bool
}

const (
	conv2D    = "Conv2D"
	conv3D    = "Conv3D"
	depthwise = "DepthwiseConv2dNative"
	matMul    = "MatMul"
)

var (
	convolutions = []string{conv2D, depthwise}
	products     = []string{matMul}
	allKernels   = []string{conv2D, depthwise, matMul}
	batchNorms   = []string{"FusedBatchNormV3", "FusedBatchNormV2", "FusedBatchNorm"}
)

// fusionRules are tried in order on each op, and the first that suits it is taken.
var fusionRules = func() []fusionRule {
	x := subject
	half := times(number(0.5), x)
	ramp := apply("Relu6", plus(x, number(3)))
	return []fusionRule{
		{"padded convolution", nil, applyAny(convolutions, apply("Pad", x, anything), anything), takePaddedKernel},
		{"convolution", nil, applyAny(convolutions, x, anything), takeKernel},
		{"matrix product", nil, apply(matMul, x, anything), takeKernel},
		{"reshape", products, apply("Reshape", x, anything), takeReshape},

		{"bias", allKernels, apply("BiasAdd", x, perChannel), takeShift},
		{"shift", allKernels, plus(x, perChannel), takeShift},
		{"scale", convolutions, times(x, perChannel), takeScale},
		{
			"batch norm",
			convolutions,
			applyAny(batchNorms, x, perChannel, perChannel, perChannel, perChannel),
			takeBatchNorm,
		},

		{"relu6", convolutions, apply("Relu6", x), activation("Relu6")},
		{"swish", convolutions, times(x, apply("Sigmoid", x)), activation(swish)},
		{"swish with beta", convolutions, times(x, apply("Sigmoid", times(number(1), x))), activation(swish)},
		{"hard swish", convolutions, times(x, apply("RealDiv", ramp, number(6))), activation(hardSwish)},
		{"hard swish by product", convolutions, times(x, times(ramp, number(1.0/6))), activation(hardSwish)},
		{"gelu by erfc", products, times(half, apply("Erfc", times(apply("Neg", x), number(math.Sqrt2/2)))), takeGELU},
		{
			"gelu by erf",
			products,
			times(half, plus(number(1), apply("Erf", apply("RealDiv", x, number(math.Sqrt2))))),
			takeGELU,
		},
	}
}()

const (
	swish     = "_MklSwish"
	hardSwish = "_FusedHardSwish"
)

func takeKernel(_ *fuser, u *fusion, m match) bool {
	op := m.root()
	*u = fusion{head: op, input: m.subject, filter: op.Inputs()[1]}
	return suitsOneDNN(op)
}

// takePaddedKernel is for a Pad that does just what the convolution's own SAME would.
func takePaddedKernel(f *fuser, u *fusion, m match) bool {
	op, paddings := m.root(), m.operands[0].Constant()
	if !takeKernel(f, u, m) || op.StringAttr("padding") != "VALID" || isDilated(op) || paddings == nil {
		return false
	}
	for axis, size := range m.subject.Shape() {
		var total int
		if axis == 1 || axis == 2 {
			stride, window := op.IntsAttr("strides")[axis], u.filter.Shape()[axis-1]
			total = max((size-1)/stride*stride+window-size, 0)
		}
		if paddings.Int(2*axis) != int64(total/2) || paddings.Int(2*axis+1) != int64(total-total/2) {
			return false
		}
	}
	u.padsItself = true
	return true
}

func takeReshape(_ *fuser, u *fusion, m match) bool {
	return u.activation == "" && m.operands[0].Constant() != nil && lastSize(m.subject) == lastSize(m.root().Node())
}

// takeShift never adds two shifts together, which could cancel where they did not as written.
func takeShift(_ *fuser, u *fusion, m match) bool {
	if u.activation != "" || u.endsInShift() || m.root().StringAttr("data_format") == "NCHW" {
		return false
	}
	u.add(step{shiftStep, m.root(), m.operands})
	return true
}

func takeScale(f *fuser, u *fusion, m match) bool {
	if !f.canScale(u, m) {
		return false
	}
	u.add(step{scaleStep, m.root(), m.operands})
	return true
}

func takeBatchNorm(f *fuser, u *fusion, m match) bool {
	isVector := func(n *graph.Node) bool { return len(n.Shape()) == 1 }
	if !isBatchNormAtRest(m.root()) || !f.canScale(u, m) || !all(m.operands, isVector) {
		return false
	}
	u.add(step{batchNormStep, m.root(), m.operands})
	return true
}

// canScale wants operands that need no feed, so that the filter need not be scaled anew in each run.
// A filter that is much larger than the result would cost more to copy than the scaling that it saves.
func (f *fuser) canScale(u *fusion, m match) bool {
	isWorthCopying := u.filter.Shape().Len() <= 8*m.subject.Shape().Len()
	return isWorthCopying && u.activation == "" && !u.scales() && all(m.operands, f.isSteady)
}

func isBatchNormAtRest(op *graph.Op) bool {
	return slices.Contains(batchNorms, op.Type()) && !op.BoolAttr("is_training") &&
		op.StringAttr("data_format") == "NHWC"
}

// activation takes oneDNN's name for one. Its kernels apply it only after a bias.
func activation(name string) func(*fuser, *fusion, match) bool {
	return func(_ *fuser, u *fusion, _ match) bool {
		suits := u.activation == "" && u.shifts()
		u.activation = name
		return suits
	}
}

// takeGELU wants a sum to follow. Far below zero, oneDNN's result is right only beside larger terms.
func takeGELU(f *fuser, u *fusion, m match) bool {
	return f.isOnlySummed(m.root().Node()) && activation("GeluExact")(f, u, m)
}

// isOnlySummed reports whether n is read only by products and convolutions.
func (f *fuser) isOnlySummed(n *graph.Node) bool {
	return all(f.users[n], func(user *graph.Op) bool {
		if user != nil && user.Type() == "Reshape" {
			return f.isOnlySummed(user.Node())
		}
		return user != nil && work.Is(user, opinfo.Product|opinfo.Convolution)
	})
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}
