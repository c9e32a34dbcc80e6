package stats

import (
	"context"
	"math"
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

// Bins parts a range equally, or else its logarithms.
type Bins struct {
	Range
	Count int
	Log   bool
}

// Edge is where a bin begins, or for Count where the last ends.
func (b Bins) Edge(bin int) float64 {
	edge := b.spaced().At(float64(bin) / float64(b.Count))
	if b.Log {
		return min(math.Exp2(edge), b.Max)
	}
	return edge
}

// spaced is the range that is parted equally.
func (b Bins) spaced() Range {
	if b.Log {
		return Range{math.Log2(b.Min), math.Log2(b.Max)}
	}
	return b.Range
}

// Range spans the finite elements.
func (s Summary) Range() Range { return Range{s.Min, s.Max} }

// Histogram counts t's elements in each bin; Max belongs to the last. It fails only if ctx ends.
func Histogram(ctx context.Context, t *tensor.Tensor, bins Bins) ([]int, error) {
	total, spaced := make([]int, bins.Count), bins.spaced()
	var lock sync.Mutex
	err := eachBlock(ctx, t.Len(), func(_, start, end int) {
		counts := make([]int, bins.Count)
		for _, chunk := range t.Floats(start, end) {
			for _, v := range chunk {
				if !(v >= bins.Min && v <= bins.Max) {
					continue
				}
				if bins.Log {
					v = math.Log2(v)
				}
				counts[min(max(int(spaced.Fraction(v)*float64(bins.Count)), 0), bins.Count-1)]++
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
