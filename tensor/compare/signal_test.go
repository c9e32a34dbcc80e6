package compare

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tfrepl/tfrepl/tensor"
)

func TestSignalFollowsTheDefinitions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		var signal Signal
		var aa, bb, ab, noise, maxError float64
		gain := random.NormFloat64()
		for range 3 {
			size := 1 + random.IntN(10_000)
			first, second := make([]float32, size), make([]float64, size)
			for i := range first {
				first[i] = float32(random.NormFloat64())
				a := float64(first[i])
				b := gain*a + random.NormFloat64()/10
				second[i] = b
				aa, bb, ab = aa+a*a, bb+b*b, ab+a*b
				noise, maxError = noise+(a-b)*(a-b), max(maxError, math.Abs(a-b))
			}
			signal.Add(tensor.Vector(first...), tensor.Vector(second...))
		}
		for name, values := range map[string][2]float64{
			"SNR":       {signal.SNR(), 10 * math.Log10(aa/noise)},
			"cosine":    {signal.Cosine(), ab / math.Sqrt(aa*bb)},
			"gain":      {signal.Gain(), ab / aa},
			"max error": {signal.MaxError, maxError},
		} {
			if !(math.Abs(values[0]-values[1]) < 1e-9) {
				t.Errorf("the %s is %v, not %v", name, values[0], values[1])
			}
		}
	}
}

func TestSignalTakesANaNOnOneSideForInfiniteNoise(t *testing.T) {
	var signal Signal
	signal.AddFloats([]float64{1, math.NaN(), math.Inf(-1)}, []float64{1, math.NaN(), math.Inf(-1)})
	if !math.IsInf(signal.SNR(), 1) || signal.Cosine() != 1 {
		t.Errorf("equal values give %+v", signal)
	}
	signal.AddFloats([]float64{1}, []float64{math.NaN()})
	if !math.IsInf(signal.SNR(), -1) || !math.IsInf(signal.MaxError, 1) {
		t.Errorf("a NaN gives %+v", signal)
	}
}
