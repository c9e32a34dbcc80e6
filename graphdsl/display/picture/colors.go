package picture

import (
	"image/color"
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

func rgb(hex uint32) color.NRGBA {
	return color.NRGBA{R: uint8(hex >> 16), G: uint8(hex >> 8), B: uint8(hex), A: 0xff}
}

func faded(c color.NRGBA, opacity float64) color.NRGBA {
	c.A = uint8(255 * opacity)
	return c
}

// seriesColors are of middling lightness, for light and dark grounds. Red is kept for faults.
var seriesColors = [...]uint32{
	0x3b8bd9,
	0xf08c28,
	0x34a868,
	0xa56cd6,
	0x1fb5c4,
	0xc9ad1d,
	0xe07ab8,
	0xa9785c,
	0x8a929c,
	0x6674e8,
}

// look is what tells a series from the others.
type look struct {
	color  color.NRGBA
	dashes []vg.Length
	shape  draw.GlyphDrawer
}

// Each time that the colours are used again they are lighter or darker, with other dashes and shapes.
var rounds = [...]struct {
	tinge  uint32
	share  float64
	dashes []vg.Length
	shape  draw.GlyphDrawer
}{
	{0, 0, nil, draw.CircleGlyph{}},
	{0xffffff, 0.35, []vg.Length{5, 2.5}, draw.BoxGlyph{}},
	{0x000000, 0.3, []vg.Length{1.5, 2}, draw.PyramidGlyph{}},
	{0x808080, 0.55, []vg.Length{7, 2, 1.5, 2}, draw.CrossGlyph{}},
}

const distinctLooks = len(rounds) * len(seriesColors)

func seriesLook(i int) look {
	round := rounds[i%distinctLooks/len(seriesColors)]
	return look{mixed(rgb(seriesColors[i%len(seriesColors)]), rgb(round.tinge), round.share), round.dashes, round.shape}
}

func mixed(from, to color.NRGBA, share float64) color.NRGBA {
	mix := func(a, b uint8) uint8 { return uint8(float64(a) + share*(float64(b)-float64(a)) + 0.5) }
	return color.NRGBA{R: mix(from.R, to.R), G: mix(from.G, to.G), B: mix(from.B, to.B), A: 0xff}
}

// colorScale maps a range of values onto a gradient.
type colorScale struct {
	stats.Range
	gradient
}

type gradient struct {
	stops   []uint32
	opacity float64
}

var (
	rising    = gradient{[]uint32{0x2c1e5c, 0x33548f, 0x22898d, 0x4cbb6c, 0xf4e542}, 1}
	diverging = gradient{[]uint32{0xa84a08, 0xf2a24e, 0xf4f2ee, 0x6aaae4, 0x174f9c}, 1}
	// backdrop runs from the colour of a first class to that of a second.
	backdrop = gradient{[]uint32{seriesColors[0], 0xc8c8c8, seriesColors[1]}, 0.45}
	// terminalBackdrop is dark, so that single dots show on it.
	terminalBackdrop = gradient{[]uint32{0x000087, 0x121212, 0x5f0000}, 1}
)

// colorScaleOf centres the colours on zero if there is a good share of the range on each side.
func colorScaleOf(r stats.Range) colorScale {
	if reach := max(-r.Min, r.Max); min(-r.Min, r.Max) > reach/10 {
		return colorScale{stats.Range{Min: -reach, Max: reach}, diverging}
	}
	return colorScale{r, rising}
}

func (s colorScale) forTerminal() colorScale {
	if s.opacity < 1 {
		s.gradient = terminalBackdrop
	}
	return s
}

// strength places v from 0 to 1 on the scale; it is NaN unless v is finite.
func (s colorScale) strength(v float64) float64 {
	if !stats.IsFinite(v) {
		return math.NaN()
	}
	return min(max(s.Fraction(v), 0), 1)
}

func (s colorScale) color(v float64) color.NRGBA { return s.at(s.strength(v)) }

func (s colorScale) at(strength float64) color.NRGBA {
	if math.IsNaN(strength) {
		return render.FaultColor
	}
	place := strength * float64(len(s.stops)-1)
	stop := min(int(place), len(s.stops)-2)
	return faded(mixed(rgb(s.stops[stop]), rgb(s.stops[stop+1]), place-float64(stop)), s.opacity)
}

// lightness runs from 0 for black to 1 for white.
func lightness(c color.Color) float64 {
	return float64(color.GrayModel.Convert(c).(color.Gray).Y) / 255
}

// inkOn is a colour for text on a background.
func inkOn(back color.Color) color.NRGBA {
	if lightness(back) > 0.55 {
		return rgb(0x000000)
	}
	return rgb(0xffffff)
}
