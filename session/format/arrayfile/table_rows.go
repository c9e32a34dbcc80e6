package arrayfile

import (
	"errors"
	"fmt"
	"strings"
)

// dialect is how a table's text divides into cells. It is read here, since encoding/csv
// neither says which cells were quoted nor takes quotes as plain text.
type dialect struct {
	separator  byte
	plain      bool // quotes are text like any other
	keepSpaces bool
}

// noSeparator is the separator of a table with one column.
const noSeparator = '\n'

type row struct {
	cells  []string
	quoted []bool
	line   int
}

func (r *row) isEmpty() bool {
	for i, text := range r.cells {
		if r.quoted[i] || strings.TrimSpace(text) != "" {
			return false
		}
	}
	return true
}

var errEnough = errors.New("no more rows are needed")

// eachRow yields every row, until yield gives errEnough. The row is reused.
func (d dialect) eachRow(text string, yield func(*row) error) error {
	var r row
	for line := 1; text != ""; line++ {
		cells, quotes := r.cells[:0], r.quoted[:0]
		r.line = line
		for ended := false; !ended; {
			cell, quoted, rest, ok := d.cutCell(text)
			if !ok {
				return fmt.Errorf(
					`line %d has a stray or unclosed quote; a cell with a quote is written "5"" disk"`,
					r.line,
				)
			}
			if quoted {
				line += strings.Count(cell, "\n")
			}
			cells, quotes = append(cells, cell), append(quotes, quoted)
			ended, text = rest == "" || rest[0] == '\n', rest[min(1, len(rest)):]
		}
		r.cells, r.quoted = cells, quotes
		if err := yield(&r); errors.Is(err, errEnough) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

// cutCell takes the first cell off text. The rest is empty, or starts with what ended the cell.
func (d dialect) cutCell(text string) (cell string, quoted bool, rest string, ok bool) {
	start := 0
	for start < len(text) && (text[start] == ' ' || d.isSpace(text[start])) {
		start++
	}
	if start < len(text) && text[start] == '"' && !d.plain {
		cell, rest, ok = d.cutQuoted(text[start+1:])
		return cell, true, rest, ok
	}
	end := start
	for ; end < len(text); end++ {
		if c := text[end]; c == d.separator || c <= '"' && (c == '\n' || c == '"' && !d.plain) {
			break
		}
	}
	if end < len(text) && text[end] == '"' {
		return "", false, "", false
	}
	if rest = text[end:]; d.keepSpaces {
		return strings.TrimRight(text[:end], "\r"), false, rest, true
	}
	for end > start && d.isSpace(text[end-1]) {
		end--
	}
	return text[start:end], false, rest, true
}

// cutQuoted reads on from just after an opening quote.
func (d dialect) cutQuoted(text string) (cell, rest string, ok bool) {
	for rest = text; ; rest = rest[1:] {
		if _, rest, ok = strings.Cut(rest, `"`); !ok {
			return "", "", false
		} else if !strings.HasPrefix(rest, `"`) {
			break
		}
	}
	cell = strings.ReplaceAll(text[:len(text)-len(rest)-1], `""`, `"`)
	for rest != "" && d.isSpace(rest[0]) {
		rest = rest[1:]
	}
	return cell, rest, rest == "" || rest[0] == d.separator || rest[0] == '\n'
}

func (d dialect) isSpace(c byte) bool {
	return c <= ' ' && c != d.separator && (c == ' ' || c == '\t' || c == '\r')
}
