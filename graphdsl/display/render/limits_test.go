package render_test

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/internal/termtext"
	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/tensor"
)

const awkward = "<script>\"&\x1b[2J\u202e世界\xff\r"

func randomTensor(t testing.TB, random *rand.Rand) *tensor.Tensor {
	shape := tensor.Shape{}
	for range random.IntN(6) {
		if size := []int{0, 1, 1, 2, 2, 3, 7, 13, 32, 33, 101, 500}[random.IntN(12)]; shape.Len()*size < 60_000 {
			shape = append(shape, size)
		}
	}
	dtype := tensor.DTypes()[random.IntN(len(tensor.DTypes()))]
	if dtype == tensor.String {
		texts, long := make([]string, shape.Len()), strings.Repeat(awkward, 60)
		for i := range texts {
			texts[i] = long[:random.IntN(len(long))]
		}
		return tensor.Of(shape, texts)
	}
	mask := byte(0xff) // any bits at all, for every magnitude and both kinds of fault
	if dtype == tensor.Bool {
		mask = 1
	}
	values, err := tensor.Fill(dtype, shape, func(data []byte) error {
		for i := range data {
			data[i] = byte(random.Uint32()) & mask
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return values
}

var (
	colourCode = regexp.MustCompile("\x1b\\[[0-9;]*m")
	tags       = regexp.MustCompile("<[^>]*>")
)

// check holds a view to what every display promises, and gives its plain text.
func check(t *testing.T, view render.View, width int) string {
	t.Helper()
	display := show(t, view, render.Format{Width: width, Rich: true})
	if display.Text != termtext.Escape(display.Text) {
		t.Errorf("unsafe for a terminal: %q", display.Text)
	}
	coloured := show(t, view, render.Format{Width: width, Color: true}).Text
	plain := show(t, view, render.Format{Width: width}).Text
	trim := func(text string) string { return regexp.MustCompile(` +(\n|$)`).ReplaceAllString(text, "$1") }
	if trim(colourCode.ReplaceAllString(coloured, "")) != trim(plain) {
		t.Errorf("colour changes the text:\n%s\n%s", coloured, plain)
	}
	markup := string(display.Rich["text/html"])
	if message, _ := json.Marshal([]string{display.Text, markup}); len(message) >= 200_000 {
		t.Errorf("%d bytes: %d of text and %d of HTML", len(message), len(display.Text), len(markup))
	}
	checkMarkup(t, markup)
	return plain
}

// checkMarkup allows only what JupyterLab's export keeps.
func checkMarkup(t *testing.T, markup string) {
	t.Helper()
	allowed := strings.Fields("div span b pre code")
	decoder := xml.NewDecoder(strings.NewReader(markup))
	decoder.Entity = xml.HTMLEntity
	for depth := 0; ; {
		token, err := decoder.RawToken()
		if errors.Is(err, io.EOF) && depth == 0 {
			return
		}
		if err != nil {
			t.Fatalf("at depth %d: %v", depth, err)
		}
		switch element := token.(type) {
		case xml.EndElement:
			depth--
		case xml.StartElement:
			if !slices.Contains(allowed, element.Name.Local) {
				t.Fatalf("<%s> in the markup", element.Name.Local)
			}
			depth++
		}
	}
}

func TestAnyTensorKeepsToTheLimits(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 200 {
		values, width := randomTensor(t, random), 60+random.IntN(140)
		text := check(t, render.Tensor(values), width)
		for line := range strings.SplitSeq(text, "\n") {
			if render.Width(line) > width && values.Rank() > 0 {
				t.Fatalf("%s is wider than %d:\n%s", values.Type(), width, text)
			}
		}
		if line := render.Line(values); strings.Contains(line, "\n") || len(line) > 10_000 {
			t.Fatalf("%s on a line: %s", values.Type(), line)
		}
		if t.Failed() {
			t.Fatal(values.Type())
		}
	}
}

func list(n int, item func(i int) render.View) render.Tree {
	return render.Tree{Open: "[", Close: "]", Len: n, Item: func(i int) (string, render.View) { return "", item(i) }}
}

func dict(n int, item func(i int) (string, render.View)) render.Tree {
	return render.Tree{Open: "{", Close: "}", Len: n, Item: item}
}

func TestAnyNestedResultKeepsToTheLimits(t *testing.T) {
	testenv.Slow(t)
	random := rand.New(rand.NewPCG(7, 8))
	leaves := []render.View{
		render.Code(strings.Repeat(awkward, 5000)),
		render.Text(strings.Repeat(awkward, 5000)),
		longTable(5000),
	}
	for range 4 {
		leaves = append(leaves, render.Tensor(randomTensor(t, random)))
	}
	for _, leaf := range leaves {
		for _, shape := range [][]int{{1}, {12}, {100}, {1e9}, {12, 3}, {100, 100, 100}, slices.Repeat([]int{2}, 10), slices.Repeat([]int{1}, 1000)} {
			view := leaf
			for _, n := range shape {
				inner := view
				view = dict(n, func(i int) (string, render.View) {
					return fmt.Sprint(i, strings.Repeat(awkward, 9)), inner
				})
			}
			check(t, view, 100)
			if t.Failed() {
				t.Fatalf("%T in %v", leaf, shape)
			}
		}
	}
}

func TestTensorOfTheHighestRank(t *testing.T) {
	shape := append(slices.Repeat([]int{1}, tensor.MaxRank-16), slices.Repeat([]int{2}, 16)...)
	check(t, render.Tensor(counting(shape...)), 80)
	if n := len(render.Values(counting(shape...))) + len(render.Line(counting(shape...))); n > 20_000 {
		t.Errorf("%d bytes", n)
	}
}

func TestFaultsShowInEveryForm(t *testing.T) {
	values := make([]float32, 300*300)
	values[1], values[150*300+151] = 1, nan
	display := show(t, render.Tensor(tensor.Of(tensor.Shape{300, 300}, values)), render.Format{Rich: true})
	for _, form := range []string{display.Text, tags.ReplaceAllString(string(display.Rich["text/html"]), "")} {
		if !strings.Contains(form, "1 NaN") || !strings.Contains(form, "first at [150, 151]") {
			t.Errorf("the NaN is not mentioned: %.300s", form)
		}
	}
}

func TestInterruptEndsADisplay(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := render.Show(ctx, render.Tensor(counting(1000, 1000)), render.Format{Rich: true})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkShow(b *testing.B) {
	values := make([]float32, 100_000_000)
	for i := range values {
		values[i] = float32(math.Sin(float64(i % 9973)))
	}
	spoiled := slices.Clone(values)
	for i := 0; i < len(spoiled); i += 99_991 {
		spoiled[i] = nan
	}
	for name, values := range map[string]*tensor.Tensor{
		"scalar": tensor.Scalar[int32](5), "3x4": tensor.Of(tensor.Shape{3, 4}, values[:12]), "100M": tensor.Of(tensor.Shape{10_000, 10_000}, values),
		"100M all NaN":   tensor.Of(tensor.Shape{10_000, 10_000}, slices.Repeat([]float32{nan}, len(values))),
		"100M with NaNs": tensor.Of(tensor.Shape{10_000, 10_000}, spoiled), "100M in slices with NaNs": tensor.Of(tensor.Shape{4, 5000, 5000}, spoiled),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				show(b, render.Tensor(values), render.Format{Rich: true})
			}
		})
	}
	b.Run("100M summed, for comparison", func(b *testing.B) {
		for b.Loop() {
			var sum float64
			for _, v := range values {
				sum += float64(v)
			}
			if math.IsNaN(sum) {
				b.Fatal(sum)
			}
		}
	})
}

func BenchmarkShowOtherDTypes(b *testing.B) {
	noise := make([]int64, 10_000)
	for i := range noise {
		noise[i] = rand.Int64N(100)
	}
	for _, dtype := range []tensor.DType{tensor.Float64, tensor.Float16, tensor.BFloat16, tensor.Int8, tensor.Int16, tensor.Int32, tensor.Int64, tensor.Complex64} {
		b.Run(dtype.String(), func(b *testing.B) {
			row, err := tensor.From(noise, dtype)
			if err != nil {
				b.Fatal(err)
			}
			values, err := tensor.Fill(dtype, tensor.Shape{10_000, 10_000}, func(to []byte) error {
				row.ReadBytes(func(from []byte) {
					for len(to) > 0 {
						to = to[copy(to, from):]
					}
				})
				return nil
			})
			if err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				show(b, render.Tensor(values), render.Format{Rich: true})
			}
		})
	}
}
