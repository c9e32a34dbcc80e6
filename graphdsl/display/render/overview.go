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

	"github.com/tfrepl/tfrepl/tensor/stats"
)

const (
	overviewSide  = 72     // cells
	overviewBytes = 16_000 // at most
)

// overviewHTML is a thumbnail of a whole matrix, which shows what the grid's edges cannot:
// structure, and where the faults lie.
func (v tensorView) overviewHTML(p Page) string {
	const steps, longestSide, shortestSide = 15, 216, 36
	if !stats.Applies(v.t.DType()) {
		return ""
	}
	s, palette := p.summary(v.t), color.Palette{FaultColor}
	if !(s.Min < s.Max) && s.Faults() == 0 {
		return ""
	}
	for step := -steps; step <= steps; step++ {
		c := tint(float64(step) / steps)
		c.A += c.A / 3 * 2 // no text lies on it
		palette = append(palette, c)
	}
	all := extentOf(v.t)
	rows, columns := min(all.rows, overviewSide), min(all.columns, overviewSide)
	width := min(max(longestSide*all.columns/all.rows, shortestSide), longestSide)
	height := min(max(longestSide*all.rows/all.columns, shortestSide), longestSide)
	thumbnail := image.NewPaletted(image.Rect(0, 0, width, height), palette)
	for i := range thumbnail.Pix {
		row, column := i/width*rows/height, i%width*columns/width
		offset := stats.Start(row, rows, all.rows)*all.columns + stats.Start(column, columns, all.columns)
		if value := v.t.Float(offset); stats.IsFinite(value) {
			thumbnail.Pix[i] = uint8(1 + steps + math.Round(steps*strength(value, s)))
		}
	}
	for i, isFaulty := range s.FaultyBlocks(v.t, rows, columns) {
		if row, column := i/columns, i%columns; isFaulty {
			const halo = 2
			block := image.Rect(column*width/columns, row*height/rows, (column+1)*width/columns, (row+1)*height/rows)
			draw.Draw(thumbnail, block.Inset(-halo), image.NewUniform(FaultColor), image.Point{}, draw.Src)
		}
	}
	var encoded bytes.Buffer
	p.Fail(png.Encode(&encoded, thumbnail))
	// As a background it leaves no trace in an export, which would spell out an img.
	const markup = `<div title="the whole matrix" style="%smargin-top:18px;width:%dpx;height:%dpx;` +
		`background-image:url('data:image/png;base64,%s')"></div>`
	return fmt.Sprintf(markup, besideCSS, width, height, base64.StdEncoding.EncodeToString(encoded.Bytes()))
}
