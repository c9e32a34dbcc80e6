package export

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/format/checkpoint"
	"github.com/tfrepl/tfrepl/session/graph"
)

// keying describes a checkpoint that has variables under these keys.
func (n Names) keying(keys keyMap) checkpoint.Keying {
	origins := map[string][]string{}
	for v, key := range keys {
		if origin := n[v].Origin; origin != nil {
			origins[key] = origin
		}
	}
	return checkpoint.ScopedWith(origins)
}

// pairByOrigin deals again the keys that order gave to a family.
func (n Names) pairByOrigin(f *family, keys keyMap, stored map[string][]string) checkpoint.Agreement {
	members := slices.DeleteFunc(slices.Clone(f.members), func(v *graph.Variable) bool { return keys[v] == "" })
	origins, byOrder := make([][]string, len(members)), make([]string, len(members))
	for i, v := range members {
		origins[i], byOrder[i] = n[v].Origin, keys[v]
	}
	paired, agreement := checkpoint.PairByOrigin(origins, byOrder, stored)
	keys.pair(members, paired)
	return agreement
}
