package picture

import (
	"cmp"
	"image/color"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
)

// cellCanvas is a terminal's grid of characters. Each holds eight Braille dots, or two pixels in colour.
type cellCanvas struct {
	page          render.Page
	width, height int
	glyphs        []glyph
}

// glyph is one character. A colour that is not set is the terminal's own.
type glyph struct {
	symbol      rune
	front, back color.NRGBA
}

func newCellCanvas(p render.Page, width, height int) *cellCanvas {
	return &cellCanvas{p, width, height, make([]glyph, width*height)}
}

func (c *cellCanvas) at(x, y int) *glyph { return &c.glyphs[y*c.width+x] }

// dot sets one of 2 × 4 dots in a character; y counts from the top.
func (c *cellCanvas) dot(x, y int, ink color.NRGBA) {
	const braille = '⠀' // with no dots; each is a bit of the low byte
	g := c.at(x/2, y/4)
	if g.symbol&^0xff != braille {
		g.symbol = braille
	}
	g.symbol |= [2][4]rune{{0x01, 0x02, 0x04, 0x40}, {0x08, 0x10, 0x20, 0x80}}[x%2][y%4]
	g.front = ink
}

func (c *cellCanvas) dotAt(p point, ink color.NRGBA) {
	c.dot(int(p.x*float64(2*c.width-1)+0.5), int((1-p.y)*float64(4*c.height-1)+0.5), ink)
}

// pixelRows is how many rows of pixels show.
func (c *cellCanvas) pixelRows() int {
	if c.page.Color {
		return 2 * c.height
	}
	return c.height
}

var shades = []rune(" ░▒▓█")

// pixel paints half a character, over what is there or over black. With no colours it shades the whole.
func (c *cellCanvas) pixel(x, y int, s swatch) {
	opacity := float64(s.color.A) / 255
	g := c.at(x, y/2)
	switch {
	case opacity == 0:
	case c.page.Color && y%2 == 0:
		g.symbol, g.front = '▀', mixed(g.front, s.color, opacity)
	case c.page.Color:
		g.back = mixed(g.back, s.color, opacity)
	case s.isFault() || g.symbol == '!':
		g.symbol = '!'
	default:
		g.symbol = shades[min(int(s.strength*float64(len(shades))), len(shades)-1)]
	}
}

// rows writes each run of characters in the same colours at once.
func (c *cellCanvas) rows() (rows []string) {
	for glyphs := range slices.Chunk(c.glyphs, c.width) {
		var row, run strings.Builder
		for x, g := range glyphs {
			run.WriteRune(cmp.Or(g.symbol, ' '))
			if x+1 == c.width || glyphs[x+1].front != g.front || glyphs[x+1].back != g.back {
				row.WriteString(c.page.Paint(render.Ink(g.front, g.back), run.String()))
				run.Reset()
			}
		}
		rows = append(rows, row.String())
	}
	return rows
}
