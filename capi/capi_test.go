package capi_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/install"
	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/tensor"
)

func TestMain(m *testing.M) {
	if err := capi.Load("/no/such/libtensorflow.so"); err == nil {
		panic("loaded a library that does not exist")
	}
	library, err := install.Find()
	if err == nil {
		err = capi.Load(library.Path)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse[M proto.Message](message M, text string) M {
	return must(message, prototext.Unmarshal([]byte(text), message))
}

func attrs(pairs ...string) map[string]*tfpb.AttrValue {
	values := map[string]*tfpb.AttrValue{}
	for pair := range slices.Chunk(pairs, 2) {
		values[pair[0]] = parse(new(tfpb.AttrValue), pair[1])
	}
	return values
}

func openSession(def *tfpb.GraphDef) *capi.Session {
	s := must(capi.NewSession(capi.SessionOptions{Config: &tfpb.ConfigProto{DeviceCount: map[string]int32{"CPU": 2}}}))
	return must(s, s.Extend(must(proto.Marshal(def))))
}

func TestBuildExportImportAndRun(t *testing.T) {
	g := capi.NewGraph()
	defer g.Close()
	err := g.AddFunction(parse(new(tfpb.FunctionDef), `
		signature { name: "negate" input_arg { name: "x" type: DT_FLOAT } output_arg { name: "y" type: DT_FLOAT } }
		node_def { name: "n" op: "Neg" input: "x" attr { key: "T" value { type: DT_FLOAT } } }
		ret { key: "y" value: "n:y:0" }`))
	if err != nil {
		t.Fatal(err)
	}
	x := must(g.Add(capi.OpDescription{Type: "Placeholder", Name: "x", Attrs: attrs(
		"dtype", "type: DT_FLOAT", "shape", "shape { dim { size: -1 } dim { size: 2 } }")})).Output(0)
	pair := must(g.Add(capi.OpDescription{
		Type:   "Pack",
		Name:   "pair",
		Device: "/cpu:1",
		Inputs: []capi.Input{capi.OutputList{x, x}},
		Attrs:  attrs("axis", "i: 1"),
	})).Output(0)
	if got := tensor.TypeString(pair.DType(), must(pair.Shape())); got != "float32[?, 2, 2]" {
		t.Errorf("inferred %s", got)
	}
	must(g.Add(capi.OpDescription{
		Type:     "PartitionedCall",
		Name:     "y",
		Inputs:   []capi.Input{capi.OutputList{pair}},
		Controls: []capi.Operation{x.Op},
		Attrs:    attrs("f", `func { name: "negate" }`, "Tout", "list { type: DT_FLOAT }"),
	}))
	_, err = g.Add(capi.OpDescription{Type: "MatMul", Name: "bad", Inputs: []capi.Input{x, pair}})
	if _, added := g.Operation("bad"); capi.CodeOf(err) != capi.InvalidArgument || added {
		t.Errorf("a bad op gave %v, and was added: %v", err, added)
	}

	copied := capi.NewGraph()
	defer copied.Close()
	if err := copied.Import(must(g.Export()), "m"); err != nil {
		t.Fatal(err)
	}
	y, ok := copied.Operation("m/y")
	if !ok || y.Name() != "m/y" || y.Type() != "PartitionedCall" ||
		y.NumOutputs() != 1 {
		t.Fatal("m/y was not imported")
	}

	s := openSession(must(copied.Export()))
	if devices := must(s.Devices()); len(devices) != 2 || devices[1].Type != "CPU" || devices[1].MemoryBytes <= 0 {
		t.Errorf("devices are %v", devices)
	}
	step := capi.NewStep([]string{"m/x:0"}, []string{"m/y:0"}, []string{"m/pair"})
	feeds := []*tensor.Tensor{tensor.Of(tensor.Shape{1, 2}, []float32{1, 2})}
	options := capi.RunOptions{
		Options:  &tfpb.RunOptions{TraceLevel: tfpb.RunOptions_SOFTWARE_TRACE},
		Metadata: new(tfpb.RunMetadata),
	}
	if got := must(s.Run(step, feeds, options))[0].String(); got != "[[[-1 -2] [-1 -2]]]" {
		t.Errorf("got %s", got)
	}
	if !strings.Contains(options.Metadata.String(), "m/pair") {
		t.Errorf("the metadata lacks m/pair: %v", options.Metadata)
	}
	absent := capi.NewStep(nil, []string{"absent:0"}, nil)
	if _, err := s.Run(absent, nil, capi.RunOptions{}); capi.CodeOf(err) == capi.OK {
		t.Error("fetched a node that does not exist")
	}
	if _, err := must(s, s.Close()).Run(step, feeds, capi.RunOptions{}); capi.CodeOf(err) != capi.Cancelled {
		t.Errorf("a closed session gave %v", err)
	}
}

func TestEveryKindOfAttributeSurvives(t *testing.T) {
	g := capi.NewGraph()
	defer g.Close()
	var pairs []string
	for i, item := range []string{
		`s: "a\000"`, "i: -3", "f: 0.5", "b: true", "type: DT_HALF", "shape { unknown_rank: true }",
		"tensor { dtype: DT_INT32 int_val: 4 }", `func { name: "f" }`,
	} {
		pairs = append(pairs, fmt.Sprint("_one", i), item, fmt.Sprint("_list", i), "list { "+item+" "+item+" }")
	}
	want := &tfpb.NodeDef{Name: "n", Op: "NoOp", Attr: attrs(pairs...)}
	must(g.Add(capi.OpDescription{Type: want.Op, Name: want.Name, Attrs: want.Attr}))
	if got := must(g.Export()).Node[0]; !proto.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestALargeTensorIsNotCopied(t *testing.T) {
	s := openSession(parse(new(tfpb.GraphDef), `
		node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
		node { name: "y" op: "Identity" input: "x" attr { key: "T" value { type: DT_FLOAT } } }`))
	defer s.Close()
	values := make([]float32, 1<<20)
	step := capi.NewStep([]string{"x"}, []string{"y"}, nil)
	for _, copyResults := range []bool{false, true} {
		y := must(s.Run(step, []*tensor.Tensor{tensor.Vector(values...)}, capi.RunOptions{CopyResults: copyResults}))[0]
		tensor.Read(y, func(got []float32) {
			if copied := &got[0] != &values[0]; copied != copyResults {
				t.Errorf("with CopyResults %v, copied is %v", copyResults, copied)
			}
		})
	}
}

func TestRegistry(t *testing.T) {
	g := capi.NewGraph()
	defer g.Close()
	if !slices.ContainsFunc(must(capi.OpDefs()), func(def *tfpb.OpDef) bool { return def.Name == "Conv2D" }) {
		t.Error("Conv2D is not listed")
	}
	if def := must(g.OpDef("MatMul")); def.InputArg[1].Name != "b" || len(must(capi.Kernels("MatMul"))) == 0 {
		t.Errorf("MatMul is %v", def)
	}
	if _, err := g.OpDef("Matmul"); capi.CodeOf(err) != capi.NotFound {
		t.Errorf("an unknown op gave %v", err)
	}
	if !strings.HasPrefix(capi.Version(), "2.") {
		t.Errorf("version %q", capi.Version())
	}
}
