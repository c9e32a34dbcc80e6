package arrayfile

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tfrepl/tfrepl/tensor"
)

// arrayRows reads the array of an .npy file, or those of an .npz file side by side.
type arrayRows struct {
	file        *input
	columns     []Column
	arrays      []*storedArray // one for each column
	done, total int
}

// storedArray is an array whose header has been read.
type storedArray struct {
	npyHeader
	source io.Reader
	whole  *tensor.Tensor // in Fortran order a row is spread over the file, so all are read at once
	err    error          // why it cannot be read, which matters only if it is asked for
}

func openNpyRows(file *input) (Rows, error) {
	r := &arrayRows{file: file}
	r.add("", file, file.size)
	return r, r.arrays[0].err
}

func openNpzRows(file *input) (Rows, error) {
	members, err := npzMembers(file)
	if err != nil {
		return nil, err
	}
	r := &arrayRows{file: file}
	for _, member := range members {
		content, err := member.Open() // closing the file is enough
		if err != nil {
			return nil, fmt.Errorf("array %.100q: %w", memberName(member), err)
		}
		r.add(memberName(member), interruptibleReader{file.ctx, content}, int64(member.UncompressedSize64))
	}
	return r, nil
}

func (r *arrayRows) add(name string, source io.Reader, size int64) {
	a := &storedArray{source: source}
	a.npyHeader, a.err = readCheckedHeader(source, size)
	column := Column{Name: name, DType: a.dtype}
	switch {
	case a.err != nil:
	case len(a.shape) == 0:
		column.Scalar, a.err = a.readArray(r.file.ctx, source)
	default:
		column.Shape = a.shape[1:]
	}
	r.columns, r.arrays = append(r.columns, column), append(r.arrays, a)
}

func (r *arrayRows) Columns() []Column { return r.columns }
func (r *arrayRows) Share() float64    { return float64(r.done) / float64(max(r.total, 1)) }
func (r *arrayRows) Close()            { r.file.Close() }

func (r *arrayRows) Read(limit int, requests []Request) (int, []*tensor.Tensor, error) {
	arrays, err := r.find(requests)
	if err != nil {
		return 0, nil, err
	}
	count := min(limit, r.total-r.done)
	if count == 0 {
		return 0, nil, nil
	}
	values := make([]*tensor.Tensor, len(arrays))
	for i, a := range arrays {
		if earlier := slices.Index(arrays, a); earlier < i {
			values[i] = values[earlier]
			continue
		}
		values[i], err = r.readRows(a, count)
		if err != nil {
			return 0, nil, inArray(requests[i].Name, err)
		}
	}
	r.done += count
	return count, values, nil
}

// find also learns the number of rows, which only the arrays that are used need agree on.
func (r *arrayRows) find(requests []Request) ([]*storedArray, error) {
	arrays := make([]*storedArray, len(requests))
	for i, request := range requests {
		at := slices.IndexFunc(r.columns, func(c Column) bool { return c.Name == request.Name })
		if at < 0 {
			return nil, &ColumnError{request.Name, ColumnNames(r.columns)}
		}
		a := r.arrays[at]
		switch {
		case a.err != nil:
			return nil, inArray(request.Name, a.err)
		case len(a.shape) == 0:
			return nil, inArray(request.Name, errors.New("it is a scalar, and has no rows"))
		case i > 0 && a.shape[0] != r.total:
			return nil, DifferInLength(requests[0].Name, r.total, request.Name, a.shape[0])
		}
		arrays[i], r.total = a, a.shape[0]
	}
	return arrays, nil
}

// DifferInLength is the error for two arrays of a data set that have no rows in common.
func DifferInLength(first string, firstRows int, second string, secondRows int) error {
	return fmt.Errorf("the data set's arrays differ in length: %s has %d rows, and %s has %d",
		second, secondRows, first, firstRows)
}

func (r *arrayRows) readRows(a *storedArray, count int) (rows *tensor.Tensor, err error) {
	if a.fortran && a.whole == nil {
		a.whole, err = a.readArray(r.file.ctx, a.source)
		if err != nil {
			return nil, err
		}
	}
	if a.fortran {
		rows = a.whole.Rows(r.done, r.done+count)
	} else {
		rows, err = a.readItems(a.source, append(tensor.Shape{count}, a.shape[1:]...))
	}
	if err == nil && r.done+count == r.total {
		_, err = io.Copy(io.Discard, a.source) // an archive's checksum is checked at the end
	}
	return rows, err
}

func inArray(name string, err error) error {
	if errors.Is(err, zip.ErrChecksum) {
		err = errors.New("it is damaged: its checksum is wrong")
	}
	if name == "" {
		return err
	}
	return fmt.Errorf("array %.100q: %w", name, err)
}
