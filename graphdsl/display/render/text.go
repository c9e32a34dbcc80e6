package render

import (
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/tfrepl/tfrepl/internal/termtext"
)

const ellipsis = "..."

// Prose is text that wraps between words. It is a view, and a cell of a [Table].
type Prose struct {
	text  string
	style Style
}

// Text is plain prose.
func Text(text string) Prose { return Prose{text, normal} }

// Good reports a success.
func Good(text string) Prose { return Prose{text, pass} }

// Bad reports a fault. A table never leaves out a row for one without it.
func Bad(text string) Prose { return Prose{text, Fault} }

// Faint is of lesser interest.
func Faint(text string) Prose { return Prose{text, Dim} }

// Lines implements View.
func (t Prose) Lines(p Page) []string { return p.PaintAll(t.style, Wrap(Code(t.text).safe(), p.Width)) }

// HTML implements View.
func (t Prose) HTML(p Page) string {
	const css = "white-space:pre-wrap;word-wrap:break-word;" + proseCSS
	content := p.Paint(t.style, shorten(t.text, max(p.budget/markupPerByte, 100)))
	if t.style == mono || strings.Contains(t.text, "\n") {
		return preformatted(css, content)
	}
	return div(css, content)
}

// Code is shown as it is, to be copied. It is a view, and a cell of a [Table].
type Code string

// Lines implements View.
func (t Code) Lines(Page) []string { return strings.Split(t.safe(), "\n") }

func (t Code) safe() string {
	const maxBytes = 30_000
	return termtext.Escape(strings.TrimSuffix(shorten(string(t), maxBytes), "\n"))
}

// HTML implements View.
func (t Code) HTML(p Page) string { return Prose{string(t), mono}.HTML(p) }

// shorten cuts the end off a text above a size, and says how much that was.
func shorten(text string, size int) string {
	if len(text) <= size {
		return text
	}
	kept := strings.ToValidUTF8(text[:size], "")
	return kept + ellipsis + " (" + humanize.Bytes(uint64(len(text)-len(kept))) + " more)"
}

// Count gives a number of things, such as "1 op" or "12,000 ops".
func Count(n int, noun string) string { return english.Plural(n, noun, "") }

// more stands for things that are left out.
func more(n int, noun string) string { return ellipsis + " " + Count(n, "more "+noun) }

func comma(n int) string { return humanize.Comma(int64(n)) }
