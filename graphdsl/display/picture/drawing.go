package picture

import (
	"image/color"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tfrepl/tfrepl/internal/lists"
)

func pt(x, y vg.Length) vg.Point { return vg.Point{X: x, Y: y} }

// drawing can be painted on any canvas of its size. The zero drawing is nothing, and takes no room.
type drawing struct {
	size  vg.Point
	paint func(c canvas)
}

// canvas takes shapes at once, and keeps text for the file's format to put on top.
type canvas struct {
	draw.Canvas
	ink     color.Color
	written *[]textLabel
}

// anchor is a place in a rectangle, from 0 to 1 each way.
type anchor struct {
	across, up vg.Length
}

var (
	centre              = anchor{0.5, 0.5}
	leftSide, rightSide = anchor{0, 0.5}, anchor{1, 0.5}
	topLeft, topSide    = anchor{0, 1}, anchor{0.5, 1}
	topRight            = anchor{1, 1}
)

func (a anchor) in(size vg.Point) vg.Point { return pt(a.across*size.X, a.up*size.Y) }

func (c canvas) at(a anchor) vg.Point { return c.Min.Add(a.in(c.Size())) }

// put paints a drawing with its anchor at a point.
func (c canvas) put(d drawing, a anchor, at vg.Point) {
	if d.paint != nil {
		c.Min = at.Sub(a.in(d.size))
		c.Max = c.Min.Add(d.size)
		d.paint(c)
	}
}

// atLeast gives a drawing the room of a size, if it has less, and keeps it at an anchor there.
func (d drawing) atLeast(size vg.Point, a anchor) drawing {
	return drawing{largest(d, drawing{size: size}), func(c canvas) { c.put(d, a, c.at(a)) }}
}

func (d drawing) padded(x, y vg.Length) drawing {
	return d.atLeast(d.size.Add(pt(2*x, 2*y)), centre)
}

// largest is the most room that any of some drawings takes, each way.
func largest(drawings ...drawing) (size vg.Point) {
	for _, d := range drawings {
		size = pt(max(size.X, d.size.X), max(size.Y, d.size.Y))
	}
	return size
}

// row sets drawings side by side, with their tops level.
func row(gap vg.Length, parts ...drawing) drawing { return inLine(vg.Point{X: 1}, gap, topLeft, parts) }

// column sets drawings one below another, lined up by an anchor on their tops.
func column(gap vg.Length, a anchor, parts ...drawing) drawing {
	return inLine(vg.Point{Y: -1}, gap, a, parts)
}

func inLine(direction vg.Point, gap vg.Length, a anchor, parts []drawing) drawing {
	parts = lists.Filter(parts, func(d drawing) bool { return d.paint != nil })
	if len(parts) == 0 {
		return drawing{}
	}
	offsets := make([]vg.Point, len(parts))
	var size, next vg.Point
	for i, part := range parts {
		size = pt(max(size.X, next.X+part.size.X), max(size.Y, part.size.Y-next.Y))
		offsets[i] = next
		next.X += direction.X * (part.size.X + gap)
		next.Y += direction.Y * (part.size.Y + gap)
	}
	return drawing{size, func(c canvas) {
		for i, part := range parts {
			c.put(part, a, c.at(a).Add(offsets[i]))
		}
	}}
}

// tiled sets drawings in rows, each centred at the top of an equal cell.
func tiled(tiles []drawing, perRow int) drawing {
	const gap = 6
	size := largest(tiles...)
	cells := lists.Map(tiles, func(tile drawing) drawing { return tile.atLeast(size, topSide) })
	var rows []drawing
	for some := range slices.Chunk(cells, perRow) {
		rows = append(rows, row(gap, some...))
	}
	return column(gap, topLeft, rows...).padded(0, gap/2)
}
