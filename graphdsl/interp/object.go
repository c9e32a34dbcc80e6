package interp

import (
	"errors"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// Object is a value defined outside the evaluator. It takes part in the language by also
// implementing any of the interfaces below; fmt.Stringer gives its text for str and print.
// Objects must be comparable, since they are equal, and are dict keys, by Go's ==.
type Object interface {
	TypeName() string
}

// HasAttrs has attributes. Completion reads them, so Attr must have no effects.
type HasAttrs interface {
	// Attr returns [ErrNoAttr] for a name it does not have. A method is a *[Builtin] made on the spot.
	Attr(name string) (Value, error)
	AttrNames() []string
}

// Property is what Attr returns for an attribute that takes work.
// It is called, on the object, when code reads the attribute.
type Property func(c *Call) (Value, error)

// TypeName implements [Object].
func (Property) TypeName() string { return "property" }

// ErrNoAttr is turned into a message that suggests near names.
var ErrNoAttr = errors.New("no such attribute")

// Indexable has x[key]. The call's Args are x and key.
type Indexable interface {
	Index(c *Call, key Value) (Value, error)
}

// HasKeys offers the strings that completion puts between x[" and "].
type HasKeys interface {
	Keys() []string
}

// Container has "item in x".
type Container interface {
	Contains(c *Call, item Value) (bool, error)
}

// Iterable can be looped over.
type Iterable interface {
	// Each stops at the first error from yield and returns it unchanged; that is also how break arrives.
	Each(c *Call, yield func(Value) error) error
}

// Sized has len(x).
type Sized interface {
	Len() (int, error)
}

// Callable can be called, as the builtin that it gives. Help and completion read that too.
type Callable interface {
	Builtin() *Builtin
}

// Operand has operators. Binary is asked of the left operand, then the right; it takes
// arithmetic, bitwise operators and comparisons. The call's Args are the operands.
type Operand interface {
	Binary(c *Call, op syntax.Kind, x, y Value) (Value, error)
	Unary(c *Call, op syntax.Kind, x Value) (Value, error)
}

// Scalar can stand for one host value: in conditions, indexes, format specs and int arguments.
type Scalar interface {
	Scalar() (Value, error)
}

// Asserter decides for itself whether it passes an assert statement.
type Asserter interface {
	// Assert may say, if it does not pass, what is false.
	Assert() (passed bool, why string, err error)
}

// Report is shown whole when an assert statement that reads one of its attributes fails.
type Report interface {
	Evidence() string
}

// Equaler compares by value inside lists, tuples and dicts.
type Equaler interface {
	Equal(other Value) bool
}

// Describer gives a short account of itself for messages, such as "float32[?, 3]".
type Describer interface {
	Describe() string
}

// Context can head a with statement.
type Context interface {
	Enter(t *Thread) (leave func())
}

// adapters give nil for a value that is not of their type.
var adapters []func(Value) Object

// Adapt lets values of another package's type be used as they are, behaving as the Object
// that wrap gives. Call it before any thread runs.
func Adapt[T any](wrap func(T) Object) {
	adapters = append(adapters, func(v Value) Object {
		if x, ok := v.(T); ok {
			return wrap(x)
		}
		return nil
	})
}

// As gives v, or its adapter, as the interface I.
func As[I any](v Value) (I, bool) {
	i, ok := adapted(v).(I)
	return i, ok
}

func adapted(v Value) Value {
	if _, ok := v.(Object); !ok && !isPlain(v) {
		for _, adapt := range adapters {
			if object := adapt(v); object != nil {
				return object
			}
		}
	}
	return v
}

// Field is a named value.
type Field struct {
	Name  string
	Value Value
}

// Fields implements [HasAttrs] for the type that embeds it.
type Fields []Field

// Attr implements [HasAttrs].
func (f Fields) Attr(name string) (Value, error) {
	if i := slices.IndexFunc(f, func(field Field) bool { return field.Name == name }); i >= 0 {
		return f[i].Value, nil
	}
	return nil, ErrNoAttr
}

// AttrNames implements [HasAttrs].
func (f Fields) AttrNames() []string {
	names := make([]string, len(f))
	for i, field := range f {
		names[i] = field.Name
	}
	return names
}

// Record is an object that is nothing but its fields.
type Record struct {
	Type string
	Fields
}

// TypeName implements [Object].
func (r *Record) TypeName() string { return r.Type }
