package render

import (
	"fmt"
	"html"
	"strings"

	"github.com/tfrepl/tfrepl/internal/termtext"
)

// The markup must pass two filters. An untrusted notebook loses style sheets, scripts and theme
// variables, so all CSS is inline. JupyterLab's export loses that too, and spells out any tag
// but a few, so only div, span, b, pre and code are used, and they read well unstyled.

const (
	monoCSS  = "font-family:Menlo,Consolas,DejaVu Sans Mono,monospace;font-size:12px"
	proseCSS = "font-family:system-ui,sans-serif"
	ruleCSS  = "1px solid rgba(128,128,128,0.35)"
	// htmlGap parts the items of a line.
	htmlGap = " &nbsp;"

	// What is higher than these many pixels scrolls.
	tallBox, shortBox = 560, 150
)

// Span escapes text for HTML and styles it.
func (s Style) Span(text string) string {
	text = html.EscapeString(termtext.Escape(text))
	switch {
	case s.css == "" || text == "":
		return text
	case strings.Contains(s.css, "font-weight"):
		return element("b", s.css, text)
	}
	return element("span", s.css, text)
}

func element(tag, css, content string) string {
	return "<" + tag + ` style="` + css + `">` + content + "</" + tag + ">"
}

func div(css, content string) string { return element("div", css, content) }

func scrolling(height int, content string) string {
	return div(fmt.Sprintf("overflow:auto;max-height:%dpx", height), content)
}

// under indents a body below its heading.
func under(heading, body string) string {
	return "<div>" + heading + "</div>" + div("margin:2px 0 6px 4px;padding-left:12px;border-left:"+ruleCSS, body)
}

// htmlCell is a cell of [htmlTable].
type htmlCell struct {
	entry
	css string
}

// htmlRow is a row of [htmlTable].
type htmlRow struct {
	cells []htmlCell
	css   string
}

// htmlTable is laid out as a table by its styles, and without them by spaces. A real table
// would not do: the export spells out the tbody that every table is given.
func htmlTable(css string, rows []htmlRow) string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row.cells {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			if len(row.cells) > 1 { // a note by itself may be wider
				widths[i] = max(widths[i], Width(cell.text))
			}
		}
	}
	var b strings.Builder
	for _, row := range rows {
		b.WriteString(`<div style="display:table-row` + row.css + `">`)
		for i, cell := range row.cells {
			content, padding := cell.style.Span(cell.text), spaces(widths[i]-Width(cell.text))
			if cell.hasBar {
				content += " " + htmlBar(cell.share, 90)
			}
			if content = element("span", "display:table-cell"+cell.css, content); cell.numeric {
				b.WriteString(padding + content + "  ")
			} else {
				b.WriteString(content + padding + "  ")
			}
		}
		b.WriteString("</div>")
	}
	return preformatted("display:table;white-space:normal;margin:2px 0;"+css, b.String())
}

// preformatted keeps its spaces and its even letters when the styles are gone.
func preformatted(css, content string) string {
	return element("pre", "margin:0;word-break:normal", element("code", css, content))
}

// htmlBar fills a share of a track that is some pixels wide.
func htmlBar(share float64, width int) string {
	return element("span", fmt.Sprintf("display:inline-block;width:%dpx;background:rgba(128,128,128,0.2)", width),
		element("span", fmt.Sprintf("display:block;height:9px;width:%.0fpx;background:#3b8bd9", share*float64(width)), ""))
}
