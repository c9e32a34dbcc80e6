package lite

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/quant"
)

// averaging wraps a formula whose results lie among its first input's elements. On integers it runs in
// float32, and rounds halves away from zero as the kernels do, since a mean of few integers often is one.
func averaging(f formula) formula {
	return func(o *op) *graph.Node {
		if o.in(0).DType().IsFloat() {
			return o.activate(f(o))
		}
		floats := *o
		floats.inputs = slices.Clone(o.inputs)
		floats.inputs[0] = o.cast(o.in(0), tensor.Float32)
		y := f(&floats)
		q := o.out().Quantization
		if q == nil {
			q = &quant.Params{DType: o.in(0).DType(), Scale: []float32{1}, ZeroPoint: []int64{0}}
		}
		const pastHalf = 1 + 1.0/(1<<22) // two of float32's last places
		return o.saturate(o.Op("Rint", o.Op("Mul", y, pastHalf)), q)
	}
}

func averagePool(o *op) *graph.Node {
	return ops.AvgPool2D(o.Builder, o.in(0), o.perAxis("filter", "h", "w"), o.window())
}

func maxPool(o *op) *graph.Node {
	return ops.MaxPool2D(o.Builder, o.in(0), o.perAxis("filter", "h", "w"), o.window())
}

func l2Pool(o *op) *graph.Node {
	return o.Op("Sqrt", ops.AvgPool2D(o.Builder, o.Op("Square", o.in(0)), o.perAxis("filter", "h", "w"), o.window()))
}

func resizeBilinear(o *op) *graph.Node {
	if dtype := o.out().DType; dtype == tensor.Int8 || dtype == tensor.Int16 {
		return resizeInFixedPoint(o)
	}
	return o.Op("ResizeBilinear", o.in(0), o.in(1), o.attrs("align_corners", "half_pixel_centers"))
}

// resizeInFixedPoint works out its coordinates in 1024ths of a pixel, as the kernels for signed integers do.
// In a large image they drift by many steps.
func resizeInFixedPoint(o *op) *graph.Node {
	const one = 1 << 10
	x := o.in(0)
	for _, axis := range []int{1, 2} {
		have, want := o.Op("GatherV2", o.Op("Shape", x), axis, 0), o.Op("GatherV2", o.in(1), axis-1, 0)
		span, parts := have, want
		if o.Options.Bool("align_corners") {
			span, parts = o.Op("Sub", have, 1), o.Op("Maximum", o.Op("Sub", want, 1), 1)
		}
		stride := o.Op("FloorDiv", o.Op("AddV2", o.Op("Mul", span, one), o.Op("FloorDiv", parts, 2)), parts)
		places := o.Op("Mul", o.Op("Range", 0, want, 1), stride)
		if o.Options.Bool("half_pixel_centers") {
			places = o.Op("Maximum", o.Op("AddV2", places, o.Op("Sub", o.Op("FloorDiv", stride, 2), one/2)), 0)
		}
		pixels := func(places *graph.Node) *graph.Node {
			return o.Op("GatherV2", x, o.Op("Minimum", o.Op("FloorDiv", places, one), o.Op("Sub", have, 1)), axis)
		}
		before, after := pixels(places), pixels(o.Op("AddV2", places, one-1))
		along := o.Op("RealDiv", o.cast(o.Op("FloorMod", places, one), tensor.Float32), one)
		along = o.Op("Reshape", along, []int{-1, 1, 1}[:4-axis])
		x = o.Op("AddV2", before, o.Op("Mul", o.Op("Sub", after, before), along))
	}
	return x
}
