package lite

import (
	"math"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// A dynamic-range kernel has int8 weights and float inputs, which it quantises as it runs. These functions give
// an input as such a kernel sees it. They follow its arithmetic step by step, because an input that was itself
// dequantised, as an embedding is, often lies exactly between two steps.

// roundToBytes quantises x to 8 bits, over the range that it has along the given axes, and gives the real values.
func (o *op) roundToBytes(x *graph.Node, asymmetric bool, axes ...int) *graph.Node {
	reduce := func(opType string, x *graph.Node) *graph.Node {
		return o.Op(opType, x, axes, graph.Attrs{"keep_dims": true})
	}
	// Rounding has no gradient. Without this, one would come through the scale alone, and be wrong.
	x = o.Op("PreventGradient", x, graph.Attrs{"message": "a dynamic-range op rounds its input"})
	if !asymmetric {
		limit := reduce("Max", o.Op("Abs", x))
		stored := o.roundAway(o.Op("Mul", x, o.Op("DivNoNan", math.MaxInt8, limit)))
		return o.Op("Mul", stored, o.Op("RealDiv", limit, math.MaxInt8))
	}
	low := o.cast(o.Op("Minimum", reduce("Min", x), 0), tensor.Float64)
	high := o.cast(o.Op("Maximum", reduce("Max", x), 0), tensor.Float64)
	exactScale := o.Op("RealDiv", o.Op("Sub", high, low), math.MaxUint8)
	zero := o.cast(o.roundAway(o.Op("Sub", math.MaxInt8, o.Op("DivNoNan", high, exactScale))), tensor.Float32)
	scale := o.cast(exactScale, tensor.Float32)
	stored := o.Op("AddV2", o.roundAway(o.Op("Mul", x, o.Op("DivNoNan", 1, scale))), zero)
	return o.Op("Mul", o.Op("Sub", o.Op("ClipByValue", stored, math.MinInt8, math.MaxInt8), zero), scale)
}

// roundAway rounds halves away from zero.
func (o *op) roundAway(x *graph.Node) *graph.Node {
	return o.Op("Mul", o.Op("Floor", o.Op("AddV2", o.Op("Abs", x), 0.5)), o.Op("Sign", x))
}

func roundImages(o *op, x *graph.Node) *graph.Node { return o.roundToBytes(x, true, 1, 2, 3) }

func (o *op) roundRows(x *graph.Node, axis int) *graph.Node {
	return o.roundToBytes(x, o.Options.Bool("asymmetric_inputs"), axis)
}
