package export

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/session"
)

// nameSet hands out distinct names, numbering repeats as TensorFlow does: w, w_1, w_2.
type nameSet map[string]int

func (s nameSet) unique(base string) string {
	name := base
	for s[name] > 0 {
		name = base + "_" + strconv.Itoa(s[base])
		s[base]++
	}
	s[name]++
	return name
}

// holdsName reports whether n still answers to the name it was given.
func holdsName(s *session.Session, n *session.Node) bool {
	holder, _ := s.Lookup(n.GivenName())
	return holder == n
}

// variableKeys names variables the same way in every process that builds them in the same order.
// The holder of a name keeps it, earlier holders are numbered, and a slot goes under its owner.
func variableKeys(s *session.Session, variables []*session.Variable) map[*session.Variable]string {
	keys, taken := map[*session.Variable]string{}, nameSet{}
	for _, v := range variables {
		if holdsName(s, v.Value) {
			keys[v] = taken.unique(v.Value.GivenName())
		}
	}
	for _, v := range variables {
		switch {
		case keys[v] != "":
		case keys[v.Owner] != "":
			keys[v] = taken.unique(keys[v.Owner] + "/" + v.Role)
		default:
			keys[v] = taken.unique(cmp.Or(v.Role, v.Value.GivenName(), "Variable"))
		}
	}
	return keys
}

// opName spells name in the characters that TensorFlow allows a node.
func opName(name string) string {
	var spelled strings.Builder
	for i, r := range name {
		switch {
		case r >= 'a' && r <= 'z', r >= 'A' && r <= 'Z', r >= '0' && r <= '9', r == '.':
			spelled.WriteRune(r)
		case r > '~':
			spelled.WriteString("u" + strconv.FormatInt(int64(r), 16))
		case i == 0:
			spelled.WriteString("n_")
		case r == '/' || r == '-':
			spelled.WriteRune(r)
		default:
			spelled.WriteByte('_')
		}
	}
	return spelled.String()
}
