package picture

import (
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/recorder"

	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// These tests read a chart as a person does: from the shapes on the canvas, the numbers written
// beside its axes and its colour bars, and its notes. They never look at the scene or its scales.

type recording struct {
	recorder.Canvas
	size vg.Point
}

func (r *recording) Size() (width, height vg.Length) { return r.size.X, r.size.Y }

type shape struct {
	path  vg.Path
	color color.NRGBA
}

// reading is what has been drawn.
type reading struct {
	t       *testing.T
	area    vg.Rectangle
	x, y    readScale
	fills   []shape // in the area, in order
	strokes []shape // in a series' colour
	raster  image.Image
	bars    []readBar
	labels  []textLabel
}

// readScale is the first and the last number along an axis, and where they stand.
type readScale struct {
	values [2]float64
	at     [2]vg.Length
	log    bool
}

func (s readScale) value(at vg.Length) float64 {
	share := float64((at - s.at[0]) / (s.at[1] - s.at[0]))
	if s.log {
		return s.values[0] * math.Pow(s.values[1]/s.values[0], share)
	}
	return s.values[0] + share*(s.values[1]-s.values[0])
}

// reads reports whether a value lies within a tolerance, in points, of a place.
func (s readScale) reads(at, tolerance vg.Length, want float64) bool {
	a, b := s.value(at-tolerance), s.value(at+tolerance)
	return min(a, b) <= want && want <= max(a, b)
}

type readBar struct {
	*recorder.DrawImage
	scale readScale
}

// reads reports whether the bar has a colour at about a value.
func (b readBar) reads(c color.Color, want float64) bool {
	steps := b.Image.Bounds().Dy()
	step := b.Rectangle.Size().Y / vg.Length(steps)
	for y := range steps {
		if isNear(b.Image.At(0, y), c) && b.scale.reads(b.Rectangle.Max.Y-(vg.Length(y)+0.5)*step, 2*step, want) {
			return true
		}
	}
	return false
}

func isNear(a, b color.Color) bool {
	x, y := color.NRGBAModel.Convert(a).(color.NRGBA), color.NRGBAModel.Convert(b).(color.NRGBA)
	distance := func(a, b uint8) uint8 { return max(a, b) - min(a, b) }
	return max(distance(x.R, y.R), distance(x.G, y.G), distance(x.B, y.B)) <= 3
}

func read(t *testing.T, chart *Chart, err error) *reading {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	d, err := chart.compose(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	target := &recording{size: d.size}
	r := &reading{t: t, labels: d.paintOn(target, notebookTheme)}
	var ink color.NRGBA
	var images []*recorder.DrawImage
	var fills []shape
	for _, action := range target.Actions {
		switch action := action.(type) {
		case *recorder.SetColor:
			ink = color.NRGBAModel.Convert(action.Color).(color.NRGBA)
		case *recorder.Fill:
			fills = append(fills, shape{action.Path, ink})
		case *recorder.DrawImage:
			images = append(images, action)
		case *recorder.Stroke:
			if path := action.Path; ink == notebookTheme.ink && len(path) == 3 { // the two axes
				r.area = vg.Rectangle{Min: path[1].Pos, Max: pt(path[2].Pos.X, path[0].Pos.Y)}
			} else if ink.A == 0xff && ink != notebookTheme.ink {
				r.strokes = append(r.strokes, shape{path, ink})
			}
		}
	}
	r.fills = slices.DeleteFunc(fills, func(s shape) bool {
		return len(s.path) == 0 || s.color == white || s.path[0].Pos.X > r.area.Max.X+5
	})
	r.x = r.scaleAlong(true, chart.frame.X.Log, func(start, end vg.Point) bool {
		return start.Y < r.area.Min.Y-10 && start.Y > r.area.Min.Y-20
	})
	r.y = r.scaleAlong(false, chart.frame.Y.Log, func(_, end vg.Point) bool {
		return math.Abs(float64(r.area.Min.X-tickLength-textGap-end.X)) < 0.01
	})
	for _, img := range images {
		if img.Rectangle.Min.X < r.area.Max.X {
			r.raster = img.Image
			continue
		}
		r.bars = append(r.bars, readBar{img, r.scaleAlong(false, false, func(start, _ vg.Point) bool {
			return math.Abs(float64(img.Rectangle.Max.X+textGap-start.X)) < 0.01
		})})
	}
	return r
}

// scaleAlong reads the numbers in some place. There must be two, none may touch, and all must agree.
func (r *reading) scaleAlong(across, log bool, isThere func(start, end vg.Point) bool) readScale {
	r.t.Helper()
	var values []float64
	var places, halves []vg.Length
	for _, label := range r.labels {
		end := label.place(vg.Point{X: label.width})
		v, err := strconv.ParseFloat(strings.ReplaceAll(label.text, ",", ""), 64)
		if err != nil || !isThere(label.start, end) {
			continue
		}
		middle := label.place(pt(label.width/2, 0.33))
		values = append(values, v)
		if across {
			places, halves = append(places, middle.X), append(halves, (end.X-label.start.X)/2)
		} else {
			places, halves = append(places, middle.Y), append(halves, label.size/2)
		}
	}
	last := len(values) - 1
	if last < 1 {
		r.t.Fatalf("an axis has the ticks %v, in %q", values, r.text())
	}
	s := readScale{[2]float64{values[0], values[last]}, [2]vg.Length{places[0], places[last]}, log}
	for i := 1; i <= last; i++ {
		if !s.reads(places[i], 0.1, values[i]) ||
			max(places[i]-places[i-1], places[i-1]-places[i]) < halves[i]+halves[i-1] {
			r.t.Fatalf("the ticks %v stand at %v", values, places)
		}
	}
	return s
}

func (r *reading) text() string {
	return strings.Join(lists.Map(r.labels, func(label textLabel) string { return label.text }), " ")
}

func (r *reading) wantPoint(at vg.Point, x, y float64) {
	r.t.Helper()
	if !r.x.reads(at.X, 0.1, x) || !r.y.reads(at.Y, 0.1, y) {
		r.t.Fatalf("(%v, %v) is drawn at (%v, %v)", x, y, r.x.value(at.X), r.y.value(at.Y))
	}
}

// noted gives the number before some words of a note, or 0.
func (r *reading) noted(words ...string) int {
	for _, word := range words {
		if before, _, found := strings.Cut(r.text(), " "+word); found {
			n, _ := strconv.Atoi(strings.ReplaceAll(before[strings.LastIndex(before, " ")+1:], ",", ""))
			return n
		}
	}
	return 0
}

// anyValues are of any size and offset, such as Unix times.
func anyValues(random *rand.Rand, n int, positive bool) []float64 {
	spread := math.Pow10(random.IntN(16) - 8)
	offset := []float64{0, 0, 17 * spread, -3 * spread, 1.7e6 * spread}[random.IntN(5)]
	values := make([]float64, n)
	for i := range values {
		values[i] = offset + spread*random.NormFloat64()
		if positive {
			values[i] = spread * math.Exp(3*random.NormFloat64())
		}
	}
	return values
}

func overlaid(t *testing.T, charts ...func() (*Chart, error)) *reading {
	t.Helper()
	all, err := charts[0]()
	for _, next := range charts[1:] {
		above, failure := next()
		if err != nil || failure != nil {
			t.Fatal(err, failure)
		}
		all, err = Overlay(all, above)
	}
	return read(t, all, err)
}

func TestLinesReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(11, 12))
	for range 200 {
		n, frame := 2+random.IntN(40), Frame{X: Axis{Log: random.IntN(4) == 0}, Y: Axis{Log: random.IntN(4) == 0}}
		xs, ys := anyValues(random, n, frame.X.Log), anyValues(random, n, frame.Y.Log)
		chart, err := Plot(t.Context(), frame, []Series{{X: tensor.Vector(xs...), Y: tensor.Vector(ys...)}})
		r := read(t, chart, err)
		if len(r.strokes) != 1 || len(r.strokes[0].path) != n {
			t.Fatalf("%d points are drawn as %v", n, r.strokes)
		}
		for i, corner := range r.strokes[0].path {
			r.wantPoint(corner.Pos, xs[i], ys[i])
		}
	}
}

func TestOverlaidPointsAndCellsReadBackFromTheirBars(t *testing.T) {
	random := rand.New(rand.NewPCG(13, 14))
	for round := range 60 {
		const n, side = 12, 4
		xs, ys := anyValues(random, 2*n, false), anyValues(random, 2*n, false)
		colors := slices.Concat(anyValues(random, n, false), anyValues(random, n, false))
		scatter := func(from int) func() (*Chart, error) {
			part := func(values []float64) *tensor.Tensor { return tensor.Vector(values[from:][:n]...) }
			return func() (*Chart, error) {
				return ScatterBy(t.Context(), Frame{}, Series{X: part(xs), Y: part(ys)}, part(colors), nil)
			}
		}
		charts, cells := []func() (*Chart, error){scatter(0), scatter(n)}, anyValues(random, side*side, false)
		x, y := stats.Range{
			Min: slices.Min(xs),
			Max: slices.Max(xs),
		}, stats.Range{
			Min: slices.Min(ys),
			Max: slices.Max(ys),
		}
		x.Max = x.At(0.8) // so that some points lie beside the heat map
		if round%2 == 0 {
			options := HeatOptions{Min: math.NaN(), Max: math.NaN(), Extent: []float64{x.Min, x.Max, y.Min, y.Max}}
			charts = append(charts, func() (*Chart, error) {
				return Heatmap(t.Context(), Frame{}, tensor.Of(tensor.Shape{side, side}, cells), options)
			})
		}
		r := overlaid(t, charts...)
		if len(r.fills) != 2*n || len(r.bars) != len(charts)-1 {
			t.Fatalf("%d points and %d bars", len(r.fills), len(r.bars))
		}
		for i := range xs {
			isIt := func(dot shape) bool {
				at := dot.path[1].Pos // of its arc
				return r.x.reads(at.X, 0.1, xs[i]) && r.y.reads(at.Y, 0.1, ys[i]) &&
					r.bars[len(r.bars)-1].reads(dot.color, colors[i])
			}
			if !slices.ContainsFunc(r.fills, isIt) {
				t.Fatalf("round %d: no dot reads as (%v, %v) with the colour of %v", round, xs[i], ys[i], colors[i])
			}
		}
		if round%2 == 0 {
			r.wantCells(cells, side, x, y)
		}
	}
}

// wantCells reads pixels of the raster, which should show a square matrix between x and y.
func (r *reading) wantCells(cells []float64, side int, x, y stats.Range) {
	r.t.Helper()
	size, seen := r.raster.Bounds().Size(), map[int]bool{}
	for row := 0; row < size.Y; row += 7 {
		for column := 0; column < size.X; column += 7 {
			across := x.Fraction(r.x.value(r.area.Min.X + r.area.Size().X*(vg.Length(column)+0.5)/vg.Length(size.X)))
			up := y.Fraction(r.y.value(r.area.Max.Y - r.area.Size().Y*(vg.Length(row)+0.5)/vg.Length(size.Y)))
			if !(point{across, up}).isInside() {
				continue
			}
			cell := int(up*float64(side))*side + int(across*float64(side))
			seen[cell] = true
			if !r.bars[0].reads(r.raster.At(column, row), cells[cell]) {
				r.t.Fatalf("cell %d does not read as %v", cell, cells[cell])
			}
		}
	}
	if len(seen) != len(cells) {
		r.t.Fatalf("%d of %d cells are drawn", len(seen), len(cells))
	}
}

func TestBarsReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 16))
	for round := range 200 {
		var frame Frame
		if random.IntN(2) == 0 {
			frame.X.Limits = &stats.Range{Min: float64(-random.IntN(50)), Max: float64(5 + random.IntN(200))}
		}
		if random.IntN(3) == 0 {
			frame.Y.Limits = &stats.Range{Max: float64(20 + random.IntN(100))}
		}
		bins := random.IntN(2) * (2 + random.IntN(60))
		var all [2][]float64
		var charts []func() (*Chart, error)
		for i := range all {
			first, numbers := random.IntN(5), 2+random.IntN(150)
			for v := range 20 * numbers {
				all[i] = append(all[i], float64(first+v%numbers))
			}
			charts = append(charts, func() (*Chart, error) {
				return Hist(t.Context(), frame, []Series{{Y: tensor.Vector(all[i]...)}}, bins)
			})
		}
		r := overlaid(t, charts...)
		var shown, cut int
		widths := map[float64]bool{}
		for i, fill := range r.fills {
			for corners := range slices.Chunk(fill.path, 5) {
				from, to := corners[0].Pos, corners[2].Pos
				// Edges lie between whole numbers, but for those that xlim has cut.
				left, right := math.Floor(r.x.value(from.X)+1e-3)+0.5, math.Floor(r.x.value(to.X)-1e-3)+0.5
				if from.X < r.area.Min.X+0.5 {
					left = math.Round(r.x.value(from.X)) - 0.5
				}
				if isClipped := to.X > r.area.Max.X-0.5; isClipped {
					right = left + float64(max(r.noted("whole numbers"), 1))
				}
				widths[right-left] = true
				count := len(
					slices.DeleteFunc(slices.Clone(all[i]), func(v float64) bool { return v < left || v > right }),
				)
				shown += count
				if frame.Y.Limits != nil && float64(count) > frame.Y.Limits.Max {
					cut++
				} else if !r.y.reads(to.Y, 1.2, float64(count)) {
					t.Fatalf("round %d: %d values from %v to %v read as %v", round, count, left, right, r.y.value(to.Y))
				}
			}
		}
		beyond := r.noted("values beyond", "value beyond")
		if len(widths) != 1 || cut != r.noted("bars cut", "bar cut") || shown+beyond != len(all[0])+len(all[1]) {
			t.Fatalf("round %d: widths %v, %d bars cut, %d values shown: %s", round, widths, cut, shown, r.text())
		}
	}
}

func TestCrowdedPointsShowTheirMixture(t *testing.T) {
	random := rand.New(rand.NewPCG(17, 18))
	for _, n := range []int{1600, 4000, 400_000} {
		xs, ys, classes := make([]float64, n), make([]float64, n), make([]int32, n)
		for i := range n { // the last quarter is of the second class
			xs[i], ys[i], classes[i] = random.NormFloat64(), random.NormFloat64(), int32(4*i/n/3)
		}
		part := func(from, to int) Series {
			return Series{X: tensor.Vector(xs[from:to]...), Y: tensor.Vector(ys[from:to]...)}
		}
		byClass, err := ScatterBy(t.Context(), Frame{}, part(0, n), tensor.Vector(classes...), nil)
		bySeries, failure := Scatter(t.Context(), Frame{}, []Series{part(0, 3*n/4), part(3*n/4, n)})
		for _, r := range []*reading{read(t, byClass, err), read(t, bySeries, failure)} {
			var onTop []color.Color
			for _, dot := range r.fills[len(r.fills)*3/4:] {
				onTop = append(onTop, dot.color)
			}
			for i := 0; r.raster != nil && i < 60*40; i++ { // the centre
				if c := r.raster.At(pixelsAcross/2-30+i%60, pixelsDown/2-20+i/60); c != (color.NRGBA{}) {
					onTop = append(onTop, c)
				}
			}
			second := slices.DeleteFunc(slices.Clone(onTop), func(c color.Color) bool {
				return !isNear(c, rgb(orange))
			})
			if share := float64(len(second)) / float64(len(onTop)); !(share > 0.18 && share < 0.32) {
				t.Errorf("of %d points a quarter look like %.2f", n, share)
			}
		}
	}
}

func TestAFewPointsStandOutOnACrowd(t *testing.T) {
	crowd, centres := tensor.Vector(anyValues(rand.New(rand.NewPCG(1, 1)), 900, false)...), tensor.Vector(0.0, 0)
	chart, err := Scatter(t.Context(), Frame{}, []Series{{Y: crowd}, {Y: centres}})
	fills := read(t, chart, err).fills
	if !isNear(fills[900].color, rgb(orange)) ||
		!isNear(fills[901].color, rgb(orange)) {
		t.Error("the two points are not on top")
	}
}
