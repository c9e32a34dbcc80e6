package export

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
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

// holdsName reports whether n still answers to the name it was given.
func holdsName(s *session.Session, n *graph.Node) bool {
	holder, _ := s.Lookup(n.GivenName())
	return holder == n
}

// without gives the texts that are not among others.
func without(texts, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool {
		_, found := slices.BinarySearch(others, text)
		return found
	})
}
