package render

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/internal/termtext"
)

// The last two are not allowed in XML.
var lineEscapes = strings.NewReplacer("\n", `\n`, "\t", `\t`, "\ufffe", `\ufffe`, "\uffff", `\uffff`)

// Label makes a user's text safe as part of one line, and cuts its middle to fit a width.
func Label(text string, width int) string {
	const maxBytesPerColumn = 8
	if reach := maxBytesPerColumn * width; len(text) > 2*reach {
		text = strings.ToValidUTF8(text[:reach]+text[len(text)-reach:], "")
	}
	text = lineEscapes.Replace(termtext.Escape(text))
	if Width(text) <= width {
		return text
	}
	tail := ansi.TruncateLeft(text, Width(text)-width+width/3+len(ellipsis), ellipsis)
	return ansi.Truncate(text, width-Width(tail), "") + tail
}

// Labels is [Label] for texts that are shown together. Those that differ never look alike:
// they keep the place where they differ, and failing that they are numbered.
func Labels(texts []string, width int) []string {
	labels := lists.Map(texts, func(text string) string { return Label(text, width) })
	for _, alike := range lookalikes(labels, texts) {
		slices.SortFunc(alike, func(a, b int) int { return strings.Compare(texts[a], texts[b]) })
		shared := sharedPrefix(texts[alike[0]], texts[alike[len(alike)-1]])
		for _, i := range alike {
			labels[i] = labelAround(texts[i], shared, width)
		}
	}
	for _, alike := range lookalikes(labels, texts) {
		for _, i := range alike {
			number := fmt.Sprint("#", slices.Index(texts, texts[i]))
			labels[i] = Label(labels[i], max(width-len(number), len(ellipsis))) + number
		}
	}
	return labels
}

// lookalikes gives each set of indices at which looks are equal, but values are not.
func lookalikes[T comparable](looks []string, values []T) (sets [][]int) {
	byLook := make(map[string][]int, len(looks))
	for i, look := range looks {
		byLook[look] = append(byLook[look], i)
	}
	for _, set := range byLook {
		if slices.ContainsFunc(set[1:], func(i int) bool { return values[i] != values[set[0]] }) {
			sets = append(sets, set)
		}
	}
	return sets
}

func sharedPrefix(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}

// labelAround keeps the start of a text, and the part from just before a byte offset.
func labelAround(text string, offset, width int) string {
	const whole = 1000
	offset = max(offset-width/4, 0)
	for offset > 0 && !utf8.RuneStart(text[offset]) {
		offset--
	}
	head := ansi.Truncate(Label(text[:offset], whole), width/5, "") + ellipsis
	return ansi.Truncate(head+Label(text[offset:], whole), width, ellipsis)
}
