package arrayfile

import (
	"errors"
	"fmt"
	"io"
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

var (
	errEnough        = errors.New("no more rows are needed")
	errStrayQuote    = errors.New(`has a stray or unclosed quote; a cell with a quote is written "5"" disk"`)
	errUnclosedQuote = fmt.Errorf("%w", errStrayQuote) // which more text may close
)

// rowScanner takes rows off the front of a text.
type rowScanner struct {
	dialect
	text  string
	lines int // that it has taken
	row   row // the latest, whose slices are reused
}

// next gives io.EOF when no text is left. After an error it has taken nothing.
func (s *rowScanner) next() error {
	if s.text == "" {
		return io.EOF
	}
	text, lines := s.text, 1
	cells, quotes := s.row.cells[:0], s.row.quoted[:0]
	for ended := false; !ended; {
		cell, quoted, rest, err := s.cutCell(text)
		if err != nil {
			return fmt.Errorf("line %d %w", s.lines+1, err)
		}
		if quoted {
			lines += strings.Count(cell, "\n")
		}
		cells, quotes = append(cells, cell), append(quotes, quoted)
		ended = rest == "" || rest[0] == '\n'
		text = rest[min(1, len(rest)):]
	}
	s.row = row{cells, quotes, s.lines + 1}
	s.text, s.lines = text, s.lines+lines
	return nil
}

// eachRow yields every row, until yield gives errEnough. The row is reused.
func (d dialect) eachRow(text string, yield func(*row) error) error {
	scanner := rowScanner{dialect: d, text: text}
	for scanner.text != "" {
		err := scanner.next()
		if err == nil {
			err = yield(&scanner.row)
		}
		if errors.Is(err, errEnough) {
			break
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// cutCell takes the first cell off text. The rest is empty, or starts with what ended the cell.
func (d dialect) cutCell(text string) (cell string, quoted bool, rest string, err error) {
	start := 0
	for start < len(text) && (text[start] == ' ' || d.isSpace(text[start])) {
		start++
	}
	if start < len(text) && text[start] == '"' && !d.plain {
		cell, rest, err = d.cutQuoted(text[start+1:])
		return cell, true, rest, err
	}
	end := start
	for ; end < len(text); end++ {
		if c := text[end]; c == d.separator || c <= '"' && (c == '\n' || c == '"' && !d.plain) {
			break
		}
	}
	if end < len(text) && text[end] == '"' {
		return "", false, "", errStrayQuote
	}
	rest = text[end:]
	if d.keepSpaces {
		return strings.TrimRight(text[:end], "\r"), false, rest, nil
	}
	for end > start && d.isSpace(text[end-1]) {
		end--
	}
	return text[start:end], false, rest, nil
}

// cutQuoted reads on from just after an opening quote.
func (d dialect) cutQuoted(text string) (cell, rest string, err error) {
	for rest = text; ; rest = rest[1:] {
		var closed bool
		_, rest, closed = strings.Cut(rest, `"`)
		if !closed {
			return "", "", errUnclosedQuote
		}
		if !strings.HasPrefix(rest, `"`) {
			break
		}
	}
	cell = strings.ReplaceAll(text[:len(text)-len(rest)-1], `""`, `"`)
	for rest != "" && d.isSpace(rest[0]) {
		rest = rest[1:]
	}
	if rest != "" && rest[0] != d.separator && rest[0] != '\n' {
		return "", "", errStrayQuote
	}
	return cell, rest, nil
}

func (d dialect) isSpace(c byte) bool {
	return c <= ' ' && c != d.separator && (c == ' ' || c == '\t' || c == '\r')
}
