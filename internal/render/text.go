package render

import (
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/tfrepl/tfrepl/internal/termtext"
)

// These are views of a string, and also cells of a [Table].
type (
	// Text is prose, wrapped to the width.
	Text string
	// Code is shown as it is, to be copied.
	Code string
	// Good is prose that reports a success.
	Good string
	// Bad is prose that reports a fault. A table never leaves out a row for one without it.
	Bad string
	// Faint is prose of lesser interest.
	Faint string
)

// Lines implements View.
func (t Text) Lines(p Page) []string { return proseLines(p, Normal, string(t)) }

// Lines implements View.
func (t Good) Lines(p Page) []string { return proseLines(p, Pass, string(t)) }

// Lines implements View.
func (t Bad) Lines(p Page) []string { return proseLines(p, Fault, string(t)) }

// Lines implements View.
func (t Faint) Lines(p Page) []string { return proseLines(p, Dim, string(t)) }

// Lines implements View.
func (t Code) Lines(Page) []string { return safeLines(string(t)) }

// HTML implements View.
func (t Text) HTML(p Page) string { return proseHTML(p, Normal, string(t)) }

// HTML implements View.
func (t Good) HTML(p Page) string { return proseHTML(p, Pass, string(t)) }

// HTML implements View.
func (t Bad) HTML(p Page) string { return proseHTML(p, Fault, string(t)) }

// HTML implements View.
func (t Faint) HTML(p Page) string { return proseHTML(p, Dim, string(t)) }

// HTML implements View.
func (t Code) HTML(p Page) string { return proseHTML(p, mono, string(t)) }

func safeLines(text string) []string {
	const mostBytes = 30_000
	return strings.Split(termtext.Escape(strings.TrimSuffix(shorten(text, mostBytes), "\n")), "\n")
}

func proseLines(p Page, style Style, text string) (lines []string) {
	for _, line := range safeLines(text) {
		for _, part := range wrap(line, p.Width) {
			lines = append(lines, p.Paint(style, part))
		}
	}
	return lines
}

func proseHTML(p Page, style Style, text string) string {
	const mostBytesPerEscape = 5
	const css = "white-space:pre-wrap;word-wrap:break-word;"
	content := style.Span(shorten(text, max(p.Budget/mostBytesPerEscape, 100)))
	if style == mono || strings.Contains(text, "\n") {
		return preformatted(css+proseCSS, content)
	}
	return div(css+proseCSS, content)
}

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

func comma(n int) string { return humanize.Comma(int64(n)) }
