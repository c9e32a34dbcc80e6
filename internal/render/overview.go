package render

import (
	"image/color"
	"math"
)

// Tint is the translucent colour of a strength from -1 to 1. Text in a theme's own colour
// stays readable on it.
func Tint(strength float64) color.NRGBA {
	opacity := uint8(14 + 136*math.Abs(strength))
	if strength < 0 {
		return color.NRGBA{R: 0xf0, G: 0x8c, B: 0x28, A: opacity}
	}
	return color.NRGBA{R: 0x3b, G: 0x8b, B: 0xd9, A: opacity}
}

func (v tensorView) overviewHTML(Page, excerpt) string { return "" }
