package render

import "strings"

// Doc is a report in sections, such as a model or the difference between two.
type Doc struct {
	Lead            View // the finding, in one line above all else; optional
	Title, Subtitle string
	Sections        []Section
}

// Section is a part of a [Doc]. Its title and its body are both optional.
type Section struct {
	Title  string
	Body   View
	Folded bool // of lesser interest: in a notebook it takes a few lines, and scrolls
}

// Lines implements View. A terminal shows the end of a long report, so there the lead comes again.
func (d Doc) Lines(p Page) (lines []string) {
	const screenful = 24
	if d.Lead != nil {
		lines = d.Lead.Lines(p)
	}
	if d.Title != "" {
		subtitle := Faint(Label(d.Subtitle, maxColumns)).Lines(p)
		lines = append(lines, Fill([]string{p.title(d.Title) + "  ", subtitle[0]}, p.Width)...)
		lines = append(lines, subtitle[1:]...)
	}
	for _, section := range d.Sections {
		page, indent := p, 0
		if section.Title != "" {
			if len(lines) > 0 && p.depth == 0 {
				lines = append(lines, "")
			}
			lines = append(lines, p.titleLines(section.Title)...)
			page, indent = p.inner(2, p.budget), 2
		}
		if section.Body != nil {
			lines = append(lines, Beside(nil, indent, section.Body.Lines(page)...)...)
		}
	}
	if d.Lead != nil && p.Terminal && len(lines) > screenful {
		lines = append(append(lines, ""), d.Lead.Lines(p)...)
	}
	return lines
}

func (p Page) title(text string) string { return p.Paint(Strong, Label(text, maxColumns)) }

// titleLines wraps a long title, such as a function's parameters, with a hanging indent.
func (p Page) titleLines(title string) []string {
	const hang = 4
	lines := p.PaintAll(Strong, Wrap(Label(title, maxColumns), p.Width-hang))
	return append(lines[:1], Beside(nil, hang, lines[1:]...)...)
}

// HTML implements View.
func (d Doc) HTML(p Page) string {
	const sectionBytes = 400 // of markup around a body
	var b strings.Builder
	if d.Lead != nil {
		b.WriteString(d.Lead.HTML(p))
	}
	if d.Title != "" {
		b.WriteString(div("margin-bottom:4px", p.title(d.Title)+htmlGap+p.Paint(Dim, Label(d.Subtitle, maxColumns))))
	}
	for i, section := range d.Sections {
		// A section may have half of what is left. A table that was asked for whole takes more, at no cost to the rest.
		page := p.inner(0, p.budget/min(len(d.Sections)-i, 2))
		if p.budget <= 0 {
			b.WriteString(Faint(more(len(d.Sections)-i, "section")).HTML(p))
			break
		}
		body := ""
		switch {
		case section.Body == nil:
		case section.Folded:
			body = page.scrolling(shortBox, section.Body.HTML)
		default:
			body = section.Body.HTML(page)
		}
		p.budget -= min(len(body), page.budget) + len(section.Title) + sectionBytes
		if section.Title == "" {
			b.WriteString(div("margin:4px 0", body))
		} else {
			b.WriteString(under(p.title(section.Title), body))
		}
	}
	return div("font-size:13px;line-height:1.5", b.String())
}
