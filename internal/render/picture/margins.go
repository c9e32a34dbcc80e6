package picture

import (
	"slices"

	"gonum.org/v1/plot/vg"

	"github.com/tfrepl/tfrepl/internal/render"
)

// margins are the title above a picture and the notes below it.
type margins struct {
	title string
	notes []note
}

// note is a remark under a picture.
type note struct {
	text    string
	isFault bool
}

// remark adds a note about a count of things, unless there is none.
func (m *margins) remark(count int, noun, fate string) {
	if count > 0 {
		m.notes = append(slices.Clip(m.notes), note{text: render.Count(count, noun) + " " + fate})
	}
}

// warn is remark for what is probably a mistake.
func (m *margins) warn(count int, noun, fate string) {
	if m.remark(count, noun, fate); count > 0 {
		m.notes[len(m.notes)-1].isFault = true
	}
}

const faultNoun = "NaN or Inf value"

func named(kind, title string) string {
	const titleWidth = 200
	if title == "" {
		return kind
	}
	return kind + ": " + render.Label(title, titleWidth)
}

// around puts the title and the notes around the lines of a terminal's picture.
func (m margins) around(p render.Page, body []string) (lines []string) {
	for _, line := range wrappedOne(m.title, p.Width, 4) {
		lines = append(lines, p.Paint(render.Strong, line))
	}
	lines = append(lines, body...)
	for _, n := range m.notes {
		style := render.Dim
		if n.isFault {
			style = render.Fault
		}
		for _, line := range render.Break(n.text, p.Width) {
			lines = append(lines, p.Paint(style, line))
		}
	}
	return lines
}

// frame puts the title and the notes around a drawing.
func (m margins) frame(body drawing) drawing {
	const narrowest, padding = 280, 4
	width := max(body.size.X, narrowest)
	blocks := []block{{lines: wrappedOne(m.title, columnsIn(width, titleSize), 4), size: titleSize}}
	for _, n := range m.notes {
		b := block{lines: render.Break(n.text, columnsIn(width, smallSize)), size: smallSize}
		if n.isFault {
			b.color = rgb(0xe5405e)
		}
		blocks = append(blocks, b)
	}
	size := body.size
	for _, b := range blocks {
		size = vg.Point{X: max(size.X, b.extent().X), Y: size.Y + b.extent().Y}
	}
	return drawing{size.Add(vg.Point{X: 2 * padding, Y: 2 * padding}), func(c canvas) {
		down := vg.Length(padding)
		for i, b := range blocks {
			c.write(b, topSide, vg.Point{X: c.Center().X, Y: c.Max.Y - down})
			if down += b.extent().Y; i == 0 {
				body.paint(c.part(vg.Point{X: (c.Size().X - body.size.X) / 2, Y: down}, body.size))
				down += body.size.Y
			}
		}
	}}
}

// tiled sets drawings in rows, each centred at the top of an equal cell.
func tiled(tiles []drawing, perRow int) drawing {
	const gap = 6
	var cell vg.Point
	for _, tile := range tiles {
		cell = vg.Point{X: max(cell.X, tile.size.X+gap), Y: max(cell.Y, tile.size.Y+gap)}
	}
	size := vg.Point{X: cell.X * vg.Length(min(perRow, len(tiles))), Y: cell.Y * vg.Length((len(tiles)+perRow-1)/perRow)}
	return drawing{size, func(c canvas) {
		for i, tile := range tiles {
			tile.paint(c.part(vg.Point{X: cell.X*vg.Length(i%perRow) + (cell.X-tile.size.X)/2, Y: cell.Y*vg.Length(i/perRow) + gap/2}, tile.size))
		}
	}}
}
