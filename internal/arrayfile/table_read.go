package arrayfile

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unsafe"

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

func readTable(ctx context.Context, file *input, usualSeparator rune, options Options) (any, error) {
	text, err := readText(file)
	if err != nil {
		return nil, err
	}
	return parseTable(ctx, text, usualSeparator, options)
}

func parseTable(ctx context.Context, text string, usualSeparator rune, options Options) (any, error) {
	t, err := newTable(text, usualSeparator, options)
	if err != nil {
		return nil, err
	}
	columns, err := t.choose(ctx, options.Columns)
	if err != nil {
		return nil, err
	}
	if err := memory.Check(tensor.Shape{t.mostRows(), len(columns)}.Bytes(tensor.String)); err != nil {
		return nil, fmt.Errorf("it %w", err)
	}
	if options.DType != tensor.Invalid {
		return t.matrix(ctx, columns, options.DType)
	}
	return t.columns(ctx, columns)
}

// eachDataRow yields rows with exactly one cell for each column.
func (t *table) eachDataRow(ctx context.Context, yield func(cells []string, line int) error) error {
	return eachRow(t.text, t.separator, func(cells []string, _ string, reader *csv.Reader) error {
		line, _ := reader.FieldPos(0)
		if err := ctx.Err(); err != nil || line < t.firstLine {
			return err
		}
		for len(cells) > len(t.names) && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		for len(cells) < len(t.names) && len(cells) >= t.needed {
			cells = append(cells, "")
		}
		if len(cells) != len(t.names) {
			return fmt.Errorf("line %d has %s, but the table has %s", line, words.Count(len(cells), "cell"), words.Count(len(t.names), "column"))
		}
		return yield(cells, line)
	})
}

// choose gives the positions of the wanted columns, or of all that have a name or a value.
func (t *table) choose(ctx context.Context, wanted []any) (columns []int, err error) {
	present, err := t.present(ctx)
	if err != nil || wanted == nil {
		return present, err
	}
	names := make([]string, len(present))
	positions := map[string][]int{}
	for i, column := range present {
		names[i] = t.name(column)
		positions[names[i]] = append(positions[names[i]], column)
	}
	for _, column := range wanted {
		name, _ := column.(string)
		at, isPosition := column.(int)
		switch {
		case isPosition && at >= -len(present) && at < len(present):
			columns = append(columns, present[(at+len(present))%len(present)])
		case len(positions[name]) == 1:
			columns = append(columns, positions[name][0])
		case len(positions[name]) > 1:
			return nil, twoNamed(name)
		default:
			return nil, &ColumnError{column, names}
		}
	}
	return columns, nil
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
		if empty = slices.DeleteFunc(empty, func(i int) bool { return cells[i] != "" }); len(empty) == 0 {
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

// column gathers one column, in the narrowest dtype that keeps every value.
type column struct {
	position int
	kinds    cellKind
	negative bool
	words    []uint64 // integers, or the bits of floats once a float or a gap is seen
	texts    []string
	isText   bool
	numbers  int    // cells that are numbers
	odd      string // the first cell that is no plain number, and where
}

const floatKinds = floatCell | missingCell

func (c *column) add(text string, parsed cell, line int) {
	if parsed.kind&floatKinds != 0 && c.kinds&floatKinds == 0 {
		for i, word := range c.words {
			c.words[i] = math.Float64bits(float64(int64(word)))
		}
	}
	c.kinds |= parsed.kind
	c.negative = c.negative || parsed.float < 0
	if parsed.kind&(intCell|floatCell) != 0 {
		c.numbers++
	} else if c.odd == "" && parsed.kind != missingCell {
		c.odd = fmt.Sprintf("line %d has %.40q", line, text)
	}
	if c.kinds&floatKinds != 0 {
		c.words = append(c.words, math.Float64bits(parsed.float))
	} else {
		c.words = append(c.words, uint64(parsed.integer))
	}
}

func (c *column) dtype() tensor.DType {
	switch only := func(kinds cellKind) bool { return c.kinds&^kinds == 0 }; {
	case c.isText:
		return tensor.String
	case c.kinds == boolCell:
		return tensor.Bool
	case c.kinds != 0 && only(intCell|wideIntCell):
		return tensor.Int64
	case only(intCell | floatKinds):
		return tensor.Float64
	case only(intCell|wideIntCell|unsignedCell) && !c.negative:
		return tensor.Uint64
	}
	return tensor.String
}

func (c *column) tensor() (*tensor.Tensor, error) {
	dtype := c.dtype()
	switch dtype {
	case tensor.String:
		return tensor.Vector(c.texts...), nil
	case tensor.Bool:
		return tensor.Convert(tensor.Vector(c.words...), dtype)
	}
	return adoptWords(dtype, tensor.Shape{len(c.words)}, c.words), nil
}

func adoptWords(dtype tensor.DType, shape tensor.Shape, words []uint64) *tensor.Tensor {
	return tensor.Adopt(dtype, shape, unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 8*len(words)), nil)
}

func (t *table) columns(ctx context.Context, positions []int) (Object, error) {
	columns, seen := make([]column, len(positions)), map[string]bool{}
	rows := t.mostRows()
	for i, position := range positions {
		if seen[t.name(position)] {
			return nil, twoNamed(t.name(position))
		}
		seen[t.name(position)] = true
		columns[i] = column{position: position, isText: t.quotedText[position], words: make([]uint64, 0, rows)}
	}
	err := t.eachDataRow(ctx, func(cells []string, line int) error {
		for i := range columns {
			c := &columns[i]
			c.add(cells[c.position], parseCell(cells[c.position], t.decimalComma), line)
		}
		return nil
	})
	if err == nil {
		err = t.readTexts(ctx, columns)
	}
	if err != nil {
		return nil, err
	}
	object := make(Object, len(columns))
	for i, c := range columns {
		object[i].Name = t.name(c.position)
		if object[i].Value, err = c.tensor(); err != nil {
			return nil, err
		}
	}
	return object, nil
}

// readTexts is a second pass, since any row may be the one that makes a column text.
func (t *table) readTexts(ctx context.Context, columns []column) error {
	var texts []*column
	for i := range columns {
		if c := &columns[i]; c.dtype() == tensor.String {
			if !c.isText && c.kinds&codeCell == 0 && 2*c.numbers >= len(c.words) {
				t.notice("column %q is read as text, because %s", t.name(c.position), c.odd)
			}
			c.texts, c.words = make([]string, 0, len(c.words)), nil
			texts = append(texts, c)
		}
	}
	if len(texts) == 0 {
		return nil
	}
	return t.eachDataRow(ctx, func(cells []string, _ int) error {
		for _, c := range texts {
			c.texts = append(c.texts, unguard(cells[c.position]))
		}
		return nil
	})
}

func (t *table) matrix(ctx context.Context, columns []int, dtype tensor.DType) (*tensor.Tensor, error) {
	if dtype == tensor.String {
		var texts []string
		rows := 0
		err := t.eachDataRow(ctx, func(cells []string, _ int) error {
			for _, column := range columns {
				texts = append(texts, unguard(cells[column]))
			}
			rows++
			return nil
		})
		return tensor.Of(tensor.Shape{rows, len(columns)}, texts), err
	}
	wide := tensor.Int64
	if dtype == tensor.Uint64 {
		wide = dtype
	} else if dtype.IsFloat() || dtype.IsComplex() {
		wide = tensor.Float64
	}
	misfit := func(line, column int, value string) error {
		return fmt.Errorf("line %d, column %q: %s does not fit %v", line, t.name(column), value, dtype)
	}
	words := make([]uint64, 0, t.mostRows()*len(columns))
	var lines []int
	err := t.eachDataRow(ctx, func(cells []string, line int) error {
		for _, column := range columns {
			word, fits := parseCell(cells[column], t.decimalComma).as(wide)
			if !fits {
				return misfit(line, column, fmt.Sprintf("%.40q", cells[column]))
			}
			words = append(words, word)
		}
		lines = append(lines, line)
		return nil
	})
	if err != nil {
		return nil, err
	}
	result, err := tensor.Convert(adoptWords(wide, tensor.Shape{len(lines), len(columns)}, words), dtype)
	if refused, ok := errors.AsType[*tensor.ConversionError](err); ok {
		return nil, misfit(lines[refused.Index[0]], columns[refused.Index[1]], fmt.Sprint(refused.Value))
	}
	return result, err
}

// as gives the bits of the cell as a float64, an int64 or a uint64.
func (c cell) as(dtype tensor.DType) (word uint64, fits bool) {
	switch {
	case c.kind == textCell:
		return 0, false
	case dtype == tensor.Float64:
		return math.Float64bits(c.float), true
	case dtype == tensor.Uint64 && c.float < 0:
		return 0, false
	case c.kind&(floatKinds|codeCell) != 0:
		return uint64(int64(c.float)), c.float == math.Trunc(c.float) && math.Abs(c.float) < mostExactInteger
	}
	return uint64(c.integer), c.kind != unsignedCell || dtype == tensor.Uint64
}
