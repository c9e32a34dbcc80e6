package stats

import (
	"math"

	"github.com/tfrepl/tfrepl/tensor"
)

// AreWhole reports whether every finite element is a whole number, in any dtype.
func AreWhole(t *tensor.Tensor) bool {
	if !t.DType().IsFloat() {
		return true
	}
	for _, chunk := range t.Floats(0, t.Len()) {
		for _, v := range chunk {
			if v > math.Floor(v) {
				return false
			}
		}
	}
	return true
}

// MaxWhole is the size up to which a float64 can hold the edges of [WholeBins].
const MaxWhole = 1 << 52

// WholeBins covers the whole numbers in r with at most some bins. Each spans equally many,
// since otherwise flat counts would look like a comb; so the last may reach past r.
func WholeBins(r Range, most int) Bins {
	first := math.Ceil(r.Min)
	numbers := max(math.Floor(r.Max)-first+1, 1)
	width := math.Ceil(numbers / float64(most))
	count := math.Ceil(numbers / width)
	return Bins{Range: Range{first - 0.5, first - 0.5 + count*width}, Count: int(count)}
}
