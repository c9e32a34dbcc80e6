package picture

import (
	"context"
	"math"
	"strings"

	"gonum.org/v1/plot/vg"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// Curves follows some named numbers through the steps of a loop, in bounded memory.
// Each has a small chart of its own, since a loss and an accuracy share no scale.
// Its axis ends at the latest step, so that a loop that stops early still fills it.
type Curves struct {
	curves []*curve
	byName map[string]*curve
}

// curve has a step and a value in each point. It is thinned as it grows.
type curve struct {
	name           string
	points         []point
	values, faults int
}

// Add records a value.
func (c *Curves) Add(name string, step int, value float64) {
	one := c.byName[name]
	if one == nil {
		if c.byName == nil {
			c.byName = map[string]*curve{}
		}
		one = &curve{name: name}
		c.byName[name] = one
		c.curves = append(c.curves, one)
	}
	one.values++
	if !stats.IsFinite(value) {
		one.faults++
		value = math.NaN()
	}
	one.points = append(one.points, point{float64(step), value})
	if len(one.points) > exactPoints {
		one.thin()
	}
}

func (c *curve) thin() {
	const columns = 90
	c.points = thinned(c.points, c.points[len(c.points)-1].x+1, columns)
}

func (c *curve) scene(ctx context.Context) (*scene, error) {
	c.thin()
	xs, ys := make([]int64, len(c.points)), make([]float64, len(c.points))
	for i, p := range c.points {
		xs[i], ys[i] = int64(p.x), p.y
	}
	chart, err := Plot(ctx, Frame{}, []Series{{X: tensor.Vector(xs...), Y: tensor.Vector(ys...)}})
	if err == nil {
		err = chart.reduce(ctx)
	}
	if err != nil {
		return nil, err
	}
	chart.scene.captions = captions{title: c.name}
	chart.scene.warn(c.faults, faultNoun, "left out")
	return chart.scene, nil
}

// IsEmpty reports whether no name has the two values that make a curve.
func (c *Curves) IsEmpty() bool { return len(c.drawn()) == 0 }

func (c *Curves) drawn() (curves []*curve) {
	for _, one := range c.curves {
		if one.values > 1 {
			curves = append(curves, one)
		}
	}
	return curves
}

// scenes gives the first few, and a note of the others.
func (c *Curves) scenes(ctx context.Context, most int) (scenes []*scene, notes captions, err error) {
	curves := c.drawn()
	notes.remark(len(curves)-most, "more curve", "left out")
	for _, one := range curves[:min(most, len(curves))] {
		s, err := one.scene(ctx)
		if err != nil {
			return nil, notes, err
		}
		scenes = append(scenes, s)
	}
	return scenes, notes, nil
}

func (c *Curves) String() string {
	names := mapped(c.drawn(), func(one *curve) string { return one.name })
	return named("curves", strings.Join(names, ", "))
}

func (c *Curves) compose(ctx context.Context) (drawing, error) {
	const most, perRow = 6, 3
	scenes, notes, err := c.scenes(ctx, most)
	tiles := mapped(scenes, func(s *scene) drawing { return s.draw(vg.Point{X: 180, Y: 95}) })
	return notes.aroundDrawing(tiled(tiles, perRow)), err
}

// lines keeps within a small terminal, which could not redraw what has scrolled away.
func (c *Curves) lines(p render.Page) (lines []string) {
	const most, rows, gutter = 3, 12, 8
	if !p.Terminal {
		return []string{c.String()}
	}
	scenes, notes, err := c.scenes(p.Context(), most)
	p.Fail(err)
	for _, s := range scenes {
		area := s.sketchArea(p, min(rows/len(scenes), 7), gutter)
		lines = append(lines, s.aroundLines(p, area.lines)...)
	}
	return notes.aroundLines(p, lines)
}
