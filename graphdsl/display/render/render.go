// Package render decides how values look: as plain text, in a colour terminal and in a
// notebook. Callers describe a value as a [View]; rendering it has no other effect.
//
// In every form, users' text stays text, a number is never split across lines, values that
// differ never look alike, and whatever is left out is counted.
package render

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// View is something that can be shown.
type View interface {
	// Lines gives the text form, safe for a terminal.
	Lines(p Page) []string
	// HTML gives markup that needs no script or style sheet, within about the page's budget.
	HTML(p Page) string
}

// Image is a View that a notebook shows as an image file, which no filter of HTML spoils.
type Image interface {
	View
	// Files maps MIME types to content. The width is in a page's pixels.
	Files(p Page) (files map[string][]byte, width int)
}

// Format is what a front end can show.
type Format struct {
	Width    int  // columns of text
	Color    bool // text may hold ANSI colours
	Terminal bool // pictures and progress bars are drawn with characters
	Rich     bool // HTML and images are wanted beside the text
}

// Display is a view in every form that a front end can use.
type Display struct {
	Text       string
	Rich       map[string][]byte // by MIME type
	ImageWidth int
	Below      []Image // the images in a list or a report, to be shown after it
}

// Page is the room that a View has. A View gives its parts smaller copies.
type Page struct {
	Format
	isHTML bool
	inBox  bool // of HTML, which scrolls
	budget int  // bytes of HTML
	depth  int  // how many views enclose this one
	*job
}

// job is what the pages of one display share.
type job struct {
	ctx       context.Context
	err       error
	below     []Image
	summaries map[*tensor.Tensor]stats.Summary // so that text and HTML cost one pass together
}

const (
	defaultWidth = 80
	minWidth     = 20
	unlimited    = 1 << 30
	// notMathClasses keep MathJax, old and new, from typesetting what lies between two $ signs.
	notMathClasses = "tex2jax_ignore mathjax_ignore"
	// These leave room for JSON's escapes in a notebook's 200 kB.
	htmlBudget, textBudget = 100_000, 20_000
)

// newPage makes the page of a whole display.
func newPage(ctx context.Context, format Format) Page {
	if format.Width <= 0 {
		format.Width = defaultWidth
	}
	format.Width = max(format.Width, minWidth)
	shared := &job{ctx: ctx, summaries: map[*tensor.Tensor]stats.Summary{}}
	return Page{Format: format, budget: htmlBudget, job: shared}
}

// Show renders a view.
func Show(ctx context.Context, view View, format Format) (Display, error) {
	p := newPage(ctx, format)
	display := Display{Text: joinLines(view.Lines(p))}
	if _, isBare := view.(Code); format.Rich && !isBare { // HTML would add nothing to a bare text
		display.Text = shorten(display.Text, textBudget)
		if image, ok := view.(Image); ok {
			display.Rich, display.ImageWidth = image.Files(p)
		} else {
			p.isHTML = true
			markup := `<div class="` + notMathClasses + `">` + view.HTML(p) + "</div>"
			display.Rich = map[string][]byte{"text/html": []byte(markup)}
			display.Below = p.below
		}
	}
	if err := cmp.Or(ctx.Err(), p.err); err != nil {
		return Display{}, err
	}
	return display, nil
}

// Plain is a view's text with no colour and no limit on its width.
func Plain(view View) string {
	return joinLines(view.Lines(newPage(context.Background(), Format{Width: unlimited})))
}

// Context ends when the user interrupts.
func (j *job) Context() context.Context { return j.ctx }

// ShowBelow gives the HTML that stands for an image, which will follow the display.
func (j *job) ShowBelow(image Image, name string) string {
	j.below = append(j.below, image)
	return wrappable(name) + Dim.span(fmt.Sprintf(" (picture %d below)", len(j.below)))
}

// Fail makes the display fail with err, unless that is nil.
func (j *job) Fail(err error) {
	if j.err == nil && err != nil {
		j.err = fmt.Errorf("cannot show this value: %w", err)
	}
}

func (j *job) summary(t *tensor.Tensor) stats.Summary {
	summary, known := j.summaries[t]
	if !known {
		var err error
		summary, err = stats.Of(j.ctx, t)
		j.Fail(err)
		j.summaries[t] = summary
	}
	return summary
}

// inner is the page of a part that is indented and has a share of the budget.
func (p Page) inner(indent, budget int) Page {
	p.Width = max(p.Width-indent, minWidth)
	p.budget = budget
	p.depth++
	return p
}
