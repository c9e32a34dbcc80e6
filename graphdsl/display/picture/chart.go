package picture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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

// layer is one series, a heat map or an image. Layers of one kind in a chart share their
// bins and their colour scale, so that they can be compared. Their work stops short if ctx ends.
type layer interface {
	source() *data
	// bounds is the room that the layer needs, in a scene that has no scales yet.
	bounds(ctx context.Context, s *scene) (x, y bounds)
	// addTo puts marks in a scene that has its scales.
	addTo(ctx context.Context, s *scene)
}

// layersOf picks those of one kind.
func layersOf[L layer](layers []layer) (picked []L) {
	for _, l := range layers {
		if l, ok := l.(L); ok {
			picked = append(picked, l)
		}
	}
	return picked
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

func newChart(kind string, frame Frame, layers ...layer) (*Chart, error) {
	if len(layers) > MaxSeries {
		return nil, fmt.Errorf("cannot draw %d series in one chart: the limit is %d", len(layers), MaxSeries)
	}
	return &Chart{kind: kind, frame: frame, layers: layers}, errors.Join(frame.X.check("xlim"), frame.Y.check("ylim"))
}

// Overlay draws one chart on another, whose title and axes come first.
// An image always lies at the back, and heat maps next, since they would hide the rest.
func Overlay(below, above *Chart) (*Chart, error) {
	a, b := below.frame, above.frame
	frame := Frame{cmp.Or(a.Title, b.Title), a.X.or(b.X), a.Y.or(b.Y)}
	layers := slices.Concat(below.layers, above.layers)
	slices.SortStableFunc(layers, func(a, b layer) int { return depth(b) - depth(a) })
	if len(layersOf[*ImageGrid](layers)) > 1 {
		return nil, errors.New("one image would hide the other")
	}
	if len(layers) > 0 && depth(layers[0]) != inFront && (frame.X.Log || frame.Y.Log) {
		return nil, errors.New("a heatmap or an image cannot have a logarithmic axis")
	}
	kind := below.kind
	if !strings.Contains(kind, above.kind) {
		kind += " + " + above.kind
	}
	return newChart(kind, frame, layers...)
}

// The depths at which layers lie.
const (
	inFront = iota
	heatDepth
	imageDepth
)

func depth(l layer) int {
	switch l.(type) {
	case *ImageGrid:
		return imageDepth
	case *heatLayer:
		return heatDepth
	}
	return inFront
}

func (c *Chart) String() string { return named(c.kind, c.frame.Title) }

// scene is a chart with its data reduced to as many marks as a screen can show.
type scene struct {
	captions
	frame     Frame
	layers    []layer
	x, y      scale
	marks     []mark
	cells     *raster     // of the image, or else of the first heat map
	points    *pointsMark // of all scatter plots, mixed
	keys      []key
	colorBars map[string]colorScale // by what they colour
	styles    int                   // how many series have taken one

	// These count what is left out.
	faults, outside, cutBars int
	nonPositive              int // on a logarithmic axis
	unnamed                  int // series beyond the legend
}

// mark is something drawn at places from 0 to 1.
type mark interface {
	paint(c canvas)
	sketch(cells *cellCanvas)
}

// nextStyle gives a series its style, and a key in the legend if it has a name.
func (s *scene) nextStyle(name string, isLine bool) seriesStyle {
	style := nthStyle(s.styles)
	s.styles++
	switch {
	case name == "":
	case s.styles > distinctStyles:
		s.unnamed++
	default:
		s.keys = append(s.keys, key{name, style, isLine})
	}
	return style
}

// isMatrix reports whether the axes are the rows and columns of a heat map or an image.
func (s *scene) isMatrix() bool { return s.y.downward }

// noteMissingNames counts the names that the axes have and that are not written.
func (s *scene) noteMissingNames(columnsWritten, rowsWritten int) {
	s.remark(len(s.y.names)-rowsWritten, "row name", "left out")
	s.remark(len(s.x.names)-columnsWritten, "column name", "left out")
}

// reduce makes the scene, once.
func (c *Chart) reduce(ctx context.Context) error {
	if c.scene != nil {
		return nil
	}
	s := &scene{frame: c.frame, layers: c.layers, colorBars: map[string]colorScale{}}
	var xs, ys []bounds
	for _, layer := range c.layers {
		x, y := layer.bounds(ctx, s)
		xs, ys = append(xs, x), append(ys, y)
	}
	s.x, s.y = scaleOf(c.frame.X, xs), scaleOf(c.frame.Y, ys)
	for _, layer := range c.layers {
		if ctx.Err() != nil {
			break
		}
		layer.addTo(ctx, s)
		if summary := layer.source().summary; summary.IsBlurred() {
			least, most := render.Ends(summary)
			s.say("values from " + least + " to " + most + " are too large to draw apart; subtract the first")
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	s.title = c.frame.Title
	s.warn(s.faults, faultNoun, "left out")
	s.warn(s.nonPositive, "value", "at or below zero left out of the logarithmic axis")
	s.remark(s.outside, "value", "beyond xlim or ylim")
	s.remark(s.cutBars, "bar", "cut by ylim")
	s.remark(s.unnamed, "more name", "left out of the legend, since colours repeat")
	c.scene = s
	return nil
}

func (c *Chart) compose(ctx context.Context) (drawing, error) {
	if err := c.reduce(ctx); err != nil {
		return drawing{}, err
	}
	return c.scene.draw(c.scene.area()), nil
}

func (c *Chart) lines(p render.Page) []string {
	if !p.Terminal {
		return describe(c.String(), c.layers...).Lines(p)
	}
	if err := c.reduce(p.Context()); err != nil {
		p.Fail(err)
		return nil
	}
	return c.scene.sketch(p)
}

// describe stands for a picture where nothing can be drawn.
func describe(title string, layers ...layer) render.View {
	table := render.Table{Columns: []string{"series", "values", "min", "max", "mean", "NaN or Inf"}}
	for i, layer := range layers {
		d := layer.source()
		var faults any = 0
		if d.summary.Faults() > 0 {
			faults = render.Bad(fmt.Sprint(d.summary.Faults()))
		}
		name := cmp.Or(d.name, fmt.Sprint(i))
		least, most := render.Ends(d.summary)
		row := []any{name, d.values.Type(), render.Numeral(least), render.Numeral(most), d.summary.Mean, faults}
		table.Rows = append(table.Rows, row)
	}
	return render.Doc{Sections: []render.Section{{Title: title, Body: table}}}
}
