package picture

import (
	"context"
	"math"
	"strings"

	"gonum.org/v1/plot/vg"

	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/internal/stats"
	"github.com/tfrepl/tfrepl/tensor"
)

// Curves follows some named numbers through the steps of a loop, in bounded memory.
// Each has a small chart of its own, since a loss and an accuracy share no scale.
type Curves struct {
	Steps  int // how many there will be, or 0 if that is not known
	curves []*curve
	byName map[string]*curve
}

// curve keeps the lowest and the highest of each stretch of values, so no spike is lost.
type curve struct {
	name           string
	stretches      []stretch
	stretchLen     int
	values, faults int
}

type stretch struct {
	low, high point // x is a step and y its value; NaN until there is a finite one
	fault     point // the last that is not finite, or else the zero point
}

const mostStretches = 256

// Add records a value.
func (c *Curves) Add(name string, step int, value float64) {
	one := c.byName[name]
	if one == nil {
		if c.byName == nil {
			c.byName = map[string]*curve{}
		}
		one = &curve{name: name, stretchLen: 1}
		c.byName[name], c.curves = one, append(c.curves, one)
	}
	one.add(point{float64(step), value})
}

func (c *curve) add(p point) {
	next := stretch{low: p, high: p}
	if !stats.IsFinite(p.y) {
		next, c.faults = stretch{lineBreak, lineBreak, p}, c.faults+1
	}
	if c.values == mostStretches*c.stretchLen {
		for i := range mostStretches / 2 {
			c.stretches[i] = c.stretches[2*i].with(c.stretches[2*i+1])
		}
		c.stretches, c.stretchLen = c.stretches[:mostStretches/2], 2*c.stretchLen
	}
	if last := len(c.stretches) - 1; c.values%c.stretchLen != 0 {
		c.stretches[last] = c.stretches[last].with(next)
	} else {
		c.stretches = append(c.stretches, next)
	}
	c.values++
}

func (s stretch) with(next stretch) stretch {
	if next.low.y < s.low.y || math.IsNaN(s.low.y) {
		s.low = next.low
	}
	if next.high.y > s.high.y || math.IsNaN(s.high.y) {
		s.high = next.high
	}
	if next.fault.y != 0 {
		s.fault = next.fault
	}
	return s
}

func (c *curve) scene(ctx context.Context, steps int) (*scene, error) {
	var xs, ys []float64
	for _, s := range c.stretches {
		if s.low.x > s.high.x {
			s.low, s.high = s.high, s.low
		}
		if s.low.isDrawn() {
			xs, ys = append(xs, s.low.x, s.high.x), append(ys, s.low.y, s.high.y)
		}
		if s.fault.y != 0 {
			xs, ys = append(xs, s.fault.x), append(ys, s.fault.y)
		}
	}
	var frame Frame
	if steps > 1 {
		frame.X.Limits = &stats.Range{Max: float64(steps)}
	}
	wholeSteps, err := tensor.Convert(tensor.Vector(xs...), tensor.Int64)
	if err != nil {
		return nil, err
	}
	chart, err := Plot(ctx, frame, []Series{{X: wholeSteps, Y: tensor.Vector(ys...)}})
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
