package lib

import (
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// IsHostNumber reports whether v is a bool or a number that is no tensor.
func IsHostNumber(v Value) bool {
	switch v.(type) {
	case bool, int, float64, complex128:
		return true
	}
	return false
}

// Summary is a few words on a value, for tables and menus.
func Summary(v Value) string {
	if _, params, isFunction := SignatureOf(v); isFunction && interp.TypeName(v) != "dtype" {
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

// InputsOf gives the inputs of a model or signature, by key. For any other value it is empty.
func InputsOf(v Value) *interp.Dict {
	inputs, _ := interp.Attr(v, "inputs")
	if d, ok := inputs.(*interp.Dict); ok {
		return d
	}
	return new(interp.Dict)
}

// IsArray reports whether v is a tensor or a node.
func IsArray(v Value) bool {
	_, isTensor := v.(*tensor.Tensor)
	return isTensor || IsNode(v)
}

// ArrayLabel describes v with the name that holds it, if one does.
func (c Call) ArrayLabel(v Value) string {
	if n, ok := v.(*graph.Node); ok && n.Named() {
		return n.String()
	}
	for _, g := range c.State().Globals() {
		if IsArray(v) && interp.Same(g.Value(), v) {
			return g.Name + " " + interp.Describe(v)
		}
	}
	return interp.Describe(v)
}

// Origin is where op was written, if that is known.
func Origin(op *graph.Op) syntax.Pos { return SiteOf(op).Pos }

// HoldsNode reports whether v is a node, or has one within its lists, tuples and dicts.
func HoldsNode(v Value) bool { return interp.Walk(v, IsNode) }

// IsNode reports whether v is a node.
func IsNode(v Value) bool {
	_, ok := v.(*graph.Node)
	return ok
}

// SignatureOf gives the name and parameters of anything that can be called.
func SignatureOf(v Value) (name, params string, ok bool) {
	if fn, ok := v.(*interp.Function); ok {
		return fn.Name, fn.Params, true
	} else if callable, ok := interp.As[interp.Callable](v); ok {
		b := callable.Builtin()
		return b.Name, b.Params, true
	}
	return "", "", false
}

// IsFromFile reports whether op belongs to a loaded model.
func IsFromFile(op *graph.Op) bool { return op.Spec().Name != "" }

// ShapeValue gives a list with None for an unknown size, or None for an unknown rank.
func ShapeValue(shape tensor.Shape) Value {
	if shape == nil {
		return nil
	}
	sizes := interp.ListOf(shape)
	sizes.IsShape = true
	for i, size := range shape {
		if size == tensor.Unknown {
			sizes.Items[i] = nil
		}
	}
	return sizes
}

// NodeKind is "placeholder", "variable", or the type of the node's op.
func NodeKind(n *graph.Node) string {
	if n.IsPlaceholder() {
		return "placeholder"
	}
	if v := n.Variable(); v != nil && v.Value == n {
		return "variable"
	}
	return model.OpType(n.Op())
}
