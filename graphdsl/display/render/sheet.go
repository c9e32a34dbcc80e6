package render

import (
	"slices"
	"strings"
)

// sheet is rows of cells: the part of a table, or of a tensor, that is shown.
type sheet [][]cell

type cell struct {
	text    string
	style   Style
	numeric bool // its column lines up on the right
	wraps   bool // in HTML
	isNote  bool // it is a row by itself, and in no column
}

func noteRow(text string) []cell { return []cell{cellOf(Note(text))} }

type column struct {
	width, longestWord int
	numeric            bool
}

func (s sheet) columns() (columns []column) {
	for _, row := range s {
		for i, cell := range row {
			if i == len(columns) {
				columns = append(columns, column{})
			}
			if c := &columns[i]; !cell.isNote {
				c.width = max(c.width, Width(cell.text))
				c.numeric = c.numeric || cell.numeric
				for _, word := range words(cell.text) {
					c.longestWord = max(c.longestWord, Width(trimmed(word)))
				}
			}
		}
	}
	return columns
}

// pad adds to the painted form of a text the spaces that fill the column.
func (c column) pad(text, painted string) string {
	if c.numeric {
		return spaces(c.width-Width(text)) + painted
	}
	return painted + spaces(c.width-Width(text))
}

const columnGap = 2

// lines fits a width if it can. Phrases wrap within their columns. A word is never broken, so that
// it can be copied: if it is wider than its column, the rest of its row goes on below.
func (s sheet) lines(p Page, width int) (lines []string) {
	columns := s.columns()
	squeeze(columns, width)
	for _, row := range s {
		var open []string
		left := 0
		for i, cell := range row {
			c := columns[i]
			if cell.isNote {
				c = column{width: Width(cell.text)}
			}
			parts := Wrap(cell.text, c.width)
			overflows := slices.ContainsFunc(parts, func(part string) bool { return Width(part) > c.width })
			for n, part := range parts {
				parts[n] = c.pad(part, p.Paint(cell.style, part))
			}
			open = Beside(open, left, parts...)
			if overflows && slices.ContainsFunc(row[i+1:], hasText) {
				lines = append(lines, open...)
				open = nil
			}
			left += c.width + columnGap
		}
		lines = append(lines, open...)
	}
	return lines
}

func hasText(c cell) bool { return c.text != "" }

// squeeze narrows the widest columns of words until all fit a width: evenly, as far as
// their phrases can wrap, and then one at a time, so that few rows must go on below.
func squeeze(columns []column, width int) {
	const narrowest = 14
	excess := -width - columnGap
	for _, c := range columns {
		excess += c.width + columnGap
	}
	canWrap := func(c column) bool { return c.width > max(narrowest, c.longestWord) }
	canOverflow := func(c column) bool { return c.width > narrowest }
	for excess > 0 {
		c, step := widest(columns, canWrap), 1
		if c == nil {
			c = widest(columns[:len(columns)-1], canOverflow)
			if c == nil {
				return
			}
			step = min(excess, c.width-narrowest/2)
		}
		c.width -= step
		excess -= step
	}
}

// widest is nil if no column of words can be narrowed.
func widest(columns []column, canNarrow func(column) bool) (found *column) {
	for i, c := range columns {
		if !c.numeric && canNarrow(c) && (found == nil || c.width > found.width) {
			found = &columns[i]
		}
	}
	return found
}

// html is laid out as a table by its styles, and without them by spaces. A real table would
// not do: the export's parser gives each one a tbody, which its filter then spells out.
func (s sheet) html(css string, rowCSS func(row int) string) string {
	columns := s.columns()
	var b strings.Builder
	for i, row := range s {
		var cells []string
		for j, cell := range row {
			cells = append(cells, cell.html(columns[j]))
		}
		b.WriteString(div("display:table-row;"+rowCSS(i), trimmed(strings.Join(cells, spaces(columnGap)))))
	}
	return preformatted("display:table;white-space:nowrap;margin:2px 0;"+css, b.String())
}

func (c cell) html(in column) string {
	style, markup := c.style, escaped(c.text)
	style.css += "display:table-cell;padding:2px 7px"
	switch {
	case c.isNote:
		style.css += ";max-width:0" // it runs over the columns, and widens none
	case in.numeric:
		style.css += ";text-align:right"
	case c.wraps:
		style.css += ";white-space:normal"
		markup = wrappable(c.text)
	}
	return in.pad(c.text, style.span(markup))
}
