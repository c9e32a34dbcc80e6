package picture

import (
	"image/color"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// sketch draws the scene with characters.
func (s scene) sketch(p render.Page) []string {
	const usualHeight, maxRows, maxNamedRows = 14, 20, 50
	height := usualHeight
	if s.y.names != nil {
		height = min(len(s.y.names), maxNamedRows)
	} else if s.isMatrix() {
		height = min(s.cells.rows, maxRows)
	}
	area := s.sketchArea(p, height, 0)
	xAxis, columnsNamed := s.xAxisLines(area.left, area.width, p.Width)
	lines := slices.Concat(p.PaintAll(render.Dim, wrappedTitle(s.frame.Y.Label, p.Width)), area.lines,
		p.PaintAll(render.Dim, xAxis), s.legendLines(p))
	// A gradient needs no key where its values are written out, or where it cannot be seen.
	if colors, ok := s.colorBars["cells"]; ok && !s.cells.isWrittenOn(area.cellCanvas) {
		if s.cells.isBackdrop {
			colors.stops, colors.opacity = darkBackdrop.stops, 1
		}
		if p.Color || !s.cells.isBackdrop {
			lines = append(lines, s.colorBarLine(p, colors, "cells"))
		}
	}
	if colors, ok := s.colorBars["points"]; ok && p.Color {
		lines = append(lines, s.colorBarLine(p, colors, "points"))
	}
	s.noteMissingNames(columnsNamed, area.rowsNamed)
	if s.isMatrix() {
		s.remark(s.cells.rows-area.pixelRows(), "row", "skipped to fit")
		s.remark(s.cells.columns-area.width, "column", "skipped to fit")
	}
	return s.aroundLines(p, lines)
}

// sketchedArea is the data of a chart, beside its y axis.
type sketchedArea struct {
	*cellCanvas
	lines     []string
	left      int // the column at which the data begins
	rowsNamed int
}

// sketchArea gives the y axis a gutter of at least some columns.
func (s *scene) sketchArea(p render.Page, height, gutter int) (area sketchedArea) {
	const maxWidth = 90
	ticks := s.y.ticks(max(height/2, 3))
	if s.y.names != nil {
		ticks = s.y.ticks(height)
	}
	labels := map[int]string{} // by row
	for i, label := range render.Labels(tickLabels(ticks), p.Width/2) {
		labels[min(int((1-ticks[i].at)*float64(height)), height-1)] = label
		gutter = max(gutter, render.Width(label))
	}
	width := min(p.Width-gutter-3, maxWidth)
	if s.isMatrix() && s.cells.columns <= width {
		cell := max(2, s.cells.textWidth())
		for _, name := range s.x.names {
			cell = max(cell, render.Width(name.label)+1)
		}
		width = s.cells.columns * min(cell, width/s.cells.columns)
	}
	area = sketchedArea{cellCanvas: newCellCanvas(p, width, height), left: gutter + 2, rowsNamed: len(labels)}
	for _, mark := range s.marks {
		mark.sketch(area.cellCanvas)
	}
	for y, row := range area.rows() {
		edge := " │"
		if labels[y] != "" {
			edge = " ┤"
		}
		line := p.Paint(render.Dim, labels[y]+edge) + row
		area.lines = append(area.lines, render.Beside(nil, gutter-render.Width(labels[y]), line)...)
	}
	return area
}

// xAxisLines also tells how many names of columns it gives. If those do not all fit along the
// axis, it numbers the columns and lists the names below.
func (s *scene) xAxisLines(indent, width, room int) (lines []string, named int) {
	along := func(ticks []tick) (lines []string, written int) {
		rule, labels := []rune(strings.Repeat("─", width)), []string{""}
		for i, label := range render.Labels(tickLabels(ticks), room/2) {
			x := min(int(ticks[i].at*float64(width)), width-1)
			start := min(indent+x-render.Width(label)/2, room-render.Width(label))
			if start > render.Width(labels[0]) {
				rule[x] = '┬'
				labels = render.Beside(labels, start, label)
				written++
			}
		}
		return append(render.Beside(nil, indent-1, "└"+string(rule)), labels...), written
	}
	lines, named = along(s.x.ticks(maxNames))
	if s.x.names == nil || named < len(s.x.names) {
		numbered := s.x
		numbered.names = nil
		lines, _ = along(numbered.ticks(max(width/9, 5)))
		named = min(len(s.x.names), maxNames)
		items := render.Labels(tickLabels(s.x.names[:named]), room-len("99=, "))
		for i, item := range items {
			items[i] = render.Number(s.x.names[i].at) + "=" + item
		}
		if named > 0 {
			lines = append(lines, render.Break(strings.Join(items, ", "), room)...)
		}
	}
	for _, line := range wrappedTitle(s.frame.X.Label, room-indent) {
		lines = append(lines, render.Beside(nil, indent+(width-render.Width(line))/2, line)...)
	}
	return lines, named
}

func (s *scene) legendLines(p render.Page) []string {
	if s.keys == nil {
		return nil
	}
	entries := render.Labels(keyNames(s.keys), p.Width-4)
	for i, name := range entries {
		entries[i] = "  " + p.Paint(render.Ink(s.keys[i].color, color.NRGBA{}), "●") + " " + name
	}
	return render.Fill(entries, p.Width)
}

func (s *scene) colorBarLine(p render.Page, colors colorScale, subject string) string {
	low, high := render.Ends(stats.Summary{Min: colors.Min, Max: colors.Max})
	if len(s.colorBars) > 1 {
		high += "  " + subject
	}
	steps := min(max(p.Width-len(low)-len(high)-4, 2), 20)
	bar := newCellCanvas(p, steps, 1)
	for x := range 2 * steps {
		bar.pixel(x/2, x%2, colors.at(float64(x/2)/float64(steps-1)))
	}
	return "  " + p.Paint(render.Dim, low) + " " + bar.rows()[0] + " " + p.Paint(render.Dim, high)
}
