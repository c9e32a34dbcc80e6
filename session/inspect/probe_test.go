package inspect_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/inside"
	"github.com/tfrepl/tfrepl/session/inspect"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

const fixtures = "../model/testdata/"

func newSession(t testing.TB) *session.Session {
	t.Helper()
	s, err := session.New(session.Options{})
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, s.Close()) })
	return s
}

func load(t testing.TB, s *session.Session, path string) *model.Model {
	t.Helper()
	m, err := model.Load(t.Context(), s, path, model.Options{})
	testenv.Must(t, err)
	return m
}

func TestProbeAgreesWithFetching(t *testing.T) {
	s := newSession(t)
	for name, x := range map[string]any{
		"lstm": [][][]float64{{{1, 2}, {3, 4}, {-5, 6}, {7, -8}}}, "embedding": [][]int{{1, 2, 3}}, "compiled": [][]float64{{1, 2, 3}},
	} {
		signature := load(t, s, fixtures+name).Default
		feeds := session.Feeds{signature.Inputs[0].Node: x}
		report, err := inspect.Probe(t.Context(), s, model.Nodes(signature.Outputs), feeds)
		testenv.Must(t, err)
		var nodes []*graph.Node
		for _, r := range report.Readings {
			nodes = append(nodes, r.Node)
		}
		values, err := inside.Run(t.Context(), s, nodes, feeds)
		testenv.Must(t, err)
		if len(nodes) < 4 || slices.ContainsFunc(nodes, inside.Is) != (name == "lstm") {
			t.Errorf("%s has the readings %v", name, nodes)
		}
		for i, r := range report.Readings {
			most, sum, count := math.Inf(-1), 0.0, 0.0
			for _, value := range values[i] {
				for j := range value.Len() {
					most, sum, count = max(most, value.Float(j)), sum+value.Float(j), count+1
				}
			}
			isRun := r.Runs == len(values[i]) || r.Node.Constant() != nil
			if !isRun || !r.Shape.Equal(values[i][0].Shape()) ||
				count > 0 && !(math.Abs(r.Max-most)+math.Abs(r.Mean-sum/count) < 1e-4) {
				t.Errorf("%s: %v reads as %+v, and is %v", name, r.Node, r, values[i])
			}
		}
	}
}

func TestProbeReadsEveryDType(t *testing.T) {
	s := newSession(t)
	for _, dtype := range append(tensor.DTypes(), tensor.QInt8, tensor.QUint8, tensor.QInt16, tensor.QUint16, tensor.QInt32) {
		for _, shape := range []tensor.Shape{{2, 3}, {}, {0, 2}} {
			value, err := tensor.Zeros(dtype, shape)
			testenv.Must(t, err)
			var x *graph.Node
			testenv.Must(t, s.Build(graph.Scope{}, func(b *graph.Builder) { x = b.Placeholder(dtype, nil) }))
			report, err := inspect.Probe(t.Context(), s, []*graph.Node{x}, session.Feeds{x: value})
			testenv.Must(t, err)
			r := report.Readings[0]
			if !r.Shape.Equal(shape) ||
				(r.Max == 0) != (dtype != tensor.String && value.Len() > 0) {
				t.Errorf("%s reads as %+v", value.Type(), r)
			}
		}
	}
}

func TestFindNaNBlamesTheFirstOfAnyChain(t *testing.T) {
	random, s := rand.New(rand.NewPCG(5, 5)), newSession(t)
	functions := map[string]func(float64) float64{
		"Neg":  func(x float64) float64 { return -x },
		"Log":  math.Log,
		"Sqrt": math.Sqrt,
		"Tanh": math.Tanh,
		"Abs":  math.Abs,
	}
	ops := []string{"Neg", "Log", "Sqrt", "Tanh", "Abs"}
	for range 30 {
		var x, y, want, got *graph.Node
		testenv.Must(t, s.Build(graph.Scope{}, func(b *graph.Builder) {
			x = b.Placeholder(tensor.Float32, nil)
			y = x
			for value, i := 3.0, 0; i < 6; i++ {
				op := ops[random.IntN(len(ops))]
				y, value = b.Op(op, y), functions[op](value)
				if math.IsNaN(value) && want == nil {
					want = y
				}
			}
		}))
		fault, err := inspect.FindNaN(t.Context(), s, []*graph.Node{y}, session.Feeds{x: 3})
		testenv.Must(t, err)
		if fault != nil {
			got = fault.Node
		}
		if got != want {
			t.Errorf("blamed %v, want %v", got, want)
		}
	}
}
