// Package interp evaluates tfs. It knows only host values, which behave as Python's do, and
// reaches tensors, nodes and everything else through the interfaces around [Object].
//
// A statement is compiled to a tree of Go closures and then run. Inside them a value is a val, which keeps numbers
// unboxed; whatever leaves the package is a [Value].
//
// Two invariants hold. Every loop and call goes through [Thread.Tick], so any code can be interrupted. Every change
// to a list, a dict or a captured variable is announced first, so an [Observer] sees it and can prevent it.
package interp

import "fmt"

// Value is any value of the language. The host values are nil (None), bool, int, float64,
// string, [Bytes], *[List], [Tuple], *[Dict], [Range], [Slice], [Ellipsis] and functions.
// Anything else is an [Object], or has been given one by [Adapt].
type Value = any

// Bytes is a b"..." string.
type Bytes string

// List is a mutable sequence.
type List struct {
	Items []Value
	// IsShape makes the list also equal, and join with, a tuple. So do its slices and sums.
	IsShape bool

	stamp Stamp
}

func isShape(v Value) bool {
	list, ok := v.(*List)
	return ok && list.IsShape
}

// sameType reports whether x and y are of one type, or are a shape and a tuple.
func sameType(x, y Value) bool {
	_, xIsTuple := x.(Tuple)
	_, yIsTuple := y.(Tuple)
	return TypeName(x) == TypeName(y) || xIsTuple && isShape(y) || yIsTuple && isShape(x)
}

// NewList makes a list that takes over items.
func NewList(items ...Value) *List { return &List{Items: items} }

// ListOf copies a slice of values into a list.
func ListOf[T any](items []T) *List {
	list := &List{Items: make([]Value, len(items))}
	for i, item := range items {
		list.Items[i] = item
	}
	return list
}

// Elements lets tensor.From read the list in place.
func (l *List) Elements() []Value { return l.Items }

// Tuple is an immutable sequence. Go's == panics on two of them: use [Equal] or [Same].
type Tuple []Value

// Elements lets tensor.From read the tuple in place.
func (t Tuple) Elements() []Value { return t }

// Items gives the items of a list or tuple, not to be modified.
func Items(v Value) ([]Value, bool) {
	switch v := v.(type) {
	case *List:
		return v.Items, true
	case Tuple:
		return v, true
	}
	return nil, false
}

// Range is the Count integers Start, Start+Step and so on.
type Range struct {
	Start, Step, Count int
}

// Slice is start:stop:step in an index. A part left out is nil. Several indexes arrive as a [Tuple].
type Slice struct {
	Start, Stop, Step Value
}

// Ellipsis is the value of "...".
type Ellipsis struct{}

// TypeName names the kind of a value for messages: "int", "list", "node".
func TypeName(v Value) string {
	switch v.(type) {
	case nil:
		return "None"
	case bool:
		return "bool"
	case int:
		return "int"
	case float64:
		return "float"
	case complex128:
		return "complex"
	case string:
		return "str"
	}
	if object, ok := adapted(v).(Object); ok {
		return object.TypeName()
	}
	return fmt.Sprintf("%T", v)
}

// TypeName implements [Object].
func (Bytes) TypeName() string { return "bytes" }

// TypeName implements [Object].
func (*List) TypeName() string { return "list" }

// TypeName implements [Object].
func (Tuple) TypeName() string { return "tuple" }

// TypeName implements [Object].
func (Range) TypeName() string { return "range" }

// TypeName implements [Object].
func (Slice) TypeName() string { return "slice" }

// TypeName implements [Object].
func (Ellipsis) TypeName() string { return "ellipsis" }
