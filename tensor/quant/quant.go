// Package quant maps between real numbers and the integers that a quantised tensor stores:
//
//	real = (stored - zero point) * scale
//
// It computes in float32 and rounds ties to even, as the nodes that do the same in a graph do.
package quant

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/tensor"
)

// Params say what the integers of a tensor stand for. They must not be modified.
type Params struct {
	DType tensor.DType // of the stored integers
	// Scale and ZeroPoint have one element for the whole tensor, or one for each index of Axis.
	Scale     []float32
	ZeroPoint []int64
	Axis      int
}

// PerChannel reports whether each index of Axis has a scale of its own, as weights often do.
func (p *Params) PerChannel() bool { return len(p.Scale) > 1 }

// Equal reports whether the same integers mean the same under both. Either may be nil.
func (p *Params) Equal(other *Params) bool {
	if p == nil || other == nil {
		return p == other
	}
	return p.DType == other.DType && p.Axis == other.Axis &&
		slices.Equal(p.Scale, other.Scale) && slices.Equal(p.ZeroPoint, other.ZeroPoint)
}

// Limits gives the least and the greatest integer that can be stored.
func (p *Params) Limits() (least, greatest int64) {
	bits := 8 * p.DType.Size()
	if p.DType.IsUnsigned() {
		return 0, 1<<min(bits, 63) - 1
	}
	return -1 << (bits - 1), 1<<(bits-1) - 1
}

// Range gives the least and the greatest real value that can be stored, in any channel.
func (p *Params) Range() (low, high float64) {
	least, greatest := p.Limits()
	low, high = math.Inf(1), math.Inf(-1)
	for i, scale := range p.Scale {
		zero := float64(p.ZeroPoint[i])
		low = min(low, (float64(least)-zero)*float64(scale))
		high = max(high, (float64(greatest)-zero)*float64(scale))
	}
	return low, high
}

// Step is the distance between neighbouring real values, in the channel where it is widest.
func (p *Params) Step() float64 { return float64(slices.Max(p.Scale)) }

// ErrNaN is the error of quantising a NaN.
var ErrNaN = errors.New("a NaN cannot be quantised")

// Quantize gives the integers that are nearest to the values of t. Values outside [Params.Range] are clipped.
func (p *Params) Quantize(t *tensor.Tensor) (*tensor.Tensor, error) {
	channelOf, err := p.channels(t.Shape())
	if err != nil {
		return nil, err
	}
	least, greatest := p.Limits()
	size := p.DType.Size()
	return tensor.Fill(p.DType, t.Shape(), func(data []byte) error {
		for start, values := range t.Floats(0, t.Len()) {
			for i, value := range values {
				if math.IsNaN(value) {
					return fmt.Errorf("%w: there is one at %v", ErrNaN, t.Shape().Index(start+i))
				}
				channel := channelOf(start + i)
				steps := math.RoundToEven(float64(float32(value)/p.Scale[channel])) + float64(p.ZeroPoint[channel])
				stored := greatest
				if steps < float64(greatest) {
					stored = int64(max(steps, float64(least)))
				}
				for b := range size {
					data[(start+i)*size+b] = byte(stored >> (8 * b))
				}
			}
		}
		return nil
	})
}

// Dequantize gives the float32 values that the integers of t stand for.
func (p *Params) Dequantize(t *tensor.Tensor) (*tensor.Tensor, error) {
	channelOf, err := p.channels(t.Shape())
	if err != nil {
		return nil, err
	}
	reals := make([]float32, t.Len())
	for start, values := range t.Floats(0, t.Len()) {
		for i, value := range values {
			channel := channelOf(start + i)
			reals[start+i] = float32(value-float64(p.ZeroPoint[channel])) * p.Scale[channel]
		}
	}
	return tensor.Of(t.Shape(), reals), nil
}

// channels gives the function from an element's offset to the index of its scale.
func (p *Params) channels(shape tensor.Shape) (func(offset int) int, error) {
	if !p.PerChannel() {
		return func(int) int { return 0 }, nil
	}
	if p.Axis >= len(shape) || shape[p.Axis] != len(p.Scale) {
		return nil, fmt.Errorf("the shape %v does not have %d channels on axis %d", shape, len(p.Scale), p.Axis)
	}
	stride := shape[p.Axis+1:].Len()
	return func(offset int) int { return offset / stride % len(p.Scale) }, nil
}
