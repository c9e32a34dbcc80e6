package tensor

import (
	"fmt"
	"math"

	"github.com/x448/float16"
)

// Convert gives t's values as dtype. Rounding to a floating-point type is allowed; any
// other change of value, such as 2.5 as int32 or 1e300 as float32, is an error.
func Convert(t *Tensor, dtype DType) (*Tensor, error) {
	if t.dtype == dtype || dtype == Invalid {
		return t, nil
	}
	if t.dtype.IsOpaque() {
		return nil, fmt.Errorf("cannot convert %s to %v", t.Type(), dtype)
	}
	converted, err := Zeros(dtype, t.shape)
	if err != nil {
		return nil, err
	}
	return converted, converted.setTensor(0, t)
}

// setTensor writes all of src at offset.
func (t *Tensor) setTensor(offset int, src *Tensor) error {
	switch {
	case src.dtype == String && t.dtype == String:
		copy(t.strings[offset:], src.strings)
	case src.dtype == t.dtype:
		src.ReadBytes(func(data []byte) { copy(t.data[offset*t.dtype.Size():], data) })
	case src.dtype.IsOpaque():
		return fmt.Errorf("cannot convert %s to %v", src.Type(), t.dtype)
	case src.dtype.IsFloat() || src.dtype.IsInteger() && src.dtype.Size() < 8: // exact as float64
		for start, chunk := range src.Floats(0, src.n) {
			for i, v := range chunk {
				if !t.setFloat(offset+start+i, v) {
					return t.misfit(offset+start+i, src.native(start+i))
				}
			}
		}
	default:
		for i := range src.n {
			if !t.set(offset+i, src.At(i)) {
				return t.misfit(offset+i, src.native(i))
			}
		}
	}
	return nil
}

// ConversionError reports a value that a dtype cannot hold.
type ConversionError struct {
	Value any
	DType DType
	Index []int // empty for a scalar
}

func (e *ConversionError) Error() string {
	value := fmt.Sprint(e.Value)
	if _, ok := e.Value.(string); ok {
		value = fmt.Sprintf("%.40q", e.Value)
	}
	if len(e.Index) > 0 {
		value += " at " + Shape(e.Index).String()
	}
	return fmt.Sprintf("%s does not fit %v", value, e.DType)
}

func (t *Tensor) misfit(offset int, value any) error {
	return &ConversionError{Value: value, DType: t.dtype, Index: t.shape.Index(offset)}
}

// set writes one of the types that At gives, or an int, and reports whether it fits.
func (t *Tensor) set(i int, value any) bool {
	switch v := value.(type) {
	case float64:
		return t.setFloat(i, v)
	case int:
		return t.setInt(i, int64(v))
	case int64:
		return t.setInt(i, v)
	case uint64:
		if v <= math.MaxInt64 {
			return t.setInt(i, int64(v))
		}
		if t.dtype == Uint64 {
			elements[uint64](t)[i] = v
			return true
		}
		return t.setFloat(i, float64(v))
	case bool:
		if v {
			return t.setInt(i, 1)
		}
		return t.setInt(i, 0)
	case complex128:
		return t.setComplex(i, v)
	case string:
		if t.dtype == String {
			t.strings[i] = v
			return true
		}
	}
	return false
}

func (t *Tensor) setInt(i int, v int64) bool {
	switch t.dtype.storage() {
	case Int32:
		return setExact[int32](t, i, v)
	case Int64:
		return setExact[int64](t, i, v)
	case Int16:
		return setExact[int16](t, i, v)
	case Int8:
		return setExact[int8](t, i, v)
	case Uint8:
		return setExact[uint8](t, i, v)
	case Uint16:
		return setExact[uint16](t, i, v)
	case Uint32:
		return setExact[uint32](t, i, v)
	case Uint64:
		return v >= 0 && setExact[uint64](t, i, v)
	case Bool:
		return v <= 1 && setExact[uint8](t, i, v)
	}
	return t.setFloat(i, float64(v))
}

func setExact[T realNumber](t *Tensor, i int, v int64) bool {
	elements[T](t)[i] = T(v)
	return int64(T(v)) == v
}

func (t *Tensor) setFloat(i int, v float64) bool {
	switch t.dtype {
	case Float32:
		elements[float32](t)[i] = float32(v)
		return keepsRange(v, float32(v))
	case Float64:
		elements[float64](t)[i] = v
		return true
	case Float16:
		h := float16.Fromfloat32(float32(v))
		elements[Half](t)[i] = h
		return keepsRange(v, h.Float32())
	case BFloat16:
		h := roundToBHalf(float32(v))
		elements[BHalf](t)[i] = h
		return keepsRange(v, h.Float32())
	case Complex64, Complex128:
		return t.setComplex(i, complex(v, 0))
	case String, Float8E5M2, Float8E4M3FN, Int4, Uint4:
		return false
	}
	if t.dtype == Uint64 && v >= 1<<63 && v < 1<<64 {
		elements[uint64](t)[i] = uint64(v)
		return true
	}
	return v == math.Trunc(v) && v >= -1<<63 && v < 1<<63 && t.setInt(i, int64(v))
}

func (t *Tensor) setComplex(i int, v complex128) bool {
	switch t.dtype {
	case Complex128:
		elements[complex128](t)[i] = v
		return true
	case Complex64:
		c := complex64(v)
		elements[complex64](t)[i] = c
		return keepsRange(real(v), real(c)) && keepsRange(imag(v), imag(c))
	}
	return imag(v) == 0 && t.setFloat(i, real(v))
}

// keepsRange reports whether rounding did not overflow.
func keepsRange(exact float64, rounded float32) bool {
	return !math.IsInf(float64(rounded), 0) || math.IsInf(exact, 0)
}
