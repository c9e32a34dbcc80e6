package picture

import (
	"cmp"
	"fmt"
	"image/color"
	"math"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// cellCanvas is a grid of characters. Each holds eight Braille dots, or two pixels in colour.
type cellCanvas struct {
	page          render.Page
	left          int // the column of the terminal at which it begins
	width, height int
	glyphs        []glyph
}

// glyph is one character. A colour that is not set is the terminal's own.
type glyph struct {
	symbol      rune
	front, back color.NRGBA
}

const (
	braille   = '⠀'
	upperHalf = '▀'
	lowerHalf = '▄'
)

func newCellCanvas(p render.Page, width, height int) *cellCanvas {
	return &cellCanvas{page: p, width: width, height: height, glyphs: make([]glyph, width*height)}
}

func (c *cellCanvas) at(x, y int) *glyph { return &c.glyphs[y*c.width+x] }

// dot sets one of 2 × 4 dots in a character; y counts from the top.
func (c *cellCanvas) dot(x, y int, ink color.NRGBA) {
	g := c.at(x/2, y/4)
	if g.symbol&^0xff != braille {
		g.symbol = braille
	}
	g.symbol |= [2][4]rune{{0x01, 0x02, 0x04, 0x40}, {0x08, 0x10, 0x20, 0x80}}[x%2][y%4]
	g.front = ink
}

func (c *cellCanvas) dotAt(p point, ink color.NRGBA) {
	c.dot(int(p.x*float64(2*c.width-1)+0.5), int((1-p.y)*float64(4*c.height-1)+0.5), ink)
}

// pixelRows is how many rows of pixels show.
func (c *cellCanvas) pixelRows() int {
	if c.page.Color {
		return 2 * c.height
	}
	return c.height
}

var shades = []rune(" ░▒▓█")

func shade(strength float64) rune {
	return shades[min(int(strength*float64(len(shades))), len(shades)-1)]
}

// pixel paints half a character. With no colours the whole is shaded by a strength from 0 to 1, or NaN.
func (c *cellCanvas) pixel(x, y int, ink color.NRGBA, strength float64) {
	switch g := c.at(x, y/2); {
	case !c.page.Color && (math.IsNaN(strength) || g.symbol == '!'):
		g.symbol = '!'
	case !c.page.Color:
		g.symbol = shade(strength)
	case y%2 == 0 && g.symbol == lowerHalf:
		*g = glyph{upperHalf, ink, g.front}
	case y%2 == 0:
		g.symbol, g.front = upperHalf, ink
	case g.symbol == upperHalf:
		g.back = ink
	default:
		g.symbol, g.front = lowerHalf, ink
	}
}

// row writes each run of characters in the same colours at once.
func (c *cellCanvas) row(y int) string {
	var row, run strings.Builder
	glyphs := c.glyphs[y*c.width:][:c.width]
	for x, g := range glyphs {
		run.WriteRune(cmp.Or(g.symbol, ' '))
		if x+1 < c.width && glyphs[x+1].front == g.front && glyphs[x+1].back == g.back {
			continue
		}
		row.WriteString(c.page.Paint(render.Ink(g.front, g.back), run.String()))
		run.Reset()
	}
	return row.String()
}

func (c *cellCanvas) rows() []string {
	rows := make([]string, c.height)
	for y := range rows {
		rows[y] = c.row(y)
	}
	return rows
}

// sketch draws the scene with characters.
func (s *scene) sketch(p render.Page) (lines []string) {
	const usualHeight, maxRows, maxNamedRows = 14, 20, 50
	height := usualHeight
	if s.y.names != nil {
		height = min(s.heat.rows, maxNamedRows)
	} else if s.isMatrix() {
		height = min(s.heat.rows, maxRows)
	}
	area, cells := s.sketchArea(p, height, 0)
	xAxis, columnsNamed := s.xAxisLines(cells.left, cells.width, p.Width)
	lines = slices.Concat(
		painted(p, render.Dim, wrappedTitle(s.frame.Y.Label, p.Width)),
		area,
		painted(p, render.Dim, xAxis),
		s.legendLines(p),
	)
	// The gradient needs no key where its values are written out, or where it cannot be seen.
	if s.colors != nil && (s.heat == nil || !s.heat.isWrittenOn(cells)) &&
		(p.Color || s.heat != nil && !s.heat.isBackdrop) {
		lines = append(lines, s.colors.forTerminal().barLine(p))
	}
	s = s.withNamesCounted(columnsNamed, len(s.y.ticks(height)))
	if rows := cells.pixelRows(); s.isMatrix() {
		s.remark(s.heat.rows-rows, "row", "skipped to fit")
		s.remark(s.heat.columns-cells.width, "column", "skipped to fit")
	}
	return s.around(p, lines)
}

func painted(p render.Page, style render.Style, lines []string) []string {
	for i, line := range lines {
		lines[i] = p.Paint(style, line)
	}
	return lines
}

// sketchArea draws the data, with the y axis in a gutter of at least some columns.
func (s *scene) sketchArea(p render.Page, height, gutter int) (lines []string, cells *cellCanvas) {
	const maxWidth = 90
	ticks := s.y.ticks(max(height/2, 3))
	if s.y.names != nil {
		ticks = s.y.ticks(height)
	}
	labels := make([]string, height)
	for i, label := range render.Labels(tickLabels(ticks), p.Width/2) {
		labels[min(int((1-ticks[i].place)*float64(height)), height-1)], gutter = label, max(gutter, render.Width(label))
	}
	width := min(p.Width-gutter-3, maxWidth)
	if s.isMatrix() && s.heat.columns <= width {
		cell := max(2, s.heat.textWidth())
		for _, name := range s.x.names {
			cell = max(cell, render.Width(name)+1)
		}
		width = s.heat.columns * min(cell, width/s.heat.columns)
	}
	cells = newCellCanvas(p, width, height)
	cells.left = gutter + 2
	for _, mark := range s.marks {
		mark.sketch(cells)
	}
	for _, label := range labels {
		edge := " │"
		if label != "" {
			edge = " ┤"
		}
		lines = append(lines, render.Beside(nil, gutter-render.Width(label), p.Paint(render.Dim, label+edge))...)
	}
	return render.Beside(lines, cells.left, cells.rows()...), cells
}

// xAxisLines also tells how many names of columns it gives. If those do not all fit along the
// axis, it numbers the columns and lists the names below.
func (s *scene) xAxisLines(indent, width, room int) (lines []string, named int) {
	along := func(ticks []tick) (lines []string, written int) {
		rule, labels := []rune(strings.Repeat("─", width)), []string{""}
		for i, label := range render.Labels(tickLabels(ticks), room/2) {
			x := min(int(ticks[i].place*float64(width)), width-1)
			if start := min(indent+x-render.Width(label)/2, room-render.Width(label)); start > render.Width(labels[0]) {
				rule[x], labels, written = '┬', render.Beside(labels, start, label), written+1
			}
		}
		return append(render.Beside(nil, indent-1, "└"+string(rule)), labels...), written
	}
	numbered := s.x
	numbered.names = nil
	if lines, named = along(s.x.ticks(maxNames)); s.x.names == nil || named < len(s.x.names) {
		lines, _ = along(numbered.ticks(max(width/9, 5)))
		named = min(len(s.x.names), maxNames)
		items := render.Labels(s.x.names[:named], room-len("99=, "))
		for i, item := range items {
			items[i] = fmt.Sprint(i, "=", item)
		}
		if named > 0 {
			lines = append(lines, render.Break(strings.Join(items, ", "), room)...)
		}
	}
	for _, line := range wrappedTitle(s.frame.X.Label, room-indent) {
		lines = append(lines, render.Beside(nil, indent+(width-render.Width(line))/2, line)...)
	}
	return lines, named
}

func (s *scene) legendLines(p render.Page) []string {
	if s.keys == nil {
		return nil
	}
	entries := render.Labels(keyNames(s.keys), p.Width-4)
	for i, name := range entries {
		entries[i] = "  " + p.Paint(render.Ink(s.keys[i].color, color.NRGBA{}), "●") + " " + name
	}
	return render.Fill(entries, p.Width)
}

func (s colorScale) barLine(p render.Page) string {
	low, high := render.Ends(stats.Summary{Min: s.Min, Max: s.Max})
	steps := min(max(p.Width-len(low)-len(high)-4, 2), 20)
	bar := newCellCanvas(p, steps, 1)
	for x := range 2 * steps {
		strength := float64(x/2) / float64(steps-1)
		bar.pixel(x/2, x%2, s.at(strength), strength)
	}
	return "  " + p.Paint(render.Dim, low) + " " + bar.row(0) + " " + p.Paint(render.Dim, high)
}
