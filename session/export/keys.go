package export

import (
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/format/checkpoint"
	"github.com/tfrepl/tfrepl/session/format/checkpoint/keys"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
)

// Names says what variables are called in a checkpoint. Those that ask for one key are numbered in the order they were made.
type Names map[*graph.Variable]Name

// Name is what one variable or table is called.
type Name struct {
	// Key is the key that it asks for, or "" for its own name. For an optimiser's slot it is the name of the optimiser.
	Key string
	// Origin, if not nil, is the steps by which it was made, outermost first. It is stored beside the key,
	// and tells apart variables that ask for one key whatever their order.
	Origin []string
}

// NamesOf lists the variables that roots use, under their own names.
func NamesOf(roots ...*graph.Node) Names {
	names := Names{}
	for _, v := range graph.Variables(roots...) {
		names[v] = Name{}
	}
	return names
}

// described is variables and tables as package keys takes them, oldest first.
type described struct {
	all     []*keys.Variable
	handles map[*keys.Variable]*graph.Node
}

func (c Contents) describe(s *session.Session) described {
	byHandle := map[*graph.Node]*keys.Variable{}
	add := func(handle, named *graph.Node, name Name) *keys.Variable {
		byHandle[handle] = &keys.Variable{
			Wants:     name.Key,
			Origin:    name.Origin,
			Name:      named.GivenName(),
			HoldsName: holdsName(s, named),
		}
		return byHandle[handle]
	}
	for table, name := range c.Tables {
		add(table, table, name).IsTable = true
	}
	for v, name := range c.Variables {
		add(v.Handle, v.Value, name).Role = v.Role
	}
	d := described{handles: map[*keys.Variable]*graph.Node{}}
	for _, handle := range slices.SortedFunc(maps.Keys(byHandle), graph.ByAge) {
		item := byHandle[handle]
		if v := handle.Variable(); v != nil && v.Owner != nil {
			item.Owner = byHandle[v.Owner.Handle]
			if item.Owner == nil {
				continue // a slot is of no use without its variable
			}
		}
		d.all = append(d.all, item)
		d.handles[item] = handle
	}
	return d
}

// keyMap gives each variable's key in a checkpoint.
type keyMap map[*graph.Variable]string

// keys gives the variables their keys in a new checkpoint.
func (n Names) keys(s *session.Session) keyMap {
	d, byVariable := Contents{Variables: n}.describe(s), keyMap{}
	for item, key := range keys.Assign(d.all) {
		byVariable[d.handles[item].Variable()] = key
	}
	return byVariable
}

// keying describes a checkpoint that has variables under these keys.
func (n Names) keying(byVariable keyMap) checkpoint.Keying {
	stored := keys.Map{}
	for v, key := range byVariable {
		stored[&keys.Variable{Origin: n[v].Origin}] = key
	}
	return stored.Keying()
}

// keys gives variables the keys that they have in a checkpoint of names, so that one can stand in for the
// model's own. A loaded variable keeps the name that its author gave it.
func (d *draft) keys(variables []*graph.Variable, names Names) keyMap {
	own, loaded := Names{}, Names{}
	for v, name := range names {
		if v.Owner == nil && !model.Loaded(v.Handle.Op()) {
			own[v] = name
		}
	}
	for _, v := range variables {
		if model.Loaded(v.Handle.Op()) {
			loaded[v] = Name{}
		} else {
			own[v] = names[v]
		}
	}
	all, taken := own.keys(d.session), nameSet{}
	maps.Copy(all, loaded.keys(d.session))
	unique := keyMap{}
	for _, v := range variables {
		unique[v] = taken.unique(all[v])
	}
	return unique
}
