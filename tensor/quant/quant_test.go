package quant_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/quant"
)

func TestRoundTripIsWithinHalfAStepOfTheRange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, dtype := range []tensor.DType{tensor.Int8, tensor.Uint8, tensor.Int16, tensor.Int32, tensor.Int64} {
		p := &quant.Params{
			DType:     dtype,
			Scale:     []float32{0.01 + random.Float32()},
			ZeroPoint: []int64{random.Int64N(100)},
		}
		low, high := p.Range()
		values := []float64{math.Inf(-1), math.Inf(1)}
		for range 1000 {
			values = append(values, random.NormFloat64()*100)
		}
		stored, err := p.Quantize(tensor.Vector(values...))
		testenv.Must(t, err)
		back, err := p.Dequantize(stored)
		testenv.Must(t, err)
		for i, value := range values {
			if want := min(max(value, low), high); math.Abs(back.Float(i)-want) > p.Step()/2+1e-6*math.Abs(want) {
				t.Fatalf("%v: %g comes back as %g", dtype, value, back.Float(i))
			}
		}
	}
}

func TestChannels(t *testing.T) {
	p := &quant.Params{DType: tensor.Int8, Scale: []float32{1, 0.5}, ZeroPoint: []int64{0, -3}, Axis: 1}
	stored, err := p.Quantize(tensor.Of(tensor.Shape{1, 2, 2}, []float32{1, 2, 1, 2}))
	testenv.Must(t, err)
	if got := tensor.Values[int8](stored); !slices.Equal(got, []int8{1, 2, -1, 1}) {
		t.Errorf("got %v", got)
	}
	_, err = p.Quantize(tensor.Vector[float32](1, 2))
	testenv.WantError(t, err, "2 channels")
	if _, err := p.Quantize(tensor.Of(tensor.Shape{1, 2}, []float64{1, math.NaN()})); !errors.Is(err, quant.ErrNaN) {
		t.Errorf("a NaN gives %v", err)
	}
}
