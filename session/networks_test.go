package session_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/autodiff"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

const side, channels = 24, 16

// network is a random model, written as Keras exports one, whose layers all give float32[?, side, side, channels].
type network struct {
	*rand.Rand
	fixture
	weights []*graph.Variable
}

func (n *network) normal(scale float64, shape ...int) *tensor.Tensor {
	values := make([]float32, tensor.Shape(shape).Len())
	for i := range values {
		values[i] = float32(n.NormFloat64() * scale)
	}
	return tensor.Of(shape, values)
}

// spoilt is t with one awkward element.
func (n *network) spoilt(t *tensor.Tensor) *tensor.Tensor {
	values := tensor.Values[float32](t)
	values[n.IntN(len(values))] = float32(oneOf(n.Rand, math.NaN(), math.Inf(1), math.Inf(-1)))
	return tensor.Of(t.Shape(), values)
}

func (n *network) weight(scale float64, shape ...int) node {
	n.weights = append(n.weights, n.variable(n.normal(scale, shape...)))
	return n.weights[len(n.weights)-1].Value
}

func (n *network) convolve(x node) node {
	window := attrs{"strides": []int{1, 1, 1, 1}, "padding": "SAME"}
	switch n.IntN(3) {
	case 0:
		return n.op("DepthwiseConv2dNative", x, n.weight(0.3, 3, 3, channels, 1), window)
	case 1:
		x, window["padding"] = n.op("Pad", x, [][]int{{0, 0}, {1, 1}, {1, 1}, {0, 0}}), "VALID"
	}
	return n.op("Conv2D", x, n.weight(0.08, 3, 3, channels, channels), window)
}

func (n *network) normalise(x node) node {
	if n.IntN(2) == 0 {
		x = n.op("BiasAdd", x, n.weight(0.1, channels))
	}
	if n.IntN(3) == 0 {
		variance := n.op("AddV2", n.op("Square", n.weight(1, channels)), 0.5)
		return n.op("FusedBatchNormV3", x, n.weight(1, channels), n.weight(0.1, channels), n.weight(0.1, channels),
			variance, attrs{"is_training": false})
	}
	scale := n.op("Mul", n.op("Rsqrt", n.op("AddV2", n.op("Square", n.weight(1, channels)), 0.5)),
		n.weight(1, oneOf(n.Rand, []int{channels}, []int{1, 1, 1, channels})...))
	return n.op("AddV2", n.op("Mul", x, scale), n.weight(0.1, channels))
}

func (n *network) swish(x node) node { return n.op("Mul", x, n.op("Sigmoid", n.op("Mul", 1.0, x))) }

func (n *network) hardSwish(x node) node {
	return n.op("Mul", x, n.op("RealDiv", n.op("Relu6", n.op("AddV2", x, 3.0)), 6.0))
}

// swollen doubles x many times, and takes that back after a convolution. In between it may overflow.
func (n *network) swollen(x node, doublings int) node {
	for range doublings {
		x = n.op("AddV2", x, x)
	}
	shrink := tensor.Vector(slices.Repeat([]float32{float32(math.Ldexp(1, -min(doublings, 100)))}, channels)...)
	return n.op("Relu6", n.op("AddV2", n.op("Mul", n.convolve(x), shrink), n.weight(0.1, channels)))
}

func (n *network) dense(x node) node {
	flat := n.op("MatMul", n.op("Reshape", x, []int{-1, channels}), n.weight(0.25, channels, channels))
	return n.op("BiasAdd", n.op("Reshape", flat, n.op("Shape", x)), n.weight(0.1, channels))
}

func (n *network) gelu(x node) node {
	return n.op("Mul", n.op("Mul", 0.5, x), n.op("Erfc", n.op("Mul", n.op("Neg", x), math.Sqrt2/2)))
}

func (n *network) layer(x node) node {
	return oneOf(n.Rand,
		func() node { return n.op("Relu6", n.normalise(n.convolve(x))) },
		func() node { return n.op("Relu", n.op("AddV2", x, n.normalise(n.convolve(x)))) },
		func() node { return n.swish(n.normalise(n.convolve(x))) },
		func() node { return n.hardSwish(n.normalise(n.convolve(x))) },
		func() node {
			gate := n.op("Sigmoid", n.op("Mean", x, []int{1, 2}, attrs{"keep_dims": true}))
			return n.normalise(n.convolve(n.op("Mul", x, gate)))
		},
		func() node { return n.dense(n.gelu(n.dense(x))) },
	)()
}

// mixers make one row depend on others, on its place or on their number.
func (n *network) mixers(x node) map[string]func() node {
	rows := func() node {
		return n.op("StridedSlice", n.op("Shape", x), []int{0}, []int{1}, []int{1}, attrs{"shrink_axis_mask": 1})
	}
	float := attrs{"DstT": tensor.Float32}
	return map[string]func() node{
		"mean":    func() node { return n.op("Sub", x, n.op("Mean", x, 0, attrs{"keep_dims": true})) },
		"reverse": func() node { return n.op("ReverseV2", x, []int{0}) },
		"stride": func() node {
			return n.op("StridedSlice", x, []int{0}, []int{0}, []int{-1}, attrs{"begin_mask": 1, "end_mask": 1})
		},
		"cumsum": func() node { return n.op("Cumsum", x, 0) },
		"count":  func() node { return n.op("RealDiv", x, n.op("Cast", rows(), float)) },
		"place": func() node {
			return n.op("AddV2",
				x, n.op("Reshape", n.op("Cast", n.op("Range", 0, rows(), 1), float), []int{-1, 1, 1, 1}))
		},
		"softmax": func() node {
			return n.op("Transpose", n.op("Softmax", n.op("Transpose", x, []int{3, 1, 2, 0})), []int{3, 1, 2, 0})
		},
		"reshape": func() node { return n.op("Reshape", n.op("Transpose", x, []int{1, 0, 2, 3}), n.op("Shape", x)) },
		"einsum":  func() node { return n.op("Einsum", []node{x, x}, attrs{"equation": "abcd,ebcd->abcd"}) },
		"statistics": func() node {
			none := tensor.Vector[float32]()
			return n.op("FusedBatchNormV3", x, n.weight(1, channels), n.weight(1, channels), none, none)
		},
		"halves": func() node {
			halves := n.op("Split", 0, x, attrs{"num_split": 2}).Op().Outputs()
			return n.op("ConcatV2", []node{halves[1], halves[0]}, 0)
		},
	}
}

func newNetwork(t *testing.T, seed int) (*network, node) {
	n := &network{Rand: rand.New(rand.NewPCG(uint64(seed), 2)), fixture: open(t)}
	if err := n.Configure(t.Context(), session.Options{Threads: 2}); err != nil {
		t.Fatal(err)
	}
	return n, n.placeholder("x", tensor.Float32, tensor.Shape{-1, side, side, channels})
}

func (f fixture) compile(fed feeds, hot bool, fetches ...node) session.Compiled {
	f.Helper()
	compiled, err := f.Compile(f.Context(), fetches, fed, hot)
	if err != nil {
		f.Fatal(err)
	}
	return compiled
}

func TestANetworkGivesWhatItsOpsGiveOneByOne(t *testing.T) {
	for seed := range *programs / 4 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			n, x := newNetwork(t, seed)
			layers := []node{x}
			for range 4 {
				layers = append(layers, n.layer(layers[len(layers)-1]))
			}
			y := layers[len(layers)-1]
			for _, rows := range []int{7, 1} {
				images := n.normal(1, rows, side, side, channels)
				n.compare(feeds{x: images}, 1e-3, false, y)
				n.compare(feeds{x: n.spoilt(images)}, 1e-3, false, y)
				n.compare(feeds{x: images}, 1e-3, false, y,
					oneOf(n.Rand, graph.Needed([]node{layers[2]}, nil)[1:]...).Done(), layers[1].Op().Inputs()[0])

				w := oneOf(n.Rand, n.weights...)
				n.compare(feeds{x: images, w.Value: n.normal(0.2, w.Value.Shape()...)}, 1e-3, false, y)
				other := n.normal(0.2, w.Value.Shape()...)
				for _, value := range []*tensor.Tensor{n.spoilt(other), other} {
					n.run(nil, n.op("AssignVariableOp", w.Handle, value))
					n.compare(feeds{x: images}, 1e-3, false, y)
				}
			}
		})
	}
}

func TestADeepNetworkGivesWhatItsOpsGiveOneByOne(t *testing.T) {
	testenv.Slow(t)
	for seed := range *programs / 4 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			n, x := newNetwork(t, seed)
			depth := 30 + n.IntN(30)
			y, overflowsAt := x, n.IntN(depth)
			for i := range depth {
				layer := n.layer(y)
				if i == overflowsAt && seed%2 == 0 {
					layer = n.swollen(n.op("Relu6", n.normalise(n.convolve(y))), 126)
				} else if n.IntN(8) == 0 {
					layer = n.swollen(y, n.IntN(30))
				}
				// A small share of each layer keeps the differences of rounding from growing.
				y = n.op("AddV2", y, n.op("Mul", layer, 1.0/16))
			}
			images := n.normal(1, 1, side, side, channels)
			if !n.compile(feeds{x: images}, false, y).Speculative {
				t.Fatal("nothing was fused")
			}
			n.compare(feeds{x: images}, 1e-3, false, y)
			n.compare(feeds{x: n.spoilt(images)}, 1e-3, false, y)
		})
	}
}

func TestANetworkIsFusedTiledAndFolded(t *testing.T) {
	n, x := newNetwork(t, 0)
	y := n.dense(n.gelu(n.dense(n.swish(n.normalise(n.convolve(n.op("Relu6", n.normalise(n.convolve(x)))))))))
	fed := feeds{x: n.normal(1, 8, side, side, channels)}
	c := n.compile(fed, true, y)
	var left int
	for _, opType := range []string{"Mul", "Rsqrt", "Relu6", "Erfc", "Pad", "FusedBatchNormV3", "Shape"} {
		left += c.Ops[opType]
	}
	if left > 0 || !c.Tiled || !c.Speculative || c.Folded == 0 {
		t.Errorf("got %+v", c)
	}
	profile, err := n.Profile(t.Context(), []node{y}, fed)
	written := graph.Needed([]node{y}, nil)
	if err != nil || len(profile) == 0 ||
		slices.ContainsFunc(profile, func(e session.OpEvent) bool { return !slices.Contains(written, e.Op) }) {
		t.Errorf("the profile has ops that nobody wrote: %v, %v", profile, err)
	}
	// The request goes from cold to hot, back at a write, and to hot again.
	first := n.together(fed, y)
	w := n.weights[0]
	for i := range 20 {
		if i == 10 {
			n.run(nil, n.op("AssignVariableOp", w.Handle, w.Value))
		}
		if difference := n.together(fed, y).differs(first, 0); difference != "" {
			t.Fatalf("run %d: %s", i, difference)
		}
	}
	n.run(nil, n.op("AssignAddVariableOp", w.Handle, w.Value))
	n.compare(fed, 1e-3, false, y)
}

// oneDNN has two kernels for one image, which add up so many channels in different orders.
func TestOneImageGivesTheSameBitsInEveryTierAndAfterAnyOtherRun(t *testing.T) {
	const depth = 200
	n, _ := newNetwork(t, 0)
	x := n.placeholder("image", tensor.Float32, tensor.Shape{-1, 14, 14, depth})
	windows := []attrs{
		{"padding": "SAME", "strides": []int{1, 1, 1, 1}},
		{"padding": "SAME", "strides": []int{1, 2, 3, 1}},
		{"padding": "VALID", "strides": []int{1, 4, 1, 1}},
		{"padding": "EXPLICIT", "strides": []int{1, 1, 1, 1}, "explicit_paddings": []int{0, 0, 1, 1, 1, 1, 0, 0}},
	}
	activations := []func(node) node{
		func(y node) node { return y },
		func(y node) node { return n.op("Relu6", n.op("BiasAdd", y, n.weight(0.1, depth))) },
		func(y node) node { return n.swish(n.op("BiasAdd", y, n.weight(0.1, depth))) },
		func(y node) node { return n.hardSwish(n.op("BiasAdd", y, n.weight(0.1, depth))) },
	}
	var ys []node
	for _, window := range windows {
		for _, activate := range activations {
			for _, size := range []int{1, 3} {
				ys = append(ys, activate(n.op("Conv2D", x, n.weight(0.05, size, size, depth, depth), window)))
			}
		}
	}
	fed := feeds{x: n.normal(1, 1, 14, 14, depth)}
	first := n.together(fed, ys...)
	n.compare(fed, 1e-3, false, ys...)
	for i := range 8 {
		if difference := n.together(fed, ys...).differs(first, 0); difference != "" {
			t.Fatalf("run %d: %s", i, difference)
		}
	}
}

// drawConvolution gives the inputs and attributes of one from 64 channels to 96.
func (n *network) drawConvolution() (x node, filter *tensor.Tensor, window attrs) {
	height, width := 7+n.IntN(30), 7+n.IntN(30)
	window = attrs{"padding": oneOf(n.Rand, "SAME", "VALID"), "strides": []int{1, 1, 1, 1}}
	window[oneOf(n.Rand, "strides", "dilations")] = []int{1, 1 + n.IntN(3), 1 + n.IntN(3), 1}
	filter = n.normal(0.1, oneOf(n.Rand, 1, 1, 2, 3), oneOf(n.Rand, 1, 1, 3), 64, 96)
	x = n.placeholder("image", tensor.Float32, tensor.Shape{-1, height, width, 64})
	return x, filter, window
}

func TestAConvolutionGivesWhatTensorFlowsKernelDoesInFloat64(t *testing.T) {
	n, _ := newNetwork(t, 0)
	for range 60 {
		x, filter, window := n.drawConvolution()
		height, width := x.Shape()[1], x.Shape()[2]
		y := n.op("Conv2D", x, filter, window)

		fed := feeds{x: n.normal(1, 1+n.IntN(2), height, width, 64)}
		wide := func(x any) node { return n.op("Cast", x, attrs{"DstT": tensor.Float64}) }
		theirs := n.op("Cast", n.op("Conv2D", wide(x), wide(filter), window), attrs{"DstT": tensor.Float32})
		results := n.run(fed, y, theirs)
		got, want := outcome{results: results[:1]}, outcome{results: results[1:]}
		if difference := got.differs(want, 1e-3); difference != "" {
			t.Errorf("%v on %v by %v: %s", window, x.Shape(), filter.Shape(), difference)
		}
	}
}

func TestOneImageIsConvolvedAsInABatch(t *testing.T) {
	n, _ := newNetwork(t, 0)
	for range 60 {
		x, filter, window := n.drawConvolution()
		height, width := x.Shape()[1], x.Shape()[2]
		y := n.op("BiasAdd", n.op("Conv2D", x, filter, window), n.normal(0.1, 96))
		y = oneOf(n.Rand, n.swish, n.hardSwish, func(y node) node { return n.op("Relu6", y) })(y)

		images := n.normal(1, 2, height, width, 64)
		inBatch, err := n.Run(t.Context(), []node{y}, feeds{x: images}, session.AsWritten())
		if err != nil {
			t.Fatal(err)
		}
		alone := outcome{results: n.run(feeds{x: images.Rows(0, 1)}, y)}
		want := outcome{results: []*tensor.Tensor{inBatch[0].Rows(0, 1)}}
		if difference := alone.differs(want, 1e-3); difference != "" {
			t.Errorf("%v on %v by %v: %s", window, images.Shape(), filter.Shape(), difference)
		}
	}
}

func TestAScaleThatSavesAConvolutionFromOverflowIsNotFoldedIntoIt(t *testing.T) {
	n, x := newNetwork(t, 0)
	sums := n.op("Conv2D", x, n.variable(n.op("Fill", []int{3, 3, channels, channels}, 1.0)).Value,
		attrs{"strides": []int{1, 1, 1, 1}, "padding": "SAME"})
	y := n.op("Mul", sums, n.variable(n.op("Fill", []int{channels}, 1e-6)).Value)
	got := n.run(feeds{x: n.run(nil, n.op("Fill", []int{8, side, side, channels}, 1e38))[0]}, y)[0]
	if !math.IsInf(got.Float(0), 1) {
		t.Errorf("got %v", got.Float(0))
	}
}

func TestRowsThatDependOnEachOtherAreNotSplit(t *testing.T) {
	n, x := newNetwork(t, 0)
	features := n.op("Tanh", n.convolve(n.convolve(n.convolve(x))))
	fed := feeds{x: n.normal(1, 12, side, side, channels)}
	if !n.compile(fed, false, features).Tiled {
		t.Fatal("independent rows were not split")
	}
	for name, mix := range n.mixers(features) {
		y := mix()
		if n.compile(fed, false, y).Tiled {
			t.Errorf("%s was split", name)
		}
		n.compare(fed, 1e-3, false, y)
	}
}

func TestAnEmptyBatchKeepsItsShapes(t *testing.T) {
	n, x := newNetwork(t, 0)
	keep := n.placeholder("keep", tensor.Bool, tensor.Shape{-1})
	chosen := n.op("GatherV2", x, n.op("Reshape", n.op("Where", keep), []int{-1}), 0)
	for _, images := range []node{x, chosen} {
		filter := n.weight(1, 3, 3, channels, 5)
		y := n.op("Conv2D", images, filter, attrs{"strides": []int{1, 1, 1, 1}, "padding": "VALID"})
		y = n.op("MaxPool", y, attrs{"ksize": []int{1, 2, 2, 1}, "strides": []int{1, 2, 2, 1}, "padding": "VALID"})
		y = n.op("AvgPool", y, attrs{"ksize": []int{1, 2, 2, 1}, "strides": []int{1, 1, 1, 1}, "padding": "VALID"})
		var slopes []node
		n.build(func(b builder) { slopes = autodiff.Gradients(t.Context(), b, []node{y}, []node{images, filter}) })
		got := n.run(feeds{x: n.normal(1, 0, side, side, channels), keep: []bool{}}, y, slopes[0],
			n.op("L2Loss", slopes[1]))
		if text := fmt.Sprint(got); text != "[float32[0, 10, 10, 5] float32[0, 24, 24, 16] 0]" {
			t.Errorf("got %s", text)
		}
	}
	images := n.normal(1, 2, side, side, channels)
	pool := attrs{"ksize": []int{1, 2, 2, 1}, "strides": []int{1, 2, 2, 1}, "padding": "VALID"}
	got := n.run(feeds{x: images, keep: []bool{true, true}}, n.op("MaxPool", chosen, pool), n.op("MaxPool", x, pool))
	if difference := (outcome{results: got[:1]}).differs(outcome{results: got[1:]}, 0); difference != "" {
		t.Error(difference)
	}
}

func TestChannelsFirstRunsOnACPU(t *testing.T) {
	n, x := newNetwork(t, 0)
	filter := n.weight(0.1, 3, 3, channels, 5)
	build := func(images node, format string, two []int) []node {
		y := n.op("Conv2D", images, filter, attrs{"strides": two, "padding": "SAME", "data_format": format})
		return []node{
			n.op("AvgPool", y, attrs{"ksize": two, "strides": two, "padding": "VALID", "data_format": format}),
		}
	}
	first := n.op("Transpose",
		build(n.op("Transpose", x, []int{0, 3, 1, 2}), "NCHW", []int{1, 1, 2, 3})[0], []int{0, 2, 3, 1})
	last := build(x, "NHWC", []int{1, 2, 3, 1})[0]
	withSlopes := func(y node) (all []node) {
		n.build(func(b builder) { all = append(autodiff.Gradients(t.Context(), b, []node{y}, []node{x, filter}), y) })
		return all
	}
	fed := feeds{x: n.normal(1, 2, side, side, channels)}
	difference := n.together(fed,
		withSlopes(first)...).differs(outcome{results: n.run(fed, withSlopes(last)...), variables: n.run(nil, filter)},
		1e-4)
	if difference != "" {
		t.Error(difference)
	}
}

func TestALoopWithKnownTurnsIsWrittenOutOnceHot(t *testing.T) {
	f := open(t)
	x := f.placeholder("x", tensor.Float32, nil)
	var y node
	f.build(func(b builder) {
		y = repeat(b, 5, []node{x}, func(_ node, v []node) []node { return []node{b.Op("Sin", v[0])} })[0]
	})
	cold, hot := f.compile(feeds{x: 1}, false, y).Ops, f.compile(feeds{x: 1}, true, y).Ops
	if cold["Sin"] != 1 || hot["Sin"] != 5 || len(hot) != 1 {
		t.Errorf("got %v, and then %v", cold, hot)
	}
}
