package compare

import (
	"math"

	"github.com/tfrepl/tfrepl/tensor"
)

// Signal sums up how closely some numbers follow those of a reference, over any number of tensors.
// Its zero value has seen no difference.
//
// A place where both hold the same infinity, or both a NaN, is left out. Any other that is not finite
// makes Noise and MaxError infinite.
type Signal struct {
	Count    int
	Power    float64 // the sum of the reference's squares
	Noise    float64 // the sum of the squared differences
	MaxError float64

	drift float64 // the sum of reference * (other - reference)
}

// Add takes two tensors of real numbers with as many elements.
func (s *Signal) Add(reference, other *tensor.Tensor) {
	const step = 1 << 12 // so that the buffer stays in the processor's cache
	buffer := make([]float64, 0, min(step, other.Len()))
	for start := 0; start < reference.Len(); start += step {
		end := min(start+step, reference.Len())
		buffer = buffer[:0]
		for _, chunk := range other.Floats(start, end) {
			buffer = append(buffer, chunk...)
		}
		for offset, chunk := range reference.Floats(start, end) {
			s.AddFloats(chunk, buffer[offset-start:][:len(chunk)])
		}
	}
}

// AddFloats is [Signal.Add] for slices.
func (s *Signal) AddFloats(reference, other []float64) {
	power, noise, drift, maxError := s.Power, s.Noise, s.drift, s.MaxError
	for i, r := range reference {
		gap := other[i] - r
		size := math.Abs(gap)
		if !(size <= math.MaxFloat64) {
			if r != other[i] && (!math.IsNaN(r) || !math.IsNaN(other[i])) {
				noise, maxError = math.Inf(1), math.Inf(1)
			}
			continue
		}
		power += r * r
		noise += gap * gap
		drift += r * gap
		if size > maxError {
			maxError = size
		}
	}
	s.Power, s.Noise, s.drift, s.MaxError = power, noise, drift, maxError
	s.Count += len(reference)
}

// SNR is the ratio of signal to noise in decibels. It is infinite if nothing differs.
func (s Signal) SNR() float64 {
	if s.Noise == 0 {
		return math.Inf(1)
	}
	return 10 * math.Log10(s.Power/s.Noise)
}

// Cosine is that of the angle between the two, taken as vectors. It is 1 if nothing differs,
// 0 if just one is all zero, and NaN if the noise is infinite.
func (s Signal) Cosine() float64 {
	otherPower := s.Power + 2*s.drift + s.Noise
	switch {
	case s.Noise == 0:
		return 1
	case math.IsInf(s.Noise, 1):
		return math.NaN()
	case s.Power == 0 || otherPower <= 0:
		return 0
	}
	return max(-1, min(1, (s.Power+s.drift)/math.Sqrt(s.Power)/math.Sqrt(otherPower)))
}

// Gain is the factor that brings the reference closest to the other.
func (s Signal) Gain() float64 { return 1 + s.drift/s.Power }
