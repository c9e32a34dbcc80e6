package picture_test

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/display/fold"
	"github.com/tfrepl/tfrepl/graphdsl/display/picture"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/internal/termtext"
	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

var (
	nan     = math.NaN()
	fitData = picture.HeatOptions{Min: nan, Max: nan}
)

func must[S picture.Subject](subject S, err error) S {
	if err != nil {
		panic(err)
	}
	return subject
}

func show(t testing.TB, subject picture.Subject, format render.Format) render.Display {
	t.Helper()
	display, err := render.Show(t.Context(), picture.Picture{Subject: subject}, format)
	if err != nil {
		t.Fatal(err)
	}
	return display
}

func sketch(t *testing.T, subject picture.Subject, width int) string {
	t.Helper()
	return show(t, subject, render.Format{Width: width, Terminal: true}).Text
}

func wantSketch(t *testing.T, subject picture.Subject, width int, want string) {
	t.Helper()
	if got := sketch(t, subject, width); got != strings.TrimPrefix(want, "\n") {
		t.Errorf("got\n%s\nwant%s", got, want)
	}
}

func saved(t *testing.T, subject picture.Subject, extension string) *bytes.Buffer {
	t.Helper()
	var file bytes.Buffer
	if err := (picture.Picture{Subject: subject}).WritePicture(t.Context(), &file, extension); err != nil {
		t.Fatal(err)
	}
	return &file
}

// words parses a picture's SVG, and gives the text in it.
func words(t *testing.T, subject picture.Subject) (words []string) {
	t.Helper()
	svg := saved(t, subject, ".svg")
	for decoder := xml.NewDecoder(svg); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return words
		}
		if err != nil {
			t.Fatal(err)
		}
		switch token := token.(type) {
		case xml.CharData:
			words = append(words, string(token))
		case xml.StartElement:
			for _, attr := range token.Attr {
				if attr.Name.Local != "href" &&
					(strings.Contains(attr.Value, "NaN") || strings.Contains(attr.Value, "Inf")) {
					t.Fatalf("%s=%.80q in <%s>", attr.Name.Local, attr.Value, token.Name.Local)
				}
			}
		}
	}
}

// boundsOf is where a saved PNG has a colour.
func boundsOf(t *testing.T, subject picture.Subject, want color.NRGBA) (found, whole image.Rectangle) {
	t.Helper()
	img, err := png.Decode(saved(t, subject, ".png"))
	if err != nil {
		t.Fatal(err)
	}
	for y := range img.Bounds().Dy() {
		for x := range img.Bounds().Dx() {
			if color.NRGBAModel.Convert(img.At(x, y)) == want {
				found = found.Union(image.Rect(x, y, x+1, y+1))
			}
		}
	}
	return found, img.Bounds()
}

func ys(values ...float64) []picture.Series { return []picture.Series{{Y: tensor.Vector(values...)}} }

func TestThinningKeepsSpikesAndFaults(t *testing.T) {
	values := make([]float64, 2_000_000)
	values[500_001], values[1_500_001] = 1, nan
	chart := must(picture.Plot(t.Context(), picture.Frame{}, ys(values...)))
	if line, whole := boundsOf(t, chart, color.NRGBA{0x3b, 0x8b, 0xd9, 0xff}); line.Dy() < whole.Dy()*2/3 {
		t.Errorf("the line covers %v of %v", line, whole)
	}
	if fault, whole := boundsOf(t, chart, render.FaultColor); fault.Min.X < whole.Dx()*7/10 ||
		fault.Max.X > whole.Dx()*8/10 {
		t.Errorf("the NaN is marked at %v of %v", fault, whole)
	}
	if size := saved(t, chart, ".svg").Len(); size > 50_000 {
		t.Errorf("%d bytes of SVG", size)
	}
}

func TestHeatmapAndImageAreUpright(t *testing.T) {
	values := make([]float64, 900*900)
	values[10*900+890] = nan
	matrix := tensor.Of(tensor.Shape{900, 900}, values)
	withExtent := fitData
	withExtent.Extent = []float64{0, 1, 0, 1}
	for i, subject := range []picture.Subject{
		must(picture.Images(t.Context(), "", matrix, nil)),
		must(picture.Heatmap(t.Context(), picture.Frame{}, matrix, fitData)),
		must(picture.Heatmap(t.Context(), picture.Frame{}, matrix, withExtent)),
	} {
		fault, whole := boundsOf(t, subject, render.FaultColor)
		if wantTop := i < 2; fault.Min.X < whole.Dx()/2 || (fault.Min.Y < whole.Dy()/2) != wantTop {
			t.Errorf("picture %d has its NaN at %v of %v", i, fault, whole)
		}
	}
}

func TestSketches(t *testing.T) {
	ctx, none := t.Context(), picture.Frame{}
	wantSketch(t, must(picture.Plot(ctx, picture.Frame{Title: "loss"}, ys(4, 2, nan, 1, 0))), 24, `
loss
4 ┤⠠⡀
  │ ⢣
  │  ⢇
3 ┤  ⠘⡄
  │   ⢱
  │    ⢣
  │    ⠈⡆
2 ┤     ⠈
  │
  │
1 ┤              ⠙⡄
  │               ⠈⢢
  │                 ⠱⡀
0 ┤         !        ⠈⠂
  └┬────┬────┬───┬────┬
   0    1    2   3    4
1 NaN or Inf value left
out`)
	wantSketch(t, must(picture.Hist(ctx, none, []picture.Series{{Y: tensor.Vector[int32](1, 2, 2, 3, 3, 3)}}, 0)), 24, `
3 ┤             ▄▄▄▄▄▄
  │             ██████
  │             ██████
  │             ██████
  │             ██████
2 ┤       ████████████
  │       ████████████
  │       ████████████
  │       ████████████
1 ┤ ▄▄▄▄▄▄████████████
  │ ██████████████████
  │ ██████████████████
  │ ██████████████████
0 ┤ ██████████████████
  └───┬──────┬─────┬───
      1      2     3`)
	named := fitData
	named.Rows, named.Columns = []string{"cat", "dog"}, []string{"yes", "no"}
	wantSketch(t, must(picture.Heatmap(ctx, none, tensor.Of(tensor.Shape{2, 2}, []int32{50, 2, 7, 41}), named)), 40, `
cat ┤ 50   2
dog ┤  7  41
    └──┬───┬─
      yes no`)
}

func TestPlainFormDescribes(t *testing.T) {
	chart := must(picture.Plot(t.Context(), picture.Frame{Title: "loss"}, ys(3, nan, 1)))
	want := "plot: loss\n  series  values      min  max  mean  NaN or Inf\n  0       float64[3]    1    3     2  1"
	if got := show(t, chart, render.Format{}).Text; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const name, shown = "<b>&\x1b\uffff", `<b>&\x1b\uffff`
	ctx, frame := t.Context(), picture.Frame{Title: name, X: picture.Axis{Label: name}, Y: picture.Axis{Label: name}}
	one, named := tensor.Of(tensor.Shape{1, 1}, []float64{1}), fitData
	named.Rows, named.Columns = []string{name}, []string{name}
	for want, subject := range map[int]picture.Subject{
		2: must(picture.Images(ctx, name, one, []string{name})),
		3: must(picture.NewGraph(ctx, name, []fold.Op{{Name: name, Type: "Const"}}, []fold.Link{{Value: name}}, 40)),
		4: must(picture.ScatterBy(ctx, frame, picture.Series{Y: one}, tensor.Vector(name), nil)),
		5: must(picture.Heatmap(ctx, frame, one, named)),
	} {
		got := len(slices.DeleteFunc(words(t, subject), func(word string) bool { return word != shown }))
		if got != want {
			t.Errorf("%v shows the name %d times, not %d", subject, got, want)
		}
		if text := sketch(t, subject, 80) + show(t, subject, render.Format{}).Text; text != termtext.Escape(text) {
			t.Errorf("%q", text)
		}
		if page := saved(t, subject, ".html").String(); strings.Contains(page, "<b>") {
			t.Errorf("%.200s", page)
		}
	}
}

func TestAnyDataCanBeDrawn(t *testing.T) {
	testenv.Slow(t)
	random := rand.New(rand.NewPCG(1, 2))
	pools := [][]float64{
		{
			0,
		},
		{5},
		{nan},
		{-1, -2},
		{1, 1 + 1e-15},
		{5e-324, 0},
		{1e300},
		{math.MaxFloat64},
		{-math.MaxFloat64, math.MaxFloat64},
		{0, 1, 2, nan, math.Inf(1)},
		{1e-300, 1e300},
		{0.001, 0.5, 30, 1e6},
	}
	values := func(shape ...int) *tensor.Tensor {
		pool, values := pools[random.IntN(len(pools))], make([]float64, tensor.Shape(shape).Len())
		for i := range values {
			values[i] = pool[random.IntN(len(pool))]
		}
		return tensor.Of(shape, values)
	}
	axis := func() (a picture.Axis) {
		a.Log = random.IntN(4) == 0
		if random.IntN(4) == 0 {
			a.Limits = &stats.Range{Min: 0.5, Max: 1.5}
		}
		return a
	}
	ctx := t.Context()
	for round := range 150 {
		n, side := []int{0, 1, 2, 30, 9000}[random.IntN(5)], []int{1, 2, 5, 40, 700}[random.IntN(5)]
		frame := picture.Frame{X: axis(), Y: axis()}
		series := []picture.Series{{Name: "a", X: values(n), Y: values(n)}, {Y: values(n)}}
		heatmap := func() *picture.Chart {
			return must(picture.Heatmap(ctx, picture.Frame{}, values(side, 1+random.IntN(30)), fitData))
		}
		subject := []func() picture.Subject{
			func() picture.Subject { return must(picture.Plot(ctx, frame, series[:random.IntN(3)])) },
			func() picture.Subject { return must(picture.ScatterBy(ctx, frame, series[0], values(n), nil)) },
			func() picture.Subject { return must(picture.Hist(ctx, frame, series, random.IntN(3))) },
			func() picture.Subject { return heatmap() },
			func() picture.Subject {
				frame.X.Log, frame.Y.Log = false, false
				return must(picture.Overlay(heatmap(), must(picture.Scatter(ctx, frame, series))))
			},
			func() picture.Subject {
				img := must(picture.Images(ctx, "", values(side, 5+random.IntN(9)), nil))
				return must(picture.Overlay(must(img.Chart()), heatmap()))
			},
			func() picture.Subject {
				return must(picture.Images(ctx, "", values(1+random.IntN(70), side, 1+random.IntN(9), 1+2*random.IntN(2)), nil))
			},
		}[round%7]()
		words(t, subject)
		width := 40 + random.IntN(100)
		text := sketch(t, subject, width)
		if slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool {
			return render.Width(line) > width
		}) {
			t.Fatalf("wider than %d:\n%s", width, text)
		}
		if display := show(t, subject, render.Format{Color: true, Terminal: true, Rich: true}); len(display.Rich) == 0 {
			t.Fatalf("%v has no rich form", subject)
		}
	}
}

func TestInterruptSpoilsNoChart(t *testing.T) {
	chart := must(picture.Plot(t.Context(), picture.Frame{}, ys(1, 2, 3)))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := render.Show(ctx, picture.Picture{Subject: chart}, render.Format{Terminal: true, Rich: true})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	again := must(picture.Plot(t.Context(), picture.Frame{}, ys(1, 2, 3)))
	if sketch(t, chart, 80) != sketch(t, again, 80) {
		t.Error("the interrupted chart differs from a new one")
	}
}

func TestAnyGraphCanBeDrawn(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 12 {
		ops := make([]fold.Op, 1+random.IntN(150))
		for i := range ops {
			ops[i] = fold.Op{Name: fmt.Sprint("layer", i/3, "/op", i), Type: "AddN"}
			for range random.IntN(5) { // with a few cycles
				ops[i].Inputs = append(ops[i].Inputs,
					fold.Link{From: random.IntN(min(i+2, len(ops))), Value: "float32[2]", Control: random.IntN(9) == 0})
			}
		}
		graph := must(picture.NewGraph(t.Context(), "", ops, []fold.Link{{From: len(ops) - 1, Value: "int32[7]"}}, 40))
		if !slices.Contains(words(t, graph), "int32[7]") || !strings.Contains(sketch(t, graph, 200), "int32[7]") {
			t.Fatalf("the output's shape is missing:\n%s", sketch(t, graph, 200))
		}
	}
}

func BenchmarkNoisyLine(b *testing.B) {
	for _, n := range []int{2000, 1_000_000, 10_000_000} {
		values := make([]float64, n)
		for i := range values {
			values[i] = rand.Float64()
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				show(b, must(picture.Plot(b.Context(), picture.Frame{}, ys(values...))), render.Format{Rich: true})
			}
		})
	}
}

func BenchmarkCurves(b *testing.B) {
	for _, count := range []int{1, 6} {
		var curves picture.Curves
		for i := range 10_000 * count {
			curves.Add(fmt.Sprint("loss", i%count), i/count, 1/float64(i/100+1)+rand.Float64()/10)
		}
		for quality, name := range []string{picture.Sharp: "sharp", picture.Plain: "plain", picture.Draft: "draft"} {
			b.Run(fmt.Sprint(count, " ", name), func(b *testing.B) {
				for b.Loop() {
					_, err := render.Show(b.Context(),
						picture.Picture{Subject: &curves, Quality: picture.Quality(quality)}, render.Format{Rich: true})
					if err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
