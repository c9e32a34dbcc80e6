package picture

import (
	"context"
	"fmt"
	"image/color"
	"math"
	"slices"
	"strconv"

	"github.com/d2lang/dagro"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tfrepl/tfrepl/internal/abandon"
	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/internal/render/fold"
)

// diagram is a graph with a place for each box and a route for each arrow.
type diagram struct {
	margins
	boxes   []fold.Box
	arrows  []arrow
	outputs []fold.Link
	layout  dagro.LayoutOutput
}

// arrow leads to a box, or from an output to an empty node past the boxes.
type arrow struct {
	fold.Link
	to int
}

const (
	nameSize, detailSize = 9.5, 7.5
	nameWidth            = 44
)

func (g *Graph) compose(ctx context.Context) (drawing, error) {
	if g.diagram != nil {
		return g.diagram, nil
	}
	d := &diagram{margins: g.margins, boxes: g.Boxes, outputs: g.Outputs}
	d.chooseArrows()
	input := d.layoutInput()
	var err error
	d.layout, err = abandon.OnCancel(ctx, func() (layout dagro.LayoutOutput, err error) {
		err = dagro.LayoutTyped(&input, &layout)
		return layout, err
	})
	if err != nil {
		return nil, fmt.Errorf("laying out the graph: %w", err)
	}
	g.diagram = d
	return d, nil
}

// chooseArrows leaves the longest out of a thicket, which nobody could follow and which takes long to lay out.
func (d *diagram) chooseArrows() {
	for to, box := range d.boxes {
		for _, link := range box.Inputs {
			d.arrows = append(d.arrows, arrow{link, to})
		}
	}
	if most := 2*len(d.boxes) + 20; len(d.arrows) > most {
		length := func(a arrow) int { return max(a.to-a.From, a.From-a.to) }
		slices.SortStableFunc(d.arrows, func(a, b arrow) int { return length(a) - length(b) })
		d.notes = append(slices.Clone(d.notes), note{text: render.Count(len(d.arrows)-most, "long arrow") + " left out"})
		d.arrows = d.arrows[:most]
	}
	for i, output := range d.outputs {
		if output.Value != "" {
			d.arrows = append(d.arrows, arrow{output, len(d.boxes) + i})
		}
	}
}

func (a arrow) label() string {
	if a.Control {
		return ""
	}
	return caption(a.Value, nameWidth)
}

func (d *diagram) layoutInput() dagro.LayoutInput {
	input := dagro.DefaultLayoutInput()
	input.RankSep, input.NodeSep, input.EdgeSep, input.MarginX, input.MarginY = 26, 14, 8, 6, 6
	for i := range len(d.boxes) + len(d.outputs) {
		node := dagro.LayoutNode{ID: strconv.Itoa(i), Parent: -1, Width: 1, Height: 1}
		if i < len(d.boxes) {
			name, detail := boxName(d.boxes[i], nameWidth), boxDetail(d.boxes[i])
			node.Width, node.Height = max(textWidth(name, nameSize), textWidth(detail, detailSize), 24)+16, 19
			if detail != "" {
				node.Height += detailSize + 2
			}
		}
		input.Nodes = append(input.Nodes, node)
	}
	for _, a := range d.arrows {
		edge := dagro.NewLayoutEdge(a.From, a.to)
		if label := a.label(); label != "" {
			edge.Width, edge.Height, edge.LabelOffset = textWidth(label, detailSize), detailSize+2, 4
		}
		input.Edges = append(input.Edges, edge)
	}
	return input
}

// textWidth allows for wide characters, which the built-in font lacks but a browser draws.
func textWidth(text string, size vg.Length) float64 {
	wide := render.Width(text) - len([]rune(text))
	return float64(lettering(size, nil).Width(text) + vg.Length(max(wide, 0))*size/3)
}

func (d *diagram) size() vg.Point {
	width := max(d.layout.Width, textWidth(caption(d.title, titleWidth), 12)+8)
	for _, n := range d.notes {
		width = max(width, textWidth(n.text, textSize))
	}
	return vg.Point{X: vg.Length(width), Y: vg.Length(d.layout.Height) + d.height()}
}

func (d *diagram) paint(c draw.Canvas, ink color.Color) {
	c = d.paintAround(c, ink)
	at := func(x, y float64) vg.Point {
		return vg.Point{X: c.Center().X + vg.Length(x-d.layout.Width/2), Y: c.Max.Y - vg.Length(y)}
	}
	for i, a := range d.arrows {
		route := d.layout.Edges[i]
		var points []vg.Point
		for _, p := range straightened(route, d.layout.Nodes[a.From], d.layout.Nodes[a.to]) {
			points = append(points, at(p.X, p.Y))
		}
		paintArrow(c, points, a.Control, ink)
		if route.HasXY {
			c.FillText(lettering(detailSize, ink), at(route.X, route.Y), a.label())
		}
	}
	for i, box := range d.boxes {
		node := d.layout.Nodes[i]
		paintBox(c, box, vg.Rectangle{Min: at(node.X-node.Width/2, node.Y+node.Height/2), Max: at(node.X+node.Width/2, node.Y-node.Height/2)})
	}
}

// straightened makes a route run straight past its label, and meet its boxes at right angles.
// As laid out it aims at their centres, and so grazes wide ones.
func straightened(route dagro.EdgeLayout, from, to dagro.NodeLayout) (points []dagro.Point) {
	const inset, stem = 9, 4
	down := math.Copysign(1, to.Y-from.Y)
	for _, p := range route.Points[1 : len(route.Points)-1] {
		if reach := down * detailSize * 2 / 3; route.HasXY && p.Y == route.Y {
			points = append(points, dagro.Point{X: p.X, Y: p.Y - reach}, dagro.Point{X: p.X, Y: p.Y + reach})
		} else {
			points = append(points, p)
		}
	}
	if len(points) == 0 {
		return route.Points
	}
	port := func(box dagro.NodeLayout, near dagro.Point, side float64) (on, off dagro.Point) {
		reach := max(box.Width/2-inset, 0)
		on = dagro.Point{X: min(max(near.X, box.X-reach), box.X+reach), Y: box.Y + side*box.Height/2}
		return on, dagro.Point{X: on.X, Y: on.Y + side*stem}
	}
	start, afterStart := port(from, points[0], down)
	end, beforeEnd := port(to, points[len(points)-1], -down)
	beforeEnd.Y -= down * stem // room for the head
	return slices.Concat([]dagro.Point{start, afterStart}, points, []dagro.Point{beforeEnd, end})
}

// paintArrow rounds the corners of a route.
func paintArrow(c draw.Canvas, points []vg.Point, dashed bool, ink color.Color) {
	last := len(points) - 1
	var path vg.Path
	path.Move(points[0])
	for i := 1; i < last; i++ {
		path.Line(towards(points[i], points[i-1]))
		path.QuadTo(points[i], towards(points[i], points[i+1]))
	}
	path.Line(points[last])
	style := draw.LineStyle{Color: ink, Width: 0.8}
	if dashed {
		style.Dashes = []vg.Length{2, 2}
	}
	c.SetLineStyle(style)
	c.Stroke(path)

	back := points[last-1].Sub(points[last])
	barb := func(turn float64) vg.Point {
		sin, cos := math.Sincos(math.Atan2(float64(back.Y), float64(back.X)) + turn)
		return points[last].Add(vg.Point{X: vg.Length(5 * cos), Y: vg.Length(5 * sin)})
	}
	c.FillPolygon(ink, []vg.Point{points[last], barb(0.4), barb(-0.4)})
}

// towards is where the rounding of a corner ends, on the way to the next one.
func towards(corner, next vg.Point) vg.Point {
	const radius = 12
	way := next.Sub(corner)
	return corner.Add(way.Scale(min(0.5, radius/vg.Length(math.Hypot(float64(way.X), float64(way.Y))))))
}

// paintBox uses dark text on a pale fill, which reads the same on any ground.
func paintBox(c draw.Canvas, box fold.Box, where vg.Rectangle) {
	fill, edge, radius := rgb(0xe4effb), rgb(0x3b8bd9), vg.Length(4)
	switch {
	case box.Ops > 1:
		fill, edge = rgb(0xeee6f8), rgb(0xa56cd6)
	case box.Role == fold.Input:
		fill, edge, radius = rgb(0xe0f4e8), rgb(0x34a868), 9
	case box.Role == fold.Variable:
		fill, edge = rgb(0xfdeedd), rgb(0xf08c28)
	case box.Role == fold.Constant:
		fill, edge = rgb(0xf0f1f3), rgb(0xa0a6ae)
	}
	var outline vg.Path
	corners := []vg.Point{where.Min, {X: where.Max.X, Y: where.Min.Y}, where.Max, {X: where.Min.X, Y: where.Max.Y}}
	sides := []vg.Point{{Y: -radius}, {X: radius}, {Y: radius}, {X: -radius}, {Y: -radius}}
	outline.Move(corners[0].Sub(sides[0]))
	for i, corner := range corners {
		outline.Line(corner.Sub(sides[i]))
		outline.QuadTo(corner, corner.Add(sides[i+1]))
	}
	outline.Close()
	c.SetColor(fill)
	c.Fill(outline)
	c.SetLineStyle(draw.LineStyle{Color: edge, Width: 0.9})
	c.Stroke(outline)

	middle := (where.Min.X + where.Max.X) / 2
	c.FillText(lettering(nameSize, rgb(0x1c2026)), vg.Point{X: middle, Y: where.Max.Y - 9}, boxName(box, nameWidth))
	c.FillText(lettering(detailSize, rgb(0x565d66)), vg.Point{X: middle, Y: where.Min.Y + 8.5}, boxDetail(box))
}
