package picture

import (
	"bytes"
	"context"
	"fmt"
	"html"
	"image"
	"image/color"
	"image/png"
	"math"
	"strings"

	xdraw "golang.org/x/image/draw"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/tfrepl/tfrepl/internal/abandon"
)

// paintOn paints the shapes, and gives the text that goes over them.
func (d drawing) paintOn(target vg.CanvasSizer, t theme) (written []textLabel) {
	c := canvas{draw.New(target), t.ink, &written}
	if t.paper != color.Transparent {
		c.SetColor(t.paper)
		c.Fill(c.Path())
	}
	d.paint(c)
	return written
}

// svgFixes give vgsvg's images sharp pixels and their true type.
var svgFixes = strings.NewReplacer(
	"<image ", `<image preserveAspectRatio="none" style="image-rendering:pixelated" `,
	`href="data:image/jpg`, `href="data:image/png`,
)

// svgOf gives each line of text its length, so that it keeps to its room in whatever font the viewer has.
func svgOf(d drawing, t theme) []byte {
	target := vgsvg.New(d.size.X, d.size.Y)
	written := d.paintOn(target, t)
	var shapes strings.Builder
	_, _ = target.WriteTo(&shapes) // a Builder cannot fail
	_, element, _ := strings.Cut(shapes.String(), "-->\n")
	file := []byte(svgFixes.Replace(strings.TrimSuffix(element, "</svg>\n")))
	file = append(file, `<g font-family="Arial,Liberation Sans,sans-serif" xml:space="preserve">`...)
	for _, label := range written {
		transform := fmt.Sprintf("translate(%.1f %.1f)", label.start.X, d.size.Y-label.start.Y)
		if label.turned {
			transform += " rotate(-90)"
		}
		const element = `<text transform="%s" font-size="%g" fill="#%02x%02x%02x" textLength="%.1f"` +
			` lengthAdjust="spacingAndGlyphs">%s</text>`
		ink, length := color.NRGBAModel.Convert(label.color).(color.NRGBA), label.width*label.size
		file = fmt.Appendf(file, element, transform, label.size, ink.R, ink.G, ink.B, length,
			html.EscapeString(label.text))
	}
	return append(file, "</g></svg>\n"...)
}

type pngFile struct {
	data         []byte
	width        int // on a page; the image has twice the pixels each way, unless that is too many
	lacksLetters bool
}

func pngOf(ctx context.Context, d drawing, t theme, maxPixels float64) (pngFile, error) {
	return abandon.OnCancel(ctx, func() (file pngFile, err error) {
		dpi := min(max(int(math.Sqrt(maxPixels/d.size.X.Dots(1)/d.size.Y.Dots(1))), screenDPI), 2*screenDPI)
		img, lacksLetters := rasterise(d, t, dpi)
		if lacksLetters {
			var c captions
			c.say("boxes are letters that no font here has; they show in a trusted notebook, or saved as .svg")
			d = c.aroundDrawing(d)
			img, _ = rasterise(d, t, dpi)
		}
		var encoded bytes.Buffer
		err = png.Encode(&encoded, img)
		return pngFile{encoded.Bytes(), int(math.Round(d.size.X.Dots(screenDPI))), lacksLetters}, err
	})
}

func rasterise(d drawing, t theme, dpi int) (img image.Image, lacksLetters bool) {
	target := vgimg.NewWith(vgimg.UseWH(d.size.X, d.size.Y), vgimg.UseDPI(dpi),
		vgimg.UseBackgroundColor(color.Transparent))
	written := d.paintOn(sharpCanvas{target}, t)
	for _, label := range written {
		target.SetColor(label.color)
		target.Fill(label.outline(label.place))
		lacksLetters = lacksLetters || label.lacksLetters
	}
	return target.Image(), lacksLetters
}

// sharpCanvas enlarges images without the blur that would hide where a cell ends.
type sharpCanvas struct {
	*vgimg.Canvas
}

func (c sharpCanvas) DrawImage(where vg.Rectangle, img image.Image) {
	dots := func(length vg.Length) int { return int(length.Dots(c.DPI()) + 0.5) }
	height := c.Image().Bounds().Dy()
	target := image.Rect(dots(where.Min.X), height-dots(where.Max.Y), dots(where.Max.X), height-dots(where.Min.Y))
	scaler := xdraw.NearestNeighbor
	if target.Dx() < img.Bounds().Dx() {
		scaler = xdraw.ApproxBiLinear
	}
	scaler.Scale(c.Image(), target, img, img.Bounds(), xdraw.Over, nil)
}
