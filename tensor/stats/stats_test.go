package stats_test

import (
	"context"
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

func summarise(t testing.TB, values *tensor.Tensor) stats.Summary {
	t.Helper()
	s, err := stats.Of(t.Context(), values)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// exact takes two passes in 300 bits.
func exact(values []float64) (mean, std float64) {
	number := func(v float64) *big.Float { return big.NewFloat(v).SetPrec(300) }
	n, sum, squares := number(float64(len(values))), number(0), number(0)
	for _, v := range values {
		sum.Add(sum, number(v))
	}
	sum.Quo(sum, n)
	for _, v := range values {
		d := number(v)
		d.Sub(d, sum)
		squares.Add(squares, d.Mul(d, d))
	}
	mean, _ = sum.Float64()
	std, _ = squares.Sqrt(squares.Quo(squares, n)).Float64()
	return mean, std
}

func TestSummaryAgreesWithExactArithmetic(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct{ centre, spread float64 }{{0, 1}, {1e9, 0.01}, {0, 1e307}, {1e200, 1e195}, {0, 1e-200}, {7, 0}} {
		for _, n := range []int{1, 2, 3, 2047, 2049, 9001} {
			values, finite := make([]float64, n), []float64{}
			var want stats.Summary
			for i := range values {
				values[i] = c.centre + c.spread*random.NormFloat64()
				if i == 0 || random.IntN(1500) > 0 {
					finite = append(finite, values[i])
					continue
				}
				if want.Faults() == 0 {
					want.FirstFault = i
				}
				values[i] = math.Inf(random.IntN(2) - 1)
				if random.IntN(2) == 0 {
					values[i] = math.NaN()
					want.NaN++
				} else {
					want.Inf++
				}
			}
			got := summarise(t, tensor.Vector(values...))
			mean, std := exact(finite)
			if !(math.Abs(got.Mean-mean) <= 1e-14*math.Abs(mean)+1e-12*std && math.Abs(got.Std-std) <= 1e-6*std) {
				t.Errorf("%v, %d values: mean %v and std %v, want %v and %v", c, n, got.Mean, got.Std, mean, std)
			}
			want.Count, want.Min, want.Max = len(finite), slices.Min(finite), slices.Max(finite)
			want.Mean, want.Std = got.Mean, got.Std
			if got.Count != want.Count || got.NaN != want.NaN || got.Inf != want.Inf ||
				got.FirstFault != want.FirstFault ||
				got.Range() != want.Range() {
				t.Errorf("%v, %d values: got %+v, want %+v", c, n, got, want)
			}
		}
	}
}

func TestSummaryOfEveryDType(t *testing.T) {
	for _, dtype := range tensor.DTypes() {
		if !stats.Applies(dtype) {
			continue
		}
		values, err := tensor.Convert(tensor.Vector[int32](0, 1, 1, 0), dtype)
		if dtype == tensor.Bool {
			values, err = tensor.Vector(false, true, true, false), nil
		}
		if err != nil {
			t.Fatal(err)
		}
		got := summarise(t, values)
		if got.Count != 4 || got.Faults() != 0 || got.Range() != (stats.Range{Max: 1}) || got.Mean != 0.5 ||
			got.Std != 0.5 {
			t.Errorf("%v: %+v", dtype, got)
		}
	}
}

func TestSummaryWithNothingFinite(t *testing.T) {
	for _, values := range [][]float64{{}, {math.Inf(1)}, {math.NaN(), math.Inf(-1)}} {
		s := summarise(t, tensor.Vector(values...))
		if s.Count != 0 || s.Faults() != len(values) || !math.IsNaN(s.Min) ||
			!math.IsNaN(s.Mean) {
			t.Errorf("%v: %+v", values, s)
		}
	}
}

func TestLargeTensorIsSharedOut(t *testing.T) {
	values := make([]float32, 1_000_001)
	for i := range values {
		values[i] = float32(i)
	}
	values[700_000], values[300_000] = float32(math.NaN()), float32(math.NaN())
	large := tensor.Vector(values...)
	s := summarise(t, large)
	if s.FirstFault != 300_000 || s.NaN != 2 || s.Max != 1e6 ||
		math.Abs(s.Mean-500_000) > 1e-6 {
		t.Errorf("%+v", s)
	}
	counts, err := stats.Histogram(t.Context(), large, stats.Bins{Range: stats.Range{Max: 1e6}, Count: 4})
	if want := []int{250_000, 249_999, 249_999, 250_001}; err != nil || !slices.Equal(counts, want) {
		t.Errorf("counts %v, %v; want %v", counts, err, want)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := stats.Of(ctx, large); !errors.Is(err, context.Canceled) {
		t.Errorf("after an interrupt: %v", err)
	}
}

func TestSampleDoesNotFollowOneChannel(t *testing.T) {
	values := make([]uint8, 400_000)
	for i := range values {
		values[i] = uint8(i % 4)
	}
	if s := summarise(t, stats.Sample(tensor.Vector(values...), 1000)); s.Count != 1000 || math.Abs(s.Mean-1.5) > 0.15 {
		t.Errorf("%+v", s)
	}
}

func TestShrinkGivesBlockMeans(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		height, width, channels := 1+random.IntN(60), 1+random.IntN(60), 1+random.IntN(3)
		rows, columns := 1+random.IntN(height), 1+random.IntN(width)
		values := make([]float64, height*width*channels)
		sums, counts := make([]float64, rows*columns*channels), make([]float64, rows*columns*channels)
		for i := range values {
			values[i] = random.Float64()
			y, x := i/channels/width, i/channels%width
			block := (y*rows/height*columns+x*columns/width)*channels + i%channels
			sums[block] += values[i]
			counts[block]++
		}
		means, err := stats.Shrink(t.Context(), tensor.Of(tensor.Shape{height, width, channels}, values), rows, columns)
		if err != nil {
			t.Fatal(err)
		}
		for i := range sums {
			if want := sums[i] / counts[i]; !(math.Abs(means[i]-want) < 1e-12) {
				t.Fatalf("%d × %d to %d × %d: block %d is %v, want %v", height, width, rows, columns, i, means[i], want)
			}
		}
	}
}

func TestWideIntegersKeepEveryDigit(t *testing.T) {
	const big = 1<<62 + 1
	for _, c := range []struct {
		values      *tensor.Tensor
		least, most any
		std         float64
	}{
		{tensor.Vector[int64](big+2, big), int64(big), int64(big + 2), 1},
		{tensor.Vector[int64](math.MaxInt64, math.MinInt64), int64(math.MinInt64), int64(math.MaxInt64), 1 << 63},
		{tensor.Vector[uint64](math.MaxUint64, math.MaxUint64-4), uint64(math.MaxUint64 - 4), uint64(math.MaxUint64), 2},
		{tensor.Vector[uint64](0, math.MaxUint64), uint64(0), uint64(math.MaxUint64), 1 << 63},
	} {
		s, err := stats.Of(t.Context(), c.values)
		if least, most := s.Ends(); err != nil || least != c.least || most != c.most || s.Std != c.std {
			t.Errorf("%v: from %v to %v, std %v, %v", c.values, least, most, s.Std, err)
		}
	}
}

func TestFaultsAreLocated(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for round := range 30 {
		height, width := 1+random.IntN(700), 1+random.IntN(900)
		rows, columns := 1+random.IntN(min(height, 72)), 1+random.IntN(min(width, 72))
		values, want := make([]float64, height*width), make([]bool, rows*columns)
		for range random.IntN(1 << (round % 14)) {
			y, x := random.IntN(height), random.IntN(width)
			values[y*width+x], want[y*rows/height*columns+x*columns/width] = math.NaN(), true
		}
		matrix, err := tensor.Convert(tensor.Of(tensor.Shape{height, width}, values),
			[]tensor.DType{tensor.Float32, tensor.Float16}[round%2])
		if err != nil {
			t.Fatal(err)
		}
		s, start := summarise(t, matrix), random.IntN(len(values))
		end := start + random.IntN(len(values)-start)
		nans := end - start - len(slices.DeleteFunc(values[start:end], math.IsNaN))
		nan, inf := s.FaultsBetween(matrix, start, end)
		if nan != nans || inf != 0 ||
			!slices.Equal(s.FaultyBlocks(matrix, rows, columns), want) {
			t.Fatalf("%s: %d NaNs and %d Infs from %d to %d, want %d; or the wrong blocks",
				matrix.Type(), nan, inf, start, end, nans)
		}
	}
}
