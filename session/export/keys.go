package export

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
)

// Names says what variables are called in a checkpoint. Those that ask for one key are numbered in the order they were made.
type Names map[*graph.Variable]Name

// Name is what one variable is called.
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

func namesIn(s *session.Session, roots []*graph.Node) Names {
	if len(roots) == 0 {
		for _, v := range s.Variables() {
			roots = append(roots, v.Handle)
		}
	}
	return NamesOf(roots...)
}

// variables lists them oldest first.
func (n Names) variables() []*graph.Variable {
	return slices.SortedFunc(
		maps.Keys(n),
		func(a, b *graph.Variable) int { return cmp.Compare(a.Handle.Op().ID(), b.Handle.Op().ID()) },
	)
}

// keyMap gives each variable's key in a checkpoint.
type keyMap map[*graph.Variable]string

// scheme gives the keys that variables ask for. Slots come in a second call, once their owners have keys.
type scheme func(variables []*graph.Variable, owners keyMap) keyMap

func ownName(v *graph.Variable) string { return cmp.Or(v.Role, v.Value.GivenName(), "Variable") }

// scoped is the scheme of [Names]. Slots are named as in TensorFlow 1, and go under their optimiser's
// name only where two optimisers ask for one key, or did so in the checkpoint that stored reports on.
func (n Names) scoped(stored func(key string) bool) scheme {
	return func(variables []*graph.Variable, owners keyMap) keyMap {
		wanted, optimiser, contested := keyMap{}, map[string]string{}, map[string]bool{}
		for _, v := range variables {
			switch {
			case v.Owner == nil:
				wanted[v] = cmp.Or(n[v].Key, ownName(v))
				continue
			case strings.HasSuffix(v.Role, "_power"): // it serves all of the optimiser's variables
				wanted[v] = v.Role
			default:
				wanted[v] = owners[v.Owner] + "/" + v.Role
			}
			contested[wanted[v]] = contested[wanted[v]] || cmp.Or(optimiser[wanted[v]], n[v].Key) != n[v].Key
			optimiser[wanted[v]] = n[v].Key
		}
		for v, key := range wanted {
			if v.Owner != nil && (contested[key] || stored(n[v].Key+"/"+key)) {
				wanted[v] = n[v].Key + "/" + key
			}
		}
		return wanted
	}
}

// unscoped is the scheme of checkpoints from before keys had scopes, and it suits most of TensorFlow 1's.
func unscoped(variables []*graph.Variable, owners keyMap) keyMap {
	wanted := keyMap{}
	for _, v := range variables {
		wanted[v] = strings.TrimPrefix(owners[v.Owner]+"/"+ownName(v), "/")
	}
	return wanted
}

// family is the variables that want the same key.
type family struct {
	base    string
	members []*graph.Variable // oldest first, but one that still answers to that name is last
	bases   map[string]bool   // of all families
}

// holdsName reports whether n still answers to the name it was given.
func holdsName(s *session.Session, n *graph.Node) bool {
	holder, _ := s.Lookup(n.GivenName())
	return holder == n
}

// assignKeys calls deal with each family of variables, and then with each of their slots. A variable
// that deal gives no key has none for its slots either.
func assignKeys(s *session.Session, variables []*graph.Variable, ask scheme, deal func(*family, keyMap)) keyMap {
	keys, bases := keyMap{}, map[string]bool{}
	for _, slots := range []bool{false, true} {
		group := slices.DeleteFunc(slices.Clone(variables), func(v *graph.Variable) bool {
			return (v.Owner != nil) != slots || slots && keys[v.Owner] == ""
		})
		wanted, byBase := ask(group, keys), map[string]*family{}
		var families []*family
		for _, v := range group {
			if byBase[wanted[v]] == nil {
				byBase[wanted[v]], bases[wanted[v]] = &family{base: wanted[v], bases: bases}, true
				families = append(families, byBase[wanted[v]])
			}
			byBase[wanted[v]].members = append(byBase[wanted[v]].members, v)
		}
		for _, f := range families {
			if i := slices.IndexFunc(f.members, func(v *graph.Variable) bool { return f.isHeldBy(s, v) }); i >= 0 {
				holder := f.members[i]
				f.members = append(slices.Delete(f.members, i, i+1), holder)
			}
			deal(f, keys)
		}
	}
	return keys
}

func (f *family) isHeldBy(s *session.Session, v *graph.Variable) bool {
	return v.Value.GivenName() == f.base && holdsName(s, v.Value)
}

// keys numbers f's keys as TensorFlow does, w, w_1, w_2, for as long as more allows, passing over any that is
// another family's own. They are in the order of the members: the plain key goes to the last, as a name does,
// or to the first if they have no name.
func (f *family) keys(more func(count int, key string) bool) (keys []string) {
	for key, number := f.base, 0; more(len(keys), key); {
		keys = append(keys, key)
		for f.bases[key] || key == keys[len(keys)-1] {
			number++
			key = f.base + "_" + strconv.Itoa(number)
		}
	}
	if first := f.members[0]; len(keys) > 0 && first.Role == "" && first.Value.GivenName() != "" {
		return append(keys[1:], keys[0])
	}
	return keys
}

// dealAll gives each member a key.
func dealAll(f *family, keys keyMap) {
	keys.pair(f.members, f.keys(func(count int, _ string) bool { return count < len(f.members) }))
}

// pair gives the last of keys to the last of variables, and so on back.
func (m keyMap) pair(variables []*graph.Variable, keys []string) {
	for i := 1; i <= min(len(variables), len(keys)); i++ {
		m[variables[len(variables)-i]] = keys[len(keys)-i]
	}
}

// keys gives the variables their keys in a new checkpoint.
func (n Names) keys(s *session.Session) keyMap {
	return assignKeys(s, n.variables(), n.scoped(func(string) bool { return false }), dealAll)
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
	keys := keyMap{}
	for _, v := range variables {
		keys[v] = taken.unique(all[v])
	}
	return keys
}
