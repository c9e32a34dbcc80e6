package render

import (
	"math"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// Tensor is the view of a tensor: a scalar as itself, anything larger as its type and a
// summary above a grid.
func Tensor(t *tensor.Tensor) View {
	if t.Rank() == 0 || t.DType().IsOpaque() {
		text, _ := withoutGrid(t)
		return Code(text)
	}
	return tensorView{t: t}
}

type tensorView struct {
	t       *tensor.Tensor
	isBrief bool // it is one among many, and shows its heading alone
}

const (
	fewElements    = 6   // need no summary
	glanceElements = 100 // are shown whole, however many slices they make
)

func (v tensorView) Lines(p Page) []string {
	heading := v.heading(p)
	lines := factLines(p, heading)
	switch {
	case v.isBrief:
		return lines
	case v.t.Len() == 0:
		return append(lines, "[]")
	case v.t.Rank() == 1 && v.t.Len() <= fewElements && p.depth > 0:
		if values := v.fit(p.inner(Width(heading[0])+1, 0)).vector(); len(values) == 1 {
			return []string{heading[0] + " " + values[0]}
		}
	}
	g := v.fit(p)
	if v.t.Rank() <= 2 {
		return append(lines, g.matrix(0)...)
	}
	for i, slice := range g.slices {
		lines = append(lines, factLines(p, g.sliceHeading(i))...)
		if slice != gap {
			lines = append(lines, indented(g.matrix(slice))...)
		}
	}
	return lines
}

// factLines sets the facts of a heading after its first, on as many lines as they need.
func factLines(p Page, heading []string) []string {
	return Fill(append(heading[:1:1], indented(heading[1:])...), p.Width)
}

// fit finds the largest grid that suits the page.
func (v tensorView) fit(p Page) grid {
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
	stringWidth := min(max(room/min(all.columns, 4)-1, 12), 60)
	if v.t.Rank() == 1 {
		stringWidth = min(room, 200)
	}
	for {
		g := gridOf(p, v.t, most, spellBriefly(stringWidth))
		shown := min(most.columns, all.columns)
		if v.t.Rank() == 1 || shown == 1 || g.rowWidth() <= room {
			return g
		}
		most.columns = max(min(shown-1, room/(g.widest+1)+1), 1)
	}
}

// heading gives the type, and then facts about the elements, faults first.
func (v tensorView) heading(p Page) []string {
	heading := []string{p.Paint(Strong, Label(v.t.Type(), keyWidth))}
	if !stats.Applies(v.t.DType()) || v.t.Len() == 0 {
		return heading
	}
	s := p.summary(v.t)
	heading = append(heading, p.faults(s.NaN, s.Inf)...)
	if v.t.Len() <= fewElements || s.Count == 0 {
		return heading
	}
	if s.Faults() > 0 {
		index := tensor.Shape(v.t.Shape().Index(s.FirstFault))
		heading = append(heading, p.Paint(Fault, "first at "+Label(index.String(), keyWidth)))
	}
	return append(heading, p.PaintAll(Dim, statistics(s, v.t.DType()))...)
}

func statistics(s stats.Summary, dtype tensor.DType) (facts []string) {
	if dtype == tensor.Bool {
		trues := int(math.Round(s.Mean * float64(s.Count)))
		return []string{comma(trues) + " True", comma(s.Count-trues) + " False"}
	}
	if dtype.IsComplex() {
		facts = []string{"magnitudes:"}
	}
	const sureDigits = 15 // of a float64
	least, most := Ends(s)
	mean := significant(s.Mean, min(digitsToTell(s.Range(), 4), sureDigits))
	return append(facts, "min "+least, "max "+most, "mean "+mean, "std "+Number(s.Std))
}

func (p Page) faults(nan, inf int) (facts []string) {
	if nan > 0 {
		facts = append(facts, p.Paint(alarm, comma(nan)+" NaN"))
	}
	if inf > 0 {
		facts = append(facts, p.Paint(alarm, comma(inf)+" Inf"))
	}
	return facts
}

func (g grid) rowWidth() int {
	if slices.Contains(g.columns, gap) {
		return (len(g.columns)-1)*(g.widest+1) + len(ellipsis)
	}
	return len(g.columns)*(g.widest+1) - 1
}

func (g grid) matrix(slice int) []string {
	if g.t.Rank() == 1 {
		return g.vector()
	}
	lines := lists.Map(g.rows, func(row int) string {
		if row == gap {
			return g.page.Paint(Dim, ellipsis)
		}
		return "[" + g.line(g.rowOffset(slice, row), g.columns, g.widest) + "]"
	})
	return bracketed(lines, 1, 1, 1)
}

// vector takes one line if it can, and otherwise wraps in aligned columns.
func (g grid) vector() (lines []string) {
	if line := "[" + g.line(0, g.columns, 0) + "]"; Width(line) <= g.page.Width {
		return []string{line}
	}
	perLine := max((g.page.Width-1)/(g.widest+1), 1)
	if perLine > 5 {
		perLine -= perLine % 5 // easy to count along
	}
	for _, columns := range g.wrappedColumns(perLine) {
		lines = append(lines, g.line(0, columns, g.widest))
	}
	return bracketed(lines, 1, 1, 1)
}

// bracketed indents lines, with some brackets in the first one's indent and some after the last.
func bracketed(lines []string, indent, opening, closing int) []string {
	lines = Beside([]string{spaces(indent-opening) + strings.Repeat("[", opening)}, indent, lines...)
	lines[len(lines)-1] += strings.Repeat("]", closing)
	return lines
}

// line gives some elements of a row, each padded to a width. The strings of a matrix
// differ too much to share one, and are padded to that of their own column.
func (g grid) line(rowOffset int, columns []int, width int) string {
	texts := make([]string, len(columns))
	for i, cell := range g.row(rowOffset, columns) {
		c := column{width: width, numeric: cell.numeric}
		if columns[i] == gap || !cell.numeric && g.t.Rank() > 1 {
			c.width = g.widths[columns[i]]
		}
		texts[i] = g.page.Paint(cell.style, c.pad(cell.text, cell.text))
	}
	return trimmed(strings.Join(texts, " "))
}
