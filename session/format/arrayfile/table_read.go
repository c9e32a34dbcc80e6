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
	const mostShown = 20
	names := strings.Join(e.Names[:min(len(e.Names), mostShown)], ", ")
	if len(e.Names) > mostShown {
		names += ", ..."
	}
	return fmt.Sprintf("it has no column %#v; its %d columns are %s", e.Column, len(e.Names), names)
}

func parseTable(ctx context.Context, text string, usualSeparator byte, options Options) (any, error) {
	t, err := newTable(text, usualSeparator, options)
	if err != nil {
		return nil, err
	}
	present, err := t.present(ctx)
	if err != nil {
		return nil, err
	}
	find, columns := t.finder(present), present
	if options.Columns != nil {
		columns = make([]int, len(options.Columns))
		for i, wanted := range options.Columns {
			if columns[i], err = find(wanted); err != nil {
				return nil, err
			}
		}
	}
	if err := memory.Check(tensor.Shape{t.mostRows(), len(columns)}.Bytes(tensor.String)); err != nil {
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
	firstEmpty := 0
	return t.eachRow(t.text, func(r *row) error {
		if err := ctx.Err(); err != nil || r.line < t.firstLine {
			return err
		}
		if r.isEmpty() {
			// A blank line is no row, except where it is all that a missing value leaves.
			if len(r.cells) == 1 && len(t.names) > 1 || t.emptyRows == DropEmptyRows {
				return nil
			} else if t.emptyRows == KeepEmptyRows {
				return yield(make([]string, len(t.names)), r.line)
			}
			firstEmpty = cmp.Or(firstEmpty, r.line)
			return nil
		} else if firstEmpty > 0 {
			return fmt.Errorf(
				`line %d is an empty row, which could be missing values or a spacer; say which with empty_rows="keep" or empty_rows="drop"`,
				firstEmpty,
			)
		}
		for len(r.cells) > len(t.names) && strings.TrimSpace(r.cells[len(r.cells)-1]) == "" {
			r.cells = r.cells[:len(r.cells)-1]
		}
		for len(r.cells) < len(t.names) && len(r.cells) >= t.needed {
			r.cells = append(r.cells, "")
		}
		if len(r.cells) != len(t.names) {
			return fmt.Errorf(
				"line %d has %s, but the table has %s",
				r.line,
				words.Count(len(r.cells), "cell"),
				words.Count(len(t.names), "column"),
			)
		}
		return yield(r.cells, r.line)
	})
}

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
		switch at, isPlace := column.(int); {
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
		if empty = slices.DeleteFunc(
			empty,
			func(i int) bool { return strings.TrimSpace(cells[i]) != "" },
		); len(
			empty,
		) == 0 {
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

// mostRows is room enough for the rows, and no more than the text could fill.
func (t *table) mostRows() int {
	return min(strings.Count(t.text, "\n"), len(t.text)/max(t.needed, 1)) + 1
}
