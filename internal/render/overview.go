package render

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math"

	"github.com/tfrepl/tfrepl/internal/stats"
)

// FaultColor marks NaN and Inf in every picture.
var FaultColor = color.NRGBA{R: 0xd6, G: 0x20, B: 0x4b, A: 0xff}

// tint is the translucent colour of a strength from -1 to 1. Text in a theme's own colour
// stays readable on it.
func tint(strength float64) color.NRGBA {
	opacity := uint8(14 + 136*math.Abs(strength))
	if strength < 0 {
		return color.NRGBA{R: 0xf0, G: 0x8c, B: 0x28, A: opacity}
	}
	return color.NRGBA{R: 0x3b, G: 0x8b, B: 0xd9, A: opacity}
}

const (
	overviewSide  = 72     // cells
	overviewBytes = 16_000 // at most
)

// overviewHTML is a thumbnail of a whole matrix, which shows what the grid's edges cannot:
// structure, and where the faults lie.
func (v tensorView) overviewHTML(p Page) string {
	const steps, longestSide, shortestSide = 15, 216, 36
	palette := color.Palette{FaultColor}
	for step := -steps; step <= steps; step++ {
		c := tint(float64(step) / steps)
		c.A += c.A / 3 * 2 // no text lies on it
		palette = append(palette, c)
	}
	all := extentOf(v.t)
	rows, columns := min(all.rows, overviewSide), min(all.columns, overviewSide)
	width := min(max(longestSide*all.columns/all.rows, shortestSide), longestSide)
	height := min(max(longestSide*all.rows/all.columns, shortestSide), longestSide)
	thumbnail, shade := image.NewPaletted(image.Rect(0, 0, width, height), palette), v.shade(p)
	for i := range thumbnail.Pix {
		row, column := i/width*rows/height, i%width*columns/width
		offset := stats.Start(row, rows, all.rows)*all.columns + stats.Start(column, columns, all.columns)
		if strength := shade(offset); stats.IsFinite(strength) {
			thumbnail.Pix[i] = uint8(1 + steps + math.Round(steps*strength))
		}
	}
	for i, isFaulty := range p.summary(v.t).FaultyBlocks(v.t, rows, columns) {
		if row, column := i/columns, i%columns; isFaulty {
			const halo = 2
			block := image.Rect(column*width/columns, row*height/rows, (column+1)*width/columns, (row+1)*height/rows)
			draw.Draw(thumbnail, block.Inset(-halo), image.NewUniform(FaultColor), image.Point{}, draw.Src)
		}
	}
	var encoded bytes.Buffer
	p.Fail(png.Encode(&encoded, thumbnail))
	// As a background it leaves no trace in an export, which would spell out an img.
	return fmt.Sprintf(`<div title="the whole matrix" style="margin-top:18px;width:%dpx;height:%dpx;background-image:url('data:image/png;base64,%s')"></div>`,
		width, height, base64.StdEncoding.EncodeToString(encoded.Bytes()))
}
