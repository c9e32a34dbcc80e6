package arrayfile

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/tfrepl/tfrepl/tensor"
)

// column gathers one column, in the narrowest dtype that keeps every value.
type column struct {
	position int
	kinds    cellKind
	negative bool
	words    []uint64    // integers, or the bits of floats once a float or a gap is seen
	texts    []string    // gathered on the way, if the first cell is text
	typed    *typedCells // if the dtype is not for the cells to decide
	numbers  int         // cells that are numbers
	odd      string      // the first cell that is no plain number, and where
}

const floatKinds = floatCell | missingCell

func (c *column) add(text string, parsed cell, line int) {
	if c.kinds == 0 && parsed.kind == textCell {
		c.texts, c.words = make([]string, 0, cap(c.words)), nil
	}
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
	switch {
	case c.texts != nil:
		c.texts = append(c.texts, unguard(text))
	case c.kinds&floatKinds != 0:
		c.words = append(c.words, math.Float64bits(parsed.float))
	default:
		c.words = append(c.words, uint64(parsed.integer))
	}
}

func (c *column) dtype() tensor.DType {
	only := func(kinds cellKind) bool { return c.kinds&^kinds == 0 }
	switch {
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

// isMostlyNumbers reports whether it is text only for the sake of a few cells.
func (c *column) isMostlyNumbers() bool {
	return c.kinds&codeCell == 0 && 2*c.numbers >= len(c.words)+len(c.texts)
}

func (c *column) tensor(t *table, lines []int) (*tensor.Tensor, error) {
	if c.typed == nil {
		return c.values(), nil
	}
	return c.typed.tensor(tensor.Shape{len(lines)}, func(at []int) string { return t.place(lines[at[0]], c.position) })
}

// values is for a column whose cells decided its dtype.
func (c *column) values() *tensor.Tensor {
	switch c.dtype() {
	case tensor.String:
		return tensor.Vector(c.texts...)
	case tensor.Bool:
		truths := make([]bool, len(c.words))
		for i, word := range c.words {
			truths[i] = word == 1
		}
		return tensor.Vector(truths...)
	}
	return adoptWords(c.dtype(), tensor.Shape{len(c.words)}, c.words)
}

func adoptWords(dtype tensor.DType, shape tensor.Shape, words []uint64) *tensor.Tensor {
	return tensor.Adopt(dtype, shape, unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 8*len(words)), nil)
}

func (t *table) place(line, column int) string {
	return fmt.Sprintf("line %d, column %q", line, t.name(column))
}

func (t *table) columns(ctx context.Context, positions []int, dtypes map[int]tensor.DType) (Object, error) {
	columns, seen := make([]column, len(positions)), map[string]bool{}
	rows := t.maxRows()
	for i, position := range positions {
		if seen[t.name(position)] {
			return nil, twoNamed(t.name(position))
		}
		seen[t.name(position)] = true
		columns[i].position = position
		if dtype, given := dtypes[position]; given {
			columns[i].typed = newTypedCells(dtype, rows)
		} else if t.quotedText[position] {
			columns[i].typed = newTypedCells(tensor.String, rows)
		} else {
			columns[i].words = make([]uint64, 0, rows)
		}
	}
	lines := make([]int, 0, rows)
	err := t.eachDataRow(ctx, func(cells []string, line int) error {
		lines = append(lines, line)
		for i := range columns {
			if c := &columns[i]; c.typed == nil {
				c.add(cells[c.position], parseCell(cells[c.position], t.decimalComma), line)
			} else if err := t.addCell(c.typed, cells, line, c.position); err != nil {
				return err
			}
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
		object[i].Value, err = c.tensor(t, lines)
		if err != nil {
			return nil, err
		}
	}
	return object, nil
}

// readTexts is a second pass, since any row may be the one that makes a column text.
func (t *table) readTexts(ctx context.Context, columns []column) error {
	var texts []*column
	for i := range columns {
		if c := &columns[i]; c.typed == nil && c.dtype() == tensor.String {
			if c.isMostlyNumbers() {
				t.notice("column %q is read as text, because %s", t.name(c.position), c.odd)
			}
			if c.texts == nil {
				c.texts, c.words = make([]string, 0, len(c.words)), nil
				texts = append(texts, c)
			}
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
	rows := t.maxRows()
	typed, lines := newTypedCells(dtype, rows*len(columns)), make([]int, 0, rows)
	err := t.eachDataRow(ctx, func(cells []string, line int) error {
		lines = append(lines, line)
		for _, column := range columns {
			if err := t.addCell(typed, cells, line, column); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return typed.tensor(tensor.Shape{len(lines), len(columns)}, func(at []int) string {
		return t.place(lines[at[0]], columns[at[1]])
	})
}

func (t *table) addCell(typed *typedCells, cells []string, line, column int) error {
	if !typed.add(cells[column], t.decimalComma) {
		return fmt.Errorf("%s: %.40q does not fit %v", t.place(line, column), cells[column], typed.dtype)
	}
	return nil
}

// typedCells gathers cells for a given dtype: as text, or in the widest dtype of its kind.
type typedCells struct {
	dtype, wide tensor.DType
	words       []uint64
	texts       []string
}

func newTypedCells(dtype tensor.DType, room int) *typedCells {
	wide := tensor.Int64
	switch {
	case dtype == tensor.String:
		return &typedCells{dtype: dtype, texts: make([]string, 0, room)}
	case dtype == tensor.Uint64:
		wide = dtype
	case dtype.IsFloat() || dtype.IsComplex():
		wide = tensor.Float64
	}
	return &typedCells{dtype: dtype, wide: wide, words: make([]uint64, 0, room)}
}

func (c *typedCells) add(text string, decimalComma bool) (fits bool) {
	if c.dtype == tensor.String {
		c.texts = append(c.texts, unguard(text))
		return true
	}
	word, fits := parseCell(text, decimalComma).as(c.wide)
	c.words = append(c.words, word)
	return fits
}

// tensor asks place where an element was read, if its dtype cannot hold it.
func (c *typedCells) tensor(shape tensor.Shape, place func(index []int) string) (*tensor.Tensor, error) {
	if c.dtype == tensor.String {
		return tensor.Of(shape, slices.Clip(c.texts)), nil
	}
	result, err := tensor.Convert(adoptWords(c.wide, shape, c.words), c.dtype)
	if refused, ok := errors.AsType[*tensor.ConversionError](err); ok {
		return nil, fmt.Errorf("%s: %v does not fit %v", place(refused.Index), refused.Value, c.dtype)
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
		return uint64(int64(c.float)), c.float == math.Trunc(c.float) && math.Abs(c.float) < maxExactInteger
	}
	return uint64(c.integer), c.kind != unsignedCell || dtype == tensor.Uint64
}
