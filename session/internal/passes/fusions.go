package passes

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// extend gives the fusion whose next step op is.
func (f *fuser) extend(b *graph.Builder, old, op *graph.Op) (fusion, bool) {
	if name, before := f.activationEndingAt(old); before != nil {
		// Every such pattern ends in an op that reads the value before it, or a multiple of that.
		inner, found := f.fusions[unscaled(op.Inputs()[0])]
		if !found && len(op.Inputs()) > 1 {
			inner, found = f.fusions[unscaled(op.Inputs()[1])]
		}
		if found && f.speculates && inner.activation == "" && inner.bias != nil &&
			slices.Contains(activationsOf[inner.op.Type()], name) {
			inner.activation = name
			return inner, true
		}
	}
	if isBatchNormAtRest(op) {
		return f.extendByBatchNorm(b, old, op)
	}
	for i, input := range op.Inputs() {
		inner, found := f.fusions[input]
		if !found || len(f.users[old.Inputs()[i]]) != 1 || inner.activation != "" ||
			kernelsFor[inner.op.Type()].fused == "" ||
			len(op.Inputs()) != 2 {
			continue
		}
		isConvolution, shape := work.Is(inner.op, opinfo.Convolution), input.Shape()
		channels := shape[len(shape)-1]
		if op.Type() == "Reshape" && !isConvolution && lastSize(op.Node()) == channels {
			return inner, true
		}
		other := op.Inputs()[1-i]
		if !op.Node().Shape().Equal(shape) || other.Shape().Len() != channels || lastSize(other) != channels {
			continue
		}
		vector := func() *graph.Node {
			if len(other.Shape()) == 1 {
				return other
			}
			return b.Op("Reshape", other, []int{channels})
		}
		switch isSum := op.Type() == "AddV2" || op.Type() == "Add" || op.Type() == "BiasAdd" && op.StringAttr("data_format") == "NHWC"; {
		case isSum && inner.bias == nil:
			inner.bias = vector()
			return inner, true
		case isSum && inner.scale != nil:
			inner.bias = b.Op("AddV2", inner.bias, vector())
			return inner, true
		case op.Type() == "Mul" && inner.scale == nil && isConvolution && f.speculates && f.isSteady(other):
			if inner.scale = vector(); inner.bias != nil {
				inner.bias = b.Op("Mul", inner.bias, inner.scale)
			}
			return inner, true
		}
	}
	return fusion{}, false
}

func isBatchNormAtRest(op *graph.Op) bool {
	return strings.HasPrefix(op.Type(), "FusedBatchNorm") && len(op.Inputs()) == 5 &&
		!strings.Contains(op.Type(), "Grad") &&
		!op.BoolAttr("is_training") &&
		op.StringAttr("data_format") == "NHWC"
}

func (f *fuser) extendByBatchNorm(b *graph.Builder, old, op *graph.Op) (fusion, bool) {
	in := op.Inputs()
	inner, found := f.fusions[in[0]]
	if !found || !f.speculates || !work.Is(inner.op, opinfo.Convolution) || inner.scale != nil ||
		inner.activation != "" ||
		len(f.users[old.Inputs()[0]]) != 1 ||
		slices.ContainsFunc(old.Outputs()[1:], func(n *graph.Node) bool { return len(f.users[n]) > 0 }) ||
		slices.ContainsFunc(in[1:], func(n *graph.Node) bool { return !n.Shape().Equal(in[0].Shape()[3:]) || !f.isSteady(n) }) {
		return fusion{}, false
	}
	gain, offset, shift, variance := in[1], in[2], b.Op("Neg", in[3]), in[4]
	if inner.bias != nil {
		shift = b.Op("AddV2", inner.bias, shift)
	}
	inner.scale = b.Op("Mul", b.Op("Rsqrt", b.Op("AddV2", variance, op.FloatAttr("epsilon"))), gain)
	inner.bias = b.Op("AddV2", b.Op("Mul", shift, inner.scale), offset)
	return inner, true
}

// beforeSamePadding gives the image of a convolution before a Pad that does what its own SAME would, or nil.
func beforeSamePadding(op *graph.Op) *graph.Node {
	image := operand(op.Inputs()[0], "Pad")
	if image == nil || op.StringAttr("padding") != "VALID" || slices.Max(op.IntsAttr("dilations")) > 1 ||
		!isFree(op.Inputs()[0].Op()) {
		return nil
	}
	paddings := op.Inputs()[0].Op().Inputs()[1].Constant()
	if paddings == nil || image.Shape().Len() <= 0 {
		return nil
	}
	for axis, size := range image.Shape() {
		var total int
		if stride := op.IntsAttr("strides")[axis]; axis == 1 || axis == 2 {
			total = max((size-1)/stride*stride+op.Inputs()[1].Shape()[axis-1]-size, 0)
		}
		if paddings.Int(2*axis) != int64(total/2) || paddings.Int(2*axis+1) != int64(total-total/2) {
			return nil
		}
	}
	return image
}

var activationsOf = map[string][]string{
	"Conv2D":                {"Relu6", "_MklSwish"},
	"DepthwiseConv2dNative": {"Relu6", "_MklSwish"},
	"MatMul":                {"GeluExact"},
}

func lastSize(n *graph.Node) int {
	if shape := n.Shape(); len(shape) > 0 {
		return shape[len(shape)-1]
	}
	return tensor.Unknown
}

// isSteady reports whether n needs no feed, so that folding it into a filter is work that can be kept.
func (f *fuser) isSteady(n *graph.Node) bool {
	return !slices.ContainsFunc(
		graph.Needed(one(n), nil),
		func(op *graph.Op) bool { return work.Is(op, opinfo.Placeholder) },
	)
}
