package saving

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/export"
	"github.com/tfrepl/tfrepl/session/graph"
)

// holder is a node that one of the user's names leads to.
type holder struct {
	node       *graph.Node
	name, path string // such as "layers" and "layers/0"
	itself     bool   // the path gives the node, and not a function or model that has it
	byKey      bool   // the path goes through a dict
}

// holders lists the nodes within top-level names, those named with name=, and those within the locals of running functions.
func holders(st *lib.State) []holder {
	f := finder{entered: map[any]bool{}}
	for _, g := range st.Globals() {
		f.search(holder{name: g.Name, path: g.Name}, g.Value(), 0)
	}
	for _, name := range slices.Sorted(maps.Keys(st.Names.Pinned)) {
		f.search(holder{name: name, path: name}, st.Names.Pinned[name], 0)
	}
	for name, v := range st.Thread.Locals() {
		if name != lib.LastResult {
			f.search(holder{name: name, path: name}, v, 0)
		}
	}
	return f.found
}

type finder struct {
	found   []holder
	entered map[any]bool // so that a list within itself, or within many others, is searched once
}

func (f *finder) enter(container any) bool {
	first := !f.entered[container]
	f.entered[container] = true
	return first
}

func (f *finder) search(at holder, v lib.Value, depth int) {
	if depth == 0 {
		clear(f.entered)
	}
	within := func(step string, byKey bool, item lib.Value) {
		if depth < interp.MaxValueDepth {
			f.search(holder{name: at.name, path: at.path + "/" + step, byKey: at.byKey || byKey}, item, depth+1)
		}
	}
	var items []lib.Value
	switch v := v.(type) {
	case *interp.Dict:
		if f.enter(v) {
			for key, item := range v.All() {
				if nodes := lib.NodesIn(key); nodes != nil {
					f.search(at, interp.Tuple{key, item}, depth+1) // a node's name is no fixed step
				} else if !isPlain(item) {
					within(interp.Str(key), true, item)
				}
			}
		}
	case *interp.List:
		if f.enter(v) {
			items = v.Items
		}
	case interp.Tuple:
		if len(v) > 0 && f.enter(&v[0]) {
			items = v
		}
	default:
		for _, at.node = range lib.NodesIn(v) {
			at.itself = lib.IsNode(v)
			f.found = append(f.found, at)
		}
	}
	for i, item := range items {
		if !isPlain(item) {
			within(strconv.Itoa(i), false, item)
		}
	}
}

// isPlain saves spelling a path for each item of a long list of data.
func isPlain(v lib.Value) bool {
	switch v.(type) {
	case int, float64, string, bool, nil:
		return true
	}
	return false
}

// nearest gives each variable that holders reach the one with the oldest node, which is the first thing that
// was built on it. It does not look at ops from before the one with the ID since.
func nearest(holders []holder, since uint64) map[*graph.Variable]holder {
	found, seen := map[*graph.Variable]holder{}, map[*graph.Op]bool{}
	byAge := func(a, b holder) int { return cmp.Compare(a.node.Op().ID(), b.node.Op().ID()) }
	for _, h := range slices.SortedStableFunc(slices.Values(holders), byAge) {
		for _, op := range graph.Needed([]*graph.Node{h.node}, func(n *graph.Node) bool { return seen[n.Op()] || n.Op().ID() < since }) {
			seen[op] = true
			if v := op.Node().Variable(); v != nil && v.Handle == op.Node() {
				found[v] = h
			}
		}
	}
	return found
}

// variableNames gives every variable that the user's names reach the key that it asks for in a checkpoint.
func variableNames(st *lib.State) export.Names {
	all := holders(st)
	places := nearest(all, 0)
	byName := map[string][]holder{}
	for _, h := range all {
		byName[h.name] = append(byName[h.name], h)
	}
	byStatement := map[*interp.Assignment][]*graph.Variable{}
	for v := range places {
		// A statement that is still under way, as in `loss = train()`, has given nothing its name yet.
		if statement := lib.SiteOf(v.Handle.Op()).Assigning; statement != nil && statement != st.Thread.Assigning() {
			byStatement[statement] = append(byStatement[statement], v)
		}
	}
	for statement, variables := range byStatement {
		placeUnder(statement.Names, byName, variables, places)
	}
	names := map[*graph.Variable]string{}
	for v, place := range places {
		names[v] = keyAt(st, v, place)
	}
	separateByDictKeys(all, names)
	return withOrigins(names)
}

// placeUnder puts the variables that one statement made under the names that it assigned.
// Their places in a list or dict count only where those tell them apart.
func placeUnder(
	names []string,
	byName map[string][]holder,
	variables []*graph.Variable,
	places map[*graph.Variable]holder,
) {
	var own []holder
	for _, name := range names {
		own = append(own, byName[name]...)
	}
	oldest := slices.MinFunc(
		variables,
		func(a, b *graph.Variable) int { return cmp.Compare(a.Handle.Op().ID(), b.Handle.Op().ID()) },
	)
	var reached map[*graph.Variable]holder
	if len(names) > 1 || slices.ContainsFunc(own, func(h holder) bool { return h.path != h.name }) {
		reached = nearest(own, oldest.Handle.Op().ID())
	}
	path, differs := map[string]string{}, map[string]bool{}
	for _, v := range variables {
		if h, ok := reached[v]; ok {
			differs[h.name] = differs[h.name] || cmp.Or(path[h.name], h.path) != h.path
			path[h.name] = h.path
		}
	}
	for _, v := range variables {
		h := reached[v]
		if name := cmp.Or(h.name, names[0]); !differs[name] && !h.is(v) {
			h = holder{name: name, path: name}
		}
		places[v] = h
	}
}

func (h holder) is(v *graph.Variable) bool { return h.itself && h.node == v.Value }

func keyAt(st *lib.State, v *graph.Variable, place holder) string {
	own, site := v.Value.GivenName(), lib.SiteOf(v.Handle.Op())
	switch {
	case v.Owner != nil:
		return place.path
	case v.Role != "":
		return place.path + "/" + v.Role
	case site.Assigning != nil && slices.Contains(site.Assigning.Names, own),
		site.Callers == nil && st.Names.Pinned[v.Value.Name()] == v.Value:
		return own
	case place.is(v) && place.path != place.name:
		return place.path
	case place.is(v) && site.Assigning == nil, own == place.path:
		return cmp.Or(own, place.path)
	}
	return place.path + "/" + cmp.Or(own, "Variable")
}

// separateByDictKeys serves a loop that makes a layer under one name and then files it in a dict. Where
// the dict's keys tell such variables apart, the order in which they were made need not.
func separateByDictKeys(all []holder, names map[*graph.Variable]string) {
	places := nearest(slices.DeleteFunc(slices.Clone(all), func(h holder) bool { return !h.byKey }), 0)
	rivals := map[string][]*graph.Variable{}
	for v, key := range names {
		if v.Owner == nil {
			rivals[key] = append(rivals[key], v)
		}
	}
	for key, variables := range rivals {
		separate := map[string]*graph.Variable{}
		for _, v := range variables {
			if place, ok := places[v]; ok && place.is(v) {
				separate[place.path] = v
			} else if ok {
				separate[place.path+"/"+key[strings.LastIndex(key, "/")+1:]] = v
			}
		}
		for key, v := range separate {
			if len(variables) > 1 && len(separate) == len(variables) {
				names[v] = key
			}
		}
	}
}
