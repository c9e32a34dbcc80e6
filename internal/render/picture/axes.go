package picture

import (
	"image"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tfrepl/tfrepl/internal/render"
)

const (
	tickLength = 3
	textGap    = 3
	// Names of rows, columns and series wrap at nameWidth, into about nameLines.
	nameWidth, nameLines = 44, 3
)

// ruler is the text along one side of a chart.
type ruler struct {
	ticks  []tick
	labels []block
	widest vg.Point // the most room that a label takes, each way
	title  block
}

// rulerOf spells the ticks of a scale that is some points long, and wraps them at a width.
func rulerOf(s *scale, length, spacing vg.Length, width int, turned bool) (r ruler) {
	most := int(length / spacing)
	if s.names != nil {
		most = mostNames
	}
	r.ticks = s.ticks(max(most, 2))
	for _, lines := range wrapped(tickLabels(r.ticks), width, nameWidth*nameLines/width) {
		label := block{lines: lines, size: textSize, turned: turned}
		r.labels, r.widest = append(r.labels, label), vg.Point{X: max(r.widest.X, label.extent().X), Y: max(r.widest.Y, label.extent().Y)}
	}
	return r
}

// rulers also gives the size of the data's area, which grows until no names overlap.
// Those of columns wrap between words if that is enough, and otherwise turn.
func (s *scene) rulers(area vg.Point) (x, y ruler, grown vg.Point) {
	width, turned := nameWidth, false
	if names := s.x.names; names != nil {
		room := columnsIn(area.X/vg.Length(len(names)), textSize)
		turned = slices.ContainsFunc(names, func(name string) bool {
			name = render.Label(name, nameWidth*nameLines)
			isLong := func(word string) bool { return render.Width(word) > room }
			return len(render.Break(name, room)) > nameLines || slices.ContainsFunc(strings.Fields(name), isLong)
		})
		if !turned {
			width = min(room, nameWidth)
		}
	}
	x, y = rulerOf(&s.x, area.X, 55, width, turned), rulerOf(&s.y, area.Y, 30, nameWidth, false)
	if s.x.names != nil {
		area.X = max(area.X, (x.widest.X+2)*vg.Length(len(x.ticks)))
	}
	if s.y.names != nil {
		area.Y = max(area.Y, (y.widest.Y+1)*vg.Length(len(y.ticks)))
	}
	const shortestTitle = 24
	x.title = block{lines: wrappedOne(s.frame.X.Label, max(columnsIn(area.X, textSize), shortestTitle), 4), size: textSize}
	y.title = block{lines: wrappedOne(s.frame.Y.Label, max(columnsIn(area.Y, textSize), shortestTitle), 4), size: textSize, turned: true}
	return x, y, vg.Point{X: max(area.X, x.title.extent().X), Y: max(area.Y, y.title.extent().Y)}
}

// draw gives the scene about an area for its data, and all the room that its text needs around that.
func (s *scene) draw(area vg.Point) drawing {
	x, y, area := s.rulers(area)
	left := max(y.title.extent().X+y.widest.X+2*textGap+tickLength, x.widest.X/2)
	below := tickLength + x.widest.Y + 2*textGap + x.title.extent().Y
	var keys []drawing
	if s.colors != nil {
		keys = append(keys, s.colors.bar(area.Y))
	}
	keys = append(keys, legendOf(s.keys, area.Y+below))
	const top, keyGap = 8, 10
	size := vg.Point{X: left + area.X, Y: top + area.Y + below}
	for _, key := range keys {
		size = vg.Point{X: size.X + keyGap + key.size.X, Y: max(size.Y, top+key.size.Y)}
	}
	size.X = max(size.X, left+area.X+x.widest.X/2)
	return s.margins.frame(drawing{size, func(c canvas) {
		s.paintArea(c.part(vg.Point{X: left, Y: top}, area), x, y)
		at := vg.Point{X: left + area.X + keyGap, Y: top}
		for _, key := range keys {
			key.paint(c.part(at, key.size))
			at.X += key.size.X + keyGap
		}
	}})
}

func (s *scene) paintArea(c canvas, x, y ruler) {
	rule, edge := draw.LineStyle{Color: faded(rgb(0x808080), 0.2), Width: 0.5}, draw.LineStyle{Color: c.ink, Width: 0.5}
	for i, tick := range x.ticks {
		at, from := c.X(tick.place), topSide
		if x.labels[i].turned {
			from = rightSide
		}
		c.StrokeLine2(rule, at, c.Min.Y, at, c.Max.Y)
		c.StrokeLine2(edge, at, c.Min.Y, at, c.Min.Y-tickLength)
		c.write(x.labels[i], from, vg.Point{X: at, Y: c.Min.Y - tickLength - textGap})
	}
	for i, tick := range y.ticks {
		at := c.Y(tick.place)
		c.StrokeLine2(rule, c.Min.X, at, c.Max.X, at)
		c.StrokeLine2(edge, c.Min.X, at, c.Min.X-tickLength, at)
		c.write(y.labels[i], rightSide, vg.Point{X: c.Min.X - tickLength - textGap, Y: at})
	}
	c.write(x.title, topSide, vg.Point{X: c.Center().X, Y: c.Min.Y - tickLength - x.widest.Y - 2*textGap})
	c.write(y.title, bottomSide, vg.Point{X: c.Min.X - tickLength - y.widest.X - 2*textGap, Y: c.Center().Y})
	for _, mark := range s.marks {
		mark.paint(c)
	}
	c.StrokeLines(edge, []vg.Point{{X: c.Min.X, Y: c.Max.Y}, c.Min, {X: c.Max.X, Y: c.Min.Y}})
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

// legendOf sets keys in a column of about a height, or in two.
func legendOf(keys []key, height vg.Length) drawing {
	const sampleWidth, gap = 20, 2
	names := make([]block, len(keys))
	var total vg.Length
	for i, lines := range wrapped(keyNames(keys), nameWidth, nameLines) {
		names[i] = block{lines: lines, size: textSize}
		total += names[i].extent().Y + gap
	}
	if total > height*5/4 {
		total /= 2
	}
	corners := make([]vg.Point, len(keys))
	var at, size vg.Point
	for i, name := range names {
		if at.Y >= total {
			at = vg.Point{X: size.X + 2*textGap}
		}
		corners[i], at.Y = at, at.Y+name.extent().Y+gap
		size = vg.Point{X: max(size.X, at.X+sampleWidth+textGap+name.extent().X), Y: max(size.Y, at.Y)}
	}
	return drawing{size, func(c canvas) {
		for i, key := range keys {
			left, top := c.Min.X+corners[i].X, c.Max.Y-corners[i].Y
			if middle := top - textSize*lineSpacing/2; key.isLine {
				c.StrokeLine2(draw.LineStyle{Color: key.color, Width: 2, Dashes: key.dashes}, left, middle, left+sampleWidth, middle)
			} else {
				c.DrawGlyphNoClip(draw.GlyphStyle{Color: key.color, Radius: 3.5, Shape: key.shape}, vg.Point{X: left + sampleWidth - 5, Y: middle})
			}
			c.write(names[i], topLeft, vg.Point{X: left + sampleWidth + textGap, Y: top})
		}
	}}
}

// bar is the key to a gradient.
func (s colorScale) bar(height vg.Length) drawing {
	const steps, width = 128, 9
	strip := image.NewNRGBA(image.Rect(0, 0, 1, steps))
	for y := range steps {
		strip.SetNRGBA(0, y, faded(s.at(1-float64(y)/(steps-1)), s.opacity))
	}
	r := rulerOf(&scale{span: s.Range}, max(height, 100), 30, nameWidth, false)
	return drawing{vg.Point{X: width + textGap + r.widest.X, Y: height}, func(c canvas) {
		c.DrawImage(vg.Rectangle{Min: c.Min, Max: vg.Point{X: c.Min.X + width, Y: c.Max.Y}}, strip)
		for i, tick := range r.ticks {
			c.write(r.labels[i], leftSide, vg.Point{X: c.Min.X + width + textGap, Y: c.Y(tick.place)})
		}
	}}
}
