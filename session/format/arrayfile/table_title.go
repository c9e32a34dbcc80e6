package arrayfile

import (
	"slices"
	"strings"
)

const maxTitleRows = 20

// headerRow passes over the comments above the table, and the rows above its names that have text in their first cell alone.
func (t *table) headerRow(rows []row) int {
	width := len(rows[len(rows)-1].cells)
	isComment := func(r row) bool { return strings.HasPrefix(r.cells[0], "#") && len(r.cells) != width }
	isTitle := func(r row) bool { return t.isName(r, 0) && strings.TrimSpace(strings.Join(r.cells[1:], "")) == "" }
	first := slices.IndexFunc(rows, func(r row) bool { return !isComment(r) && !isTitle(r) })
	if width < 2 || first <= 0 || first > maxTitleRows || len(rows[first].cells) != width {
		return 0
	}
	if !isComment(rows[0]) && slices.ContainsFunc(rows[first].cells, t.isValue) {
		return 0 // the row is data, so what is above it is no title
	}
	return first
}

// headerOfColumn is for a table of one column, where a title is as wide as the rest. It takes two signs
// to pass one over: it is set apart, and a name with only values below it follows.
func (t *table) headerOfColumn(rows []row, headerGiven bool) (int, error) {
	isText := func(r row) bool { return r.quoted[0] || t.isName(r, 0) }
	if len(rows) < 3 || rows[0].quoted[0] || !isText(rows[0]) || !isText(rows[1]) {
		return 0, nil
	}
	data := slices.IndexFunc(rows, func(r row) bool { return !isText(r) })
	namesValues := data > 0 && data <= maxTitleRows && !slices.ContainsFunc(rows[data:], isText)
	name := 1
	if namesValues {
		name = data - 1
	}
	afterEmptyLine := t.emptyRows != KeepEmptyRows && rows[name].line > rows[0].line+name
	setApart := strings.HasPrefix(rows[0].cells[0], "#") || afterEmptyLine
	switch {
	case setApart && namesValues:
		return name, nil
	case headerGiven:
	case setApart:
		return 0, ambiguous("line %d could be a title or the name of the only column; "+
			"if it is a title, remove it, and otherwise give header=True", rows[0].line)
	case namesValues:
		return 0, ambiguous("line %d could be a title or the name of the only column; "+
			"if it is a title, put an empty line after it, and otherwise give header=True", rows[0].line)
	}
	return 0, nil
}

// belowTitle leaves out the rows of a sample that come before the table.
func (t *table) belowTitle(rows []row, header *bool) (_ []row, err error) {
	first := 0
	switch {
	case header != nil && !*header:
	case t.separator == noSeparator:
		first, err = t.headerOfColumn(rows, header != nil)
	default:
		first = t.headerRow(rows)
	}
	if first > 0 {
		t.notice("the table starts at line %d; what is above it was skipped", rows[first].line)
	}
	return rows[first:], err
}
