// Package keys decides under which key a checkpoint stores each variable, and which stored key each
// variable is restored from. It needs neither TensorFlow nor a graph.
//
// Keys never change between releases, since users keep their checkpoints. A pairing of a variable
// with a stored key is certain, or comes with a notice, or is refused.
package keys

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Variable is what decides the key of one variable or table.
type Variable struct {
	Wants     string    // the key that it asks for, or "" for its Name; for a slot, the name of the optimiser
	Name      string    // that it was given, or ""
	HoldsName bool      // no later node has taken that name
	Role      string    // for a variable that users do not make, such as "Adam" or [Random]
	Owner     *Variable // for an optimiser's slot, the variable that it serves
	IsTable   bool      // its key is that of its keys; see [ValuesOf]
	Origin    []string  // the steps by which it was made, outermost first, or nil
}

// Random is the Role of a random op's stream.
const Random = "random"

// Map gives each variable's key.
type Map map[*Variable]string

// Assign gives variables, listed oldest first, their keys in a new checkpoint.
func Assign(variables []*Variable) Map {
	return assign(variables, scoped(func(string) bool { return false }), (*family).numberAll)
}

// A table is stored as two tensors, named as TensorFlow 1 does.
const tableKeys, tableValues = "-keys", "-values"

// OfTable gives the key for the keys of a table with this name.
func OfTable(name string) string { return name + tableKeys }

// ValuesOf gives the key of a table's values from that of its keys, or "" for any other key.
func ValuesOf(key string) string {
	if !strings.HasSuffix(withoutNumber(key), tableKeys) {
		return ""
	}
	at := strings.LastIndex(key, tableKeys)
	return key[:at] + tableValues + key[at+len(tableKeys):]
}

// scheme gives the keys that variables ask for. Slots come in a second call, once their owners have keys.
type scheme func(variables []*Variable, owners Map) Map

func (v *Variable) ownName() string { return cmp.Or(v.Role, v.Name, "Variable") }

func (v *Variable) spell(key string) string {
	if v.IsTable {
		return OfTable(key)
	}
	return key
}

// scoped is the scheme of new checkpoints. Slots are named as in TensorFlow 1, and go under their optimiser's
// name only where two optimisers ask for one key, or did so in the checkpoint that isStored reports on.
func scoped(isStored func(key string) bool) scheme {
	return func(variables []*Variable, owners Map) Map {
		wanted, askedBy, contested := Map{}, map[string]string{}, map[string]bool{}
		for _, v := range variables {
			if v.Owner == nil {
				wanted[v] = v.spell(cmp.Or(v.Wants, v.ownName()))
				continue
			}
			key := owners[v.Owner] + "/" + v.Role
			if strings.HasSuffix(v.Role, "_power") { // it serves all of the optimiser's variables
				key = v.Role
			}
			if other := askedBy[key]; other != "" && other != v.Wants {
				contested[key] = true
			}
			wanted[v], askedBy[key] = key, v.Wants
		}
		for v, key := range wanted {
			if v.Owner != nil && (contested[key] || isStored(v.Wants+"/"+key)) {
				wanted[v] = v.Wants + "/" + key
			}
		}
		return wanted
	}
}

// unscoped is the scheme of tfrepl 0.1.0, and it suits most checkpoints of TensorFlow's own.
func unscoped(variables []*Variable, owners Map) Map {
	wanted := Map{}
	for _, v := range variables {
		wanted[v] = v.spell(strings.TrimPrefix(owners[v.Owner]+"/"+v.ownName(), "/"))
	}
	return wanted
}

// family is the variables that ask for the same key.
type family struct {
	base    string
	members []*Variable     // oldest first, but one that still holds that name is last
	bases   map[string]bool // of all families
}

// assign calls give with each family of variables, and then with each family of their slots.
// A variable that gets no key has none for its slots either.
func assign(variables []*Variable, ask scheme, give func(*family, Map)) Map {
	keys, bases := Map{}, map[string]bool{}
	round := func(leaveOut func(*Variable) bool) {
		group := slices.DeleteFunc(slices.Clone(variables), leaveOut)
		for _, f := range familiesOf(group, ask(group, keys), bases) {
			give(f, keys)
		}
	}
	round(func(v *Variable) bool { return v.Owner != nil })
	round(func(v *Variable) bool { return keys[v.Owner] == "" })
	return keys
}

// familiesOf groups variables by the keys that they want, and adds those to bases.
func familiesOf(variables []*Variable, wanted Map, bases map[string]bool) (families []*family) {
	byBase := map[string]*family{}
	for _, v := range variables {
		base := wanted[v]
		if byBase[base] == nil {
			bases[base] = true
			byBase[base] = &family{base: base, bases: bases}
			families = append(families, byBase[base])
		}
		byBase[base].members = append(byBase[base].members, v)
	}
	for _, f := range families {
		if i := slices.IndexFunc(f.members, f.isHeldBy); i >= 0 {
			holder := f.members[i]
			f.members = append(slices.Delete(f.members, i, i+1), holder)
		}
	}
	return families
}

func (f *family) isHeldBy(v *Variable) bool { return v.HoldsName && v.spell(v.Name) == f.base }

// numbered numbers f's key as TensorFlow does, w, w_1, w_2, for as long as more allows, and passes over any
// that is another family's own. The keys are in the order of the members: the plain key goes to the last,
// as a name does, or to the first if they have no name.
func (f *family) numbered(more func(count int, key string) bool) (keys []string) {
	for key, number := f.base, 0; more(len(keys), key); {
		keys = append(keys, key)
		for f.bases[key] || key == keys[len(keys)-1] {
			number++
			key = f.base + "_" + strconv.Itoa(number)
		}
	}
	if first := f.members[0]; len(keys) > 0 && first.Role == "" && first.Name != "" {
		return append(keys[1:], keys[0])
	}
	return keys
}

// numberAll gives each member a key.
func (f *family) numberAll(keys Map) {
	keys.pairLast(f.members, f.numbered(func(count int, _ string) bool { return count < len(f.members) }))
}

// pairLast gives the last of keys to the last of variables, and so on back.
func (m Map) pairLast(variables []*Variable, keys []string) {
	for i := 1; i <= min(len(variables), len(keys)); i++ {
		m[variables[len(variables)-i]] = keys[len(keys)-i]
	}
}

// withoutNumber takes from a key what [family.numbered] adds.
func withoutNumber(key string) string {
	stem := strings.TrimRight(key, "0123456789")
	if base, isNumbered := strings.CutSuffix(stem, "_"); isNumbered && stem != key {
		return base
	}
	return key
}
