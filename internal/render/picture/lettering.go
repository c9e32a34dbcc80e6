package picture

import (
	"image/color"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tfrepl/tfrepl/internal/render"
)

// Sizes of text, in points.
const (
	titleSize, textSize, smallSize = 12, 9.5, 8.5
	lineSpacing                    = 1.2
	// columnWidth is about how wide a letter is, for its size.
	columnWidth = 0.55
)

// wrapped makes users' texts safe, and breaks each into about so many lines of a width.
// What is longer still is cut, but never so that two look alike.
func wrapped(texts []string, width, mostLines int) [][]string {
	const lineSeparator = "\u2028" // Labels would spell out a newline
	marked := make([]string, len(texts))
	for i, text := range texts {
		marked[i] = strings.ReplaceAll(text, "\n", lineSeparator)
	}
	blocks := make([][]string, len(texts))
	for i, label := range render.Labels(marked, width*mostLines) {
		for line := range strings.SplitSeq(label, lineSeparator) {
			blocks[i] = append(blocks[i], render.Break(line, width)...)
		}
	}
	return blocks
}

// wrappedOne is [wrapped] for a text by itself, which has no lines if it is empty.
func wrappedOne(text string, width, mostLines int) []string {
	if text == "" {
		return nil
	}
	return wrapped([]string{text}, width, mostLines)[0]
}

func columnsIn(width, size vg.Length) int { return max(int(width/size/columnWidth), 1) }

// block is lines of text that are set together.
type block struct {
	lines  []string
	size   vg.Length
	color  color.Color // nil for the canvas's ink
	turned bool        // to be read upwards
}

func lineOf(text string, size vg.Length) block { return block{lines: []string{text}, size: size} }

// extent is the room that the block takes on the canvas.
func (b block) extent() (extent vg.Point) {
	for _, line := range b.lines {
		extent.X = max(extent.X, typeset(line).width*b.size)
	}
	if extent.Y = vg.Length(len(b.lines)) * b.size * lineSpacing; b.turned {
		extent.X, extent.Y = extent.Y, extent.X
	}
	return extent
}

// anchor is a place on a block as it is read: across each line, and down all of them, from 0 to 1.
type anchor struct {
	across, down vg.Length
}

var (
	centre              = anchor{0.5, 0.5}
	leftSide, rightSide = anchor{0, 0.5}, anchor{1, 0.5}
	topSide, bottomSide = anchor{0.5, 0}, anchor{0.5, 1}
	topLeft             = anchor{0, 0}
)

// canvas takes shapes at once, and keeps text for the file's format to put on top.
type canvas struct {
	draw.Canvas
	ink     color.Color
	written *[]inscription
}

// inscription is a line of text in its place.
type inscription struct {
	setLine
	text   string
	size   vg.Length
	color  color.Color
	start  vg.Point // of its baseline
	turned bool
}

// place gives the point that lies some ems along and above the start of the baseline.
func (i inscription) place(ems vg.Point) vg.Point {
	if i.turned {
		ems = vg.Point{X: -ems.Y, Y: ems.X}
	}
	return i.start.Add(ems.Scale(i.size))
}

// write puts a block's anchor at a point.
func (c canvas) write(b block, from anchor, at vg.Point) {
	const baseline = 0.93 // ems below the top of a line
	if b.color == nil {
		b.color = c.ink
	}
	for n, text := range b.lines {
		if text == "" {
			continue
		}
		i := inscription{typeset(text), text, b.size, b.color, at, b.turned}
		above := (from.down*vg.Length(len(b.lines))-vg.Length(n))*lineSpacing - baseline
		i.start = i.place(vg.Point{X: -from.across * i.width, Y: above})
		*c.written = append(*c.written, i)
	}
}

// part is the canvas of a rectangle whose top left corner is some way right of and below c's.
func (c canvas) part(offset, size vg.Point) canvas {
	c.Min = vg.Point{X: c.Min.X + offset.X, Y: c.Max.Y - offset.Y - size.Y}
	c.Max = c.Min.Add(size)
	return c
}
