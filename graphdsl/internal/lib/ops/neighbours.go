package ops

import (
	"reflect"
	"slices"
	"strconv"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// attrsOf gives every attribute that op's definition has, with defaults for those not set.
func attrsOf(op *graph.Op) *interp.Dict {
	attrs := new(interp.Dict)
	for _, def := range op.Def().GetAttr() {
		attrs.Put(def.GetName(), attrValue(op.Attr(def.GetName())))
	}
	return attrs
}

func attrValue(attr any) lib.Value {
	switch v := attr.(type) {
	case float32: // with the digits that it was written with
		short, _ := strconv.ParseFloat(strconv.FormatFloat(float64(v), 'g', -1, 32), 64)
		return short
	case tensor.Shape:
		return lib.ShapeValue(v)
	case *graph.Func:
		return v.Name
	}
	list := reflect.ValueOf(attr)
	if list.Kind() != reflect.Slice {
		return attr
	}
	items := make([]lib.Value, list.Len())
	for i := range items {
		items[i] = attrValue(list.Index(i).Interface())
	}
	return interp.NewList(items...)
}

// consumersOf lists, oldest first, the nodes that take n: those of its model, and those that the user's names lead to.
// A node does not know them itself, since then none could be freed before its inputs.
func consumersOf(n *graph.Node) interp.Property {
	return func(c *interp.Call) (lib.Value, error) {
		var roots []*graph.Node
		for _, global := range (lib.Call{Call: c}).State().Globals() {
			roots = append(roots, lib.NodesIn(global.Value())...)
		}
		ops := slices.Collect(graph.WithBodies(graph.Needed(roots, nil)))
		var err error
		if m := model.Of(n.Op()); m != nil {
			var own []*graph.Op
			own, err = m.Consumers(c.Ctx, n)
			ops = append(ops, own...)
		}
		var consumers []*graph.Node
		for _, op := range ops {
			if op != n.Op() && model.Takes(op, n) {
				consumers = append(consumers, op.Node())
			}
		}
		slices.SortFunc(consumers, graph.ByAge)
		return interp.ListOf(slices.Compact(consumers)), err
	}
}
