package export_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/export"
	"github.com/tfrepl/tfrepl/session/flow"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/compare"
)

// awkwardNames differ only in case or by a number, are those of ops, scopes or TensorFlow's own nodes, or need spelling.
var awkwardNames = []string{
	"x", "X", "x_1", "X_1", "y", "Y", "softmax", "Softmax", "matmul", "MatMul_1", "identity", "Identity_1", "const",
	"save", "save/Const", "init_all_tables", "NoOp", "while", "a/b", "a", "a/", "a//b", "a b", "a_b", "a:0", "^a", "_a",
	"0", "-", "größe", "class", "self", "Placeholder", "inputs", "unknown", "StatefulPartitionedCall",
}

const width = 4

// randomGraph is a network of float32[?, width] tensors.
type randomGraph struct {
	*rand.Rand
	t       *testing.T
	b       *graph.Builder
	inputs  []*graph.Node
	tensors []*graph.Node
	loops   bool // which TFLite's converter is not asked to take
}

func (g *randomGraph) name() string { return awkwardNames[g.IntN(len(awkwardNames))] }
func (g *randomGraph) pick() *graph.Node {
	return g.tensors[len(g.tensors)-1-g.IntN(min(4, len(g.tensors)))]
}

func (g *randomGraph) values(shape ...int) *tensor.Tensor {
	values := make([]float32, tensor.Shape(shape).Len())
	for i := range values {
		values[i] = float32(g.NormFloat64() / 2)
	}
	return tensor.Of(shape, values)
}

func (g *randomGraph) variable(shape ...int) *graph.Node {
	return g.b.Variable(g.t.Context(), g.values(shape...)).Value.SetName(g.name())
}

func (g *randomGraph) withDefault(value any) *graph.Node {
	return g.b.Op("PlaceholderWithDefault", value, graph.Attrs{"shape": tensor.Shape{}})
}

func (g *randomGraph) step() *graph.Node {
	b, x, ctx := g.b, g.pick(), g.t.Context()
	switch g.IntN(9) {
	case 0:
		return b.Op([]string{"Softmax", "Tanh", "Relu"}[g.IntN(3)], x)
	case 1:
		return b.Op([]string{"AddV2", "Mul", "Maximum"}[g.IntN(3)], x, g.pick())
	case 2:
		joined := b.Op("ConcatV2", []*graph.Node{g.pick(), x}, 1)
		return b.Apply("Split", 1, joined, graph.Attrs{"num_split": 2}).Output(1)
	case 3:
		return ops.Dropout(ctx, b, x, g.withDefault(0.0), nil, nil)
	case 4:
		w := g.variable(width)
		train := func() []any { return []any{ops.Dropout(ctx, b, x, 0.5, nil, nil)} }
		return flow.Cond(b, g.withDefault(false), train, func() []any { return []any{b.Op("Mul", x, w)} })[0]
	case 5:
		if g.loops {
			w := g.variable(width, width)
			more := func(v []*graph.Node) *graph.Node { return b.Op("Less", v[0], 2) }
			turn := func(v []*graph.Node) []*graph.Node {
				return []*graph.Node{b.Op("AddV2", v[0], 1), b.Op("MatMul", v[1], w)}
			}
			return flow.While(b, []*graph.Node{b.Const(0, tensor.Int32), x}, more, turn)[1]
		}
	}
	return b.Op("BiasAdd", b.Op("MatMul", x, g.variable(width, width)), g.variable(width))
}

// inputKeys leaves out those that Python cannot pass, or takes for another.
var inputKeys = slices.DeleteFunc(slices.Clone(awkwardNames), func(name string) bool {
	return slices.Contains([]string{"while", "class", "self", "a b", "a_b", "_a"}, name)
})

func (g *randomGraph) keyed(nodes []*graph.Node, keys []string) map[string]*graph.Node {
	byKey := map[string]*graph.Node{}
	for i, pick := range g.Perm(len(keys))[:len(nodes)] {
		byKey[keys[pick]] = nodes[i]
	}
	return byKey
}

func (g *randomGraph) build() map[string]export.Signature {
	for range 2 {
		g.inputs = append(g.inputs,
			g.b.Placeholder(tensor.Float32, tensor.Shape{tensor.Unknown, width}).SetName(g.name()))
	}
	g.tensors = append(slices.Clone(g.inputs), g.b.Op("Sub", g.inputs[0], g.inputs[1]))
	for range 8 {
		n := g.step()
		if g.IntN(2) == 0 {
			n.SetName(g.name())
		}
		g.tensors = append(g.tensors, n)
	}
	signatures := map[string]export.Signature{}
	for _, name := range []string{export.DefaultSignature, g.name()} {
		// An output may be an input, or the same as another.
		outputs := []*graph.Node{g.b.Op("AddV2", g.pick(), g.tensors[2]), g.pick(), g.tensors[g.IntN(len(g.tensors))]}
		signatures[name] = export.Signature{
			Inputs:  g.keyed(g.inputs, inputKeys),
			Outputs: g.keyed(outputs, awkwardNames),
		}
	}
	return signatures
}

// exported is what call_exports.py checks of one export.
type exported struct {
	Path    string
	Convert bool
	Calls   map[string]call
}

type call struct{ Inputs, Outputs map[string]any }

// try runs the signatures on their own nodes, and holds the model at path to the same results.
func (g *randomGraph) try(s *session.Session, path string, signatures map[string]export.Signature) exported {
	t, ctx := g.t, g.t.Context()
	m, err := model.Load(ctx, s, path, model.Options{})
	testenv.Must(t, err)
	e := exported{path, !g.loops, map[string]call{}}
	for name, signature := range signatures {
		c, feeds := call{map[string]any{}, map[string]any{}}, session.Feeds{}
		for key, n := range signature.Inputs {
			value := tensor.Of(tensor.Shape{1, width}, []float32{0.5, -1, float32(len(key)), 0.25})
			c.Inputs[key], feeds[n] = value.List(), value
		}
		got, err := m.Signature(name).Call(ctx, c.Inputs)
		testenv.Must(t, err)
		for key, n := range signature.Outputs {
			want, err := s.Run(ctx, []*graph.Node{n}, feeds)
			testenv.Must(t, err)
			result, err := compare.Tensors(ctx, got[key], want[0], compare.Tolerance{Relative: 1e-4, Absolute: 1e-5})
			if err != nil || !result.Same() {
				t.Errorf("%s gives %v for %q of %q, want %v (%v)", path, got[key], key, name, want[0], err)
			}
			c.Outputs[key] = want[0].List()
		}
		e.Calls[name] = c
	}
	for _, opType := range []string{"PlaceholderWithDefault", "Rng", "Random", "Assert", "Fill", "If"} {
		if left, _ := m.Find(ctx, opType); slices.ContainsFunc(left, isNeededBy(m)) {
			t.Errorf("%s still has %v", path, left)
		}
	}
	return e
}

func isNeededBy(m *model.Model) func(*graph.Node) bool {
	return func(n *graph.Node) bool { return slices.Contains(m.Default.Ops(), n.Op()) }
}

// edit loads the model at path, and negates one of its tensors.
func (g *randomGraph) edit(s *session.Session, path string) *model.Model {
	m, err := model.Load(g.t.Context(), s, path, model.Options{})
	testenv.Must(g.t, err)
	candidates := slices.DeleteFunc(m.Default.Ops(), func(op *graph.Op) bool { return len(op.Node().Shape()) != 2 })
	n := candidates[g.IntN(len(candidates))].Node()
	if n.Variable() != nil {
		n = m.Default.Outputs[0].Node
	}
	edited, err := m.Replace(g.t.Context(), map[*graph.Node]any{n: g.b.Op("Neg", n).SetName(g.name())})
	testenv.Must(g.t, err)
	return edited
}

// exportRandomGraphs writes a model for each seed, and then an edit of it.
func exportRandomGraphs(t *testing.T, seeds int) (all []exported) {
	s, err := session.New(session.Options{})
	testenv.Must(t, err)
	defer s.Close()
	for seed := range seeds {
		testenv.Must(t, s.Build(graph.Scope{}, func(b *graph.Builder) {
			g := &randomGraph{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), t: t, b: b, loops: seed%3 == 0}
			path, signatures := filepath.Join(t.TempDir(), fmt.Sprint("seed", seed)), g.build()
			b.Check(export.Options{}.Signatures(t.Context(), s, path, signatures))
			all = append(all, g.try(s, path, signatures))

			edited := g.edit(s, path)
			for _, signature := range edited.Signatures {
				signatures[signature.Name] = export.SignatureOf(signature)
			}
			b.Check(export.Options{}.Whole(t.Context(), path+"edited", edited))
			all = append(all, g.try(s, path+"edited", signatures))
		}))
	}
	return all
}

func TestRandomExportsComputeWhatTheirGraphsDo(t *testing.T) { exportRandomGraphs(t, 5) }

func TestPythonLoadsCallsAndConvertsRandomExports(t *testing.T) {
	python := testenv.Python(t)
	text, err := json.Marshal(exportRandomGraphs(t, 16))
	testenv.Must(t, err)
	list := filepath.Join(t.TempDir(), "exports.json")
	testenv.Must(t, os.WriteFile(list, text, 0o600))
	output, err := exec.CommandContext(t.Context(), python, filepath.Join("testdata", "call_exports.py"), list).Output()
	if err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
