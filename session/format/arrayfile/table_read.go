package arrayfile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/tensor"
)

// ColumnError reports a column that a table does not have.
type ColumnError struct {
	Column any
	Names  []string
}

func (e *ColumnError) Error() string {
	const maxShown = 20
	names := strings.Join(e.Names[:min(len(e.Names), maxShown)], ", ")
	if len(e.Names) > maxShown {
		names += ", ..."
	}
	return fmt.Sprintf("it has no column %#v; its %d columns are %s", e.Column, len(e.Names), names)
}

func parseTable(ctx context.Context, text string, usualSeparator byte, options Options) (any, error) {
	t, err := newTable(text, usualSeparator, options)
	if err != nil {
		return nil, err
	}
	defer t.noticeEnd()
	present, err := t.present(ctx)
	if err != nil {
		return nil, err
	}
	find, columns := t.finder(present), present
	if options.Columns != nil {
		columns = make([]int, len(options.Columns))
		for i, wanted := range options.Columns {
			columns[i], err = find(wanted)
			if err != nil {
				return nil, err
			}
		}
	}
	if err := memory.Check(tensor.Shape{t.maxRows(), len(columns)}.Bytes(tensor.String)); err != nil {
		return nil, fmt.Errorf("it %w", err)
	}
	if options.DType != tensor.Invalid {
		return t.matrix(ctx, columns, options.DType)
	}
	dtypes := map[int]tensor.DType{}
	for _, given := range options.ColumnDTypes {
		position, err := find(given.Column)
		if err != nil {
			return nil, err
		}
		dtypes[position] = given.DType
	}
	return t.columns(ctx, columns, dtypes)
}

// eachDataRow yields rows with exactly one cell for each column.
func (t *table) eachDataRow(ctx context.Context, yield func(cells []string, line int) error) error {
	filter, isWhole := dataFilter{table: t}, true
	err := t.eachRow(t.text, func(r *row) error {
		cells, err := filter.cells(r)
		if cells == nil {
			return err
		}
		err = cmp.Or(ctx.Err(), yield(cells, r.line))
		isWhole = err == nil
		return err
	})
	if err != nil || !isWhole {
		return err
	}
	return filter.end()
}

// dataFilter picks the rows of data out of all of a table's rows, in order.
type dataFilter struct {
	*table
	firstEmpty int // the line of a row of empty cells, after which no data may come
	totalsLine int // that of the latest row, if it is labelled as the sums of the others
}

// cells gives one for each column, or nil for a row that is no data.
func (f *dataFilter) cells(r *row) ([]string, error) {
	width := len(f.names)
	switch {
	case r.line < f.firstLine:
		return nil, nil
	case r.isEmpty():
		return f.emptyCells(r), nil
	case f.firstEmpty > 0:
		return nil, ambiguous(`line %d is an empty row, which could be missing values or a spacer; `+
			`say which with empty_rows="keep" or empty_rows="drop"`, f.firstEmpty)
	}
	cells := r.cells
	for len(cells) > width && strings.TrimSpace(cells[len(cells)-1]) == "" {
		cells = cells[:len(cells)-1]
	}
	for len(cells) < width && len(cells) >= f.needed {
		cells = append(cells, "")
	}
	if len(cells) != width {
		return nil, fmt.Errorf("line %d has %s, but the table has %s",
			r.line, words.Count(len(cells), "cell"), words.Count(width, "column"))
	}
	f.totalsLine = 0
	if f.totals != KeepRows && isLabelledAsTotals(cells) {
		if f.totals == DropRows {
			return nil, nil
		}
		f.totalsLine = r.line
	}
	return cells, nil
}

// end is called after the last row.
func (f *dataFilter) end() error {
	if f.totalsLine == 0 {
		return nil
	}
	return ambiguous(`line %d looks like a row of totals, but could be data; `+
		`say which with totals="drop" or totals="keep"`, f.totalsLine)
}

func (f *dataFilter) emptyCells(r *row) []string {
	// A blank line is no row, except where it is all that a missing value leaves.
	isBlankLine := len(r.cells) == 1 && len(f.names) > 1
	switch {
	case isBlankLine || f.emptyRows == DropRows:
	case f.emptyRows == KeepRows:
		return make([]string, len(f.names))
	default:
		f.firstEmpty = cmp.Or(f.firstEmpty, r.line)
	}
	return nil
}

func isLabelledAsTotals(cells []string) bool {
	at := slices.IndexFunc(cells, func(text string) bool { return text != "" })
	if at < 0 || cells[at][0] < 'A' {
		return false
	}
	label := strings.TrimRight(cells[at], ": ")
	return slices.ContainsFunc(totalLabels, func(total string) bool { return strings.EqualFold(label, total) }) &&
		slices.ContainsFunc(cells, func(text string) bool { return strings.ContainsAny(text, "0123456789") })
}

var totalLabels = []string{"total", "totals", "grand total", "sum"}

// ambiguity is an error that ends by naming the option that settles it.
type ambiguity struct{ error }

func ambiguous(format string, args ...any) error { return ambiguity{fmt.Errorf(format, args...)} }

// finder gives a function from a column's name, or its place among those present, to its position.
func (t *table) finder(present []int) func(column any) (int, error) {
	names := make([]string, len(present))
	positions := map[string][]int{}
	for i, column := range present {
		names[i] = t.name(column)
		positions[names[i]] = append(positions[names[i]], column)
	}
	return func(column any) (int, error) {
		name, _ := column.(string)
		at, isPlace := column.(int)
		switch {
		case isPlace && at >= -len(present) && at < len(present):
			return present[(at+len(present))%len(present)], nil
		case len(positions[name]) == 1:
			return positions[name][0], nil
		case len(positions[name]) > 1:
			return 0, twoNamed(name)
		}
		return 0, &ColumnError{column, names}
	}
}

func twoNamed(name string) error {
	return fmt.Errorf("two columns are named %q; choose by position with columns=", name)
}

// present leaves out the empty columns that spreadsheets save beside a table.
func (t *table) present(ctx context.Context) (columns []int, err error) {
	var empty []int
	for i, name := range t.names {
		if name == "" {
			empty = append(empty, i)
		}
	}
	err = t.eachDataRow(ctx, func(cells []string, _ int) error {
		empty = slices.DeleteFunc(empty, func(i int) bool { return strings.TrimSpace(cells[i]) != "" })
		if len(empty) == 0 {
			return errEnough
		}
		return nil
	})
	for i := range t.names {
		if _, isEmpty := slices.BinarySearch(empty, i); !isEmpty {
			columns = append(columns, i)
		}
	}
	return columns, err
}

// maxRows is room enough for the rows, and no more than the text could fill.
func (t *table) maxRows() int {
	return min(strings.Count(t.text, "\n"), len(t.text)/max(t.needed, 1)) + 1
}
