package arrayfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/tensor"
)

// strided is one column inside a tensor.
type strided struct {
	t             *tensor.Tensor
	start, stride int
}

func writeTable(w io.Writer, separator byte, value any) error {
	names, columns, rows, err := tableOf(value)
	if err != nil {
		return err
	}
	if len(columns) == 0 {
		return errors.New("a table needs at least one column")
	}
	for _, column := range columns {
		if dtype := column.t.DType(); dtype.IsComplex() || dtype.IsOpaque() {
			return fmt.Errorf("a table cannot hold %v; use .npy or .npz", dtype)
		}
	}
	if passesForNumbers(names, columns, rows) {
		return errors.New(
			"this table's names and text would be read back as rows of numbers; put a word in one name, or use .npz",
		)
	}
	var text []byte
	if names != nil {
		for _, name := range names {
			text = append(appendText(text, name), separator)
		}
		text[len(text)-1] = '\n'
	} else if rows > 1 && isPandasHeader(firstRow(columns)) {
		text = append(text, '+') // +0 is the same number to any reader, and no name
	}
	for row := range rows {
		for _, column := range columns {
			text = append(appendCell(text, column.t, column.start+row*column.stride), separator)
		}
		text[len(text)-1] = '\n'
		if len(text) >= 64<<10 {
			if err := writeText(w, text); err != nil {
				return err
			}
			text = text[:0]
		}
	}
	return writeText(w, text)
}

func firstRow(columns []strided) []string {
	cells := make([]string, len(columns))
	for i, column := range columns {
		cells[i] = string(appendCell(nil, column.t, column.start))
	}
	return cells
}

func writeText(w io.Writer, text []byte) error {
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return errors.New("it holds only UTF-8 text, not binary strings; use .npy, .npz or .tfrecord")
	}
	_, err := w.Write(text)
	return err
}

func tableOf(value any) (names []string, columns []strided, rows int, err error) {
	if t, ok := value.(*tensor.Tensor); ok {
		if t.Rank() != 1 && t.Rank() != 2 || t.Len() == 0 {
			return nil, nil, 0, fmt.Errorf("a table has one or two axes and some values, not the shape %v; use .npy",
				t.Shape())
		}
		width := t.Shape()[1:].Len()
		for i := range width {
			columns = append(columns, strided{t, i, width})
			if t.DType() == tensor.String { // or the first row would be taken for names
				names = append(names, defaultName(i))
			}
		}
		return names, columns, t.Shape()[0], nil
	}
	object, _ := value.(Object)
	for i, field := range object {
		t, ok := field.Value.(*tensor.Tensor)
		switch {
		case !ok:
			return nil, nil, 0, fmt.Errorf("column %q is not a tensor", field.Name)
		case t.Rank() == 0 || t.Len() != t.Shape()[0]:
			return nil, nil, 0, fmt.Errorf("column %q must have one value a row, not the shape %v",
				field.Name, t.Shape())
		case i > 0 && t.Len() != rows:
			return nil, nil, 0, fmt.Errorf("column %q has %s, but %q has %d",
				field.Name, words.Count(t.Len(), "row"), names[0], rows)
		}
		names, columns, rows = append(names, field.Name), append(columns, strided{t, 0, 1}), t.Len()
	}
	return names, columns, rows, nil
}

func appendCell(text []byte, t *tensor.Tensor, offset int) []byte {
	dtype := t.DType()
	switch {
	case dtype.IsFloat():
		return appendFloat(text, t.Float(offset), dtype)
	case dtype == tensor.String:
		tensor.Read(t, func(texts []string) { text = appendText(text, texts[offset]) })
		return text
	case dtype == tensor.Bool:
		return strconv.AppendBool(text, t.Int(offset) != 0)
	case dtype.IsUnsigned():
		return strconv.AppendUint(text, uint64(t.Int(offset)), 10)
	}
	return strconv.AppendInt(text, t.Int(offset), 10)
}

// appendText keeps text from being read as a formula, a number or a gap. It quotes by
// itself because encoding/csv cannot be told to.
func appendText(line []byte, text string) []byte {
	if looksLikeFormula(text) {
		text = "'" + text
	}
	if !needsQuotes(text) {
		return append(line, text...)
	}
	return append(append(append(line, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}

func needsQuotes(text string) bool {
	return parseCell(text, false).kind != textCell || strings.ContainsAny(text, "\",;|\t\r\n#=") ||
		strings.TrimSpace(text) != text
}

// passesForNumbers reports whether a table would start with two rows of quoted cells and no
// word among its names. Other programs write just that for numbers without names.
func passesForNumbers(names []string, columns []strided, rows int) bool {
	isWord := func(name string) bool { return looksLikeFormula(name) || parseCell(name, false).kind == textCell }
	startsBare := func(c strided) bool { return rows > 0 && appendCell(nil, c.t, c.start)[0] != '"' }
	return names != nil && !slices.ContainsFunc(names, isWord) && !slices.ContainsFunc(columns, startsBare)
}
