package picture

import (
	"context"
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tfrepl/tfrepl/internal/stats"
)

// MostBins is the most bins that a histogram has.
const MostBins = 1000

// Hist counts the Y values of each series in the same bins. With 0 bins it chooses how many.
func Hist(ctx context.Context, frame Frame, series []Series, bins int) (*Chart, error) {
	if err := frame.X.check("xlim"); err != nil {
		return nil, err
	}
	if bins < 0 || bins > MostBins {
		return nil, fmt.Errorf("bins must be from 1 to %d, not %d", MostBins, bins)
	}
	layers := make([]layer, len(series))
	span, whole, most := nowhere, true, 0
	for i, one := range series {
		d, err := dataOf(ctx, one.Name, one.Y)
		if err != nil {
			return nil, err
		}
		layers[i] = &histLayer{data: d}
		span, whole, most = union(span, d.summary.Range()), whole && !one.Y.DType().IsFloat(), max(most, d.summary.Count)
	}
	if frame.X.Limits != nil {
		span, whole = *frame.X.Limits, false
	}
	span, bins = chooseBins(span, bins, most, whole)
	for _, l := range layers {
		l := l.(*histLayer)
		var err error
		if l.counts, err = stats.Histogram(ctx, l.values, span, bins); err != nil {
			return nil, err
		}
		l.span, l.whole = span, whole
	}
	return newChart("hist", frame, layers)
}

// chooseBins gives each bin equally many whole numbers, or they would show a false pattern.
func chooseBins(span stats.Range, bins, count int, whole bool) (stats.Range, int) {
	const most = 64
	switch {
	case span.Min > span.Max:
		return stats.Range{Min: 0, Max: 1}, 1
	case span.Min == span.Max && bins == 0:
		room := max(0.5, math.Abs(span.Min)*1e-9)
		return stats.Range{Min: max(span.Min-room, -math.MaxFloat64), Max: min(span.Max+room, math.MaxFloat64)}, 1
	case bins > 0:
		return span, bins
	case whole:
		width := math.Ceil((span.Max - span.Min + 1) / most)
		n := math.Ceil((span.Max - span.Min + 1) / width)
		return stats.Range{Min: span.Min - 0.5, Max: span.Min - 0.5 + n*width}, int(n)
	}
	return span, min(max(int(math.Sqrt(float64(count))), 8), most)
}

type histLayer struct {
	data
	span   stats.Range
	whole  bool
	counts []int
}

func (l *histLayer) reach(context.Context, Frame) (x, y reach, err error) {
	x = reach{Range: l.span, lowestAbove0: l.span.Min, whole: l.whole}
	if x.Min <= 0 {
		x.lowestAbove0 = l.span.Max / float64(len(l.counts))
	}
	tallest := float64(max(slices.Max(l.counts), 1))
	return x, reach{Range: stats.Range{Max: tallest}, lowestAbove0: 0.7, whole: true, flushLow: true}, nil
}

func (l *histLayer) addTo(_ context.Context, s *scene) error {
	within := func(place float64) float64 {
		if !(place > 0) {
			return 0
		}
		return min(place, 1)
	}
	m := barsMark{color: s.nextColor(l.name), seeThrough: s.layers > 1}
	edge := func(i int) float64 { return within(s.x.place(l.span.At(float64(i) / float64(len(l.counts))))) }
	for i, count := range l.counts {
		if count > 0 {
			m.bars = append(m.bars, bar{edge(i), edge(i + 1), within(s.y.place(float64(count)))})
		}
	}
	s.marks, s.faults = append(s.marks, m), s.faults+l.summary.Faults()
	return nil
}

type bar struct {
	left, right, top float64
}

type barsMark struct {
	bars       []bar
	color      color.NRGBA
	seeThrough bool
}

func (m barsMark) Plot(c draw.Canvas, _ *plot.Plot) {
	var outline vg.Path
	for _, b := range m.bars {
		left, right := c.X(b.left), c.X(b.right)
		if right-left > 4 {
			left, right = left+0.4, right-0.4
		}
		const shortest = 1.2 // one outlier among millions still shows
		box := vg.Rectangle{Min: vg.Point{X: left, Y: c.Min.Y}, Max: vg.Point{X: max(right, left+0.5), Y: max(c.Y(b.top), c.Min.Y+shortest)}}
		outline = append(outline, box.Path()...)
	}
	if c.SetColor(faded(m.color, 0.9)); m.seeThrough {
		c.SetColor(faded(m.color, 0.55))
	}
	c.Fill(outline)
}

func (m barsMark) sketch(canvas *cellCanvas) {
	blocks := []rune(" ▁▂▃▄▅▆▇█")
	for _, b := range m.bars {
		eighths := max(int(math.Round(b.top*float64(8*canvas.height))), 1)
		first := min(int(math.Round(b.left*float64(canvas.width))), canvas.width-1)
		for x := first; x < max(int(math.Round(b.right*float64(canvas.width))), first+1); x++ {
			for y := 0; 8*y < eighths; y++ {
				g, height := canvas.at(x, canvas.height-1-y), min(eighths-8*y, 8)
				below := slices.Index(blocks, g.symbol)
				switch {
				case height >= below:
					*g = glyph{symbol: blocks[height], front: m.color}
				case below == 8 && g.front != m.color:
					*g = glyph{symbol: blocks[height], front: m.color, back: g.front}
				}
			}
		}
	}
}
