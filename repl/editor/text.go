package editor

import (
	"strings"
	"unicode"

	"github.com/clipperhouse/uax29/v2/graphemes"
)

const indentWidth = 4

// text is an entry and the byte offset of its cursor. Its methods find places in it.
type text struct {
	code   string
	cursor int
}

func atEnd(code string) text { return text{code, len(code)} }

func (t text) before() string { return t.code[:t.cursor] }
func (t text) after() string  { return t.code[t.cursor:] }

// replaced has the cursor after the new part.
func (t text) replaced(start, end int, with string) text {
	return text{t.code[:start] + with + t.code[end:], start + len(with)}
}

func (t text) at(cursor int) text { return text{t.code, cursor} }

func (t text) start() int { return 0 }
func (t text) end() int   { return len(t.code) }

func (t text) lineStart() int { return strings.LastIndexByte(t.before(), '\n') + 1 }

func (t text) lineEnd() int {
	rest, _, _ := strings.Cut(t.after(), "\n")
	return t.cursor + len(rest)
}

func (t text) line() string       { return t.code[t.lineStart():t.lineEnd()] }
func (t text) lineBefore() string { return t.code[t.lineStart():t.cursor] }

// left and right step over what a reader sees as one character.
func (t text) left() int {
	start := t.lineStart()
	last := max(start-1, 0)
	for characters := graphemes.FromString(t.lineBefore()); characters.Next(); {
		last = start + characters.Start()
	}
	return last
}

func (t text) right() int { return t.cursor + len(graphemes.FromString(t.after()).First()) }

func (t text) wordLeft() int {
	return len(strings.TrimRightFunc(strings.TrimRightFunc(t.before(), isBetweenWords), isInWord))
}

func (t text) wordRight() int {
	return len(t.code) - len(strings.TrimLeftFunc(strings.TrimLeftFunc(t.after(), isBetweenWords), isInWord))
}

// fieldLeft takes only spaces to end a word, as a shell's Ctrl-W does.
func (t text) fieldLeft() int {
	isNotSpace := func(r rune) bool { return !unicode.IsSpace(r) }
	return len(strings.TrimRightFunc(strings.TrimRightFunc(t.before(), unicode.IsSpace), isNotSpace))
}

// indentLeft is the previous level of indentation while in the margin, and left elsewhere.
func (t text) indentLeft() int {
	if margin := t.lineBefore(); margin != "" && strings.Trim(margin, " ") == "" {
		return t.cursor - (len(margin)-1)%indentWidth - 1
	}
	return t.left()
}

// restOfLine is the end of the line or, from there, the start of the next.
func (t text) restOfLine() int { return max(t.lineEnd(), t.right()) }

// column counts screen cells from the start of the line.
func (t text) column() int {
	column := 0
	for _, glyph := range glyphs(t.lineBefore()) {
		column += glyph.width
	}
	return column
}

// atColumn is the place in the cursor's line that is nearest to a column.
func (t text) atColumn(column int) int {
	for offset, glyph := range glyphs(t.line()) {
		column -= glyph.width
		if column < 0 {
			return t.lineStart() + offset
		}
	}
	return t.lineEnd()
}

func isInWord(r rune) bool {
	return r == '_' || unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
}
func isBetweenWords(r rune) bool { return !isInWord(r) }

func isBlank(s string) bool { return strings.TrimSpace(s) == "" }

func margin(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

func trimEntry(code string) string { return strings.TrimRight(code, " \t\r\n") }
