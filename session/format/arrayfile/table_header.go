package arrayfile

import (
	"slices"
	"strconv"
	"strings"
)

const maxTitleRows = 20

// headerRow passes over what is above the table's names: comments, rows that have text in their first cell alone,
// and narrower rows that an empty line sets apart.
func (t *table) headerRow(rows []row) int {
	width := len(rows[len(rows)-1].cells)
	isComment := func(r row) bool { return strings.HasPrefix(r.cells[0], "#") && len(r.cells) != width }
	isTitle := func(r row) bool { return t.isName(r, 0) && strings.TrimSpace(strings.Join(r.cells[1:], "")) == "" }
	first := slices.IndexFunc(rows, func(r row) bool { return !isComment(r) && !isTitle(r) })
	wide := slices.IndexFunc(rows, func(r row) bool { return len(r.cells) >= width })
	if wide > first && first >= 0 && rows[wide].line > rows[wide-1].line+1 {
		first = wide
	}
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
	afterEmptyLine := t.emptyRows != KeepRows && rows[name].line > rows[0].line+name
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

func (t *table) isName(r row, column int) bool {
	return parseCell(r.cells[column], t.decimalComma).kind == textCell
}

func (t *table) isValue(text string) bool {
	return parseCell(text, t.decimalComma).kind&(textCell|missingCell) == 0
}

func (t *table) readHeader(rows []row, given *bool) error {
	first := rows[0]
	hasHeader, err := t.looksLikeHeader(rows)
	if given != nil {
		hasHeader, err = *given, nil
	}
	if err != nil {
		return err
	}
	t.names, t.quotedText = make([]string, len(first.cells)), make([]bool, len(first.cells))
	t.firstLine, t.needed = first.line, len(first.cells)
	if !hasHeader {
		return nil
	}
	t.firstLine++
	for i, name := range first.cells {
		t.names[i] = unguard(name)
	}
	if !first.quoted[0] {
		t.names[0] = strings.TrimPrefix(t.names[0], "# ") // as numpy.savetxt writes it
	}
	for t.needed > 1 && t.names[t.needed-1] == "" {
		t.needed--
	}
	if len(rows) > 1 && quotesMarkText(first, rows[1]) {
		copy(t.quotedText, rows[1].quoted)
	}
	return nil
}

// quotesMarkText is false for a file that puts them around everything, needed or not.
func quotesMarkText(first, second row) bool {
	return hasBareCell(first) || hasBareCell(second) || allNeedQuotes(first) && allNeedQuotes(second)
}

func allNeedQuotes(r row) bool {
	return !slices.ContainsFunc(r.cells, func(text string) bool { return !needsQuotes(text) })
}

func hasBareCell(r row) bool {
	for i, text := range r.cells {
		if text != "" && !r.quoted[i] {
			return true
		}
	}
	return false
}

func (t *table) looksLikeHeader(rows []row) (bool, error) {
	first, second := rows[0], rows[min(1, len(rows)-1)]
	var names, values int
	for i, text := range first.cells {
		markedAsText := first.quoted[i] && (hasBareCell(first) || hasBareCell(second))
		switch {
		case t.isName(first, i) || markedAsText && t.isValue(text):
			names++
			if i < len(second.cells) && t.isValue(second.cells[i]) && !second.quoted[i] {
				return true, nil
			}
		case t.isValue(text):
			values++
		}
	}
	switch {
	case values == 0:
		return true, nil
	case names == 0 && (len(rows) == 1 || !isPandasHeader(first.cells)):
		return false, nil
	}
	return false, ambiguous("line %d could be names or data; say which with header=True or header=False", first.line)
}

// isPandasHeader spots the column numbers that pandas writes above a plain array, perhaps after a column for its index.
func isPandasHeader(cells []string) bool {
	if cells[0] == "" {
		cells = cells[1:]
	}
	for i, text := range cells {
		if text != strconv.Itoa(i) {
			return false
		}
	}
	return true
}
