package tensor

import (
	"fmt"
	"math"
	"reflect"
)

// Sequence is a list type of another package that [From] can read in place.
type Sequence interface {
	Elements() []any
}

// From makes a tensor from a Go value: a scalar, a *Tensor, or slices, arrays and
// Sequences of them to any depth. A []byte is one string. Values are checked as by [Convert].
//
// With dtype Invalid the dtype comes from the value. An int or float64 outside a []float64
// is a literal, which takes the dtype of typed values beside it; literals alone become
// int32 (int64 if they must) or float32. Everything else keeps its Go type.
func From(value any, dtype DType) (*Tensor, error) {
	if t, ok := value.(*Tensor); ok {
		return Convert(t, dtype)
	}
	var found outline
	if err := found.visit(value, 0); err != nil {
		return nil, err
	}
	if dtype == Invalid {
		var err error
		dtype, err = found.dtype()
		if err != nil {
			return nil, err
		}
	}
	t, err := Zeros(dtype, found.shape)
	if err != nil {
		return nil, err
	}
	if _, err := t.write(0, value); err != nil {
		return nil, err
	}
	return t, nil
}

// outline finds the shape and natural dtype of a nested value.
type outline struct {
	shape                     Shape
	rankKnown                 bool
	visited                   int
	typed, otherTyped         DType
	floats, ints, wide, bools bool
}

// Lists can share their rows, so a small one can describe more values than could be visited.
const maxLiteralValues = 1 << 30

func (s *outline) visit(value any, depth int) error {
	switch v := value.(type) {
	case int:
		s.ints = true
		s.wide = s.wide || v < math.MinInt32 || v > math.MaxInt32
	case float64:
		s.floats = true
	case bool:
		s.bools = true
	case string:
		s.noteDType(String)
	case *Tensor:
		s.noteDType(v.dtype)
		for axis, size := range v.shape {
			if err := s.noteAxis(depth+axis, size); err != nil {
				return err
			}
		}
		depth += v.Rank()
	case []any:
		return s.visitList(v, depth)
	case Sequence:
		return s.visitList(v.Elements(), depth)
	default:
		plain, err := simplify(value)
		if err != nil {
			return err
		}
		return s.visit(plain, depth)
	}
	return s.noteRank(depth)
}

func (s *outline) visitList(list []any, depth int) error {
	if err := s.noteAxis(depth, len(list)); err != nil {
		return err
	}
	if len(list) == 0 {
		return s.noteRank(depth + 1)
	}
	s.visited += len(list)
	if s.visited > maxLiteralValues || s.shape.Len() > maxLiteralValues {
		return fmt.Errorf("a list can give a tensor at most %d values", maxLiteralValues)
	}
	for _, item := range list {
		if err := s.visit(item, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (s *outline) noteAxis(axis, size int) error {
	switch {
	case axis >= MaxRank:
		return fmt.Errorf("a tensor has at most %d axes", MaxRank)
	case axis < len(s.shape) && s.shape[axis] != size:
		return fmt.Errorf("rows differ in length on axis %d: %d and %d", axis, s.shape[axis], size)
	case axis >= len(s.shape) && s.rankKnown:
		return fmt.Errorf("rows differ in length on axis %d: a single value and a list of %d", axis, size)
	case axis >= len(s.shape):
		s.shape = append(s.shape, size)
	}
	return nil
}

func (s *outline) noteRank(rank int) error {
	s.rankKnown = true
	if rank < len(s.shape) {
		return fmt.Errorf("rows differ in length on axis %d: a list of %d and a single value", rank, s.shape[rank])
	}
	return nil
}

func (s *outline) noteDType(dtype DType) {
	if s.typed == Invalid {
		s.typed = dtype
	} else if dtype != s.typed {
		s.otherTyped = dtype
	}
}

func (s *outline) dtype() (DType, error) {
	switch {
	case s.otherTyped != Invalid:
		return Invalid, fmt.Errorf("a list mixes %v and %v; cast one of them", s.typed, s.otherTyped)
	case s.typed != Invalid:
		return s.typed, nil
	case s.floats:
		return Float32, nil
	case s.wide:
		return Int64, nil
	case s.ints:
		return Int32, nil
	case s.bools:
		return Bool, nil
	}
	return Float32, nil
}

// write stores a surveyed value at offset and gives the offset after it.
func (t *Tensor) write(offset int, value any) (next int, err error) {
	switch v := value.(type) {
	case int, float64, bool, string:
		if !t.set(offset, value) {
			return 0, t.misfit(offset, value)
		}
		return offset + 1, nil
	case *Tensor:
		return offset + v.n, t.setTensor(offset, v)
	case []any:
		for _, item := range v {
			offset, err = t.write(offset, item)
			if err != nil {
				return 0, err
			}
		}
		return offset, nil
	case Sequence:
		return t.write(offset, v.Elements())
	}
	value, err = simplify(value)
	if err != nil {
		return 0, err
	}
	return t.write(offset, value)
}

// simplify turns any other Go value into a string, a list or a tensor that borrows its memory.
func simplify(value any) (any, error) {
	if bytes, ok := value.([]byte); ok {
		return string(bytes), nil
	}
	v := reflect.ValueOf(value)
	if dtypeOfScalar(value) != Invalid {
		one := reflect.Append(reflect.Zero(reflect.SliceOf(v.Type())), v)
		return borrowSlice(one).Reshape(Shape{}), nil
	}
	switch v.Kind() {
	case reflect.String:
		return v.String(), nil
	case reflect.Slice, reflect.Array:
		if t := borrowSlice(v); t != nil {
			return t, nil
		}
		if v.Len() == 0 && v.Type().Elem().Kind() == reflect.Int {
			return Vector[int32](), nil
		}
		list := make([]any, v.Len())
		for i := range list {
			list[i] = v.Index(i).Interface()
		}
		return list, nil
	}
	return nil, &TypeError{value}
}

// borrowSlice views a slice of an Element type as a vector. It gives nil for anything else.
func borrowSlice(v reflect.Value) *Tensor {
	dtype := dtypeOfScalar(reflect.Zero(v.Type().Elem()).Interface())
	switch {
	case v.Kind() != reflect.Slice || dtype == Invalid:
		return nil
	case dtype == String:
		return Vector(v.Convert(reflect.TypeFor[[]string]()).Interface().([]string)...)
	}
	data := reflect.SliceAt(reflect.TypeFor[byte](), v.UnsafePointer(), v.Len()*dtype.Size()).Bytes()
	return Adopt(dtype, Shape{v.Len()}, data, nil)
}

// TypeError reports a value of a kind that no tensor holds.
type TypeError struct {
	Value any
}

func (e *TypeError) Error() string {
	if e.Value == nil {
		return "a tensor cannot hold None"
	}
	if named, ok := e.Value.(interface{ TypeName() string }); ok {
		return "a tensor cannot hold a " + named.TypeName()
	}
	return fmt.Sprintf("a tensor cannot hold a %T", e.Value)
}
