package keys

import (
	"fmt"
	"slices"
	"strings"
)

// Pairing says where in a checkpoint each variable is.
type Pairing struct {
	Found    Map      // the stored key of each variable that has one
	Missing  Map      // the key that each of the others asked for; those that newest passes over are in neither
	ByOrder  []string // the pairs that rest on nothing but the order in which variables were made, as "a from b"
	Refusals []string // why some variables cannot be told apart; if there are any, nothing else counts
}

// Pair finds variables, listed oldest first, in the checkpoint. Of those that ask for one key it must have as many
// as there are here, unless newest says to pair the latest on each side and pass over the rest.
func (s *Stored) Pair(variables []*Variable, newest bool) Pairing {
	p := pairer{Stored: s, newest: newest}
	ask := scoped(s.has)
	p.present = assign(variables, ask, (*family).numberAll)
	p.withScopes = s.isScoped || p.hasScopedKey(variables)
	if !p.withScopes {
		ask = unscoped
	}
	p.Found, p.Missing = Map{}, Map{}
	asked, takenBy := assign(variables, ask, p.pairFamily), map[string]string{}
	for _, v := range variables {
		key := s.find(asked[v])
		switch {
		case asked[v] == "":
		case key == "":
			p.Missing[v] = asked[v]
		case takenBy[key] != "":
			p.refuse("%s and %s both stand for %s", takenBy[key], asked[v], key)
		default:
			p.Found[v], takenBy[key] = key, asked[v]
		}
	}
	return p.Pairing
}

// pairer is one call of [Stored.Pair].
type pairer struct {
	*Stored
	Pairing
	newest     bool
	present    Map  // the keys that the variables would be saved under now
	withScopes bool // the checkpoint is read by such keys, and not by the variables' own names
}

func (p *pairer) refuse(format string, args ...any) {
	p.Refusals = append(p.Refusals, fmt.Sprintf(format, args...))
}

// hasScopedKey reports whether the checkpoint has a key that only scopes explain.
func (p *pairer) hasScopedKey(variables []*Variable) bool {
	isPlain := map[string]bool{}
	for _, key := range assign(variables, unscoped, (*family).numberAll) {
		isPlain[key] = true
	}
	return slices.ContainsFunc(variables, func(v *Variable) bool {
		return !isPlain[p.present[v]] && p.has(p.present[v])
	})
}

func (p *pairer) pairFamily(f *family, keys Map) {
	there := f.numbered(func(_ int, key string) bool { return p.has(key) })
	switch {
	case len(there) == 0: // they will be missed under the keys that they would have
		f.numberAll(keys)
		return
	case p.newest:
		keys.pairLast(f.members, there)
	case len(there) == len(f.members) || f.members[0].Role == Random || p.isPlainlyNamed(f):
		f.numberAll(keys)
	default:
		p.refuse("variables named %s: %d here and %d there", f.base, len(f.members), len(there))
		return
	}

	paired := slices.DeleteFunc(slices.Clone(f.members), func(v *Variable) bool { return keys[v] == "" })
	origins, inOrder := make([][]string, len(paired)), make([]string, len(paired))
	for i, v := range paired {
		origins[i], inOrder[i] = v.Origin, keys[v]
	}
	byOrigin, agreed := pairByOrigin(origins, inOrder, p.origins)
	keys.pairLast(paired, byOrigin)
	switch {
	case f.members[0].Role != "": // slots follow their variables, and any stream is as good as another
	case agreed == conflicting && !p.newest:
		p.refuse("variables named %s: their lines have been both renamed and moved; "+
			"give them their old names, or pair them by order with newest=True", f.base)
	case agreed == renamed || agreed == conflicting:
		for _, v := range paired {
			p.ByOrder = append(p.ByOrder, strings.Join(v.Origin, " > ")+" from "+keys[v])
		}
	case agreed == unrecorded && len(paired) > 1:
		for _, v := range paired {
			p.ByOrder = append(p.ByOrder, p.present[v]+" from "+keys[v])
		}
	}
}

// isPlainlyNamed reports whether f is one top-level variable, and nothing says that the stored w_1 was another w.
// It may have had that name of its own, and is then reported with the other keys that nothing takes.
func (p *pairer) isPlainlyNamed(f *family) bool {
	v := f.members[0]
	return len(f.members) == 1 && f.isHeldBy(v) && p.present[v] == f.base && p.origins[f.base] == nil
}
