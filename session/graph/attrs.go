package graph

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/tfrepl/tfrepl/tensor"
)

// Attrs are an op's attributes. [Op.Attr] gives each as an int, float32, bool, string,
// tensor.DType, tensor.Shape, *tensor.Tensor or *Func, or as a slice of one of those.
// When an op is built, any value that converts to the attribute's kind will do.
type Attrs map[string]any

type attr struct {
	name  string
	value any
}

// attrList is sorted by name, so that equal ops encode equally.
type attrList []attr

func (l attrList) get(name string) any {
	for _, a := range l {
		if a.name == name {
			return a.value
		}
	}
	return nil
}

func (l *attrList) set(name string, value any) {
	i, found := slices.BinarySearchFunc(*l, name, func(a attr, name string) int { return cmp.Compare(a.name, name) })
	if found {
		(*l)[i].value = value
	} else {
		*l = slices.Insert(*l, i, attr{name, value})
	}
}

// Attr gives an attribute or its default, or nil if the op has no such attribute.
func (op *Op) Attr(name string) any {
	if value := op.attrs.get(name); value != nil {
		return value
	}
	def := op.def.attrDefs[name]
	if def.GetDefaultValue() == nil {
		return nil
	}
	value, err := DecodeAttr(def.DefaultValue, nil)
	if err != nil {
		return nil // the default is an absent function
	}
	value, _ = convertAttr(def.Type, value) // gives an empty list its kind
	return value
}

// Attrs gives a copy of the attributes that were set or inferred.
func (op *Op) Attrs() Attrs {
	attrs := make(Attrs, len(op.attrs))
	for _, a := range op.attrs {
		attrs[a.name] = a.value
	}
	return attrs
}

// AllAttrs yields, by name, the attributes that were set or inferred.
func (op *Op) AllAttrs() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for _, a := range op.attrs {
			if !yield(a.name, a.value) {
				return
			}
		}
	}
}

func attrAs[T any](op *Op, name string) T {
	value, _ := op.Attr(name).(T)
	return value
}

// IntAttr is [Op.Attr] for an int. Like its siblings, it gives zero for any other attribute.
func (op *Op) IntAttr(name string) int { return attrAs[int](op, name) }

// IntsAttr is [Op.Attr] for a list of ints.
func (op *Op) IntsAttr(name string) []int { return attrAs[[]int](op, name) }

// FloatAttr is [Op.Attr] for a float.
func (op *Op) FloatAttr(name string) float64 { return float64(attrAs[float32](op, name)) }

// BoolAttr is [Op.Attr] for a bool.
func (op *Op) BoolAttr(name string) bool { return attrAs[bool](op, name) }

// StringAttr is [Op.Attr] for a string.
func (op *Op) StringAttr(name string) string { return attrAs[string](op, name) }

// DTypeAttr is [Op.Attr] for a dtype.
func (op *Op) DTypeAttr(name string) tensor.DType { return attrAs[tensor.DType](op, name) }

// DTypesAttr is [Op.Attr] for a list of dtypes.
func (op *Op) DTypesAttr(name string) []tensor.DType { return attrAs[[]tensor.DType](op, name) }

// FuncAttr is [Op.Attr] for a function.
func (op *Op) FuncAttr(name string) *Func { return attrAs[*Func](op, name) }

// Funcs lists the functions that the op may call. A private attribute, such as a gradient, is never called.
func (op *Op) Funcs() []*Func {
	var functions []*Func
	for _, a := range op.attrs {
		switch value := a.value.(type) {
		case *Func:
			if a.name[0] != '_' {
				functions = append(functions, value)
			}
		case []*Func:
			functions = append(functions, value...)
		}
	}
	return functions
}

// setAttrs converts and sets the given attributes. A nil value leaves the default.
func (op *Op) setAttrs(attrs Attrs) error {
	for name, given := range attrs {
		if given == nil {
			continue
		}
		def := op.def.attrDefs[name]
		if def == nil && (name == "" || name[0] != '_' && op.graph.sketched == nil) {
			return fmt.Errorf("it has no attribute %s", name)
		}
		value, err := convertAttr(cmp.Or(def.GetType(), attrKind(given)), given)
		if err != nil {
			return fmt.Errorf("attribute %s: %w", name, err)
		}
		op.attrs.set(name, value)
	}
	return nil
}
