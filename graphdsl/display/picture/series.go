package picture

import (
	"context"
	"fmt"
	"math"

	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// Series is named values, one for each element of X; with no X they are numbered from 0.
type Series struct {
	Name string
	X, Y *tensor.Tensor
}

// chartOf makes a layer of each series.
func chartOf(ctx context.Context, kind string, frame Frame, all []Series, layerOf func(pairs) layer) (*Chart, error) {
	var layers []layer
	for _, series := range all {
		p, err := pairsOf(ctx, series)
		if err != nil {
			return nil, err
		}
		layers = append(layers, layerOf(p))
	}
	return newChart(kind, frame, layers...)
}

// point is a place on a chart.
type point struct {
	x, y float64
}

func (p point) isDrawn() bool { return !math.IsNaN(p.x + p.y) }

func (p point) isInside() bool { return p.x >= 0 && p.x <= 1 && p.y >= 0 && p.y <= 1 }

// pairs is the data of a line or of a scatter plot.
type pairs struct {
	data
	x *data // nil to count from 0
}

func pairsOf(ctx context.Context, series Series) (pairs, error) {
	y, err := dataOf(ctx, series.Name, series.Y)
	if err != nil || series.X == nil {
		return pairs{data: y}, err
	}
	if series.X.Len() != series.Y.Len() {
		return pairs{}, fmt.Errorf("cannot pair %d values of x with %d of y", series.X.Len(), series.Y.Len())
	}
	x, err := dataOf(ctx, "", series.X)
	return pairs{y, &x}, err
}

func (p *pairs) bounds(ctx context.Context, s *scene) (x, y bounds) {
	x = bounds{Range: stats.Range{Max: float64(p.values.Len() - 1)}, whole: true}
	if p.x != nil {
		x = p.x.extent(ctx, s.frame.X.Log)
	} else if s.frame.X.Log {
		x.Min = 1
	}
	return x, p.extent(ctx, s.frame.Y.Log)
}

// positives is what a logarithmic axis needs to know of some values.
type positives struct {
	lowest float64
	others int // finite values at or below zero
}

// extent spans the values that an axis can show.
func (d *data) extent(ctx context.Context, log bool) bounds {
	b := bounds{Range: d.summary.Range(), whole: !d.values.DType().IsFloat()}
	if !log || !(b.Min <= 0) {
		return b
	}
	if d.positive == nil {
		found := positives{lowest: math.Inf(1)}
		for _, chunk := range d.values.Floats(0, d.values.Len()) {
			for _, v := range chunk {
				if v > 0 {
					found.lowest = min(found.lowest, v)
				} else if stats.IsFinite(v) {
					found.others++
				}
			}
			if ctx.Err() != nil {
				return b
			}
		}
		d.positive = &found
	}
	b.Min = d.positive.lowest
	return b
}

// eachChunk hands visit the places of the points, in order, and counts those that will not show.
func (p *pairs) eachChunk(ctx context.Context, s *scene, visit func(offset int, points []point)) {
	var points []point
	var xs []float64
	for offset, ys := range p.values.Floats(0, p.values.Len()) {
		if ctx.Err() != nil {
			break
		}
		points, xs = points[:0], xs[:0]
		if p.x == nil {
			for i := range ys {
				xs = append(xs, float64(offset+i))
			}
		} else {
			for _, chunk := range p.x.values.Floats(offset, offset+len(ys)) {
				xs = append(xs, chunk...)
			}
		}
		for i, y := range ys {
			at := s.place(xs[i], y)
			switch {
			case at.isInside():
			case at.isDrawn():
				s.outside++
			case stats.IsFinite(xs[i]) && stats.IsFinite(y):
				s.nonPositive++
			default:
				s.faults++
			}
			points = append(points, at)
		}
		visit(offset, points)
	}
}

func (s *scene) place(x, y float64) point { return point{s.x.place(x), s.y.place(y)} }
