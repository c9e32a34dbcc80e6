package passes_test

import (
	"math"
	"testing"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/passes"
	"github.com/tfrepl/tfrepl/tensor"
)

var same = graph.Attrs{"strides": []int{1, 1, 1, 1}, "padding": "SAME"}

// unwritten is a session whose variables never change, and that has folded nothing.
type unwritten struct{}

func (unwritten) Version(*graph.Op) uint64          { return 0 }
func (unwritten) Folded(uint64) *tensor.Tensor      { return nil }
func (unwritten) KeepFolded(uint64, *tensor.Tensor) {}

func (e bench) compile(tier passes.Tier, x *graph.Node, fetches ...*graph.Node) *passes.Compilation {
	e.Helper()
	run := e.walk(x, fetches...)
	options := passes.Options{Tier: tier, CPUOnly: true, Plain: true, Weights: unwritten{}}
	options.Evaluate = func(nodes []*graph.Node) ([]*tensor.Tensor, error) { return e.Compute(e.Context(), nodes...) }
	c, err := passes.Shape(run, run.Estimate(), options)
	if err == nil {
		err = c.Tune()
	}
	if err != nil {
		e.Fatal(err)
	}
	return c
}

func count(c *passes.Compilation, opType string) (ops int) {
	for _, op := range c.Ops {
		if op.Type() == opType {
			ops++
		}
	}
	return ops
}

// layers builds relu6(conv(x) + bias), doubles it some times, and does so again with another filter.
func (e bench) layers(doublings int, second *tensor.Tensor) (x, y *graph.Node) {
	e.build(func(b *graph.Builder) {
		layer := func(x *graph.Node, filter *tensor.Tensor) *graph.Node {
			return b.Op("Relu6", b.Op("BiasAdd", b.Op("Conv2D", x, filter, same), passes.Normal(e.random, 1, 8)))
		}
		x = b.Placeholder(tensor.Float32, tensor.Shape{1, 4, 4, 8})
		y = layer(x, passes.Normal(e.random, 1, 3, 3, 8, 8))
		for range doublings {
			y = b.Op("AddV2", y, y)
		}
		y = layer(y, second)
	})
	return x, y
}

func TestBoundsHoldUntilAValueCouldOverflow(t *testing.T) {
	e := newBench(t)
	for _, c := range []struct {
		input, filter float64
		doublings     int
		hold          bool
	}{
		{input: 1, filter: 1, hold: true},
		{input: 1e6, filter: 1e6, doublings: 20, hold: true},
		{input: 1, filter: 1, doublings: 130},
		{input: 1, filter: 1e17, doublings: 60}, // each is in range by itself
		{input: 1e37, filter: 1},
		{input: 1, filter: math.NaN()},
	} {
		x, y := e.layers(c.doublings, passes.Normal(e.random, c.filter, 3, 3, 8, 8))
		compiled := e.compile(passes.Cold, x, y)
		feeds := session.Feeds{x: passes.Normal(e.random, c.input, x.Shape()...)}
		results, err := e.Run(t.Context(), compiled.Fetches, feeds, session.AsWritten())
		if err != nil {
			t.Fatal(err)
		}
		if got := compiled.Bounds.Hold(results[1]); got != c.hold {
			t.Errorf("%+v: the bounds hold: %v", c, got)
		}
	}
}

func TestNothingIsFusedAsWritten(t *testing.T) {
	e := newBench(t)
	x, y := e.layers(0, passes.Normal(e.random, 1, 3, 3, 8, 8))
	cold, asWritten := e.compile(passes.Cold, x, y), e.compile(passes.AsWritten, x, y)
	if count(cold, "Relu6") != 0 || count(asWritten, "Relu6") != 2 || count(asWritten, "BiasAdd") != 2 {
		t.Errorf("%d activations are left when cold, and %d as written",
			count(cold, "Relu6"), count(asWritten, "Relu6"))
	}
	if asWritten.Bounds != nil {
		t.Error("a run as written speculates")
	}
}

func TestSimplifyMergesEqualOpsButNotDraws(t *testing.T) {
	e := newBench(t)
	var x, y *graph.Node
	e.build(func(b *graph.Builder) {
		x = b.Placeholder(tensor.Float32, tensor.Shape{3})
		draw := func() *graph.Node { return b.Op("RandomUniform", b.Op("Shape", x), graph.Attrs{"dtype": x.DType()}) }
		y = b.Op("AddN", []*graph.Node{b.Op("Sin", b.Op("Identity", x)), b.Op("Sin", x), draw(), draw()})
	})
	c := e.compile(passes.Cold, x, y)
	for opType, want := range map[string]int{"Sin": 1, "Identity": 0, "Shape": 0, "RandomUniform": 2} {
		if got := count(c, opType); got != want {
			t.Errorf("%d of %s, want %d", got, opType, want)
		}
	}
}

func TestVerifyCatchesAPassThatBreaksARun(t *testing.T) {
	e := newBench(t)
	e.build(func(b *graph.Builder) {
		x := b.Placeholder(tensor.Float32, tensor.Shape{3})
		v := b.Variable(t.Context(), []float32{0, 0, 0})
		y := b.After(b.Op("AssignVariableOp", v, x)).Op("Neg", x)
		written := b.After(y)
		for fault, fetch := range map[string]*graph.Node{
			"a lost write":  b.Op("Neg", x),
			"another shape": written.Op("Sum", y, 0),
			"another dtype": written.Op("IsNan", y),
			"an unfed node": written.Op("AddV2", y, b.Placeholder(tensor.Float32, x.Shape())),
		} {
			if passes.Verify(e.walk(x, y), e.walk(x, fetch)) == nil {
				t.Errorf("%s passed", fault)
			}
		}
		b.Check(passes.Verify(e.walk(x, y), e.walk(x, written.Op("Abs", y))))
	})
}
