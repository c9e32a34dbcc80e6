package render

import (
	"fmt"
	"html"

	"github.com/tfrepl/tfrepl/internal/termtext"
)

// The markup must pass two filters. An untrusted notebook loses style sheets, scripts and theme
// variables, so all CSS is inline. JupyterLab's export loses that too, and spells out any tag
// but a few, so only div, span, b, pre and code are used, and they read well unstyled.

const (
	monoCSS  = "font-family:Menlo,Consolas,monospace;font-size:12px;"
	proseCSS = "font-family:system-ui,sans-serif;"
	ruleCSS  = "1px solid rgba(128,128,128,0.35);"
	// htmlGap parts the items of a line.
	htmlGap = " &nbsp;"

	// What is higher than these many pixels scrolls.
	tallBox, shortBox = 560, 150

	maxBytesPerEscape = 5
)

// span escapes text for HTML and styles it.
func (s Style) span(text string) string {
	if text = html.EscapeString(termtext.Escape(text)); s.bold {
		text = "<b>" + text + "</b>"
	}
	if s.css == "" {
		return text
	}
	return element("span", s.css, text)
}

func element(tag, css, content string) string {
	if css != "" {
		css = ` style="` + css + `"`
	}
	return "<" + tag + css + ">" + content + "</" + tag + ">"
}

func div(css, content string) string { return element("div", css, content) }

func scrolling(height int, content string) string {
	return div(fmt.Sprintf("overflow:auto;max-height:%dpx", height), content)
}

// under indents a body, if there is one, below its heading.
func under(heading, body string) string {
	if body == "" {
		return div("", heading)
	}
	return div("", heading) + div("margin:2px 0 6px 4px;padding-left:12px;border-left:"+ruleCSS, body)
}

// preformatted keeps its spaces and its even letters when the styles are gone.
func preformatted(css, content string) string {
	return element("pre", "margin:0;word-break:normal", element("code", css, content))
}
