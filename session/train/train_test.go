package train_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/train"
	"github.com/tfrepl/tfrepl/tensor"
)

func build(t testing.TB, use func(b *graph.Builder)) *session.Session {
	t.Helper()
	s, err := session.New(session.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() }) // cannot fail without workers
	if err := s.Build(graph.Scope{}, use); err != nil {
		t.Fatal(err)
	}
	return s
}

func noise(random *rand.Rand, rows, columns int) *tensor.Tensor {
	values := make([]float32, rows*columns)
	for i := range values {
		values[i] = float32(random.NormFloat64()) / 8
	}
	return tensor.Of(tensor.Shape{rows, columns}, values)
}

// adamStep gives a function that takes one step on a network of three layers.
func adamStep(t testing.TB, batch, width int) func() {
	random := rand.New(rand.NewPCG(1, 2))
	var x, step *graph.Node
	s := build(t, func(b *graph.Builder) {
		x = b.Placeholder(tensor.Float32, tensor.Shape{-1, width})
		h := x
		for range 3 {
			weights := b.Variable(t.Context(), noise(random, width, width))
			bias := b.Variable(t.Context(), make([]float32, width))
			h = b.Op("Tanh", b.Op("AddV2", b.Op("MatMul", h, weights.Value), bias.Value))
		}
		loss := b.Op("Mean", b.Op("SparseSoftmaxCrossEntropyWithLogits", h, make([]int32, batch)), 0)
		step = train.Minimize(t.Context(), b, train.NewAdam(0.001), loss, nil)
	})
	fetches, feeds := []*graph.Node{step}, session.Feeds{x: noise(random, batch, width)}
	return func() {
		if _, err := s.Run(t.Context(), fetches, feeds); err != nil {
			t.Fatal(err)
		}
	}
}

func BenchmarkAdamStep(b *testing.B) {
	for _, size := range [][2]int{{16, 32}, {256, 1024}} {
		b.Run(fmt.Sprintf("batch=%d/width=%d", size[0], size[1]), func(b *testing.B) {
			step := adamStep(b, size[0], size[1])
			step()
			b.ReportAllocs()
			for b.Loop() {
				step()
			}
		})
	}
}

func TestSlotsKnowTheirVariableAndShareItsDevice(t *testing.T) {
	const device = "/device:CPU:0"
	build(t, func(b *graph.Builder) {
		w := b.In(graph.Scope{Device: device}).Variable(t.Context(), []float32{1, 2})
		for want, optimizer := range map[string]train.Optimizer{
			"[]":                                  train.SGD{LearningRate: 0.1},
			"[Momentum]":                          train.SGD{LearningRate: 0.1, Momentum: 0.9},
			"[beta1_power beta2_power Adam Adam]": train.NewAdam(0.1),
		} {
			var roles []string
			variables := graph.Variables(train.Minimize(t.Context(), b, optimizer, w.Value, nil))
			for _, slot := range slices.DeleteFunc(variables, func(v *graph.Variable) bool { return v == w }) {
				roles = append(roles, slot.Role)
				if slot.Owner != w || slot.Trainable ||
					slot.Handle.Op().Device() != device {
					t.Errorf("the slot %+v is on %q", slot, slot.Handle.Op().Device())
				}
			}
			if got := fmt.Sprint(roles); got != want {
				t.Errorf("the slots are %s, want %s", got, want)
			}
		}
	})
}

func TestAFedValueCannotChangeAVariablesShape(t *testing.T) {
	var v *graph.Variable
	var x *graph.Node
	var writes []*graph.Node
	s := build(t, func(b *graph.Builder) {
		v, x = b.Variable(t.Context(), []int32{1, 2}), b.Placeholder(tensor.Int32, nil)
		writes = []*graph.Node{train.Assign(b, v, x), train.AssignAdd(b, v, x)}
	})
	for _, write := range writes {
		if _, err := s.Fetch(t.Context(), write, session.Feeds{x: []int{7}}); err == nil {
			t.Errorf("%v took a value of another shape", write)
		}
	}
	got, err := s.Run(t.Context(), append(writes, v.Value), session.Feeds{x: []int{3, 4}})
	if want := "[[3 4] [6 8] [1 2]]"; err != nil || fmt.Sprint(got) != want {
		t.Errorf("got %v, %v; want %s", got, err, want)
	}
}

func TestDescentOnGatheredRowsBuildsNothingOfTheTablesSize(t *testing.T) {
	build(t, func(b *graph.Builder) {
		table, ids := b.Variable(t.Context(), make([]float32, 1000)), b.Placeholder(tensor.Int32, tensor.Shape{4})
		loss := b.Op("Mul", b.Op("GatherV2", table.Value, ids, 0), b.Op("GatherV2", table.Value, 7, 0))
		step := train.Minimize(t.Context(), b, train.SGD{LearningRate: 0.1, ClipNorm: 1}, loss, nil)
		for _, op := range graph.Needed([]*graph.Node{step}, nil) {
			if n := op.Node(); n != table.Value && n.Shape().Len() >= 1000 {
				t.Errorf("the step computes %v", n)
			}
		}
	})
}

func TestAnInterruptedStepIsWholeOrAbsent(t *testing.T) {
	var step *graph.Node
	var values []*graph.Node
	s := build(t, func(b *graph.Builder) {
		var gradients []train.Gradient
		for range 8 {
			v := b.Variable(t.Context(), make([]float32, 1<<17))
			values = append(values, b.Op("Max", v.Value, 0))
			gradients = append(gradients, train.Gradient{Variable: v, Value: b.Op("OnesLike", v.Value)})
		}
		step = train.Apply(t.Context(), b, train.Adam{LearningRate: 1, Epsilon: 1e-8, WeightDecay: 0.01}, gradients)
	})
	for wait := range 60 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(wait)*50*time.Microsecond)
		_, _ = s.Run(ctx, []*graph.Node{step}, nil) // it may or may not be in time
		cancel()
		got, err := s.Run(t.Context(), values, nil)
		if err != nil ||
			slices.ContainsFunc(got, func(v *tensor.Tensor) bool { return v.Float(0) != got[0].Float(0) }) {
			t.Fatalf("the variables are at %v: %v", got, err)
		}
	}
}
