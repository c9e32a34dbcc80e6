package tensor

import (
	"math"
	"math/bits"
	"slices"
	"strconv"
)

// Unknown stands in a Shape for a size that is not known.
const Unknown = -1

// MaxRank is the most axes that TensorFlow allows.
const MaxRank = 254

// Shape is a size for each axis. A nil Shape has an unknown rank; a scalar's is Shape{}.
// A Tensor's shape is always fully known.
type Shape []int

// Known reports whether the rank and every size are known.
func (s Shape) Known() bool {
	return s != nil && !slices.ContainsFunc(s, func(size int) bool { return size < 0 })
}

// Len is the number of elements, at most math.MaxInt, or Unknown.
func (s Shape) Len() int {
	if !s.Known() {
		return Unknown
	}
	n := 1
	for _, size := range s {
		n = saturatingProduct(n, size)
	}
	return n
}

// Bytes is the memory that a tensor of this shape takes, at most math.MaxInt64, or Unknown.
// A string counts as its header alone.
func (s Shape) Bytes(dtype DType) int64 {
	const stringHeader = 24
	n := s.Len()
	switch {
	case n < 0:
		return Unknown
	case dtype == String:
		return int64(saturatingProduct(n, stringHeader))
	}
	return int64(saturatingProduct(n, dtype.Size()))
}

func saturatingProduct(a, b int) int {
	high, low := bits.Mul(uint(a), uint(b))
	if high != 0 || low > math.MaxInt {
		return math.MaxInt
	}
	return int(low)
}

// Equal reports whether s and other know the same things.
func (s Shape) Equal(other Shape) bool {
	return (s == nil) == (other == nil) && slices.Equal(s, other)
}

// Compatible reports whether some tensor could have both shapes.
func (s Shape) Compatible(other Shape) bool {
	return s == nil || other == nil ||
		slices.EqualFunc(s, other, func(a, b int) bool { return a == b || a < 0 || b < 0 })
}

// Common is the most specific shape that covers both s and other.
func (s Shape) Common(other Shape) Shape {
	if s == nil || other == nil || len(s) != len(other) {
		return nil
	}
	common := slices.Clone(s)
	for i := range common {
		if s[i] != other[i] {
			common[i] = Unknown
		}
	}
	return common
}

// Index turns a row-major offset into one index per axis.
func (s Shape) Index(offset int) []int {
	index := make([]int, len(s))
	for axis, size := range slices.Backward(s) {
		offset, index[axis] = offset/size, offset%size
	}
	return index
}

// String gives "[?, 3]", "[]" for a scalar and "[...]" for an unknown rank.
func (s Shape) String() string {
	if s == nil {
		return "[...]"
	}
	text := []byte{'['}
	for i, size := range s {
		if i > 0 {
			text = append(text, ", "...)
		}
		if size < 0 {
			text = append(text, '?')
		} else {
			text = strconv.AppendInt(text, int64(size), 10)
		}
	}
	return string(append(text, ']'))
}

// TypeString names a dtype and shape as users read them: "float32[?, 3]", or
// the dtype alone when the rank is unknown.
func TypeString(dtype DType, shape Shape) string {
	if shape == nil {
		return dtype.String()
	}
	return dtype.String() + shape.String()
}
