package graphdsl

import (
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

// tracer calls the user's functions in the middle of a build, and turns their
// nested lists, tuples and dicts into flat lists and back. Any error ends the build.
type tracer struct {
	c call
	b *session.Builder
}

func (t tracer) invoke(function value, args ...value) value {
	result, err := t.c.Invoke(function, args...)
	t.b.Check(err)
	return result
}

func (t tracer) leaves(v value) (leaves []value) {
	_, err := t.c.Map(v, func(leaf value) (value, error) {
		leaves = append(leaves, leaf)
		return nil, nil
	})
	t.b.Check(err)
	return leaves
}

// leavesLike lists what v has in the places of template's leaves. The names are for an error.
func (t tracer) leavesLike(template value, templateName string, v value, name string) (leaves []value) {
	var match func(want, got value)
	match = func(want, got value) {
		mismatch := func() {
			t.b.Failf("%s: %s has %s where %s has %s", t.c.Name, name, layout(got), templateName, layout(want))
		}
		wantDict, isDict := want.(*interp.Dict)
		gotDict, gotIsDict := got.(*interp.Dict)
		wantItems, isList := elementsOf(want)
		gotItems, gotIsList := elementsOf(got)
		if isDict != gotIsDict || isList != gotIsList || len(wantItems) != len(gotItems) || isDict && wantDict.Len() != gotDict.Len() {
			mismatch()
		}
		switch {
		case isDict:
			for key, item := range wantDict.All() {
				counterpart, found := gotDict.Get(key)
				if !found {
					t.b.Failf("%s: %s lacks the key %s of %s", t.c.Name, name, interp.Brief(key), templateName)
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

func elementsOf(v value) ([]value, bool) {
	if sequence, ok := v.(interface{ Elements() []value }); ok {
		return sequence.Elements(), true
	}
	return nil, false
}

func layout(v value) string {
	if d, ok := v.(*interp.Dict); ok {
		return "a dict of " + render.Count(d.Len(), "value")
	} else if items, ok := elementsOf(v); ok {
		return "a list of " + render.Count(len(items), "value")
	} else if v == nil {
		return "None"
	}
	return "one value"
}

// withLeaves is template with nodes in place of its leaves.
func (t tracer) withLeaves(template value, nodes []*session.Node) value {
	return t.replace(template, func(value) bool { return true }, nodes)
}

func (t tracer) replace(template value, chosen func(leaf value) bool, nodes []*session.Node) value {
	result, err := t.c.Map(template, func(leaf value) (value, error) {
		if chosen(leaf) {
			leaf, nodes = nodes[0], nodes[1:]
		}
		return leaf, nil
	})
	t.b.Check(err)
	return result
}

// operands lets None stand for a target that does nothing.
func (t tracer) operands(leaves []value) []value {
	for i, leaf := range leaves {
		if leaf == nil {
			leaves[i] = t.b.Group()
		}
	}
	return leaves
}

// nodes converts leaves. A literal takes the dtype of its counterpart in like, which may be nil.
func (t tracer) nodes(leaves []value, like []*session.Node) []*session.Node {
	nodes := make([]*session.Node, len(leaves))
	for i, leaf := range leaves {
		dtype := tensor.Invalid
		if like != nil {
			dtype = like[i].DType()
		}
		if leaf == nil {
			t.b.Check(interp.Errorf("%s: None stands where a value is needed", t.c.Name).Hint("does the function lack a return?"))
		}
		nodes[i] = t.b.Node(leaf, dtype)
	}
	return nodes
}
