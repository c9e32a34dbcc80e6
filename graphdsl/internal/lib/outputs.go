package lib

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
)

// Outputs is the result of an op that gives several things: a tuple whose items also have names.
type Outputs struct {
	Op    string
	Names []string
	Items interp.Tuple
}

func (*Outputs) TypeName() string { return "tuple" }

func (o *Outputs) Elements() []Value { return o.Items }

func (o *Outputs) WithElements(items []Value) Value { return &Outputs{o.Op, o.Names, items} }

func (o *Outputs) Len() (int, error) { return len(o.Items), nil }

func (o *Outputs) Each(c *interp.Call, yield func(Value) error) error { return c.Each(o.Items, yield) }

func (o *Outputs) Index(c *interp.Call, key Value) (Value, error) { return c.Item(o.Items, key) }

func (o *Outputs) Equal(other Value) bool {
	if named, ok := other.(*Outputs); ok {
		other = named.Items
	}
	return interp.Equal(o.Items, other)
}

func (o *Outputs) AttrNames() []string { return o.Names }

func (o *Outputs) Attr(name string) (Value, error) {
	if i := slices.Index(o.Names, name); i >= 0 {
		return o.Items[i], nil
	}
	return nil, interp.ErrNoAttr
}

func (o *Outputs) String() string {
	parts := make([]string, len(o.Items))
	for i, item := range o.Items {
		parts[i] = o.Names[i] + "=" + interp.Repr(item)
	}
	return o.Op + "(" + strings.Join(parts, ", ") + ")"
}

func (o *Outputs) View() render.View {
	return render.Tree{Open: "(", Close: ")", Len: len(o.Items), Item: func(i int) (string, render.View) {
		return o.Names[i], viewOf(o.Items[i], nil)
	}}
}

// WithoutNames gives the outputs of an op such as top_k as a plain tuple.
func WithoutNames(v Value) Value {
	if named, ok := v.(*Outputs); ok {
		return named.Items
	}
	return v
}
