package models

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/session/model"
)

func example(c lib.Call) (lib.Value, error) {
	var features, featureLists *interp.Dict
	if err := c.Unpack(&features, &featureLists); err != nil {
		return nil, err
	}
	named := map[string]any{}
	if err := PutNamed(c, named, features, "feature"); err != nil {
		return nil, err
	}
	if featureLists == nil {
		return model.Example(named)
	}
	lists := map[string][]any{}
	for key, list := range featureLists.All() {
		name, isName := key.(string)
		if !isName {
			return nil, c.ArgError(1, "a dict of lists, by name")
		}
		lists[name] = nil
		if err := c.Each(list, func(step lib.Value) error {
			value, err := c.Literal(step)
			lists[name] = append(lists[name], value)
			return err
		}); err != nil {
			return nil, err
		}
	}
	serialized, err := model.SequenceExample(named, lists)
	return interp.Bytes(serialized), err
}

// AdaptValues makes records values of the language. It is called once.
func AdaptValues() {
	interp.Adapt(func(r model.Record) interp.Object { return record{interp.Bytes(r)} })
}

// record is what example gives. It behaves as its bytes, and whatever is made from it is plain bytes.
type record struct{ interp.Bytes }

func plain(v lib.Value) lib.Value {
	if r, ok := v.(model.Record); ok {
		return interp.Bytes(r)
	}
	return v
}

func (r record) Repr() string                        { return interp.Repr(r.Bytes) }
func (r record) Scalar() (lib.Value, error)          { return r.Bytes, nil }
func (r record) Len() (int, error)                   { return len(r.Bytes), nil }
func (r record) Equal(other lib.Value) bool          { return interp.Equal(r.Bytes, plain(other)) }
func (r record) Attr(name string) (lib.Value, error) { return interp.Attr(r.Bytes, name) }
func (r record) AttrNames() []string                 { return interp.AttrNames(r.Bytes) }

func (r record) Index(c *interp.Call, key lib.Value) (lib.Value, error) { return c.Item(r.Bytes, key) }

func (r record) Each(c *interp.Call, yield func(lib.Value) error) error {
	return c.Each(r.Bytes, yield)
}

func (r record) Contains(c *interp.Call, item lib.Value) (bool, error) {
	if part, isText := interp.AsString(item); isText {
		return strings.Contains(string(r.Bytes), part), nil
	}
	items, err := c.Collect(r.Bytes)
	return slices.ContainsFunc(items, func(b lib.Value) bool { return interp.Equal(b, item) }), err
}

func (record) Binary(c *interp.Call, op syntax.Kind, x, y lib.Value) (lib.Value, error) {
	x, y = plain(x), plain(y)
	if _, isOperand := interp.As[interp.Operand](y); !isOperand && (op == syntax.Eq || op == syntax.NotEq) {
		return interp.Equal(x, y) == (op == syntax.Eq), nil
	}
	return c.Binary(op, x, y)
}

func (record) Unary(*interp.Call, syntax.Kind, lib.Value) (lib.Value, error) {
	return nil, interp.Errorf("a tf.Example is bytes, and no number")
}
