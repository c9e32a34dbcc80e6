package render_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/tensor"
)

func show(t testing.TB, view render.View, format render.Format) render.Display {
	t.Helper()
	display, err := render.Show(t.Context(), view, format)
	if err != nil {
		t.Fatal(err)
	}
	return display
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	want = strings.TrimPrefix(want, "\n")
	if got != want {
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
			wantText(t, show(t, render.Tensor(c.tensor), render.Format{Width: 40}).Text, c.want)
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

func TestValuesThatDifferLookDifferent(t *testing.T) {
	for want, values := range map[string]*tensor.Tensor{
		"[-1e+09 1.8376 1.8256]":                  tensor.Vector[float32](-1e9, 1.8376, 1.8256),
		"[0.99999 0.999999 1e-05 1.0]":            tensor.Vector[float32](0.99999, 0.999999, 0.00001, 1),
		"[0.3 0.30000000000000004 2.0]":           tensor.Vector(0.3, math.Nextafter(0.3, 1), 2),
		"[1.00001+1j 1.00002+1j]":                 tensor.Vector[complex64](1.00001+1i, 1.00002+1i),
		"min 4611686018427387905  max 4611686018": tensor.Vector[int64](1<<62+1, 1<<62+2, 1<<62+2, 1<<62+2, 1<<62+2, 1<<62+2, 1<<62+2),
		"min 0  max 0.99999 ":                     tensor.Vector(0, 0, 0, 0, 0, 0, 0.99999),
	} {
		if got := show(t, render.Tensor(values), render.Format{Width: 200}).Text; !strings.Contains(got, want) {
			t.Errorf("got\n%s\nwant %s", got, want)
		}
	}
}

func TestNoDigitIsMadeUp(t *testing.T) {
	for dtype, want := range map[tensor.DType]string{tensor.Float16: "[1.2461 -2.2695 -0.0760]", tensor.BFloat16: "[1.2500 -2.2656 -0.0762]"} {
		values, err := tensor.From([]float64{1.2462, -2.2695, -0.07603}, dtype)
		if err != nil {
			t.Fatal(err)
		}
		wantText(t, show(t, render.Tensor(values), render.Format{}).Text, values.Type()+"\n"+want)
	}
}

func TestRoundingNeverMergesValues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		values := make([]float64, 2+random.IntN(30))
		for i := range values {
			values[i] = random.NormFloat64() * math.Pow10(random.IntN(24)-12)
			if i > 0 && random.IntN(2) == 0 {
				values[i] = values[i-1] * (1 + math.Pow10(-random.IntN(16)))
			}
		}
		read := map[float64]float64{}
		for i, text := range render.Rounded(values, tensor.Float64, 5) {
			v, err := strconv.ParseFloat(text, 64)
			if other, seen := read[v]; err != nil || (seen && other != values[i]) || math.Abs(v/values[i]-1) > 0.06 {
				t.Fatalf("%v is spelled %s among %v", values[i], text, values)
			}
			read[v] = values[i]
		}
	}
}

func TestCutLabelsNeverLookAlike(t *testing.T) {
	got := render.Labels([]string{"encoder/layer_10/self_attention/output", "encoder/layer_11/self_attention/output"},
		20)
	if !strings.Contains(got[0], "_10") || !strings.Contains(got[1], "_11") {
		t.Errorf("got %q", got)
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		texts, width := make([]string, 2+random.IntN(20)), 8+random.IntN(30)
		for i := range texts {
			letters := []rune(strings.Repeat("ab世", 20))
			letters[random.IntN(len(letters))] = 'x'
			texts[i] = string(letters)
		}
		meaning := map[string]string{}
		for i, label := range render.Labels(texts, width) {
			if other, seen := meaning[label]; (seen && other != texts[i]) || render.Width(label) > width {
				t.Fatalf("%q at width %d, for %q", label, width, texts)
			}
			meaning[label] = texts[i]
		}
	}
}

func TestSlicesCountTheirHiddenFaults(t *testing.T) {
	const size = 200 * 200
	values := make([]float32, 20*size)
	values[size+size/2+100], values[9*size+5], values[10*size+5] = nan, inf, inf
	view := render.Tensor(tensor.Of(tensor.Shape{20, 200, 200}, values))
	unstyled := tags.ReplaceAllString(strings.ReplaceAll(htmlOf(t, view), "&nbsp;", " "), "")
	for _, form := range []string{show(t, view, render.Format{}).Text, unstyled} {
		if !strings.Contains(form, "[1, :, :]  1 NaN") || !strings.Contains(form, "more slices  2 Inf") ||
			strings.Count(form, "NaN") != 2 {
			t.Errorf("got %s", form)
		}
	}
}
