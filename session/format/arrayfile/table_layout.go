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
	emptyRows    RowChoice
	totals       RowChoice
	names        []string // "" where a column has no name
	quotedText   []bool   // columns whose first value is marked as text by its quotes
	needed       int      // cells that a row must have; the columns after them have no name
	firstLine    int      // of the data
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
			isMostRows := 2*count >= len(rows) && count > 1 || len(rows) == 1
			if isMostRows && count > bestCount {
				best, bestCount = separator, count
			}
		}
	}
	return best
}

func newTable(text string, usual byte, options Options) (*table, error) {
	t := &table{text: withNewlines(text), emptyRows: options.EmptyRows, totals: options.Totals, notice: options.notice}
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
	rest, isNamed := strings.CutPrefix(t.text, "sep=")
	if isNamed && rest != "" && strings.IndexByte(",;\t|: ", rest[0]) >= 0 {
		t.separator, t.text = rest[0], rest[1:]
		return t.sample(t.text)
	}
	// Most programs that write tabs never quote, and a spreadsheet always quotes correctly.
	t.separator = findSeparator(t.text, usual)
	if t.separator == '\t' && strings.Contains(t.text, `"`) {
		t.plain = t.eachRow(t.text, func(*row) error { return nil }) != nil
		if t.plain && opensACellWithQuote(t.text) {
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

func opensACellWithQuote(tsv string) bool {
	return tsv[0] == '"' || strings.Contains(tsv, "\t\"") || strings.Contains(tsv, "\n\"")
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
	var unsettled error
	for _, r := range rows {
		for _, text := range r.cells {
			at := strings.IndexAny(text, ".,")
			if at < 0 || parseCell(text, text[at] == ',').kind != floatCell {
				continue
			}
			grouped := couldBeThousands(text[:at], text[at+1:])
			switch {
			case !grouped && text[at] == ',':
				commas++
			case !grouped:
				points++
			case separator == ';' && unsettled == nil:
				unsettled = ambiguous(
					`line %d: %q could be a fraction or thousands; give the decimal mark as decimal="." or decimal=","`,
					r.line,
					text,
				)
			}
		}
	}
	if commas+points == 0 {
		return false, unsettled
	}
	// Between commas, a lone column of quoted "1,2" is as likely a list as a number.
	return commas > points && separator != ',' && separator != noSeparator, nil
}

// couldBeThousands takes what is before and after a comma or point.
func couldBeThousands(before, after string) bool {
	before, after = strings.TrimLeft(before, " +-"), strings.TrimSpace(after)
	startsGroup := len(before) > 0 && len(before) <= 3 && before[0] != '0'
	return startsGroup && len(after) == 3 && strings.Trim(after, "0123456789") == ""
}

// noticeEnd points out empty rows at the end.
func (t *table) noticeEnd() {
	blank := " \r\n" + string(t.separator)
	text := strings.TrimRight(t.text, blank)
	_, below, _ := strings.Cut(t.text[len(text):], "\n")
	if t.emptyRows == "" && strings.Trim(below, " \r\n") != "" {
		t.notice(`the rows of empty cells after line %d were dropped; empty_rows="keep" keeps them`,
			lineAt(text, len(text)))
	}
}

// name is the header's name for a column, or one made from its position.
func (t *table) name(column int) string {
	return cmp.Or(t.names[column], defaultName(column))
}

func defaultName(column int) string { return "column" + strconv.Itoa(column) }
