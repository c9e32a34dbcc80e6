package tensor

import (
	"fmt"
	"runtime"
)

// Rows shares the elements from index start up to end of the first axis. It panics if there are no such rows.
func (t *Tensor) Rows(start, end int) *Tensor {
	if start < 0 || end < start || end > t.shape[0] {
		panic(fmt.Sprintf("tensor: no rows %d:%d in %s", start, end, t.Type()))
	}
	width := t.shape[1:].Len()
	rows := &Tensor{
		dtype: t.dtype,
		shape: append(Shape{end - start}, t.shape[1:]...),
		n:     (end - start) * width,
		owner: t.owner,
	}
	if t.dtype == String {
		rows.strings = t.strings[start*width : end*width]
	} else {
		rows.data = t.data[start*width*t.dtype.Size() : end*width*t.dtype.Size()]
	}
	return rows
}

// Take copies the rows at the given indices of the first axis. It panics if there is no such index.
func (t *Tensor) Take(indices []int) (*Tensor, error) {
	taken, err := Zeros(t.dtype, append(Shape{len(indices)}, t.shape[1:]...))
	if err != nil {
		return nil, err
	}
	if width := t.shape[1:].Len(); t.dtype == String {
		copyRows(taken.strings, t.strings, width, indices)
	} else {
		copyRows(taken.data, t.data, width*t.dtype.Size(), indices)
	}
	runtime.KeepAlive(t)
	return taken, nil
}

func copyRows[T any](to, from []T, width int, indices []int) {
	for i, index := range indices {
		copy(to[i*width:], from[index*width:(index+1)*width])
	}
}
