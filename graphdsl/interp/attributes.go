package interp

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
)

// methods are the builtins that a kind of host value has as attributes. They find that value in Call.receiver.
type methods struct {
	builtins map[string]*Builtin
}

var listMethods, tupleMethods, dictMethods, strMethods, bytesMethods, noMethods methods

func (m *methods) add(name, params, doc string, fn func(*Call) (Value, error)) {
	m.define(&Builtin{Name: name, Params: params, Doc: doc, Fn: fn})
}

func (m *methods) define(b *Builtin) {
	if m.builtins == nil {
		m.builtins = map[string]*Builtin{}
	}
	m.builtins[b.Name], b.borrows = b, true
}

// methodsDefined fills the tables on first use.
// They cannot be initialised where they are declared, since methods call back into the evaluator.
var methodsDefined sync.Once

func (m *methods) named() map[string]*Builtin {
	methodsDefined.Do(func() {
		defineCollectionMethods()
		defineTextMethods()
	})
	return m.builtins
}

func methodsOf(v Value) *methods {
	switch v.(type) {
	case *List:
		return &listMethods
	case Tuple:
		return &tupleMethods
	case *Dict:
		return &dictMethods
	case string:
		return &strMethods
	case Bytes:
		return &bytesMethods
	}
	return &noMethods
}

// Attr gives v.name, or [ErrNoAttr]. It has no effects.
func Attr(v Value, name string) (Value, error) {
	if method := methodsOf(v).named()[name]; method != nil {
		return &Builtin{
			Name:     name,
			Params:   method.Params,
			Doc:      method.Doc,
			Fn:       method.Fn,
			unboxed:  method.unboxed,
			borrows:  true,
			receiver: v,
		}, nil
	}
	if object, ok := As[HasAttrs](v); ok {
		return object.Attr(name)
	}
	return nil, ErrNoAttr
}

// AttrNames lists the attributes of any value.
func AttrNames(v Value) []string {
	if object, ok := As[HasAttrs](v); ok {
		return object.AttrNames()
	}
	return slices.Sorted(maps.Keys(methodsOf(v).named()))
}

// AttrError is the cause of an error about an attribute that the call's only argument lacks.
type AttrError struct {
	Name string
}

func (e *AttrError) Error() string { return "has no attribute " + e.Name }

func (t *Thread) attr(at *site, x Value, name string) (Value, error) {
	t.current = at
	temporaries := openTemporaries(&x)
	v, err := Attr(x, name)
	property, takesWork := v.(Property)
	if err == nil && !takesWork {
		if len(temporaries) > 0 {
			discardAfterReading(x, v)
		}
		return v, nil
	}
	c := t.call(at, x)
	if takesWork {
		c.Name, c.temporaries = "."+name, temporaries
		v, err = property(c)
		return c.handOn(v), c.fail(err)
	}
	if !errors.Is(err, ErrNoAttr) {
		return nil, c.fail(err)
	}
	const maxListed = 12
	names := AttrNames(x)
	missing := Errorf("%s %w", c.Label(0), &AttrError{name}).Suggest(name, names)
	if d, ok := x.(*Dict); ok {
		if _, isKey := d.Get(name); isKey {
			missing.Hints = []string{"a key goes in brackets: " + c.Text(0) + `["` + name + `"]`}
		}
	}
	if missing.Hints == nil && len(names) > 0 && len(names) <= maxListed {
		missing.Hint("it has .%s", strings.Join(names, ", ."))
	}
	return nil, c.fail(missing)
}
