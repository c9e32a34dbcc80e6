package lib

import (
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
)

// Table is a read-only list or dict that shows as a table.
type Table struct {
	Kind     string
	Contents Value
	Shown    render.View
}

func (t *Table) TypeName() string { return t.Kind }

func (t *Table) View() render.View { return t.Shown }

func (t *Table) String() string { return render.Plain(t.Shown) }

func (t *Table) Len() (int, error) { return interp.Len(t.Contents) }

// Repr and Equal leave the inside of a dict alone, since the user's values there may hold t itself.
func (t *Table) Repr() string {
	if _, isList := t.Contents.(*interp.List); isList {
		return interp.Repr(t.Contents)
	}
	return "<" + t.Kind + ">"
}

func (t *Table) Equal(other Value) bool {
	_, isList := t.Contents.(*interp.List)
	return isList && interp.Equal(t.Contents, other)
}

func (t *Table) AttrNames() []string {
	readers := []string{"copy", "count", "get", "index", "items", "keys", "values"}
	return slices.DeleteFunc(interp.AttrNames(t.Contents), func(name string) bool {
		return !slices.Contains(readers, name)
	})
}

func (t *Table) Attr(name string) (Value, error) {
	if !slices.Contains(t.AttrNames(), name) {
		return nil, interp.ErrNoAttr
	}
	return interp.Attr(t.Contents, name)
}

func (t *Table) Index(c *interp.Call, key Value) (Value, error) { return c.Item(t.Contents, key) }

func (t *Table) Each(c *interp.Call, yield func(Value) error) error {
	return c.Each(t.Contents, yield)
}
