package picture

import (
	"image"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
)

const (
	tickLength = 3
	textGap    = 3
	// Names of rows, columns and series wrap at nameWidth, into about nameLines.
	nameWidth, nameLines = 44, 3
)

// ruler is the labels along one side of a chart.
type ruler struct {
	ticks  []tick
	labels []drawing
	widest vg.Point // the most room that a label takes, each way
}

// rulerOf spells all the names of a scale, or else at most some numbers, and wraps them at a width.
func rulerOf(s *scale, most int, p pen, width int) (r ruler) {
	if s.names != nil {
		most = maxNames
	}
	r.ticks = s.ticks(max(most, 2))
	for _, lines := range wrapped(tickLabels(r.ticks), width, nameWidth*nameLines/width) {
		r.labels = append(r.labels, p.write(lines...))
	}
	r.widest = largest(r.labels...)
	return r
}

// rulerAcross wraps the names of columns between words if that is enough, and otherwise turns them.
func rulerAcross(s *scale, length vg.Length) ruler {
	const spacing = 55
	room := min(textPen.columnsIn(length/vg.Length(max(len(s.names), 1))), nameWidth)
	isLong := func(word string) bool { return render.Width(word) > room }
	if slices.ContainsFunc(s.names, func(name string) bool {
		name = render.Label(name, nameWidth*nameLines)
		return len(render.Break(name, room)) > nameLines || slices.ContainsFunc(strings.Fields(name), isLong)
	}) {
		return rulerOf(s, 0, pen{size: textPen.size, align: 1, turned: true}, nameWidth)
	}
	if s.names == nil {
		room = nameWidth
	}
	return rulerOf(s, int(length/spacing), textPen, room)
}

func rulerUp(s *scale, length vg.Length) ruler {
	const spacing = 30
	return rulerOf(s, int(length/spacing), pen{size: textPen.size, align: 1}, nameWidth)
}

func (r ruler) across(length vg.Length) drawing {
	return drawing{vg.Point{X: length, Y: r.widest.Y}, func(c canvas) {
		for i, tick := range r.ticks {
			c.put(r.labels[i], topSide, vg.Point{X: c.X(tick.place), Y: c.Max.Y})
		}
	}}
}

func (r ruler) up(length vg.Length, side anchor) drawing {
	return drawing{vg.Point{X: r.widest.X, Y: length}, func(c canvas) {
		for i, tick := range r.ticks {
			c.put(r.labels[i], side, vg.Point{X: c.at(side).X, Y: c.Y(tick.place)})
		}
	}}
}

// draw gives the scene about an area for its data, which grows until no names overlap.
func (s *scene) draw(area vg.Point) drawing {
	const shortestTitle, gap, keyGap = 24, tickLength + textGap, 4
	x, y := rulerAcross(&s.x, area.X), rulerUp(&s.y, area.Y)
	if s.x.names != nil {
		area.X = max(area.X, (x.widest.X+2)*vg.Length(len(x.ticks)))
	}
	if s.y.names != nil {
		area.Y = max(area.Y, (y.widest.Y+1)*vg.Length(len(y.ticks)))
	}
	upwards := textPen
	upwards.turned = true
	xTitle := textPen.write(wrappedTitle(s.frame.X.Label, max(textPen.columnsIn(area.X), shortestTitle))...)
	yTitle := upwards.write(wrappedTitle(s.frame.Y.Label, max(textPen.columnsIn(area.Y), shortestTitle))...)
	area = vg.Point{X: max(area.X, xTitle.size.X), Y: max(area.Y, yTitle.size.Y)}

	middle := column(
		gap,
		topSide,
		drawing{area, func(c canvas) { s.paintArea(c, x.ticks, y.ticks) }},
		x.across(area.X),
		xTitle,
	)
	left := row(textGap, yTitle.atLeast(vg.Point{Y: area.Y}, centre), y.up(area.Y, rightSide))
	right := legendOf(s.keys, middle.size.Y)
	if s.colors != nil {
		right = row(gap+keyGap, s.colors.bar(area.Y), right)
	}
	overhang := vg.Point{X: x.widest.X/2 - gap} // of a label at either end
	return s.margins.frame(
		row(
			gap,
			left.atLeast(overhang, topRight),
			middle,
			right.padded(keyGap, 0).atLeast(overhang, topLeft),
		).padded(
			0,
			gap,
		),
	)
}

func (s *scene) paintArea(c canvas, across, up []tick) {
	rule, edge := draw.LineStyle{Color: faded(rgb(0x808080), 0.2), Width: 0.5}, draw.LineStyle{Color: c.ink, Width: 0.5}
	for _, tick := range across {
		at := c.X(tick.place)
		c.StrokeLine2(rule, at, c.Min.Y, at, c.Max.Y)
		c.StrokeLine2(edge, at, c.Min.Y, at, c.Min.Y-tickLength)
	}
	for _, tick := range up {
		at := c.Y(tick.place)
		c.StrokeLine2(rule, c.Min.X, at, c.Max.X, at)
		c.StrokeLine2(edge, c.Min.X, at, c.Min.X-tickLength, at)
	}
	for _, mark := range s.marks {
		mark.paint(c)
	}
	c.StrokeLines(edge, []vg.Point{c.at(topLeft), c.Min, {X: c.Max.X, Y: c.Min.Y}})
}

// key is an entry of the legend.
type key struct {
	name string
	look
	isLine bool
}

func keyNames(keys []key) []string {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = key.name
	}
	return names
}

func (k key) sample() drawing {
	return drawing{vg.Point{X: 20, Y: textPen.size * lineSpacing}, func(c canvas) {
		if k.isLine {
			c.StrokeLines(
				draw.LineStyle{Color: k.color, Width: 2, Dashes: k.dashes},
				[]vg.Point{c.at(leftSide), c.at(rightSide)},
			)
		} else {
			c.DrawGlyphNoClip(draw.GlyphStyle{Color: k.color, Radius: 3.5, Shape: k.shape}, c.at(anchor{0.75, 0.5}))
		}
	}}
}

// legendOf sets keys in a column of about a height, or in two.
func legendOf(keys []key, height vg.Length) drawing {
	const gap = 2
	entries := make([]drawing, len(keys))
	for i, lines := range wrapped(keyNames(keys), nameWidth, nameLines) {
		entries[i] = row(textGap, keys[i].sample(), pen{size: textPen.size}.write(lines...))
	}
	if legend := column(gap, topLeft, entries...); legend.size.Y <= height*5/4 {
		return legend
	}
	half := (len(entries) + 1) / 2
	return row(2*textGap, column(gap, topLeft, entries[:half]...), column(gap, topLeft, entries[half:]...))
}

// bar is the key to a gradient.
func (s colorScale) bar(height vg.Length) drawing {
	const steps, width = 128, 9
	strip := image.NewNRGBA(image.Rect(0, 0, 1, steps))
	for y := range steps {
		strip.SetNRGBA(0, y, s.at(1-float64(y)/(steps-1)))
	}
	colors := drawing{vg.Point{X: width, Y: height}, func(c canvas) { c.DrawImage(c.Rectangle, strip) }}
	return row(textGap, colors, rulerUp(&scale{span: s.Range}, max(height, 150)).up(height, leftSide))
}
