package measure

import (
	"math"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// storage is the real values that a tensor can hold.
type storage struct {
	low, high float64
	step      float64 // 0 for floats
}

func storageOf(n *graph.Node) storage {
	const maxHalf = 65504
	if q := model.QuantizationOf(n); q != nil {
		low, high := q.Range()
		return storage{low, high, q.Step()}
	}
	if n.DType() == tensor.Float16 {
		return storage{low: -maxHalf, high: maxHalf}
	}
	return storage{low: math.Inf(-1), high: math.Inf(1)}
}

func (s storage) clip(value float64) float64 { return max(s.low, min(s.high, value)) }

// store gives the nearest value that there is. Zero is always one.
func (s storage) store(value float64) float64 {
	if s.step > 0 {
		value = math.RoundToEven(value/s.step) * s.step
	}
	return s.clip(value)
}

// countClipped leaves out values within a step of the range, such as the 1 of a softmax that is stored up to 255/256.
func (s storage) countClipped(values []float64) (count int) {
	if math.IsInf(s.high, 1) {
		return 0
	}
	low, high := s.low-s.step, s.high+s.step
	for _, value := range values {
		if value < low || value > high {
			count++
		}
	}
	return count
}

// readReals fills a slice with real values of n, from an offset on. Every element of every layer passes
// through here, so unlike [model.ToReal] it makes no tensor.
func readReals(reals []float64, n *graph.Node, value *tensor.Tensor, start int) {
	scale, zero := 1.0, 0.0
	if q := model.QuantizationOf(n); q != nil { // only weights have a scale for each channel
		scale, zero = float64(q.Scale[0]), float64(q.ZeroPoint[0])
	}
	switch value.DType() {
	case tensor.Float32:
		tensor.Read(value, func(stored []float32) {
			for i, v := range stored[start:][:len(reals)] {
				reals[i] = float64(v)
			}
		})
	case tensor.Int8:
		tensor.Read(value, func(stored []int8) {
			for i, v := range stored[start:][:len(reals)] {
				reals[i] = (float64(v) - zero) * scale
			}
		})
	default:
		for offset, stored := range value.Floats(start, start+len(reals)) {
			for i, v := range stored {
				reals[offset-start+i] = (v - zero) * scale
			}
		}
	}
}

// sampleValues gives some elements, from places that follow from their number alone.
func sampleValues(t *tensor.Tensor) []float64 {
	const maxSamples, prime = 1024, 1_000_003 // steps of a prime do not stay in one channel
	sample := make([]float64, min(t.Len(), maxSamples))
	for i := range sample {
		sample[i] = t.Float(i * prime % t.Len())
	}
	return sample
}

// sampleOf is [sampleValues] in real values, for a value of n. They are to the bit what the model dequantises.
func sampleOf(n *graph.Node, value *tensor.Tensor) []float64 {
	sample := sampleValues(value)
	if q := model.QuantizationOf(n); q != nil {
		for i, stored := range sample {
			sample[i] = float64(float32(stored-float64(q.ZeroPoint[0])) * q.Scale[0])
		}
	}
	return sample
}

func floatsOf(t *tensor.Tensor) []float64 {
	all := make([]float64, 0, t.Len())
	for _, values := range t.Floats(0, t.Len()) {
		all = append(all, values...)
	}
	return all
}

func mapValues(t *tensor.Tensor, change func(float64) float64) *tensor.Tensor {
	values := floatsOf(t)
	for i, value := range values {
		values[i] = change(value)
	}
	return tensor.Of(t.Shape(), values)
}

// feedable turns real values into those of n's dtype.
func feedable(n *graph.Node, value *tensor.Tensor) (*tensor.Tensor, error) {
	value, err := model.ToStored(n, value)
	if err != nil {
		return nil, err
	}
	return tensor.Convert(value, n.DType())
}

// translate turns a value of one node into the value of another, in another shape, that stands for the same numbers.
func translate(value *tensor.Tensor, from, to *graph.Node, shape tensor.Shape) (*tensor.Tensor, error) {
	value, err := model.ToReal(from, value)
	if err != nil {
		return nil, err
	}
	return feedable(to, value.Reshape(shape))
}
