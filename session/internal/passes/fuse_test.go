package passes_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/passes"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// bench is a session, and a product that makes any run that has it as a target heavy enough to be fused.
type bench struct {
	testing.TB
	*session.Session
	random  *rand.Rand
	ballast *graph.Node
}

func newBench(t *testing.T) bench {
	t.Helper()
	s, err := session.New(session.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	e := bench{TB: t, Session: s, random: rand.New(rand.NewPCG(1, 2))}
	e.build(func(b *graph.Builder) {
		square := passes.Normal(e.random, 1, 192, 192)
		e.ballast = b.Op("MatMul", square, square)
	})
	return e
}

func (e bench) build(build func(*graph.Builder)) {
	e.Helper()
	if err := e.Build(graph.Scope{}, build); err != nil {
		e.Fatal(err)
	}
}

func (e bench) walk(x *graph.Node, fetches ...*graph.Node) *work.Run {
	return work.Request{Fetches: fetches, Targets: []*graph.Node{e.ballast}, Feeds: []*graph.Node{x}}.Walk()
}

// oneByOne computes each op in a run of its own, where there is nothing to fuse it with.
func (e bench) oneByOne(x *graph.Node, value *tensor.Tensor, fetches []*graph.Node) (results []*tensor.Tensor) {
	e.Helper()
	e.build(func(b *graph.Builder) {
		known := map[*graph.Node]*graph.Node{x: b.Const(value, tensor.Invalid)}
		for _, op := range graph.Needed(fetches, func(n *graph.Node) bool { return n == x }) {
			spec := op.Spec()
			for i, input := range spec.Inputs {
				spec.Inputs[i] = known[input]
			}
			for i, output := range b.Add(spec).Outputs() {
				values, err := e.Compute(e.Context(), output)
				b.Check(err)
				known[op.Output(i)] = b.Const(values[0], tensor.Invalid)
				if op.Type() != "Split" {
					break
				}
			}
		}
		for _, fetch := range fetches {
			results = append(results, known[fetch].Constant())
		}
	})
	return results
}

func (e bench) compare(what string, x *graph.Node, value *tensor.Tensor, fetches []*graph.Node) {
	e.Helper()
	got, err := e.Run(e.Context(), fetches, session.Feeds{x: value}, session.Targets(e.ballast))
	if err != nil {
		e.Fatalf("%v: %v", what, err)
	}
	for i, want := range e.oneByOne(x, value, fetches) {
		if difference := differs(got[i], want); difference != "" {
			e.Errorf("%v: %s", what, difference)
		}
	}
}

func differs(got, want *tensor.Tensor) string {
	if got.Type() != want.Type() {
		return fmt.Sprintf("got %s, want %s", got.Type(), want.Type())
	}
	for i := range want.Len() {
		a, b := got.Float(i), want.Float(i)
		isNear := !math.IsInf(b, 0) && math.Abs(a-b) <= 5e-4*(1+math.Abs(b))
		if a != b && !isNear && (!math.IsNaN(a) || !math.IsNaN(b)) {
			return fmt.Sprintf("element %d is %v, want %v", i, a, b)
		}
	}
	return ""
}

const side, channels = 8, 16

// sample builds a layer, and makes one change to the op or operand that comes at a position.
type sample struct {
	bench
	b           *graph.Builder
	change      string
	position    int
	next        int
	alsoFetched []*graph.Node
}

// changes are the ways to miss a layer narrowly.
var changes = []string{"halve", "negate", "shift", "widen", "other op", "swap", "read elsewhere"}

var otherOps = map[string]string{
	"AddV2": "Sub", "Sub": "SquaredDifference", "BiasAdd": "Sub", "Mul": "AddV2", "RealDiv": "Mul", "Neg": "Abs",
	"Relu": "Square", "Relu6": "Relu", "Sigmoid": "Tanh", "Tanh": "Sigmoid", "Erfc": "Erf",
}

func (s *sample) op(opType string, args ...any) *graph.Node {
	var change string
	if s.next == s.position {
		change = s.change
	}
	s.next++
	switch {
	case change == "swap" && len(args) > 1:
		args[0], args[1] = args[1], args[0]
	case change == "other op" && otherOps[opType] != "":
		opType = otherOps[opType]
	case change == "swap", change == "other op":
		s.b.Failf("no such change")
	}
	n := s.b.Op(opType, args...)
	switch change {
	case "halve":
		return s.b.Op("Mul", n, 0.5)
	case "negate":
		return s.b.Op("Neg", n)
	case "shift":
		return s.b.Op("AddV2", n, 0.25)
	case "widen":
		return s.b.Op("AddV2", n, s.normal(1, append([]int{2}, slices.Repeat([]int{1}, len(n.Shape()))...)...))
	case "read elsewhere":
		s.alsoFetched = append(s.alsoFetched, s.b.Op("Square", n))
	}
	return n
}

func (s *sample) normal(scale float64, shape ...int) *graph.Node {
	return s.b.Const(passes.Normal(s.random, scale, shape...), tensor.Invalid)
}

func (s *sample) columns(x *graph.Node, start, end, step int) *graph.Node {
	ends := func(last int) []int { return append(make([]int, len(x.Shape())-1), last) }
	whole := 1<<(len(x.Shape())-1) - 1
	return s.op("StridedSlice", x, ends(start), ends(end), append(slices.Repeat([]int{1}, len(x.Shape())-1), step),
		graph.Attrs{"begin_mask": whole, "end_mask": whole})
}

type layer = func(s *sample, x *graph.Node) *graph.Node

var valid = graph.Attrs{"strides": []int{1, 1, 1, 1}, "padding": "VALID"}

var sums = map[string]layer{
	"convolution": func(s *sample, x *graph.Node) *graph.Node {
		return s.op("Conv2D", x, s.normal(0.25, 3, 3, channels, channels), same)
	},
	"padded depthwise": func(s *sample, x *graph.Node) *graph.Node {
		padded := s.op("Pad", x, [][]int{{0, 0}, {2, 0}, {1, 1}, {0, 0}})
		return s.op("DepthwiseConv2dNative", padded, s.normal(1, 3, 3, channels, 1), valid)
	},
	"product": func(s *sample, x *graph.Node) *graph.Node {
		return s.op("BatchMatMulV2", x, s.normal(0.5, channels, channels), graph.Attrs{"adj_y": s.random.IntN(2) == 0})
	},
	"einsum": func(s *sample, x *graph.Node) *graph.Node {
		pair := []*graph.Node{s.normal(0.5, channels, side, channels), x}
		return s.op("Einsum", pair, graph.Attrs{"equation": "dce,abcd->acbe"})
	},
}

var activations = map[string]layer{
	"relu6": func(s *sample, x *graph.Node) *graph.Node {
		return s.op("Relu6", s.op("BiasAdd", x, s.normal(1, channels)))
	},
	"residual": func(s *sample, x *graph.Node) *graph.Node {
		return s.op("Relu", s.op("AddV2", s.op("Mul", x, s.normal(1, channels)), s.normal(1, x.Shape()...)))
	},
	"batch norm": func(s *sample, x *graph.Node) *graph.Node {
		variance := s.b.Op("Exp", s.normal(1, channels))
		return s.op(
			"FusedBatchNormV3",
			x,
			s.normal(1, channels),
			s.normal(1, channels),
			s.normal(1, channels),
			variance,
			graph.Attrs{"is_training": false},
		)
	},
	"swish": func(s *sample, x *graph.Node) *graph.Node { return s.op("Mul", x, s.op("Sigmoid", x)) },
	"hard swish": func(s *sample, x *graph.Node) *graph.Node {
		return s.op("Mul", x, s.op("RealDiv", s.op("Relu6", s.op("AddV2", x, 3.0)), 6.0))
	},
	"gelu": func(s *sample, x *graph.Node) *graph.Node {
		return s.op("Mul", s.op("Mul", 0.5, x), s.op("Erfc", s.op("Mul", s.op("Neg", x), math.Sqrt2/2)))
	},
	"gates": func(s *sample, x *graph.Node) *graph.Node {
		halves := s.b.Op("Split", -1, x, graph.Attrs{"num_split": 2}).Op().Outputs()
		gate := s.op("Sigmoid", s.op("Sub", halves[1], s.columns(x, 3, 3+channels/2, 1)))
		return s.op("Mul", gate, s.op("Tanh", halves[0]))
	},
}

// otherCuts look like the gates of a cell, but cannot be read in place.
var otherCuts = map[string]layer{
	"every second": func(s *sample, x *graph.Node) *graph.Node { return s.columns(x, 0, channels, 2) },
	"backwards":    func(s *sample, x *graph.Node) *graph.Node { return s.columns(x, 9, 1, -1) },
	"from the end": func(s *sample, x *graph.Node) *graph.Node { return s.columns(x, -9, -1, 1) },
	"other axis": func(s *sample, x *graph.Node) *graph.Node {
		return s.b.Op("Split", 1, x, graph.Attrs{"num_split": 2}).Op().Output(1)
	},
}

// try gives a nil input where the change does not apply.
func (s *sample) try(layers ...layer) (x *graph.Node, fetches []*graph.Node) {
	err := s.Build(graph.Scope{}, func(b *graph.Builder) {
		s.b, x = b, b.Placeholder(tensor.Float32, tensor.Shape{1 + s.random.IntN(2), side, side, channels})
		y := x
		for _, layer := range layers {
			y = layer(s, y)
		}
		fetches = append([]*graph.Node{y}, s.alsoFetched...)
	})
	if err != nil {
		return nil, nil
	}
	return x, fetches
}

// Each layer must be fused. That layer, and every small change to it, must give what the ops give one by one.
func TestNearMissesOfEveryLayer(t *testing.T) {
	e := newBench(t)
	for _, first := range slices.Sorted(maps.Keys(sums)) {
		for _, second := range slices.Sorted(maps.Keys(activations)) {
			name, unchanged := second+" after "+first, &sample{bench: e}
			x, fetches := unchanged.try(sums[first], activations[second])
			c := e.compile(passes.Cold, x, fetches...)
			for _, opType := range []string{"Pad", "BatchMatMulV2", "Einsum", "Relu6", "Sigmoid", "Erfc", "Split", "StridedSlice"} {
				if count(c, opType) > 0 {
					t.Errorf("%s: %s was not fused", name, opType)
				}
			}
			value := passes.Normal(e.random, 1, x.Shape()...)
			for _, awkward := range []float64{0, math.NaN(), math.Inf(1), math.Inf(-1)} {
				spoilt := tensor.Values[float32](value)
				spoilt[e.random.IntN(len(spoilt))] = float32(awkward)
				e.compare(name, x, tensor.Of(x.Shape(), spoilt), fetches)
			}
			if misses := e.compareNearMisses(name, unchanged.next, sums[first], activations[second]); misses < 8 {
				t.Errorf("%s: only %d near misses could be built", name, misses)
			}
		}
	}
}

func (e bench) compareNearMisses(name string, positions int, layers ...layer) (built int) {
	for position := range positions {
		for _, change := range changes {
			miss := &sample{bench: e, change: change, position: position}
			if x, fetches := miss.try(layers...); x != nil {
				what := fmt.Sprintf("%s, %q at %d", name, change, position)
				e.compare(what, x, passes.Normal(e.random, 1, x.Shape()...), fetches)
				built++
			}
		}
	}
	return built
}

func TestOtherCutsAreNotTakenForColumns(t *testing.T) {
	e := newBench(t)
	for name, cut := range otherCuts {
		x, fetches := (&sample{bench: e}).try(sums["product"], cut, activations["swish"])
		e.compare(name, x, passes.Normal(e.random, 1, x.Shape()...), fetches)
	}
}

// With no sum before them, there is no rounding that another could hide in.
func TestStepsOnAFeedGiveTensorFlowsBits(t *testing.T) {
	e := newBench(t)
	awkward := []float32{
		0,
		1e-40,
		1e-30,
		0.1,
		1,
		6,
		7,
		1e30,
		math.MaxFloat32,
		float32(math.Inf(1)),
		float32(math.NaN()),
	}
	for _, value := range awkward {
		awkward = append(awkward, -value)
	}
	pairs := tensor.Of(tensor.Shape{len(awkward), len(awkward)}, slices.Repeat(awkward, len(awkward)))
	for opType, arity := range map[string]int{
		"AddV2": 2, "Sub": 2, "Mul": 2, "RealDiv": 2, "SquaredDifference": 2,
		"Square": 1, "Neg": 1, "Relu": 1, "Relu6": 1, "Sigmoid": 1, "Tanh": 1, "Erfc": 1,
	} {
		var x, y *graph.Node
		e.build(func(b *graph.Builder) {
			x = b.Placeholder(tensor.Float32, pairs.Shape())
			y = b.Op("Neg", b.Op(opType, []any{x, b.Op("Transpose", x, []int{1, 0})}[:arity]...))
		})
		got, err := e.Run(t.Context(), []*graph.Node{y}, session.Feeds{x: pairs}, session.Targets(e.ballast))
		if err != nil {
			t.Fatal(err)
		}
		want := e.oneByOne(x, pairs, []*graph.Node{y})[0]
		for i := range want.Len() {
			if a, b := fmt.Sprint(got[0].Float(i)), fmt.Sprint(want.Float(i)); a != b {
				t.Errorf("%s of %v and %v is %s, want %s", opType, pairs.Float(i), awkward[i/len(awkward)], a, b)
			}
		}
	}
}

func TestRangesAreFoundTogether(t *testing.T) {
	e := newBench(t)
	var x *graph.Node
	var fetches []*graph.Node
	e.build(func(b *graph.Builder) {
		x = b.Placeholder(tensor.Float32, tensor.Shape{70, 71})
		for _, opType := range []string{"Max", "Mean", "Min"} {
			fetches = append(fetches, b.Op(opType, x, []int{0, 1}), b.Op(opType, x, []int{0}),
				b.Op(opType, x, []int{0, 1}, graph.Attrs{"keep_dims": true}))
		}
	})
	if left := count(e.compile(passes.Cold, x, fetches...), "Min"); left != 2 {
		t.Errorf("%d of Min are left", left)
	}
	for _, awkward := range []float64{9, math.NaN(), math.Inf(1), math.Inf(-1)} {
		values := tensor.Values[float32](passes.Normal(e.random, 1, x.Shape()...))
		values[e.random.IntN(len(values))] = float32(awkward)
		e.compare(fmt.Sprint(awkward), x, tensor.Of(x.Shape(), values), fetches)
	}
}

func TestNearMissesOfAnExpansion(t *testing.T) {
	const side, wide = 48, 80
	e := newBench(t)
	expand := func(size, stride, multiplier int, bias ...int) []layer {
		window := graph.Attrs{"strides": []int{1, stride, stride, 1}, "padding": "SAME"}
		return []layer{func(s *sample, x *graph.Node) *graph.Node {
			x = s.b.Op("Tile", x, []int{1, stride * side / x.Shape()[1], stride * side / x.Shape()[2], 1})
			x = s.op("Conv2D", x, s.normal(0.25, size, size, channels, wide), window)
			x = s.op("Relu6", s.op("AddV2", x, s.normal(1, bias...)))
			return s.op("Neg", s.op("DepthwiseConv2dNative", x, s.normal(0.3, 3, 3, wide, multiplier), same))
		}}
	}
	for name, layers := range map[string][]layer{
		"an expansion": expand(1, 1, 1, wide), "a larger filter": expand(3, 1, 1, wide), "a stride": expand(1, 2, 1, wide),
		"a multiplier": expand(1, 1, 2, wide), "a bias for each line": expand(1, 1, 1, side, 1, wide),
	} {
		unchanged, kernels := &sample{bench: e}, 3 // with the ballast's
		x, fetches := unchanged.try(layers...)
		if name == "an expansion" {
			kernels--
			e.compareNearMisses(name, unchanged.next, layers...)
		}
		if got := count(e.compile(passes.Cold, x, fetches...), "_GeneratedSums"); got != kernels {
			t.Errorf("%s has %d kernels, want %d", name, got, kernels)
		}
		e.compare(name, x, passes.Normal(e.random, 1, x.Shape()...), fetches)
	}
}
