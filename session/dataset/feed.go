package dataset

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/session/format/example"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// A feed makes the value of one input out of the columns of a batch.
type feed struct {
	choice
	requests []int // for each column, its place among the reader's
	decoder  *imageDecoder
	flat     bool // its rows have no shape of their own
	oneRow   bool // the input has no batch axis, and takes a row at a time
}

func (r *Reader) newFeed(signature *model.Signature, c choice) (*feed, error) {
	if c.port.Whole != nil {
		return nil, errPartsHaveNoRows
	}
	if c.port.Shape == nil && isDecodedAtOnce(signature, c.port) {
		c.port.Shape = tensor.Shape{}
	}
	f := &feed{choice: c, flat: c.columns[0].Flat}
	for _, column := range c.columns {
		f.requests = append(f.requests, r.request(column.Name, f.dtypeFor(column)))
	}
	row := c.columns[0].Shape
	switch {
	case c.decodes():
		return f, f.prepareDecoder(signature)
	case c.encodes():
		row, f.flat = tensor.Shape{}, true
	case len(c.columns) > 1:
		row, f.flat = tensor.Shape{len(c.columns)}, true
	}
	want := c.port.Shape
	if row == nil || want == nil { // the column cannot be read, and reading it will say why
		return f, nil
	}
	if len(want) > 0 && fitShape(row, want[1:], f.flat) != nil {
		return f, nil
	}
	f.oneRow = fitShape(row, want, f.flat) != nil
	if !f.oneRow {
		return nil, f.misfit(row)
	}
	return f, nil
}

// isDecodedAtOnce reports whether an input goes straight to an op that takes the content of one file.
func isDecodedAtOnce(signature *model.Signature, port model.Port) bool {
	return port.Decoder != "" && slices.ContainsFunc(signature.Ops(), func(op *graph.Op) bool {
		return op.Type() == port.Decoder && op.Inputs()[0].Source() == port.Node
	})
}

func (f *feed) prepareDecoder(signature *model.Signature) (err error) {
	layout, ok := layoutOf(f.port.Shape)
	if !ok {
		return fmt.Errorf("the input %s is %s, which is not the shape of an image", f.port.Key, f.portType())
	}
	f.flat, f.oneRow = false, len(f.port.Shape) == 3 && !layout.noChannelAxis
	f.decoder, err = newImageDecoder(signature.Model().Session(), layout, f.port)
	return err
}

// dtypeFor says how to read a column. A quantised input takes real values,
// unless they come in its own dtype and so are the integers that it stores.
func (f *feed) dtypeFor(column arrayfile.Column) tensor.DType {
	switch {
	case f.encodes():
		at := slices.IndexFunc(f.columns, func(c arrayfile.Column) bool { return c.Name == column.Name })
		return f.features[at].DType
	case f.decodes():
		return tensor.String
	case column.DType != f.port.DType && model.QuantizationOf(f.port.Node) != nil:
		return tensor.Float32
	}
	return f.port.DType
}

func (f *feed) portType() string { return tensor.TypeString(f.port.DType, f.port.Shape) }

func (f *feed) misfit(row tensor.Shape) error {
	return fmt.Errorf("the input %s is %s, and each row of %s has the shape %v",
		f.port.Key, f.portType(), describeColumn(f.columns[0].Name), row)
}

// fixedSize is the only number of rows that the input takes, or 0.
func (f *feed) fixedSize() int {
	switch {
	case f.oneRow:
		return 1
	case len(f.port.Shape) > 0:
		return max(f.port.Shape[0], 0)
	}
	return 0
}

// value gives what is fed, with the last row repeated up to size.
func (f *feed) value(
	ctx context.Context,
	read []*tensor.Tensor,
	size int,
	warn func(error),
) (*tensor.Tensor, error) {
	rows, err := f.gather(ctx, read, warn)
	if err != nil {
		return nil, err
	}
	if err := checkClipping(ctx, f.port, rows); err != nil {
		warn(err)
	}
	rows, err = toStored(f.port, rows)
	if err != nil {
		return nil, err
	}
	rows, err = pad(rows, size)
	if err != nil || f.port.Shape == nil {
		return rows, err
	}
	row := rows.Shape()[1:]
	if f.oneRow {
		if shape := fitShape(row, f.port.Shape, f.flat); shape != nil {
			return rows.Reshape(shape), nil
		}
	} else if shape := fitShape(row, f.port.Shape[1:], f.flat); shape != nil {
		return rows.Reshape(append(tensor.Shape{size}, shape...)), nil
	}
	return nil, &arrayfile.RowError{Err: f.misfit(row)}
}

func (f *feed) gather(ctx context.Context, read []*tensor.Tensor, warn func(error)) (*tensor.Tensor, error) {
	columns := make([]*tensor.Tensor, len(f.requests))
	for i, at := range f.requests {
		columns[i] = read[at]
	}
	switch {
	case f.decoder != nil:
		return f.decoder.decode(ctx, columns[0], warn)
	case f.encodes():
		return f.encode(columns)
	case len(columns) > 1:
		return f.sideBySide(columns)
	}
	return columns[0], nil
}

func (f *feed) encode(columns []*tensor.Tensor) (*tensor.Tensor, error) {
	records := make([]string, columns[0].Shape()[0])
	features := make(map[string]*tensor.Tensor, len(columns))
	for row := range records {
		for i, column := range columns {
			features[f.features[i].Name] = column.Row(row)
		}
		var err error
		records[row], err = example.Encode(features)
		if err != nil {
			return nil, err
		}
	}
	return tensor.Vector(records...), nil
}

// sideBySide makes a matrix of columns that have one number a row.
func (f *feed) sideBySide(columns []*tensor.Tensor) (*tensor.Tensor, error) {
	rows, dtype := columns[0].Shape()[0], columns[0].DType()
	size := dtype.Size()
	return tensor.Fill(dtype, tensor.Shape{rows, len(columns)}, func(matrix []byte) error {
		for i, column := range columns {
			if column.Len() != rows || column.DType() != dtype {
				return &arrayfile.RowError{Err: fmt.Errorf("%q is %s, not one %v",
					f.columns[i].Name, column.Row(0).Type(), dtype)}
			}
			column.ReadBytes(func(data []byte) {
				for row := range rows {
					copy(matrix[(row*len(columns)+i)*size:], data[row*size:(row+1)*size])
				}
			})
		}
		return nil
	})
}

// checkClipping tells of real values far outside what a quantised input can hold, as those that were not scaled are.
func checkClipping(ctx context.Context, port model.Port, values *tensor.Tensor) (warning error) {
	quantization := model.QuantizationOf(port.Node)
	if quantization == nil || !values.DType().IsFloat() {
		return nil
	}
	low, high := quantization.Range()
	margin := (high - low) / 2 // calibration seldom meets the very extremes
	summary, err := stats.Of(ctx, values)
	if err == nil && (summary.Min < low-margin || summary.Max > high+margin) {
		const text = "the input %s holds values from %.3g to %.3g, and some of the data is far outside; it is clipped"
		return fmt.Errorf(text, port.Key, low, high)
	}
	return nil
}

// toStored quantises real values for an input that needs it, and gives the input's dtype.
func toStored(port model.Port, rows *tensor.Tensor) (*tensor.Tensor, error) {
	stored, err := model.ToStored(port.Node, rows)
	if err == nil {
		return convertRows(stored, arrayfile.Request{Name: port.Key, DType: port.DType})
	}
	err = fmt.Errorf("the input %s: %w", port.Key, err)
	for i := range rows.Len() {
		if rows.Rank() > 0 && math.IsNaN(rows.Float(i)) {
			return nil, &arrayfile.RowError{Row: rows.Shape().Index(i)[0], Err: err}
		}
	}
	return nil, err
}

// convertRows names the row of a value that the requested dtype cannot hold.
func convertRows(rows *tensor.Tensor, request arrayfile.Request) (*tensor.Tensor, error) {
	converted, err := tensor.Convert(rows, request.DType)
	if err == nil {
		return converted, nil
	}
	misfit, ok := errors.AsType[*tensor.ConversionError](err)
	if !ok || len(misfit.Index) == 0 {
		return nil, fmt.Errorf("%s: %w", describeColumn(request.Name), err)
	}
	inRow := &tensor.ConversionError{Value: misfit.Value, DType: misfit.DType, Index: misfit.Index[1:]}
	return nil, &arrayfile.RowError{
		Row: misfit.Index[0],
		Err: fmt.Errorf("%s: %w", describeColumn(request.Name), inRow),
	}
}

// pad repeats the last row, since the model is known to take that one and might fail on zeros.
func pad(rows *tensor.Tensor, size int) (*tensor.Tensor, error) {
	count := rows.Shape()[0]
	if count == size {
		return rows, nil
	}
	return fill(rows, count, count-1, size)
}

// fill gives the first few rows that are kept, and then copies of one row up to size.
func fill(rows *tensor.Tensor, kept, copied, size int) (*tensor.Tensor, error) {
	indices := slices.Repeat([]int{copied}, size)
	for i := range kept {
		indices[i] = i
	}
	return rows.Take(indices)
}

// fitShape gives the shape in which a row suits want, or nil. A row that has a shape of
// its own may only gain or lose a last axis of 1, so that its values keep their meaning.
func fitShape(row, want tensor.Shape, flat bool) tensor.Shape {
	longer := append(slices.Clone(row), 1)
	switch {
	case row.Compatible(want):
		return row
	case longer.Compatible(want):
		return longer
	case len(row) > 0 && row[len(row)-1] == 1 && row[:len(row)-1].Compatible(want):
		return row[:len(row)-1]
	case flat && want.Len() == row.Len():
		return want
	}
	return nil
}
