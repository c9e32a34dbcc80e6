package tensor

import (
	"fmt"
	"math"

	"github.com/x448/float16"
)

// DType is the type of a tensor's elements. Its values are those of TensorFlow's DataType.
type DType int32

// The dtypes. The zero value, Invalid, means "not given" or "no value".
const (
	Invalid    DType = 0
	Float32    DType = 1
	Float64    DType = 2
	Int32      DType = 3
	Uint8      DType = 4
	Int16      DType = 5
	Int8       DType = 6
	String     DType = 7
	Complex64  DType = 8
	Int64      DType = 9
	Bool       DType = 10
	QInt8      DType = 11
	QUint8     DType = 12
	QInt32     DType = 13
	BFloat16   DType = 14
	QInt16     DType = 15
	QUint16    DType = 16
	Uint16     DType = 17
	Complex128 DType = 18
	Float16    DType = 19
	Resource   DType = 20
	Variant    DType = 21
	Uint32     DType = 22
	Uint64     DType = 23

	// These are for storing weights. Their values can be read, but only TensorFlow's Cast makes them.
	Float8E5M2   DType = 24
	Float8E4M3FN DType = 25
	Int4         DType = 29
	Uint4        DType = 30
)

type kind uint8

const (
	opaqueKind kind = iota
	boolKind
	signedKind
	unsignedKind
	floatKind
	complexKind
	stringKind
)

var dtypes = [...]struct {
	name string
	size int
	kind kind
}{
	Invalid:    {"invalid", 0, opaqueKind},
	Float32:    {"float32", 4, floatKind},
	Float64:    {"float64", 8, floatKind},
	Int32:      {"int32", 4, signedKind},
	Uint8:      {"uint8", 1, unsignedKind},
	Int16:      {"int16", 2, signedKind},
	Int8:       {"int8", 1, signedKind},
	String:     {"string", 0, stringKind},
	Complex64:  {"complex64", 8, complexKind},
	Int64:      {"int64", 8, signedKind},
	Bool:       {"bool", 1, boolKind},
	QInt8:      {"qint8", 1, signedKind},
	QUint8:     {"quint8", 1, unsignedKind},
	QInt32:     {"qint32", 4, signedKind},
	BFloat16:   {"bfloat16", 2, floatKind},
	QInt16:     {"qint16", 2, signedKind},
	QUint16:    {"quint16", 2, unsignedKind},
	Uint16:     {"uint16", 2, unsignedKind},
	Complex128: {"complex128", 16, complexKind},
	Float16:    {"float16", 2, floatKind},
	Resource:   {"resource", 0, opaqueKind},
	Variant:    {"variant", 0, opaqueKind},
	Uint32:     {"uint32", 4, unsignedKind},
	Uint64:     {"uint64", 8, unsignedKind},

	Float8E5M2:   {"float8_e5m2", 1, floatKind},
	Float8E4M3FN: {"float8_e4m3fn", 1, floatKind},
	Int4:         {"int4", 1, signedKind},
	Uint4:        {"uint4", 1, unsignedKind},
}

// DTypes lists the everyday dtypes: all but the quantized, the narrowest and the opaque ones.
func DTypes() []DType {
	return []DType{
		Bool, String, Int8, Int16, Int32, Int64, Uint8, Uint16, Uint32, Uint64,
		Float16, BFloat16, Float32, Float64, Complex64, Complex128,
	}
}

// ParseDType is the inverse of [DType.String].
func ParseDType(name string) (DType, bool) {
	for d := Float32; int(d) < len(dtypes); d++ {
		if d.known() && dtypes[d].name == name {
			return d, true
		}
	}
	return Invalid, false
}

func (d DType) known() bool { return d >= 0 && int(d) < len(dtypes) && dtypes[d].name != "" }

func (d DType) kind() kind {
	if !d.known() {
		return opaqueKind
	}
	return dtypes[d].kind
}

// TensorFlow 1 marks a reference to a mutable tensor by adding this to its dtype.
const refOffset = 100

// IsRef reports whether d is one of TensorFlow 1's reference dtypes.
func (d DType) IsRef() bool { return d > refOffset }

// Base is d without its reference mark.
func (d DType) Base() DType {
	if d.IsRef() {
		return d - refOffset
	}
	return d
}

// Ref is d as one of TensorFlow 1's reference dtypes.
func (d DType) Ref() DType { return d.Base() + refOffset }

func (d DType) String() string {
	switch {
	case d.known():
		return dtypes[d].name
	case d.IsRef() && d.Base().known():
		return d.Base().String() + "_ref"
	}
	return fmt.Sprintf("dtype(%d)", int32(d))
}

// Size is the bytes per element, or 0 for strings and opaque dtypes.
func (d DType) Size() int {
	if !d.known() {
		return 0
	}
	return dtypes[d].size
}

// IsFloat reports whether d is a real floating-point type.
func (d DType) IsFloat() bool { return d.kind() == floatKind }

// IsComplex reports whether d is a complex type.
func (d DType) IsComplex() bool { return d.kind() == complexKind }

// IsInteger reports whether d is a signed or unsigned integer type.
func (d DType) IsInteger() bool { return d.kind() == signedKind || d.IsUnsigned() }

// IsUnsigned reports whether d is an unsigned integer type.
func (d DType) IsUnsigned() bool { return d.kind() == unsignedKind }

// IsNumeric reports whether d is an integer, floating-point or complex type.
func (d DType) IsNumeric() bool { return d.IsInteger() || d.IsFloat() || d.IsComplex() }

// IsOpaque reports whether values of d, such as resources, mean something only inside TensorFlow.
func (d DType) IsOpaque() bool { return d.kind() == opaqueKind }

// storage is the dtype whose Go type holds the elements of d.
func (d DType) storage() DType {
	switch d {
	case QInt8:
		return Int8
	case QUint8:
		return Uint8
	case QInt16:
		return Int16
	case QUint16:
		return Uint16
	case QInt32:
		return Int32
	}
	return d
}

// Half is an element of a Float16 tensor.
type Half = float16.Float16

// BHalf is an element of a BFloat16 tensor: the upper half of a float32.
type BHalf uint16

// Float32 widens h exactly.
func (h BHalf) Float32() float32 { return math.Float32frombits(uint32(h) << 16) }

func roundToBHalf(f float32) BHalf {
	if f != f {
		return 0x7fc0
	}
	bits := math.Float32bits(f)
	return BHalf((bits + 0x7fff + bits>>16&1) >> 16) // ties go to even
}

// widenE4M3 reads a float of 4 bits of exponent and 3 of fraction, which has a NaN and no infinity.
func widenE4M3(bits byte) float64 {
	exponent, fraction, sign := int(bits>>3&15), float64(bits&7), 1-2*float64(bits>>7)
	switch {
	case bits&0x7f == 0x7f:
		return math.NaN()
	case exponent == 0:
		return sign * math.Ldexp(fraction, -9)
	}
	return sign * math.Ldexp(8+fraction, exponent-10)
}

// Element is the set of Go types that tensors hold.
type Element interface {
	bool | string | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 |
		Half | BHalf | float32 | float64 | complex64 | complex128
}

// DTypeOf is the dtype whose elements have Go type T.
func DTypeOf[T Element]() DType {
	var zero T
	return dtypeOfScalar(zero)
}

func dtypeOfScalar(v any) DType {
	switch v.(type) {
	case bool:
		return Bool
	case string:
		return String
	case int8:
		return Int8
	case int16:
		return Int16
	case int32:
		return Int32
	case int64:
		return Int64
	case uint8:
		return Uint8
	case uint16:
		return Uint16
	case uint32:
		return Uint32
	case uint64:
		return Uint64
	case Half:
		return Float16
	case BHalf:
		return BFloat16
	case float32:
		return Float32
	case float64:
		return Float64
	case complex64:
		return Complex64
	case complex128:
		return Complex128
	}
	return Invalid
}
