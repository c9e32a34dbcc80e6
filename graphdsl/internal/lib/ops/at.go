package ops

import (
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
)

// updater is t.at, which waits for an index.
type updater struct{ array lib.Value }

func (updater) TypeName() string { return "updater" }

func (u updater) Index(_ *interp.Call, key lib.Value) (lib.Value, error) {
	set := u.method(key, "set", "A copy with values at the index. Where an index repeats, the last stays.", ops.SetAt)
	add := u.method(key, "add", "A copy with values added at the index, each time that it is named.", ops.AddAt)
	return &interp.Record{
		Type:   "update",
		Fields: interp.Fields{{Name: "set", Value: set}, {Name: "add", Value: add}},
	}, nil
}

func (u updater) method(
	key lib.Value, name, doc string, update func(b *graph.Builder, x, values any, keys ...any) *graph.Node,
) *interp.Builtin {
	fn := func(c lib.Call) (lib.Value, error) {
		return applyMethod(c, []lib.Value{u.array, key}, func(a opCall) *graph.Node {
			return update(a.b, u.array, a.array(0), a.indexKeys(key)...)
		})
	}
	return lib.Builtin{Name: name, Params: "values", Doc: doc, Effect: lib.Pure, Fn: fn}.Function()
}
