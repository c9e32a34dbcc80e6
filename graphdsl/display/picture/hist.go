package picture

import (
	"cmp"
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
	return chartOf(ctx, "hist", frame, series, func(p pairs) layer {
		return &histLayer{data: p.data, asked: bins, whole: stats.AreWhole(p.values)}
	})
}

type histLayer struct {
	data
	asked int
	whole bool
	// These depend on the chart, so bounds sets them.
	bins   stats.Bins
	counts []int
}

// sharedBins gives the bins of all of a scene's histograms, and the room that they need.
func (s *scene) sharedBins(ctx context.Context) (stats.Bins, bounds) {
	const fewest, most = 8, 64
	axis := s.frame.X
	span, whole := emptyRange, !axis.Log
	var values, asked int
	for _, l := range layersOf[*histLayer](s.layers) {
		span = union(span, l.extent(ctx, axis.Log).Range)
		whole = whole && l.whole
		values = max(values, l.summary.Count)
		asked = cmp.Or(asked, l.asked)
	}
	if axis.Limits != nil {
		span = *axis.Limits
	} else if span.Min > span.Max {
		span = interval(1, 1)
	}
	whole = whole && max(-span.Min, span.Max) < stats.MaxWhole && math.Ceil(span.Min) <= span.Max
	bins := stats.Bins{Range: span, Count: 1, Log: axis.Log}
	switch {
	case whole:
		bins = stats.WholeBins(span, cmp.Or(asked, most))
	case span.Min == span.Max:
		half := math.Abs(span.Min) / 20
		bins.Range = widened(span, half, half)
	default:
		bins.Count = cmp.Or(asked, min(max(int(math.Sqrt(float64(values))), fewest), most))
	}
	room := bins.Range
	if span.Min == span.Max { // one bar, with space on each side
		room = widened(room, 2*(room.Max-room.Min), 2*(room.Max-room.Min))
	}
	return bins, bounds{Range: room, whole: whole}
}

func (l *histLayer) bounds(ctx context.Context, s *scene) (x, y bounds) {
	l.bins, x = s.sharedBins(ctx)
	width := (l.bins.Max - l.bins.Min) / float64(l.bins.Count)
	if x.whole && width > 1 && l == layersOf[*histLayer](s.layers)[0] {
		s.say("each bin spans " + render.Count(int(width), "whole number"))
	}
	l.counts, _ = stats.Histogram(ctx, l.values, l.bins) // it fails only if ctx ends
	y = bounds{Range: stats.Range{Max: float64(max(slices.Max(l.counts), 1))}, whole: true, flushLow: true}
	if s.frame.Y.Log {
		y.Min = 0.7 // so that a count of one has a bar
	}
	return x, y
}

func (l *histLayer) addTo(_ context.Context, s *scene) {
	m := barsMark{color: faded(s.nextStyle(l.name, false).color, 0.9)}
	if len(s.layers) > 1 {
		m.color = faded(m.color, 0.55)
	}
	uncounted := l.summary.Count
	for i, count := range l.counts {
		if count == 0 {
			continue
		}
		uncounted -= count
		top := s.y.place(float64(count))
		if top != clamped(top) {
			s.cutBars++
		}
		if top >= 0 {
			left, right := s.x.place(l.bins.Edge(i)), s.x.place(l.bins.Edge(i+1))
			m.bars = append(m.bars, bar{clamped(left), clamped(right), clamped(top)})
		}
	}
	if s.x.log && l.positive != nil {
		s.nonPositive += l.positive.others
		uncounted -= l.positive.others
	}
	if least, most := render.Ends(l.summary); len(s.layers) == 1 && least == most {
		s.remark(l.summary.Count, "value", "equal to "+least)
	}
	s.faults += l.summary.Faults()
	s.outside += uncounted
	s.marks = append(s.marks, m)
}

type bar struct {
	left, right, top float64
}

type barsMark struct {
	bars  []bar
	color color.NRGBA
}

func (m barsMark) paint(c canvas) {
	const shortest = 1.2 // one outlier among millions still shows
	var outline vg.Path
	for _, b := range m.bars {
		left, right := c.X(b.left), c.X(b.right)
		if right-left > 4 {
			left, right = left+0.4, right-0.4
		}
		box := vg.Rectangle{Min: pt(left, c.Min.Y), Max: pt(max(right, left+0.5), max(c.Y(b.top), c.Min.Y+shortest))}
		outline = append(outline, box.Path()...)
	}
	c.SetColor(m.color)
	c.Fill(outline)
}

func (m barsMark) sketch(cells *cellCanvas) {
	blocks := []rune(" ▁▂▃▄▅▆▇█")
	scaled := func(place float64, size int) int { return int(math.Round(place * float64(size))) }
	for _, b := range m.bars {
		eighths := max(scaled(b.top, 8*cells.height), 1)
		first := min(scaled(b.left, cells.width), cells.width-1)
		for x := first; x < max(scaled(b.right, cells.width), first+1); x++ {
			for y := 0; 8*y < eighths; y++ {
				g, height := cells.at(x, cells.height-1-y), min(eighths-8*y, 8)
				below := slices.Index(blocks, g.symbol)
				switch {
				case height >= below:
					*g = glyph{symbol: blocks[height], front: m.color}
				case below == 8 && g.front != m.color: // another series shows above this one
					*g = glyph{symbol: blocks[height], front: m.color, back: g.front}
				}
			}
		}
	}
}
