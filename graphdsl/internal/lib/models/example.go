package models

import (
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/model"
)

func example(c lib.Call) (lib.Value, error) {
	var features, featureLists *interp.Dict
	if err := c.Unpack(&features, &featureLists); err != nil {
		return nil, err
	}
	named := map[string]any{}
	if err := PutNamed(c, named, features, "feature"); err != nil {
		return nil, err
	} else if featureLists == nil {
		serialized, err := model.Example(named)
		return interp.Bytes(serialized), err
	}
	lists := map[string][]any{}
	for key, list := range featureLists.All() {
		name, isName := key.(string)
		if !isName {
			return nil, c.ArgError(1, "a dict of lists, by name")
		}
		lists[name] = nil
		if err := c.Each(list, func(step lib.Value) error {
			value, err := c.Literal(step)
			lists[name] = append(lists[name], value)
			return err
		}); err != nil {
			return nil, err
		}
	}
	serialized, err := model.SequenceExample(named, lists)
	return interp.Bytes(serialized), err
}
