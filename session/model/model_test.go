package model_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"weak"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/autodiff"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

var networks = []string{"convolutional", "attention", "lstm", "embedding", "compiled", "functions", "version1"}

// expected holds what Python TensorFlow gave.
type expected struct {
	Inputs, Outputs, Inner, Gradients map[string]any
}

func readExpected(t *testing.T, name string) (want expected) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name, "expected.json"))
	testenv.Must(t, err)
	testenv.Must(t, json.Unmarshal(data, &want))
	return want
}

func TestNetworksAgreeWithPython(t *testing.T) {
	for _, name := range networks {
		t.Run(name, func(t *testing.T) {
			m, want := load(t, "testdata/"+name), readExpected(t, name)
			outputs, err := m.Default.Call(t.Context(), want.Inputs)
			testenv.Must(t, err)
			feeds, err := m.Default.Feeds(want.Inputs)
			testenv.Must(t, err)
			for key, value := range want.Outputs {
				wantClose(t, key, outputs[key], value)
			}
			for layer, value := range want.Inner {
				layer += ":0" // the op, and not a layer that is named for it
				wantClose(t, layer, m.run(m.node(layer), feeds), value)
				// The model's own input is then not needed.
				output := m.Default.Outputs[0]
				wantClose(t, "the output from "+layer, m.run(output.Node, session.Feeds{m.node(layer): value}),
					want.Outputs[output.Key])
			}
		})
	}
}

func TestGradientsAgreeWithPython(t *testing.T) {
	for _, name := range networks {
		t.Run(name, func(t *testing.T) {
			m, want := load(t, "testdata/"+name), readExpected(t, name)
			feeds, err := m.Default.Feeds(want.Inputs)
			testenv.Must(t, err)
			for source, gradient := range want.Gradients {
				x := m.Default.Inputs[0].Node
				if source != "x" {
					x = m.node(source)
				}
				testenv.Must(t, m.s.Build(graph.Scope{}, func(b *graph.Builder) {
					squares := b.Op("Square", m.Default.Outputs[0].Node)
					wantClose(t, source,
						m.run(autodiff.Gradients(t.Context(), b, []*graph.Node{squares}, []*graph.Node{x})[0], feeds),
						gradient)
				}))
			}
		})
	}
}

func TestSignaturesCompose(t *testing.T) {
	for _, name := range networks {
		m, want := load(t, "testdata/"+name), readExpected(t, name)
		var x *graph.Node
		var outputs map[string]*graph.Node
		testenv.Must(t, m.s.Build(graph.Scope{}, func(b *graph.Builder) {
			x = b.Placeholder(m.Default.Inputs[0].Node.DType(), nil)
			outputs = m.Default.Apply(t.Context(), b, map[string]any{"x": b.Op("Neg", b.Op("Neg", x))})
		}))
		for key, value := range want.Outputs {
			wantClose(t, name, m.run(outputs[key], session.Feeds{x: want.Inputs["x"]}), value)
		}
	}
}

// doubling multiplies x by 2 until it passes 100, in a loop of TensorFlow 1.
func doubling(t *testing.T) string {
	return writeGraph(t,
		node("y", "Exit", "switch", float),
		node("merge", "Merge", "enter", "next", float, "N=i: 2"),
		placeholder("x", "DT_FLOAT"),
		node("enter", "Enter", "x", float, `frame_name=s: "loop"`),
		constant("limit", 100.0, "^merge"),
		node("less", "Less", "merge", "limit", float),
		node("cond", "LoopCond", "less"),
		node("switch", "Switch", "merge", "cond", float),
		node("twice", "Add", "switch:1", "switch:1", float),
		node("next", "NextIteration", "twice", float),
	)
}

func TestALoopComposesWithItself(t *testing.T) {
	m := load(t, doubling(t))
	var y *graph.Node
	testenv.Must(t, m.s.Build(graph.Scope{}, func(b *graph.Builder) {
		y = b.Const(3, tensor.Float32)
		for range 2 {
			y = m.Default.Apply(t.Context(), b, map[string]any{"x": b.Op("Sub", y, 2)})["y"]
			y = b.Op("Sub", y, 120)
		}
	}))
	wantClose(t, "y", m.run(y, nil), 192-120)
}

func TestStateControlFlowTablesAndDatasets(t *testing.T) {
	m := load(t, "testdata/signatures")
	added := m.call("add", 2)
	wantClose(t, "before", added["before"], 10)
	wantClose(t, "after", added["after"], 12)
	wantClose(t, "halve", m.call("halve", 5)["y"], 5.0/8*12)
	wantClose(t, "total", m.call("total", []int{1, 2})["y"], 5)

	example, err := model.Example(map[string]any{"word": "dog", "age": 4, "tags": []float64{1, 2}})
	testenv.Must(t, err)
	parsed := m.call("parse", []model.Record{example})
	for key, want := range map[string]any{"id": []int{1}, "seen": []int{7}, "age": []int{4}, "tags": []int{1, 2}} {
		wantClose(t, key, parsed[key], want)
	}
	example, err = model.Example(map[string]any{"word": "dog", "tags": 1.5})
	testenv.Must(t, err)
	_, err = m.Signature("parse").Call(t.Context(), map[string]any{"examples": []model.Record{example}})
	testenv.WantError(t, err, `"tags" as int64`, "1.5")

	example, err = model.Example(map[string]any{"word": "dog", "age": 4})
	testenv.Must(t, err)
	_, err = m.Signature("parse").Call(t.Context(), map[string]any{"examples": []string{string(example)}})
	testenv.WantError(t, err, "age") // as a server would
}

func TestOpsThatOnlyXLAHasStillRun(t *testing.T) {
	wantClose(t, "sorted", load(t, "testdata/xla_only").call("serving_default", []int{3, 1, 4, 2})["y"],
		[]int{1, 2, 3, 4})
}

func TestLoadsAreIndependent(t *testing.T) {
	first := load(t, "testdata/signatures")
	second := loadInto(t, first.s, "testdata/signatures", model.Options{})
	first.call("add", 1)
	wantClose(t, "the second's count", second.run(second.node("count"), nil), 10)

	queue := writeGraph(t,
		node("queue", "FIFOQueueV2", "component_types=list { type: DT_INT32 }", `shared_name=s: "shared"`),
		node("same", "FIFOQueueV2", "component_types=list { type: DT_INT32 }", `shared_name=s: "shared"`),
		constant("one", 1), node("put", "QueueEnqueueV2", "queue", "one", "Tcomponents=list { type: DT_INT32 }"),
		node("size", "QueueSizeV2", "same"))
	first, second = loadInto(t, first.s, queue, model.Options{}), loadInto(t, first.s, queue, model.Options{})
	first.run(first.node("put"), nil)
	wantClose(t, "the first's size", first.run(first.node("size"), nil), 1)
	wantClose(t, "the second's size", second.run(second.node("size"), nil), 0)
}

func TestADroppedModelIsCollected(t *testing.T) {
	s := newSession(t)
	weight := func() weak.Pointer[graph.Variable] {
		m := loadInto(t, s, "testdata/convolutional", model.Options{})
		m.call("serve", readExpected(t, "convolutional").Inputs["x"])
		return weak.Make(m.Variables[0])
	}()
	runtime.GC()
	runtime.GC()
	if weight.Value() != nil {
		t.Error("the session keeps the model alive")
	}
}

func TestReferenceVariablesTrain(t *testing.T) {
	m, want := load(t, "testdata/version1/model.meta"), readExpected(t, "version1")
	feeds := session.Feeds{m.node("x"): want.Inputs["x"]}
	wantClose(t, "y", m.run(m.node("y"), feeds), want.Outputs["y"])
	weights := m.run(m.node("dense/w"), nil)
	var sum float64
	for i := range weights.Len() {
		sum += weights.Float(i)
	}
	wantClose(t, "the loop's sum", m.run(m.node("loop/Exit_1"), nil), 3*sum)

	before := m.run(m.node("loss"), feeds).Float(0)
	for step := 1; step <= 3; step++ {
		wantClose(t, "the step", m.run(m.node("train"), feeds), step)
	}
	if after := m.run(m.node("loss"), feeds).Float(0); !(after < before) {
		t.Errorf("the loss went from %v to %v", before, after)
	}
}

func TestAReferenceIsReadWhenItsUserRuns(t *testing.T) {
	m := load(t, writeGraph(
		t,
		node("v", "VariableV2", "dtype=type: DT_FLOAT", "shape=shape {}"),
		constant("one", 1.0),
		node("init", "Assign", "v", "one", float),
		node("add", "AssignAdd", "v", "one", float),
		node("twice", "AssignAdd", "add", "one", float),
		node("after", "Identity", "v", "^twice", float),
		node("v/read", "Identity", "v", float),
		node("sum", "Add", "v/read", "add", float),
		placeholder("p", "DT_BOOL"),
		node("switch", "RefSwitch", "v", "p", float),
		node("maybe", "AssignAdd", "switch:1", "one", float),
		node("merged", "Merge", "switch", "maybe", float, "N=i: 2"),
	))
	_, err := m.try(m.node("v"), nil)
	if advice := model.Advice(err); !strings.Contains(advice, `"init"`) {
		t.Errorf("the advice for %v is %q", err, advice)
	}
	m.run(m.node("init"), nil)
	wantClose(t, "after", m.run(m.node("after"), nil), 3)
	wantClose(t, "not taken", m.run(m.node("merged"), session.Feeds{m.node("p"): false}), 3)
	wantClose(t, "taken", m.run(m.node("merged"), session.Feeds{m.node("p"): true}), 4)
	wantClose(t, "an alias beside the write", m.run(m.node("sum"), nil), 5+5)
}

func TestAPassOfALoopSeesWhatTheLastOneWrote(t *testing.T) {
	const frame, constantly = `frame_name=s: "loop"`, "is_constant=b: true"
	// Each pass adds v to the sum and then, before the next begins, adds one to v.
	m := load(t, writeGraph(
		t,
		node("v", "VariableV2", "dtype=type: DT_FLOAT", "shape=shape {}"),
		node("v/read", "Identity", "v", float),
		constant("start", 1.0),
		node("init", "Assign", "v", "start", float),
		node("enter", "Enter", "start", float, frame),
		node("value", "Enter", "v/read", float, frame, constantly),
		node("ref", "RefEnter", "v", float, frame, constantly),
		node("merge", "Merge", "enter", "next", float, "N=i: 2"),
		constant("limit", 7.0, "^merge"),
		node("less", "Less", "merge", "limit", float),
		node("cond", "LoopCond", "less"),
		node("switch", "Switch", "merge", "cond", float),
		node("body", "Identity", "switch:1", float),
		node("sum", "Add", "body", "value", float),
		constant("one", 1.0, "^sum"),
		node("write", "AssignAdd", "ref", "one", float),
		node("next", "NextIteration", "sum", "^write", float),
		node("total", "Exit", "switch", float),
	))
	m.run(m.node("init"), nil)
	wantClose(t, "the total", m.run(m.node("total"), nil), 1+1+2+3)
	wantClose(t, "v", m.run(m.node("v"), nil), 4)
}

func TestCallsKeepTheirEffectsAndTheirBranch(t *testing.T) {
	const dtype = `attr { key: "dtype" value { type: DT_FLOAT } }`
	m := load(t, writeGraph(t,
		node("v", "VarHandleOp", "dtype=type: DT_FLOAT", "shape=shape {}"), constant("one", 1.0),
		node("init", "AssignVariableOp", "v", "one", "dtype=type: DT_FLOAT"),
		placeholder("p", "DT_BOOL"), node("switch", "Switch", "one", "p", float),
		node("call", "bump", "v", "switch:1"), node("wait", "NoOp", "^call"),
		`library { function {
			signature { name: "bump" is_stateful: true input_arg { name: "v" type: DT_RESOURCE }
				input_arg { name: "x" type: DT_FLOAT } output_arg { name: "y" type: DT_FLOAT } }
			node_def { name: "read" op: "ReadVariableOp" input: "v" `+dtype+` }
			node_def { name: "add" op: "AssignAddVariableOp" input: ["v", "read:value:0"] `+dtype+` }
			node_def { name: "y" op: "Identity" input: ["x", "^add"] }
			ret { key: "y" value: "y:output:0" } } }`))
	m.run(m.node("init"), nil)
	for _, taken := range []bool{true, false} {
		m.run(m.node("wait"), session.Feeds{m.node("p"): taken})
		wantClose(t, "v", m.run(m.node("v"), nil), 2)
	}
}

func TestAModelWithoutAnInitOpHasItsTablesFilled(t *testing.T) {
	m := load(t, "testdata/version1/model.meta")
	feeds := session.Feeds{m.node("word"): []string{"a"}}
	wantClose(t, "id", m.run(m.node("id"), feeds), []int{5})
	m.run(m.node("fill"), nil) // as its author's script would
	wantClose(t, "id", m.run(m.node("id"), feeds), []int{5})
}

func TestOldAndForeignGraphsRun(t *testing.T) {
	m := load(t, writeGraph(
		t,
		`node { name: "x" op: "Placeholder" device: "/job:ps/device:GPU:3" attr { key: "dtype" value { type: DT_FLOAT } } attr { key: "shape" value { shape {} } } }`,
		node("y", "BatchMatrixDeterminant", "x", float, "added_later=b: true"),
		"versions { producer: 6 }",
	))
	wantClose(t, "a withdrawn op", m.run(m.node("y"), session.Feeds{m.node("x"): [][]int{{2, 0}, {0, 3}}}), 6)
}

func TestAFrozenSwitchMayStillStateAResource(t *testing.T) {
	m := load(t, writeGraph(t,
		constant("w", 3.0), placeholder("p", "DT_BOOL"),
		node("switch", "Switch", "w", "p", "T=type: DT_RESOURCE"),
		node("read", "ReadVariableOp", "switch:1", "dtype=type: DT_FLOAT"),
		node("y", "Neg", "read", float),
	))
	wantClose(t, "y", m.run(m.node("y"), session.Feeds{m.node("p"): true}), -3)
}

func TestEveryUnregisteredOpIsNamedAtOnce(t *testing.T) {
	_, err := model.Load(t.Context(), newSession(t), writeGraph(
		t,
		placeholder("x", "DT_FLOAT"),
		node("a", "MadeUp", "x"),
		node("y", "f", "a"),
		`library { function { signature { name: "f" input_arg { name: "x" type: DT_FLOAT } output_arg { name: "y" type: DT_FLOAT } }
			node_def { name: "b" op: "AlsoMadeUp" input: "x" } ret { key: "y" value: "b:out:0" } } }`,
		node("z", "Identity", "y", float),
	), model.Options{})
	lacking, ok := errors.AsType[*model.UnregisteredError](err)
	if !ok ||
		!slices.Equal(lacking.Ops, []string{"AlsoMadeUp", "MadeUp"}) {
		t.Errorf("got %v", err)
	}
}

func TestBrokenGraphsAreRefused(t *testing.T) {
	for want, nodes := range map[string][]string{
		"depends on itself":  {placeholder("x", "DT_FLOAT"), node("a", "Add", "x", "b", float), node("b", "Neg", "a", float), node("y", "Neg", "b", float)},
		"has no output 2":    {placeholder("x", "DT_FLOAT"), node("y", "Neg", "x:2", float)},
		"input y is missing": {placeholder("x", "DT_FLOAT"), node("y", "Add", "x", float)},
		"not in the file":    {placeholder("x", "DT_FLOAT"), node("y", "PartitionedCall", "x", `f=func { name: "absent" }`)},
		"impossible":         {placeholder("x", "DT_FLOAT"), node("y", "Unpack", "x", float, "num=i: 99999999999")},
	} {
		_, err := model.Load(t.Context(), newSession(t), writeGraph(t, nodes...), model.Options{})
		testenv.WantError(t, err, want)
	}
}

func TestAChangedCheckpointIsNeverReadAsTheOld(t *testing.T) {
	const unused = "dense/w/Momentum"
	path := copyFixture(t, "version1")
	m := load(t, path)
	data := filepath.Join(path, "variables", "variables.data-00000-of-00001")
	old, err := os.ReadFile(data)
	testenv.Must(t, err)
	testenv.Must(t, os.WriteFile(data, []byte(strings.Repeat("x", len(old))), 0o600))
	for range 2 {
		_, err = m.Node(t.Context(), unused)
		testenv.WantError(t, err, "checksum")
	}
	m.call("serving_default", readExpected(t, "version1").Inputs["x"])
	testenv.Must(t, os.WriteFile(data, old, 0o600))
	m.run(m.node(unused), nil)
}

func TestPathsMayLookLikePatterns(t *testing.T) {
	for _, name := range []string{"convolutional", "signatures", "version1"} {
		path := filepath.Join(t.TempDir(), "run[1] é*")
		testenv.Must(t, os.Rename(copyFixture(t, name), path))
		load(t, path)
	}
}

func TestAMissingAssetIsNamed(t *testing.T) {
	path := copyFixture(t, "signatures")
	asset := filepath.Join(path, "assets", "words.txt")
	testenv.Must(t, os.WriteFile(asset, []byte("version https://git-lfs.github.com/spec/v1\n"), 0o600))
	_, err := model.Load(t.Context(), newSession(t), path, model.Options{})
	testenv.WantError(t, err, "words.txt is a Git LFS pointer")
	testenv.Must(t, os.Remove(asset))
	_, err = model.Load(t.Context(), newSession(t), path, model.Options{})
	testenv.WantError(t, err, "words.txt is missing")
}

func TestLoadingIsInterruptible(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := model.Load(ctx, newSession(t), "testdata/lstm", model.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestADeepGraphLoads(t *testing.T) {
	const depth = 20_000
	nodes := []string{placeholder("n0", "DT_FLOAT")}
	for i := range depth {
		nodes = append(nodes, node(fmt.Sprint("n", i+1), "Neg", fmt.Sprint("n", i), float))
	}
	slices.Reverse(nodes)
	m := load(t, writeGraph(t, nodes...))
	wantClose(t, "the end", m.run(m.Default.Outputs[0].Node, session.Feeds{m.node("n0"): 3}), 3)
}

func TestAModelServesSeveralGoroutines(t *testing.T) {
	m, want := load(t, "testdata/version1"), readExpected(t, "version1")
	var group sync.WaitGroup
	for _, name := range []string{"train", "steps", "dense/w/Momentum", "loss"} {
		group.Go(func() {
			_, findErr := m.Node(t.Context(), name)
			_, callErr := m.Default.Call(t.Context(), want.Inputs)
			if err := errors.Join(findErr, callErr); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
}

func TestAWrongSignatureIsAnError(t *testing.T) {
	_, err := load(t, "testdata/embedding").Signature("typo").Call(t.Context(), nil)
	if !errors.Is(err, model.ErrNoSignature) {
		t.Errorf("got %v", err)
	}
}

func TestFunctionsWithoutEndAreRefused(t *testing.T) {
	function := "function { signature { name: 'f%d' } node_def { name: 'a' op: 'f%d' } node_def { name: 'b' op: 'f%[2]d' } }"
	var doubling strings.Builder
	for i := range 60 {
		fmt.Fprintf(&doubling, function, i, i+1)
	}
	for library, want := range map[string]string{fmt.Sprintf(function, 0, 0): "call themselves", doubling.String(): "more than 5000000 nodes"} {
		_, err := model.Load(t.Context(), newSession(t), writeGraph(t, node("y", "f0"), "library {"+library+"}"),
			model.Options{})
		testenv.WantError(t, err, want)
	}
}

func TestVariablesHaveTheirLayersNames(t *testing.T) {
	names := map[bool][]string{}
	for _, v := range load(t, "testdata/convolutional").Variables {
		names[v.Trainable] = append(names[v.Trainable], v.Value.Name())
	}
	want := "[conv/kernel conv/bias norm/gamma norm/beta depthwise/kernel depthwise/bias head/kernel head/bias] [norm/moving_variance norm/moving_mean]"
	if got := fmt.Sprint(names[true], names[false]); got != want {
		t.Errorf("got %s", got)
	}
}

func TestNames(t *testing.T) {
	m := load(t, "testdata/lstm")
	call, _, _ := strings.Cut(m.Default.Outputs[0].Name, ":")
	for _, name := range []string{"head_1/Tanh:0", "net_1/head_1/Tanh", call + "/StatefulPartitionedCall/net_1/head_1/Tanh"} {
		if m.node(name) != m.Layers()[1].Output {
			t.Errorf("%s gives %v", name, m.node(name))
		}
	}
	if inner := m.node("lstm_cell_1/MatMul"); inner.Op().Enclosing() == nil {
		t.Errorf("%v is not the one in the loop", inner)
	}
	if m.node("head_1/BiasAdd/ReadVariableOp") != m.node("head/bias") {
		t.Error("a read is not its variable's value")
	}
	for name, want := range map[string]string{"ad_1/Tanh": `did you mean "net_1/head_1/Tanh"`, "Tanh": "matches", "head_1/Tanh:1": "has no output 1"} {
		_, err := m.Node(t.Context(), name)
		testenv.WantError(t, err, want)
	}
	for _, name := range []string{"lstm", "signatures", "version1"} {
		m := load(t, "testdata/"+name)
		nodes, err := m.Find(t.Context(), "")
		testenv.Must(t, err)
		for _, n := range nodes {
			if found := m.node(m.NameOf(n)); found != n {
				t.Errorf("the name of %v gives %v", n, found)
			}
		}
	}
}
