package graph

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/tensor"
)

// convertAttr gives value as the Go type for a kind of attribute, such as "list(int)".
func convertAttr(kind string, value any) (any, error) {
	element, isList := strings.CutPrefix(kind, "list(")
	switch strings.TrimSuffix(element, ")") {
	case "int":
		return convertEach(value, isList, toInt)
	case "float":
		return convertEach(value, isList, toFloat)
	case "bool":
		return convertEach(value, isList, exactly[bool]("True or False"))
	case "string":
		return convertEach(value, isList, toString)
	case "type":
		return convertEach(value, isList, exactly[tensor.DType]("a dtype"))
	case "shape":
		return convertEach(value, isList, ToShape)
	case "tensor":
		return convertEach(value, isList, toTensor)
	case "func":
		return convertEach(value, isList, exactly[*Func]("a graph function"))
	}
	return nil, fmt.Errorf("%v is no kind of attribute", value)
}

// attrKind is the kind of an attribute that the op's definition does not list.
func attrKind(value any) string {
	switch value.(type) {
	case int, int32, int64:
		return "int"
	case float32, float64:
		return "float"
	case bool:
		return "bool"
	case string:
		return "string"
	case tensor.DType:
		return "type"
	case tensor.Shape:
		return "shape"
	case *tensor.Tensor:
		return "tensor"
	case *Func:
		return "func"
	}
	items, isList := listItems(value)
	switch {
	case !isList:
		return ""
	case len(items) == 0:
		return "list(int)"
	default:
		return "list(" + attrKind(items[0]) + ")"
	}
}

func convertEach[T any](value any, isList bool, convert func(any) (T, error)) (any, error) {
	if !isList {
		return convert(value)
	}
	if t, ok := value.(*tensor.Tensor); ok && t.Rank() == 1 && !t.DType().IsOpaque() {
		value = t.List()
	}
	items, ok := listItems(value)
	if !ok {
		return nil, fmt.Errorf("want a list, not %s", describeValue(value))
	}
	list := make([]T, len(items))
	for i, item := range items {
		var err error
		list[i], err = convert(item)
		if err != nil {
			return nil, err
		}
	}
	return list, nil
}

// listItems gives the items of any slice or tensor.Sequence, except a []byte.
func listItems(value any) ([]any, bool) {
	switch v := value.(type) {
	case []any:
		return v, true
	case tensor.Sequence:
		return v.Elements(), true
	case []byte:
		return nil, false
	}
	slice := reflect.ValueOf(value)
	if slice.Kind() != reflect.Slice {
		return nil, false
	}
	items := make([]any, slice.Len())
	for i := range items {
		items[i] = slice.Index(i).Interface()
	}
	return items, true
}

func describeValue(value any) string {
	if _, isList := listItems(value); isList {
		return "a list"
	}
	if value == nil {
		return "None"
	}
	return fmt.Sprint(value)
}

func exactly[T any](what string) func(any) (T, error) {
	return func(value any) (T, error) {
		typed, ok := value.(T)
		if !ok {
			return typed, fmt.Errorf("want %s, not %s", what, describeValue(value))
		}
		return typed, nil
	}
}

func toScalar(value any, dtype tensor.DType, what string) (*tensor.Tensor, error) {
	t, err := tensor.From(value, dtype)
	if err != nil || t.Rank() != 0 {
		return nil, fmt.Errorf("want %s, not %s", what, describeValue(value))
	}
	return t, nil
}

func toInt(value any) (int, error) {
	if v, ok := value.(int); ok {
		return v, nil
	}
	t, err := toScalar(value, tensor.Int64, "an integer")
	if err != nil {
		return 0, err
	}
	return int(t.Int(0)), nil
}

func toFloat(value any) (float32, error) {
	t, err := toScalar(value, tensor.Float32, "a number")
	if err != nil {
		return 0, err
	}
	return float32(t.Float(0)), nil
}

func toString(value any) (string, error) {
	if v, ok := value.(string); ok {
		return v, nil
	}
	t, err := toScalar(value, tensor.String, "a string")
	if err != nil {
		return "", err
	}
	return t.At(0).(string), nil
}

func toTensor(value any) (*tensor.Tensor, error) {
	t, err := tensor.From(value, tensor.Invalid)
	if err == nil && t.DType().IsOpaque() {
		return nil, fmt.Errorf("a %v cannot be written into a graph", t.DType())
	}
	return t, err
}

// ToShape reads a shape from a list of sizes, in which nil or -1 is an unknown size.
// A nil value is an unknown rank.
func ToShape(value any) (tensor.Shape, error) {
	shape, isShape := value.(tensor.Shape)
	if !isShape && value != nil {
		sizes, err := convertEach(value, true, func(size any) (int, error) {
			if size == nil {
				return tensor.Unknown, nil
			}
			return toInt(size)
		})
		if err != nil {
			return nil, err
		}
		shape = sizes.([]int)
	}
	if len(shape) > tensor.MaxRank {
		return nil, fmt.Errorf("a shape has at most %d axes, not %d", tensor.MaxRank, len(shape))
	}
	elements := 1.0
	for _, size := range shape {
		if size < tensor.Unknown {
			return nil, fmt.Errorf("shape %v has a negative size", []int(shape))
		}
		elements *= float64(max(size, 1))
	}
	if elements >= 1<<63 { // TensorFlow aborts on such a shape
		return nil, fmt.Errorf("shape %v has more elements than any memory holds", shape)
	}
	return shape, nil
}

// DecodeAttr gives an attribute from a file as one of the types that [Attrs] lists.
// The function resolve, which may be nil, supplies the functions that it names.
func DecodeAttr(value *tfpb.AttrValue, resolve func(*tfpb.NameAttrList) (*Func, error)) (any, error) {
	if resolve == nil {
		resolve = func(f *tfpb.NameAttrList) (*Func, error) { return nil, fmt.Errorf("no function %q", f.GetName()) }
	}
	switch v := value.GetValue().(type) {
	case *tfpb.AttrValue_I:
		return int(v.I), nil
	case *tfpb.AttrValue_F:
		return v.F, nil
	case *tfpb.AttrValue_B:
		return v.B, nil
	case *tfpb.AttrValue_S:
		return string(v.S), nil
	case *tfpb.AttrValue_Type:
		return tensor.DType(v.Type), nil
	case *tfpb.AttrValue_Shape:
		return v.Shape.Decode(), nil
	case *tfpb.AttrValue_Tensor:
		return v.Tensor.Decode()
	case *tfpb.AttrValue_Func:
		return resolve(v.Func)
	case *tfpb.AttrValue_Placeholder:
		return nil, errors.New("the attribute is a parameter of a function template")
	}
	return decodeList(value.GetList(), resolve)
}

func decodeList(list *tfpb.AttrValue_ListValue, resolve func(*tfpb.NameAttrList) (*Func, error)) (any, error) {
	switch {
	case len(list.GetF()) > 0:
		return list.F, nil
	case len(list.GetB()) > 0:
		return list.B, nil
	case len(list.GetS()) > 0:
		return lists.TryMap(list.S, func(s []byte) (string, error) { return string(s), nil })
	case len(list.GetType()) > 0:
		return lists.TryMap(list.Type, func(t tfpb.DataType) (tensor.DType, error) { return tensor.DType(t), nil })
	case len(list.GetShape()) > 0:
		return lists.TryMap(list.Shape, func(s *tfpb.TensorShapeProto) (tensor.Shape, error) { return s.Decode(), nil })
	case len(list.GetTensor()) > 0:
		return lists.TryMap(list.Tensor, (*tfpb.TensorProto).Decode)
	case len(list.GetFunc()) > 0:
		return lists.TryMap(list.Func, resolve)
	}
	return lists.TryMap(list.GetI(), func(i int64) (int, error) { return int(i), nil })
}
