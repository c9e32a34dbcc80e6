package render

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/internal/stats"
	"github.com/tfrepl/tfrepl/tensor"
)

func (v tensorView) HTML(p Page) string {
	return div(monoCSS+";line-height:1.6", "<div>"+v.headingHTML(p)+"</div>"+v.gridHTML(p))
}

// labelled is the tensor as an item of a tree: as much of it as the budget allows.
func (v tensorView) labelled(p Page, label string) string {
	const mostBytes = 8000 // a few rows, so that the next item is in view
	heading := label + v.headingHTML(p)
	if p.Budget -= len(heading); v.t.Len() > glanceElements {
		p.Budget = min(p.Budget, mostBytes)
	}
	return under(heading, v.gridHTML(p))
}

func (v tensorView) headingHTML(p Page) string {
	return Strong.Span(Label(v.t.Type(), keyWidth)) + factsHTML(v.facts(p)) + v.histogramHTML(p)
}

func factsHTML(facts []fact) (markup string) {
	for _, fact := range facts {
		markup += htmlGap + fact.style.Span(fact.text)
	}
	return markup
}

// histogramHTML is a word-sized histogram. That of a large tensor is drawn from a sample,
// which looks the same at this size and saves a second pass.
func (v tensorView) histogramHTML(p Page) string {
	const leastElements, leastBudget, sampleLen, height = 16, 6000, 1 << 15, 16
	if !v.t.DType().IsNumeric() || v.t.Len() < leastElements || p.Budget < leastBudget {
		return ""
	}
	s := p.summary(v.t)
	if !(s.Min < s.Max) {
		return ""
	}
	bins := min(24, s.Count/2)
	if v.t.DType().IsInteger() {
		bins = int(min(float64(bins), s.Max-s.Min+1))
	}
	counts, err := stats.Histogram(p.ctx, stats.Sample(v.t, sampleLen), stats.Bins{Range: s.Range(), Count: bins})
	p.Fail(err)
	var bars strings.Builder
	for _, count := range counts {
		fmt.Fprintf(&bars, `<span style="display:inline-block;width:%dpx;height:%.0fpx;background:#3b8bd9"></span>`,
			72/bins, math.Ceil(height*float64(count)/float64(max(slices.Max(counts), 1))))
	}
	return htmlGap + element("span", "white-space:nowrap;border-bottom:"+ruleCSS, bars.String())
}

// gridHTML is the largest excerpt within the budget, or "" if there is no room for any.
func (v tensorView) gridHTML(p Page) string {
	if v.t.Len() == 0 {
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
		if min(all.slices, most.slices)*min(all.rows, most.rows)*min(all.columns, most.columns)*bytesPerCell > p.Budget {
			continue
		}
		grid := htmlGrid{excerptOf(v.t, most, spellBriefly(stringWidth)), v.shade(p)}
		if markup := grid.html(p); len(markup) <= p.Budget {
			if v.t.Rank() == 2 && grid.isCut() && grid.shade != nil && p.Budget-len(markup) > overviewBytes {
				return div(besideCSS, markup) + div(besideCSS, v.overviewHTML(p))
			}
			return markup
		}
	}
	return ""
}

// htmlGrid writes an excerpt as shaded tables with their indices.
type htmlGrid struct {
	excerpt
	shade func(offset int) float64
}

const besideCSS = "display:inline-block;vertical-align:top;max-width:100%;margin-right:16px"

func (g htmlGrid) html(p Page) string {
	switch {
	case g.t.Rank() == 1:
		return g.vector()
	case g.t.Rank() == 2:
		return g.matrix(0)
	}
	var b strings.Builder
	for i, slice := range g.slices {
		title, faults := g.sliceHeading(p, i)
		heading := "<div>" + Dim.Span(Label(title, keyWidth)) + factsHTML(faults) + "</div>"
		if slice == gap {
			b.WriteString(heading)
		} else {
			b.WriteString(div(besideCSS, heading+g.matrix(slice)))
		}
	}
	return scrolling(tallBox, b.String())
}

func (g htmlGrid) table(rows []htmlRow) string {
	return div("overflow-x:auto", htmlTable(monoCSS+";text-align:right", rows))
}

func gridCell(css, text string) htmlCell {
	return htmlCell{entry{text: text, numeric: true}, ";padding:1px 6px;white-space:pre" + css}
}

func indexCells(indices ...int) (cells []htmlCell) {
	for _, i := range indices {
		text := strconv.Itoa(i)
		if i == gap {
			text = "…"
		}
		cells = append(cells, gridCell(";color:#888;font-size:10px", text))
	}
	return cells
}

// indexedRow is some elements after their index, or else stands for rows that are left out.
func (g htmlGrid) indexedRow(index, rowOffset int, columns []int) htmlRow {
	if index == gap {
		return htmlRow{cells: []htmlCell{gridCell(";color:#888", "⋮")}}
	}
	return htmlRow{cells: append(indexCells(index), g.cells(rowOffset, columns)...)}
}

func (g htmlGrid) matrix(slice int) string {
	rows := []htmlRow{{cells: append([]htmlCell{{}}, indexCells(g.columns...)...)}}
	for _, row := range g.rows {
		rows = append(rows, g.indexedRow(row, g.rowOffset(slice, row), g.columns))
	}
	return g.table(rows)
}

// vector is one row under its indices, or several that each begin with theirs.
func (g htmlGrid) vector() string {
	perRow := 10
	if g.widest > 14 {
		perRow = 1
	}
	if len(g.columns) <= perRow || (len(g.columns)*(g.widest+2) <= 120) {
		return g.table([]htmlRow{{cells: indexCells(g.columns...)}, {cells: g.cells(0, g.columns)}})
	}
	var rows []htmlRow
	for _, part := range g.columnsAroundGap() {
		for row := range slices.Chunk(part, perRow) {
			rows = append(rows, g.indexedRow(row[0], 0, row))
		}
	}
	return g.table(rows)
}

func (g htmlGrid) cells(rowOffset int, columns []int) []htmlCell {
	cells := make([]htmlCell, len(columns))
	for i, column := range columns {
		switch offset := rowOffset + column; {
		case column == gap:
			cells[i] = indexCells(gap)[0]
		case g.t.DType() == tensor.String:
			cells[i] = gridCell(";text-align:left;border-top:"+ruleCSS, g.texts[offset])
			cells[i].numeric = false
		case g.isBad(offset):
			cells[i] = gridCell(";color:#fff;background:#d6204b", g.texts[offset])
			cells[i].style = Strong
		default:
			strength := 0.0
			if g.shade != nil {
				strength = g.shade(offset)
			}
			c := tint(strength)
			cells[i] = gridCell(fmt.Sprintf(";background:rgba(%d,%d,%d,%.2f)", c.R, c.G, c.B, float64(c.A)/255), g.texts[offset])
		}
	}
	return cells
}
