package autodiff

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// withTrial gives the helpers of a trial to a test that makes its own checks.
func withTrial(t *testing.T, use func(c *trial)) {
	t.Helper()
	build(t, func(s *session.Session, b *graph.Builder) {
		use(&trial{algebra: algebra{b, map[node]node{}}, s: s, t: t, feeds: session.Feeds{}})
	})
}

func (c *trial) gradient(y, x node) node {
	return Gradients(c.t.Context(), c.b, []node{y}, []node{x})[0]
}

// addedOps lists the types of the ops that n needs and that were added since a mark, but for constants.
func addedOps(n node, since graph.Mark) (types []string) {
	for _, op := range graph.Needed([]node{n}, nil) {
		if op.ID() > uint64(since) && op.Type() != "Const" {
			types = append(types, op.Type())
		}
	}
	return types
}

func TestThereIsNoGradientWithoutAPath(t *testing.T) {
	withTrial(t, func(c *trial) {
		x := c.b.Placeholder(tensor.Float32, tensor.Shape{2})
		for name, y := range map[string]node{
			"another input": c.b.Placeholder(tensor.Float32, nil),
			"StopGradient":  c.op("StopGradient", x),
			"Floor":         c.op("Floor", x),
			"integers":      c.cast(c.index(x), tensor.Float32),
			"a loop's other variable": c.repeat(2, func(_ node, v []node) []node {
				return []node{c.square(v[0]), c.square(v[1])}
			}, x, c.b.Const(2.0, 0))[1],
		} {
			if d := c.gradient(y, x); d != nil {
				t.Errorf("through %s there is the gradient %v", name, d)
			}
		}
	})
}

func TestAnOpWithNoRuleIsAnErrorOnlyOnThePath(t *testing.T) {
	withTrial(t, func(c *trial) {
		x, other := c.b.Placeholder(tensor.Float32, nil), c.b.Placeholder(tensor.Float32, nil)
		for where, f := range map[string]func(node) node{
			"at the top":         func(n node) node { return c.op("Zeta", n, 2) },
			"at an input of one": func(n node) node { return c.op("Polygamma", n, 2) },
			"in a branch": func(n node) node {
				return c.either(c.b.Const(true, 0), func() node { return n }, func() node { return c.op("Zeta", n, 2) })
			},
			"in a loop": func(n node) node {
				return c.repeat(2, func(_ node, v []node) []node { return []node{c.op("Zeta", v[0], 2)} }, n)[0]
			},
			"under TensorFlow 1's control flow": func(n node) node { return c.op("Switch", n, true) },
		} {
			err := c.b.Try(func() { c.gradient(c.mul(x, f(x)), x) })
			if _, ok := errors.AsType[*NoRuleError](err); !ok {
				t.Errorf("%s: got %v, want a *NoRuleError", where, err)
			}
			if c.gradient(c.mul(x, f(other), c.op("StopGradient", f(x))), x) == nil {
				t.Errorf("%s: an op off the path took the gradient away", where)
			}
		}
	})
}

func TestPartlyKnownShapesNeedNoShapeOps(t *testing.T) {
	withTrial(t, func(c *trial) {
		x := c.b.Placeholder(tensor.Float32, tensor.Shape{-1, 3})
		bias := c.b.Placeholder(tensor.Float32, tensor.Shape{3})
		y := c.mul(c.plus(x, bias), 2)
		start := graph.Now()
		got, want := addedOps(c.gradient(y, bias), start), []string{"Shape", "Fill", "Mul", "Sum"}
		if !slices.Equal(got, want) {
			t.Errorf("the gradient takes %v, want %v", got, want)
		}
	})
}

func TestTheSecondDerivativeOfAKinkIsZeroAndNotNil(t *testing.T) {
	withTrial(t, func(c *trial) {
		x := c.b.Const([]float64{-1, 0, 1}, 0)
		for _, opType := range []string{"Relu", "Relu6", "LeakyRelu", "Abs"} {
			if d := c.gradient(c.gradient(c.op(opType, x), x), x); d == nil || c.run(d)[0].String() != "[0 0 0]" {
				t.Errorf("the second derivative of %s is not zeros", opType)
			}
		}
	})
}

func TestALoopIsExtendedOnlyForWhatItLacks(t *testing.T) {
	withTrial(t, func(c *trial) {
		x := c.b.Placeholder(tensor.Float32, tensor.Shape{})
		y := c.repeat(3, func(_ node, v []node) []node { return []node{c.op("Sin", v[0])} }, x)[0]
		c.gradient(y, x)
		c.gradient(c.square(y), x)
		if extension := y.Op().Extension(); extension == nil || extension.Extension() != nil {
			t.Error("two gradients of one loop do not share one extension")
		}
	})
}

func chain(b *graph.Builder, depth int) (x, y node) {
	x = b.Placeholder(tensor.Float64, tensor.Shape{-1})
	y = x
	for range depth {
		y = b.Op("AddV2", b.Op("Mul", y, 0.5), b.Op("Mul", y, 0.5))
	}
	return x, y
}

func TestADeepGraphWithManyPaths(t *testing.T) {
	withTrial(t, func(c *trial) {
		x, y := chain(c.b, 1000)
		c.feeds[x] = []float64{3}
		if got := c.run(c.gradient(y, x))[0].Float(0); got != 1 {
			t.Errorf("the gradient is %v, want 1", got)
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := c.b.Try(func() { Gradients(ctx, c.b, []node{y}, []node{x}) }); !errors.Is(err, context.Canceled) {
			t.Errorf("after cancellation: %v", err)
		}
	})
}

func BenchmarkGradientsOfADeepGraph(bench *testing.B) {
	for _, depth := range []int{1000, 10000, 100000} {
		bench.Run(fmt.Sprint(depth), func(bench *testing.B) {
			build(bench, func(_ *session.Session, b *graph.Builder) {
				x, y := chain(b, depth)
				for bench.Loop() {
					Gradients(bench.Context(), b, []node{y}, []node{x})
				}
				bench.ReportMetric(float64(bench.Elapsed().Nanoseconds())/float64(bench.N*depth), "ns/layer")
			})
		})
	}
}
