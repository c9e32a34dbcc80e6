package render

import (
	"fmt"
	"html"
	"strings"

	"github.com/tfrepl/tfrepl/internal/termtext"
)

// The markup must pass two filters. An untrusted notebook loses style sheets, scripts and theme
// variables, so all CSS is inline. JupyterLab's export loses that too, and spells out any tag
// but a few, so only div, span, b, pre, table, tr and td are used, and they read well unstyled.

const (
	monoCSS  = "font-family:Menlo,Consolas,DejaVu Sans Mono,monospace;font-size:12px"
	ruleCSS  = "1px solid rgba(128,128,128,0.35)"
	tableCSS = "border-collapse:collapse;table-layout:auto;margin:2px 0;font-size:12px"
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

// htmlBar fills a share of a track that is some pixels wide.
func htmlBar(share float64, width int) string {
	return element("span", fmt.Sprintf("display:inline-block;width:%dpx;background:rgba(128,128,128,0.2)", width),
		element("span", fmt.Sprintf("display:block;height:9px;width:%.0fpx;background:#3b8bd9", share*float64(width)), ""))
}
