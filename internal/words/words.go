// Package words has the bits of English that messages share.
package words

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// Count gives "1 row" or "1024 rows", with the number as it is written in code.
func Count(n int, noun string) string {
	return strconv.Itoa(n) + " " + english.PluralWord(n, noun, "")
}

// List gives "a, b and c", cut short if there are many.
func List(words []string) string {
	const most = 6
	if len(words) > most {
		words = append(words[:most-1:most-1], strconv.Itoa(len(words)-most+1)+" more")
	}
	return english.WordSeries(words, "and")
}

// Abridge joins the first few texts and counts the rest.
func Abridge(texts []string) string {
	const most = 8
	if len(texts) <= most {
		return strings.Join(texts, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(texts[:most], ", "), len(texts)-most)
}

// Quoted gives texts as a list is written in code.
func Quoted(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = strconv.Quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
