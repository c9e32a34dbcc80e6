package arrayfile

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// sampleRows is how many rows are looked at to work out a table's layout.
const sampleRows = 1000

// table is a CSV text whose layout is known.
type table struct {
	dialect
	text         string
	decimalComma bool
	emptyRows    EmptyRows
	names        []string // "" where a column has no name
	quotedText   []bool   // columns whose first value is marked as text by its quotes
	needed       int      // cells that a row must have; the columns after them have no name
	firstLine    int      // of the data
	totalsLine   int      // of the last row, if it is labelled as sums; known once the rows have been read
	notice       func(format string, args ...any)
}

// sample gives the first rows that are not empty.
func (d dialect) sample(text string) (rows []row, err error) {
	const maxCells = 20_000
	total := 0
	err = d.eachRow(text, func(r *row) error {
		if !r.isEmpty() {
			rows = append(rows, row{slices.Clone(r.cells), slices.Clone(r.quoted), r.line})
			total += len(r.cells)
		}
		if len(rows) == sampleRows || total > maxCells && len(rows) > 10 {
			return errEnough
		}
		return nil
	})
	return rows, err
}

// findSeparator picks the separator that splits the most rows alike. A comma comes after
// a tab and a semicolon, since files with those have commas in their numbers.
func findSeparator(text string, usual byte) byte {
	best, bestCount := usual, 0
	for _, separator := range []byte("\t;,|") {
		if strings.IndexByte(text, separator) < 0 {
			continue
		}
		d := dialect{separator: separator}
		rows, err := d.sample(text)
		d.plain = err != nil && separator == '\t' && separator == usual
		if d.plain {
			rows, _ = d.sample(text)
		}
		widths := map[int]int{}
		for _, r := range rows {
			if width := len(r.cells); width > 1 {
				widths[width]++
			}
		}
		for _, count := range widths {
			if count > bestCount && (2*count >= len(rows) && count > 1 || len(rows) == 1) {
				best, bestCount = separator, count
			}
		}
	}
	return best
}

func newTable(text string, usual byte, options Options) (*table, error) {
	t := &table{text: withNewlines(text), emptyRows: options.EmptyRows, notice: options.notice}
	rows, err := t.findDialect(usual, options.Decimal)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, errors.New("it has no rows")
	}
	t.keepSpaces = options.KeepSpaces
	t.decimalComma, err = findDecimal(rows, t.separator, options.Decimal)
	if err != nil {
		return nil, err
	}
	rows, err = t.belowTitle(rows, options.Header)
	if err != nil {
		return nil, err
	}
	return t, t.readHeader(rows, options.Header)
}

// findDialect also gives a sample of the rows.
func (t *table) findDialect(usual byte, decimal string) ([]row, error) {
	// Excel's own way to name the separator.
	if rest, ok := strings.CutPrefix(t.text, "sep="); ok && rest != "" && strings.IndexByte(",;\t|: ", rest[0]) >= 0 {
		t.separator, t.text = rest[0], rest[1:]
		return t.sample(t.text)
	}
	// Most programs that write tabs never quote, and a spreadsheet always quotes correctly.
	t.separator = findSeparator(t.text, usual)
	if t.separator == '\t' && strings.Contains(t.text, `"`) {
		t.plain = t.eachRow(t.text, func(*row) error { return nil }) != nil
		if t.plain && (t.text[0] == '"' || strings.Contains(t.text, "\t\"") || strings.Contains(t.text, "\n\"")) {
			t.notice("its quotes are kept as text, since they do not all enclose whole cells")
		}
	}
	rows, err := t.sample(t.text)
	if len(rows) > 0 && len(rows[0].cells) == 1 && string(t.separator) == decimal {
		rows = rows[:1] // the commas below are in numbers
	}
	if len(rows) == 0 || len(rows[0].cells) > 1 {
		return rows, err
	}
	if first := firstSplitRow(rows); first > 0 {
		if t.startsBelowTitle(rows, first, usual) {
			return rows, err
		}
		t.notice(
			"it is read as one column, since line %d has no %q; if that line is a title, put an empty line after it",
			rows[0].line,
			t.separator,
		)
	}
	t.separator = noSeparator
	return t.sample(t.text)
}

// firstSplitRow gives the first row of several cells, if most rows from there on have several, or -1.
func firstSplitRow(rows []row) int {
	isSplit := func(r row) bool { return len(r.cells) > 1 }
	first := slices.IndexFunc(rows, func(r row) bool { return isSplit(r) && !strings.HasPrefix(r.cells[0], "#") })
	if first < 0 || 2*countRows(rows[first:], isSplit) <= len(rows)-first {
		return -1
	}
	return first
}

func countRows(rows []row, counts func(row) bool) (count int) {
	for _, r := range rows {
		if counts(r) {
			count++
		}
	}
	return count
}

// startsBelowTitle tells the lines above a table from the name of one column, whose text
// happens to hold the separator from rows[first] on.
func (t *table) startsBelowTitle(rows []row, first int, usual byte) bool {
	body := rows[first:]
	setApart := strings.HasPrefix(rows[0].cells[0], "#") || body[0].line > rows[first-1].line+1
	withValues := countRows(body, func(r row) bool { return slices.ContainsFunc(r.cells, t.isValue) })
	prose := strings.Contains(t.text, body[0].cells[0]+string(t.separator)+" "+body[0].cells[1])
	return setApart || 2*withValues >= len(body) || t.separator == usual && !prose
}

// findDecimal reports whether numbers have a decimal comma. It does not guess at 1,234 or,
// where semicolons suggest a continental spreadsheet, at 1.234.
func findDecimal(rows []row, separator byte, given string) (bool, error) {
	if given != "" {
		return given == ",", nil
	}
	var commas, points int
	var doubt error
	for _, r := range rows {
		for _, text := range r.cells {
			at := strings.IndexAny(text, ".,")
			if at < 0 || parseCell(text, text[at] == ',').kind != floatCell {
				continue
			}
			whole, fraction := strings.TrimLeft(text[:at], " +-"), strings.TrimSpace(text[at+1:])
			grouped := len(whole) > 0 && len(whole) <= 3 && whole[0] != '0' && len(fraction) == 3 &&
				strings.Trim(fraction, "0123456789") == ""
			switch {
			case !grouped && text[at] == ',':
				commas++
			case !grouped:
				points++
			case separator == ';' && doubt == nil:
				doubt = ambiguous(
					`line %d: %q could be a fraction or thousands; give the decimal mark as decimal="." or decimal=","`,
					r.line,
					text,
				)
			}
		}
	}
	if commas+points == 0 {
		return false, doubt
	}
	// Between commas, a lone column of quoted "1,2" is as likely a list as a number.
	return commas > points && separator != ',' && separator != noSeparator, nil
}

// noticeEnd points out empty rows at the end, and a last row of sums, which would pass for data.
func (t *table) noticeEnd() {
	blank := " \r\n" + string(t.separator)
	text := strings.TrimRight(t.text, blank)
	if _, below, _ := strings.Cut(t.text[len(text):], "\n"); t.emptyRows == "" && strings.Trim(below, " \r\n") != "" {
		t.notice(`the rows of empty cells after line %d were dropped; empty_rows="keep" keeps them`,
			lineAt(text, len(text)))
	}
	if t.totalsLine > 0 {
		t.notice("line %d looks like a row of totals, and is read as data", t.totalsLine)
	}
}

func (t *table) isName(r row, column int) bool {
	return parseCell(r.cells[column], t.decimalComma).kind == textCell
}

func (t *table) isValue(text string) bool {
	return parseCell(text, t.decimalComma).kind&(textCell|missingCell) == 0
}

func (t *table) readHeader(rows []row, given *bool) (err error) {
	first := rows[0]
	var hasHeader bool
	if given != nil {
		hasHeader = *given
	} else if hasHeader, err = t.looksLikeHeader(rows); err != nil {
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
	if name := strings.TrimPrefix(t.names[0], "# "); !first.quoted[0] { // as numpy.savetxt writes it
		t.names[0] = name
	}
	for t.needed > 1 && t.names[t.needed-1] == "" {
		t.needed--
	}
	// Quotes mark text only in a file that does not put them around everything, needed or not.
	if len(rows) > 1 && (hasBareCell(first) || hasBareCell(rows[1]) || allNeedQuotes(first) && allNeedQuotes(rows[1])) {
		copy(t.quotedText, rows[1].quoted)
	}
	return nil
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

// name is the header's name for a column, or one made from its position.
func (t *table) name(column int) string {
	return cmp.Or(t.names[column], defaultName(column))
}

func defaultName(column int) string { return "column" + strconv.Itoa(column) }
