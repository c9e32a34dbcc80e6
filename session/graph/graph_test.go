package graph_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/install"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// build makes a graph that can run nothing.
func build(t *testing.T, body func(b *graph.Builder)) {
	t.Helper()
	library, err := install.Find()
	if err == nil {
		err = capi.Load(library.Path)
	}
	if err == nil {
		err = graph.New(nil).Build(graph.Scope{}, body)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func typesOf(ops []*graph.Op) (types []string) {
	for _, op := range ops {
		types = append(types, op.Type())
	}
	return types
}

func TestMadeNamesStaySmallAndStayPut(t *testing.T) {
	build(t, func(b *graph.Builder) {
		x := b.Placeholder(tensor.Float32, nil)
		for range 1000 {
			x = b.Op("Sqrt", x)
		}
		b.Op("Neg", x).SetName("Sqrt_2")
		taken := b.Op("Neg", x).SetName("Sqrt_2")
		next := b.Op("Sqrt", x)
		got := []string{
			x.Name(),
			next.Name(),
			x.Name(),
		}
		if !slices.Equal(got, []string{"Sqrt_1", "Sqrt_3", "Sqrt_1"}) {
			t.Errorf("got %v", got)
		}
		for _, n := range []*graph.Node{x, next, taken} {
			if found, _ := b.Graph().Lookup(n.Name()); found != n {
				t.Errorf("%s finds %v", n.Name(), found)
			}
		}
	})
}

func TestAVariableIsItsValueOrItsHandleAsTheOpNeeds(t *testing.T) {
	build(t, func(b *graph.Builder) {
		v := b.Op("VarHandleOp", graph.Attrs{"dtype": tensor.Float64, "shape": tensor.Shape{2}}).Variable()
		if got := b.Op("Mul", 2, v); got.Op().Inputs()[1] != v.Value || got.DType() != tensor.Float64 {
			t.Errorf("Mul reads %v", got.Op().Inputs())
		}
		if got := b.Op("AssignAddVariableOp", v, v).Op().Inputs(); got[0] != v.Handle || got[1] != v.Value {
			t.Errorf("the assignment reads %v", got)
		}
		if got := b.Op("Neg", []*graph.Variable{v, v, v}); !got.Shape().Equal(tensor.Shape{3, 2}) {
			t.Errorf("a list of variables gives %v", got)
		}
	})
}

func TestAWalkListsInputsFirstAndStopsAtACut(t *testing.T) {
	build(t, func(b *graph.Builder) {
		middle := b.Op("Sin", b.Placeholder(tensor.Float32, nil))
		roots := []*graph.Node{b.After(b.Op("NoOp")).Op("Mul", middle, b.Op("Cos", middle))}
		needed := typesOf(graph.Needed(roots, nil))
		if !slices.Equal(needed, []string{"Placeholder", "Sin", "Cos", "NoOp", "Mul"}) {
			t.Errorf("got %v", needed)
		}
		cut := graph.MemberOf([]*graph.Node{middle})
		if got := typesOf(graph.Walk(roots, cut).Ops); !slices.Equal(got, []string{"Cos", "NoOp", "Mul"}) {
			t.Errorf("got %v", got)
		}
	})
}

func TestADerivedRewriteInfersAgainAndKeepsSources(t *testing.T) {
	build(t, func(b *graph.Builder) {
		x, apart := b.Placeholder(tensor.Float32, tensor.Shape{-1, 3}), b.Op("Neg", 1.0)
		y := b.Op("Mul", b.Op("Transpose", x, []int{1, 0}), apart)
		replace := map[*graph.Node]*graph.Node{x: b.Placeholder(tensor.Float32, tensor.Shape{5, 3})}
		got := b.Transform([]*graph.Node{y}, graph.Rewriting{Replace: replace, Derived: true})[0]
		if !got.Shape().Equal(tensor.Shape{3, 5}) || got.Op().Source() != y.Op() || got.Op().Inputs()[1] != apart {
			t.Errorf("got %v, from %v", got, got.Op().Inputs())
		}
		if !y.Shape().Equal(tensor.Shape{3, -1}) {
			t.Errorf("the old node has become %v", y)
		}
	})
}

func TestAFailureEndsOnlyItsTry(t *testing.T) {
	build(t, func(b *graph.Builder) {
		x := b.Placeholder(tensor.Float32, tensor.Shape{2, 3})
		for name, bad := range map[string]func(){
			"dtypes": func() { b.Op("AddV2", x, b.Const(1, tensor.Int32)) },
			"shapes": func() { b.Op("MatMul", x, x) },
			"guard":  func() { b.Op("Transpose", x, []int{-1, 0}) },
		} {
			if _, ok := errors.AsType[*graph.BuildError](b.Try(bad)); !ok {
				t.Errorf("%s gave no BuildError", name)
			}
		}
		if got := b.Op("MatMul", x, x, graph.Attrs{"transpose_b": true}); !got.Shape().Equal(tensor.Shape{2, 2}) {
			t.Errorf("got %v", got)
		}
	})
}
