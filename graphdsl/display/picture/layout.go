package picture

import (
	"fmt"
	"image/color"
	"math"
	"slices"
	"strconv"

	"github.com/d2lang/dagro"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tfrepl/tfrepl/graphdsl/display/fold"
	"github.com/tfrepl/tfrepl/internal/lists"
)

// turned takes a point from the layout, which always runs downwards, to the page, or back.
func (d *diagram) turned(p vg.Point) vg.Point {
	if d.sideways {
		return pt(p.Y, p.X)
	}
	return p
}

func (d *diagram) onPage(x, y float64) vg.Point {
	return d.turned(pt(vg.Length(x), vg.Length(y)))
}

func (d *diagram) inLayout(size vg.Point) (width, height float64) {
	size = d.turned(size)
	return size.X.Points(), size.Y.Points()
}

func (d *diagram) size() vg.Point { return d.onPage(d.right-d.left, d.layout.Height) }

func (d *diagram) layOut() error {
	input := dagro.DefaultLayoutInput()
	input.RankSep, input.NodeSep, input.EdgeSep, input.MarginX, input.MarginY = 24, 14, 8, 4, 4
	d.frames, d.layout = nil, dagro.LayoutOutput{}
	for i, c := range d.cards {
		node := dagro.LayoutNode{ID: strconv.Itoa(i), Parent: -1}
		node.Width, node.Height = d.inLayout(c.draw().size)
		if c.repeat != nil && !c.isStack() {
			if !slices.Contains(d.frames, c.repeat) {
				d.frames = append(d.frames, c.repeat)
			}
			node.Parent = len(d.cards) + slices.Index(d.frames, c.repeat)
		}
		input.Nodes = append(input.Nodes, node)
	}
	for _, repeat := range d.frames {
		input.Nodes = append(input.Nodes, dagro.LayoutNode{ID: strconv.Itoa(len(input.Nodes)), Parent: -1})
		room, _ := d.inLayout(frameLabel(repeat, d.sideways).size)
		input.MarginX, input.RankSep = max(input.MarginX, room+textGap), 15 // frames add ranks between all others
	}
	for i, a := range d.arrows {
		edge := dagro.NewLayoutEdge(a.from, a.to)
		edge.Name, edge.HasName = strconv.Itoa(i), true
		if a.label.paint != nil {
			edge.Width, edge.Height = d.inLayout(a.label.size)
			edge.LabelOffset = 4
		}
		input.Edges = append(input.Edges, edge)
	}
	if err := dagro.LayoutTyped(&input, &d.layout); err != nil {
		return fmt.Errorf("laying out the graph: %w", err)
	}
	// The layout's own bounds leave out arrows that go around everything.
	d.left, d.right = 0, d.layout.Width
	for _, route := range d.layout.Edges {
		for _, p := range route.Points {
			d.left, d.right = min(d.left, p.X-textGap), max(d.right, p.X+textGap)
		}
	}
	return nil
}

// frameLabel runs along the side of its frame.
func frameLabel(repeat *fold.Repeat, sideways bool) drawing {
	return pen{size: titlePen.size, color: groupColor, turned: repeat.SideBySide && !sideways}.write(timesText(repeat))
}

func (d *diagram) paint(c canvas) {
	at := func(x, y float64) vg.Point {
		p := d.onPage(x-d.left, y)
		return pt(c.Min.X+p.X, c.Max.Y-p.Y)
	}
	for i, repeat := range d.frames {
		node, label := d.layout.Nodes[len(d.cards)+i], frameLabel(repeat, d.sideways)
		middle, half := at(node.X, node.Y), d.onPage(node.Width/2, node.Height/2)
		c.roundedBox(middle.Sub(half), middle.Add(half), 8, faded(groupColor, 0.08), groupColor)
		room, _ := d.inLayout(label.size)
		c.put(label, centre, at(node.X-node.Width/2-room/2-2, node.Y))
	}
	for i, a := range d.arrows {
		route := d.layout.Edges[i]
		_, length := d.inLayout(a.label.size)
		corners := straightened(route, length, d.layout.Nodes[a.from], d.layout.Nodes[a.to])
		points := lists.Map(corners, func(p dagro.Point) vg.Point { return at(p.X, p.Y) })
		paintArrow(c, points, a.dashed)
		if route.HasXY {
			c.put(a.label, centre, at(route.X, route.Y))
		}
	}
	for i, card := range d.cards {
		c.put(card.draw(), centre, at(d.layout.Nodes[i].X, d.layout.Nodes[i].Y))
	}
}

// straightened makes a route run straight past its label, and meet its boxes at right angles.
// As laid out it aims at their centres, and so grazes wide ones.
func straightened(route dagro.EdgeLayout, labelLength float64, from, to dagro.NodeLayout) (points []dagro.Point) {
	const inset, stem = 9, 4
	down := math.Copysign(1, to.Y-from.Y)
	for _, p := range route.Points[1 : len(route.Points)-1] {
		if reach := down * labelLength / 2; route.HasXY && p.Y == route.Y {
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

// rounded joins points with lines, whose corners have at most a radius.
func rounded(points []vg.Point, radius vg.Length) (path vg.Path) {
	towards := func(corner, next vg.Point) vg.Point {
		way := next.Sub(corner)
		return corner.Add(way.Scale(min(0.5, radius/vg.Length(math.Hypot(way.X.Points(), way.Y.Points())))))
	}
	last := len(points) - 1
	path.Move(points[0])
	for i := 1; i < last; i++ {
		path.Line(towards(points[i], points[i-1]))
		path.QuadTo(points[i], towards(points[i], points[i+1]))
	}
	path.Line(points[last])
	return path
}

func paintArrow(c canvas, points []vg.Point, dashed bool) {
	style := draw.LineStyle{Color: c.ink, Width: 0.8}
	if dashed {
		style.Dashes = []vg.Length{2, 2}
	}
	c.SetLineStyle(style)
	c.Stroke(rounded(points, 12))

	tip := points[len(points)-1]
	back := points[len(points)-2].Sub(tip)
	barb := func(turn float64) vg.Point {
		sin, cos := math.Sincos(math.Atan2(back.Y.Points(), back.X.Points()) + turn)
		return tip.Add(pt(vg.Length(cos), vg.Length(sin)).Scale(5))
	}
	c.FillPolygon(c.ink, []vg.Point{tip, barb(0.4), barb(-0.4)})
}

func (c canvas) roundedBox(from, to vg.Point, radius vg.Length, fill, edge color.Color) {
	start := pt(from.X+2*radius, from.Y)
	outline := rounded([]vg.Point{start, pt(to.X, from.Y), to, pt(from.X, to.Y), from, start}, radius)
	c.SetColor(fill)
	c.Fill(outline)
	c.SetLineStyle(draw.LineStyle{Color: edge, Width: 0.9})
	c.Stroke(outline)
}
