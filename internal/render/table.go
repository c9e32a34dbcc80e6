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

	"github.com/tfrepl/tfrepl/internal/stats"
)

// Table is rows of cells under a header. Numbers line up on the right.
//
// A cell is nil, a string, [Code], [Good], [Bad] or [Faint], an int, int64, uint64 or float64, a
// bool, a time.Duration, [Bytes], a [Numeral], a [Bar] or a fmt.Stringer.
type Table struct {
	Columns []string // nil for no header
	Rows    [][]any
	Empty   string // shown when there is no row
	Most    int    // rows to show, if not the usual number; the rest are left out of the middle
}

// Numeral is a cell that holds a number, already spelled.
type Numeral string

// Bytes is a cell that holds an amount of memory.
type Bytes int64

// Bar is a cell that holds another, and a bar from 0 to 1 beside it.
type Bar struct {
	Value any
	Share float64
}

// entry is a cell, spelled.
type entry struct {
	text    string
	style   Style
	numeric bool
	hasBar  bool
	share   float64
}

func entryOf(value any) entry {
	const mostColumns = 400
	phrase := func(style Style, text string) entry { return entry{text: Label(text, mostColumns), style: style} }
	switch v := value.(type) {
	case nil:
		return entry{}
	case Code:
		return phrase(mono, string(v))
	case Good:
		return phrase(Pass, string(v))
	case Bad:
		return phrase(Fault, string(v))
	case Faint:
		return phrase(Dim, string(v))
	case Numeral:
		return entry{text: string(v), numeric: true}
	case bool:
		return entry{text: map[bool]string{true: "yes", false: "no"}[v]}
	case int:
		return entry{text: comma(v), numeric: true}
	case int64:
		return entry{text: humanize.Comma(v), numeric: true}
	case uint64:
		return entry{text: humanize.BigComma(new(big.Int).SetUint64(v)), numeric: true}
	case float64:
		if !stats.IsFinite(v) {
			return entry{text: nonFinite(v), style: Fault, numeric: true}
		}
		return entry{text: Number(v), numeric: true}
	case time.Duration:
		return entry{text: Duration(v), numeric: true}
	case Bytes:
		return entry{text: humanize.Bytes(uint64(max(v, 0))), numeric: true}
	case Bar:
		e := entryOf(v.Value)
		if e.hasBar = true; v.Share > 0 {
			e.share = min(v.Share, 1)
		}
		return e
	}
	return phrase(Normal, fmt.Sprint(value))
}

// sheet is the part of a table that is shown.
type sheet struct {
	rows    []sheetRow
	columns []column
}

// sheetRow has entries, or else stands for rows that are left out.
type sheetRow struct {
	entries []entry
	leftOut int
}

type column struct {
	title           string
	width           int // of the text, without a bar
	numeric, hasBar bool
}

// sheet keeps some rows at most: the first bad ones, and then those at the edges.
func (t Table) sheet(most int) (s sheet) {
	kept := map[int]bool{}
	for i := 0; i < len(t.Rows) && len(kept) < most/2; i++ {
		if slices.ContainsFunc(t.Rows[i], func(value any) bool { _, bad := value.(Bad); return bad }) {
			kept[i] = true
		}
	}
	if len(t.Rows) > most {
		most -= len(kept)
	}
	for _, i := range edges(len(t.Rows), most) {
		kept[i] = true
	}
	for _, title := range t.Columns {
		title = entryOf(title).text
		s.columns = append(s.columns, column{title: title, width: Width(title)})
	}
	for i, row := range t.Rows {
		switch {
		case kept[i]:
			s.add(row)
		case i == 0 || kept[i-1]:
			s.rows = append(s.rows, sheetRow{leftOut: 1})
		default:
			s.rows[len(s.rows)-1].leftOut++
		}
	}
	return s
}

func (s *sheet) add(row []any) {
	entries := make([]entry, len(row))
	for i, value := range row {
		if i == len(s.columns) {
			s.columns = append(s.columns, column{})
		}
		e, c := entryOf(value), &s.columns[i]
		c.width, c.numeric, c.hasBar = max(c.width, Width(e.text)), c.numeric || e.numeric, c.hasBar || e.hasBar
		entries[i] = e
	}
	s.rows = append(s.rows, sheetRow{entries: entries})
}

func (s sheet) titles(style Style) []entry {
	titles := make([]entry, len(s.columns))
	for i, c := range s.columns {
		titles[i] = entry{text: c.title, style: style}
	}
	return titles
}

func (r sheetRow) note() string { return ellipsis + " " + Count(r.leftOut, "more row") }

const (
	mostRows  = 200
	columnGap = 2
	barWidth  = 10
	longName  = 30
)

// Lines implements View. On a terminal, phrases wrap within their columns. Elsewhere each row is one line, for grep.
func (t Table) Lines(p Page) (lines []string) {
	if len(t.Rows) == 0 {
		return t.placeholder().Lines(p)
	}
	s := t.sheet(cmp.Or(t.Most, mostRows))
	if p.Terminal {
		s.squeeze(p.Width)
	}
	if t.Columns != nil {
		lines = s.rowLines(p, s.titles(Dim))
	}
	for _, row := range s.rows {
		if row.leftOut > 0 {
			lines = append(lines, p.Paint(Dim, row.note()))
		} else {
			lines = append(lines, s.rowLines(p, row.entries)...)
		}
	}
	return lines
}

func (t Table) placeholder() Faint {
	if t.Empty == "" {
		return "none"
	}
	return Faint(t.Empty)
}

// squeeze narrows the widest columns of words until the sheet fits, but never below their longest word.
func (s *sheet) squeeze(width int) {
	narrowest := make([]int, len(s.columns))
	for i, c := range s.columns {
		narrowest[i] = max(14, Width(c.title))
	}
	for _, row := range s.rows {
		for i, e := range row.entries {
			for word := range words(e.text) {
				narrowest[i] = max(narrowest[i], Width(strings.TrimRight(word, " ")))
			}
		}
	}
	excess := -width - columnGap
	for _, c := range s.columns {
		if excess += c.width + columnGap; c.hasBar {
			excess += 1 + barWidth
		}
	}
	for ; excess > 0; excess-- {
		var widest *column
		for i, c := range s.columns {
			if !c.numeric && c.width > narrowest[i] && (widest == nil || c.width > widest.width) {
				widest = &s.columns[i]
			}
		}
		if widest == nil {
			return
		}
		widest.width--
	}
}

func (s *sheet) rowLines(p Page, entries []entry) []string {
	wrapped, height := make([][]string, len(entries)), 1
	for i, e := range entries {
		wrapped[i] = wrap(e.text, s.columns[i].width)
		height = max(height, len(wrapped[i]))
	}
	lines := make([]string, height)
	for n := range lines {
		parts := make([]string, len(entries))
		for i, e := range entries {
			text, c := "", s.columns[i]
			if n < len(wrapped[i]) {
				text = wrapped[i][n]
			}
			parts[i] = p.Paint(e.style, text) + spaces(c.width-Width(text))
			if c.numeric {
				parts[i] = spaces(c.width-Width(text)) + p.Paint(e.style, text)
			}
			if c.hasBar {
				bar := ""
				if n == 0 {
					bar = textBar(e.share, barWidth)
				}
				parts[i] += " " + p.Paint(Accent, bar) + spaces(barWidth-Width(bar))
			}
		}
		lines[n] = strings.TrimRight(strings.Join(parts, spaces(columnGap)), " ")
	}
	return lines
}

// textBar fills a share of some columns with blocks, to an eighth of one.
func textBar(share float64, width int) string {
	eighths := int(math.Round(share * float64(8*width)))
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

// HTML implements View.
func (t Table) HTML(p Page) string {
	if len(t.Rows) == 0 {
		return t.placeholder().HTML(p)
	}
	for most := min(cmp.Or(t.Most, mostRows), len(t.Rows)); ; most = most * 3 / 4 {
		if markup := t.sheet(most).html(t.Columns != nil); len(markup) <= p.Budget || most <= 2 {
			return markup
		}
	}
}

func (s sheet) html(withHeader bool) string {
	cellsOf := func(entries []entry, css string) (cells []htmlCell) {
		for i, e := range entries {
			cell := htmlCell{e, ";padding:3px 10px" + css}
			isLong := func(word string) bool { return len(word) > longName }
			switch cell.numeric = s.columns[i].numeric; {
			case cell.numeric:
				cell.css += ";text-align:right;white-space:nowrap"
			case slices.ContainsFunc(strings.Fields(e.text), isLong): // or it would push later columns out of view
				cell.css += ";word-break:break-all;min-width:160px"
			case !isLong(e.text):
				cell.css += ";white-space:nowrap"
			}
			cells = append(cells, cell)
		}
		return cells
	}
	var rows []htmlRow
	if withHeader {
		rows = append(rows, htmlRow{cells: cellsOf(s.titles(Strong), ";border-bottom:"+ruleCSS)})
	}
	for i, row := range s.rows {
		next := htmlRow{cells: cellsOf(row.entries, "")}
		switch {
		case row.leftOut > 0:
			next.cells = cellsOf([]entry{{text: row.note(), style: Dim}}, "")
		case slices.ContainsFunc(row.entries, func(e entry) bool { return e.style == Fault }):
			next.css = ";background:rgba(229,64,94,0.14)"
		case i%2 == 1:
			next.css = ";background:rgba(128,128,128,0.07)"
		}
		rows = append(rows, next)
	}
	return scrolling(tallBox, htmlTable(proseCSS+";font-size:12px", rows))
}
