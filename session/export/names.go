package export

import (
	"strconv"
	"strings"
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
