package picture

import (
	"cmp"
	"image/color"
	"strings"

	"gonum.org/v1/plot/vg"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/internal/lists"
)

// wrapped makes users' texts safe, and breaks each into about so many lines of a width.
// What is longer still is cut, but never so that two look alike.
func wrapped(texts []string, width, maxLines int) [][]string {
	const lineSeparator = "\u2028" // Labels would spell out a newline
	marked := lists.Map(texts, strings.NewReplacer("\n", lineSeparator).Replace)
	return lists.Map(render.Labels(marked, width*maxLines), func(label string) (lines []string) {
		for line := range strings.SplitSeq(label, lineSeparator) {
			lines = append(lines, render.Break(line, width)...)
		}
		return lines
	})
}

// wrappedTitle is [wrapped] for a text by itself, which has no lines if it is empty.
func wrappedTitle(text string, width int) []string {
	const maxLines = 4
	if text == "" {
		return nil
	}
	return wrapped([]string{text}, width, maxLines)[0]
}

// pen is a way to write.
type pen struct {
	size   vg.Length
	align  vg.Length   // of the lines of a text: 0 at their starts, 1 at their ends
	color  color.Color // nil for the canvas's ink
	turned bool        // to be read upwards
}

var (
	titlePen  = pen{size: 12, align: 0.5}
	textPen   = pen{size: 9.5, align: 0.5}
	smallPen  = pen{size: 8.5, align: 0.5}
	detailPen = pen{size: 7.5, align: 0.5}
)

const lineSpacing = 1.2

func (p pen) in(ink color.Color) pen {
	p.color = ink
	return p
}

// columnsIn is about how many letters fit a width.
func (p pen) columnsIn(width vg.Length) int {
	const letterWidth = 0.55
	return max(int(width/p.size/letterWidth), 1)
}

// write sets lines of safe text.
func (p pen) write(lines ...string) drawing {
	const baseline = 0.93 // ems below the top of a line
	set := lists.Map(lines, typeset)
	var widest vg.Length
	for _, line := range set {
		widest = max(widest, line.width)
	}
	if widest == 0 {
		return drawing{}
	}
	size := pt(widest, vg.Length(len(lines))*lineSpacing).Scale(p.size)
	if p.turned {
		size.X, size.Y = size.Y, size.X
	}
	return drawing{size, func(c canvas) {
		for n, line := range set {
			label := textLabel{line, p.in(cmp.Or(p.color, c.ink)), c.at(topLeft)}
			if p.turned {
				label.start = c.Min
			}
			label.start = label.place(pt(p.align*(widest-line.width), -vg.Length(n)*lineSpacing-baseline))
			*c.written = append(*c.written, label)
		}
	}}
}

// textLabel is a line of text in its place.
type textLabel struct {
	shapedLine
	pen
	start vg.Point // of its baseline
}

// place gives the point that lies some ems along and above the start of the baseline.
func (label textLabel) place(ems vg.Point) vg.Point {
	if label.turned {
		ems = pt(-ems.Y, ems.X)
	}
	return label.start.Add(ems.Scale(label.size))
}
