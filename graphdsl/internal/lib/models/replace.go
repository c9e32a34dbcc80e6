package models

import (
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
)

func (v *Model) replaceMethod() lib.Value {
	return lib.Builtin{
		Name:   "replace",
		Effect: lib.Pure,
		Params: "replacements",
		Fn:     v.replace,
		Doc: "A new model in which each node of a dict, or each node's name, is swapped for a node or a value. This model is unchanged, and the two share variables.\n" +
			"A new node may be built on the old one. A placeholder in an input's place becomes that input.",
	}.Function()
}

func (v *Model) replace(c lib.Call) (lib.Value, error) {
	var given *interp.Dict
	if err := c.Unpack(&given); err != nil {
		return nil, err
	}
	replacements := map[*graph.Node]any{}
	for key, value := range given.All() {
		var err error
		if _, isName := key.(string); isName {
			key, err = v.Index(c.Call, key)
		}
		old, isNode := key.(*graph.Node)
		_, twice := replacements[old]
		switch {
		case err != nil:
			return nil, err
		case !isNode:
			return nil, interp.Errorf("cannot replace %s: only a node, or the name of one, can be replaced",
				interp.Describe(key))
		case twice:
			return nil, interp.Errorf("%s is replaced twice", old.Name())
		}
		replacements[old], err = c.Literal(value)
		if err != nil {
			return nil, err
		}
	}
	edited, err := v.Model.Replace(c.Ctx, replacements)
	if err != nil {
		return nil, err
	}
	return newModel(c, edited), nil
}
