package picture

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// Curves follows some named numbers through the steps of a loop, in bounded memory.
// Each has a small chart of its own, since a loss and an accuracy share no scale.
// Its axis ends at the latest step, so that a loop that stops early still fills it.
type Curves struct {
	curves []*curve
}

// curve has a step and a value in each point. It is thinned as it grows.
type curve struct {
	name   string
	points []point
	faults int
}

// Add records a value.
func (c *Curves) Add(name string, step int, value float64) {
	at := slices.IndexFunc(c.curves, func(one *curve) bool { return one.name == name })
	if at < 0 {
		at = len(c.curves)
		c.curves = append(c.curves, &curve{name: name})
	}
	one := c.curves[at]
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
	xs := lists.Map(c.points, func(p point) int64 { return int64(p.x) })
	ys := lists.Map(c.points, func(p point) float64 { return p.y })
	chart, err := Plot(ctx, Frame{}, []Series{{X: tensor.Vector(xs...), Y: tensor.Vector(ys...)}})
	if err == nil {
		err = chart.reduce(ctx)
	}
	if err != nil {
		return nil, err
	}
	chart.scene.captions = captions{title: c.name} // its own count is of the faults that thinning has left
	chart.scene.warn(c.faults, faultNoun, "left out")
	return chart.scene, nil
}

// IsEmpty reports whether no name has the two values that make a curve.
func (c *Curves) IsEmpty() bool { return len(c.drawn()) == 0 }

func (c *Curves) drawn() []*curve {
	return lists.Filter(c.curves, func(one *curve) bool { return len(one.points) > 1 })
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
	names := lists.Map(c.drawn(), func(one *curve) string { return one.name })
	return named("curves", strings.Join(names, ", "))
}

func (c *Curves) compose(ctx context.Context) (drawing, error) {
	const most, perRow = 6, 3
	scenes, notes, err := c.scenes(ctx, most)
	tiles := lists.Map(scenes, func(s *scene) drawing { return s.draw(pt(180, 95)) })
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
