package stats

import (
	"context"
	"math/rand/v2"
	"sync"

	"github.com/tfrepl/tfrepl/tensor"
)

// Range is a closed interval of finite numbers.
type Range struct {
	Min, Max float64
}

// Fraction is how far v lies from Min towards Max; one half if those are equal.
func (r Range) Fraction(v float64) float64 {
	if r.Min == r.Max {
		return 0.5
	}
	if span := r.Max - r.Min; IsFinite(span) {
		return (v - r.Min) / span
	}
	return (v/2 - r.Min/2) / (r.Max/2 - r.Min/2)
}

// At is the inverse of Fraction.
func (r Range) At(fraction float64) float64 { return r.Min*(1-fraction) + r.Max*fraction }

// Bin tells which of n equal parts of r holds v. Max belongs to the last.
func (r Range) Bin(v float64, n int) (bin int, inside bool) {
	if !(v >= r.Min && v <= r.Max) {
		return 0, false
	}
	return min(int(r.Fraction(v)*float64(n)), n-1), true
}

// Range spans the finite elements.
func (s Summary) Range() Range { return Range{s.Min, s.Max} }

// Histogram counts t's elements in equal bins over r. It fails only if ctx ends.
func Histogram(ctx context.Context, t *tensor.Tensor, r Range, bins int) ([]int, error) {
	total := make([]int, bins)
	var lock sync.Mutex
	err := eachBlock(ctx, t.Len(), func(_, start, end int) {
		counts := make([]int, bins)
		for _, chunk := range t.Floats(start, end) {
			for _, v := range chunk {
				if bin, inside := r.Bin(v, bins); inside {
					counts[bin]++
				}
			}
		}
		lock.Lock()
		defer lock.Unlock()
		for bin, count := range counts {
			total[bin] += count
		}
	})
	return total, err
}

// Sample gives t itself if it has at most n elements, and otherwise n of them, one from
// each equal stretch. Its place there is drawn, since a fixed stride could follow one channel.
func Sample(t *tensor.Tensor, n int) *tensor.Tensor {
	if t.Len() <= n {
		return t
	}
	random := rand.New(rand.NewPCG(1, 1))
	values := make([]float64, n)
	for i := range values {
		start, end := i*t.Len()/n, (i+1)*t.Len()/n
		values[i] = t.Float(start + random.IntN(end-start))
	}
	return tensor.Vector(values...)
}
