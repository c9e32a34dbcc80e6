package picture

import (
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// HeatOptions are the choices of a heat map beyond its frame.
type HeatOptions struct {
	Rows, Columns []string // names, or nil for indices
	// Extent, if set, is left, right, bottom and top on the axes. Row 0 is then at the bottom.
	Extent   []float64
	Min, Max float64 // the ends of the colour scale; NaN to fit the data
}

// Heatmap colours the cells of a matrix.
func Heatmap(ctx context.Context, frame Frame, matrix *tensor.Tensor, options HeatOptions) (*Chart, error) {
	if matrix.Rank() != 2 || matrix.Len() == 0 {
		return nil, fmt.Errorf("cannot draw %s as a heatmap: it takes a matrix that is not empty", matrix.Type())
	}
	for axis, names := range [][]string{options.Rows, options.Columns} {
		if noun, size := []string{"row", "column"}[axis], matrix.Shape()[axis]; names != nil && len(names) != size {
			return nil, fmt.Errorf("cannot give %s to %s", render.Count(len(names), "name"), render.Count(size, noun))
		}
	}
	if e := options.Extent; e != nil {
		if len(e) != 4 || !(e[0] < e[1] && e[2] < e[3]) || !stats.IsFinite(e[0]+e[1]+e[2]+e[3]) {
			return nil, errors.New(
				"extent must be [left, right, bottom, top], with left below right and bottom below top",
			)
		}
	}
	if options.Min >= options.Max || math.IsInf(options.Min, 0) || math.IsInf(options.Max, 0) {
		return nil, errors.New("vmin and vmax must be finite, and vmin below vmax")
	}
	d, err := dataOf(ctx, "", matrix)
	if err != nil {
		return nil, err
	}
	return newChart("heatmap", frame, []layer{&heatLayer{d, options}})
}

type heatLayer struct {
	data
	HeatOptions
}

func isHeatmap(l layer) bool {
	_, is := l.(*heatLayer)
	return is
}

func (l *heatLayer) sides() (x, y reach) {
	side := func(low, high float64, names []string) reach {
		return reach{
			Range:     stats.Range{Min: low, Max: high},
			whole:     l.Extent == nil,
			flushLow:  true,
			flushHigh: true,
			names:     names,
		}
	}
	if e := l.Extent; e != nil {
		return side(e[0], e[1], nil), side(e[2], e[3], nil)
	}
	shape := l.values.Shape()
	x, y = side(-0.5, float64(shape[1])-0.5, l.Columns), side(-0.5, float64(shape[0])-0.5, l.Rows)
	y.downward = true
	return x, y
}

func (l *heatLayer) reach(context.Context, Frame) (x, y reach, err error) {
	x, y = l.sides()
	return x, y, nil
}

func (l *heatLayer) addTo(ctx context.Context, s *scene) (err error) {
	const maxRows, maxColumns, maxWritten = 300, 500, 20
	shape := l.values.Shape()
	m := &heatMark{rows: min(shape[0], maxRows), columns: min(shape[1], maxColumns), isBackdrop: s.layers > 1}
	if m.cells, err = stats.Shrink(ctx, l.values, m.rows, m.columns); err != nil {
		return err
	}
	s.tellOfMeans(shape, m.rows, m.columns)
	s.warn(l.summary.Faults(), faultNoun, "in red")
	seen, err := stats.Of(ctx, tensor.Vector(m.cells...))
	if m.colors = l.colorScale(seen); m.isBackdrop {
		m.colors.gradient = backdrop
	}
	beyond := 0
	for _, v := range m.cells {
		if stats.IsFinite(v) && (v < m.colors.Min || v > m.colors.Max) {
			beyond++
		}
	}
	s.remark(beyond, "cell", "beyond vmin or vmax, in the colour of that end")
	if !m.isBackdrop && m.rows <= maxWritten && m.columns <= maxWritten {
		m.texts = cellTexts(l.values)
	}
	x, y := l.sides()
	m.from, m.to = point{s.x.place(x.Min), s.y.place(y.Min)}, point{s.x.place(x.Max), s.y.place(y.Max)}
	s.marks, s.heat, s.colors = append(s.marks, m), m, &m.colors
	return err
}

func (l *heatLayer) colorScale(seen stats.Summary) colorScale {
	r := seen.Range()
	if seen.Count == 0 {
		r = stats.Range{Min: 0, Max: 1}
	}
	if !math.IsNaN(l.Min) {
		r = stats.Range{Min: l.Min, Max: max(r.Max, l.Min)}
	}
	if !math.IsNaN(l.Max) {
		r = stats.Range{Min: min(r.Min, l.Max), Max: l.Max}
	}
	if scale := colorScaleOf(r); scale.Range == r || (math.IsNaN(l.Min) && math.IsNaN(l.Max)) {
		return scale
	}
	return colorScale{r, rising}
}

type heatMark struct {
	cells         []float64
	rows, columns int
	from, to      point // the outer corners of the first cell and of the last
	colors        colorScale
	isBackdrop    bool
	texts         []string // of the cells, if they are few
}

// cellTexts spells a matrix briefly, but so that values that differ look different.
func cellTexts(matrix *tensor.Tensor) []string {
	values, texts := make([]float64, matrix.Len()), make([]string, matrix.Len())
	for i := range values {
		values[i], texts[i] = matrix.Float(i), strings.TrimSuffix(render.Element(matrix, i), ".0")
	}
	if slices.ContainsFunc(values, func(v float64) bool { return v != math.Trunc(v) && !math.IsNaN(v) }) {
		return render.Rounded(values, matrix.DType(), 3)
	}
	return texts
}

// textRoom is what a cell needs for its value to be written in it.
func (m *heatMark) textRoom() vg.Point {
	return vg.Point{X: smallPen.write(m.texts...).size.X + 5, Y: smallPen.size + 5}
}

// area makes the cells about square, and large enough for their values if a page has the room.
func (m *heatMark) area() vg.Point {
	const largestCell, smallest, widest = 60, 70, 640
	rows, columns := vg.Length(m.rows), vg.Length(m.columns)
	side := min(usualArea.X/columns, usualArea.Y/rows, largestCell)
	area := vg.Point{X: max(side*columns, smallest), Y: max(side*rows, smallest)}
	if room := m.textRoom(); m.texts != nil && room.X*columns <= widest {
		return vg.Point{X: max(area.X, (room.X+0.1)*columns), Y: max(area.Y, (room.Y+0.1)*rows)}
	}
	return area
}

// valueAt gives the cell under a place.
func (m *heatMark) valueAt(p point) (v float64, inside bool) {
	across, down := (p.x-m.from.x)/(m.to.x-m.from.x), (p.y-m.from.y)/(m.to.y-m.from.y)
	if !(across >= 0 && across < 1 && down >= 0 && down < 1) {
		return 0, false
	}
	return m.cells[int(down*float64(m.rows))*m.columns+int(across*float64(m.columns))], true
}

func (m *heatMark) centre(cell int) point {
	across, down := (float64(cell%m.columns)+0.5)/float64(m.columns), (float64(cell/m.columns)+0.5)/float64(m.rows)
	return point{m.from.x + across*(m.to.x-m.from.x), m.from.y + down*(m.to.y-m.from.y)}
}

// sample gives the values under a grid of pixels that covers the chart, from the top row down.
// Faults are never stepped over, and where there is no cell the pixel is left out.
func (m *heatMark) sample(width, height int, set func(x, y int, v float64)) {
	for y := range height {
		for x := range width {
			if v, inside := m.valueAt(
				point{(float64(x) + 0.5) / float64(width), 1 - (float64(y)+0.5)/float64(height)},
			); inside {
				set(x, y, v)
			}
		}
	}
	for cell, v := range m.cells {
		if p := m.centre(cell); !stats.IsFinite(v) && p.isInside() {
			set(min(int(p.x*float64(width)), width-1), min(int((1-p.y)*float64(height)), height-1), v)
		}
	}
}

func (m *heatMark) paint(c canvas) {
	width, height := m.columns, m.rows
	if math.Abs((m.to.x-m.from.x)*(m.to.y-m.from.y)) != 1 { // the cells do not fill the chart exactly
		width, height = int(c.Size().X), int(c.Size().Y)
	}
	img := image.NewNRGBA(image.Rect(0, 0, width, height))
	m.sample(width, height, func(x, y int, v float64) { img.SetNRGBA(x, y, m.colors.color(v)) })
	c.DrawImage(c.Rectangle, img)
	m.ringFaults(c)
	if room := m.textRoom(); c.Size().X < room.X*vg.Length(m.columns) || c.Size().Y < room.Y*vg.Length(m.rows) {
		return
	}
	for i, text := range m.texts {
		c.put(smallPen.in(inkOn(m.colors.color(m.cells[i]))).write(text), centre, m.centre(i).on(c))
	}
}

// ringFaults points out the first faults, if their cells are too small to notice.
func (m *heatMark) ringFaults(c canvas) {
	const smallCell, maxRings = 6, 100
	if min(c.Size().X/vg.Length(m.columns), c.Size().Y/vg.Length(m.rows)) > smallCell {
		return
	}
	for cell, rings := 0, 0; cell < len(m.cells) && rings < maxRings; cell++ {
		if !stats.IsFinite(m.cells[cell]) {
			c.DrawGlyph(draw.GlyphStyle{Color: color.White, Radius: 4, Shape: draw.CircleGlyph{}}, m.centre(cell).on(c))
			c.DrawGlyph(
				draw.GlyphStyle{Color: render.FaultColor, Radius: 3, Shape: draw.CircleGlyph{}},
				m.centre(cell).on(c),
			)
			rings++
		}
	}
}

// textWidth is how many columns of a terminal a cell takes with its value written in it, or 0.
func (m *heatMark) textWidth() (width int) {
	for _, text := range m.texts {
		width = max(width, len(text)+2)
	}
	return width
}

func (m *heatMark) isWrittenOn(cells *cellCanvas) bool {
	return m.textWidth() > 0 && cells.width/m.columns >= m.textWidth() && cells.height == m.rows && m.from.y > m.to.y
}

func (m *heatMark) sketch(cells *cellCanvas) {
	if m.isWrittenOn(cells) {
		width := cells.width / m.columns
		for i, text := range m.texts {
			back := m.colors.color(m.cells[i])
			for x, symbol := range fmt.Sprintf("%*s ", width-1, text) {
				*cells.at(i%m.columns*width+x, i/m.columns) = glyph{symbol, inkOn(back), back}
			}
		}
		return
	}
	if m.isBackdrop && !cells.page.Color {
		return
	}
	m.sample(cells.width, 2*cells.height, func(x, y int, v float64) {
		if ink := m.colors.forTerminal().color(v); m.isBackdrop {
			cells.at(x, y/2).back = ink
		} else {
			cells.pixel(x, y, ink, m.colors.strength(v))
		}
	})
}
