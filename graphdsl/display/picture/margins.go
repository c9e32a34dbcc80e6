package picture

import (
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/tensor"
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

// say adds a note, which copies of m will not have.
func (m *margins) say(text string) { m.notes = append(slices.Clip(m.notes), note{text: text}) }

// remark adds a note about a count of things, unless there is none.
func (m *margins) remark(count int, noun, fate string) {
	if count > 0 {
		m.say(render.Count(count, noun) + " " + fate)
	}
}

// tellOfMeans adds a note if a matrix or an image is shown with fewer rows or columns than it has.
func (m *margins) tellOfMeans(shape tensor.Shape, rows, columns int) {
	if rows < shape[0] || columns < shape[1] {
		m.say(
			fmt.Sprintf(
				"means of blocks: %v shown as %v",
				shape,
				tensor.Shape{min(rows, shape[0]), min(columns, shape[1])},
			),
		)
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
func (m margins) around(p render.Page, body []string) []string {
	lines := append(painted(p, render.Strong, wrappedTitle(m.title, p.Width)), body...)
	for _, n := range m.notes {
		style := render.Dim
		if n.isFault {
			style = render.Fault
		}
		lines = append(lines, painted(p, style, render.Break(n.text, p.Width))...)
	}
	return lines
}

// frame puts the title and the notes around a drawing.
func (m margins) frame(body drawing) drawing {
	const narrowest, padding = 280, 4
	width := max(body.size.X, narrowest)
	parts := []drawing{titlePen.write(wrappedTitle(m.title, titlePen.columnsIn(width))...), body}
	for _, n := range m.notes {
		p := smallPen
		if n.isFault {
			p.color = rgb(0xe5405e)
		}
		parts = append(parts, p.write(render.Break(n.text, p.columnsIn(width))...))
	}
	return column(0, topSide, parts...).padded(padding, padding)
}
