package render

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

func (v tensorView) HTML(p Page) string {
	return div(monoCSS+"line-height:1.6", div("", v.headingHTML(p))+v.gridHTML(p))
}

// labelled is the tensor as an item of a tree: as much of it as the budget allows.
func (v tensorView) labelled(p Page, label string) string {
	const maxBytes = 8000 // a few rows, so that the next item is in view
	heading := label + v.headingHTML(p)
	p.budget -= len(heading)
	if v.t.Len() > glanceElements {
		p.budget = min(p.budget, maxBytes)
	}
	return under(heading, v.gridHTML(p))
}

func (v tensorView) headingHTML(p Page) string {
	return strings.Join(v.heading(p), htmlGap) + v.histogramHTML(p)
}

// histogramHTML is a word-sized histogram. That of a large tensor is drawn from a sample,
// which looks the same at this size and saves a second pass.
func (v tensorView) histogramHTML(p Page) string {
	const leastElements, leastBudget, sampleLen, height = 16, 6000, 1 << 15, 16
	if !v.t.DType().IsNumeric() || v.t.Len() < leastElements || p.budget < leastBudget {
		return ""
	}
	s := p.summary(v.t)
	if !(s.Min < s.Max) {
		return ""
	}
	sample, bins := stats.Sample(v.t, sampleLen), stats.Bins{Range: s.Range(), Count: min(24, s.Count/2)}
	if max(-s.Min, s.Max) < stats.MaxWhole && stats.AreWhole(sample) {
		bins = stats.WholeBins(bins.Range, bins.Count)
	}
	counts, err := stats.Histogram(p.ctx, sample, bins)
	p.Fail(err)
	var bars strings.Builder
	for _, count := range counts {
		fmt.Fprintf(&bars, `<span style="display:inline-block;width:%dpx;height:%.0fpx;background:#3b8bd9"></span>`,
			72/bins.Count, math.Ceil(height*float64(count)/float64(max(slices.Max(counts), 1))))
	}
	return htmlGap + element("span", "white-space:nowrap;border-bottom:"+ruleCSS, bars.String())
}

// gridHTML is the largest grid within the budget, or "" if there is no room for any.
func (v tensorView) gridHTML(p Page) string {
	if v.t.Len() == 0 || v.isBrief {
		return ""
	}
	all := extentOf(v.t)
	for _, most := range []extent{{12, 32, 32}, {8, 12, 10}, {6, 8, 8}, {4, 6, 6}, {2, 4, 4}} {
		stringWidth := min(max(160/all.columns, 24), 8*most.columns)
		switch {
		case v.t.Rank() == 1 && all.columns <= most.rows*most.columns/5:
			most.columns = all.columns
		case v.t.Rank() == 1 && most.columns == 10:
			most.columns = 40
		case most.rows > 16 && (all.rows > most.rows || all.columns > most.columns):
			continue // an excerpt need not be as large as a whole may be
		}
		const bytesPerCell = 60
		cells := min(all.slices, most.slices) * min(all.rows, most.rows) * min(all.columns, most.columns)
		if cells*bytesPerCell > p.budget {
			continue
		}
		g := gridOf(p, v.t, most, spellBriefly(stringWidth))
		if markup := g.html(); len(markup) <= p.budget {
			if v.t.Rank() == 2 && len(g.cells) < v.t.Len() && p.budget-len(markup) > overviewBytes {
				return div(besideCSS, markup) + v.overviewHTML(p)
			}
			return markup
		}
	}
	return ""
}

const besideCSS = "display:inline-block;vertical-align:top;max-width:100%;margin-right:16px;"

func (g grid) html() string {
	if g.t.Rank() <= 2 {
		return g.table(0)
	}
	var b strings.Builder
	for i, slice := range g.slices {
		if heading := div("", strings.Join(g.sliceHeading(i), htmlGap)); slice == gap {
			b.WriteString(heading)
		} else {
			b.WriteString(div(besideCSS, heading+g.table(slice)))
		}
	}
	return g.page.scrolling(tallBox, func(Page) string { return b.String() })
}

// table is a matrix with its indices. A vector is one row under its indices, or several
// that each begin with theirs.
func (g grid) table(slice int) string {
	perRow := 10
	if g.widest > 14 {
		perRow = 1
	}
	var s sheet
	switch {
	case g.t.Rank() > 1:
		s = sheet{append([]cell{{}}, g.indices(g.columns...)...)}
		for _, row := range g.rows {
			s = append(s, g.indexedRow(row, g.rowOffset(slice, row), g.columns))
		}
	case len(g.columns) <= perRow || len(g.columns)*(g.widest+2) <= 120:
		s = sheet{g.indices(g.columns...), g.row(0, g.columns)}
	default:
		for _, columns := range g.wrappedColumns(perRow) {
			s = append(s, g.indexedRow(columns[0], 0, columns))
		}
	}
	return div("overflow-x:auto", s.html(monoCSS, func(int) string { return "" }))
}

func (g grid) indices(indices ...int) []cell {
	style := Style{css: Dim.css + "font-size:10px;"}
	return lists.Map(indices, func(i int) cell {
		if i == gap {
			return cell{}
		}
		return cell{text: strconv.Itoa(i), style: style, numeric: g.t.DType() != tensor.String}
	})
}

// indexedRow is some elements after their index, or else stands for rows that are left out.
func (g grid) indexedRow(index, rowOffset int, columns []int) []cell {
	if index == gap {
		return noteRow("⋮")
	}
	return append(g.indices(index), g.row(rowOffset, columns)...)
}
