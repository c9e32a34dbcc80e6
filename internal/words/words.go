// Package words has the bits of English that messages share.
package words

import (
	"strconv"

	"github.com/dustin/go-humanize/english"
)

// Count gives "1 row" or "1024 rows", with the number as it is written in code.
func Count(n int, noun string) string {
	return strconv.Itoa(n) + " " + english.PluralWord(n, noun, "")
}
