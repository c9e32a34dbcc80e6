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

const titleWidth = 400

// Lines implements View.
func (d Doc) Lines(p Page) (lines []string) {
	title, subtitle := Label(d.Title, titleWidth), Label(d.Subtitle, titleWidth)
	switch {
	case title != "" && subtitle != "" && Width(title)+2+Width(subtitle) <= p.Width:
		lines = []string{p.Paint(Strong, title) + "  " + p.Paint(Dim, subtitle)}
	case title != "" && subtitle != "":
		lines = append([]string{p.Paint(Strong, title)}, Faint(subtitle).Lines(p)...)
	case title != "" || subtitle != "":
		lines = []string{p.Paint(Strong, title) + p.Paint(Dim, subtitle)}
	}
	if d.Lead != nil {
		lines = append(d.Lead.Lines(p), lines...)
	}
	for _, section := range d.Sections {
		if section.Title == "" {
			if section.Body != nil {
				lines = append(lines, section.Body.Lines(p)...)
			}
			continue
		}
		if len(lines) > 0 && p.Depth == 0 {
			lines = append(lines, "")
		}
		lines = append(lines, p.Paint(Strong, Label(section.Title, titleWidth)))
		if section.Body != nil {
			lines = append(lines, indented(section.Body.Lines(p.inner(2, p.Budget)))...)
		}
	}
	return lines
}

// HTML implements View.
func (d Doc) HTML(p Page) string {
	var b strings.Builder
	if d.Lead != nil {
		b.WriteString(d.Lead.HTML(p))
	}
	if d.Title != "" || d.Subtitle != "" {
		b.WriteString(div("margin-bottom:4px", Strong.Span(Label(d.Title, titleWidth))+htmlGap+Dim.Span(Label(d.Subtitle, titleWidth))))
	}
	for i, section := range d.Sections {
		left, toCome := p.Budget-b.Len(), len(d.Sections)-i
		if left < 0 {
			b.WriteString(Faint(ellipsis + " " + Count(toCome, "more section")).HTML(p))
			break
		}
		heading, body := Strong.Span(Label(section.Title, titleWidth)), ""
		if section.Body != nil {
			body = section.Body.HTML(p.inner(0, left/min(toCome, 2)))
		}
		if section.Folded && body != "" {
			body = scrolling(shortBox, body)
		}
		if heading == "" || body == "" {
			b.WriteString(div("margin:4px 0", heading+body))
		} else {
			b.WriteString(under(heading, body))
		}
	}
	return div("font-size:13px;line-height:1.5", b.String())
}
