// Package render decides how values look: as plain text, in a colour terminal and in a
// notebook. Callers describe a value as a [View]; rendering it has no other effect.
package render

import (
	"context"
	"fmt"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/internal/stats"
	"github.com/tfrepl/tfrepl/tensor"
)

// View is something that can be shown.
type View interface {
	// Lines gives the text form, safe for a terminal.
	Lines(p Page) []string
	// HTML gives markup that needs no script or style sheet, within about p.Budget bytes.
	HTML(p Page) string
}

// Bitmap is a View that front ends without HTML can show as an image.
type Bitmap interface {
	PNG(p Page) []byte
}

// Page is the room that a View has. A View gives its parts smaller copies.
type Page struct {
	cell.Format
	Budget int // bytes of HTML
	Depth  int // how many views enclose this one
	*job
}

// job is what the pages of one display share.
type job struct {
	ctx       context.Context
	err       error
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

// NewPage makes the page of a whole display.
func NewPage(ctx context.Context, format cell.Format) Page {
	if format.Width <= 0 {
		format.Width = defaultWidth
	}
	format.Width = max(format.Width, minWidth)
	return Page{Format: format, Budget: htmlBudget, job: &job{ctx: ctx}}
}

// Show renders a view in every form that a front end can use.
func Show(ctx context.Context, view View, format cell.Format) (cell.Display, error) {
	p := NewPage(ctx, format)
	display := cell.Display{Text: joinLines(view.Lines(p))}
	if _, isBare := view.(Code); format.Rich && !isBare { // HTML would add nothing to a bare text
		display.Text = shorten(display.Text, textBudget)
		display.Rich = map[string][]byte{"text/html": []byte(`<div class="` + notMathClasses + `">` + view.HTML(p) + "</div>")}
		if bitmap, ok := view.(Bitmap); ok {
			display.Rich["image/png"] = bitmap.PNG(p)
			dropLargeDuplicate(display.Rich)
		}
	}
	if err := p.Err(); err != nil {
		return cell.Display{}, err
	}
	return display, nil
}

// dropLargeDuplicate keeps a notebook small: either form of a picture will do, so only the
// smaller stays if together they are large.
func dropLargeDuplicate(forms map[string][]byte) {
	switch html, png := len(forms["text/html"]), len(forms["image/png"]); {
	case html+png <= htmlBudget:
	case html > png:
		delete(forms, "text/html")
	default:
		delete(forms, "image/png")
	}
}

// Plain is a view's text with no colour and no limit on its width.
func Plain(view View) string {
	return joinLines(view.Lines(NewPage(context.Background(), cell.Format{Width: unlimited})))
}

// Context ends when the user interrupts.
func (j *job) Context() context.Context { return j.ctx }

// Fail makes the display fail with err, unless that is nil.
func (j *job) Fail(err error) {
	if j.err == nil && err != nil {
		j.err = fmt.Errorf("cannot show this value: %w", err)
	}
}

// Err tells why the display failed, or is nil.
func (j *job) Err() error {
	if err := j.ctx.Err(); err != nil {
		return err
	}
	return j.err
}

func (j *job) summary(t *tensor.Tensor) stats.Summary {
	summary, known := j.summaries[t]
	if !known {
		var err error
		summary, err = stats.Of(j.ctx, t)
		j.Fail(err)
		if j.summaries == nil {
			j.summaries = map[*tensor.Tensor]stats.Summary{}
		}
		j.summaries[t] = summary
	}
	return summary
}

// inner is the page of a part that is indented and has a share of the budget.
func (p Page) inner(indent, budget int) Page {
	p.Width = max(p.Width-indent, minWidth)
	p.Budget = budget
	p.Depth++
	return p
}
