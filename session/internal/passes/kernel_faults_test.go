package passes_test

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

var nan = float32(math.NaN())

func (e bench) expect(want []float32, build func(*graph.Builder) *graph.Node) {
	e.Helper()
	var y *graph.Node
	e.build(func(b *graph.Builder) { y = b.Op("Reshape", build(b), []int{-1}) })
	for _, options := range [][]session.RunOption{{session.AsWritten()}, {session.Targets(e.ballast)}} {
		got, err := e.Run(e.Context(), []*graph.Node{y}, nil, options...)
		if err != nil {
			e.Fatal(err)
		}
		if difference := differs(got[0], tensor.Vector(want...)); difference != "" {
			e.Error(difference)
		}
	}
}

func TestSoftmaxOfANaNIsAllNaN(t *testing.T) {
	e := newBench(t)
	for _, shape := range []tensor.Shape{{2, 2}, {4096, 2}, {1, 1, 1, 1, 2, 2}} {
		logits := tensor.Of(shape, slices.Repeat([]float32{1, nan, 3, 3}, shape.Len()/4))
		e.expect(slices.Repeat([]float32{nan, nan, 0.5, 0.5}, shape.Len()/4), func(b *graph.Builder) *graph.Node {
			return b.Op("Softmax", logits)
		})
	}
}

func TestAMaxPoolsGradientGoesToTheValueThatItChose(t *testing.T) {
	e := newBench(t)
	for opType, window := range map[string][]int{"MaxPool": {1, 2, 2, 1}, "MaxPool3D": {1, 1, 2, 2, 1}} {
		shape := append(tensor.Shape{2}, window[1:]...)
		x := tensor.Of(shape, []float32{nan, 1, 3, 2, 2, 2, 2, 2})
		attrs := graph.Attrs{"ksize": window, "strides": window, "padding": "VALID"}
		e.expect([]float32{0, 0, 1, 0, 1, 0, 0, 0}, func(b *graph.Builder) *graph.Node {
			// The gradient comes without its forward op, where TensorFlow would never choose oneDNN.
			pooled, err := e.Compute(t.Context(), b.Op(opType, x, attrs))
			b.Check(err)
			return b.Op(opType+"Grad", x, pooled[0], b.Op("OnesLike", pooled[0]), attrs)
		})
	}
}

func TestDrawingWithANaNParameterFails(t *testing.T) {
	e := newBench(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	e.build(func(b *graph.Builder) {
		size, seed, bad := []int{2}, []int{1, 2}, tensor.Scalar(nan)
		for _, draw := range []*graph.Node{
			b.Op("RandomPoissonV2", size, bad),
			b.Op("StatelessRandomPoisson", size, seed, bad, graph.Attrs{"dtype": tensor.Int32}),
			b.Op("StatelessRandomBinomial", size, seed, bad, 0.5),
		} {
			if _, err := e.Compute(ctx, draw); err == nil || !strings.Contains(err.Error(), "must be finite") {
				t.Errorf("%s: got %v", draw.Op().Type(), err)
			}
		}
	})
}

func TestAnInplaceOpLeavesItsInput(t *testing.T) {
	e := newBench(t)
	e.expect([]float32{1, 0}, func(b *graph.Builder) *graph.Node {
		zeros := b.Const(make([]float32, 1<<14), tensor.Float32) // large enough to be lent, not copied
		added := b.Op("InplaceAdd", zeros, []int{0}, []float32{1})
		return b.Op("Pack", []*graph.Node{b.Op("Sum", added, 0), b.After(added).Op("Sum", zeros, 0)})
	})
}
