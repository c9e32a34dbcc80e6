package picture

import (
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// pointsMark holds any number of points: as dots while they are few, and then as a grid of pixels.
// Where points overlap, each is as likely as any other to be on top. So a crowd shows its classes
// in their true shares, whatever their order in the data, and in the legend's own colours.
type pointsMark struct {
	dots     []dot
	pixels   []pixel // nil while there are dots
	outlined bool    // to stand out on what lies behind
	random   rand.PCG
}

type dot struct {
	point
	seriesStyle
}

type pixel struct {
	color color.NRGBA
	hits  uint32
}

const maxDots, pixelsAcross, pixelsDown = 2000, 280, 160

func (m *pointsMark) add(d dot) {
	if m.pixels == nil && len(m.dots) < maxDots {
		m.dots = slices.Insert(m.dots, m.pick(len(m.dots)+1), d)
		return
	}
	m.hit(int(d.x*(pixelsAcross-1)+0.5), int((1-d.y)*(pixelsDown-1)+0.5), d.color)
}

// pick gives a number below n. The sequence is fixed, so that the same data gives the same picture.
func (m *pointsMark) pick(n int) int { return int(m.random.Uint64() % uint64(n)) }

// hit puts a point in a pixel, counting from the top left. The first turns all dots into pixels.
func (m *pointsMark) hit(x, y int, ink color.NRGBA) {
	if m.pixels == nil {
		m.pixels = make([]pixel, pixelsAcross*pixelsDown)
		for _, d := range m.dots {
			m.add(d)
		}
		m.dots = nil
	}
	p := &m.pixels[y*pixelsAcross+x]
	p.hits++
	if p.color != ink && m.pick(int(p.hits)) == 0 {
		p.color = ink
	}
}

func (m *pointsMark) paint(c canvas) {
	if m.pixels != nil {
		c.DrawImage(c.Rectangle, m.density())
	}
	radius := vg.Length(2.6)
	if len(m.dots) > 500 {
		radius = 1.7
	}
	for _, d := range m.dots {
		if m.outlined {
			c.mark(d.point, white, radius+0.7, d.shape)
		}
		c.mark(d.point, faded(d.color, 0.9), radius, d.shape)
	}
}

// mark draws a shape at a place, whole even if that is on the edge.
func (c canvas) mark(at point, ink color.Color, radius vg.Length, shape draw.GlyphDrawer) {
	c.DrawGlyphNoClip(draw.GlyphStyle{Color: ink, Radius: radius, Shape: shape}, at.on(c))
}

// density makes a pixel stronger the more points share it.
func (m *pointsMark) density() image.Image {
	const faintest = 0.4
	var most uint32
	for _, p := range m.pixels {
		most = max(most, p.hits)
	}
	img := image.NewNRGBA(image.Rect(0, 0, pixelsAcross, pixelsDown))
	for i, p := range m.pixels {
		if p.hits > 0 {
			strength := math.Log1p(float64(p.hits)) / math.Log1p(float64(most))
			img.SetNRGBA(i%pixelsAcross, i/pixelsAcross, faded(p.color, faintest+(1-faintest)*strength*strength))
		}
	}
	return img
}

func (m *pointsMark) sketch(cells *cellCanvas) {
	for _, d := range m.dots {
		cells.dotAt(d.point, d.color)
	}
	for i, p := range m.pixels {
		if x, y := i%pixelsAcross, i/pixelsAcross; p.hits > 0 {
			cells.dotAt(point{float64(x) / (pixelsAcross - 1), 1 - float64(y)/(pixelsDown-1)}, p.color)
		}
	}
}
