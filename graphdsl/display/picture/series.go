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

func pairsOf(ctx context.Context, series Series) (p pairs, err error) {
	if p.data, err = dataOf(ctx, series.Name, series.Y); err != nil || series.X == nil {
		return p, err
	}
	if series.X.Len() != series.Y.Len() {
		return p, fmt.Errorf("cannot pair %d values of x with %d of y", series.X.Len(), series.Y.Len())
	}
	x, err := dataOf(ctx, "", series.X)
	p.x = &x
	return p, err
}

// chartOfPairs makes a layer of each series.
func chartOfPairs(
	ctx context.Context,
	kind string,
	frame Frame,
	series []Series,
	layerOf func(pairs) layer,
) (*Chart, error) {
	layers := make([]layer, len(series))
	for i, one := range series {
		p, err := pairsOf(ctx, one)
		if err != nil {
			return nil, err
		}
		layers[i] = layerOf(p)
	}
	return newChart(kind, frame, layers)
}

func (p *pairs) reach(ctx context.Context, frame Frame) (x, y reach, err error) {
	x = reach{Range: stats.Range{Max: float64(p.values.Len() - 1)}, whole: true}
	if p.x != nil {
		x = p.x.extent(ctx, frame.X.Log)
	} else if frame.X.Log {
		x.Min = 1
	}
	return x, p.extent(ctx, frame.Y.Log), ctx.Err()
}

// positives is what a logarithmic axis needs to know of some values.
type positives struct {
	lowest float64
	others int // finite values at or below zero
}

func (d *data) extent(ctx context.Context, log bool) reach {
	r := reach{Range: d.summary.Range(), whole: !d.values.DType().IsFloat()}
	if !log || !(r.Min <= 0) {
		return r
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
				return r
			}
		}
		d.positive = &found
	}
	r.Min = d.positive.lowest
	return r
}

// eachChunk hands visit the places of the points, in order, and counts those that will not show.
func (p *pairs) eachChunk(ctx context.Context, s *scene, visit func(offset int, points []point)) error {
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
			at := point{s.x.place(xs[i]), s.y.place(y)}
			switch {
			case at.isInside():
			case at.isDrawn():
				s.outside++
			case stats.IsFinite(xs[i]) && stats.IsFinite(y):
				s.unplaced++
			default:
				s.faults++
			}
			points = append(points, at)
		}
		visit(offset, points)
	}
	return ctx.Err()
}
