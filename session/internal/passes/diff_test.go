package passes_test

import (
	"path/filepath"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/diff"
	"github.com/tfrepl/tfrepl/session/export"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/passes"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

func (e bench) load(path string) *model.Model {
	e.Helper()
	m, err := model.Load(e.Context(), e.Session, path, model.Options{})
	testenv.Must(e, err)
	return m
}

// heavyModel has three convolutions with random weights, each large enough to be fused.
func (e bench) heavyModel() *model.Model {
	e.Helper()
	const depth = 32
	var x, y *graph.Node
	e.build(func(b *graph.Builder) {
		x = b.Placeholder(tensor.Float32, tensor.Shape{1, 32, 32, depth})
		y = x
		for range 3 {
			filter := b.Variable(e.Context(), passes.Normal(e.random, 0.1, 3, 3, depth, depth))
			y = b.Op("Relu6", b.Op("BiasAdd", b.Op("Conv2D", y, filter.Value, same), passes.Normal(e.random, 1, depth)))
		}
	})
	path := filepath.Join(e.TempDir(), "model")
	ports := export.Signature{Inputs: map[string]*graph.Node{"x": x}, Outputs: map[string]*graph.Node{"y": y}}
	testenv.Must(e, export.Model(e.Context(), e.Session, path, ports))
	return e.load(path)
}

// A fault in a fusion must not be able to make two models agree, or to hide the layer that is to blame.
func TestNoRunOfADiffIsFused(t *testing.T) {
	e := newBench(t)
	const converted = "../../diff/testdata/converted/"
	heavy := e.heavyModel()
	pairs := map[string][2]*model.Model{
		"other weights": {heavy, e.heavyModel()},
		"a conversion":  {e.load(converted + "residual"), e.load(converted + "residual_for_dark.tflite")},
	}
	optimised, fused := passes.CountOptimised(t)
	for name, models := range pairs {
		d, err := diff.Models(t.Context(), models[0], models[1], diff.Options{})
		testenv.Must(t, err)
		if len(d.Outputs) == 0 || len(d.Layers) < 2 || d.WorstLayer == nil {
			t.Errorf("%s: not every stage ran: %+v", name, d)
		}
		if optimised.Load() > 0 || fused.Load() > 0 {
			t.Fatalf("%s: %d runs were optimised, and %d fused", name, optimised.Load(), fused.Load())
		}
	}

	x := heavy.Default.Inputs[0].Node
	feeds := session.Feeds{x: passes.Normal(e.random, 1, x.Shape()...)}
	_, err := e.Run(t.Context(), model.Nodes(heavy.Default.Outputs), feeds)
	testenv.Must(t, err)
	if optimised.Load() == 0 || fused.Load() == 0 && passes.HasOneDNN() {
		t.Error("an ordinary run was not counted, so the test sees nothing")
	}
}
