package render

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// Table is rows of cells under a header. Numbers line up on the right, and a column with nothing in it is left out.
//
// A cell is nil, a string, [Code] or [Prose], an int, int64, uint64 or float64, a bool,
// a time.Duration, [Bytes], a [Numeral], a [Bar] or a fmt.Stringer. A [Note] is a row by itself.
type Table struct {
	Columns []string // nil for no header
	Rows    [][]any
	Empty   string // shown when there is no row
	MaxRows int    // to show, whatever room they take; the rest are left out of the middle
}

type (
	// Numeral is a cell that holds a number, already spelled.
	Numeral string
	// Bytes is a cell that holds an amount of memory.
	Bytes int64
	// Bar is a cell that shows a share from 0 to 1.
	Bar float64
	// Note is a remark among the rows, which runs across the columns.
	Note string
)

// maxColumns are shown of a cell or a title.
const maxColumns = 400

func cellOf(value any) cell {
	number := func(text string) cell { return cell{text: text, numeric: true} }
	switch v := value.(type) {
	case nil:
		return cell{}
	case Prose:
		return cell{text: Label(v.text, maxColumns), style: v.style}
	case Code:
		return cellOf(Prose{string(v), mono})
	case bool:
		if v {
			return cell{text: "yes"}
		}
		return cell{text: "no"}
	case Numeral:
		return number(string(v))
	case int:
		return number(comma(v))
	case int64:
		return number(humanize.Comma(v))
	case uint64:
		return number(humanize.BigComma(new(big.Int).SetUint64(v)))
	case float64:
		if !stats.IsFinite(v) {
			return cell{text: Number(v), style: Fault, numeric: true}
		}
		return number(Number(v))
	case time.Duration:
		return number(Duration(v))
	case Bytes:
		return number(humanize.Bytes(uint64(max(v, 0))))
	case Bar:
		const width = 10
		eighths := int(math.Round(8 * width * float64(min(max(v, 0), 1))))
		end := []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
		return cell{text: strings.Repeat("█", eighths/8) + end, style: Accent}
	case Note:
		return cell{text: Label(string(v), maxColumns), style: Dim, isNote: true}
	}
	return cellOf(Text(fmt.Sprint(value)))
}

func isBad(value any) bool {
	prose, _ := value.(Prose)
	return prose.style == Fault
}

// shownRows marks some rows at most: the first bad ones, and then those at the edges.
func (t Table) shownRows(most int) map[int]bool {
	shown := map[int]bool{}
	for i := 0; i < len(t.Rows) && len(shown) < most/2; i++ {
		if slices.ContainsFunc(t.Rows[i], isBad) {
			shown[i] = true
		}
	}
	if len(t.Rows) > most {
		most -= len(shown)
	}
	for _, i := range withoutGap(edges(len(t.Rows), most)) {
		shown[i] = true
	}
	return shown
}

// sheet spells some rows at most, under titles in a style.
func (t Table) sheet(most int, header Style) (s sheet) {
	shown, leftOut := t.shownRows(most), 0
	for i, values := range t.Rows {
		if !shown[i] {
			leftOut++
			if shown[i+1] || i+1 == len(t.Rows) {
				s = append(s, noteRow(more(leftOut, "row")))
				leftOut = 0
			}
			continue
		}
		s = append(s, lists.Map(values, cellOf))
	}
	columns := s.columns()
	if t.Columns != nil {
		titles := lists.Map(t.Columns, func(title string) cell { return cellOf(Prose{title, header}) })
		s = slices.Insert(s, 0, titles)
	}
	for j, c := range slices.Backward(columns) { // leave out those that are empty
		for i, row := range s {
			if c.width == 0 && j < len(row) && !row[j].isNote {
				s[i] = slices.Delete(row, j, j+1)
			}
		}
	}
	return s
}

const usualRows = 200

func (t Table) placeholder() Prose { return Faint(cmp.Or(t.Empty, "none")) }

// Lines implements View. Except on a terminal each row is one line, for grep.
func (t Table) Lines(p Page) []string {
	if len(t.Rows) == 0 {
		return t.placeholder().Lines(p)
	}
	width := unlimited
	if p.Terminal {
		width = p.Width
	}
	return t.sheet(cmp.Or(t.MaxRows, usualRows), Dim).lines(p, width)
}

// HTML implements View.
func (t Table) HTML(p Page) string {
	if len(t.Rows) == 0 {
		return t.placeholder().HTML(p)
	}
	for most := min(cmp.Or(t.MaxRows, usualRows), len(t.Rows)); ; most = most * 3 / 4 {
		if markup := t.html(most); len(markup) <= p.budget || most <= 2 || t.MaxRows > 0 {
			return p.scrolling(tallBox, func(Page) string { return markup })
		}
	}
}

func (t Table) html(most int) string {
	s := t.sheet(most, Style{css: "border-bottom:" + ruleCSS, bold: true})
	isLong := func(text string) bool { return len(text) > 24 }
	for _, row := range s {
		for i, c := range row {
			row[i].wraps = isLong(c.text)
			if slices.ContainsFunc(strings.Fields(c.text), isLong) { // or it would push later columns out of view
				row[i].style.css += "word-break:break-all;min-width:120px;"
			}
		}
	}
	return s.html(proseCSS+"font-size:12px", func(row int) string {
		switch {
		case slices.ContainsFunc(s[row], func(c cell) bool { return c.style.sgr == Fault.sgr }):
			return "background:rgba(229,64,94,0.14)"
		case row > 0 && row%2 == 0 && len(s[row]) > 1:
			return "background:rgba(128,128,128,0.07)"
		}
		return ""
	})
}
