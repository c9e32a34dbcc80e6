package dataset

import (
	"context"
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/tensor"
)

// array is an [Array] as a tensor.
type array struct {
	Array
	tensor *tensor.Tensor
	err    error // why it is none, which matters only if it is used
}

// Of makes a set of arrays whose first axis is the rows. A scalar goes whole into every batch.
func Of(arrays ...Array) *Set {
	s := &Set{arrays: make([]*array, len(arrays))}
	for i, given := range arrays {
		a := &array{Array: given}
		a.tensor, a.err = arrayfile.Unrounded(given.Values)
		s.arrays[i], s.columns = a, append(s.columns, a.column())
	}
	s.open = func(context.Context, func(string)) arrayfile.Rows { return &memoryRows{set: s} }
	return s
}

func (a *array) column() arrayfile.Column {
	column := arrayfile.Column{Name: a.Name}
	if a.err != nil {
		return column
	}
	t := a.tensor
	column.DType = t.DType()
	if t.Rank() == 0 {
		column.Scalar = t
		return column
	}
	column.Shape = t.Shape()[1:]
	column.Image = t.DType() == tensor.String && t.Rank() == 1 && t.Len() > 0 && arrayfile.IsImage(t.At(0).(string))
	return column
}

func (s *Set) array(name string) *array {
	return s.arrays[slices.IndexFunc(s.arrays, func(a *array) bool { return a.Name == name })]
}

// withFeatures gives a set that is one vector of tf.Examples with their features as its columns. Any other stays as it is.
func (s *Set) withFeatures() *Set {
	if len(s.arrays) != 1 || s.arrays[0].Name != "" || s.columns[0].DType != tensor.String {
		return s
	}
	records := s.arrays[0].tensor
	columns := arrayfile.RecordRows(context.Background(), records).Columns()
	if records.Rank() != 1 || len(arrayfile.ColumnNames(columns)) == 0 {
		return s
	}
	open := func(ctx context.Context, _ func(string)) arrayfile.Rows { return arrayfile.RecordRows(ctx, records) }
	return &Set{columns: columns, open: open}
}

// memoryRows reads a set that is in memory as if it were a file.
type memoryRows struct {
	set         *Set
	done, total int
}

func (r *memoryRows) Columns() []arrayfile.Column { return r.set.columns }
func (r *memoryRows) Share() float64              { return float64(r.done) / float64(max(r.total, 1)) }
func (r *memoryRows) Close()                      {}

func (r *memoryRows) Read(limit int, requests []arrayfile.Request) (int, []*tensor.Tensor, error) {
	values := make([]*tensor.Tensor, len(requests))
	count := 0
	for i, request := range requests {
		a := r.set.array(request.Name)
		if a.err != nil {
			return 0, nil, fmt.Errorf("%s: %w", describeColumn(a.Name), a.err)
		}
		if a.tensor.Rank() == 0 {
			return 0, nil, fmt.Errorf("%s is a scalar, and has no rows", describeColumn(a.Name))
		}
		rows := a.tensor.Shape()[0]
		if i > 0 && rows != r.total {
			return 0, nil, arrayfile.DifferInLength(requests[0].Name, r.total, a.Name, rows)
		}
		r.total, count = rows, min(limit, rows-r.done)
		values[i] = a.tensor.Rows(r.done, r.done+count)
	}
	r.done += count
	return count, values, nil
}
