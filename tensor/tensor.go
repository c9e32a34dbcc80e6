// Package tensor holds arrays of values: dtypes, shapes, element access and checked
// conversion from Go values. It does no arithmetic and does not need TensorFlow.
package tensor

import (
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"github.com/tfrepl/tfrepl/internal/memory"
)

// Tensor is an immutable row-major array. It needs no closing and is safe to share.
//
// A large result stays in the buffer that TensorFlow made, which is freed once the
// Tensor is unreachable. That is why elements are lent to callbacks, not returned.
type Tensor struct {
	dtype   DType
	shape   Shape
	n       int
	data    []byte
	strings []string
	owner   *Buffer
}

// Of makes a tensor that takes over values. It panics if their number does not match shape.
func Of[T Element](shape Shape, values []T) *Tensor {
	t := &Tensor{dtype: DTypeOf[T](), shape: append(Shape{}, shape...), n: len(values)}
	if t.shape.Len() != len(values) {
		panic(fmt.Sprintf("tensor.Of: %d values for shape %v", len(values), t.shape))
	}
	if strings, ok := any(values).([]string); ok {
		t.strings = strings
	} else {
		t.data = unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*t.dtype.Size())
	}
	return t
}

// Scalar makes a tensor of rank 0.
func Scalar[T Element](value T) *Tensor { return Of(Shape{}, []T{value}) }

// Vector makes a tensor of rank 1 that takes over values.
func Vector[T Element](values ...T) *Tensor { return Of(Shape{len(values)}, values) }

// Fill makes a tensor of a fixed-size dtype by handing fill its zeroed little-endian bytes.
// It refuses a shape that cannot fit in memory.
func Fill(dtype DType, shape Shape, fill func(data []byte) error) (*Tensor, error) {
	if dtype.Size() == 0 {
		return nil, fmt.Errorf("a %v tensor cannot be made from raw bytes", dtype)
	}
	t, err := Zeros(dtype, shape)
	if err != nil {
		return nil, err
	}
	if err := fill(t.data); err != nil {
		return nil, err
	}
	return t, nil
}

// Zeros makes a tensor of zeros or empty strings. It refuses a shape that cannot fit in memory.
func Zeros(dtype DType, shape Shape) (*Tensor, error) {
	shape = append(Shape{}, shape...)
	switch {
	case dtype.IsOpaque():
		return nil, fmt.Errorf("a %v tensor can only come from TensorFlow", dtype)
	case !shape.Known():
		return nil, fmt.Errorf("shape %v has a negative size", []int(shape))
	case len(shape) > MaxRank:
		return nil, fmt.Errorf("a tensor has at most %d axes, not %d", MaxRank, len(shape))
	}
	size := shape.Bytes(dtype)
	if err := memory.Check(size); err != nil {
		return nil, fmt.Errorf("%s %w", TypeString(dtype, shape), err)
	}
	t := &Tensor{dtype: dtype, shape: shape, n: shape.Len()}
	if dtype == String {
		t.strings = make([]string, t.n)
	} else {
		t.data = make([]byte, size)
	}
	return t, nil
}

// Adopt wraps shape and data without checking or copying them. The owner is that of data, or nil.
func Adopt(dtype DType, shape Shape, data []byte, owner *Buffer) *Tensor {
	return &Tensor{dtype: dtype, shape: shape, n: shape.Len(), data: data, owner: owner}
}

// Owner is the buffer that holds t's elements, or nil if they are left to the collector.
func (t *Tensor) Owner() *Buffer { return t.owner }

// DType is the type of the elements.
func (t *Tensor) DType() DType { return t.dtype }

// Shape must not be modified.
func (t *Tensor) Shape() Shape { return t.shape }

// Rank is the number of axes.
func (t *Tensor) Rank() int { return len(t.shape) }

// Len is the number of elements.
func (t *Tensor) Len() int { return t.n }

// Type gives the dtype and shape, such as "float32[2, 3]".
func (t *Tensor) Type() string { return TypeString(t.dtype, t.shape) }

// String gives the values as nested lists, or the type alone for a large or opaque tensor.
func (t *Tensor) String() string {
	const maxShown = 1000
	if t.n > maxShown || t.n == 0 || t.dtype.IsOpaque() {
		return t.Type()
	}
	return fmt.Sprint(t.nest(t.shape, 0, t.native))
}

// Reshape shares t's elements under another shape. It panics if their number differs.
func (t *Tensor) Reshape(shape Shape) *Tensor {
	view := *t
	view.shape = append(Shape{}, shape...)
	if view.shape.Len() != t.n {
		panic(fmt.Sprintf("tensor: cannot reshape %s to %v", t.Type(), shape))
	}
	return &view
}

// Row shares the elements at index i of the first axis. It panics if there is no such index.
func (t *Tensor) Row(i int) *Tensor {
	if i < 0 || i >= t.shape[0] {
		panic(fmt.Sprintf("tensor: no row %d in %s", i, t.Type()))
	}
	row := &Tensor{dtype: t.dtype, shape: t.shape[1:], n: t.n / t.shape[0], owner: t.owner}
	if t.dtype == String {
		row.strings = t.strings[i*row.n:][:row.n]
	} else {
		size := row.n * t.dtype.Size()
		row.data = t.data[i*size:][:size]
	}
	return row
}

// ReadBytes lends use the little-endian bytes of a fixed-size dtype, to read until it returns.
func (t *Tensor) ReadBytes(use func(data []byte)) {
	use(t.data)
	runtime.KeepAlive(t)
}

// Read lends use the elements, to read until it returns. It panics unless T is t's element type.
func Read[T Element](t *Tensor, use func(values []T)) {
	if DTypeOf[T]() != t.dtype.storage() {
		panic(fmt.Sprintf("tensor: reading %s as %v", t.Type(), DTypeOf[T]()))
	}
	if t.dtype == String {
		use(any(t.strings).([]T))
	} else {
		use(elements[T](t))
	}
	runtime.KeepAlive(t)
}

// Values copies the elements out. It panics unless T is t's element type.
func Values[T Element](t *Tensor) (values []T) {
	Read(t, func(lent []T) { values = slices.Clone(lent) })
	return values
}

func elements[T any](t *Tensor) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(t.data))), t.n)
}
