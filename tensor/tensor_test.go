package tensor_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/tensor"
)

func TestFrom(t *testing.T) {
	cyclic := []any{nil}
	cyclic[0] = cyclic
	var shared any = 0
	for range 40 {
		shared = []any{shared, shared}
	}
	for _, c := range []struct {
		value any
		dtype tensor.DType
		want  string
	}{
		{3, 0, "int32[] 3"},
		{[]any{1, 1 << 40}, 0, "int64[2] [1 1099511627776]"},
		{[]any{1, 0.1}, 0, "float32[2] [1 0.1]"},
		{[]any{true, false}, 0, "bool[2] [true false]"},
		{[]any{}, 0, "float32[0] float32[0]"},
		{[][]int{{}, {}}, 0, "int32[2, 0] int32[2, 0]"},
		{[][]float64{{0.1}, {2}}, 0, "float64[2, 1] [[0.1] [2]]"},
		{[2]uint16{1, 2}, 0, "uint16[2] [1 2]"},
		{[]any{[]byte("a"), "b"}, 0, "string[2] [a b]"},
		{[]any{tensor.Scalar[int8](1), 2}, 0, "int8[2] [1 2]"},
		{2.0, tensor.Int32, "int32[] 2"},
		{1, tensor.Complex64, "complex64[] (1+0i)"},
		{1.00390625, tensor.BFloat16, "bfloat16[] 1"},
		{1.01171875, tensor.BFloat16, "bfloat16[] 1.015625"},
		{math.Inf(1), tensor.Float16, "float16[] +Inf"},
		{uint64(math.MaxUint64), 0, "uint64[] 18446744073709551615"},

		{2.5, tensor.Int32, "2.5 does not fit int32"},
		{math.NaN(), tensor.Int64, "NaN does not fit int64"},
		{float64(1 << 63), tensor.Int64, "does not fit int64"},
		{[][]int{{1, 300}}, tensor.Uint8, "300 at [0, 1] does not fit uint8"},
		{-1, tensor.Uint64, "-1 does not fit uint64"},
		{2, tensor.Bool, "2 does not fit bool"},
		{1e300, 0, "1e+300 does not fit float32"},
		{70000, tensor.Float16, "70000 does not fit float16"},
		{complex(1, 1), tensor.Float32, "does not fit float32"},
		{"1", tensor.Int32, `"1" does not fit int32`},
		{[]any{"a", 1}, 0, "1 at [1] does not fit string"},
		{[][]int{{1, 2}, {3}}, 0, "rows differ in length on axis 1: 2 and 1"},
		{[]any{1, []int{2}}, 0, "a single value and a list of 1"},
		{[]any{[]int{2}, 1}, 0, "a list of 1 and a single value"},
		{[]any{int8(1), float32(1)}, 0, "mixes int8 and float32; cast one of them"},
		{[]any{nil}, 0, "cannot hold None"},
		{cyclic, 0, "at most 254 axes"},
		{shared, 0, "at most 1073741824 values"},
	} {
		made, err := tensor.From(c.value, c.dtype)
		got := fmt.Sprint(err)
		if err == nil {
			got = made.Type() + " " + made.String()
		}
		if !strings.HasSuffix(got, c.want) {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestConvertingAnIntegerKeepsItOrFails(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		value := random.Int64() >> random.IntN(63) * int64(1-2*random.IntN(2))
		for _, dtype := range tensor.DTypes() {
			if !dtype.IsInteger() {
				continue
			}
			bits := 8 * dtype.Size()
			fits := value>>(bits-1) == 0 || value>>(bits-1) == -1
			if dtype.IsUnsigned() {
				fits = value >= 0 && value>>bits == 0
			}
			converted, err := tensor.Convert(tensor.Scalar(value), dtype)
			if fits != (err == nil) || fits && converted.Int(0) != value {
				t.Fatalf("%d as %v gave %v, %v", value, dtype, converted, err)
			}
		}
	}
}

func TestViewsShareElements(t *testing.T) {
	grid := tensor.Vector[int32](1, 2, 3, 4, 5, 6).Reshape(tensor.Shape{2, 3})
	if got := tensor.Values[int32](grid.Row(1)); !reflect.DeepEqual(got, []int32{4, 5, 6}) {
		t.Errorf("row 1 is %v", got)
	}
	if got := grid.Shape().Index(5); !reflect.DeepEqual(got, []int{1, 2}) {
		t.Errorf("offset 5 is at %v", got)
	}
}

func TestAHugeTensorIsRefused(t *testing.T) {
	for _, shape := range []tensor.Shape{{1 << 20, 1 << 20}, {1 << 40, 1 << 40}} {
		if _, err := tensor.Zeros(tensor.Float32, shape); err == nil || !strings.Contains(err.Error(), "of memory") {
			t.Errorf("%v gave %v", shape, err)
		}
	}
}

func TestShapes(t *testing.T) {
	for _, c := range []struct {
		a, b       tensor.Shape
		compatible bool
		common     string
	}{
		{tensor.Shape{-1, 3}, tensor.Shape{2, 3}, true, "[?, 3]"},
		{tensor.Shape{2, 3}, tensor.Shape{2, 4}, false, "[2, ?]"},
		{tensor.Shape{}, tensor.Shape{}, true, "[]"},
		{tensor.Shape{}, tensor.Shape{1}, false, "[...]"},
		{nil, tensor.Shape{1}, true, "[...]"},
	} {
		if c.a.Compatible(c.b) != c.compatible || c.a.Common(c.b).String() != c.common {
			t.Errorf("%v and %v: compatible %v, common %v", c.a, c.b, c.a.Compatible(c.b), c.a.Common(c.b))
		}
	}
}
