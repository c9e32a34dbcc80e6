package picture

import (
	"fmt"
	"image/color"

	"gonum.org/v1/plot/vg"

	"github.com/tfrepl/tfrepl/graphdsl/display/fold"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
)

// card is a box as it is drawn: dark text on a pale fill, which reads the same on any ground.
// One with no name is only the end of an arrow.
type card struct {
	name, detail []string
	color        color.NRGBA
	isPort       bool // it holds inputs or outputs
	isGroup      bool
	repeat       *fold.Repeat
}

const cardWidth = 44 // letters

var inputColor, outputColor, groupColor = rgb(green), rgb(pink), rgb(purple)

func cardOf(box fold.Box) card {
	c := card{isGroup: isGroup(box), repeat: box.Repeat, color: rgb(slate)}
	name := boxName(box)
	if c.isStack() {
		name += "  " + timesText(box.Repeat)
	}
	width := cardWidth
	if len(name) > cardWidth { // it wraps anyway, and narrow cards keep a wide graph readable
		width = 28
	}
	c.name = render.Break(name, width)
	c.detail = render.Break(boxDetail(box), cardWidth+8)
	switch {
	case box.Role == fold.Input:
		c.color, c.isPort, c.detail = inputColor, true, nil
	case box.Role == fold.Variable:
		c.color = rgb(orange)
	case box.Role == fold.Constant:
	case len(box.Parts) > 1:
		c.color = groupColor
	case box.Layers == 0 || box.Parameters > 0:
		c.color = rgb(blue)
	default:
		c.color = rgb(teal)
	}
	return c
}

// listCard names several inputs or outputs.
func listCard(items []string, fill color.NRGBA, noun string) card {
	const maxItems = 100
	c := card{name: []string{render.Count(len(items), noun)}, color: fill, isPort: true, isGroup: true}
	c.detail = render.Labels(items[:min(len(items), maxItems)], longestName)
	if len(items) > maxItems {
		c.detail = append(c.detail, fmt.Sprint("and ", len(items)-maxItems, " more"))
	}
	return c
}

func (c card) isStack() bool { return c.repeat != nil && c.repeat.Boxes == 1 }

func (c card) draw() drawing {
	if c.name == nil {
		return drawing{size: pt(1, 1)}
	}
	face := column(0,
		topSide, textPen.in(rgb(0x1c2026)).write(c.name...), detailPen.in(rgb(0x4a5058)).write(c.detail...))
	face = face.atLeast(vg.Point{X: 24}, centre).padded(8, 4)
	var radius, behind vg.Length = 4, 0
	shift := pt(2.5, 2.5)
	if c.isPort {
		radius = 9
	}
	if c.isStack() {
		behind = 2
	}
	fill := mixed(c.color, white, 0.85)
	return drawing{face.size.Add(shift.Scale(behind)), func(on canvas) {
		for copies := behind; copies >= 0; copies-- {
			corner := on.Min.Add(shift.Scale(copies))
			on.roundedBox(corner, corner.Add(face.size), radius, fill, c.color)
		}
		on.put(face, anchor{}, on.Min)
	}}
}
