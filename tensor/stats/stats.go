// Package stats summarises a tensor in one pass, on every core when it is large. A result does not
// depend on the number of cores. NaNs and infinities, together called faults, are counted and never summed.
package stats

import (
	"context"
	"math"
	"slices"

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
	least, most         any // see Ends
	faultRuns           []faultRun
}

// Applies reports whether tensors of a dtype hold numbers to summarise.
func Applies(dtype tensor.DType) bool { return dtype.Size() > 0 }

// Of summarises t, whose dtype must be one that [Applies]. It fails only if ctx ends.
func Of(ctx context.Context, t *tensor.Tensor) (Summary, error) {
	switch {
	case t.Len() > 0 && t.DType() == tensor.Int64:
		return ofWide[int64](ctx, t)
	case t.Len() > 0 && t.DType() == tensor.Uint64:
		return ofWide[uint64](ctx, t)
	}
	return ofBlocks(ctx, t.Len(), func(_, start, end int) Summary { return ofBlock(t, start, end) })
}

func ofBlocks(ctx context.Context, n int, summarise func(block, start, end int) Summary) (Summary, error) {
	parts := make([]Summary, blocks(n))
	err := eachBlock(ctx, n, func(block, start, end int) { parts[block] = summarise(block, start, end) })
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
	for _, stretch := range other.faultRuns {
		stretch.start, stretch.end = stretch.start+s.Count+s.Faults(), stretch.end+s.Count+s.Faults()
		s.faultRuns = append(s.faultRuns, stretch)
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

func ofChunk[T native](values []T) Summary {
	if IsFinite(float64(values[0])) {
		if s, ok := ofOrdinary(values); ok {
			return s
		}
	}
	return ofAnyValues(values)
}

// ofOrdinary sums distances from the first value. Over one chunk that loses at most four of
// sixteen digits, however far from zero it lies. The first must be finite.
// It fails on a later NaN or Inf, and on extreme magnitudes.
func ofOrdinary[T native](values []T) (s Summary, ok bool) {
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
	if !(squares < largestSafe) || (squares < smallestSafe && low != high) {
		return s, false
	}
	s = ofSums(len(values), origin, sum, squares)
	s.Min, s.Max = float64(low), float64(high)
	return s, true
}

// ofSums takes the sums of some values' distances from an origin, and of their squares.
func ofSums(count int, origin, sum, squares float64) Summary {
	shift := sum / float64(count)
	return Summary{Count: count, Mean: origin + shift, Std: math.Sqrt(max(squares/float64(count)-shift*shift, 0))}
}

// ofAnyValues sets NaN and Inf aside, and rescales values whose squares a float64 cannot hold.
func ofAnyValues[T native](values []T) (s Summary) {
	const signBit, infBits = 1 << 63, 0x7ff << 52
	var buffer [chunkLen]float64
	var count, nans int
	for _, v := range values { // written so that it compiles without branches, which faults would defeat
		buffer[count] = float64(v)
		size := math.Float64bits(float64(v)) &^ signBit
		count += int((size - infBits) >> 63)
		nans += int((infBits - size) >> 63)
	}
	if finite := buffer[:count]; count > 0 {
		var ok bool
		s, ok = ofOrdinary(finite)
		if !ok {
			s = ofExtreme(finite)
		}
	}
	s.NaN, s.Inf = nans, len(values)-count-nans
	if s.Faults() > 0 {
		s.FirstFault = slices.IndexFunc(values, func(v T) bool { return !IsFinite(float64(v)) })
		end := len(values)
		for IsFinite(float64(values[end-1])) {
			end--
		}
		s.faultRuns = []faultRun{{s.FirstFault, end, s.NaN, s.Inf}}
	}
	return s
}

// ofExtreme overwrites its values, which must be finite.
func ofExtreme(values []float64) Summary {
	low, high := slices.Min(values), slices.Max(values)
	_, exponent := math.Frexp(max(-low, high))
	for i, v := range values {
		values[i] = math.Ldexp(v, -exponent)
	}
	s, _ := ofOrdinary(values)
	return Summary{
		Count: s.Count,
		Min:   low,
		Max:   high,
		Mean:  math.Ldexp(s.Mean, exponent),
		Std:   math.Ldexp(s.Std, exponent),
	}
}

// IsFinite reports whether v is neither NaN nor infinite.
func IsFinite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }
