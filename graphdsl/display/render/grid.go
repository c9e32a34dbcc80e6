package render

import (
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// gap stands among indices for those that are left out.
const gap = -1

// edges lists the indices below n, or only the first and last of them if there are too many.
func edges(n, most int) (indices []int) {
	for i := range min(n, most) {
		indices = append(indices, i)
	}
	if n <= most {
		return indices
	}
	head := (most + 1) / 2
	for i := head; i < most; i++ {
		indices[i] += n - most
	}
	return slices.Insert(indices, head, gap)
}

// grid is the part of a tensor that is shown: some rows and columns of some of its
// matrices. A vector is one matrix of one row.
type grid struct {
	t                     *tensor.Tensor
	page                  Page
	slices, rows, columns []int
	cells                 map[int]cell // by offset
	widths                map[int]int  // by column
	widest                int
}

// extent is a number of matrices, and of rows and columns in each.
type extent struct {
	slices, rows, columns int
}

// extentOf measures a tensor that has at least one axis and one element.
func extentOf(t *tensor.Tensor) extent {
	shape := append(tensor.Shape{1}, t.Shape()...)
	rows, columns := shape[len(shape)-2], shape[len(shape)-1]
	return extent{t.Len() / rows / columns, rows, columns}
}

// speller gives the text of the elements at some offsets.
type speller func(t *tensor.Tensor, offsets []int) []string

func gridOf(p Page, t *tensor.Tensor, most extent, spell speller) grid {
	all := extentOf(t)
	g := grid{
		t:       t,
		page:    p,
		slices:  edges(all.slices, most.slices),
		rows:    edges(all.rows, most.rows),
		columns: edges(all.columns, most.columns),
		cells:   map[int]cell{},
		widths:  map[int]int{},
	}
	var offsets []int
	for _, slice := range withoutGap(g.slices) {
		for _, row := range withoutGap(g.rows) {
			for _, column := range withoutGap(g.columns) {
				offsets = append(offsets, g.rowOffset(slice, row)+column)
			}
		}
	}
	styleOf := elementStyles(p, t)
	for i, text := range spell(t, offsets) {
		column := offsets[i] % all.columns
		g.cells[offsets[i]] = cell{text: text, style: styleOf(offsets[i]), numeric: t.DType() != tensor.String}
		g.widths[column] = max(g.widths[column], Width(text))
		g.widest = max(g.widest, Width(text))
	}
	return g
}

// elementStyles marks faults, and shades the other numbers where that helps.
func elementStyles(p Page, t *tensor.Tensor) func(offset int) Style {
	if !stats.Applies(t.DType()) {
		return func(int) Style { return Style{css: "white-space:pre;border-top:" + ruleCSS} }
	}
	return func(offset int) Style {
		v := t.Float(offset)
		switch {
		case !stats.IsFinite(v):
			return alarm
		case p.isHTML || p.Color && t.Len() > fewElements:
			return shaded(strength(v, p.summary(t)))
		}
		return normal
	}
}

// strength places a finite value among those of a tensor, from -1 to 1.
func strength(v float64, s stats.Summary) float64 {
	const deviations = 3 // beyond which an outlier would leave all else pale
	r := stats.Range{Min: max(s.Min, s.Mean-deviations*s.Std), Max: min(s.Max, s.Mean+deviations*s.Std)}
	v = min(max(v, r.Min), r.Max)
	switch {
	case s.Min == s.Max:
		return 0
	case r.Min >= 0:
		return r.Fraction(v)
	case r.Max <= 0:
		return r.Fraction(v) - 1
	}
	return v / max(r.Max, -r.Min)
}

func withoutGap(indices []int) []int {
	return lists.Filter(indices, func(i int) bool { return i != gap })
}

// wrappedColumns splits a vector's columns into rows. The gap has one to itself.
func (g grid) wrappedColumns(perRow int) (rows [][]int) {
	for i, column := range g.columns {
		if i == 0 || column == gap || g.columns[i-1] == gap || len(rows[len(rows)-1]) == perRow {
			rows = append(rows, nil)
		}
		rows[len(rows)-1] = append(rows[len(rows)-1], column)
	}
	return rows
}

func (g grid) rowOffset(slice, row int) int {
	all := extentOf(g.t)
	return (slice*all.rows + row) * all.columns
}

// row gives some columns of the row at an offset.
func (g grid) row(offset int, columns []int) []cell {
	return lists.Map(columns, func(column int) cell {
		if column == gap {
			return cell{text: ellipsis, style: Dim}
		}
		return g.cells[offset+column]
	})
}

// sliceIndex is the index of a matrix along the leading axes.
func (g grid) sliceIndex(slice int) []int {
	return g.t.Shape()[:max(g.t.Rank()-2, 0)].Index(slice)
}

// sliceHeading names the slice at a place in the grid, or counts those that a gap stands
// for. It tells of all their faults, shown or not.
func (g grid) sliceHeading(place int) []string {
	first, end, title := g.slices[place], g.slices[place]+1, ""
	if first == gap {
		first, end = g.slices[place-1]+1, g.slices[place+1]
		title = more(end-first, "slice")
	} else {
		for _, i := range g.sliceIndex(first) {
			title += fmt.Sprint(i, ", ")
		}
		title = Label("["+title+":, :]", keyWidth)
	}
	heading := []string{g.page.Paint(Dim, title)}
	if !stats.Applies(g.t.DType()) {
		return heading
	}
	nan, inf := g.page.summary(g.t).FaultsBetween(g.t, g.rowOffset(first, 0), g.rowOffset(end, 0))
	return append(heading, g.page.faults(nan, inf)...)
}

func spellExactly(t *tensor.Tensor, offsets []int) []string {
	return lists.Map(offsets, func(offset int) string { return Element(t, offset) })
}

// spellBriefly rounds numbers, and cuts strings to a width, but never so that two look alike.
func spellBriefly(width int) speller {
	return func(t *tensor.Tensor, offsets []int) []string {
		if t.DType().IsFloat() {
			return Rounded(lists.Map(offsets, t.Float), t.DType(), 5)
		}
		exact := spellExactly(t, offsets)
		if t.DType() == tensor.String {
			return Labels(exact, width)
		}
		if !t.DType().IsComplex() {
			return exact
		}
		texts := lists.Map(offsets, func(offset int) string { return complexText(t.Complex(offset), Number) })
		for _, i := range slices.Concat(lookalikes(texts, exact)...) {
			texts[i] = exact[i]
		}
		return texts
	}
}
