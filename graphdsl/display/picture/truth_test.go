package picture_test

import (
	"bytes"
	"fmt"
	"image/color"
	"image/png"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/display/fold"
	"github.com/tfrepl/tfrepl/graphdsl/display/picture"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/internal/termtext"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// wantSaid looks for texts in the drawing and in the terminal's sketch, however they wrap.
func wantSaid(t *testing.T, subject picture.Subject, texts ...string) {
	t.Helper()
	unbroken := strings.NewReplacer(" ", "", "\n", "").Replace
	for _, form := range []string{strings.Join(words(t, subject), ""), sketch(t, subject, 200)} {
		for _, text := range texts {
			if !strings.Contains(unbroken(form), unbroken(text)) {
				t.Fatalf("%v does not say %q:\n%s", subject, text, form)
			}
		}
	}
}

func numbered(n int, pattern string) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprintf(pattern, i))
	}
	return names
}

func seriesNamed(names []string) (series []picture.Series) {
	for i, name := range names {
		series = append(series, picture.Series{Name: name, Y: tensor.Vector(0, float64(i))})
	}
	return series
}

func matrixNamed(t *testing.T, rows, columns []string) *picture.Chart {
	options := fitData
	options.Rows, options.Columns = rows, columns
	return must(
		picture.Heatmap(t.Context(), picture.Frame{},
			tensor.Of(tensor.Shape{len(rows), len(columns)}, make([]float32, len(rows)*len(columns))), options),
	)
}

func TestLabelsAreWhole(t *testing.T) {
	names := numbered(24, "encoder/layer_%d/multi_head_self_attention")
	wantSaid(t, must(picture.Plot(t.Context(), picture.Frame{}, seriesNamed(names))), names...)
	wantSaid(t, matrixNamed(t, names[:3], []string{"a"}), names[:3]...)
	wantSaid(t, matrixNamed(t, []string{"a"}, names), names...)
	grid := must(
		picture.Images(t.Context(), "", tensor.Of(tensor.Shape{8, 4, 4, 3}, make([]uint8, 8*48)),
			numbered(8, "true: automobile, predicted: %d")),
	)
	wantSaid(t, grid, append(numbered(8, "predicted: %d"), "automobile,")...)
}

func TestWhatIsLeftOutIsCounted(t *testing.T) {
	ctx, limited := t.Context(), picture.Frame{X: picture.Axis{Limits: &stats.Range{Min: 0, Max: 1.5}}}
	wantSaid(t, must(picture.Plot(ctx, picture.Frame{}, seriesNamed(numbered(45, "s%d")))), "s39",
		"5 more names left out")
	wantSaid(t, must(picture.Plot(ctx, limited, ys(1, 2, 3, 4))), "2 values beyond xlim")
	wantSaid(t, must(picture.Hist(ctx, limited, ys(1, 2, 3, 4), 0)), "3 values beyond xlim")
	wantSaid(t, matrixNamed(t, []string{"a"}, numbered(200, "c%d")), "100 column names left out")
	wantSaid(
		t,
		must(
			picture.Heatmap(ctx, picture.Frame{}, tensor.Of(tensor.Shape{1, 3}, []float64{0, 5, 9}),
				picture.HeatOptions{Min: nan, Max: 1}),
		),
		"2 cells beyond",
	)
	wantSaid(t, must(picture.Images(ctx, "", tensor.Of(tensor.Shape{70, 2, 2, 1}, make([]uint8, 280)), nil)),
		"more images left out")
}

func TestCellsThatDifferLookDifferent(t *testing.T) {
	wantSaid(
		t,
		must(
			picture.Heatmap(t.Context(), picture.Frame{}, tensor.Of(tensor.Shape{1, 3}, []float32{0.9991, 0.9993, 1}),
				fitData),
		),
		"0.9991",
		"0.9993",
	)
}

func TestIntegersTooLargeToDrawApartAreSaidToBe(t *testing.T) {
	stamps := []picture.Series{{Y: tensor.Vector[int64](17e17, 17e17+1, 17e17+9)}}
	for _, chart := range []*picture.Chart{must(picture.Plot(t.Context(), picture.Frame{}, stamps)), must(picture.Hist(t.Context(), picture.Frame{}, stamps, 0))} {
		wantSaid(t, chart, "from 1700000000000000000 to 1700000000000000009")
		if strings.Contains(sketch(t, chart, 200), "equal") {
			t.Errorf("they are not equal:\n%s", sketch(t, chart, 200))
		}
	}
}

// barsOf gives the bottom row of a histogram's sketch.
func barsOf(t *testing.T, chart *picture.Chart) string {
	return strings.Split(sketch(t, chart, 80), "\n")[13]
}

func TestLogarithmicHistogram(t *testing.T) {
	chart := must(
		picture.Hist(t.Context(), picture.Frame{X: picture.Axis{Log: true}}, ys(0, 0, -1, 1, 2, 20, 200, 2000, 10000),
			4),
	)
	wantSaid(t, chart, "3 values at or below zero")
	if bars := barsOf(t, chart); regexp.MustCompile("█ +█").MatchString(bars) || strings.Count(bars, "█") < 60 {
		t.Errorf("every decade should have a bar:\n%s", sketch(t, chart, 80))
	}
}

func TestConstantHasOneBroadBar(t *testing.T) {
	for _, v := range []float64{0, 5, 1e-9, -3e20} {
		for _, bins := range []int{0, 20} {
			chart := must(
				picture.Hist(t.Context(), picture.Frame{X: picture.Axis{Log: v > 0 && bins > 0}}, ys(v, v, v), bins),
			)
			wantSaid(t, chart, "3 values equal to")
			if strings.Count(barsOf(t, chart), "█") < 8 {
				t.Errorf("%v in %d bins:\n%s", v, bins, sketch(t, chart, 80))
			}
		}
	}
}

// textBoxes gives the room that each line of an SVG's text takes, whatever the viewer's font.
func textBoxes(t *testing.T, subject picture.Subject) (boxes [][4]float64, width, height float64) {
	svg := saved(t, subject, ".svg").String()
	_, viewBox, _ := strings.Cut(svg, "viewBox=")
	if _, err := fmt.Sscanf(viewBox, `"0 0 %g %g"`, &width, &height); err != nil {
		t.Fatal(err)
	}
	const element = `<text transform="translate\((\S+) (\S+)\)( rotate\(-90\))?" font-size="(\S+)" \S+ textLength="(\S+)"`
	texts := regexp.MustCompile(element).FindAllStringSubmatch(svg, -1)
	if len(texts) == 0 || len(texts) != strings.Count(svg, "<text") {
		t.Fatalf("some text has no set length:\n%s", svg)
	}
	for _, text := range texts {
		number := func(i int) float64 { v, _ := strconv.ParseFloat(text[i], 64); return v }
		x, y, high, long := number(1), number(2), 0.75*number(4), number(5)
		if text[3] == "" {
			boxes = append(boxes, [4]float64{x, y - high, x + long, y})
		} else {
			boxes = append(boxes, [4]float64{x - high, y - long, x, y})
		}
	}
	return boxes, width, height
}

func TestTextNeverOverlapsOrLeavesThePicture(t *testing.T) {
	long := strings.Repeat("WIDE words 日本語 ", 9)
	frame := picture.Frame{Title: long, X: picture.Axis{Label: long}, Y: picture.Axis{Label: long}}
	for _, subject := range []picture.Subject{
		must(picture.Plot(t.Context(), frame, seriesNamed(numbered(40, long+"%d")))),
		matrixNamed(t, numbered(30, long+"%d"), numbered(24, "feature number %d")),
		matrixNamed(t, numbered(2, "%d"), numbered(3, "WWWW WWWW %d")),
		matrixNamed(t, numbered(250, "row %d"), numbered(150, "column %d")),
		must(picture.Images(t.Context(), long, tensor.Of(tensor.Shape{9, 2, 2, 1}, make([]uint8, 36)), numbered(9, long+"%d"))),
		must(picture.NewGraph(t.Context(), long, []fold.Op{{Name: long, Role: fold.Input}, {Name: long + "2", Type: long, Inputs: []fold.Link{{Value: "int32[2]"}}}}, []fold.Link{{From: 1, Name: long}}, 40)),
	} {
		boxes, width, height := textBoxes(t, subject)
		for i, a := range boxes {
			overlaps := func(b [4]float64) bool { return a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3] }
			if a[0] < 0 || a[1] < 0 || a[2] > width || a[3] > height || slices.ContainsFunc(boxes[:i], overlaps) {
				t.Fatalf("%.20v, %v by %v: the text at %v", subject, width, height, a)
			}
		}
	}
}

func TestTextInAnyScriptReachesTheNotebook(t *testing.T) {
	files := func(title string) map[string][]byte {
		chart := must(picture.Scatter(t.Context(), picture.Frame{Title: title}, ys(make([]float64, 1500)...)))
		return show(t, chart, render.Format{Rich: true}).Rich
	}
	// Without a font for them, both would be the same two boxes.
	if a, b := files("日本"), files("中国"); len(a) != 1 || slices.Equal(a["image/png"], b["image/png"]) {
		t.Error("Japanese is not drawn: this test needs a font for it, such as Debian's fonts-droid-fallback")
	}
	const inNoFont = "\U0010fff0"
	if got := files(inNoFont); !strings.Contains(string(got["image/svg+xml"]), inNoFont) || got["image/png"] == nil {
		t.Error("a letter that no font here has is not left to the browser")
	}
}

func TestCurvesKeepSpikesAndCountFaults(t *testing.T) {
	var curves picture.Curves
	for step := range 100_000 {
		loss := 1.0
		switch {
		case step == 31_415:
			loss = 800
		case step > 99_990:
			loss = math.NaN()
		}
		curves.Add("loss", step, loss)
		curves.Add("accuracy", step, 0.5)
	}
	wantSaid(t, &curves, "loss", "accuracy", "500", "9 NaN or Inf values")
	if size := saved(t, &curves, ".svg").Len(); size > 50_000 {
		t.Errorf("%d bytes of SVG", size)
	}
}

func TestEveryInputAndOutputIsNamed(t *testing.T) {
	for _, n := range []int{2, 8, 30} {
		inputs, names := numbered(n, "feature_%d."), numbered(n, "score_%d.")
		var ops []fold.Op
		var links, outputs []fold.Link
		for i := range n {
			ops = append(ops, fold.Op{Name: inputs[i], Role: fold.Input})
			links = append(links, fold.Link{From: i, Tensor: i})
			outputs = append(outputs, fold.Link{From: n, Tensor: n + i, Name: names[i]})
		}
		ops = append(ops, fold.Op{Name: "head", Layer: &fold.Layer{Path: "head"}, Inputs: links[1:]})
		wantSaid(t, must(picture.NewGraph(t.Context(), "", ops, outputs, 3)), append(inputs, names...)...)
	}
}

func TestAnyTextCanBeSet(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	pieces := []string{
		"a",
		" ",
		"\n",
		"\t",
		"\u0301",
		"\u200d",
		"\u2029",
		"\ufe0f",
		"\xff",
		"\x00",
		"👩‍💻",
		"日",
		"ا",
		"ש",
		"क्षि",
		"1",
		"_",
		"<&",
	}
	text := func() (text string) {
		for range random.IntN(1 << random.IntN(9)) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for round := range 100 {
		var subject picture.Subject = matrixNamed(t, []string{text(), text()}, []string{text(), text()})
		if round%2 == 0 {
			subject = must(
				picture.Plot(t.Context(), picture.Frame{Title: text(), Y: picture.Axis{Label: text()}},
					seriesNamed([]string{text(), text()})),
			)
		}
		words(t, subject)
		if round < 6 {
			saved(t, subject, ".png")
		}
		if drawn := sketch(t, subject, 20+random.IntN(80)); drawn != termtext.Escape(drawn) {
			t.Fatalf("%q", drawn)
		}
	}
}

func TestPlainQualityHasAQuarterOfThePixels(t *testing.T) {
	chart := must(picture.Plot(t.Context(), picture.Frame{}, ys(1, 2)))
	for quality, want := range map[picture.Quality]float64{picture.Sharp: 2, picture.Plain: 1} {
		display, err := render.Show(t.Context(), picture.Picture{Subject: chart, Quality: quality},
			render.Format{Rich: true})
		if err != nil {
			t.Fatal(err)
		}
		size, err := png.DecodeConfig(bytes.NewReader(display.Rich["image/png"]))
		if width := display.ImageWidth; err != nil || math.Round(float64(size.Width)/float64(width)) != want {
			t.Errorf("%d pixels for a width of %d: %v", size.Width, width, err)
		}
	}
}

func TestCellNeverLooksLikeAWholeNumberThatItIsNot(t *testing.T) {
	matrix := tensor.Of(tensor.Shape{1, 3}, []float32{0.999, 0.000123456, 0.5012345})
	wantSaid(t, must(picture.Heatmap(t.Context(), picture.Frame{}, matrix, fitData)), "0.999")
}

func TestNamesStayWithAnExtent(t *testing.T) {
	options := fitData
	options.Rows, options.Columns, options.Extent = []string{"low", "high"}, []string{"early"}, []float64{0, 5, 10, 20}
	matrix := tensor.Of(tensor.Shape{2, 1}, []float32{1, 2})
	wantSketch(t, must(picture.Heatmap(t.Context(), picture.Frame{}, matrix, options)), 30, `
high ┤███████████████████████
 low ┤
     └───────────┬───────────
               early
  1     ░░░░▒▒▒▒▓▓▓▓████ 2`)
}

func TestConstantImageIsWhite(t *testing.T) {
	img := must(picture.Images(t.Context(), "", tensor.Of(tensor.Shape{1, 2}, []int32{255, 255}), nil))
	wantSaid(t, img, "black is 0, white is 255")
	if drawn := sketch(t, img, 80); !strings.HasPrefix(drawn, "████") {
		t.Error(drawn)
	}
}

func TestHeatmapLiesOverAnImage(t *testing.T) {
	img := must(picture.Images(t.Context(), "", tensor.Of(tensor.Shape{40, 60}, make([]uint8, 2400)), nil))
	saliency := tensor.Of(tensor.Shape{2, 2}, []float64{0, nan, 1, 2})
	heat := must(picture.Heatmap(t.Context(), picture.Frame{}, saliency, fitData))
	for _, chart := range []*picture.Chart{
		must(picture.Overlay(must(img.Chart()), heat)),
		must(picture.Overlay(heat, must(img.Chart()))),
	} {
		wantSaid(t, chart, "[2, 2] is stretched over the image's [40, 60]")
		fault, whole := boundsOf(t, chart, render.FaultColor)
		if fault.Min.X < whole.Dx()*2/5 || fault.Max.Y > whole.Dy()/2 || fault.Dx() < whole.Dx()/3 {
			t.Errorf("the top right quarter is at %v of %v", fault, whole)
		}
	}
}

func TestCurveFillsItsAxis(t *testing.T) {
	var curves picture.Curves
	for step := range 5 {
		curves.Add("loss", step, float64(step))
	}
	if line, whole := boundsOf(t, &curves, color.NRGBA{0x3b, 0x8b, 0xd9, 0xff}); line.Dx() < whole.Dx()/2 {
		t.Errorf("the curve covers %v of %v", line, whole)
	}
}

func TestFaultIsRedOnATerminal(t *testing.T) {
	chart := must(picture.Plot(t.Context(), picture.Frame{}, ys(1, nan, 3)))
	if drawn := show(t, chart, render.Format{Terminal: true, Color: true}).Text; !strings.Contains(drawn, "48;5;161m") {
		t.Errorf("%q", drawn)
	}
}
