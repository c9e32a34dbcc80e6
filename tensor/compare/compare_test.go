package compare

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tfrepl/tfrepl/tensor"
)

func TestOneElement(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	loose := Tolerance{Relative: 0.1, Absolute: 1}
	for _, c := range []struct {
		actual, expected *tensor.Tensor
		tolerance        Tolerance
		same             bool
	}{
		{tensor.Scalar(0.0), tensor.Scalar(math.Copysign(0, -1)), Tolerance{}, true},
		{tensor.Scalar[float32](0.5), tensor.Scalar(0.5), Tolerance{}, true},
		{tensor.Scalar[float32](0.1), tensor.Scalar(0.1), Tolerance{}, false},
		{tensor.Scalar(5e-324), tensor.Scalar(0.0), Tolerance{}, false},
		{tensor.Scalar(111.0), tensor.Scalar(100.0), loose, true},
		{tensor.Scalar(100.0), tensor.Scalar(89.5), loose, false},
		{tensor.Scalar(nan), tensor.Scalar(nan), loose, false},
		{tensor.Scalar(nan), tensor.Scalar(float32(nan)), Tolerance{EqualNaN: true}, true},
		{tensor.Scalar(nan), tensor.Scalar[int64](1 << 60), Tolerance{EqualNaN: true}, false},
		{tensor.Scalar(inf), tensor.Scalar(inf), loose, true},
		{tensor.Scalar(1.0), tensor.Scalar(inf), loose, false},
		{tensor.Scalar(-inf), tensor.Scalar(inf), loose, false},
		{tensor.Scalar[int64](1<<53 + 1), tensor.Scalar[int64](1 << 53), Tolerance{}, false},
		{tensor.Scalar[int64](1<<53 + 1), tensor.Scalar[float64](1 << 53), Tolerance{}, false},
		{tensor.Scalar[int64](1<<62 + 1), tensor.Scalar[uint64](1 << 62), Tolerance{Absolute: 1}, true},
		{tensor.Scalar[int64](-1), tensor.Scalar[uint64](math.MaxUint64), loose, false},
		{tensor.Scalar(true), tensor.Scalar[int64](1), Tolerance{}, true},
		{tensor.Scalar(3 + 4i), tensor.Scalar(4 + 3i), Default, false},
		{tensor.Scalar[complex64](2), tensor.Scalar[int32](2), Tolerance{}, true},
		{tensor.Scalar("a"), tensor.Scalar("a"), Tolerance{}, true},
		{tensor.Scalar("1"), tensor.Scalar("1.0"), loose, false},
	} {
		if got, err := Tensors(t.Context(), c.actual, c.expected, c.tolerance); err != nil || got.Same() != c.same {
			t.Errorf("%v against %v within %v: %+v, %v", c.actual, c.expected, c.tolerance, got, err)
		}
	}
}

func TestPlantedDifferencesAreCountedAndTheWorstIsFound(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, dtype := range []tensor.DType{tensor.Float32, tensor.Int32, tensor.Int64, tensor.Complex64} {
		size := 1000 + random.IntN(100_000)
		expected, actual := make([]int32, size), make([]int32, size)
		places := random.Perm(size)[:50]
		for i, place := range places {
			actual[place] = int32(i + 1)
		}
		converted, err := tensor.Convert(tensor.Vector(actual...), dtype)
		if err != nil {
			t.Fatal(err)
		}
		got, err := Tensors(t.Context(), converted, tensor.Vector(expected...), Tolerance{Absolute: 10})
		if want := (Result{Total: size, Differing: 40, Worst: places[49], WorstGap: 50, MaxGap: 50}); got != want {
			t.Errorf("%v: got %+v (%v), want %+v", dtype, got, err, want)
		}
	}
}

func TestTheWorstIsJudgedAgainstItsTolerance(t *testing.T) {
	got, _ := Tensors(t.Context(), tensor.Vector(1011.0, 3), tensor.Vector(1000.0, 1), Tolerance{Relative: 0.01})
	if want := (Result{Total: 2, Differing: 2, Worst: 1, WorstGap: 2, MaxGap: 11}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestRefusals(t *testing.T) {
	one := tensor.Scalar(1.0)
	for _, other := range []*tensor.Tensor{tensor.Vector(1.0), tensor.Scalar("1")} {
		if _, err := Tensors(t.Context(), one, other, Default); err == nil {
			t.Errorf("compared a number with %s", other.Type())
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Tensors(ctx, one, one, Default); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupt gave %v", err)
	}
}
