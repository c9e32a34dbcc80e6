package render

import (
	"fmt"
	"html"
	"regexp"
	"sync"

	"github.com/tfrepl/tfrepl/internal/termtext"
)

// The markup must pass two filters. An untrusted notebook loses style sheets, scripts and theme
// variables, so all CSS is inline. JupyterLab's export loses that too, and spells out any tag
// but a few, so only div, span, b, pre and code are used, and they read well unstyled.

// That export breaks a pre at any letter, even inside a number. But it keeps classes, and comes with
// JupyterLab's style sheet, from which these are borrowed for the one rule that each has.
const (
	nowrapClass = "jp-text-truncated"              // white-space: nowrap
	flexClass   = "jp-StatusBar-Middle"            // display: flex
	rigidClass  = "lm-CommandPalette-itemShortcut" // flex: 0 0 auto, which is as wide as its longest line
)

const (
	monoCSS  = "font-family:Menlo,Consolas,monospace;font-size:12px;"
	proseCSS = "font-family:system-ui,sans-serif;"
	ruleCSS  = "1px solid rgba(128,128,128,0.35);"
	// htmlGap parts the items of a line.
	htmlGap = " &nbsp;"

	// What is higher than these many pixels scrolls.
	tallBox, shortBox = 560, 220

	// markupPerByte is about the most that a byte of text grows to.
	markupPerByte = 8
)

// numberPattern finds a number of two or more characters in escaped text, after what precedes it.
var numberPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|[^\w#])((?:-|\d[.,]?)\d(?:[.,]?\d)*(?:e[-+]?\d+)?|\de[-+]?\d+)`)
})

func escaped(text string) string { return html.EscapeString(termtext.Escape(text)) }

// wrappable escapes text that a browser may wrap, so that it cannot do so inside a number.
// Even between words alone it would, after the minus of 1e-09.
func wrappable(text string) string {
	return numberPattern().ReplaceAllString(escaped(text), `$1<span class="`+nowrapClass+`">$2</span>`)
}

// span styles markup.
func (s Style) span(markup string) string {
	if s.bold {
		markup = "<b>" + markup + "</b>"
	}
	if s.css == "" {
		return markup
	}
	return element("span", s.css, markup)
}

func element(tag, css, content string) string {
	if css != "" {
		css = ` style="` + css + `"`
	}
	return "<" + tag + css + ">" + content + "</" + tag + ">"
}

func div(css, content string) string { return element("div", css, content) }

// scrolling puts content in a box of at most a height. Inside another it makes none, since the
// wheel would move only one of the two.
func (p Page) scrolling(height int, content func(Page) string) string {
	if p.inBox {
		return content(p)
	}
	p.inBox = true
	return div(fmt.Sprintf("overflow:auto;max-height:%dpx", height), content(p))
}

// under indents a body, if there is one, below its heading.
func under(heading, body string) string {
	if body == "" {
		return div("", heading)
	}
	return div("", heading) + div("margin:2px 0 6px 4px;padding-left:12px;border-left:"+ruleCSS, body)
}

// preformatted keeps its spaces, its even letters and its lines when the styles are gone. It then
// scrolls sideways if the page is too narrow.
func preformatted(css, content string) string {
	const markup = `<pre class="%s" style="display:block;margin:0;word-break:normal"><code class="%s" style="%s">%s</code></pre>`
	return fmt.Sprintf(markup, flexClass, rigidClass, css, content)
}
