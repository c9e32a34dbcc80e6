package train

import (
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Tracer calls the user's functions in the middle of a build, and turns their
// nested lists, tuples and dicts into flat lists and back. Any error ends the build.
type Tracer struct {
	C lib.Call
	B *graph.Builder
}

// Invoke calls a function of the user's. The ops that it makes belong to the block that is open.
func (t Tracer) Invoke(function lib.Value, args ...lib.Value) lib.Value {
	return t.invokeWith(function, args, new(interp.Dict))
}

func (t Tracer) invokeWith(function lib.Value, args []lib.Value, named *interp.Dict) lib.Value {
	st := t.C.State()
	outer := st.Tracing
	st.Tracing = t.B
	defer func() { st.Tracing = outer }()
	result, err := t.C.InvokeWith(function, args, named)
	t.B.Check(err)
	return result
}

func (t Tracer) nodesIn(v lib.Value) (nodes []*graph.Node) {
	for _, leaf := range t.Leaves(v) {
		if n, ok := leaf.(*graph.Node); ok {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func (t Tracer) withNodesForTensors(v lib.Value) lib.Value {
	result, err := t.C.Map(v, func(leaf lib.Value) (lib.Value, error) {
		if data, ok := leaf.(*tensor.Tensor); ok {
			return t.B.Const(data, tensor.Invalid), nil
		}
		return leaf, nil
	})
	t.B.Check(err)
	return result
}

func (t Tracer) Leaves(v lib.Value) (leaves []lib.Value) {
	_, err := t.C.Map(v, func(leaf lib.Value) (lib.Value, error) {
		leaves = append(leaves, leaf)
		return nil, nil
	})
	t.B.Check(err)
	return leaves
}

// leavesLike lists what v has in the places of template's leaves. The names are for an error.
func (t Tracer) leavesLike(template lib.Value, templateName string, v lib.Value, name string) (leaves []lib.Value) {
	var match func(want, got lib.Value)
	match = func(want, got lib.Value) {
		wantDict, isDict := want.(*interp.Dict)
		gotDict, _ := got.(*interp.Dict)
		wantItems, isList := elementsOf(want)
		gotItems, _ := elementsOf(got)
		if !sameLayout(want, got) {
			t.B.Failf("%s: %s has %s where %s has %s", t.C.Name, name, layout(got), templateName, layout(want))
		}
		switch {
		case isDict:
			for key, item := range wantDict.All() {
				counterpart, found := gotDict.Get(key)
				if !found {
					t.B.Failf("%s: %s lacks the key %s of %s", t.C.Name, name, interp.Brief(key), templateName)
				}
				match(item, counterpart)
			}
		case isList:
			for i, item := range wantItems {
				match(item, gotItems[i])
			}
		default:
			leaves = append(leaves, got)
		}
	}
	match(template, v)
	return leaves
}

func elementsOf(v lib.Value) ([]lib.Value, bool) {
	if sequence, ok := v.(interface{ Elements() []lib.Value }); ok {
		return sequence.Elements(), true
	}
	return nil, false
}

// sameLayout reports whether two values are dicts of one length, or lists of one length, or neither.
func sameLayout(a, b lib.Value) bool {
	x, aIsDict := a.(*interp.Dict)
	y, bIsDict := b.(*interp.Dict)
	if aIsDict || bIsDict {
		return aIsDict && bIsDict && x.Len() == y.Len()
	}
	xs, aIsList := elementsOf(a)
	ys, bIsList := elementsOf(b)
	return aIsList == bIsList && len(xs) == len(ys)
}

func layout(v lib.Value) string {
	if d, ok := v.(*interp.Dict); ok {
		return "a dict of " + render.Count(d.Len(), "value")
	}
	if items, ok := elementsOf(v); ok {
		return "a list of " + render.Count(len(items), "value")
	}
	if v == nil {
		return "None"
	}
	return "one value"
}

// withLeaves is template with nodes in place of its leaves.
func (t Tracer) withLeaves(template lib.Value, nodes []*graph.Node) lib.Value {
	return t.replace(template, func(lib.Value) bool { return true }, nodes)
}

func (t Tracer) replace(template lib.Value, chosen func(leaf lib.Value) bool, nodes []*graph.Node) lib.Value {
	result, err := t.C.Map(template, func(leaf lib.Value) (lib.Value, error) {
		if chosen(leaf) {
			leaf, nodes = nodes[0], nodes[1:]
		}
		return leaf, nil
	})
	t.B.Check(err)
	return result
}

// operands lets None stand for a target that does nothing.
func (t Tracer) operands(leaves []lib.Value) []lib.Value {
	for i, leaf := range leaves {
		if leaf == nil {
			leaves[i] = t.B.Group()
		}
	}
	return leaves
}

// Nodes converts leaves. A literal takes the dtype of its counterpart in like, which may be nil.
func (t Tracer) Nodes(leaves []lib.Value, like []*graph.Node) []*graph.Node {
	nodes := make([]*graph.Node, len(leaves))
	for i, leaf := range leaves {
		dtype := tensor.Invalid
		if like != nil {
			dtype = like[i].DType()
		}
		if leaf == nil {
			err := interp.Errorf("%s: None stands where a value is needed", t.C.Name)
			t.B.Check(err.Hint("does the function lack a return?"))
		}
		nodes[i] = t.B.Node(leaf, dtype)
	}
	return nodes
}
