package picture

import (
	"image/color"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tfrepl/tfrepl/tensor/stats"
)

func rgb(hex uint32) color.NRGBA {
	return color.NRGBA{R: uint8(hex >> 16), G: uint8(hex >> 8), B: uint8(hex), A: 0xff}
}

func faded(c color.NRGBA, opacity float64) color.NRGBA {
	c.A = uint8(255 * opacity)
	return c
}

func mixed(from, to color.NRGBA, share float64) color.NRGBA {
	mix := func(a, b uint8) uint8 { return uint8(float64(a) + share*(float64(b)-float64(a)) + 0.5) }
	return color.NRGBA{R: mix(from.R, to.R), G: mix(from.G, to.G), B: mix(from.B, to.B), A: 0xff}
}

var black, grey, white = rgb(0x000000), rgb(0x808080), rgb(0xffffff)

// These are of middling lightness, for light and dark grounds. Red is kept for faults.
const (
	blue   = 0x3b8bd9
	orange = 0xf08c28
	green  = 0x34a868
	purple = 0xa56cd6
	teal   = 0x1fb5c4
	yellow = 0xc9ad1d
	pink   = 0xe07ab8
	brown  = 0xa9785c
	slate  = 0x8a929c
	indigo = 0x6674e8
)

var seriesColors = [...]uint32{blue, orange, green, purple, teal, yellow, pink, brown, slate, indigo}

// seriesStyle is what tells a series from the others.
type seriesStyle struct {
	color  color.NRGBA
	dashes []vg.Length
	shape  draw.GlyphDrawer
}

// Each time that the colours are used again they are tinged, with other dashes and shapes.
var variants = [...]struct {
	seriesStyle
	tinge float64
}{
	{seriesStyle{black, nil, draw.CircleGlyph{}}, 0},
	{seriesStyle{white, []vg.Length{5, 2.5}, draw.BoxGlyph{}}, 0.35},
	{seriesStyle{black, []vg.Length{1.5, 2}, draw.PyramidGlyph{}}, 0.3},
	{seriesStyle{grey, []vg.Length{7, 2, 1.5, 2}, draw.CrossGlyph{}}, 0.55},
}

const distinctStyles = len(variants) * len(seriesColors)

func nthStyle(n int) seriesStyle {
	v := variants[n%distinctStyles/len(seriesColors)]
	v.color = mixed(rgb(seriesColors[n%len(seriesColors)]), v.color, v.tinge)
	return v.seriesStyle
}

// colorScale maps a range of values onto a gradient.
type colorScale struct {
	stats.Range
	stops   []uint32
	opacity float64
}

var (
	rising    = []uint32{0x2c1e5c, 0x33548f, 0x22898d, 0x4cbb6c, 0xf4e542}
	diverging = []uint32{0xa84a08, 0xf2a24e, 0xf4f2ee, 0x6aaae4, 0x174f9c}
	// backdrop runs from the colour of a first class to that of a second.
	backdrop = []uint32{blue, 0xc8c8c8, orange}
	// darkBackdrop takes its place on a terminal, where single dots must show on it.
	darkBackdrop = colorScale{interval(0, 1), []uint32{0x000087, 0x121212, 0x5f0000}, 1}
)

func (s colorScale) swatch(v float64) swatch {
	if !stats.IsFinite(v) {
		return faultSwatch
	}
	return s.at(clamped(s.Fraction(v)))
}

func (s colorScale) at(strength float64) swatch {
	place := strength * float64(len(s.stops)-1)
	stop := min(int(place), len(s.stops)-2)
	return swatch{faded(mixed(rgb(s.stops[stop]), rgb(s.stops[stop+1]), place-float64(stop)), s.opacity), strength}
}

// lightness runs from 0 for black to 1 for white.
func lightness(c color.Color) float64 {
	return float64(color.GrayModel.Convert(c).(color.Gray).Y) / 255
}

// inkOn is a colour for text on a background.
func inkOn(back color.Color) color.NRGBA {
	if lightness(back) > 0.55 {
		return black
	}
	return white
}
