package model_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/autodiff"
	"github.com/tfrepl/tfrepl/session/export"
	"github.com/tfrepl/tfrepl/session/format/checkpoint"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

func (m loaded) outputs(inputs map[string]any) map[string]*tensor.Tensor {
	m.t.Helper()
	outputs, err := m.Default.Call(m.t.Context(), inputs)
	testenv.Must(m.t, err)
	return outputs
}

func TestSavedFunctionsAreSignatures(t *testing.T) {
	m := load(t, "testdata/functions")
	var names []string
	for _, s := range m.Signatures {
		names = append(names, s.Name)
	}
	if got := fmt.Sprint(names); got != "[__call__ __call__(training=True) describe]" || m.Default.Name != "__call__" {
		t.Fatalf("the signatures are %s, and the default is %q", got, m.Default.Name)
	}
	wantClose(t, "in training", m.call("__call__(training=True)", [][]int{{9, 9, 9}})["output_0"], [][]int{{0, 0}})
	describe := m.Signature("describe")
	outputs, err := describe.Call(t.Context(), map[string]any{"word": "cat", "text/1": []int{0, 2, 3}})
	testenv.Must(t, err)
	wantClose(t, "the sum of both tables' entries", outputs["id"], 4+7)
	wantClose(t, "the lengths", outputs["lengths"], []int{2, 1})
	if got := describe.PartName(describe.Inputs[2]); got != "row splits of ragged text" {
		t.Errorf("text/1 is %q", got)
	}
	wantClose(t, "a variable that no function uses", m.run(m.node("unused"), nil), 7)
}

func TestASavedGradientThatCannotBeUsedIsNeverReplacedByAnother(t *testing.T) {
	m := load(t, editFixture(t, "functions", func(graph *tfpb.MetaGraphDef) {
		for _, registered := range graph.GetGraphDef().GetLibrary().GetRegisteredGradients() {
			registered.GradientFunc = "absent"
		}
	}))
	want := readExpected(t, "functions")
	wantClose(t, "the output", m.outputs(want.Inputs)["output_0"], want.Outputs["output_0"])
	testenv.Must(t, m.s.Build(graph.Scope{}, func(b *graph.Builder) {
		xs := model.Nodes(m.Default.Inputs)
		_, err := m.try(autodiff.Gradients(t.Context(), b, model.Nodes(m.Default.Outputs), xs)[0],
			session.Feeds{xs[0]: want.Inputs["x"]})
		testenv.WantError(t, err, "saved gradient")
	}))
}

func TestAModelWithNeitherSaverNorInitOpHasItsValues(t *testing.T) {
	m := load(t, editFixture(t, "version1", func(graph *tfpb.MetaGraphDef) {
		graph.SaverDef = nil
		delete(graph.CollectionDef, "saved_model_main_op")
		delete(graph.SignatureDef, "__saved_model_init_op")
	}))
	want := readExpected(t, "version1")
	wantClose(t, "y", m.outputs(want.Inputs)["y"], want.Outputs["y"])
	wantClose(t, "id", m.run(m.node("id"), session.Feeds{m.node("word"): []string{"a"}}), []int{5})
}

// Keras 3 stores each weight twice. Python reads one copy, and TensorFlow Serving the other.
func TestAnExportUpdatesEveryCopyOfAWeight(t *testing.T) {
	m, out := load(t, "testdata/embedding"), filepath.Join(t.TempDir(), "out")
	bias := m.node("head/bias").Variable()
	testenv.Must(t, m.s.Build(graph.Scope{}, func(b *graph.Builder) {
		m.run(b.Op("AssignVariableOp", bias.Handle, []int{3, 4}), nil)
	}))
	testenv.Must(t, export.Options{}.Whole(t.Context(), out, m.Model))
	served, err := m.SaverKeys(t.Context())
	testenv.Must(t, err)
	c, err := checkpoint.Open(out)
	testenv.Must(t, err)
	if served[bias] == m.Keys[bias] {
		t.Errorf("both read %s", served[bias])
	}
	for _, key := range []string{m.Keys[bias], served[bias]} {
		value, err := c.Read(t.Context(), key)
		testenv.Must(t, err)
		wantClose(t, key, value, []int{3, 4})
	}
}

func TestOpsOnFrozenVariablesStoreNothing(t *testing.T) {
	const dtype = "dtype=type: DT_FLOAT"
	m := load(t, writeGraph(
		t,
		placeholder("x", "DT_FLOAT"),
		placeholder("training", "DT_BOOL"),
		constant("mean", 10.0),
		node("x/Switch", "Switch", "x", "training", float),
		node("mean/Switch", "RefSwitch", "mean", "training", float),
		node("step", "Neg", "x/Switch:1", float),
		node("update", "AssignSub", "mean/Switch:1", "step", float),
		node("store", "AssignVariableOp", "mean", "step", dtype),
		node("trained", "Identity", "x/Switch:1", "^update", "^store", float),
		node("read", "ReadVariableOp", "mean", dtype),
		node("inferred", "Sub", "x/Switch", "read", float),
		node("y", "Merge", "inferred", "trained", float, "N=i: 2"),
	))
	for _, training := range []bool{true, false, true, false} {
		wantClose(t, "y", m.outputs(map[string]any{"x": 3, "training": training})["y"],
			map[bool]int{true: 3, false: -7}[training])
	}
}

func TestWhatAPipelineGivesIsAnInput(t *testing.T) {
	const types, shapes = "list { type: [DT_FLOAT, DT_INT32] }", "list { shape { dim { size: 2 } } shape {} }"
	queue := node("source", "FIFOQueueV2", "component_types="+types, "shapes="+shapes) + constant("n", 32) +
		node("batch", "QueueDequeueManyV2", "source", "n", "component_types="+types)
	element := []string{
		"output_types=" + types,
		"output_shapes=list { shape { dim { size: -1 } dim { size: 2 } } shape {} }",
	}
	for name, pipeline := range map[string]string{
		"an empty queue": queue,
		"a queue that a runner would fill": queue + placeholder("a", "DT_FLOAT") + placeholder("b", "DT_INT32") +
			node("put", "QueueEnqueueV2", "source", "a", "b", "Tcomponents="+types),
		"an iterator whose function was lost": node("source", "OneShotIterator", append(element, `dataset_factory=func { name: "lost" }`)...) +
			node("batch", "IteratorGetNext", append(element, "source")...),
	} {
		m := load(t, writeGraph(t, pipeline, node("y", "Neg", "batch", float)))
		if inputs := m.Default.Inputs; len(inputs) != 1 || inputs[0].Node.Type().String() != "float32[?, 2]" {
			t.Fatalf("with %s, the inputs are %v", name, model.Nodes(inputs))
		}
		wantClose(t, name, m.outputs(map[string]any{"batch": [][]int{{1, 2}}})["y"], [][]int{{-1, -2}})
		_, err := m.Default.Call(t.Context(), nil)
		if _, missing := errors.AsType[*model.InputError](err); !missing {
			t.Errorf("with %s and no input, got %v", name, err)
		}
	}
}

func TestStateIsInitialisedAndWeightsAreNot(t *testing.T) {
	variable := func(name string) string {
		return node(
			name,
			"VariableV2",
			"dtype=type: DT_FLOAT",
			"shape=shape {}",
		) + node(
			name+"/Assign",
			"Assign",
			name,
			"one",
			float,
		)
	}
	counter := placeholder("x", "DT_FLOAT") + constant("one", 1.0) + variable("state") +
		node("sum", "Add", "x", "state",
			float) + node("keep", "Assign", "state", "sum", float) + node("y", "Identity", "sum", "^keep", float)
	m := load(t, writeGraph(t, counter))
	for _, want := range []int{3, 5} {
		wantClose(t, "the total", m.outputs(map[string]any{"x": 2})["y"], want)
	}
	m = load(t, writeGraph(t, counter, variable("w"), node("z", "Mul", "y", "w", float)))
	_, err := m.Default.Call(t.Context(), map[string]any{"x": 2})
	testenv.WantError(t, errors.New(model.Advice(err)), "checkpoint=", "untrained")
}

func TestATableThatCannotBeFilledSpoilsOnlyItsUsers(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent.txt")
	m := load(
		t,
		writeGraph(
			t,
			node("table", "HashTableV2", "key_dtype=type: DT_STRING", "value_dtype=type: DT_STRING"),
			constant("path", absent),
			node("fill", "InitializeTableFromTextFileV2", "table", "path", "key_index=i: -2", "value_index=i: -2"),
			placeholder("x", "DT_STRING"),
			node("y", "LookupTableFindV2", "table", "x", "path"),
			node("length", "StringLength", "x"),
		),
	)
	feeds := session.Feeds{m.node("x"): "cat"}
	wantClose(t, "the length", m.run(m.node("length"), feeds), 3)
	_, err := m.try(m.node("y"), feeds)
	testenv.WantError(t, errors.New(model.Advice(err)), `"fill"`, "absent.txt")
	testenv.Must(t, os.WriteFile(absent, []byte("cat\n"), 0o600))
	m.run(m.node("fill"), nil)
	wantClose(t, "y", m.run(m.node("y"), feeds), "cat")
}

func TestNarrowConstantsLoad(t *testing.T) {
	m := load(t, writeGraph(
		t,
		node("w", "Const", "dtype=type: DT_FLOAT8_E4M3FN",
			`value=tensor { dtype: DT_FLOAT8_E4M3FN tensor_shape { dim { size: 2 } } float8_val: "\070\300" }`),
		node("y", "Cast", "w", "SrcT=type: DT_FLOAT8_E4M3FN", "DstT=type: DT_FLOAT"),
	))
	wantClose(t, "y", m.run(m.node("y"), nil), []int{1, -2})
	if got := m.run(m.node("w"), nil).String(); got != "[1 -2]" {
		t.Errorf("w is %s", got)
	}
}

func TestNoDamageToAGraphIsAFaultOfOurs(t *testing.T) {
	random, s, opened := rand.New(rand.NewPCG(1, 2)), newSession(t), 0
	for round := range 90 {
		path := editFixture(
			t,
			[]string{"functions", "signatures", "version1"}[round%3],
			func(graph *tfpb.MetaGraphDef) {
				nodes := graph.GetGraphDef().GetNode()
				for _, f := range graph.GetGraphDef().GetLibrary().GetFunction() {
					nodes = append(nodes, f.GetNodeDef()...)
				}
				for range 3 {
					n, other := nodes[random.IntN(len(nodes))], nodes[random.IntN(len(nodes))]
					switch random.IntN(4) {
					case 0:
						n.Op = other.GetOp()
					case 1:
						n.Attr = other.GetAttr()
					case 2:
						n.Input = n.GetInput()[:random.IntN(len(n.GetInput())+1)]
					default:
						n.Input = append(n.Input, n.GetInput()...)
					}
				}
			},
		)
		m, described := model.Describe(t.Context(), path, model.Options{})
		if m != nil {
			opened += min(len(m.Names()), 1)
			m.Layers()
		}
		_, loaded := model.Load(t.Context(), s, path, model.Options{})
		if err := errors.Join(described, loaded); err != nil && strings.Contains(err.Error(), "a fault in tfrepl") {
			t.Errorf("round %d: %v", round, err)
		}
	}
	if opened < 30 {
		t.Errorf("only %d opened", opened)
	}
}
