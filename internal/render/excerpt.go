package render

import (
	"slices"

	"github.com/tfrepl/tfrepl/internal/stats"
	"github.com/tfrepl/tfrepl/tensor"
)

// gap stands among indices for those that are left out.
const gap = -1

// edges lists the indices below n, or only the first and last of them if there are too many.
func edges(n, most int) []int {
	indices := make([]int, 0, min(n, most+1))
	for i := 0; i < n; i++ {
		if n > most && i == (most+1)/2 {
			indices = append(indices, gap)
			if i = n - most/2; i == n {
				break
			}
		}
		indices = append(indices, i)
	}
	return indices
}

// excerpt is the part of a tensor that is shown: some rows and columns of some of its
// matrices. A vector is one matrix of one row.
type excerpt struct {
	t                     *tensor.Tensor
	slices, rows, columns []int
	texts                 map[int]string // by offset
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

func excerptOf(t *tensor.Tensor, most extent, spell speller) excerpt {
	all := extentOf(t)
	e := excerpt{
		t: t, texts: map[int]string{},
		slices: edges(all.slices, most.slices), rows: edges(all.rows, most.rows), columns: edges(all.columns, most.columns),
	}
	var offsets []int
	for _, slice := range withoutGap(e.slices) {
		for _, row := range withoutGap(e.rows) {
			for _, column := range withoutGap(e.columns) {
				offsets = append(offsets, (slice*all.rows+row)*all.columns+column)
			}
		}
	}
	for i, text := range spell(t, offsets) {
		e.texts[offsets[i]] = text
		e.widest = max(e.widest, Width(text))
	}
	return e
}

func withoutGap(indices []int) []int {
	return slices.DeleteFunc(slices.Clone(indices), func(i int) bool { return i == gap })
}

// columnsAroundGap gives the columns before the gap, the gap, and those after it; or else all.
func (e excerpt) columnsAroundGap() [][]int {
	at := slices.Index(e.columns, gap)
	if at < 0 {
		return [][]int{e.columns}
	}
	return [][]int{e.columns[:at], {gap}, e.columns[at+1:]}
}

func (e excerpt) rowOffset(slice, row int) int {
	all := extentOf(e.t)
	return (slice*all.rows + row) * all.columns
}

func (e excerpt) isCut() bool { return len(e.texts) < e.t.Len() }

func (e excerpt) isBad(offset int) bool {
	return stats.Applies(e.t.DType()) && !stats.IsFinite(e.t.Float(offset))
}

// sliceIndex is the index of a matrix along the leading axes.
func (e excerpt) sliceIndex(slice int) []int {
	return e.t.Shape()[:max(e.t.Rank()-2, 0)].Index(slice)
}

func spellExactly(t *tensor.Tensor, offsets []int) []string {
	texts := make([]string, len(offsets))
	for i, offset := range offsets {
		texts[i] = Element(t, offset)
	}
	return texts
}

// spellBriefly rounds numbers, and cuts strings to a width, but never so that two look alike.
func spellBriefly(width int) speller {
	return func(t *tensor.Tensor, offsets []int) []string {
		if t.DType().IsFloat() {
			values := make([]float64, len(offsets))
			for i, offset := range offsets {
				values[i] = t.Float(offset)
			}
			return Rounded(values, t.DType(), 5)
		}
		exact := spellExactly(t, offsets)
		if t.DType() == tensor.String {
			return Labels(exact, width)
		}
		if !t.DType().IsComplex() {
			return exact
		}
		texts := make([]string, len(offsets))
		for i, offset := range offsets {
			texts[i] = complexText(t.Complex(offset), Number)
		}
		for _, i := range slices.Concat(lookalikes(texts, exact)...) {
			texts[i] = exact[i]
		}
		return texts
	}
}
