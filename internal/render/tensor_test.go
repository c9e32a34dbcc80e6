package render_test

import (
	"math"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/tensor"
)

func show(t testing.TB, view render.View, format cell.Format) cell.Display {
	t.Helper()
	display, err := render.Show(t.Context(), view, format)
	if err != nil {
		t.Fatal(err)
	}
	return display
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if want = strings.TrimPrefix(want, "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func counting(shape ...int) *tensor.Tensor {
	values := make([]int32, tensor.Shape(shape).Len())
	for i := range values {
		values[i] = int32(i)
	}
	return tensor.Of(append(tensor.Shape{}, shape...), values)
}

var nan, inf = float32(math.NaN()), float32(math.Inf(1))

func TestTensorText(t *testing.T) {
	for name, c := range map[string]struct {
		tensor *tensor.Tensor
		want   string
	}{
		"scalar": {tensor.Scalar[int32](5), "5"},
		"float":  {tensor.Scalar[float32](0.1), "0.1"},
		"empty":  {counting(0, 3), "int32[0, 3]\n[]"},
		"matrix": {tensor.Of(tensor.Shape{2, 3}, []float32{1, -2.5, 3, 4, 50, 6}), `
float32[2, 3]
[[ 1.0 -2.5  3.0]
 [ 4.0 50.0  6.0]]`},
		"one tiny value leaves the rest alone": {tensor.Vector[float32](0.9, 0.09999, 1e-7), "float32[3]\n[0.9 0.1 1e-07]"},
		"short values keep their digits":       {tensor.Vector(1.0625, -0.5, 1234.5), "float64[3]\n[1.0625 -0.5000 1234.5000]"},
		"long values do not":                   {tensor.Vector[float32](850.31433, 1303.2822), "float32[2]\n[850.31 1303.28]"},
		"close values stay apart":              {tensor.Vector(1.0000001, 1.0000002), "float64[2]\n[1.0000001 1.0000002]"},
		"faults":                               {tensor.Vector(nan, 1, -inf), "float32[3]  1 NaN  1 Inf\n[nan 1.0 -inf]"},
		"strings":                              {tensor.Vector("é\n", "\xff"), "string[2]\n" + `["é\n" b"\xff"]`},
		"complex":                              {tensor.Vector[complex64](1+2i, -0.5i), "complex64[2]\n[1+2j 0-0.5j]"},
		"cut": {counting(1000, 1000), `
int32[1000, 1000]  min 0  max 999999
  mean 500000  std 288675
[[     0      1 ...    998    999]
 [  1000   1001 ...   1998   1999]
 [  2000   2001 ...   2998   2999]
 [  3000   3001 ...   3998   3999]
 [  4000   4001 ...   4998   4999]
 ...
 [995000 995001 ... 995998 995999]
 [996000 996001 ... 996998 996999]
 [997000 997001 ... 997998 997999]
 [998000 998001 ... 998998 998999]
 [999000 999001 ... 999998 999999]]`},
		"slices": {counting(2, 1, 2), "int32[2, 1, 2]\n[0, :, :]\n  [[0 1]]\n[1, :, :]\n  [[2 3]]"},
	} {
		t.Run(name, func(t *testing.T) {
			wantText(t, show(t, render.Tensor(c.tensor), cell.Format{Width: 40}).Text, c.want)
		})
	}
}

func TestValues(t *testing.T) {
	wantText(t, render.Values(tensor.Scalar("a\tb")), "a\tb")
	wantText(t, render.Values(tensor.Vector[float32](1, 1.0/3)), "[1.0 0.33333334]")
	wantText(t, render.Values(counting(2000)), "[0 1 2 ... 1997 1998 1999]")
	wantText(t, render.Values(counting(2, 2, 2)), "[[[0 1]\n  [2 3]]\n\n [[4 5]\n  [6 7]]]")
	wantText(t, render.Line(counting(2, 2)), "[[0 1] [2 3]]")
	wantText(t, render.Line(counting(100)), "[0 1 2 ... 97 98 99]")
}
