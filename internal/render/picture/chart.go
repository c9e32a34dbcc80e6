package picture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/internal/stats"
	"github.com/tfrepl/tfrepl/tensor"
)

// Frame is what surrounds the data of a chart.
type Frame struct {
	Title string
	X, Y  Axis
}

// MostSeries is the most series that one chart holds.
const MostSeries = 100

// Chart is layers of data on one pair of axes.
type Chart struct {
	kind   string
	frame  Frame
	layers []layer
	scene  *scene // once composed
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
	name    string
	values  *tensor.Tensor
	summary stats.Summary
}

func (d *data) source() *data { return d }

func dataOf(ctx context.Context, name string, values *tensor.Tensor) (data, error) {
	if !stats.Applies(values.DType()) || values.DType().IsComplex() {
		return data{}, fmt.Errorf("cannot draw %s: it takes real numbers", values.Type())
	}
	summary, err := stats.Of(ctx, values)
	return data{name, values, summary}, err
}

func newChart(kind string, frame Frame, layers []layer) (*Chart, error) {
	if len(layers) > MostSeries {
		return nil, fmt.Errorf("cannot draw %d series in one chart: the limit is %d", len(layers), MostSeries)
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

func named(kind, title string) string {
	if title == "" {
		return kind
	}
	return kind + ": " + caption(title, titleWidth)
}

// scene is a chart with its data reduced to as many marks as a screen can show.
type scene struct {
	margins
	frame     Frame
	x, y      scale
	marks     []mark
	keys      []key
	colors    *colorScale // for a bar beside the chart
	heat      *heatMark
	layers    int
	colorsOut int // how many series colours are taken
	faults    int
	unplaced  int // finite values that a logarithmic axis cannot show
}

// mark is something drawn at places from 0 to 1.
type mark interface {
	plot.Plotter
	sketch(canvas *cellCanvas)
}

// key is an entry of the legend.
type key struct {
	name  string
	color color.NRGBA
}

func (s *scene) nextColor(name string) color.NRGBA {
	const mostKeys, nameWidth = 20, 24
	c := seriesColor(s.colorsOut)
	if s.colorsOut++; name != "" && len(s.keys) < mostKeys {
		s.keys = append(s.keys, key{caption(name, nameWidth), c})
	}
	return c
}

func (c *Chart) compose(ctx context.Context) (drawing, error) {
	if c.scene != nil {
		return c.scene, nil
	}
	xs, ys := make([]reach, len(c.layers)), make([]reach, len(c.layers))
	for i, layer := range c.layers {
		var err error
		if xs[i], ys[i], err = layer.reach(ctx, c.frame); err != nil {
			return nil, err
		}
	}
	s := &scene{frame: c.frame, x: scaleOf(c.frame.X, xs), y: scaleOf(c.frame.Y, ys), layers: len(c.layers)}
	for _, layer := range c.layers {
		if err := layer.addTo(ctx, s); err != nil {
			return nil, err
		}
	}
	s.title, s.notes = c.frame.Title, append(s.notes, faultNote(s.faults, "left out")...)
	if s.unplaced > 0 {
		s.notes = append(s.notes, note{render.Count(s.unplaced, "value") + " at or below zero left out of the logarithmic axis", true})
	}
	c.scene = s
	return s, nil
}

func (c *Chart) lines(p render.Page) []string {
	if !p.Terminal {
		return c.description().Lines(p)
	}
	if _, err := c.compose(p.Context()); err != nil {
		p.Fail(err)
		return nil
	}
	return c.scene.around(p, c.scene.sketch(p))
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
		table.Rows = append(table.Rows, []any{cmp.Or(d.name, fmt.Sprint(i)), d.values.Type(), d.summary.Min, d.summary.Max, d.summary.Mean, faults})
	}
	return render.Doc{Sections: []render.Section{{Title: c.String(), Body: table}}}
}

const (
	chartWidth, chartHeight = 450, 270 // points
	colorBarWidth           = 56
	keyHeight               = 14
	textSize                = 9.5
)

func (s *scene) size() vg.Point {
	size := vg.Point{X: chartWidth + s.legendWidth(), Y: chartHeight + s.height()}
	if s.heat != nil && s.y.downward { // cells as near to square as is practical
		shape := vg.Length(s.heat.columns) / vg.Length(s.heat.rows)
		size.X -= chartWidth - min(max(chartHeight*shape+20, 180), chartWidth+100)
		size.Y -= chartHeight - min(max(chartWidth/shape+40, 110), chartHeight)
	}
	if s.colors != nil {
		size.X += colorBarWidth
	}
	return size
}

func (s *scene) legendWidth() (width vg.Length) {
	for _, key := range s.keys {
		width = max(width, lettering(textSize, nil).Width(key.name)+30)
	}
	return width
}

func (s *scene) paint(c draw.Canvas, ink color.Color) {
	c = draw.Crop(c, 4, -8-s.legendWidth(), 4, -6)
	if s.colors != nil {
		c.Max.X -= colorBarWidth
	}
	c = s.paintAround(c, ink)
	p := plot.New()
	p.BackgroundColor = nil
	styleAxis(&p.X, s.frame.X.Label, s.x.ticks(int(c.Size().X/50)), ink)
	styleAxis(&p.Y, s.frame.Y.Label, s.y.ticks(int(c.Size().Y/32)), ink)
	if slices.ContainsFunc(s.x.names, func(name string) bool { return vg.Length(5*len(name)*len(s.x.names)) > c.Size().X-60 }) {
		p.X.Tick.Label.Rotation, p.X.Tick.Label.XAlign, p.X.Tick.Label.YAlign = 0.6, draw.XRight, draw.YCenter
	}
	if s.heat == nil {
		rule := draw.LineStyle{Color: faded(rgb(0x808080), 0.2), Width: 0.5}
		p.Add(&plotter.Grid{Vertical: rule, Horizontal: rule})
	}
	for _, mark := range s.marks {
		p.Add(mark)
	}
	p.Draw(c)

	beside := p.DataCanvas(c)
	beside.Min.X = c.Max.X + 10
	if s.colors != nil {
		s.colors.paintBar(beside, ink)
		beside.Min.X += colorBarWidth
	}
	style := lettering(textSize, ink)
	style.XAlign = draw.XLeft
	for i, key := range s.keys {
		at := vg.Point{X: beside.Min.X + 4, Y: beside.Max.Y - keyHeight*(vg.Length(i)+0.5)}
		c.DrawGlyphNoClip(draw.GlyphStyle{Color: key.color, Radius: 3.5, Shape: draw.CircleGlyph{}}, at)
		c.FillText(style, at.Add(vg.Point{X: 8, Y: 1}), key.name)
	}
}

func styleAxis(a *plot.Axis, label string, ticks []plot.Tick, ink color.Color) {
	a.Min, a.Max, a.Padding = 0, 1, 0
	a.Color, a.Tick.Color, a.Tick.Length = ink, ink, 3
	a.Label.Text, a.Label.Padding = caption(label, titleWidth/2), 4
	a.Label.TextStyle.Font, a.Label.TextStyle.Color = lettering(textSize+1, ink).Font, ink
	a.Tick.Label.Font, a.Tick.Label.Color = lettering(textSize, ink).Font, ink
	a.Tick.Marker = plot.ConstantTicks(ticks)
}

// paintBar draws the scale at the left edge of c.
func (s colorScale) paintBar(c draw.Canvas, ink color.Color) {
	const steps, width = 128, 9
	strip := image.NewNRGBA(image.Rect(0, 0, 1, steps))
	for y := range steps {
		strip.SetNRGBA(0, y, faded(s.at(1-float64(y)/(steps-1)), s.opacity))
	}
	c.DrawImage(vg.Rectangle{Min: c.Min, Max: vg.Point{X: c.Min.X + width, Y: c.Max.Y}}, strip)
	style := lettering(textSize-1, ink)
	style.XAlign = draw.XLeft
	for _, tick := range (&scale{span: s.Range}).ticks(max(int(c.Size().Y/36), 3)) {
		c.FillText(style, vg.Point{X: c.Min.X + width + 4, Y: c.Y(tick.Value) + 1}, tick.Label)
	}
}
