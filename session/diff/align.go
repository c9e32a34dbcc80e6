package diff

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
	al := &alignment{a: a, b: b, partner: map[*vertex]*vertex{}}
	if slices.EqualFunc(a.vertices, b.vertices, func(u, v *vertex) bool { return u.kind == v.kind }) {
		for i, u := range a.vertices {
			al.pair(u, b.vertices[i])
		}
		if !slices.ContainsFunc(a.vertices, func(u *vertex) bool { return !al.sameWiring(u) }) {
			return al
		}
	}
	al.partner, al.pending, al.users = map[*vertex]*vertex{}, nil, map[*vertex][]use{}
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

func (al *alignment) pair(u, v *vertex) {
	al.partner[u], al.partner[v] = v, u
	al.pending = append(al.pending, u)
}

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
	if strings.HasPrefix(v.kind, inputKind) || strings.HasPrefix(v.kind, outputKind) {
		return v.kind
	}
	return ""
}

func weightsKey(v *vertex) string {
	for _, input := range v.inputs {
		if w := input.from; w.kind == constantKind && w.value.DType().IsFloat() && w.value.Len() > 1 {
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
	if _, rest, _ := strings.Cut(nameKey(v), "/"); strings.Contains(rest, "/") {
		return v.kind + " " + rest
	}
	return ""
}

// pairUnique pairs the free vertices whose key, if it is not "", no other on their side has.
func (al *alignment) pairUnique(key func(*vertex) string) {
	var byKey [2]map[string][]*vertex
	var keys []string
	for i, o := range []*outline{al.a, al.b} {
		byKey[i] = map[string][]*vertex{}
		for _, v := range o.vertices {
			if !al.isFree(v) {
				continue
			} else if k := key(v); k != "" {
				byKey[i][k], keys = append(byKey[i][k], v), append(keys, k)
			}
		}
	}
	for _, k := range keys {
		if us, vs := byKey[0][k], byKey[1][k]; len(us) == 1 && len(vs) == 1 && al.isFree(us[0]) {
			al.pair(us[0], vs[0])
		}
	}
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
			if others := free[place(at)]; len(others) > 0 && al.isFree(at.by) {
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
			if al.isFree(x) && al.isFree(y) && len(x.inputs) > 0 && portKey(x)+portKey(y) == "" &&
				slices.EqualFunc(x.inputs, y.inputs, al.sameEdge) {
				al.pair(x, y)
			}
		}
	}
}
