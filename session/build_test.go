package session_test

import (
	"fmt"
	"testing"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

func TestTypesAreInferred(t *testing.T) {
	f := open(t)
	x := f.placeholder("x", tensor.Float64, tensor.Shape{-1, 6})
	y := f.placeholder("y", tensor.Float64, tensor.Shape{-1, 6})
	size := func(n node, axis int) node {
		return f.op("StridedSlice",
			f.op("Shape", n), []int{axis}, []int{axis + 1}, []int{1}, attrs{"shrink_axis_mask": 1})
	}
	list := f.op("TensorListFromTensor", x, []int{6})
	for i, c := range []struct {
		n    node
		want string
	}{
		{f.op("AddV2", 1, x), "float64[?, 6]"},
		{f.op("AddV2", 1, 2.5), "float32[]"},
		{f.op("Sqrt", 4), "float32[]"},
		{f.op("Range", 0, 2.5, 1), "float32[3]"},
		{f.op("Sum", x, []int{}), "float64[?, 6]"},
		{f.op("Sum", x, 0), "float64[6]"},
		{f.op("Sum", x, 1), "float64[?]"},
		{f.op("ConcatV2", []any{x, y, [][]int{{1, 2, 3, 4, 5, 6}}}, 1), "float64[1, 18]"},
		{f.op("Reshape", x, []any{size(x, 0), 2, 3}), "float64[?, 2, 3]"},
		{f.op("Fill", []any{size(x, 1), 2}, true), "bool[6, 2]"},
		{f.op("Reshape", x, []any{size(y, 0), -1}), "float64[?, ?]"}, // x and y may differ in length
		{f.op("TensorListGetItem", list, 0, -1, attrs{"element_dtype": tensor.Float64}), "float64[6]"},
		{f.op("ResourceGather", f.variable([][]float32{{1, 2}}).Handle, []int{0, 0, 0}), "float32[3, 2]"},
	} {
		if got := c.n.Type().String(); got != c.want {
			t.Errorf("case %d: %s is %s, want %s", i, c.n.Op().Type(), got, c.want)
		}
	}
}

func TestBuildErrors(t *testing.T) {
	f := open(t)
	x, n := f.placeholder("x", tensor.Float32, tensor.Shape{-1, 3}), f.placeholder("n", tensor.Int32, nil)
	for want, args := range map[string][]any{
		"TensorFlow has no op named Matmul": {"Matmul", x, x},
		"AddV2 of x float32[?, 3] and n int32: float32 and int32 do not mix; cast one to the other": {"AddV2", x, n},
		"MatMul of x float32[?, 3] and float32[2, 1]: Dimensions must be equal, but are 3 and 2":    {"MatMul", x, [][]int{{1}, {2}}},
		"AddV2 of n int32: 0.5 does not fit int32":                                                  {"AddV2", n, 0.5},
		"LogicalNot of n int32: x must be bool, not int32; cast it":                                 {"LogicalNot", n},
		"Neg: it takes 1 inputs, not 2":                                                             {"Neg", x, x},
		"Neg: it has no attribute axis":                                                             {"Neg", x, attrs{"axis": 1}},
		"Pack: attribute axis: want an integer, not 0.5":                                            {"Pack", []node{x}, attrs{"axis": 0.5}},
		"Placeholder: attribute shape: shape [-2] has a negative size":                              {"Placeholder", attrs{"shape": []int{-2}}},
	} {
		err := f.Build(graph.Scope{}, func(b builder) { b.Op(args[0].(string), args[1:]...) })
		if fmt.Sprint(err) != want {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}

func TestANameIsTakenOver(t *testing.T) {
	f := open(t)
	old, current := f.placeholder("x", tensor.Int32, nil), f.placeholder("x", tensor.Int32, nil)
	second := f.op("Unique", current).Op().Output(1)
	for name, want := range map[string]node{"x": current, "x:0": current, old.Name(): old, second.Name(): second, "x:1": nil, "z": nil} {
		if got, _ := f.Lookup(name); got != want {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
	if old.Name() == "x" || old.GivenName() != "x" {
		t.Errorf("the former x is named %s, and was given %s", old.Name(), old.GivenName())
	}
}

func TestRewriteCopiesOnlyWhatDependsOnAChange(t *testing.T) {
	f := open(t)
	x, other := f.placeholder("x", tensor.Int32, nil), f.op("Neg", 10)
	y := f.op("AddV2", f.op("Square", x), other)
	var copied node
	f.build(func(b builder) { copied = b.Rewrite([]node{y}, map[node]node{x: b.Const(3, 0)})[0] })
	f.expect(copied, nil, "-1")
	f.expect(y, feeds{x: 4}, "6")
	if copied.Op().Inputs()[1] != other {
		t.Error("an op that did not depend on x was copied")
	}
}

func TestAnExtensionRunsInPlaceOfItsOp(t *testing.T) {
	f := open(t)
	random := func() node { return f.op("RandomUniform", []int{}, attrs{"dtype": tensor.Float64}) }
	base, fuller := random(), random()
	negated := f.op("Neg", base)
	base.Op().Extend(fuller.Op())
	f.expect(f.op("AddV2", negated, fuller), nil, "0")
}
