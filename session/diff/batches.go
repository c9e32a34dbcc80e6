package diff

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/tensor"
)

// batch is some rows of a data set, or all the inputs that were given.
type batch struct {
	values     map[string]any
	start, end int // the rows that it adds; zero if it is the whole
	repeated   int // earlier rows before those, which fill it up to the size that the model insists on
}

// unseen leaves out the rows of an output that an earlier batch gave.
func (b batch) unseen(output *tensor.Tensor) *tensor.Tensor {
	if size := b.repeated + b.end - b.start; b.repeated > 0 && output != nil && output.Rank() > 0 &&
		output.Shape()[0] == size {
		return output.Rows(b.repeated, size)
	}
	return output
}

func (b batch) locate(detail string) string {
	if b.end == 0 {
		return detail
	}
	return fmt.Sprintf("in rows %d to %d, %s", b.start, b.end-1, detail)
}

// batches cuts a data set along the first axis. A scalar goes whole into every batch.
func (m *measurement) batches(given map[string]any) (batches []batch, err error) {
	whole := []batch{{values: given}}
	columns, rows, size, fixed := map[string]*tensor.Tensor{}, 0, m.options.Batch, false
	for _, port := range slices.Concat(m.inputs[:]...) {
		t, isTensor := given[port.key].(*tensor.Tensor)
		switch {
		case !isTensor || t.Rank() == 0:
			continue
		case m.options.Batch == 0 || port.Whole != nil: // the parts of a sparse or ragged tensor have no rows in common
			return whole, nil
		case len(columns) > 0 && t.Shape()[0] != rows:
			return nil, fmt.Errorf(
				"the data set's arrays differ in length: %s has %d rows, and another has %d",
				port.Key,
				t.Shape()[0],
				rows,
			)
		case len(port.Shape) > 0 && port.Shape[0] > 0:
			size, fixed = port.Shape[0], true
		}
		columns[port.key], rows = t, t.Shape()[0]
	}
	if rows <= size {
		return whole, nil
	}
	for start := 0; start < rows; start += size {
		b := batch{values: maps.Clone(given), start: start, end: min(start+size, rows)}
		if fixed {
			b.repeated = size - (b.end - b.start)
		}
		for key, column := range columns {
			b.values[key] = column.Rows(start-b.repeated, b.end)
		}
		batches = append(batches, b)
	}
	return batches, nil
}
