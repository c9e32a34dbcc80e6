package lite

import (
	"math"
	"sync"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/quant"
)

// TFLite's int16 kernels interpolate in small tables, and can be hundreds of steps from the true function.
// That is a real cause of lost accuracy, so these do the same.

// orInt16 uses special for an op whose first input is quantised to int16.
func orInt16(usual translation, special formula) translation {
	return func(o *op) []*graph.Node {
		if o.in(0).DType() != tensor.Int16 || o.quantization(0) == nil || o.out().Quantization == nil {
			return usual(o)
		}
		return []*graph.Node{special(o)}
	}
}

const int16Count = 1 << 16

// tabulate gives f for every int16, from the least.
func tabulate(f func(stored int) float64) *tensor.Tensor {
	values := make([]int16, int16Count)
	for i := range values {
		values[i] = int16(saturate16(f(i + math.MinInt16)))
	}
	return tensor.Vector(values...)
}

func saturate16(x float64) float64 { return min(max(x, math.MinInt16), math.MaxInt16) }

// lookUp takes whole numbers in the range of int16.
func (o *op) lookUp(table *tensor.Tensor, x *graph.Node) *graph.Node {
	return o.Op("GatherV2", table, o.Op("Sub", o.cast(x, tensor.Int32), math.MinInt16), 0)
}

// interpolation tabulates f as the kernels compute it: on straight lines between 513 knots.
func interpolation(f func(float64) float64, in, out *quant.Params) *tensor.Tensor {
	const pieces, width = 512, int16Count / 512
	low, high := in.Range()
	outLow, outHigh := out.Range()
	at := func(knot float64) float64 { return f(low+knot*(high-low)/pieces) * int16Count / (outHigh - outLow) }
	knots := make([]float64, pieces+1)
	for i := range pieces {
		// Each knot is moved by half of the error in the middle of its piece.
		start := math.Round(at(float64(i)))
		middleError := math.Round((start+at(float64(i+1)))/2) - math.Round(at(float64(i)+0.5))
		knots[i] = saturate16(start - math.Round(middleError/2))
	}
	knots[pieces] = saturate16(math.Round(at(pieces)))
	return tabulate(func(stored int) float64 {
		piece, along := (stored-math.MinInt16)/width, (stored-math.MinInt16)%width
		return knots[piece] + math.Floor((knots[piece+1]-knots[piece])*float64(along)/width+0.5)
	})
}

// interpolated is the formula of a function of one int16. Where f is not finite, the result is the nearest that can be stored.
func interpolated(f func(float64) float64) formula {
	return func(o *op) *graph.Node {
		out := o.out().Quantization
		low, high := out.Range()
		finite := func(x float64) float64 {
			if y := f(x); !math.IsInf(y, 0) {
				return y
			}
			return min(max(f(x), low), high)
		}
		return o.lookUp(interpolation(finite, o.quantization(0), out), o.in(0))
	}
}

// sum16 wraps around on overflow, as the kernel does.
func sum16(o *op) *graph.Node {
	if !o.quantization(0).Equal(o.out().Quantization) {
		o.Failf("its int16 input and output have different scales, which TFLite does not allow either")
	}
	return o.apply("Sum", o.attrs("keep_dims")).Node()
}

func logOfPositive(x float64) float64   { return math.Log(max(x, 0)) }
func rsqrtOfPositive(x float64) float64 { return 1 / math.Sqrt(max(x, 0)) }

func tanh16(o *op) *graph.Node {
	const knotsPerUnit, lastKnot, scaleBits = 48, 255, 15
	// The kernel cuts the scale, in thirds of 2^-12, to 15 bits.
	fraction, exponent := math.Frexp(o.quantization(0).Step() * 3)
	scale := math.Ldexp(math.Floor(math.Ldexp(fraction, scaleBits)), exponent-scaleBits) / 3
	knot := func(i float64) float64 { return math.Round(math.Tanh(i/knotsPerUnit) * -math.MinInt16) }
	table := tabulate(func(stored int) float64 {
		position := min(math.Abs(float64(stored))*scale*knotsPerUnit, lastKnot)
		piece, along := math.Modf(math.Round(position*256) / 256)
		value := min(knot(piece)+(knot(piece+1)-knot(piece))*along, math.MaxInt16)
		return math.Copysign(math.Round(value), float64(stored))
	})
	return o.lookUp(table, o.in(0))
}

// softmaxRange is how far below the largest logit the kernel's table of exponentials reaches.
const softmaxRange = 10.0

// softmaxTables have exp(x) from -softmaxRange to 0, and 1/(1+x) from 0 to 1, in steps of 2^-15.
var softmaxTables = sync.OnceValues(func() (exponentials, reciprocals *tensor.Tensor) {
	spanning := func(width float32, zero int64) *quant.Params {
		return &quant.Params{DType: tensor.Int16, Scale: []float32{width / math.MaxUint16}, ZeroPoint: []int64{zero}}
	}
	reciprocal := func(x float64) float64 { return 1 / (1 + x) }
	return interpolation(math.Exp, spanning(softmaxRange, math.MaxInt16), spanning(2, 0)),
		interpolation(reciprocal, spanning(1, math.MinInt16), spanning(2, 0))
})

func softmax16(o *op) *graph.Node {
	exponentials, reciprocals := softmaxTables()
	lookUp := func(table *tensor.Tensor, x *graph.Node) *graph.Node {
		return o.cast(o.lookUp(table, o.clip(o.Op("Rint", x), math.MinInt16, math.MaxInt16)), tensor.Float64)
	}
	alongRows := func(opType string, x *graph.Node) *graph.Node {
		return o.Op(opType, x, -1, graph.Attrs{"keep_dims": true})
	}
	x := o.cast(o.in(0), tensor.Float64)
	stretch := o.quantization(0).Step() * float64(o.Options.Float("beta")) * math.MaxUint16 / softmaxRange
	powers := lookUp(exponentials,
		o.Op("AddV2", o.Op("Mul", o.Op("Sub", x, alongRows("Max", x)), stretch), math.MaxInt16))
	// The sum is split into a power of two and a number from 1 to 2.
	sum := alongRows("Sum", powers)
	unit := o.Op("Pow", 2, o.Op("Floor", o.Op("Mul", o.Op("Log", o.Op("AddV2", sum, 0.5)), math.Log2E)))
	fraction := o.Op("Sub", o.Op("RealDiv", sum, unit), 1)
	reciprocal := lookUp(reciprocals, o.Op("AddV2", o.Op("Mul", fraction, int16Count), math.MinInt16))
	shares := o.Op("Rint", o.Op("Mul", powers, o.Op("RealDiv", reciprocal, unit)))
	return o.cast(o.clip(shares, 0, math.MaxInt16), tensor.Int16)
}
