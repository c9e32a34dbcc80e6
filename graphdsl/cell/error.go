package cell

import (
	"fmt"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/tfrepl/tfrepl/internal/termtext"
)

// ErrorKind sorts errors for exit statuses, test reports and Jupyter's ename.
type ErrorKind string

// The kinds of error.
const (
	SyntaxError  ErrorKind = "SyntaxError"
	RuntimeError ErrorKind = "Error"
	CheckFailed  ErrorKind = "AssertionError"
	Interrupted  ErrorKind = "Interrupted"
)

// Error is a failure in the user's own terms.
type Error struct {
	Kind    ErrorKind
	Place   Place
	Message string   // may have several lines
	Hints   []string // shown under the source line
	Trace   []Frame  // the calls that led to Place, innermost first
}

// Place is a position in a source. The zero Place is no position.
type Place struct {
	File         string
	Line, Column int    // from 1; the column counts characters
	Text         string // the whole line
}

// Frame is a call of a user's function.
type Frame struct {
	Function string
	Call     Place
}

func (p Place) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

func (e *Error) Error() string {
	if e.Place.Line == 0 {
		return e.Message
	}
	return e.Place.String() + ": " + e.Message
}

// Render gives the whole report, safe for a terminal and without a final newline.
func (e *Error) Render(color bool) string {
	paint := func(style, text string) string {
		text = termtext.Escape(text)
		if color {
			return "\x1b[" + style + "m" + text + "\x1b[0m"
		}
		return text
	}
	const bold, red, cyan, faint = "1", "1;31", "36", "2"

	headline, details, _ := strings.Cut(e.Message, "\n")
	lines := []string{paint(red, headline)}
	if e.Place.Line > 0 {
		before, after := e.Place.excerpt()
		lines = []string{
			paint(bold, e.Place.String()+":") + " " + lines[0],
			"  " + before + after,
			"  " + strings.Repeat(" ", runewidth.StringWidth(before)) + paint(red, "^"),
		}
	}
	for line := range strings.Lines(details) {
		lines = append(lines, "  "+termtext.Escape(strings.TrimSuffix(line, "\n")))
	}
	for _, hint := range e.Hints {
		lines = append(lines, "  "+paint(cyan, strings.ReplaceAll(hint, "\n", "\n  ")))
	}
	const framesAtEachEnd = 5
	for i, frame := range e.Trace {
		hidden := len(e.Trace) - 2*framesAtEachEnd
		switch {
		case hidden < 2 || i < framesAtEachEnd || i >= framesAtEachEnd+hidden:
			lines = append(lines, "  "+paint(faint, fmt.Sprintf("in %s, called at %v", frame.Function, frame.Call)))
		case i == framesAtEachEnd:
			lines = append(lines, "  "+paint(faint, fmt.Sprintf("... %d more calls", hidden)))
		}
	}
	return strings.Join(lines, "\n")
}

// excerpt splits the line at the column, unindented and cut to what surrounds that place.
func (p Place) excerpt() (before, after string) {
	const reach = 60
	line := []rune(strings.ReplaceAll(p.Text, "\t", " "))
	at := min(max(p.Column-1, 0), len(line))
	before = strings.TrimLeft(string(line[max(at-reach, 0):at]), " ")
	after = string(line[at:min(at+reach, len(line))])
	if at > reach {
		before = "..." + before
	}
	if at+reach < len(line) {
		after += "..."
	}
	return termtext.Escape(before), termtext.Escape(after)
}
