package picture

import (
	"cmp"
	"image/color"
	"math"
	"strings"

	"github.com/tfrepl/tfrepl/internal/render"
)

// cellCanvas is a grid of characters. Each holds eight Braille dots, or two pixels in colour.
type cellCanvas struct {
	page          render.Page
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
	return &cellCanvas{p, width, height, make([]glyph, width*height)}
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
		switch {
		case g.front.A == 0 && g.back.A == 0:
			row.WriteString(run.String())
		case g.back.A == 0:
			row.WriteString(c.page.Ink(run.String(), g.front, nil))
		default:
			row.WriteString(c.page.Ink(run.String(), g.front, g.back))
		}
		run.Reset()
	}
	return row.String()
}

// sketch draws the scene with characters.
func (s *scene) sketch(p render.Page) (lines []string) {
	const mostWidth, usualHeight = 90, 14
	height := usualHeight
	if s.heat != nil && s.y.downward {
		height = min(s.heat.rows, 20)
	}
	labels, gutter := make([]string, height), 0
	for _, tick := range s.y.ticks(max(height/2, 2)) {
		label := render.Label(tick.Label, p.Width/3)
		labels[min(int((1-tick.Value)*float64(height)), height-1)], gutter = label, max(gutter, render.Width(label))
	}
	width := min(p.Width-gutter-3, mostWidth)
	if s.heat != nil && s.y.downward && s.heat.columns <= width {
		cell := max(2, s.heat.textWidth())
		for _, name := range s.x.names {
			cell = max(cell, min(render.Width(name)+1, 8))
		}
		width = s.heat.columns * min(cell, width/s.heat.columns)
	}
	canvas := newCellCanvas(p, width, height)
	for _, mark := range s.marks {
		mark.sketch(canvas)
	}
	if s.frame.Y.Label != "" {
		lines = append(lines, p.Paint(render.Dim, caption(s.frame.Y.Label, p.Width)))
	}
	for y, label := range labels {
		edge := " │"
		if label != "" {
			edge = " ┤"
		}
		lines = append(lines, strings.TrimRight(spaces(gutter-render.Width(label))+p.Paint(render.Dim, label+edge)+canvas.row(y), " "))
	}
	for _, line := range s.xAxisLines(gutter+2, width, p.Width) {
		lines = append(lines, p.Paint(render.Dim, line))
	}
	lines = append(lines, s.legendLines(p)...)
	// The gradient needs no key where its values are written out, or where it cannot be seen.
	if s.colors != nil && (s.heat == nil || !s.heat.isWrittenOn(canvas)) && (p.Color || s.heat != nil && !s.heat.isBackdrop) {
		lines = append(lines, s.colors.forTerminal().barLine(p))
	}
	return lines
}

func (s *scene) xAxisLines(indent, width, room int) []string {
	rule, labels := []rune(strings.Repeat("─", width)), ""
	for _, tick := range s.x.ticks(max(width/9, 5)) {
		x := min(int(tick.Value*float64(width)), width-1)
		start := min(indent+x-render.Width(tick.Label)/2, room-render.Width(tick.Label))
		if start > render.Width(labels) {
			rule[x] = '┬'
			labels += spaces(start-render.Width(labels)) + tick.Label
		}
	}
	lines := []string{spaces(indent-1) + "└" + string(rule), labels}
	if label := caption(s.frame.X.Label, room-indent); s.frame.X.Label != "" {
		lines = append(lines, spaces(indent+(width-render.Width(label))/2)+label)
	}
	return lines
}

func (s *scene) legendLines(p render.Page) (lines []string) {
	used := p.Width
	for _, key := range s.keys {
		name := render.Label(key.name, p.Width-4)
		if used += render.Width(name) + 4; used > p.Width {
			lines, used = append(lines, ""), render.Width(name)+4
		}
		lines[len(lines)-1] += "  " + p.Ink("●", key.color, nil) + " " + name
	}
	return lines
}

func (s colorScale) barLine(p render.Page) string {
	low, high := render.Number(s.Min), render.Number(s.Max)
	steps := min(max(p.Width-len(low)-len(high)-4, 2), 20)
	bar := newCellCanvas(p, steps, 1)
	for x := range 2 * steps {
		strength := float64(x/2) / float64(steps-1)
		bar.pixel(x/2, x%2, s.at(strength), strength)
	}
	return "  " + p.Paint(render.Dim, low) + " " + bar.row(0) + " " + p.Paint(render.Dim, high)
}

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }
