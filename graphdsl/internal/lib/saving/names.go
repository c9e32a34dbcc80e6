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

// state is a variable or a table.
type state struct {
	handle *graph.Node
	named  *graph.Node // the node that has its name: a variable's value, or a table's handle
}

// picker gives the state that op makes, and reports whether it is of the kind that is wanted.
type picker func(op *graph.Op) (state, bool)

func variableAt(op *graph.Op) (state, bool) {
	v := op.Node().Variable()
	if v == nil || v.Handle != op.Node() {
		return state{}, false
	}
	return state{v.Handle, v.Value}, true
}

func tableAt(op *graph.Op) (state, bool) { return state{op.Node(), op.Node()}, op.IsMutableTable() }

// role is "" for what users make themselves.
func (s state) role() (role string, isSlot bool) {
	if v := s.handle.Variable(); v != nil {
		return v.Role, v.Owner != nil
	}
	return "", false
}

// reachable gives every variable and mutable table that the user's names reach the key that it asks for in a checkpoint.
func reachable(st *lib.State) export.Contents {
	all := holders(st)
	contents := export.Contents{Variables: export.Names{}, Tables: map[*graph.Node]export.Name{}}
	for v, name := range (namer{st, variableAt}).names(all) {
		contents.Variables[v.handle.Variable()] = name
	}
	for table, name := range (namer{st, tableAt}).names(all) {
		contents.Tables[table.handle] = name
	}
	return contents
}

func variableNames(st *lib.State) export.Names { return reachable(st).Variables }

// namer names one kind of state. Each kind is named as if the other were not there.
type namer struct {
	*lib.State
	pick picker
}

func (n namer) names(all []holder) map[state]export.Name {
	places := n.nearest(all, 0)
	if len(places) == 0 {
		return nil
	}
	byName := map[string][]holder{}
	for _, h := range all {
		byName[h.name] = append(byName[h.name], h)
	}
	byStatement := map[*interp.Assignment][]state{}
	for s := range places {
		// A statement that is still under way, as in `loss = train()`, has given nothing its name yet.
		if statement := lib.SiteOf(s.handle.Op()).Assigning; statement != nil && statement != n.Thread.Assigning() {
			byStatement[statement] = append(byStatement[statement], s)
		}
	}
	for statement, made := range byStatement {
		n.placeUnder(statement.Names, byName, made, places)
	}
	keys := map[state]string{}
	for s, place := range places {
		keys[s] = n.keyAt(s, place)
	}
	n.separateByDictKeys(all, keys)
	return withOrigins(keys)
}

// nearest gives all that holders reach the one with the oldest node, which is the first thing that
// was built on it. It does not look at ops from before the one with the ID since.
func (n namer) nearest(holders []holder, since uint64) map[state]holder {
	found, seen := map[state]holder{}, map[*graph.Op]bool{}
	byAge := func(a, b holder) int { return cmp.Compare(a.node.Op().ID(), b.node.Op().ID()) }
	isDone := func(node *graph.Node) bool { return seen[node.Op()] || node.Op().ID() < since }
	for _, h := range slices.SortedStableFunc(slices.Values(holders), byAge) {
		for _, op := range graph.Needed([]*graph.Node{h.node}, isDone) {
			seen[op] = true
			if s, ok := n.pick(op); ok {
				found[s] = h
			}
		}
	}
	return found
}

// placeUnder puts what one statement made under the names that it assigned.
// Their places in a list or dict count only where those tell them apart.
func (n namer) placeUnder(names []string, byName map[string][]holder, made []state, places map[state]holder) {
	var own []holder
	for _, name := range names {
		own = append(own, byName[name]...)
	}
	var reached map[state]holder
	if len(names) > 1 || slices.ContainsFunc(own, func(h holder) bool { return h.path != h.name }) {
		oldest := slices.MinFunc(made, func(a, b state) int { return graph.ByAge(a.handle, b.handle) })
		reached = n.nearest(own, oldest.handle.Op().ID())
	}
	paths, hasSeveralPaths := map[string]string{}, map[string]bool{}
	for _, s := range made {
		h, ok := reached[s]
		if !ok {
			continue
		}
		if other := paths[h.name]; other != "" && other != h.path {
			hasSeveralPaths[h.name] = true
		}
		paths[h.name] = h.path
	}
	for _, s := range made {
		h := reached[s]
		if name := cmp.Or(h.name, names[0]); !hasSeveralPaths[name] && !h.is(s) {
			h = holder{name: name, path: name}
		}
		places[s] = h
	}
}

func (h holder) is(s state) bool { return h.itself && h.node == s.named }

// keyAt follows the table of keys in docs/formats.md.
func (n namer) keyAt(s state, place holder) string {
	own, site := s.named.GivenName(), lib.SiteOf(s.handle.Op())
	role, isSlot := s.role()
	isAssignedAtTop := site.Assigning != nil && slices.Contains(site.Assigning.Names, own)
	isNamedAtTop := site.Callers == nil && n.Names.Pinned[s.named.Name()] == s.named
	switch {
	case isSlot: // which asks only for its optimiser's name
		return place.path
	case role != "":
		return place.path + "/" + role
	case isAssignedAtTop || isNamedAtTop:
		return own
	case place.is(s) && place.path != place.name: // an item of a list or dict
		return place.path
	case place.is(s) && site.Assigning == nil, own == place.path: // a local of a running function
		return cmp.Or(own, place.path)
	}
	return place.path + "/" + cmp.Or(own, "Variable")
}

// separateByDictKeys serves a loop that makes a layer under one name and then files it in a dict. Where
// the dict's keys tell such variables apart, the order in which they were made need not.
func (n namer) separateByDictKeys(all []holder, keys map[state]string) {
	places := n.nearest(slices.DeleteFunc(slices.Clone(all), func(h holder) bool { return !h.byKey }), 0)
	sharing := map[string][]state{}
	for s, key := range keys {
		if _, isSlot := s.role(); !isSlot {
			sharing[key] = append(sharing[key], s)
		}
	}
	for key, rivals := range sharing {
		separate, lastPart := map[string]state{}, key[strings.LastIndex(key, "/")+1:]
		for _, s := range rivals {
			place, isInDict := places[s]
			switch {
			case isInDict && place.is(s):
				separate[place.path] = s
			case isInDict:
				separate[place.path+"/"+lastPart] = s
			}
		}
		if len(rivals) > 1 && len(separate) == len(rivals) {
			for key, s := range separate {
				keys[s] = key
			}
		}
	}
}
