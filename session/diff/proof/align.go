package proof

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/session/model"
)

// alignment pairs vertices of two outlines, each with at most one. It is a guess at which is which:
// whatever it pairs is then compared in full, so a poor guess lists too many changes and never too few.
type alignment struct {
	a, b    *outline
	partner map[*vertex]*vertex // in both directions
	pending []*vertex           // of a, paired, whose neighbours have not been looked at
	users   map[*vertex][]use
}

// use is an input of a vertex.
type use struct {
	by   *vertex
	slot int
}

func align(a, b *outline) *alignment {
	if al := alignInOrder(a, b); al != nil {
		return al
	}
	al := &alignment{a: a, b: b, partner: map[*vertex]*vertex{}, users: map[*vertex][]use{}}
	for _, v := range slices.Concat(a.vertices, b.vertices) {
		for slot, input := range v.inputs {
			al.users[input.from] = append(al.users[input.from], use{v, slot})
		}
	}
	// From the surest signs to the weakest.
	al.pairUnique(portKey)
	al.pairUnique(weightsKey)
	al.pairUnique(nameKey)
	al.pairUnique(nameWithinModelKey)
	al.spread()
	al.pairUnique((*vertex).kindAndAttrs)
	al.spread()
	al.pairReplaced()
	return al
}

// alignInOrder is the quick way for outlines that have the same ops and wiring. For others it gives nil.
func alignInOrder(a, b *outline) *alignment {
	if !slices.EqualFunc(a.vertices, b.vertices, func(u, v *vertex) bool { return u.kind == v.kind }) {
		return nil
	}
	al := &alignment{a: a, b: b, partner: map[*vertex]*vertex{}}
	for i, u := range a.vertices {
		al.pair(u, b.vertices[i])
	}
	if slices.ContainsFunc(a.vertices, func(u *vertex) bool { return !al.sameWiring(u) }) {
		return nil
	}
	return al
}

func (al *alignment) pair(u, v *vertex) {
	al.partner[u], al.partner[v] = v, u
	al.pending = append(al.pending, u)
}

// isFree reports that v could have a partner, and has none.
func (al *alignment) isFree(v *vertex) bool { return al.partner[v] == nil && v.kind != constantKind }

// sameEdge takes any two constants for the same; their values are compared apart.
func (al *alignment) sameEdge(x, y edge) bool {
	return x.from.kind == constantKind && y.from.kind == constantKind ||
		al.partner[x.from] == y.from && x.index == y.index
}

func (al *alignment) sameScope(u *vertex) bool {
	v := al.partner[u]
	return u.within.function == v.within.function && al.partner[u.within.owner] == v.within.owner &&
		(u.within.owner == nil) == (v.within.owner == nil)
}

func (al *alignment) sameWiring(u *vertex) bool {
	return al.sameScope(u) && slices.EqualFunc(u.inputs, al.partner[u].inputs, al.sameEdge)
}

func portKey(v *vertex) string {
	if v.isPort() {
		return v.kind
	}
	return ""
}

func weightsKey(v *vertex) string {
	for _, input := range v.inputs {
		w := input.from
		if w.kind == constantKind && w.value.DType().IsFloat() && w.value.Len() > 1 {
			return fmt.Sprint(v.kind, hashOf(w.value))
		}
	}
	return ""
}

func nameKey(v *vertex) string {
	if !v.node.Named() {
		return ""
	}
	return v.kind + " " + model.PlainName(v.node)
}

// nameWithinModelKey drops the model's own name, which Keras puts first and which may differ between exports.
func nameWithinModelKey(v *vertex) string {
	_, rest, _ := strings.Cut(nameKey(v), "/")
	if strings.Contains(rest, "/") {
		return v.kind + " " + rest
	}
	return ""
}

// pairUnique pairs the free vertices that have a key of their own.
func (al *alignment) pairUnique(key func(*vertex) string) {
	keyIfFree := func(v *vertex) string {
		if !al.isFree(v) {
			return ""
		}
		return key(v)
	}
	for _, match := range uniqueMatches(al.a.vertices, al.b.vertices, keyIfFree) {
		al.pair(match[0], match[1])
	}
}

// uniqueMatches pairs the items whose key, if it is not "", no other on their side has. They keep the order of first.
func uniqueMatches[T any](first, second []T, key func(T) string) (matches [][2]T) {
	var keys []string
	byKey := [2]map[string][]T{{}, {}}
	for side, items := range [2][]T{first, second} {
		for _, item := range items {
			k := key(item)
			byKey[side][k] = append(byKey[side][k], item)
			if side == 0 && k != "" {
				keys = append(keys, k)
			}
		}
	}
	for _, k := range keys {
		if len(byKey[0][k]) == 1 && len(byKey[1][k]) == 1 {
			matches = append(matches, [2]T{byKey[0][k][0], byKey[1][k][0]})
		}
	}
	return matches
}

// spread pairs the free neighbours of pairs, where they are of one kind and in the same place.
func (al *alignment) spread() {
	for ; len(al.pending) > 0; al.pending = al.pending[1:] {
		u := al.pending[0]
		v := al.partner[u]
		try := func(x, y *vertex) {
			if al.isFree(x) && al.isFree(y) && x.kind == y.kind {
				al.pair(x, y)
			}
		}
		for slot := range min(len(u.inputs), len(v.inputs)) {
			try(u.inputs[slot].from, v.inputs[slot].from)
		}
		free := map[string][]*vertex{}
		place := func(at use) string { return fmt.Sprint(at.by.kind, " ", at.slot) }
		for _, at := range al.users[v] {
			if al.isFree(at.by) {
				free[place(at)] = append(free[place(at)], at.by)
			}
		}
		for _, at := range al.users[u] {
			others := free[place(at)]
			if len(others) > 0 && al.isFree(at.by) {
				try(at.by, others[0])
				free[place(at)] = others[1:]
			}
		}
	}
}

// pairReplaced pairs ops of different kinds that stand between the same neighbours.
func (al *alignment) pairReplaced() {
	for _, u := range al.a.vertices {
		v := al.partner[u]
		for slot := 0; v != nil && slot < min(len(u.inputs), len(v.inputs)); slot++ {
			x, y := u.inputs[slot].from, v.inputs[slot].from
			areFreeOps := al.isFree(x) && al.isFree(y) && !x.isPort() && !y.isPort()
			if areFreeOps && len(x.inputs) > 0 && slices.EqualFunc(x.inputs, y.inputs, al.sameEdge) {
				al.pair(x, y)
			}
		}
	}
}
