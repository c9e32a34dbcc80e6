package picture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// Frame is what surrounds the data of a chart.
type Frame struct {
	Title string
	X, Y  Axis
}

// MaxSeries is the most series that one chart holds.
const MaxSeries = 100

// Chart is layers of data on one pair of axes.
type Chart struct {
	kind   string
	frame  Frame
	layers []layer
	scene  *scene // once reduced
}

// layer is one series, or a heat map.
type layer interface {
	source() *data
	reach(ctx context.Context, frame Frame) (x, y reach, err error)
	// addTo puts marks in a scene that has its scales.
	addTo(ctx context.Context, s *scene) error
}

// data is the values that a layer shows.
type data struct {
	name     string
	values   *tensor.Tensor
	summary  stats.Summary
	positive *positives // once a logarithmic axis has asked
}

func (d *data) source() *data { return d }

func dataOf(ctx context.Context, name string, values *tensor.Tensor) (data, error) {
	if !stats.Applies(values.DType()) || values.DType().IsComplex() {
		return data{}, fmt.Errorf("cannot draw %s: it takes real numbers", values.Type())
	}
	summary, err := stats.Of(ctx, values)
	return data{name: name, values: values, summary: summary}, err
}

func newChart(kind string, frame Frame, layers []layer) (*Chart, error) {
	if len(layers) > MaxSeries {
		return nil, fmt.Errorf("cannot draw %d series in one chart: the limit is %d", len(layers), MaxSeries)
	}
	return &Chart{kind: kind, frame: frame, layers: layers}, errors.Join(frame.X.check("xlim"), frame.Y.check("ylim"))
}

// Overlay draws one chart on another, whose title and axes come first.
func Overlay(below, above *Chart) (*Chart, error) {
	a, b := below.frame, above.frame
	kind := below.kind
	if !strings.Contains(kind, above.kind) {
		kind += " + " + above.kind
	}
	layers := slices.Concat(below.layers, above.layers)
	frame := Frame{cmp.Or(a.Title, b.Title), a.X.or(b.X), a.Y.or(b.Y)}
	if slices.ContainsFunc(layers, isHeatmap) && (frame.X.Log || frame.Y.Log) {
		return nil, errors.New("a heatmap cannot have a logarithmic axis")
	}
	return newChart(kind, frame, layers)
}

func (c *Chart) String() string { return named(c.kind, c.frame.Title) }

// scene is a chart with its data reduced to as many marks as a screen can show.
type scene struct {
	margins
	frame    Frame
	x, y     scale
	marks    []mark
	keys     []key
	colors   *colorScale // for a bar beside the chart
	heat     *heatMark
	layers   int
	looksOut int // how many series have one
	// These count what is left out.
	faults, outside int
	unplaced        int // finite values that a logarithmic axis cannot show
	unnamed         int // series beyond the legend
}

// mark is something drawn at places from 0 to 1.
type mark interface {
	paint(c canvas)
	sketch(cells *cellCanvas)
}

// nextLook gives a series its look, and a key if it has a name.
func (s *scene) nextLook(name string, isLine bool) look {
	next := seriesLook(s.looksOut)
	switch s.looksOut++; {
	case name == "":
	case s.looksOut > distinctLooks:
		s.unnamed++
	default:
		s.keys = append(s.keys, key{name, next, isLine})
	}
	return next
}

// usualArea is the size of a chart's data, in points.
var usualArea = vg.Point{X: 400, Y: 230}

func (c *Chart) compose(ctx context.Context) (drawing, error) {
	if err := c.reduce(ctx); err != nil {
		return drawing{}, err
	}
	s, area := c.scene, usualArea
	if s.isMatrix() {
		area = s.heat.area()
	}
	return s.withNamesCounted(len(s.x.ticks(maxNames)), len(s.y.ticks(maxNames))).draw(area), nil
}

// isMatrix reports whether the axes are a heat map's rows and columns.
func (s *scene) isMatrix() bool { return s.heat != nil && s.y.downward }

// withNamesCounted gives a copy with notes of the names that are not written, if only some are.
func (s scene) withNamesCounted(columns, rows int) *scene {
	s.remark(len(s.y.names)-rows, "row name", "left out")
	s.remark(len(s.x.names)-columns, "column name", "left out")
	return &s
}

// reduce makes the scene, once.
func (c *Chart) reduce(ctx context.Context) error {
	if c.scene != nil {
		return nil
	}
	xs, ys := make([]reach, len(c.layers)), make([]reach, len(c.layers))
	for i, layer := range c.layers {
		var err error
		if xs[i], ys[i], err = layer.reach(ctx, c.frame); err != nil {
			return err
		}
	}
	s := &scene{frame: c.frame, x: scaleOf(c.frame.X, xs), y: scaleOf(c.frame.Y, ys), layers: len(c.layers)}
	for _, layer := range c.layers {
		if err := layer.addTo(ctx, s); err != nil {
			return err
		}
		if summary := layer.source().summary; summary.IsBlurred() {
			least, most := render.Ends(summary)
			s.say("values from " + least + " to " + most + " are too large to draw apart; subtract the first")
		}
	}
	s.title = c.frame.Title
	s.warn(s.faults, faultNoun, "left out")
	s.warn(s.unplaced, "value", "at or below zero left out of the logarithmic axis")
	s.remark(s.outside, "value", "beyond xlim or ylim")
	s.remark(s.unnamed, "more name", "left out of the legend, since colours repeat")
	c.scene = s
	return nil
}

func (c *Chart) lines(p render.Page) []string {
	if !p.Terminal {
		return c.description().Lines(p)
	}
	if err := c.reduce(p.Context()); err != nil {
		p.Fail(err)
		return nil
	}
	return c.scene.sketch(p)
}

// description stands for the chart where nothing can be drawn.
func (c *Chart) description() render.View {
	table := render.Table{Columns: []string{"series", "values", "min", "max", "mean", "NaN or Inf"}}
	for i, layer := range c.layers {
		d := layer.source()
		var faults any = 0
		if d.summary.Faults() > 0 {
			faults = render.Bad(fmt.Sprint(d.summary.Faults()))
		}
		least, most := render.Ends(d.summary)
		table.Rows = append(
			table.Rows,
			[]any{
				cmp.Or(d.name, fmt.Sprint(i)),
				d.values.Type(),
				render.Numeral(least),
				render.Numeral(most),
				d.summary.Mean,
				faults,
			},
		)
	}
	return render.Doc{Sections: []render.Section{{Title: c.String(), Body: table}}}
}
