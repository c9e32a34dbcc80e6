package export

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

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

// uniqueInAnyCase is for a set of the names of nodes, which are ASCII. If two differ only in case,
// Python renames one of the ops as it loads a SavedModel, and cannot find it again.
func (s nameSet) uniqueInAnyCase(base string) string {
	lower := strings.ToLower(base)
	return base + strings.TrimPrefix(s.unique(lower), lower)
}

// opName spells name in the characters that TensorFlow allows a node. To Python, one that ends in a slash
// would be a scope.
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
		case r == '/' && i < len(name)-1 || r == '-':
			spelled.WriteRune(r)
		default:
			spelled.WriteByte('_')
		}
	}
	return spelled.String()
}

// checkParameters refuses the keys of inputs for which tf.saved_model.load would fail. It makes a parameter of each.
func checkParameters(keys []string) error {
	keywords := strings.Fields(`False None True and as assert async await break class continue def del elif else except
		finally for from global if import in is lambda nonlocal not or pass raise return try while with yield`)
	keyOf := map[string]string{}
	for _, key := range keys {
		parameter := strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsNumber(r) {
				return r
			}
			return '_'
		}, key)
		if first, _ := utf8.DecodeRuneInString(parameter); !unicode.IsLetter(first) {
			parameter = "arg_" + parameter
		}
		switch {
		case slices.Contains(keywords, key):
			return fmt.Errorf(
				"an input cannot be named %q: Python could not load the model, since that is one of its keywords",
				key,
			)
		case keyOf[parameter] != "":
			return fmt.Errorf(
				"inputs cannot be named %q and %q: Python could not load the model, since it calls both %s",
				keyOf[parameter],
				key,
				parameter,
			)
		}
		keyOf[parameter] = key
	}
	return nil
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
