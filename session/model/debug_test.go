package model_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

func (m loaded) findNaN(signature *model.Signature, input any) *model.Fault {
	m.t.Helper()
	fault, err := model.FindNaN(m.t.Context(), m.s, []*session.Node{signature.Outputs[0].Node}, session.Feeds{signature.Inputs[0].Node: input})
	testenv.Must(m.t, err)
	return fault
}

func wantFault(t *testing.T, fault *model.Fault, texts ...string) {
	t.Helper()
	if fault == nil {
		t.Fatalf("no fault was found, want %q", texts)
	}
	for _, text := range texts {
		if shown := render.Plain(fault.View()); !strings.Contains(shown, text) {
			t.Errorf("%q is not in:\n%s", text, shown)
		}
	}
}

func TestProbeAgreesWithFetching(t *testing.T) {
	for _, name := range networks {
		m := load(t, "testdata/"+name)
		feeds, err := m.Default.Feeds(readExpected(t, name).Inputs)
		testenv.Must(t, err)
		readings, err := model.Probe(t.Context(), m.s, []*session.Node{m.Default.Outputs[0].Node}, feeds)
		testenv.Must(t, err)
		if len(readings) < 4 {
			t.Errorf("%s has %d readings", name, len(readings))
		}
		for _, r := range readings {
			value, most := m.run(r.Node, feeds), math.Inf(-1)
			for i := range value.Len() {
				most = max(most, value.Float(i))
			}
			if !r.Shape.Equal(value.Shape()) || math.Abs(r.Max-most) > 1e-4 {
				t.Errorf("%s: %v reads as %+v, and is %v", name, r.Node, r, value)
			}
			if m.node(r.Node.Name()) != r.Node {
				t.Errorf("%s: the name %s finds another node", name, r.Node.Name())
			}
		}
	}
}

func TestProbeReadsEveryDType(t *testing.T) {
	s := newSession(t)
	for _, dtype := range tensor.DTypes() {
		for _, shape := range []tensor.Shape{{2, 3}, {}, {0, 2}} {
			value, err := tensor.Zeros(dtype, shape)
			testenv.Must(t, err)
			var x *session.Node
			testenv.Must(t, s.Build(session.Scope{}, func(b *session.Builder) { x = b.Placeholder(dtype, nil) }))
			readings, err := model.Probe(t.Context(), s, []*session.Node{x}, session.Feeds{x: value})
			testenv.Must(t, err)
			if r := readings[0]; !r.Shape.Equal(shape) || (r.Max == 0) != (dtype != tensor.String && value.Len() > 0) {
				t.Errorf("%s reads as %+v", value.Type(), r)
			}
		}
	}
}

func TestABranchThatIsNotTakenHasNoFault(t *testing.T) {
	m := load(t, writeGraph(t, placeholder("x", "DT_FLOAT"), constant("zero", 0.0), node("p", "NotEqual", "x", "zero", float),
		node("switch", "Switch", "x", "p", float), node("log", "Log", "switch:1", float), node("y", "Merge", "switch", "log", float, "N=i: 2")))
	if fault := m.findNaN(m.Default, 0); fault != nil {
		t.Errorf("found %v", fault.Node)
	}
	wantFault(t, m.findNaN(m.Default, -1), "log (Log)")
}

func TestFindNaNSeesWhatTheOutputsHide(t *testing.T) {
	m := load(t, "testdata/signatures")
	wantClose(t, "the output", m.call("hidden_nan", []int{1, -2})["y"], []int{0, 0})
	wantFault(t, m.findNaN(m.Signature("hidden_nan"), []int{1, -2}), "layer/Log (Log) makes 1 NaN", "at [1]", "is -2")
	wantFault(t, m.findNaN(m.Signature("hidden_nan"), []float64{math.NaN()}), "was fed 1 NaN")
	wantFault(t, m.findNaN(m.Signature("halve"), -4), "cond/Sqrt", "false branch")
	if fault := m.findNaN(m.Signature("halve"), 4); fault != nil {
		t.Errorf("found %v", fault.Node)
	}
}

func (m loaded) assign(name string, value float64) {
	m.t.Helper()
	v := m.node(name).Variable()
	testenv.Must(m.t, m.s.Build(session.Scope{}, func(b *session.Builder) {
		m.run(b.Op("AssignVariableOp", v.Handle, b.Op("Fill", []int(v.Value.Shape()), float32(value))), nil)
	}))
}

func TestFindNaNStepsThroughALoop(t *testing.T) {
	m := load(t, "testdata/lstm")
	m.assign("memory/lstm_cell/kernel", 10)
	wantFault(t, m.findNaN(m.Default, [][][]float64{{{1, 1}, {1, 1}, {3e38, 3e38}, {1, 1}}}), "while/lstm_cell_1/MatMul (MatMul)", "pass 3 of the loop")
	m.assign("head/bias", math.NaN())
	wantFault(t, m.findNaN(m.Default, readExpected(t, "lstm").Inputs["x"]), "head/bias holds 2 NaN")
}

func TestAnInfiniteMaskIsNoFaultUntilItDoesHarm(t *testing.T) {
	graph := []string{placeholder("x", "DT_FLOAT"), constant("mask", math.Inf(-1)), node("masked", "Add", "x", "mask", float)}
	if m := load(t, writeGraph(t, append(graph, node("y", "Exp", "masked", float))...)); m.findNaN(m.Default, 1) != nil {
		t.Error("the mask was blamed")
	}
	m := load(t, writeGraph(t, append(graph, node("y", "Softmax", "masked", float), node("z", "CheckNumerics", "y", float, `message=s: ""`))...))
	wantFault(t, m.findNaN(m.Default, []int{1}), "y (Softmax) makes 1 NaN")
	m = load(t, writeGraph(t, graph...))
	wantFault(t, m.findNaN(m.Default, 1), "mask holds 1 Inf")
}

func TestFindNaNBlamesTheFirstOfAnyChain(t *testing.T) {
	random, s := rand.New(rand.NewPCG(5, 5)), newSession(t)
	functions := map[string]func(float64) float64{"Neg": func(x float64) float64 { return -x }, "Log": math.Log, "Sqrt": math.Sqrt, "Tanh": math.Tanh, "Abs": math.Abs}
	ops := []string{"Neg", "Log", "Sqrt", "Tanh", "Abs"}
	for range 30 {
		nodes, x, want := []string{placeholder("n0", "DT_FLOAT")}, 3.0, ""
		for i := range 6 {
			op := ops[random.IntN(len(ops))]
			nodes = append(nodes, node(fmt.Sprint("n", i+1), op, fmt.Sprint("n", i), float))
			if x = functions[op](x); math.IsNaN(x) && want == "" {
				want = fmt.Sprint("n", i+1)
			}
		}
		m, got := loadInto(t, s, writeGraph(t, nodes...), model.Options{}), ""
		if fault := m.findNaN(m.Default, 3); fault != nil {
			got = fault.Node.Name()
		}
		if got != want {
			t.Errorf("blamed %q, want %q in %v", got, want, nodes)
		}
	}
}

func diff(a, b loaded, inputs map[string]any) *model.Difference {
	a.t.Helper()
	d, err := model.Diff(a.t.Context(), a.Model, b.Model, model.DiffOptions{Inputs: inputs, Relative: 1e-5, Absolute: 1e-6})
	testenv.Must(a.t, err)
	return d
}

func wantFindings(t *testing.T, d *model.Difference, findings []model.Finding, names ...string) {
	t.Helper()
	if d.Same() || !slices.EqualFunc(findings, names, func(f model.Finding, name string) bool { return f.Name == name }) {
		t.Errorf("want the findings %q in:\n%v", names, d)
	}
}

func TestAModelIsTheSameAsItself(t *testing.T) {
	for _, name := range networks {
		if d := diff(load(t, "testdata/"+name), load(t, "testdata/"+name), nil); !d.Same() {
			t.Error(d)
		}
	}
}

func TestDiffNamesTheWeightAndTheFirstLayer(t *testing.T) {
	a, b := load(t, "testdata/convolutional"), load(t, "testdata/convolutional")
	b.assign("depthwise/bias", 0.5)
	for _, inputs := range []map[string]any{nil, readExpected(t, "convolutional").Inputs} {
		d := diff(a, b, inputs)
		wantFindings(t, d, d.Weights, "depthwise/bias")
		if d.FirstLayer == nil || !strings.HasPrefix(d.FirstLayer.Name, "net_1/depthwise_1/") || len(d.Outputs) != 2 {
			t.Error(d)
		}
	}
	_, err := model.Diff(t.Context(), a.Model, b.Model, model.DiffOptions{Inputs: map[string]any{"y": 1}})
	testenv.WantError(t, err, `no input "y"`)
}

func TestDiffSeesThroughRenamedLayers(t *testing.T) {
	graph := func(layer string, weight float64, last string) loaded {
		return load(t, writeGraph(t, placeholder("x", "DT_FLOAT"), constant(layer+"/w", weight),
			node(layer+"/min", "Minimum", "x", layer+"/w", float), node("y", last, layer+"/min", float)))
	}
	a := graph("dense", 50, "Neg")
	if d := diff(a, graph("dense_7", 50, "Neg"), nil); !d.Same() {
		t.Error(d)
	}
	// No generated input comes near this bound.
	d := diff(a, graph("dense_7", 60, "Neg"), nil)
	wantFindings(t, d, d.Weights, "dense/w")
	if d = diff(a, graph("dense", 50, "Abs"), nil); d.Same() || d.FirstLayer == nil || d.FirstLayer.Name != "y" {
		t.Error(d)
	}
}

func TestDiffComparesLabelsThatNoOutputShows(t *testing.T) {
	graph := func(label string) loaded {
		return load(t, writeGraph(t, placeholder("x", "DT_STRING"), constant("label", label), node("y", "Equal", "x", "label", "T=type: DT_STRING")))
	}
	d := diff(graph("cat"), graph("dog"), nil)
	wantFindings(t, d, d.Weights, "label")
}

func TestDiffLeavesStateAloneAndSaysWhatItSkipped(t *testing.T) {
	path := copyFixture(t, "signatures")
	testenv.Must(t, os.WriteFile(filepath.Join(path, "assets", "words.txt"), []byte("dog\ncat\n"), 0o600))
	a := load(t, "testdata/signatures")
	d := diff(a, load(t, path), nil)
	wantFindings(t, d, d.Weights, "the table hash_table")
	wantFindings(t, d, d.NotCompared, "the outputs of log_to")
	wantClose(t, "count", a.run(a.node("count"), nil), 10)
}

func TestOutputsThatShowNothingAreNotTheSame(t *testing.T) {
	x := placeholder("x", "DT_FLOAT")
	for reason, nodes := range map[string][]string{
		"NaN":      {x, constant("nan", math.NaN()), node("y", "Add", "x", "nan", float)},
		"random":   {x, node("shape", "Shape", "x", float), node("y", "RandomUniform", "shape", "dtype=type: DT_FLOAT")},
		"Cholesky": {x, node("y", "Cholesky", "x", float)},
	} {
		path := writeGraph(t, nodes...)
		if d := diff(load(t, path), load(t, path), nil); d.Same() || len(d.NotCompared) != 1 || !strings.Contains(d.NotCompared[0].Detail, reason) {
			t.Errorf("want %q in:\n%v", reason, d)
		}
	}
}
