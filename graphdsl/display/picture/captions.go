package picture

import (
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/tensor"
)

// captions are the title above a picture and the notes below it.
type captions struct {
	title string
	notes []note
}

type note struct {
	text    string
	isFault bool
}

// add puts a note below. Copies of c will not have it.
func (c *captions) add(n note) { c.notes = append(slices.Clip(c.notes), n) }

func (c *captions) say(text string) { c.add(note{text: text}) }

// remark tells what became of some things, unless there are none.
func (c *captions) remark(count int, noun, outcome string) {
	if count > 0 {
		c.say(render.Count(count, noun) + " " + outcome)
	}
}

// warn is remark for what is probably a mistake.
func (c *captions) warn(count int, noun, outcome string) {
	if count > 0 {
		c.add(note{render.Count(count, noun) + " " + outcome, true})
	}
}

const faultNoun = "NaN or Inf value"

// noteMeans tells if a matrix or an image is shown with fewer rows or columns than it has.
func (c *captions) noteMeans(shape tensor.Shape, rows, columns int) {
	if shown := (tensor.Shape{min(rows, shape[0]), min(columns, shape[1])}); !shown.Equal(shape) {
		c.say(fmt.Sprintf("means of blocks: %v shown as %v", shape, shown))
	}
}

func named(kind, title string) string {
	const titleWidth = 200
	if title == "" {
		return kind
	}
	return kind + ": " + render.Label(title, titleWidth)
}

func (c captions) aroundLines(p render.Page, body []string) []string {
	lines := append(p.PaintAll(render.Strong, wrappedTitle(c.title, p.Width)), body...)
	for _, n := range c.notes {
		style := render.Dim
		if n.isFault {
			style = render.Fault
		}
		lines = append(lines, p.PaintAll(style, render.Break(n.text, p.Width))...)
	}
	return lines
}

func (c captions) aroundDrawing(body drawing) drawing {
	const narrowest, padding = 280, 4
	width := max(body.size.X, narrowest)
	parts := []drawing{titlePen.write(wrappedTitle(c.title, titlePen.columnsIn(width))...), body}
	for _, n := range c.notes {
		p := smallPen
		if n.isFault {
			p.color = rgb(0xe5405e)
		}
		parts = append(parts, p.write(render.Break(n.text, p.columnsIn(width))...))
	}
	return column(0, topSide, parts...).padded(padding, padding)
}
