package tensor

import (
	"fmt"
	"iter"
	"math"
	"runtime"
	"sync"
)

// At gives the element at row-major offset i in the widest Go type of its kind: bool,
// int64, uint64 (for unsigned dtypes), float64, complex128 or string.
func (t *Tensor) At(i int) any {
	switch t.dtype.kind() {
	case boolKind:
		return t.Int(i) != 0
	case signedKind:
		return t.Int(i)
	case unsignedKind:
		return uint64(t.Int(i))
	case floatKind:
		return t.Float(i)
	case complexKind:
		return t.Complex(i)
	case stringKind:
		return t.strings[i]
	}
	panic(fmt.Sprintf("tensor: %s has no readable elements", t.Type()))
}

// native is At, but narrow floats stay narrow, so that they print without spurious digits.
func (t *Tensor) native(i int) any {
	switch {
	case t.dtype == Complex64:
		return complex64(t.Complex(i))
	case t.dtype.IsFloat() && t.dtype != Float64:
		return float32(t.Float(i))
	}
	return t.At(i)
}

// Int gives an element of a bool or integer tensor. A uint64 above math.MaxInt64 wraps.
func (t *Tensor) Int(i int) (v int64) {
	switch t.dtype.storage() {
	case Bool:
		v = int64(min(t.data[i], 1))
	case Int4:
		v = int64(int8(t.data[i]<<4) >> 4)
	case Uint4:
		v = int64(t.data[i] & 15)
	case Int8:
		v = int64(elements[int8](t)[i])
	case Int16:
		v = int64(elements[int16](t)[i])
	case Int32:
		v = int64(elements[int32](t)[i])
	case Int64, Uint64:
		v = elements[int64](t)[i]
	case Uint8:
		v = int64(t.data[i])
	case Uint16:
		v = int64(elements[uint16](t)[i])
	case Uint32:
		v = int64(elements[uint32](t)[i])
	default:
		panic(fmt.Sprintf("tensor: reading %s as integers", t.Type()))
	}
	runtime.KeepAlive(t)
	return v
}

// Float gives an element of a bool or numeric tensor; of a complex one, its magnitude.
func (t *Tensor) Float(i int) float64 {
	var one [1]float64
	t.widen(one[:], i)
	return one[0]
}

// Complex gives an element of a bool or numeric tensor.
func (t *Tensor) Complex(i int) (v complex128) {
	switch t.dtype {
	case Complex64:
		v = complex128(elements[complex64](t)[i])
	case Complex128:
		v = elements[complex128](t)[i]
	default:
		v = complex(t.Float(i), 0)
	}
	runtime.KeepAlive(t)
	return v
}

// Floats yields the elements from offset start up to end, as by [Tensor.Float], in
// cache-sized chunks, each with its offset. The chunk is reused between steps.
func (t *Tensor) Floats(start, end int) iter.Seq2[int, []float64] {
	const chunkLen = 2048
	return func(yield func(int, []float64) bool) {
		buffer := make([]float64, min(chunkLen, end-start))
		for offset := start; offset < end; offset += chunkLen {
			chunk := buffer[:min(chunkLen, end-offset)]
			t.widen(chunk, offset)
			if !yield(offset, chunk) {
				return
			}
		}
	}
}

func (t *Tensor) widen(dst []float64, offset int) {
	switch t.dtype.storage() {
	case Float32:
		widen[float32](dst, t, offset)
	case Float64:
		widen[float64](dst, t, offset)
	case Int8:
		widen[int8](dst, t, offset)
	case Int16:
		widen[int16](dst, t, offset)
	case Int32:
		widen[int32](dst, t, offset)
	case Int64:
		widen[int64](dst, t, offset)
	case Uint8, Bool:
		widen[uint8](dst, t, offset)
	case Uint16:
		widen[uint16](dst, t, offset)
	case Uint32:
		widen[uint32](dst, t, offset)
	case Uint64:
		widen[uint64](dst, t, offset)
	case Float16:
		widened := everyHalf()
		for i, h := range elements[Half](t)[offset:][:len(dst)] {
			dst[i] = float64(widened[h])
		}
	case BFloat16:
		for i, h := range elements[BHalf](t)[offset:][:len(dst)] {
			dst[i] = float64(h.Float32())
		}
	case Float8E5M2: // the upper half of a float16
		for i, bits := range t.data[offset:][:len(dst)] {
			dst[i] = float64((Half(bits) << 8).Float32())
		}
	case Float8E4M3FN:
		for i, bits := range t.data[offset:][:len(dst)] {
			dst[i] = widenE4M3(bits)
		}
	case Int4, Uint4:
		for i := range dst {
			dst[i] = float64(t.Int(offset + i))
		}
	case Complex64: // its squares cannot overflow a float64
		for i, c := range elements[complex64](t)[offset:][:len(dst)] {
			re, im := float64(real(c)), float64(imag(c))
			dst[i] = math.Sqrt(re*re + im*im)
		}
	case Complex128:
		for i, c := range elements[complex128](t)[offset:][:len(dst)] {
			dst[i] = math.Sqrt(real(c)*real(c) + imag(c)*imag(c))
			if !(dst[i] > 1e-150 && dst[i] < 1e150) {
				dst[i] = math.Hypot(real(c), imag(c))
			}
		}
	default:
		panic(fmt.Sprintf("tensor: reading %s as numbers", t.Type()))
	}
	runtime.KeepAlive(t)
}

// everyHalf is quicker to look a float16 up in than that is to widen.
var everyHalf = sync.OnceValue(func() *[1 << 16]float32 {
	var widened [1 << 16]float32
	for h := range widened {
		widened[h] = Half(h).Float32()
	}
	return &widened
})

type realNumber interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

func widen[T realNumber](dst []float64, t *Tensor, offset int) {
	for i, v := range elements[T](t)[offset:][:len(dst)] {
		dst[i] = float64(v)
	}
}

// List gives the elements, as by [Tensor.At], in nested []any. A scalar gives its element.
func (t *Tensor) List() any { return t.nest(t.shape, 0, t.At) }

func (t *Tensor) nest(shape Shape, offset int, element func(int) any) any {
	if len(shape) == 0 {
		return element(offset)
	}
	list := make([]any, shape[0])
	stride := shape[1:].Len()
	for i := range list {
		list[i] = t.nest(shape[1:], offset+i*stride, element)
	}
	return list
}
