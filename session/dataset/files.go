package dataset

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/tensor"
)

// openFiles takes the columns from the first file that has any.
func openFiles(ctx context.Context, paths []string) (*Set, error) {
	s := new(Set)
	for i := 0; i < len(paths) && len(s.columns) == 0; i++ {
		file, err := arrayfile.OpenRows(ctx, paths[i], nil)
		if err != nil {
			return nil, err
		}
		s.columns = file.Columns()
		file.Close()
	}
	if len(s.columns) == 0 {
		return nil, ErrNoRows
	}
	for i, column := range s.columns {
		if column.Scalar != nil && len(paths) > 1 { // each file may have another, so it can only be passed over
			s.columns[i] = arrayfile.Column{Name: column.Name}
		}
	}
	offsets := make([]int64, len(paths)+1)
	for i, path := range paths {
		offsets[i+1] = offsets[i]
		if info, err := os.Stat(path); err == nil { // opening it will give the error
			offsets[i+1] += info.Size()
		}
	}
	s.open = func(ctx context.Context, notice func(string)) arrayfile.Rows {
		return &fileRows{ctx: ctx, notice: notice, columns: s.columns, paths: paths, offsets: offsets}
	}
	return s, nil
}

// fileRows reads several files as one. Each may have its columns in another order.
type fileRows struct {
	ctx     context.Context
	notice  func(string)
	columns []arrayfile.Column
	paths   []string
	offsets []int64 // the bytes before each file, and in all

	index int // of the file that is open, or comes next
	file  arrayfile.Rows
}

func (r *fileRows) Columns() []arrayfile.Column { return r.columns }

func (r *fileRows) Share() float64 {
	read := float64(r.offsets[r.index])
	if r.file != nil {
		read += r.file.Share() * float64(r.offsets[r.index+1]-r.offsets[r.index])
	}
	return read / float64(max(r.offsets[len(r.paths)], 1))
}

func (r *fileRows) Close() {
	if r.file != nil {
		r.file.Close()
		r.file = nil
	}
}

func (r *fileRows) Read(limit int, requests []arrayfile.Request) (int, []*tensor.Tensor, error) {
	parts := make([][]*tensor.Tensor, len(requests))
	count := 0
	for count < limit && r.index < len(r.paths) {
		rows, values, err := r.readFile(limit-count, requests)
		for i := 0; i < len(values) && rows > 0 && err == nil; i++ {
			parts[i], err = appendPart(parts[i], values[i], requests[i])
		}
		if err != nil {
			return 0, nil, r.inFile(count, err)
		}
		count += rows
		if count < limit {
			r.Close()
			r.index++
		}
	}
	if count == 0 {
		return 0, nil, nil
	}
	values := make([]*tensor.Tensor, len(requests))
	for i := range values {
		var err error
		values[i], err = tensor.Concat(parts[i]...)
		if err != nil {
			return 0, nil, err
		}
	}
	return count, values, nil
}

func (r *fileRows) readFile(limit int, requests []arrayfile.Request) (int, []*tensor.Tensor, error) {
	if r.file == nil {
		path := r.paths[r.index]
		file, err := arrayfile.OpenRows(r.ctx, path, func(text string) { r.notice(path + ": " + text) })
		if err != nil {
			return 0, nil, errors.Unwrap(err) // without the path, which inFile adds
		}
		r.file = file
	}
	return r.file.Read(limit, requests)
}

// appendPart converts each file's rows by themselves, since two files may store a column in two dtypes.
func appendPart(parts []*tensor.Tensor, part *tensor.Tensor, request arrayfile.Request) ([]*tensor.Tensor, error) {
	part, err := convertRows(part, request)
	if err != nil {
		return nil, err
	}
	if len(parts) > 0 && (part.DType() != parts[0].DType() || !part.Shape()[1:].Equal(parts[0].Shape()[1:])) {
		return nil, &arrayfile.RowError{Err: fmt.Errorf("each row of %s is %s, and %s in the file before",
			describeColumn(request.Name), part.Row(0).Type(), parts[0].Row(0).Type())}
	}
	return append(parts, part), nil
}

// inFile names the open file in an error, which came after some rows from earlier files.
func (r *fileRows) inFile(rowsBefore int, err error) error {
	if r.ctx.Err() != nil {
		return r.ctx.Err()
	}
	located := &RowError{Row: rowsBefore, Path: r.paths[r.index], Err: err, orLater: true}
	if bad, ok := errors.AsType[*arrayfile.RowError](err); ok {
		located.Row += bad.Row
		located.orLater = false
	}
	return located
}
