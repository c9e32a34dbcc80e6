package lite_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/autodiff"
	"github.com/tfrepl/tfrepl/session/dataset"
	"github.com/tfrepl/tfrepl/session/export"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/session/score"
	"github.com/tfrepl/tfrepl/tensor"
)

func fixture(name string) string {
	return filepath.Join(testenv.Root(), "session", "format", "tflite", "testdata", name+".tflite")
}

func load(t *testing.T, path string, options model.Options) *model.Model {
	t.Helper()
	m, err := model.Load(t.Context(), newSession(t), path, options)
	testenv.Must(t, err)
	return m
}

func call(t *testing.T, s *model.Signature, input any, output string) *tensor.Tensor {
	t.Helper()
	outputs, err := s.Call(t.Context(), map[string]any{s.Inputs[0].Key: input})
	testenv.Must(t, err)
	return outputs[output]
}

func images(rows int) *tensor.Tensor {
	random, values := rand.New(rand.NewPCG(1, 2)), make([]float32, rows*6*6*2)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return tensor.Of(tensor.Shape{rows, 6, 6, 2}, values)
}

func wantNear(t *testing.T, got, want *tensor.Tensor, tolerance float64) {
	t.Helper()
	if !got.Shape().Equal(want.Shape()) {
		t.Fatalf("got %s, want %s", got.Type(), want.Type())
	}
	for i := range got.Len() {
		if !(math.Abs(got.Float(i)-want.Float(i)) <= tolerance) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

func TestQuantisedModelIsNearItsFloatForm(t *testing.T) {
	want := call(t, load(t, fixture("small_float32"), model.Options{}).Default, images(5), "output_0")
	s := load(t, fixture("small_int8"), model.Options{}).Default
	stored, err := model.ToStored(s.Inputs[0].Node, images(5))
	testenv.Must(t, err)
	result := call(t, s, stored, "output_0")
	if result.DType() != tensor.Int8 {
		t.Errorf("the result is %v", result.DType())
	}
	got, err := model.ToReal(s.Outputs[0].Node, result)
	testenv.Must(t, err)
	wantNear(t, got, want, 0.3)

	// A graph quantises as Go does.
	var inGraph *graph.Node
	testenv.Must(t, s.Model().Session().Build(graph.Scope{}, func(b *graph.Builder) {
		inGraph = model.StoredNode(b, s.Inputs[0].Node, b.Const(images(5), tensor.Invalid))
	}))
	values, err := s.Model().Session().Run(t.Context(), []*graph.Node{inGraph}, nil)
	testenv.Must(t, err)
	wantNear(t, values[0], stored, 0)
}

func TestLayersAreThoseOfTheSource(t *testing.T) {
	for _, name := range []string{"small_float32", "small_dynamic", "small_int8"} {
		described, err := model.Describe(t.Context(), fixture(name), model.Options{})
		testenv.Must(t, err)
		for _, m := range []*model.Model{described, load(t, fixture(name), model.Options{})} {
			var names []string
			var parameters, multiplyAdds int64
			for _, layer := range m.Layers() {
				names = append(names, layer.Name+" "+layer.Kind)
				parameters += int64(layer.Parameters)
				multiplyAdds += layer.MultiplyAdds
				if model.IsIntermediate(layer.Output.Op()) {
					t.Errorf("%s: the output of %s is no tensor of the file", name, layer.Name)
				}
			}
			want := []string{"rectify CONV_2D", "flatten RESHAPE", "hidden FULLY_CONNECTED", "output_0 FULLY_CONNECTED"}
			if !slices.Equal(names, want) || multiplyAdds != 16*72+64*16+16*3 || parameters < 72+64*16+16*3 {
				t.Errorf("%s has %q, with %d parameters and %d multiply-adds", name, names, parameters, multiplyAdds)
			}
		}
	}
}

func TestTensorsGoByTheFilesNames(t *testing.T) {
	m := load(t, fixture("small_int8"), model.Options{})
	for _, op := range m.Default.Ops() {
		if model.IsIntermediate(op) {
			continue
		}
		for _, name := range []string{op.Node().Name(), model.FetchName(op.Node())} {
			if found, err := m.Node(t.Context(), name); found != op.Node() {
				t.Errorf("%s gives %v, %v", name, found, err)
			}
		}
	}
}

func TestExportAndReplace(t *testing.T) {
	for _, name := range []string{"small_float32", "small_dynamic", "small_int8"} {
		m := load(t, fixture(name), model.Options{})
		input, err := model.ToStored(m.Default.Inputs[0].Node, images(3))
		testenv.Must(t, err)
		want, folder := call(t, m.Default, input, "output_0"), t.TempDir()
		testenv.Must(t, export.Options{}.Whole(t.Context(), folder, m))
		wantNear(t, call(t, load(t, folder, model.Options{}).Default, input, "output_0"), want, 1e-5)

		hidden, err := m.Node(t.Context(), "hidden")
		testenv.Must(t, err)
		ones := slices.Repeat([]int{1}, 16)
		edited, err := m.Replace(t.Context(), map[*graph.Node]any{hidden: [][]int{ones}})
		testenv.Must(t, err)
		output := edited.Default.Outputs[0].Node
		if !model.QuantizationOf(output).Equal(model.QuantizationOf(m.Default.Outputs[0].Node)) {
			t.Errorf("%s: the edit has changed the output's quantisation", name)
		}
		got, err := m.Session().Run(t.Context(), []*graph.Node{output}, nil)
		testenv.Must(t, err)
		fed, err := m.Session().Run(t.Context(), model.Nodes(m.Default.Outputs), session.Feeds{hidden: [][]int{ones}})
		testenv.Must(t, err)
		wantNear(t, got[0], fed[0], 0)
	}
}

func TestGradientOfAFloatModel(t *testing.T) {
	m := load(t, fixture("small_float32"), model.Options{})
	x, y := m.Default.Inputs[0].Node, m.Default.Outputs[0].Node
	var total, slope *graph.Node
	testenv.Must(t, m.Session().Build(graph.Scope{}, func(b *graph.Builder) {
		total = b.Op("Sum", y, []int{0, 1})
		slope = autodiff.Gradients(t.Context(), b, []*graph.Node{total}, []*graph.Node{x})[0]
	}))
	const step, element = 1e-2, 30
	run := func(shift float32) []*tensor.Tensor {
		values := tensor.Values[float32](images(1))
		values[element] += shift
		results, err := m.Session().Run(t.Context(), []*graph.Node{total, slope},
			session.Feeds{x: tensor.Of(images(1).Shape(), values)})
		testenv.Must(t, err)
		return results
	}
	want := (run(step)[0].Float(0) - run(-step)[0].Float(0)) / (2 * step)
	if got := run(0)[1].Float(element); math.Abs(got-want) > 1e-3 || want == 0 {
		t.Errorf("got %g, want %g", got, want)
	}
}

func TestStateIsKeptBetweenCallsAndNotBetweenLoads(t *testing.T) {
	s := newSession(t)
	for range 2 {
		m, err := model.Load(t.Context(), s, fixture("counter_float32"), model.Options{})
		testenv.Must(t, err)
		ones := []float32{1, 1, 1}
		wantNear(t, call(t, m.Default, ones, "total"), tensor.Vector[float32](17.5, 26.5, 35.5), 0)

		folder := t.TempDir()
		testenv.Must(t, export.Options{}.Whole(t.Context(), folder, m))
		for _, same := range []*model.Model{m, load(t, folder, model.Options{})} {
			wantNear(t, call(t, same.Default, ones, "total"), tensor.Vector[float32](18.5, 27.5, 36.5), 0)
			names := tensor.Values[string](call(t, same.Default, ones, "name"))
			if !slices.Equal(names, []string{"many", "one", "many"}) {
				t.Errorf("the table gives %q", names)
			}
		}
	}
}

func TestFusedLSTMGoesOnFromItsLastCall(t *testing.T) {
	m := load(t, fixture("lstm_float32"), model.Options{})
	input, key := [][][]float32{{{1, 2, 3}, {0, 1, 0}}}, m.Default.Outputs[0].Key
	first := call(t, m.Default, input, key)
	if second := call(t, m.Default, input, key); first.String() == second.String() {
		t.Errorf("both calls give %v", first)
	}
	// The rows of a data set are separate, though this model takes one at a time.
	rows, err := tensor.From(slices.Repeat(input, 2), tensor.Float32)
	testenv.Must(t, err)
	set := dataset.OfMap(map[string]any{"x": rows})
	predicted, _, err := score.Predict(t.Context(), m.Default, set, dataset.Options{})
	testenv.Must(t, err)
	wantNear(t, predicted[key].Rows(1, 2), first, 0)

	warnings, err := m.Warnings(t.Context())
	testenv.Must(t, err)
	if len(warnings) != 1 || !strings.Contains(warnings[0], "reset_all_variables") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestBorrowedOpsObeyTheRulesOfTrust(t *testing.T) {
	path := filepath.Join(t.TempDir(), "note")
	untrusted := load(t, fixture("borrower_flex"), model.Options{})
	wantNear(t, call(t, untrusted.Signature("erf"), []float32{0, 9}, "y"), tensor.Vector[float32](1, 2), 1e-6)
	_, err := untrusted.Signature("write").Call(t.Context(), map[string]any{"path": path})
	if _, refused := errors.AsType[*model.UntrustedError](err); !refused {
		t.Errorf("writing gives %v", err)
	}
	if _, err := os.Stat(path); err == nil {
		t.Error("the file was written")
	}
	call(t, load(t, fixture("borrower_flex"), model.Options{Trust: true}).Signature("write"), path, "done")
	if text := call(t, untrusted.Signature("read"), path, "text").At(0); text != "written" {
		t.Errorf("read %q", text)
	}
	_, err = untrusted.Signature("read").Call(t.Context(), map[string]any{"path": "file://" + path})
	testenv.WantError(t, err, "reads a URL")
}

func TestAnUnknownOpFailsOnlyWhatNeedsIt(t *testing.T) {
	data, err := os.ReadFile(fixture("borrower_flex"))
	testenv.Must(t, err)
	path := filepath.Join(t.TempDir(), "custom.tflite")
	testenv.Must(t, os.WriteFile(path, bytes.ReplaceAll(data, []byte("FlexErf"), []byte("HomeErf")), 0o600))
	described, err := model.Describe(t.Context(), path, model.Options{})
	testenv.Must(t, err)
	m := load(t, path, model.Options{})
	for _, problems := range [][]string{described.Problems, m.Problems} {
		if len(problems) != 1 || !strings.Contains(problems[0], "HomeErf") {
			t.Errorf("the problems are %q", problems)
		}
	}
	s := m.Signature("erf")
	for _, port := range s.Outputs {
		_, err := m.Session().Run(t.Context(), []*graph.Node{port.Node},
			session.Feeds{s.Inputs[0].Node: []float32{1, 2}})
		if port.Key == "plain" {
			testenv.Must(t, err)
		} else {
			testenv.WantError(t, err, "HomeErf")
		}
	}
	testenv.WantError(t, export.Options{}.Whole(t.Context(), t.TempDir(), m), "HomeErf")

	unknown, err := m.Find(t.Context(), "HomeErf")
	testenv.Must(t, err)
	mended, err := m.Replace(t.Context(), map[*graph.Node]any{unknown[0]: s.Inputs[0].Node})
	testenv.Must(t, err)
	wantNear(t, call(t, mended.Signature("erf"), []float32{1, 2}, "y"), tensor.Vector[float32](2, 3), 0)
}

// FuzzLoad checks that no file makes describing or loading it panic.
func FuzzLoad(f *testing.F) {
	paths, err := filepath.Glob(fixture("*"))
	testenv.Must(f, err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		testenv.Must(f, err)
		f.Add(data)
	}
	s, path := newSession(f), filepath.Join(f.TempDir(), "m.tflite")
	f.Fuzz(func(t *testing.T, data []byte) {
		testenv.Must(t, os.WriteFile(path, data, 0o600))
		described, _ := model.Describe(t.Context(), path, model.Options{})
		loaded, _ := model.Load(t.Context(), s, path, model.Options{})
		for _, m := range []*model.Model{described, loaded} {
			if m != nil {
				m.Layers()
				m.Names()
				_, err := m.Warnings(t.Context())
				testenv.Must(t, err)
			}
		}
	})
}
