package export

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/ops"
)

// keyMap gives each variable's key in a checkpoint.
type keyMap map[*session.Variable]string

// family is the variables that want the same key, and so are told apart by order alone.
type family struct {
	base    string
	members []*session.Variable // oldest first, but one that still answers to the name is last
}

// isNamed reports whether the plain key goes to the last member, as a name does, or to the first.
func (f *family) isNamed() bool {
	return f.members[0].Role == "" && f.members[0].Value.GivenName() != ""
}

// holdsName reports whether n still answers to the name it was given.
func holdsName(s *session.Session, n *session.Node) bool {
	holder, _ := s.Lookup(n.GivenName())
	return holder == n
}

// assignKeys calls deal with the families of variables, and then with those of their slots,
// which go under the keys that their owners were dealt.
func assignKeys(s *session.Session, variables []*session.Variable, deal func([]*family, keyMap)) keyMap {
	keys := keyMap{}
	for _, slots := range []bool{false, true} {
		var families []*family
		byBase := map[string]*family{}
		for _, v := range variables {
			if (v.Owner != nil) != slots {
				continue
			}
			base := cmp.Or(v.Role, v.Value.GivenName(), "Variable")
			if owner := keys[v.Owner]; owner != "" {
				base = owner + "/" + base
			}
			if byBase[base] == nil {
				byBase[base] = &family{base: base}
				families = append(families, byBase[base])
			}
			byBase[base].members = append(byBase[base].members, v)
		}
		for _, f := range families {
			if i := slices.IndexFunc(f.members, func(v *session.Variable) bool { return holdsName(s, v.Value) }); i >= 0 {
				holder := f.members[i]
				f.members = append(slices.Delete(f.members, i, i+1), holder)
			}
		}
		deal(families, keys)
	}
	return keys
}

// keyLister numbers the keys of families as TensorFlow does, w, w_1, w_2, passing over any that is another's own.
type keyLister map[string]bool

func (bases keyLister) add(families []*family) {
	for _, f := range families {
		bases[f.base] = true
	}
}

// list gives f's keys in the order of its members, for as long as more allows.
func (bases keyLister) list(f *family, more func(count int, key string) bool) (keys []string) {
	for key, number := f.base, 0; more(len(keys), key); {
		keys = append(keys, key)
		for bases[key] || key == keys[len(keys)-1] {
			number++
			key = f.base + "_" + strconv.Itoa(number)
		}
	}
	if f.isNamed() && len(keys) > 0 {
		return append(keys[1:], keys[0])
	}
	return keys
}

func (bases keyLister) listAll(f *family) []string {
	return bases.list(f, func(count int, _ string) bool { return count < len(f.members) })
}

// pair gives the last of keys to the last of variables, and so on back.
func (m keyMap) pair(variables []*session.Variable, keys []string) {
	for i := 1; i <= min(len(variables), len(keys)); i++ {
		m[variables[len(variables)-i]] = keys[len(keys)-i]
	}
}

// variableKeys names variables the same way in every process that builds them in the same order.
func variableKeys(s *session.Session, variables []*session.Variable) keyMap {
	bases := keyLister{}
	return assignKeys(s, variables, func(families []*family, keys keyMap) {
		bases.add(families)
		for _, f := range families {
			keys.pair(f.members, bases.listAll(f))
		}
	})
}

// storedKeys is variableKeys for reading a checkpoint, which may have more or fewer of a family than there are
// here. Order then cannot tell which is which, and that is a doubt, unless m says to pair the latest.
// A variable that this leaves over has no key.
func (m Matching) storedKeys(s *session.Session, variables []*session.Variable, has func(key string) bool) (keys keyMap, doubts []string) {
	bases := keyLister{}
	keys = assignKeys(s, variables, func(families []*family, keys keyMap) {
		bases.add(families)
		for _, f := range families {
			stored := bases.list(f, func(_ int, key string) bool { return has(key) })
			first := f.members[0]
			switch {
			case m.Newest && first.Owner != nil && keys[first.Owner] == "":
				continue
			case m.Newest && len(stored) > 0:
				keys.pair(f.members, stored)
				continue
			case len(stored) == 0, len(stored) == len(f.members), first.Role == ops.RandomRole:
			case len(f.members) == 1 && holdsName(s, first.Value) && (m.Borrowed == nil || !m.Borrowed(first.Value)):
			default:
				doubts = append(doubts, fmt.Sprintf("variables named %s: %d here and %d there", f.base, len(f.members), len(stored)))
			}
			keys.pair(f.members, bases.listAll(f))
		}
	})
	return keys, doubts
}
