// Package compare tells how far apart two tensors are: element by element against a [Tolerance], or as a whole in
// a [Signal]. A NaN or an infinity is never close to a number.
package compare

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/big"
	"math/cmplx"
	"slices"

	"github.com/tfrepl/tfrepl/tensor"
)

// Tolerance accepts |actual - expected| <= Absolute + Relative*|expected|, as NumPy's
// isclose does. An infinity is close only to itself. The zero Tolerance asks for equality.
type Tolerance struct {
	Relative, Absolute float64
	EqualNaN           bool
}

// Default is the tolerance of assert_close.
var Default = Tolerance{Relative: 1e-5, Absolute: 1e-6}

// For gives the tolerance for values of two dtypes. An integer is an id or a count, and a large one is no less
// exact than a small one, so Relative holds only between floats.
func (t Tolerance) For(a, b tensor.DType) Tolerance {
	if !isInexact(a) || !isInexact(b) {
		t.Relative = 0
	}
	return t
}

func isInexact(dtype tensor.DType) bool { return dtype.IsFloat() || dtype.IsComplex() }

// Result sums up a comparison.
type Result struct {
	Total     int
	Differing int // elements outside the tolerance

	// Worst is the row-major offset of the differing element that is furthest outside the
	// tolerance, and WorstGap its |actual - expected|. They are set if Differing > 0.
	Worst    int
	WorstGap float64

	// MaxGap is the largest |actual - expected| of all elements, close ones included.
	// Like WorstGap it is +Inf for unequal strings and for a NaN that differs.
	MaxGap float64
}

// Same reports whether every element is within the tolerance.
func (r Result) Same() bool { return r.Differing == 0 }

// Tensors compares values, whatever their dtypes; no integer is rounded on the way.
// It fails if the shapes differ, or if only one side is text.
func Tensors(ctx context.Context, actual, expected *tensor.Tensor, tolerance Tolerance) (Result, error) {
	return Each(ctx, actual, expected, tolerance, func(int, float64) {})
}

// Each is [Tensors], and calls differs for each element outside the tolerance, in row-major order.
func Each(
	ctx context.Context,
	actual, expected *tensor.Tensor,
	tolerance Tolerance,
	differs func(offset int, gap float64),
) (Result, error) {
	a, e := actual.DType(), expected.DType()
	switch {
	case !actual.Shape().Equal(expected.Shape()):
		return Result{}, fmt.Errorf("shapes differ: %v against %v", actual.Shape(), expected.Shape())
	case a.IsOpaque() || e.IsOpaque() || (a == tensor.String) != (e == tensor.String):
		return Result{}, fmt.Errorf("cannot compare %s with %s", actual.Type(), expected.Type())
	}
	c := comparison{actual: actual, expected: expected, tolerance: tolerance, differs: differs}
	c.Total = actual.Len()
	span := c.floats
	switch {
	case a == tensor.String:
		span = c.strings
	case a.IsComplex() || e.IsComplex():
		span = c.complexes
	case isWide(a) || isWide(e):
		span = c.wideIntegers
	}
	const step = 1 << 15
	for start := 0; start < c.Total; start += step {
		if err := ctx.Err(); err != nil {
			return Result{}, err
		}
		end := min(start+step, c.Total)
		if !c.identical(start, end) {
			span(start, end)
		}
	}
	return c.Result, nil
}

// isWide reports whether a float64 cannot hold every value of an integer dtype.
func isWide(dtype tensor.DType) bool { return dtype.IsInteger() && dtype.Size() == 8 }

type comparison struct {
	Result
	actual, expected *tensor.Tensor
	tolerance        Tolerance
	differs          func(offset int, gap float64)
	worstExcess      float64
	buffer           []float64
}

// identical is the quick way past equal bytes, where no NaN among them could count as differing.
func (c *comparison) identical(start, end int) (same bool) {
	dtype := c.actual.DType()
	if dtype != c.expected.DType() || dtype == tensor.String || isInexact(dtype) && !c.tolerance.EqualNaN {
		return false
	}
	start, end = start*dtype.Size(), end*dtype.Size()
	c.actual.ReadBytes(func(a []byte) {
		c.expected.ReadBytes(func(e []byte) { same = bytes.Equal(a[start:end], e[start:end]) })
	})
	return same
}

// unequal records an element that is gap away from an expected value of the given size.
func (c *comparison) unequal(offset int, gap, size float64) {
	excess := gap - (c.tolerance.Absolute + c.tolerance.Relative*size)
	if !(gap <= math.MaxFloat64) {
		gap, excess = math.Inf(1), math.Inf(1)
	}
	if gap > c.MaxGap {
		c.MaxGap = gap
	}
	if excess > 0 {
		c.Differing++
		c.differs(offset, gap)
		if excess > c.worstExcess {
			c.Worst, c.WorstGap, c.worstExcess = offset, gap, excess
		}
	}
}

func (c *comparison) pair(offset int, a, e float64) {
	if a != e && (!c.tolerance.EqualNaN || !math.IsNaN(a) || !math.IsNaN(e)) {
		c.unequal(offset, math.Abs(a-e), math.Abs(e))
	}
}

// eachChunk lends both sides as float64.
func (c *comparison) eachChunk(start, end int, use func(offset int, actual, expected []float64)) {
	c.buffer = c.buffer[:0]
	for _, chunk := range c.expected.Floats(start, end) {
		c.buffer = append(c.buffer, chunk...)
	}
	for offset, chunk := range c.actual.Floats(start, end) {
		use(offset, chunk, c.buffer[offset-start:][:len(chunk)])
	}
}

func (c *comparison) floats(start, end int) {
	c.eachChunk(start, end, func(offset int, actual, expected []float64) {
		for i, a := range actual {
			if a != expected[i] {
				c.pair(offset+i, a, expected[i])
			}
		}
	})
}

func (c *comparison) wideIntegers(start, end int) {
	const maxExact = 1 << 53
	c.eachChunk(start, end, func(offset int, actual, expected []float64) {
		for i, a := range actual {
			e := expected[i]
			size := max(math.Abs(a), math.Abs(e))
			if !(size >= maxExact && size <= math.MaxFloat64) {
				c.pair(offset+i, a, e)
				continue
			}
			difference := new(big.Float).Sub(exactly(c.actual.At(offset+i)), exactly(c.expected.At(offset+i)))
			if gap, _ := difference.Float64(); gap != 0 {
				c.unequal(offset+i, math.Abs(gap), math.Abs(e))
			}
		}
	})
}

func exactly(element any) *big.Float {
	switch v := element.(type) {
	case int64:
		return new(big.Float).SetInt64(v)
	case uint64:
		return new(big.Float).SetUint64(v)
	case float64:
		return big.NewFloat(v)
	}
	if element == true {
		return big.NewFloat(1)
	}
	return new(big.Float)
}

func (c *comparison) complexes(start, end int) {
	for i := start; i < end; i++ {
		a, e := c.actual.Complex(i), c.expected.Complex(i)
		if a != e && (!c.tolerance.EqualNaN || !hasNaN(a) || !hasNaN(e)) {
			c.unequal(i, cmplx.Abs(a-e), cmplx.Abs(e))
		}
	}
}

func hasNaN(v complex128) bool { return math.IsNaN(real(v)) || math.IsNaN(imag(v)) }

func (c *comparison) strings(start, end int) {
	tensor.Read(c.actual, func(actual []string) {
		tensor.Read(c.expected, func(expected []string) {
			for i := start; i < end; i++ {
				if actual[i] != expected[i] {
					c.unequal(i, math.Inf(1), 0)
				}
			}
		})
	})
}

// Identical compares bits, so it tells 0 from -0 and takes a NaN for itself. Either tensor may be nil.
func Identical(a, b *tensor.Tensor) (same bool) {
	switch {
	case a == nil || b == nil || a == b:
		return a == b
	case a.DType() != b.DType() || !a.Shape().Equal(b.Shape()):
		return false
	case a.DType() == tensor.String:
		return slices.Equal(tensor.Values[string](a), tensor.Values[string](b))
	}
	a.ReadBytes(func(first []byte) {
		b.ReadBytes(func(second []byte) { same = bytes.Equal(first, second) })
	})
	return same
}
