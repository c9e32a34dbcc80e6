package words

import "strings"

// Brief gives the first line of a text, cut to a length that suits a table.
func Brief(text string) string {
	const maxBytes = 200
	line, _, _ := strings.Cut(text, "\n")
	if len(line) <= maxBytes {
		return line
	}
	return strings.ToValidUTF8(line[:maxBytes], "") + "…"
}
