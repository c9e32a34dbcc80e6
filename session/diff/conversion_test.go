package diff_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session/dataset"
	"github.com/tfrepl/tfrepl/session/diff"
	"github.com/tfrepl/tfrepl/session/diff/measure"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

const converted = "testdata/converted/"

// uniformRows gives 40 seeded rows for m's input, between 0 and limit.
func uniformRows(m *model.Model, limit float32) *dataset.Set {
	random := rand.New(rand.NewPCG(3, 4))
	shape := slices.Concat(tensor.Shape{40}, m.Default.Inputs[0].Shape[1:])
	values := make([]float32, shape.Len())
	for i := range values {
		values[i] = limit * random.Float32()
	}
	return dataset.Of(dataset.Array{Values: tensor.Of(shape, values)})
}

func compareOn(t *testing.T, a, b *model.Model, options diff.Options) *diff.Difference {
	t.Helper()
	d, err := diff.Models(t.Context(), a, b, options)
	testenv.Must(t, err)
	return d
}

func layerNames(d *diff.Difference) (names []string) {
	for _, layer := range d.Layers {
		names = append(names, layer.Name)
	}
	return names
}

func TestTheLayersOfASoundConversionArePairedWithOrWithoutNames(t *testing.T) {
	s := newSession(t)
	source := load(t, s, converted+"residual")
	want := []string{"x", "stem_relu", "inner_relu", "outer_relu", "skip", "flat", "logits", "chances"}
	for _, name := range []string{"residual.tflite", "residual_nameless.tflite"} {
		d := compareOn(t, source, load(t, s, converted+name), diff.Options{Data: uniformRows(source, 1), Absolute: 0.1})
		if !d.Agree() || d.Same() || len(d.Changes) > 0 || !slices.Equal(layerNames(d), want) {
			t.Errorf("%s: %+v", name, d)
		}
		for _, layer := range d.Layers {
			if layer.SNR() < 20 || layer.SNR() > 60 || layer.Clipped > 0.02 {
				t.Errorf("%s: %s has an SNR of %v, and %v of it is clipped",
					name, layer.Name, layer.SNR(), layer.Clipped)
			}
		}
	}
}

func TestAPlantedFaultIsNamedWithItsCause(t *testing.T) {
	s := newSession(t)
	for _, c := range []struct {
		source, conversion string
		limit              float32
		layer              string
		cause              measure.Cause
	}{
		{"residual", "residual.tflite", 255, "x", measure.Clipped},
		{"residual", "residual_for_dark.tflite", 1, "x", measure.Clipped},
		{"residual", "residual_for_pixels.tflite", 1, "stem_relu", measure.CoarseStep},
		{"joined", "joined.tflite", 1, "joined", measure.CoarseStep},
	} {
		source := load(t, s, converted+c.source)
		d := compareOn(t, source, load(t, s, converted+c.conversion), diff.Options{Data: uniformRows(source, c.limit)})
		if worst := d.WorstLayer; worst == nil || worst.Name != c.layer || worst.Cause != c.cause {
			t.Errorf("%s on values up to %v: the worst layer is %+v", c.conversion, c.limit, worst)
		}
	}
}

func TestOtherWeightsAreFoundInAnyLayer(t *testing.T) {
	s := newSession(t)
	negate := func(kernel *graph.Node) {
		testenv.Must(t, s.Build(graph.Scope{}, func(b *graph.Builder) {
			_, err := s.Compute(t.Context(), b.Op("AssignVariableOp", kernel.Variable().Handle, b.Op("Neg", kernel)))
			b.Check(err)
		}))
	}
	source := load(t, s, converted+"residual")
	var others []*model.Model
	for _, name := range []string{"residual", "residual.tflite", "residual_nameless.tflite"} {
		others = append(others, load(t, s, converted+name))
	}
	for _, layer := range []string{"stem", "inner", "outer", "logits"} {
		kernel, err := source.Node(t.Context(), layer+"/kernel")
		testenv.Must(t, err)
		negate(kernel)
		for _, other := range others {
			worst := compareOn(t, source, other, diff.Options{Data: uniformRows(source, 1)}).WorstLayer
			if worst == nil || worst.Cause != measure.OtherWeights ||
				!slices.Contains(append(worst.With, worst.Name), layer) {
				t.Errorf("with %s negated, the worst layer of %s is %+v", layer, other.Path(), worst)
			}
		}
		negate(kernel)
	}
}

func TestOutputsThatLostTheirNamesArePairedByValues(t *testing.T) {
	s := newSession(t)
	source := load(t, s, converted+"apart")
	for _, name := range []string{"apart_nameless.tflite", "apart_reversed.tflite"} {
		options := diff.Options{Data: uniformRows(source, 1), Absolute: 30}
		d := compareOn(t, source, load(t, s, converted+name), options)
		if !d.Agree() || strings.Count(strings.Join(d.Notes, "\n"), "going by its values") != 2 {
			t.Errorf("%s: %+v", name, d)
		}
		// The converter moves the scale of pixels into boxes, which is no fault.
		if slices.Contains(layerNames(d), "boxes") || d.WorstLayer.Cause == measure.OtherWeights {
			t.Errorf("%s: the layers are %v, and the worst is %+v", name, layerNames(d), d.WorstLayer)
		}
	}
}

func TestLayersAreMeasuredOverTheWholeSetInAnyBatches(t *testing.T) {
	s := newSession(t)
	a, b := load(t, s, converted+"residual"), load(t, s, converted+"residual_for_dark.tflite")
	whole := compareOn(t, a, b, diff.Options{Data: uniformRows(a, 1), Absolute: 0.2})
	if clipped := whole.Layers[0].Clipped; clipped < 0.72 || clipped > 0.78 {
		t.Errorf("a range for a quarter of the values clips %v of them", clipped)
	}
	cut := compareOn(t, a, b, diff.Options{Data: uniformRows(a, 1), Absolute: 0.2, Batch: 7})
	near := func(x, y diff.Layer) bool {
		return x.Name == y.Name && x.Count == y.Count && math.Abs(x.SNR()-y.SNR())+math.Abs(x.Clipped-y.Clipped) < 0.01
	}
	rows := whole.Outputs[0].Differing
	if !slices.EqualFunc(whole.Layers, cut.Layers, near) || len(rows) == 0 ||
		!slices.Equal(rows, cut.Outputs[0].Differing) {
		t.Errorf("whole: %+v\nin batches: %+v", whole, cut)
	}
}

func TestAScaleThatWasFoldedAwayIsPairedWithNothing(t *testing.T) {
	s := newSession(t)
	source := load(t, s, converted+"rescaled")
	d := compareOn(t, source, load(t, s, converted+"rescaled.tflite"), diff.Options{Data: uniformRows(source, 255)})
	if !slices.Equal(layerNames(d), []string{"x", "hidden", "head"}) {
		t.Errorf("the layers are %+v", d.Layers)
	}
}

func TestTheCheckpointsOfTwoKerasExportsDifferOnlyInWhatChanged(t *testing.T) {
	const prefix = "/variables/variables"
	d, err := diff.Checkpoints(
		t.Context(),
		converted+"rescaled"+prefix,
		converted+"rescaled_biased"+prefix,
		diff.Options{},
	)
	testenv.Must(t, err)
	if len(d.Changes) != 1 || !strings.HasSuffix(d.Changes[0].Name, "hidden/bias") || d.Weights != 4 {
		t.Errorf("of %d weights, these changed: %+v", d.Weights, d.Changes)
	}
}
