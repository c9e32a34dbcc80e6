package render

import (
	"fmt"
	"image/color"
	"math"
	"sync"

	"github.com/charmbracelet/x/ansi"

	"github.com/tfrepl/tfrepl/internal/lists"
)

// Style is one emphasis, as a terminal spells it in SGR codes and a browser in CSS.
// The CSS either leaves the text's colour alone, or sets one that reads on light and dark themes.
type Style struct {
	sgr, css string
	bold     bool // in HTML, even where the CSS is lost
}

// The styles.
var (
	Strong = Style{"1", "", true}
	Dim    = Style{"2", "color:#888;", false}
	Accent = Style{"36", "color:#3b8bd9;", false}
	Fault  = Style{"1;31", "color:#e5405e;", true}
	normal = Style{}
	pass   = Style{"32", "color:#2e9e57;", true}
	alarm  = Style{"1;97;41", "color:#fff;background:#d6204b;padding:0 4px;border-radius:3px;", true}
	mono   = Style{css: monoCSS}
)

// FaultColor marks NaN and Inf in every picture.
var FaultColor = color.NRGBA{R: 0xd6, G: 0x20, B: 0x4b, A: 0xff}

// Paint styles text for the page, be that HTML or a terminal. For a terminal it must be safe already.
func (p Page) Paint(style Style, text string) string {
	switch {
	case text == "":
	case p.isHTML:
		return style.span(wrappable(text))
	case p.Color && style.sgr != "":
		return "\x1b[" + style.sgr + "m" + text + "\x1b[0m"
	}
	return text
}

// PaintAll is [Page.Paint] for each of some lines.
func (p Page) PaintAll(style Style, lines []string) []string {
	return lists.Map(lines, func(line string) string { return p.Paint(style, line) })
}

// Ink is the style of a terminal's text in one colour on another, as the nearest of the 256 that
// every current terminal has. A transparent one is the terminal's own.
func Ink(front, back color.NRGBA) (style Style) {
	if front.A > 0 || back.A > 0 {
		style.sgr = fmt.Sprint("38;5;", terminalColor(front))
	}
	if back.A > 0 {
		style.sgr += fmt.Sprint(";48;5;", terminalColor(back))
	}
	return style
}

// terminalPalette leaves out the first sixteen colours, which each terminal sets as it likes.
var terminalPalette = sync.OnceValue(func() (palette color.Palette) {
	for i := 16; i < 256; i++ {
		palette = append(palette, ansi.IndexedColor(i))
	}
	return palette
})

// terminalColor does not use ansi.Convert256, which takes the red of a fault for a grey.
func terminalColor(c color.NRGBA) int {
	c.A = 0xff
	return 16 + terminalPalette().Index(c)
}

// tint is the translucent colour of a strength from -1 to 1. Text in a theme's own colour
// stays readable on it.
func tint(strength float64) color.NRGBA {
	opacity := uint8(14 + 136*math.Abs(strength))
	if strength < 0 {
		return color.NRGBA{R: 0xf0, G: 0x8c, B: 0x28, A: opacity}
	}
	return color.NRGBA{R: 0x3b, G: 0x8b, B: 0xd9, A: opacity}
}

// shaded is the style of a strength. In a terminal it sets both colours, since the terminal's own are
// unknown, and leaves weak values alone, so that strong ones stand out on a light ground as on a dark one.
func shaded(strength float64) Style {
	c := tint(strength)
	style := Style{css: fmt.Sprintf("background:rgba(%d,%d,%d,%.2f);", c.R, c.G, c.B, float64(c.A)/255)}
	backgrounds := []int{153, 111, 33}
	if strength < 0 {
		backgrounds = []int{223, 215, 208}
	}
	if step := min(int(math.Abs(strength)*5)-1, len(backgrounds)); step > 0 {
		style.sgr = fmt.Sprint("38;5;16;48;5;", backgrounds[step-1])
	}
	return style
}
