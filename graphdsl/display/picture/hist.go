package picture

import (
	"context"
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

const maxBins = 1000

// Hist counts the Y values of each series in the same bins. With 0 bins it chooses how many.
func Hist(ctx context.Context, frame Frame, series []Series, bins int) (*Chart, error) {
	if bins < 0 || bins > maxBins {
		return nil, fmt.Errorf("bins must be from 1 to %d, not %d", maxBins, bins)
	}
	layers, together := make([]layer, len(series)), make([]*data, len(series))
	for i, one := range series {
		d, err := dataOf(ctx, one.Name, one.Y)
		if err != nil {
			return nil, err
		}
		l := &histLayer{data: d, together: together, asked: bins}
		layers[i], together[i] = l, &l.data
	}
	return newChart("hist", frame, layers)
}

type histLayer struct {
	data
	together []*data // all that share its bins
	asked    int
	// These depend on the axis, so reach sets them.
	bins   stats.Bins
	counts []int
}

// chooseBins also gives the room that they need.
func (l *histLayer) chooseBins(ctx context.Context, axis Axis) (bins stats.Bins, x reach) {
	const fewest, most = 8, 64
	span, whole, count := nowhere, !axis.Log && axis.Limits == nil, 0
	for _, d := range l.together {
		r := d.extent(ctx, axis.Log)
		span, whole, count = union(span, r.Range), whole && r.whole, max(count, d.summary.Count)
	}
	if axis.Limits != nil {
		span = *axis.Limits
	} else if span.Min > span.Max {
		span = stats.Range{Min: 1, Max: 1}
	}
	bins = stats.Bins{Range: span, Count: l.asked, Log: axis.Log}
	switch {
	case span.Min == span.Max: // one bar, with room on each side
		half := math.Abs(span.Min) / 20
		if whole || half == 0 && !axis.Log {
			half = max(half/1e6, 0.5)
		}
		widened := func(by float64) stats.Range {
			return stats.Range{Min: max(span.Min-by, -math.MaxFloat64), Max: min(span.Max+by, math.MaxFloat64)}
		}
		bins.Range, bins.Count = widened(half), 1
		return bins, reach{Range: widened(5 * half), whole: whole}
	case l.asked > 0:
	case whole: // each bin has equally many whole numbers, or they would show a false pattern
		width := math.Ceil((span.Max - span.Min + 1) / most)
		n := math.Ceil((span.Max - span.Min + 1) / width)
		bins.Range, bins.Count = stats.Range{Min: span.Min - 0.5, Max: span.Min - 0.5 + n*width}, int(n)
	default:
		bins.Count = min(max(int(math.Sqrt(float64(count))), fewest), most)
	}
	return bins, reach{Range: bins.Range, whole: whole}
}

func (l *histLayer) reach(ctx context.Context, frame Frame) (x, y reach, err error) {
	l.bins, x = l.chooseBins(ctx, frame.X)
	if l.counts, err = stats.Histogram(ctx, l.values, l.bins); err != nil {
		return x, y, err
	}
	y = reach{Range: stats.Range{Max: float64(max(slices.Max(l.counts), 1))}, whole: true, flushLow: true}
	if frame.Y.Log {
		y.Min = 0.7
	}
	return x, y, nil
}

func (l *histLayer) addTo(_ context.Context, s *scene) error {
	within := func(place float64) float64 {
		if !(place > 0) {
			return 0
		}
		return min(place, 1)
	}
	m := barsMark{color: s.nextLook(l.name, false).color, seeThrough: s.layers > 1}
	uncounted := l.summary.Count
	for i, count := range l.counts {
		if uncounted -= count; count > 0 {
			m.bars = append(
				m.bars,
				bar{
					within(s.x.place(l.bins.Edge(i))),
					within(s.x.place(l.bins.Edge(i + 1))),
					within(s.y.place(float64(count))),
				},
			)
		}
	}
	if s.x.log && l.positive != nil {
		s.unplaced, uncounted = s.unplaced+l.positive.others, uncounted-l.positive.others
	}
	if least, most := render.Ends(l.summary); s.layers == 1 && least == most {
		s.remark(l.summary.Count, "value", "equal to "+least)
	}
	s.marks, s.faults, s.outside = append(s.marks, m), s.faults+l.summary.Faults(), s.outside+uncounted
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

func (m barsMark) paint(c canvas) {
	var outline vg.Path
	for _, b := range m.bars {
		left, right := c.X(b.left), c.X(b.right)
		if right-left > 4 {
			left, right = left+0.4, right-0.4
		}
		const shortest = 1.2 // one outlier among millions still shows
		box := vg.Rectangle{
			Min: vg.Point{X: left, Y: c.Min.Y},
			Max: vg.Point{X: max(right, left+0.5), Y: max(c.Y(b.top), c.Min.Y+shortest)},
		}
		outline = append(outline, box.Path()...)
	}
	if c.SetColor(faded(m.color, 0.9)); m.seeThrough {
		c.SetColor(faded(m.color, 0.55))
	}
	c.Fill(outline)
}

func (m barsMark) sketch(cells *cellCanvas) {
	blocks := []rune(" ▁▂▃▄▅▆▇█")
	for _, b := range m.bars {
		eighths := max(int(math.Round(b.top*float64(8*cells.height))), 1)
		first := min(int(math.Round(b.left*float64(cells.width))), cells.width-1)
		for x := first; x < max(int(math.Round(b.right*float64(cells.width))), first+1); x++ {
			for y := 0; 8*y < eighths; y++ {
				g, height := cells.at(x, cells.height-1-y), min(eighths-8*y, 8)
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
