// Package stats summarises a tensor in one pass, on every core when it is large.
package stats

import (
	"context"
	"math"

	"github.com/tfrepl/tfrepl/tensor"
)

// Summary describes a tensor's elements; of complex ones, their magnitudes.
type Summary struct {
	Count      int // finite elements
	NaN, Inf   int
	FirstFault int // the offset of the first NaN or Inf, if there is one
	// These cover the finite elements and are NaN if there is none. Std is the
	// population's deviation, as reduce_std gives.
	Min, Max, Mean, Std float64
}

// Applies reports whether tensors of a dtype hold numbers to summarise.
func Applies(dtype tensor.DType) bool { return dtype.Size() > 0 }

// Of summarises t, whose dtype must be one that [Applies]. It fails only if ctx ends.
func Of(ctx context.Context, t *tensor.Tensor) (Summary, error) {
	parts := make([]Summary, blocks(t.Len()))
	err := eachBlock(ctx, t.Len(), func(block, start, end int) { parts[block] = ofBlock(t, start, end) })
	nan := math.NaN()
	total := Summary{Min: nan, Max: nan, Mean: nan, Std: nan}
	for _, part := range parts {
		total.merge(part)
	}
	return total, err
}

// Faults counts the elements that are not finite.
func (s Summary) Faults() int { return s.NaN + s.Inf }

// merge appends other's elements to those of s. No step squares a value, so none overflows.
func (s *Summary) merge(other Summary) {
	if s.Faults() == 0 && other.Faults() > 0 {
		s.FirstFault = s.Count + other.FirstFault
	}
	s.NaN += other.NaN
	s.Inf += other.Inf
	switch {
	case other.Count == 0:
	case s.Count == 0:
		s.Count, s.Min, s.Max, s.Mean, s.Std = other.Count, other.Min, other.Max, other.Mean, other.Std
	default:
		n := float64(s.Count + other.Count)
		mine, theirs := float64(s.Count)/n, float64(other.Count)/n
		halfGap := other.Mean/2 - s.Mean/2
		within := math.Hypot(math.Sqrt(mine)*s.Std, math.Sqrt(theirs)*other.Std)
		s.Std = math.Hypot(within, 2*math.Sqrt(mine*theirs)*halfGap)
		s.Mean = s.Mean + theirs*halfGap + theirs*halfGap
		s.Min, s.Max = min(s.Min, other.Min), max(s.Max, other.Max)
		s.Count += other.Count
	}
}

func ofBlock(t *tensor.Tensor, start, end int) (s Summary) {
	switch t.DType() {
	case tensor.Float32:
		return ofNative[float32](t, start, end)
	case tensor.Float64:
		return ofNative[float64](t, start, end)
	case tensor.Int32:
		return ofNative[int32](t, start, end)
	case tensor.Uint8:
		return ofNative[uint8](t, start, end)
	}
	for _, chunk := range t.Floats(start, end) {
		s.merge(ofChunk(chunk))
	}
	return s
}

// native lists the commonest element types, which are read without a widened copy.
type native interface {
	float32 | float64 | int32 | uint8
}

const chunkLen = 2048

func ofNative[T native](t *tensor.Tensor, start, end int) (s Summary) {
	tensor.Read(t, func(values []T) {
		for ; start < end; start += chunkLen {
			s.merge(ofChunk(values[start:min(start+chunkLen, end)]))
		}
	})
	return s
}

// ofChunk sums distances from the first value. Over so few values that loses at most
// four of sixteen digits, however far from zero they lie.
func ofChunk[T native](values []T) Summary {
	low, high, origin := values[0], values[0], float64(values[0])
	var sum, squares, sum2, squares2 float64
	rest := values[len(values)%2:]
	for i := 1; i < len(rest); i += 2 { // two chains of additions overlap in the processor
		a, b := rest[i-1], rest[i]
		if a < low || b < low || a > high || b > high {
			low, high = min(low, a, b), max(high, a, b)
		}
		da, db := float64(a)-origin, float64(b)-origin
		sum, squares = sum+da, squares+da*da
		sum2, squares2 = sum2+db, squares2+db*db
	}
	sum, squares = sum+sum2, squares+squares2
	const smallestSafe, largestSafe = 1e-280, 1e280
	if !IsFinite(origin) || !(squares < largestSafe) || (squares < smallestSafe && low != high) {
		return ofAwkwardChunk(values)
	}
	n := float64(len(values))
	shift := sum / n
	return Summary{
		Count: len(values), Min: float64(low), Max: float64(high),
		Mean: origin + shift, Std: math.Sqrt(max(squares/n-shift*shift, 0)),
	}
}

// ofAwkwardChunk sets NaN and Inf aside and rescales values whose squares a float64 cannot hold.
func ofAwkwardChunk[T native](values []T) (s Summary) {
	var buffer [chunkLen]float64
	finite, largest := buffer[:0], 0.0
	for _, value := range values {
		v := float64(value)
		if IsFinite(v) {
			finite = append(finite, v)
			if math.Abs(v) > largest {
				largest = math.Abs(v)
			}
			continue
		}
		if s.Faults() == 0 {
			s.FirstFault = len(finite)
		}
		if math.IsNaN(v) {
			s.NaN++
		} else {
			s.Inf++
		}
	}
	if len(finite) == 0 {
		return s
	}
	scale := 1.0
	if largest > 1e100 {
		scale = 0x1p-700
	} else if largest < 1e-100 {
		scale = 0x1p700
	}
	if scale == 1 {
		s.merge(ofChunk(finite))
		return s
	}
	low, high := finite[0], finite[0]
	for i, v := range finite {
		low, high, finite[i] = min(low, v), max(high, v), v*scale
	}
	scaled := ofChunk(finite)
	s.Count, s.Min, s.Max, s.Mean, s.Std = len(finite), low, high, scaled.Mean/scale, scaled.Std/scale
	return s
}

// IsFinite reports whether v is neither NaN nor infinite.
func IsFinite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }
