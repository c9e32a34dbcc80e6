package picture

import (
	"cmp"
	"fmt"
	"image"
	"image/color"
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/tensor"
)

// raster is a grid of coloured cells: a heat map, an image, or the strip that marks a line's faults.
type raster struct {
	cells         []swatch
	rows, columns int
	from, to      point    // the outer corners of the first cell and of the last
	texts         []string // of the cells, if they are few
	isBackdrop    bool
}

// A chart shows means of blocks of anything larger.
const maxRasterRows, maxRasterColumns = 300, 500

func cellBounds(low, high float64) bounds {
	return bounds{Range: interval(low, high), flushLow: true, flushHigh: true}
}

// matrixBounds makes axes of the indices of a matrix, with row 0 at the top.
func matrixBounds(shape tensor.Shape) (x, y bounds) {
	x, y = cellBounds(-0.5, float64(shape[1])-0.5), cellBounds(-0.5, float64(shape[0])-0.5)
	x.whole, y.whole, y.downward = true, true, true
	return x, y
}

// addRaster lays the raster of a matrix of some shape between bounds, and notes what is lost of it.
func (s *scene) addRaster(m *raster, shape tensor.Shape, x, y bounds) {
	m.from, m.to = s.place(x.Min, y.Min), s.place(x.Max, y.Max)
	s.marks = append(s.marks, m)
	s.cells = cmp.Or(s.cells, m)
	s.noteMeans(shape, m.rows, m.columns)
	outside := 0
	for cell := range m.cells {
		if !m.centre(cell).isInside() {
			outside++
		}
	}
	s.remark(outside, "cell", "beyond xlim or ylim")
}

// textRoom is what a cell needs for its value to be written in it.
func (m *raster) textRoom() vg.Point {
	return pt(smallPen.write(m.texts...).size.X+5, smallPen.size+5)
}

// area is the size of a scene's data. The cells of a matrix are about square, and large enough
// for their values if a page has the room.
func (s *scene) area() vg.Point {
	const largestCell, smallest, widest = 60, 70, 640
	if !s.isMatrix() {
		return usualArea
	}
	m := s.cells
	rows, columns := vg.Length(m.rows), vg.Length(m.columns)
	side := min(usualArea.X/columns, usualArea.Y/rows, largestCell)
	area := pt(max(side*columns, smallest), max(side*rows, smallest))
	if room := m.textRoom(); m.texts != nil && room.X*columns <= widest {
		return pt(max(area.X, (room.X+0.1)*columns), max(area.Y, (room.Y+0.1)*rows))
	}
	return area
}

func (m *raster) centre(cell int) point {
	across := (float64(cell%m.columns) + 0.5) / float64(m.columns)
	down := (float64(cell/m.columns) + 0.5) / float64(m.rows)
	return point{m.from.x + across*(m.to.x-m.from.x), m.from.y + down*(m.to.y-m.from.y)}
}

// sample gives the cells under a grid of pixels that covers the chart, from the top row down.
// Faults are never stepped over, and where there is no cell the pixel is left out.
func (m *raster) sample(width, height int, set func(x, y int, cell swatch)) {
	for y := range height {
		down := (1 - (float64(y)+0.5)/float64(height) - m.from.y) / (m.to.y - m.from.y)
		for x := range width {
			across := ((float64(x)+0.5)/float64(width) - m.from.x) / (m.to.x - m.from.x)
			if across >= 0 && across < 1 && down >= 0 && down < 1 {
				set(x, y, m.cells[int(down*float64(m.rows))*m.columns+int(across*float64(m.columns))])
			}
		}
	}
	for _, p := range m.faults() {
		set(min(int(p.x*float64(width)), width-1), min(int((1-p.y)*float64(height)), height-1), faultSwatch)
	}
}

// faults gives the centres of the cells in view that are NaN or Inf.
func (m *raster) faults() (centres []point) {
	for i, cell := range m.cells {
		if cell.isFault() && m.centre(i).isInside() {
			centres = append(centres, m.centre(i))
		}
	}
	return centres
}

func (m *raster) fillsChart() bool {
	return m.from == point{0, 1} && m.to == point{1, 0} || m.from == point{0, 0} && m.to == point{1, 1}
}

func (m *raster) paint(c canvas) {
	const smallCell, maxRings = 6, 100
	width, height := m.columns, m.rows
	if !m.fillsChart() {
		width, height = int(c.Size().X), int(c.Size().Y)
	}
	img := image.NewNRGBA(image.Rect(0, 0, width, height))
	m.sample(width, height, func(x, y int, cell swatch) { img.SetNRGBA(x, y, cell.color) })
	c.DrawImage(c.Rectangle, img)

	cellWidth, cellHeight := c.Size().X/vg.Length(m.columns), c.Size().Y/vg.Length(m.rows)
	if min(cellWidth, cellHeight) <= smallCell { // too small to notice, so the first faults get rings
		faults := m.faults()
		for _, p := range faults[:min(len(faults), maxRings)] {
			c.mark(p, white, 4, draw.CircleGlyph{})
			c.mark(p, render.FaultColor, 3, draw.CircleGlyph{})
		}
	}
	if room := m.textRoom(); cellWidth >= room.X && cellHeight >= room.Y {
		for i, text := range m.texts {
			c.put(smallPen.in(inkOn(m.cells[i].color)).write(text), centre, m.centre(i).on(c))
		}
	}
}

// textWidth is how many columns of a terminal a cell takes with its value written in it, or 0.
func (m *raster) textWidth() (width int) {
	for _, text := range m.texts {
		width = max(width, len(text)+2)
	}
	return width
}

// isWrittenOn reports whether a terminal has a row for each row of cells, and room for their values.
func (m *raster) isWrittenOn(cells *cellCanvas) bool {
	return m.texts != nil && cells.width/m.columns >= m.textWidth() && cells.height == m.rows && m.from.y > m.to.y
}

func (m *raster) sketch(cells *cellCanvas) {
	switch {
	case m.isWrittenOn(cells):
		width := cells.width / m.columns
		for i, text := range m.texts {
			back := m.cells[i].color
			for x, symbol := range fmt.Sprintf("%*s ", width-1, text) {
				*cells.at(i%m.columns*width+x, i/m.columns) = glyph{symbol, inkOn(back), back}
			}
		}
	case !m.isBackdrop:
		m.sample(cells.width, 2*cells.height, cells.pixel)
	case cells.page.Color: // shades of grey would drown the dots
		m.sample(cells.width, 2*cells.height, func(x, y int, cell swatch) {
			cells.pixel(x, y, darkBackdrop.swatch(cell.strength))
		})
	}
}

// swatch is the look of a value: a colour, and for where there are none a strength from 0 to 1.
type swatch struct {
	color    color.NRGBA
	strength float64
}

var faultSwatch = swatch{render.FaultColor, math.NaN()}

func (s swatch) isFault() bool { return math.IsNaN(s.strength) }
