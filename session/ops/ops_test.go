package ops_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

// The values of every function are compared with Python TensorFlow's in package graphdsl.

func newSession(tb testing.TB) *session.Session {
	tb.Helper()
	s, err := session.New(session.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { s.Close() })
	return s
}

func build(tb testing.TB, s *session.Session, add func(*graph.Builder) *graph.Node) (n *graph.Node) {
	tb.Helper()
	if err := s.Build(graph.Scope{}, func(b *graph.Builder) { n = add(b) }); err != nil {
		tb.Fatal(err)
	}
	return n
}

func floatsOf(tb testing.TB, s *session.Session, nodes ...*graph.Node) (values []float32) {
	tb.Helper()
	out, err := s.Run(tb.Context(), nodes, nil)
	if err != nil {
		tb.Fatal(err)
	}
	for _, t := range out {
		values = append(values, tensor.Values[float32](t)...)
	}
	return values
}

func TestKnownShapesNeedNoOpsToWorkOut(t *testing.T) {
	type node = *graph.Node
	s := newSession(t)
	for want, add := range map[string]func(b *graph.Builder, x node) node{
		"Mean":                        func(b *graph.Builder, x node) node { return ops.ReduceMean(b, x, nil, false) },
		"Softmax":                     func(b *graph.Builder, x node) node { return ops.Softmax(b, x, 1) },
		"Transpose Softmax Transpose": func(b *graph.Builder, x node) node { return ops.Softmax(b, x, 0) },
		"StridedSlice":                func(b *graph.Builder, x node) node { return ops.Index(b, x, -1, ops.NewAxis, ops.Slice{Step: -1}) },
		"Transpose MatMul":            func(b *graph.Builder, x node) node { return ops.MatMul(b, ops.Transpose(b, x, nil), x) },
		"Cast TopKV2": func(b *graph.Builder, x node) node {
			return ops.ArgSort(b, ops.Cast(b, x, tensor.Int32), -1, true)
		},
		"SoftmaxCrossEntropyWithLogits": func(b *graph.Builder, x node) node {
			return ops.SoftmaxCrossEntropyWithLogits(b, x, x, -1)
		},
		"SparseSoftmaxCrossEntropyWithLogits": func(b *graph.Builder, x node) node {
			return ops.SparseSoftmaxCrossEntropyWithLogits(b, b.Placeholder(tensor.Int32, tensor.Shape{tensor.Unknown}), x)
		},
	} {
		y := build(t, s, func(b *graph.Builder) node {
			return add(b, b.Placeholder(tensor.Float32, tensor.Shape{tensor.Unknown, 3}))
		})
		var types []string
		for _, op := range graph.Needed([]node{y}, nil) {
			if n := op.Node(); n.Constant() == nil && !n.IsPlaceholder() {
				types = append(types, op.Type())
			}
		}
		if got := strings.Join(types, " "); got != want {
			t.Errorf("the ops are %s, want %s", got, want)
		}
	}
}

func TestMixedDTypesAreADTypeError(t *testing.T) {
	err := newSession(t).Build(graph.Scope{}, func(b *graph.Builder) {
		ops.Sub(b, tensor.Scalar[int32](1), tensor.Scalar[int64](2))
	})
	if mixed, ok := errors.AsType[*graph.DTypeError](err); !ok || mixed.Got.DType() != tensor.Int64 {
		t.Errorf("got %v", err)
	}
}

func TestEinsumKeepsItsProductsSmall(t *testing.T) {
	y := build(t, newSession(t), func(b *graph.Builder) *graph.Node {
		matrix := b.Placeholder(tensor.Float32, tensor.Shape{100, 100})
		return ops.Einsum(b, "ij,jk,kl,l", matrix, matrix, matrix, b.Placeholder(tensor.Float32, tensor.Shape{100}))
	})
	for _, op := range graph.Needed([]*graph.Node{y}, nil) {
		if op.Type() == "Einsum" && op.Node().Shape().Len() != 100 {
			t.Errorf("%s gives %v", op.StringAttr("equation"), op.Node().Type())
		}
	}
}

func uniform(t *testing.T, s *session.Session) *graph.Node {
	t.Helper()
	return build(t, s, func(b *graph.Builder) *graph.Node {
		return ops.RandomUniform(t.Context(), b, 4, nil, nil, tensor.Float32, nil)
	})
}

func TestOneDrawInEachRun(t *testing.T) {
	s := newSession(t)
	r := uniform(t, s)
	twice := build(t, s, func(b *graph.Builder) *graph.Node { return ops.Sub(b, ops.Add(b, r, r), r) })
	first, second := floatsOf(t, s, r, twice), floatsOf(t, s, r, twice)
	if !slices.Equal(first[:4], first[4:]) || slices.Equal(first, second) {
		t.Errorf("two runs gave %v and %v", first, second)
	}
}

func TestSeededStreamsRepeatWhateverElseIsRun(t *testing.T) {
	plain, busy := newSession(t), newSession(t)
	plain.SetSeed(5)
	busy.SetSeed(5)
	want, got := uniform(t, plain), uniform(t, busy)
	if other := uniform(t, plain); slices.Equal(floatsOf(t, plain, other), floatsOf(t, plain, uniform(t, plain))) {
		t.Error("two nodes share a stream")
	}
	for step := range 4 {
		if err := busy.Configure(t.Context(), session.Options{Threads: step}); err != nil {
			t.Fatal(err)
		}
		busy.SetSeed(5)
		fresh := build(t, busy, func(b *graph.Builder) *graph.Node { return ops.Mul(b, got, 1) })
		if want, got := floatsOf(t, plain, want), floatsOf(t, busy, fresh); !slices.Equal(got, want) {
			t.Fatalf("draw %d is %v, want %v", step, got, want)
		}
	}
}

func TestUnseededSessionsDiffer(t *testing.T) {
	one, other := newSession(t), newSession(t)
	if drawn := floatsOf(t, one, uniform(t, one)); slices.Equal(drawn, floatsOf(t, other, uniform(t, other))) {
		t.Errorf("both drew %v", drawn)
	}
}
