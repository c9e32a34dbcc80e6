package picture

import (
	"image"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/internal/lists"
)

const (
	tickLength = 3
	textGap    = 3
	// Names of rows, columns and series wrap at nameWidth, into about nameLines.
	nameWidth, nameLines = 44, 3
)

// usualArea is the size of a chart's data, in points.
var usualArea = pt(400, 230)

// ruler is the labels along one side of a chart.
type ruler struct {
	labels []placedLabel
	widest vg.Point // the most room that a label takes, each way
}

type placedLabel struct {
	drawing
	place float64
}

// rulerOf spells all the names of a scale, or else at most some numbers, and wraps them at a width.
func rulerOf(s *scale, most int, p pen, width int) (r ruler) {
	if s.names != nil {
		most = maxNames
	}
	ticks := s.ticks(most)
	for i, lines := range wrapped(tickLabels(ticks), width, nameWidth*nameLines/width) {
		label := p.write(lines...)
		r.labels = append(r.labels, placedLabel{label, ticks[i].at})
		r.widest = largest(label, drawing{size: r.widest})
	}
	return r
}

// rulerAcross wraps the names of columns between words if that is enough, and otherwise turns them.
func rulerAcross(s *scale, length vg.Length) ruler {
	const spacing = 55
	if s.names == nil {
		return rulerOf(s, int(length/spacing), textPen, nameWidth)
	}
	room := min(textPen.columnsIn(length/vg.Length(len(s.names))), nameWidth)
	isLong := func(word string) bool { return render.Width(word) > room }
	for _, name := range s.names {
		label := render.Label(name.label, nameWidth*nameLines)
		if len(render.Break(label, room)) > nameLines || slices.ContainsFunc(strings.Fields(label), isLong) {
			return rulerOf(s, 0, pen{size: textPen.size, align: 1, turned: true}, nameWidth)
		}
	}
	return rulerOf(s, 0, textPen, room)
}

func rulerUp(s *scale, length vg.Length) ruler {
	const spacing = 30
	return rulerOf(s, int(length/spacing), pen{size: textPen.size, align: 1}, nameWidth)
}

// space leaves out each label that would come within a share of the ruler of the one before.
func (r *ruler) space(share vg.Length) {
	last := math.Inf(-1)
	r.labels = slices.DeleteFunc(r.labels, func(label placedLabel) bool {
		touches := math.Abs(label.place-last) < float64(share)
		if !touches {
			last = label.place
		}
		return touches
	})
}

func (r ruler) across(length vg.Length) drawing {
	return drawing{pt(length, r.widest.Y), func(c canvas) {
		for _, label := range r.labels {
			c.put(label.drawing, topSide, pt(c.X(label.place), c.Max.Y))
		}
	}}
}

func (r ruler) up(length vg.Length, side anchor) drawing {
	return drawing{pt(r.widest.X, length), func(c canvas) {
		for _, label := range r.labels {
			c.put(label.drawing, side, pt(c.at(side).X, c.Y(label.place)))
		}
	}}
}

// draw gives the scene about an area for its data, which grows to hold the names of rows and columns.
func (s scene) draw(area vg.Point) drawing {
	const shortestTitle, gap, keyGap = 24, tickLength + textGap, 4
	x, y := rulerAcross(&s.x, area.X), rulerUp(&s.y, area.Y)
	labelRoom := x.widest.X + 2*textGap
	if s.x.names != nil {
		labelRoom = x.widest.X + 1
		area.X = max(area.X, (labelRoom+1)*vg.Length(len(x.labels)))
	}
	if s.y.names != nil {
		area.Y = max(area.Y, (y.widest.Y+1)*vg.Length(len(y.labels)))
	}
	axisTitle := func(p pen, text string, length vg.Length) drawing {
		return p.write(wrappedTitle(text, max(p.columnsIn(length), shortestTitle))...)
	}
	xTitle := axisTitle(textPen, s.frame.X.Label, area.X)
	yTitle := axisTitle(pen{size: textPen.size, align: 0.5, turned: true}, s.frame.Y.Label, area.Y)
	area = pt(max(area.X, xTitle.size.X), max(area.Y, yTitle.size.Y))
	x.space(labelRoom / area.X)
	y.space(y.widest.Y / area.Y)
	s.noteMissingNames(len(x.labels), len(y.labels))

	data := drawing{area, func(c canvas) { s.paintArea(c, x, y) }}
	middle := column(gap, topSide, data, x.across(area.X), xTitle)
	left := row(textGap, yTitle.atLeast(vg.Point{Y: area.Y}, centre), y.up(area.Y, rightSide))
	right := row(gap+keyGap, append(s.drawColorBars(area.Y), legendOf(s.keys, middle.size.Y))...).padded(keyGap, 0)
	overhang := vg.Point{X: x.widest.X/2 - gap} // of a label at either end
	all := row(gap, left.atLeast(overhang, topRight), middle, right.atLeast(overhang, topLeft))
	return s.aroundDrawing(all.padded(0, gap))
}

func (s *scene) paintArea(c canvas, across, up ruler) {
	edge := draw.LineStyle{Color: c.ink, Width: 0.5}
	rule := draw.LineStyle{Color: faded(grey, 0.2), Width: 0.5}
	for _, label := range across.labels {
		x := c.X(label.place)
		c.StrokeLine2(rule, x, c.Min.Y, x, c.Max.Y)
		c.StrokeLine2(edge, x, c.Min.Y, x, c.Min.Y-tickLength)
	}
	for _, label := range up.labels {
		y := c.Y(label.place)
		c.StrokeLine2(rule, c.Min.X, y, c.Max.X, y)
		c.StrokeLine2(edge, c.Min.X, y, c.Min.X-tickLength, y)
	}
	for _, mark := range s.marks {
		mark.paint(c)
	}
	c.StrokeLines(edge, []vg.Point{c.at(topLeft), c.Min, {X: c.Max.X, Y: c.Min.Y}})
}

// key is an entry of the legend.
type key struct {
	name string
	seriesStyle
	isLine bool
}

func keyNames(keys []key) []string { return lists.Map(keys, func(k key) string { return k.name }) }

func (k key) sample() drawing {
	return drawing{pt(20, textPen.size*lineSpacing), func(c canvas) {
		if k.isLine {
			style := draw.LineStyle{Color: k.color, Width: 2, Dashes: k.dashes}
			c.StrokeLines(style, []vg.Point{c.at(leftSide), c.at(rightSide)})
		} else {
			c.mark(point{0.75, 0.5}, k.color, 3.5, k.shape)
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

// drawColorBars gives the key to each gradient. Where there are two, each says what it colours.
func (s *scene) drawColorBars(height vg.Length) (bars []drawing) {
	const steps, width = 128, 9
	for _, subject := range slices.Sorted(maps.Keys(s.colorBars)) {
		colors := s.colorBars[subject]
		strip := image.NewNRGBA(image.Rect(0, 0, 1, steps))
		for y := range steps {
			strip.SetNRGBA(0, y, colors.at(1-float64(y)/(steps-1)).color)
		}
		gradient := drawing{pt(width, height), func(c canvas) { c.DrawImage(c.Rectangle, strip) }}
		bar := row(textGap, gradient, rulerUp(&scale{span: colors.Range}, max(height, 150)).up(height, leftSide))
		if len(s.colorBars) > 1 {
			bar = column(2*textGap, topLeft, bar, smallPen.write(subject))
		}
		bars = append(bars, bar)
	}
	return bars
}
