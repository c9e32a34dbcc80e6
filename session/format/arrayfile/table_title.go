package arrayfile

import (
	"slices"
	"strings"
)

const maxTitleRows = 20

// headerRow passes over the comments above the table, and the rows above its names that have
// text in their first cell alone.
func (t *table) headerRow(rows []row) int {
	if t.separator == noSeparator {
		return t.headerOfColumn(rows)
	}
	width := len(rows[len(rows)-1].cells)
	isComment := func(r row) bool { return strings.HasPrefix(r.cells[0], "#") && len(r.cells) != width }
	first := slices.IndexFunc(rows, func(r row) bool {
		return !isComment(r) && (!t.isName(r, 0) || strings.TrimSpace(strings.Join(r.cells[1:], "")) != "")
	})
	if width < 2 || first <= 0 || first > maxTitleRows || len(rows[first].cells) != width ||
		!isComment(rows[0]) && slices.ContainsFunc(rows[first].cells, t.isValue) {
		return 0
	}
	return first
}

// headerOfColumn is for a table of one column, where a title is as wide as the rest. It takes two signs to pass one over:
// it is set apart, and a name with only values below it follows. One sign gets a notice.
func (t *table) headerOfColumn(rows []row) int {
	isText := func(r row) bool { return r.quoted[0] || t.isName(r, 0) }
	if len(rows) < 3 || rows[0].quoted[0] || !isText(rows[0]) || !isText(rows[1]) {
		return 0
	}
	data := slices.IndexFunc(rows, func(r row) bool { return !isText(r) })
	namesValues := data > 0 && data <= maxTitleRows && !slices.ContainsFunc(rows[data:], isText)
	name := 1
	if namesValues {
		name = data - 1
	}
	setApart := strings.HasPrefix(rows[0].cells[0], "#") ||
		t.emptyRows != KeepEmptyRows && rows[name].line > rows[0].line+name
	switch {
	case setApart && namesValues:
		return name
	case setApart:
		t.notice("line %d is read as the name of the only column; if it is a title, remove it", rows[0].line)
	case namesValues:
		t.notice(
			"line %d is read as the name of the only column; if it is a title, put an empty line after it",
			rows[0].line,
		)
	}
	return 0
}
