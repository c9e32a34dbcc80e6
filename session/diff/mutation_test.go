package diff_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session/diff"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

var (
	moreModels = flag.String(
		"models",
		"",
		"mutate the SavedModels and binary GraphDefs that these space-separated patterns match, in place of the fixtures",
	)
	mutantsOf = flag.Int("mutants", 3, "how many of each kind to make of each model")
)

// modelFile is a copy of a model that is changed as a file, so that the test shares no notion of a graph with Diff.
type modelFile struct {
	path, protoPath string
	original        proto.Message
}

func copyModel(t *testing.T, source string) modelFile {
	t.Helper()
	f := modelFile{path: filepath.Join(t.TempDir(), filepath.Base(source)), original: new(tfpb.GraphDef)}
	f.protoPath = f.path
	if filepath.Ext(source) != ".pb" {
		testenv.Must(t, os.CopyFS(f.path, os.DirFS(source)))
		f.protoPath, f.original = filepath.Join(f.path, "saved_model.pb"), new(tfpb.SavedModel)
		source = filepath.Join(source, "saved_model.pb")
	}
	data, err := os.ReadFile(source)
	testenv.Must(t, err)
	testenv.Must(t, proto.Unmarshal(data, f.original))
	return f
}

func (f modelFile) write(t *testing.T, change func(*tfpb.GraphDef)) {
	t.Helper()
	changed := proto.Clone(f.original)
	if saved, ok := changed.(*tfpb.SavedModel); ok {
		change(saved.GetMetaGraphs()[0].GetGraphDef())
	} else {
		change(changed.(*tfpb.GraphDef))
	}
	data, err := proto.Marshal(changed)
	testenv.Must(t, err)
	testenv.Must(t, os.WriteFile(f.protoPath, data, 0o600))
}

func forEachModel(t *testing.T, test func(t *testing.T, original *model.Model, file modelFile)) {
	var paths []string
	for _, name := range []string{"attention", "convolutional", "embedding", "lstm", "signatures", "version1"} {
		paths = append(paths, fixtures+name)
	}
	paths = append(paths, "testdata/version1_flow.pb")
	if *moreModels != "" {
		paths = nil
		for pattern := range strings.FieldsSeq(*moreModels) {
			matches, err := filepath.Glob(pattern)
			testenv.Must(t, err)
			paths = append(paths, matches...)
		}
	}
	for _, path := range paths {
		t.Run(path, func(t *testing.T) { test(t, load(t, newSession(t), path), copyModel(t, path)) })
	}
}

// live lists the ops whose values reach an output, inside functions too.
func live(m *model.Model) (ops []*graph.Op) {
	seen := map[*graph.Node]bool{}
	var visit func(n *graph.Node)
	visit = func(n *graph.Node) {
		if seen[n] || n.Index() < 0 {
			return
		}
		seen[n], ops = true, append(ops, n.Op())
		for _, f := range n.Op().Funcs() {
			visit(f.Results[min(n.Index(), len(f.Results)-1)])
		}
		inputs := n.Op().Inputs()
		if n.Op().Type() == "IdentityN" || n.Op().FuncAttr("body") != nil {
			inputs = inputs[n.Index():][:1]
		} else if len(n.Op().Funcs()) > 0 {
			inputs = inputs[:min(len(inputs), 1)]
		}
		for _, input := range inputs {
			visit(input)
		}
	}
	for _, signature := range append([]*model.Signature{m.Default}, m.Signatures...) {
		for _, port := range signature.Inputs {
			seen[port.Node] = true
		}
		for _, port := range signature.Outputs {
			visit(port.Node)
		}
	}
	return ops
}

var otherOp = map[string]string{
	"Add":     "Sub",
	"AddV2":   "Sub",
	"Sub":     "Mul",
	"Mul":     "Maximum",
	"RealDiv": "Mul",
	"Maximum": "Minimum",
	"Relu":    "Relu6",
	"Sigmoid": "Tanh",
	"Tanh":    "Sigmoid",
	"Softmax": "LogSoftmax",
	"Mean":    "Sum",
	"Sum":     "Max",
	"Less":    "LessEqual",
	"Greater": "GreaterEqual",
	"Rsqrt":   "Sqrt",
	"Log":     "Log1p",
}

// mutations give a change to the NodeDef of op, or nil if they have none for it.
var mutations = map[string]func(op *graph.Op) func(*tfpb.NodeDef){
	"op": func(op *graph.Op) func(*tfpb.NodeDef) {
		if otherOp[op.Type()] == "" {
			return nil
		}
		return func(n *tfpb.NodeDef) { n.Op = otherOp[op.Type()] }
	},
	"attribute": func(op *graph.Op) func(*tfpb.NodeDef) {
		for _, def := range op.Def().GetAttr() {
			value := new(tfpb.AttrValue)
			name := def.GetName()
			switch {
			case def.GetType() == "bool" && (name == "keep_dims" || name == "Truncate" || strings.HasPrefix(name, "transpose") || strings.HasPrefix(name, "adj")):
				value.Value = &tfpb.AttrValue_B{B: !op.BoolAttr(name)}
			case def.GetType() == "float":
				value.Value = &tfpb.AttrValue_F{F: float32(op.FloatAttr(name)) + 0.25}
			case name == "begin_mask":
				value.Value = &tfpb.AttrValue_I{I: int64(op.IntAttr(name) ^ 1)}
			case name == "padding" && op.StringAttr(name) != "SAME":
				value.Value = &tfpb.AttrValue_S{S: []byte("SAME")}
			default:
				continue
			}
			return func(n *tfpb.NodeDef) {
				n.Attr = maps.Collect(maps.All(n.Attr))
				n.Attr[def.GetName()] = value
			}
		}
		return nil
	},
	"constant": func(op *graph.Op) func(*tfpb.NodeDef) {
		old := op.Node().Constant()
		if old == nil || old.Len() == 0 || old.DType() != tensor.Float32 && old.DType() != tensor.Int32 {
			return nil
		}
		return func(n *tfpb.NodeDef) {
			stored := n.Attr["value"].GetTensor()
			old.ReadBytes(func(data []byte) { stored.TensorContent = slices.Clone(data) })
			stored.FloatVal, stored.IntVal = nil, nil
			stored.TensorContent[len(stored.TensorContent)-old.DType().Size()] ^= 1 // the least that the last element can change
		}
	},
	"edge": func(op *graph.Op) func(*tfpb.NodeDef) {
		in := op.Inputs()
		if len(in) != 2 || otherOp[op.Type()] == "" || in[0].DType() != in[1].DType() || in[0] == in[1] ||
			in[0].Op().Type() == in[1].Op().Type() && in[0].Constant() != nil {
			return nil
		}
		return func(n *tfpb.NodeDef) { n.Input[1] = n.Input[0] }
	},
}

func TestAnyMutationIsADifference(t *testing.T) {
	made := map[string]int{}
	forEachModel(t, func(t *testing.T, original *model.Model, file modelFile) {
		random, ops := rand.New(rand.NewPCG(7, 7)), live(original)
		for _, kind := range slices.Sorted(maps.Keys(mutations)) {
			random.Shuffle(len(ops), func(i, j int) { ops[i], ops[j] = ops[j], ops[i] })
			for i, count := 0, 0; i < len(ops) && count < *mutantsOf; i++ {
				op, change, found := ops[i], mutations[kind](ops[i]), false
				if change == nil {
					continue
				}
				name, _, _ := strings.Cut(model.PlainName(op.Node()), ":")
				file.write(t, func(graph *tfpb.GraphDef) {
					nodes := graph.GetNode()
					for _, f := range graph.GetLibrary().GetFunction() {
						nodes = slices.Concat(nodes, f.GetNodeDef())
					}
					for _, n := range nodes { // each signature has its own copy
						if n.GetName() == name && n.GetOp() == op.Type() &&
							(kind != "constant" || n.Attr["dtype"].GetType() == tfpb.DataType(op.Node().DType())) {
							change(n)
							found = true
						}
					}
				})
				mutant, err := model.Load(t.Context(), original.Session(), file.path, model.Options{})
				if err != nil || !found {
					continue // its shapes no longer fit
				}
				count, made[kind] = count+1, made[kind]+1
				// A changed loop may never end, and the proof must not need a run.
				d, err := diff.DiffGraphs(t.Context(), original, mutant)
				testenv.Must(t, err)
				if d.Same() {
					t.Errorf("a changed %s at %s (%s) went unseen", kind, name, op.Type())
				}
			}
		}
	})
	for kind := range mutations {
		if made[kind] < 3**mutantsOf {
			t.Errorf("only %d mutants had a changed %s", made[kind], kind)
		}
	}
	t.Log(made)
}

// rename gives new names to nodes, but for those that keep is true of.
func rename(nodes []*tfpb.NodeDef, keep func(*tfpb.NodeDef) bool, random *rand.Rand) (reference func(string) string) {
	names := map[string]string{}
	for i, n := range nodes {
		if !keep(n) {
			names[n.Name] = fmt.Sprintf("other_%d/n%d", random.IntN(5), i)
			n.Name = names[n.Name]
		}
	}
	reference = func(ref string) string {
		name, _, _ := strings.Cut(strings.TrimPrefix(ref, "^"), ":")
		if names[name] == "" {
			return ref
		}
		return strings.Replace(ref, name, names[name], 1)
	}
	for _, n := range nodes {
		for i, input := range n.Input {
			n.Input[i] = reference(input)
		}
	}
	random.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	return reference
}

func TestRenamingAndReorderingAreNoDifference(t *testing.T) {
	forEachModel(t, func(t *testing.T, original *model.Model, file modelFile) {
		random, inner := rand.New(rand.NewPCG(8, 8)), map[string]bool{}
		// What the rest of the file names must keep its name.
		for _, op := range live(original) {
			inner[op.Node().Name()] = op.Node().Variable() == nil && op.Node().DType() != tensor.String &&
				op.Node().DType() != tensor.Resource &&
				len(op.Funcs()) == 0
		}
		for _, signature := range append([]*model.Signature{original.Default}, original.Signatures...) {
			for _, port := range slices.Concat(signature.Inputs, signature.Outputs) {
				name, _, _ := strings.Cut(port.Name, ":")
				delete(inner, name)
			}
		}
		file.write(t, func(graph *tfpb.GraphDef) {
			rename(graph.GetNode(), func(n *tfpb.NodeDef) bool {
				return !inner[n.Name] || n.Op == "Identity" || strings.HasSuffix(n.Op, "Call")
			}, random)
			for _, f := range graph.GetLibrary().GetFunction() {
				if !strings.Contains(f.GetSignature().GetName(), "_traced_") {
					reference := rename(f.GetNodeDef(), func(*tfpb.NodeDef) bool { return false }, random)
					for _, refs := range []map[string]string{f.GetRet(), f.GetControlRet()} {
						for key, ref := range refs {
							refs[key] = reference(ref)
						}
					}
				}
			}
		})
		d, err := diff.Models(t.Context(), original, load(t, original.Session(), file.path),
			diff.Options{Relative: 1e-5, Absolute: 1e-6})
		testenv.Must(t, err)
		if !d.Same() {
			t.Errorf("%+v", d)
		}
	})
}
