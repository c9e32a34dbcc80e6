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
type Curves struct {
	Steps  int // how many there will be, or 0 if that is not known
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
		c.byName[name], c.curves = one, append(c.curves, one)
	}
	if one.values++; !stats.IsFinite(value) {
		one.faults, value = one.faults+1, math.NaN()
	}
	if one.points = append(one.points, point{float64(step), value}); len(one.points) > exactPoints {
		one.thin()
	}
}

func (c *curve) thin() {
	const columns = 90
	c.points = thinned(c.points, c.points[len(c.points)-1].x+1, columns)
}

func (c *curve) scene(ctx context.Context, steps int) (*scene, error) {
	c.thin()
	xs, ys := make([]int64, len(c.points)), make([]float64, len(c.points))
	for i, p := range c.points {
		xs[i], ys[i] = int64(p.x), p.y
	}
	var frame Frame
	if steps > 1 {
		frame.X.Limits = &stats.Range{Max: float64(steps)}
	}
	chart, err := Plot(ctx, frame, []Series{{X: tensor.Vector(xs...), Y: tensor.Vector(ys...)}})
	if err == nil {
		err = chart.reduce(ctx)
	}
	if err != nil {
		return nil, err
	}
	chart.scene.margins = margins{title: c.name}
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
func (c *Curves) scenes(ctx context.Context, most int) (scenes []*scene, m margins, err error) {
	curves := c.drawn()
	m.remark(len(curves)-most, "more curve", "left out")
	for _, one := range curves[:min(most, len(curves))] {
		s, err := one.scene(ctx, c.Steps)
		if err != nil {
			return nil, m, err
		}
		scenes = append(scenes, s)
	}
	return scenes, m, nil
}

func (c *Curves) String() string {
	var names []string
	for _, one := range c.drawn() {
		names = append(names, one.name)
	}
	return named("curves", strings.Join(names, ", "))
}

func (c *Curves) compose(ctx context.Context) (drawing, error) {
	const most, perRow = 6, 3
	scenes, m, err := c.scenes(ctx, most)
	tiles := make([]drawing, len(scenes))
	for i, s := range scenes {
		tiles[i] = s.draw(vg.Point{X: 180, Y: 95})
	}
	return m.frame(tiled(tiles, perRow)), err
}

// lines keeps within a small terminal, which could not redraw what has scrolled away.
func (c *Curves) lines(p render.Page) (lines []string) {
	const most, rows, gutter = 3, 12, 8
	if !p.Terminal {
		return []string{c.String()}
	}
	scenes, m, err := c.scenes(p.Context(), most)
	p.Fail(err)
	for _, s := range scenes {
		area, _ := s.sketchArea(p, min(rows/len(scenes), 7), gutter)
		lines = append(lines, s.around(p, area)...)
	}
	return m.around(p, lines)
}
