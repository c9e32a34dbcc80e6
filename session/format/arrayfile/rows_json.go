package arrayfile

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tfrepl/tfrepl/tensor"
)

// jsonRows reads JSON Lines. Its columns are the keys of the first line. Lines that are no objects are one array.
type jsonRows struct {
	blocks  *textBlocks
	text    string // what is left of the last block
	line    int
	decoder jsontext.Decoder
	columns []Column
	ahead   []jsonRow // the first row, until it is given
}

type jsonRow struct {
	fields Object
	line   int
}

func openJSONRows(file *input) (Rows, error) {
	r := &jsonRows{blocks: newTextBlocks(file)}
	first, err := r.next()
	if errors.Is(err, io.EOF) {
		return r, nil
	}
	if err != nil {
		return nil, err
	}
	r.ahead = []jsonRow{first}
	for _, field := range first.fields {
		column := Column{Name: field.Name}
		if t, err := jsonTensor(field.Value, tensor.Invalid); err == nil {
			column.DType, column.Shape = t.DType(), t.Shape()
		}
		r.columns = append(r.columns, column)
	}
	return r, nil
}

func (r *jsonRows) Columns() []Column { return r.columns }
func (r *jsonRows) Share() float64    { return r.blocks.share(len(r.text)) }
func (r *jsonRows) Close()            { r.blocks.file.Close() }

// next gives io.EOF after the last row.
func (r *jsonRows) next() (row jsonRow, err error) {
	line := ""
	for strings.TrimLeft(line, jsonSpace) == "" {
		if r.text == "" {
			r.text, err = r.blocks.next(blockSize)
		}
		if err != nil {
			return row, err
		}
		if r.text == "" {
			return row, io.EOF
		}
		line, r.text, _ = strings.Cut(r.text, "\n")
		r.line++
	}
	value, err := parseJSONLine(r.blocks.file.ctx, &r.decoder, line, r.line)
	fields, isObject := value.(Object)
	if !isObject {
		fields = Object{{Value: value}}
	}
	return jsonRow{fields, r.line}, err
}

func (r *jsonRows) Read(limit int, requests []Request) (int, []*tensor.Tensor, error) {
	rows := r.ahead
	r.ahead = nil
	for len(rows) < limit {
		row, err := r.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return 0, nil, &RowError{len(rows), err}
		}
		rows = append(rows, row)
	}
	if len(rows) == 0 {
		return 0, nil, nil
	}
	values := make([]*tensor.Tensor, len(requests))
	for i, request := range requests {
		var err error
		values[i], err = jsonColumn(rows, request)
		if err != nil {
			return 0, nil, err
		}
	}
	return len(rows), values, nil
}

func jsonColumn(rows []jsonRow, request Request) (*tensor.Tensor, error) {
	items := make([]any, len(rows))
	for i, row := range rows {
		at := slices.IndexFunc(row.fields, func(f Field) bool { return f.Name == request.Name })
		if at < 0 {
			return nil, &RowError{i, fmt.Errorf("line %d has no key %q", row.line, request.Name)}
		}
		items[i] = row.fields[at].Value
	}
	isText := func(item any) bool { _, is := item.(string); return is }
	if request.DType == tensor.String || slices.ContainsFunc(items, isText) {
		for i, item := range items {
			if item == nil {
				items[i] = "" // as a gap in a table's column of text is
			}
		}
	}
	column, err := jsonTensor(items, request.DType)
	if err == nil {
		return column, nil
	}
	var before *tensor.Tensor
	for i, item := range items {
		t, err := jsonTensor(item, request.DType)
		switch {
		case err != nil:
			return nil, &RowError{i, fmt.Errorf("line %d, key %q: %w", rows[i].line, request.Name, err)}
		case i > 0 && !t.Shape().Equal(before.Shape()):
			return nil, unevenRows(i, request.Name, t.Shape(), before.Shape())
		case i > 0 && t.DType().IsNumeric() != before.DType().IsNumeric():
			return nil, &RowError{i, fmt.Errorf("line %d, key %q: it is %v, and %v in the row before",
				rows[i].line, request.Name, t.DType(), before.DType())}
		}
		before = t
	}
	return nil, err
}

// jsonTensor rounds no number unless dtype asks for it. A null is NaN, as a gap in a table is.
func jsonTensor(value any, dtype tensor.DType) (*tensor.Tensor, error) {
	value = nullsAsNaN(value)
	if dtype != tensor.Invalid {
		return tensor.From(value, dtype)
	}
	return Unrounded(value)
}

// Unrounded is [tensor.From] with no dtype, except that Go's floats keep their 64 bits.
func Unrounded(value any) (*tensor.Tensor, error) {
	if t, isTensor := value.(*tensor.Tensor); isTensor {
		return t, nil
	}
	t, err := tensor.From(value, tensor.Invalid)
	if misfit, ok := errors.AsType[*tensor.ConversionError](err); ok && misfit.DType == tensor.Float32 {
		return tensor.From(value, tensor.Float64)
	}
	if err == nil && t.DType() == tensor.Float32 {
		return tensor.From(value, tensor.Float64)
	}
	return t, err
}

func nullsAsNaN(value any) any {
	switch v := value.(type) {
	case nil:
		return math.NaN()
	case []any:
		for i, item := range v {
			v[i] = nullsAsNaN(item)
		}
	}
	return value
}
