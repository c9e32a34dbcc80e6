package render

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/stats"
	"github.com/tfrepl/tfrepl/tensor"
)

// Tensor is the view of a tensor: a scalar as itself, anything larger as its type and a
// summary above a grid.
func Tensor(t *tensor.Tensor) View {
	if t.Rank() == 0 || t.DType().IsOpaque() {
		text, _ := withoutGrid(t)
		return Code(text)
	}
	return tensorView{t}
}

type tensorView struct {
	t *tensor.Tensor
}

const (
	fewElements    = 6   // need no summary
	glanceElements = 100 // are shown whole, however many slices they make
)

func (v tensorView) Lines(p Page) []string {
	if v.t.Len() == 0 {
		return []string{p.Paint(Strong, v.t.Type()), "[]"}
	}
	if lines := v.beside(p); lines != nil && p.Depth > 0 {
		return lines
	}
	grid := v.fit(p)
	lines := v.heading(p)
	if v.t.Rank() <= 2 {
		return append(lines, grid.matrix(0)...)
	}
	for i, slice := range grid.slices {
		title, faults := grid.sliceHeading(p, i)
		if lines = append(lines, withFacts(p, fact{Dim, title}, faults)...); slice != gap {
			lines = append(lines, indented(grid.matrix(slice))...)
		}
	}
	return lines
}

func (v tensorView) heading(p Page) []string {
	return withFacts(p, fact{Strong, v.t.Type()}, v.facts(p))
}

// withFacts sets facts after a title, on as many lines as they need.
func withFacts(p Page, title fact, facts []fact) []string {
	lines, used := []string{p.Paint(title.style, title.text)}, len(title.text)
	for _, fact := range facts {
		if used += 2 + Width(fact.text); used > p.Width {
			lines, used = append(lines, ""), 2+Width(fact.text)
		}
		lines[len(lines)-1] += "  " + p.Paint(fact.style, fact.text)
	}
	return lines
}

// fit finds the largest excerpt that suits the page.
func (v tensorView) fit(p Page) textGrid {
	all := extentOf(v.t)
	most, room := extent{4, 20, min(p.Width/2, 100)}, p.Width-len("[[]]")
	switch {
	case v.t.Rank() == 1:
		most.columns = glanceElements
	case v.t.Rank() > 2 && v.t.Len() <= glanceElements && all.slices <= 12:
		most.slices, room = all.slices, room-2
	case v.t.Rank() > 2:
		most.rows, room = 8, room-2
	}
	if all.rows > most.rows {
		most.rows = most.rows/2 + most.rows/2%2
	}
	if v.t.Rank() == 1 && all.columns > most.columns {
		most.columns = 20
	}
	grid := textGrid{page: p, shade: v.shade(p)}
	stringWidth := min(max(room/min(all.columns, 4)-1, 12), 60)
	if v.t.Rank() == 1 {
		stringWidth = min(room, 200)
	}
	for {
		grid.excerpt = excerptOf(v.t, most, spellBriefly(stringWidth))
		shown := min(most.columns, all.columns)
		if v.t.Rank() == 1 || shown == 1 || grid.rowWidth() <= room {
			return grid
		}
		most.columns = max(min(shown-1, room/(grid.widest+1)+1), 1)
	}
}

type fact struct {
	style Style
	text  string
}

// facts summarises the elements, faults first.
func (v tensorView) facts(p Page) (facts []fact) {
	if !stats.Applies(v.t.DType()) || v.t.Len() == 0 {
		return nil
	}
	s := p.summary(v.t)
	if facts = faultFacts(s.NaN, s.Inf); v.t.Len() <= fewElements || s.Count == 0 {
		return facts
	}
	if s.Faults() > 0 {
		facts = append(facts, fact{Fault, "first at " + Label(tensor.Shape(v.t.Shape().Index(s.FirstFault)).String(), keyWidth)})
	}
	if v.t.DType() == tensor.Bool {
		trues := int(math.Round(s.Mean * float64(s.Count)))
		return []fact{{Dim, comma(trues) + " True"}, {Dim, comma(s.Count-trues) + " False"}}
	}
	if v.t.DType().IsComplex() {
		facts = append(facts, fact{Dim, "magnitudes:"})
	}
	const sureDigits = 15 // of a float64
	least, most := Ends(s)
	return append(facts, fact{Dim, "min " + least}, fact{Dim, "max " + most},
		fact{Dim, "mean " + significant(s.Mean, min(digitsToTell(s.Range(), 4), sureDigits))}, fact{Dim, "std " + Number(s.Std)})
}

func faultFacts(nan, inf int) (facts []fact) {
	if nan > 0 {
		facts = append(facts, fact{Alarm, comma(nan) + " NaN"})
	}
	if inf > 0 {
		facts = append(facts, fact{Alarm, comma(inf) + " Inf"})
	}
	return facts
}

// shade gives each element a strength from -1 to 1, or is nil if nothing is to be shaded.
func (v tensorView) shade(p Page) func(offset int) float64 {
	if !stats.Applies(v.t.DType()) || (!p.Color && !p.Rich) {
		return nil
	}
	s := p.summary(v.t)
	if s.Count == 0 || s.Min == s.Max {
		return nil
	}
	const deviations = 3 // beyond which an outlier would leave all else pale
	r := stats.Range{Min: max(s.Min, s.Mean-deviations*s.Std), Max: min(s.Max, s.Mean+deviations*s.Std)}
	return func(offset int) float64 {
		switch value := min(max(v.t.Float(offset), r.Min), r.Max); {
		case r.Min >= 0:
			return r.Fraction(value)
		case r.Max <= 0:
			return r.Fraction(value) - 1
		default:
			return value / max(r.Max, -r.Min)
		}
	}
}

// sliceHeading names the slice at a place in the excerpt, or counts those that a gap stands
// for. It tells of all their faults, shown or not.
func (e excerpt) sliceHeading(p Page, place int) (title string, faults []fact) {
	first, end := e.slices[place], e.slices[place]+1
	if first == gap {
		first, end = e.slices[place-1]+1, e.slices[place+1]
		title = ellipsis + " " + Count(end-first, "more slice")
	} else {
		for _, i := range e.sliceIndex(first) {
			title += fmt.Sprint(i, ", ")
		}
		title = "[" + title + ":, :]"
	}
	if stats.Applies(e.t.DType()) {
		faults = faultFacts(p.summary(e.t).FaultsBetween(e.t, e.rowOffset(first, 0), e.rowOffset(end, 0)))
	}
	return title, faults
}

// textGrid writes an excerpt in brackets and aligned columns.
type textGrid struct {
	excerpt
	page  Page
	shade func(offset int) float64
}

func (g textGrid) rowWidth() int {
	if slices.Contains(g.columns, gap) {
		return (len(g.columns)-1)*(g.widest+1) + len(ellipsis)
	}
	return len(g.columns)*(g.widest+1) - 1
}

func (g textGrid) matrix(slice int) []string {
	if g.t.Rank() == 1 {
		return g.vector()
	}
	lines := make([]string, len(g.rows))
	for i, row := range g.rows {
		if row == gap {
			lines[i] = " " + g.page.Paint(Dim, ellipsis)
		} else {
			lines[i] = " [" + strings.Join(g.cells(g.rowOffset(slice, row), g.widest), " ") + "]"
		}
	}
	lines[0] = "[" + lines[0][1:]
	lines[len(lines)-1] += "]"
	return lines
}

// vector takes one line if it can, and otherwise wraps in aligned columns.
func (g textGrid) vector() []string {
	width := len("[]") + len(g.columns) - 1
	for _, column := range g.columns {
		width += Width(g.text(0, column))
	}
	if width <= g.page.Width {
		return []string{"[" + strings.Join(g.cells(0, 0), " ") + "]"}
	}
	var lines []string
	perLine := max((g.page.Width-1)/(g.widest+1), 1)
	if perLine > 5 {
		perLine -= perLine % 5 // easy to count along
	}
	cells := g.cells(0, g.widest)
	for _, part := range g.columnsAroundGap() {
		for line := range slices.Chunk(cells[:len(part)], perLine) {
			lines = append(lines, strings.TrimRight(" "+strings.Join(line, " "), " "))
		}
		cells = cells[len(part):]
	}
	lines[0] = "[" + lines[0][1:]
	lines[len(lines)-1] += "]"
	return lines
}

func (e excerpt) text(rowOffset, column int) string {
	if column == gap {
		return ellipsis
	}
	return e.texts[rowOffset+column]
}

// cells gives the elements of a row, painted and padded to a width.
func (g textGrid) cells(rowOffset, width int) []string {
	cells := make([]string, len(g.columns))
	for i, column := range g.columns {
		text := g.text(rowOffset, column)
		padding := spaces(width - Width(text))
		switch offset := rowOffset + column; {
		case column == gap:
			cells[i] = g.page.Paint(Dim, text)
		case g.t.DType() == tensor.String:
			cells[i] = text + spaces(g.stringPadding(column, width)-Width(text))
		case g.isBad(offset):
			cells[i] = g.page.Paint(Alarm, padding+text)
		case g.shade != nil && g.t.Len() > fewElements:
			cells[i] = g.page.Paint(terminalShade(g.shade(offset)), padding+text)
		default:
			cells[i] = padding + text
		}
	}
	return cells
}

// stringPadding is the width of a column of strings, whose lengths differ too much to share one.
func (g textGrid) stringPadding(column, shared int) (width int) {
	switch all := extentOf(g.t); {
	case column == all.columns-1:
	case g.t.Rank() == 1:
		width = shared
	default:
		for offset, text := range g.texts {
			if offset%all.columns == column {
				width = max(width, Width(text))
			}
		}
	}
	return width
}

// terminalShade sets both colours, since the terminal's own are unknown, and leaves weak
// values alone, so that strong ones stand out on a light ground as on a dark one.
func terminalShade(strength float64) Style {
	backgrounds := []int{153, 111, 33}
	if strength < 0 {
		backgrounds = []int{223, 215, 208}
	}
	step := min(int(math.Abs(strength)*5)-1, len(backgrounds))
	if step <= 0 {
		return Normal
	}
	return Style{ansi: fmt.Sprint("38;5;16;48;5;", backgrounds[step-1])}
}
