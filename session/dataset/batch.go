package dataset

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Batch is some rows of a set, ready to be fed.
type Batch struct {
	Start   int  // the number of its first row in the whole set
	Rows    int  // without the padding
	Padding int  // copies of the last row, which fill a size that a model is fixed to
	Fixed   bool // a model takes no other number of rows
	Whole   bool // the set was not cut, and is all here. Its arrays may have no rows in common, and Rows is 0

	Feeds []session.Feeds  // for each signature: tensors, quantised where an input is
	Kept  []*tensor.Tensor // for each of [Options.Keep], without padding

	reader *Reader
}

// RowsOf gives a tensor that a signature computed for the batch, with a row for each of the batch's own.
// One that has no row for each that was fed comes back as it is.
func (b *Batch) RowsOf(signature int, t *tensor.Tensor) (rows *tensor.Tensor, hasRows bool) {
	if b.Whole || t == nil || t.DType().IsOpaque() {
		return t, false
	}
	hasBatchAxis := slices.ContainsFunc(b.reader.feeds[signature], func(f *feed) bool { return !f.oneRow })
	switch {
	case hasBatchAxis && t.Rank() > 0 && t.Shape()[0] == b.Rows+b.Padding:
		return t.Rows(0, b.Rows), true
	case b.reader.fixed && b.reader.size == 1:
		return t.Reshape(append(tensor.Shape{1}, t.Shape()...)), true
	}
	return t, false
}

// CouldBeRows reports whether the first axis of a shape in the graph could be the batch's
// rows. A size that the graph states for any batch is not, even where the two are equal.
func (b *Batch) CouldBeRows(shape tensor.Shape) bool {
	return b.Fixed || b.reader.size == 1 || len(shape) == 0 || shape[0] == tensor.Unknown
}

// Trim is [Batch.RowsOf] for a caller that takes the tensor either way.
func (b *Batch) Trim(signature int, t *tensor.Tensor) *tensor.Tensor {
	rows, _ := b.RowsOf(signature, t)
	return rows
}

// RowInputs lists the inputs of a signature that are fed rows, and not one value for all.
func (b *Batch) RowInputs(signature int) (inputs []*graph.Node) {
	for _, f := range b.reader.feeds[signature] {
		inputs = append(inputs, f.port.Node)
	}
	for input, value := range b.Feeds[signature] {
		if b.Whole && input.Variable() == nil && value.(*tensor.Tensor).Rank() > 0 {
			inputs = append(inputs, input)
		}
	}
	return inputs
}

// CommonRows is Rows, or for a whole set the length that all its arrays have. It is 0 if they differ.
func (b *Batch) CommonRows(signature int) (rows int) {
	if !b.Whole {
		return b.Rows
	}
	for i, input := range b.RowInputs(signature) {
		length := b.Feeds[signature][input].(*tensor.Tensor).Shape()[0]
		if i > 0 && length != rows {
			return 0
		}
		rows = length
	}
	return rows
}

// Filled gives the feeds of a signature with copies of one row in place of all but the first few that are kept.
// They keep their shapes, so nothing need be compiled for them. The batch must have several [Batch.CommonRows].
func (b *Batch) Filled(signature, kept, copied int) (session.Feeds, error) {
	feeds := maps.Clone(b.Feeds[signature])
	for _, input := range b.RowInputs(signature) {
		rows := feeds[input].(*tensor.Tensor)
		var err error
		feeds[input], err = fill(rows, kept, copied, rows.Shape()[0])
		if err != nil {
			return nil, err
		}
	}
	return feeds, nil
}

// InputWithNaN gives the key of an input that is fed a NaN in one of the batch's rows, or "".
func (b *Batch) InputWithNaN(signature, row int) string {
	for _, f := range b.reader.feeds[signature] {
		value := b.Feeds[signature][f.port.Node].(*tensor.Tensor)
		if !f.oneRow {
			value = value.Row(row)
		}
		for i := 0; i < value.Len() && value.DType().IsFloat(); i++ {
			if math.IsNaN(value.Float(i)) {
				return f.port.Key
			}
		}
	}
	return ""
}

// Locate says which rows an error of a run is about.
func (b *Batch) Locate(err error) error {
	switch {
	case err == nil || b.Whole || errors.Is(err, context.Canceled):
		return err
	case b.Rows == 1:
		return b.reader.set.RowError(b.Start, err)
	}
	return fmt.Errorf("in rows %d to %d: %w", b.Start, b.Start+b.Rows-1, err)
}

// RowError is the fault of one row of a set.
type RowError struct {
	Row  int    // in the whole set
	Path string // of its file, if that is known
	Err  error

	orLater bool // the fault is the file's
}

func (e *RowError) Error() string {
	switch {
	case e.orLater:
		return fmt.Sprintf("cannot read %s, from row %d on: %v", e.Path, e.Row, e.Err)
	case e.Path != "":
		return fmt.Sprintf("row %d, in %s: %v", e.Row, e.Path, e.Err)
	}
	return fmt.Sprintf("row %d: %v", e.Row, e.Err)
}

func (e *RowError) Unwrap() error { return e.Err }

// RowError blames a row, and names its file if it is an image.
func (s *Set) RowError(row int, err error) error {
	return &RowError{Row: row, Path: s.Path(row), Err: err}
}
