package editor

import (
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/graphemes"
	"github.com/mattn/go-runewidth"

	"github.com/tfrepl/tfrepl/internal/termtext"
)

// glyph is how one character is drawn.
type glyph struct {
	text  string
	width int
}

// glyphs yields the characters of a line by offset, with controls spelled out.
func glyphs(line string) iter.Seq2[int, glyph] {
	return func(yield func(int, glyph) bool) {
		for characters := graphemes.FromString(line); characters.Next(); {
			if !yield(characters.Start(), glyphOf(characters.Value())) {
				return
			}
		}
	}
}

func glyphOf(character string) glyph {
	switch {
	case len(character) == 1 && character[0] < utf8.RuneSelf && !isControl(character[0]):
		return glyph{character, 1}
	case character == "\t":
		return glyph{strings.Repeat(" ", indentWidth), indentWidth}
	case strings.Contains(character, "\n"):
		return glyph{`\n`, 2}
	}
	shown := termtext.Escape(character)
	return glyph{shown, runewidth.StringWidth(shown)}
}

func widthOf(line string) int { return atEnd(line).column() }

// row is one row of the screen.
type row struct {
	segments []segment
	width    int
}

type segment struct {
	text  string
	style style
}

// add takes a line of text that is known to fit.
func (r *row) add(line string, s style) {
	var shown strings.Builder
	for _, g := range glyphs(line) {
		shown.WriteString(g.text)
		r.width += g.width
	}
	if shown.Len() > 0 {
		r.segments = append(r.segments, segment{shown.String(), s})
	}
}

// addFitting cuts the text, with dots, to keep the row within a width.
func (r *row) addFitting(line string, s style, width int) {
	const dots = "..."
	used, cut := r.width, 0
	for offset, g := range glyphs(line) {
		if used+len(dots) <= width {
			cut = offset
		}
		used += g.width
		if used > width {
			r.add(line[:cut], s)
			r.add(dots[:min(len(dots), max(width-r.width, 0))], s)
			return
		}
	}
	r.add(line, s)
}

func (r *row) padTo(column int) { r.add(strings.Repeat(" ", max(column-r.width, 0)), style{}) }
