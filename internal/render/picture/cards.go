package picture

import (
	"fmt"
	"image/color"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/internal/render/fold"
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

const (
	detailSize = 7.5
	cardWidth  = 44 // letters
)

var (
	portColor   = rgb(0x34a868)
	outputColor = rgb(0xe07ab8)
	groupColor  = rgb(0xa56cd6)
)

func cardOf(box fold.Box, name []string, fullName string) card {
	c := card{name: name, isGroup: isGroup(box), repeat: box.Repeat, color: rgb(0x8a929c)}
	if detail := boxDetail(box, fullName); detail != "" {
		c.detail = render.Break(detail, cardWidth+8)
	}
	if c.isStack() {
		c.name = append(slices.Clone(name[:len(name)-1]), name[len(name)-1]+"  "+timesText(box.Repeat))
	}
	switch {
	case box.Role == fold.Input:
		c.color, c.isPort, c.detail = portColor, true, nil
	case box.Role == fold.Variable:
		c.color = rgb(0xf08c28)
	case box.Role == fold.Constant:
	case box.Parts > 1:
		c.color = groupColor
	case box.Layers == 0 || box.Parameters > 0:
		c.color = rgb(0x3b8bd9)
	default:
		c.color = rgb(0x1fb5c4)
	}
	return c
}

// listCard names several inputs or outputs.
func listCard(items []string, fill color.NRGBA, noun string) card {
	const mostItems = 100
	c := card{name: []string{render.Count(len(items), noun)}, color: fill, isPort: true, isGroup: true}
	if c.detail = render.Labels(items[:min(len(items), mostItems)], 2*cardWidth); len(items) > mostItems {
		c.detail = append(c.detail, fmt.Sprint("and ", len(items)-mostItems, " more"))
	}
	return c
}

func (c card) isStack() bool { return c.repeat != nil && c.repeat.Boxes == 1 }

func (c card) blocks() (name, detail block) {
	return block{lines: c.name, size: textSize, color: rgb(0x1c2026)}, block{lines: c.detail, size: detailSize, color: rgb(0x4a5058)}
}

func (c card) size() vg.Point {
	if c.name == nil {
		return vg.Point{X: 1, Y: 1}
	}
	name, detail := c.blocks()
	return c.shift(c.behind()).Add(vg.Point{X: max(name.extent().X, detail.extent().X, 24) + 16, Y: name.extent().Y + detail.extent().Y + 8})
}

// behind is how many copies show behind the card, each a shift further.
func (c card) behind() int {
	if c.isStack() {
		return 2
	}
	return 0
}

func (card) shift(copies int) vg.Point { return vg.Point{X: 2.5, Y: 2.5}.Scale(vg.Length(copies)) }

func (c card) paint(on canvas) {
	if c.name == nil {
		return
	}
	radius := vg.Length(4)
	if c.isPort {
		radius = 9
	}
	on.Max = on.Max.Sub(c.shift(c.behind()))
	for behind := c.behind(); behind >= 0; behind-- {
		shift := c.shift(behind)
		outline := roundedBox(vg.Rectangle{Min: on.Min.Add(shift), Max: on.Max.Add(shift)}, radius)
		on.SetColor(mixed(c.color, rgb(0xffffff), 0.85))
		on.Fill(outline)
		on.SetLineStyle(draw.LineStyle{Color: c.color, Width: 0.9})
		on.Stroke(outline)
	}
	name, detail := c.blocks()
	on.write(name, topSide, vg.Point{X: on.Center().X, Y: on.Max.Y - 4})
	on.write(detail, bottomSide, vg.Point{X: on.Center().X, Y: on.Min.Y + 4})
}
