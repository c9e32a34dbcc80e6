package graphdsl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/internal/tfpb"
	"github.com/tfrepl/tfrepl/internal/version"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

func init() {
	declare("running", builtin{
		Name: "devices", Fn: listDevices,
		Doc:     "The devices that ops can run on, each with .name, .type and .memory_bytes.",
		Example: "devices()[0].type",
	}, builtin{
		Name: "vars", Fn: listVars,
		Doc:     "The names that you have defined, as a dict that shows as a table.",
		Example: "x = placeholder float[?, 3]\nvars()",
	}, builtin{
		Name: "ops", Params: `text=""`, Fn: listOps,
		Doc:     "The names of the library's ops that hold some text, in any case. Each is raw_ops.Name.",
		Example: `ops("cholesky")`,
	}, builtin{
		Name: "help", Params: "topic=...", Fn: help,
		Doc:     "Explains a function, a value or a group of builtins; name? is short for help(name). Alone, help is a tour.",
		Example: `help(run)`,
	}, builtin{
		Name: "version", Fn: showVersion,
		Doc:     "The versions of tfrepl and of the TensorFlow library, as text.",
		Example: "version()",
	})
}

// viewValue is something that is only shown.
type viewValue struct{ view render.View }

func (viewValue) TypeName() string    { return "view" }
func (v viewValue) View() render.View { return v.view }

// tabular is a read-only list or dict that shows as a table.
type tabular struct {
	kind     string
	contents value
	view     render.View
}

func (t *tabular) TypeName() string  { return t.kind }
func (t *tabular) View() render.View { return t.view }
func (t *tabular) String() string    { return render.Plain(t.view) }
func (t *tabular) Len() (int, error) { return interp.Len(t.contents) }

// Repr and Equal leave the inside of a dict alone, since the user's values there may hold t itself.
func (t *tabular) Repr() string {
	if _, isList := t.contents.(*interp.List); isList {
		return interp.Repr(t.contents)
	}
	return "<" + t.kind + ">"
}

func (t *tabular) Equal(other value) bool {
	_, isList := t.contents.(*interp.List)
	return isList && interp.Equal(t.contents, other)
}

func (t *tabular) AttrNames() []string {
	readers := []string{"copy", "count", "get", "index", "items", "keys", "values"}
	return slices.DeleteFunc(interp.AttrNames(t.contents), func(name string) bool { return !slices.Contains(readers, name) })
}

func (t *tabular) Attr(name string) (value, error) {
	if !slices.Contains(t.AttrNames(), name) {
		return nil, interp.ErrNoAttr
	}
	return interp.Attr(t.contents, name)
}

func (t *tabular) Index(c *interp.Call, key value) (value, error) { return c.Item(t.contents, key) }

func (t *tabular) Each(c *interp.Call, yield func(value) error) error {
	return c.Each(t.contents, yield)
}

func listDevices(c call) (value, error) {
	s, err := c.session()
	if err != nil {
		return nil, err
	}
	devices, err := s.Devices(c.Ctx)
	list, table := interp.NewList(), render.Table{Columns: []string{"name", "type", "memory"}}
	for _, d := range devices {
		list.Items = append(list.Items, &interp.Record{Type: "device", Fields: interp.Fields{
			{Name: "name", Value: d.Name}, {Name: "type", Value: d.Type}, {Name: "memory_bytes", Value: int(d.MemoryBytes)},
		}})
		table.Rows = append(table.Rows, []any{render.Code(d.Name), d.Type, render.Bytes(d.MemoryBytes)})
	}
	return &tabular{"device list", list, table}, err
}

func listVars(c call) (value, error) {
	names := new(interp.Dict)
	table := render.Table{Columns: []string{"name", "kind", "value", "defined at"}, Empty: "no names are defined"}
	for _, g := range c.engine().globals() {
		names.Put(g.Name, g.Value)
		kind := interp.TypeName(g.Value)
		if n, ok := g.Value.(*session.Node); ok {
			kind = nodeKind(n)
		}
		table.Rows = append(table.Rows, []any{render.Code(g.Name), kind, summary(g.Value), render.Faint(g.Pos.String())})
	}
	return &tabular{"name table", names, table}, nil
}

// summary is a few words on a value, for tables and menus.
func summary(v value) string {
	if _, params, isFunction := signatureOf(v); isFunction && interp.TypeName(v) != "dtype" {
		return "(" + params + ")"
	}
	switch x := v.(type) {
	case *tensor.Tensor:
		if x.Rank() == 0 {
			return x.Type() + " " + render.Line(x)
		}
	case *interp.List, interp.Tuple, *interp.Dict:
		length, _ := interp.Len(x)
		return words.Count(length, "item")
	}
	return interp.Describe(v)
}

func listOps(c call) (value, error) {
	var text string
	if err := c.Unpack(&text); err != nil {
		return nil, err
	}
	s, err := c.session()
	if err != nil {
		return nil, err
	}
	defs, err := s.OpDefs()
	names, table := interp.NewList(), render.Table{Columns: []string{"op", "inputs", "outputs"}, Empty: fmt.Sprintf("no op has %q in its name", text)}
	wanted := strings.ToLower(strings.ReplaceAll(text, "_", ""))
	for _, def := range defs {
		if strings.Contains(strings.ToLower(def.Name), wanted) {
			names.Items = append(names.Items, def.Name)
			table.Rows = append(table.Rows, []any{render.Code(def.Name), argNames(def.InputArg), argNames(def.OutputArg)})
		}
	}
	return &tabular{"op list", names, table}, err
}

func argNames(args []*tfpb.OpDef_ArgDef) string {
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = arg.Name
	}
	return strings.Join(names, ", ")
}

func showVersion(c call) (value, error) {
	if _, err := c.session(); err != nil {
		return nil, err
	}
	return fmt.Sprintf("tfrepl %s, TensorFlow %s", version.String(), capi.Version()), nil
}
