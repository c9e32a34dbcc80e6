package lite

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/quant"
)

// A product is an op that is linear in an input and in its weights, and may add a bias to the last axis.
type product struct {
	input, weights, bias int // positions among the operator's inputs
	// multiply takes float32 weights in the file's layout.
	multiply func(o *op, x, weights *graph.Node) *graph.Node
	// round gives a float input as the dynamic-range kernel sees it, which quantises it as it runs.
	round func(o *op, x *graph.Node) *graph.Node
}

// weighted translates a product in each of its three forms: float, dynamic range and integer.
func weighted(p product) translation {
	return onStored(func(o *op) *graph.Node {
		if o.quantization(p.input) != nil && o.quantization(p.weights) != nil && o.out().Quantization != nil {
			return p.onIntegers(o)
		}
		x := o.real(p.input)
		if o.isDynamicRange(p.input, p.weights) {
			if p.round == nil {
				o.Failf("it has no form for float inputs and quantised weights")
			}
			x = p.round(o, x)
		}
		y := p.multiply(o, x, o.realWeights(p.input, p.weights))
		if o.has(p.bias) {
			y = o.addBias(y, o.real(p.bias))
		}
		return o.store(o.activate(y))
	})
}

func (o *op) addBias(x, bias *graph.Node) *graph.Node {
	if len(x.Shape()) < 2 || len(bias.Shape()) != 1 {
		return o.Op("AddV2", x, bias)
	}
	return o.Op("BiasAdd", x, bias)
}

func (o *op) isDynamicRange(input, weights int) bool {
	return o.in(input).DType().IsFloat() && o.quantization(weights) != nil
}

// realWeights gives the values that weights stand for, in a product with the input.
func (o *op) realWeights(input, weights int) *graph.Node {
	if !o.isDynamicRange(input, weights) {
		return o.real(weights)
	}
	// Dynamic-range kernels read weights as signed and centred, whatever old files say of them.
	stored, q := o.in(weights), *o.quantization(weights)
	if stored.DType() == tensor.Uint8 {
		stored = o.Op("Bitcast", stored, graph.Attrs{"type": tensor.Int8})
	}
	q.ZeroPoint = make([]int64, len(q.Scale))
	return Dequantize(o.Builder, stored, &q)
}

// onIntegers moves every scale into the weights and the bias, where a run computes it once. The product then
// comes out in the output's steps.
func (p product) onIntegers(o *op) *graph.Node {
	in, weights, out := o.quantization(p.input), o.quantization(p.weights), o.out().Quantization
	if in.PerChannel() || out.PerChannel() {
		o.Failf("its input and output must have one scale each")
	}
	scaled := *weights
	scaled.Scale = make([]float32, len(weights.Scale))
	for i, scale := range weights.Scale {
		scaled.Scale[i] = float32(float64(in.Scale[0]) * float64(scale) / float64(out.Scale[0]))
	}
	y := p.multiply(o, steps(o.Builder, o.in(p.input), in), Dequantize(o.Builder, o.in(p.weights), &scaled))
	zero := float32(out.ZeroPoint[0])
	if o.has(p.bias) {
		// The kernels add the bias to their sums as it is, so its scale is theirs, whatever the file says.
		bias := o.Op("Mul", o.cast(o.in(p.bias), tensor.Float32), tensor.Vector(scaled.Scale...))
		y = o.addBias(y, o.Op("AddV2", bias, zero))
	} else if zero != 0 {
		y = o.Op("AddV2", y, zero)
	}
	return o.saturate(o.Op("Rint", y), out)
}

// saturate stores whole numbers, clipped to the operator's fused activation and to what q can hold.
func (o *op) saturate(whole *graph.Node, q *quant.Params) *graph.Node {
	low, high := o.activationBounds()
	return clipAndCast(o.Builder, whole, q, low, high)
}

func (o *op) padding() string {
	if o.Options.Int("padding") == 0 {
		return "SAME"
	}
	return "VALID"
}

// perAxis gives the options whose names have this prefix, for each of the named axes.
func (o *op) perAxis(prefix string, axes ...string) []int {
	values := make([]int, len(axes))
	for i, axis := range axes {
		values[i] = o.Options.Int(prefix + "_" + axis)
	}
	return values
}

func (o *op) window() ops.Window {
	w := ops.Window{Strides: o.perAxis("stride", "h", "w"), Padding: o.padding()}
	if o.Options["dilation_h"] != nil {
		w.Dilations = o.perAxis("dilation", "h", "w")
	}
	return w
}

var convolution = product{
	input: 0, weights: 1, bias: 2,
	multiply: func(o *op, x, weights *graph.Node) *graph.Node {
		return ops.Conv2D(o.Builder, x, o.Op("Transpose", weights, []int{1, 2, 3, 0}), o.window())
	},
	round: func(o *op, x *graph.Node) *graph.Node {
		scales := o.quantization(1).Scale
		isPerChannel := slices.Min(scales) != slices.Max(scales)
		return o.roundToBytes(x, isPerChannel, 1, 2, 3)
	},
}

var depthwiseConvolution = product{
	input: 0, weights: 1, bias: 2,
	multiply: func(o *op, x, weights *graph.Node) *graph.Node {
		sizes, w := o.sizes(1, 4), o.window()
		channels := tensor.Unknown
		if shape := o.FixedShape(x); len(shape) == 4 {
			channels = shape[3]
		}
		if stated := o.Inputs[0].Shape; channels == tensor.Unknown && len(stated) == 4 {
			channels = stated[3]
		}
		isStrided, isDilated := slices.Max(w.Strides) > 1, o.Options.Int("dilation_h")*o.Options.Int("dilation_w") > 1
		if channels <= 0 || w.Strides[0] != w.Strides[1] || isStrided && isDilated {
			// TensorFlow's depthwise op cannot do these. A convolution with a group for each channel is the same, and slower.
			return ops.Conv2D(o.Builder, x, o.Op("Reshape", weights, []int{sizes[1], sizes[2], 1, sizes[3]}), w)
		}
		filters := o.Op("Reshape", weights, []int{sizes[1], sizes[2], channels, sizes[3] / channels})
		return ops.DepthwiseConv2D(o.Builder, x, filters, w)
	},
	round: roundImages,
}

var transposedConvolution = product{
	input: 2, weights: 1, bias: 3,
	multiply: func(o *op, x, weights *graph.Node) *graph.Node {
		return ops.Conv2DTranspose(o.Builder, x, o.Op("Transpose", weights, []int{1, 2, 0, 3}), o.in(0), o.window())
	},
	round: roundImages,
}

func (o *op) window3D() graph.Attrs {
	strides := slices.Concat([]int{1}, o.perAxis("stride", "d", "h", "w"), []int{1})
	return graph.Attrs{"strides": strides, "padding": o.padding()}
}

// dilate3D puts zeros between the taps of the weights, since not all of TensorFlow's kernels take dilations.
func (o *op) dilate3D(weights *graph.Node) *graph.Node {
	for axis, rate := range o.perAxis("dilation", "d", "h", "w") {
		if rate == 1 {
			continue
		}
		taps := o.sizes(1, 5)[axis]
		places := o.Op("Range", 0, (taps-1)*rate+1, 1)
		isTap := o.Op("Equal", o.Op("FloorMod", places, rate), 0)
		isTap = o.Op("Reshape", isTap, []int{-1, 1, 1, 1, 1}[:5-axis])
		weights = o.Op("SelectV2", isTap, o.Op("GatherV2", weights, o.Op("FloorDiv", places, rate), axis), 0)
	}
	return weights
}

var convolution3D = product{
	input: 0, weights: 1, bias: 2,
	multiply: func(o *op, x, weights *graph.Node) *graph.Node {
		return o.Op("Conv3D", x, o.dilate3D(weights), o.window3D())
	},
}

var transposedConvolution3D = product{
	input: 2, weights: 1, bias: 3,
	multiply: func(o *op, x, weights *graph.Node) *graph.Node {
		return o.Op("Conv3DBackpropInputV2", o.in(0), o.dilate3D(weights), x, o.window3D())
	},
}

var fullyConnected = product{
	input: 0, weights: 1, bias: 2,
	multiply: func(o *op, x, weights *graph.Node) *graph.Node {
		if o.Options.Int("weights_format") != 0 {
			o.Failf("its weights are shuffled, which is not supported")
		}
		x = o.asRows(x)
		switch len(x.Shape()) {
		case 1:
			return o.Op("Sum", o.Op("Mul", weights, x), 1)
		case 2:
			return o.Op("MatMul", x, weights, graph.Attrs{"transpose_b": true})
		}
		return o.Op("BatchMatMulV2", x, weights, graph.Attrs{"adj_y": true})
	},
	round: func(o *op, x *graph.Node) *graph.Node { return o.roundRows(o.asRows(x), -1) },
}

// asRows gives the input of FULLY_CONNECTED with its last axis as long as the weights'.
func (o *op) asRows(x *graph.Node) *graph.Node {
	width, shape := o.sizes(1, 2)[1], o.FixedShape(x)
	if o.Options.Bool("keep_num_dims") || len(shape) == 2 && shape[1] == width {
		return x
	}
	return o.Op("Reshape", x, []int{-1, width})
}

var batchProduct = product{
	input: 0, weights: 1, bias: 2,
	multiply: func(o *op, x, y *graph.Node) *graph.Node {
		return o.Op("BatchMatMulV2", x, y, o.attrs("adj_x", "adj_y"))
	},
	round: func(o *op, x *graph.Node) *graph.Node {
		if o.Options.Bool("adj_x") {
			return o.roundRows(x, -2)
		}
		return o.roundRows(x, -1)
	},
}
