package graphdsl

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/render"
)

// outputs is the result of an op that gives several things: a tuple whose items also have names.
type outputs struct {
	op    string
	names []string
	items interp.Tuple
}

func (*outputs) TypeName() string { return "tuple" }

func (o *outputs) Elements() []value { return o.items }

func (o *outputs) WithElements(items []value) value { return &outputs{o.op, o.names, items} }

func (o *outputs) Len() (int, error) { return len(o.items), nil }

func (o *outputs) Each(c *interp.Call, yield func(value) error) error { return c.Each(o.items, yield) }

func (o *outputs) Index(c *interp.Call, key value) (value, error) { return c.Item(o.items, key) }

func (o *outputs) Equal(other value) bool {
	if named, ok := other.(*outputs); ok {
		other = named.items
	}
	return interp.Equal(o.items, other)
}

func (o *outputs) AttrNames() []string { return o.names }

func (o *outputs) Attr(name string) (value, error) {
	if i := slices.Index(o.names, name); i >= 0 {
		return o.items[i], nil
	}
	return nil, interp.ErrNoAttr
}

func (o *outputs) String() string {
	parts := make([]string, len(o.items))
	for i, item := range o.items {
		parts[i] = o.names[i] + "=" + interp.Repr(item)
	}
	return o.op + "(" + strings.Join(parts, ", ") + ")"
}

func (o *outputs) View() render.View {
	return render.Tree{Open: "(", Close: ")", Len: len(o.items), Item: func(i int) (string, render.View) {
		return o.names[i], viewOf(o.items[i], nil)
	}}
}
