package passes

import (
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// Normal draws a float32 tensor.
func Normal(random *rand.Rand, scale float64, shape ...int) *tensor.Tensor {
	values := make([]float32, tensor.Shape(shape).Len())
	for i := range values {
		values[i] = float32(random.NormFloat64() * scale)
	}
	return tensor.Of(shape, values)
}

// Verify checks a pass that made after of before.
func Verify(before, after *work.Run) error { return (&Compilation{Run: after}).verify(before) }

// CountOptimised counts, until the test ends, the runs that are compiled with leave to fuse, and those that are fused.
func CountOptimised(t *testing.T) (optimised, fused *atomic.Int64) {
	t.Helper()
	optimised, fused = new(atomic.Int64), new(atomic.Int64)
	original := tuning
	t.Cleanup(func() { tuning = original })
	tuning = slices.Clone(original)
	i := slices.IndexFunc(tuning, func(p pass) bool { return p.name == "generate kernels" })
	tuning[i].when = func(c *Compilation) bool {
		if c.Optimises() {
			optimised.Add(1)
		}
		if c.fuses() {
			fused.Add(1)
		}
		return original[i].when(c)
	}
	return optimised, fused
}
