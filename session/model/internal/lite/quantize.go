package lite

import (
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/quant"
)

// Dequantize gives the float32 values that stored integers stand for.
func Dequantize(b *graph.Builder, stored *graph.Node, q *quant.Params) *graph.Node {
	return b.Op("Mul", steps(b, stored, q), alongAxis(q.Scale, q, stored))
}

// steps gives, as float32, how far stored integers are from their zero point.
func steps(b *graph.Builder, stored *graph.Node, q *quant.Params) *graph.Node {
	x := cast(b, stored, tensor.Float32)
	if isSymmetric(q) {
		return x
	}
	return b.Op("Sub", x, alongAxis(zeroPoints(q), q, x))
}

// Quantize gives the integers that are nearest to real values, clipped to what can be stored.
func Quantize(b *graph.Builder, values *graph.Node, q *quant.Params) *graph.Node {
	x := b.Op("Rint", b.Op("RealDiv", cast(b, values, tensor.Float32), alongAxis(q.Scale, q, values)))
	if !isSymmetric(q) {
		x = b.Op("AddV2", x, alongAxis(zeroPoints(q), q, x))
	}
	return clipAndCast(b, x, q, math.Inf(-1), math.Inf(1))
}

// clipAndCast stores whole numbers, clipped to what q can hold and to the real values low and high.
func clipAndCast(b *graph.Builder, whole *graph.Node, q *quant.Params, low, high float64) *graph.Node {
	least, greatest := q.Limits()
	stored := func(value float64) float32 {
		steps := math.Round(float64(float32(value)/q.Scale[0])) + float64(q.ZeroPoint[0])
		return float32(min(max(steps, float64(least)), float64(greatest)))
	}
	top := stored(high)
	if top >= math.MaxInt32 { // float32 has rounded the limit up, to a number that overflows
		top = math.Nextafter32(top, 0)
	}
	return cast(b, b.Op("ClipByValue", whole, stored(low), top), q.DType)
}

func isSymmetric(q *quant.Params) bool {
	return !slices.ContainsFunc(q.ZeroPoint, func(zero int64) bool { return zero != 0 })
}

func zeroPoints(q *quant.Params) []float32 {
	zeros := make([]float32, len(q.ZeroPoint))
	for i, zero := range q.ZeroPoint {
		zeros[i] = float32(zero)
	}
	return zeros
}

// alongAxis shapes a value for each channel so that it broadcasts against x.
func alongAxis(values []float32, q *quant.Params, x *graph.Node) *tensor.Tensor {
	if !q.PerChannel() {
		return tensor.Scalar(values[0])
	}
	shape := slices.Repeat(tensor.Shape{1}, max(len(x.Shape())-q.Axis, 1))
	shape[0] = len(values)
	return tensor.Of(shape, values)
}

func cast(b *graph.Builder, x *graph.Node, dtype tensor.DType) *graph.Node {
	if x.DType() == dtype {
		return x
	}
	return b.Op("Cast", x, graph.Attrs{"DstT": dtype})
}
