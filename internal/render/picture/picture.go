// Package picture draws charts, images and graphs: with gonum/plot for notebooks and files,
// with characters for a terminal, and in words for anything else.
package picture

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"strings"

	xdraw "golang.org/x/image/draw"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/tfrepl/tfrepl/internal/abandon"
	"github.com/tfrepl/tfrepl/internal/render"
)

// Subject is what a [Picture] shows: a *[Chart], an *[Album] or a *[Graph].
type Subject interface {
	// String says what it is in a few words.
	String() string
	lines(p render.Page) []string
	// compose does the long work, once, and gives a drawing whose size does not depend on the data's.
	compose(ctx context.Context) (drawing, error)
}

// drawing can be painted on any canvas of its size.
type drawing interface {
	size() vg.Point
	paint(c draw.Canvas, ink color.Color)
}

// Picture is the view of a subject.
type Picture struct {
	Subject
}

// theme is the colours behind and around the data.
type theme struct {
	paper, ink color.Color
}

var (
	// A notebook may be light or dark, and an embedded image cannot ask which.
	notebookTheme = theme{color.Transparent, rgb(0x7d838c)}
	fileTheme     = theme{color.White, rgb(0x30343a)}
)

const screenDPI = 96

// Lines implements render.View.
func (pic Picture) Lines(p render.Page) []string { return pic.lines(p) }

// HTML implements render.View.
func (pic Picture) HTML(p render.Page) string { return p.ShowBelow(pic, pic.String()) }

// Files implements render.Image.
func (pic Picture) Files(p render.Page) (files map[string][]byte, width int) {
	var encoded bytes.Buffer
	d, err := pic.compose(p.Context())
	if err == nil {
		err = writePNG(p.Context(), &encoded, d, notebookTheme, 2*screenDPI)
		width = int(d.size().X.Dots(screenDPI))
	}
	p.Fail(err)
	return map[string][]byte{"image/png": encoded.Bytes()}, width
}

// WritePicture writes a file of the kind that an extension names.
func (pic Picture) WritePicture(ctx context.Context, w io.Writer, extension string) error {
	d, err := pic.compose(ctx)
	if err != nil {
		return err
	}
	switch extension {
	case ".svg":
		_, err = w.Write(svg(d, fileTheme))
	case ".html":
		_, err = fmt.Fprintf(w, "<!DOCTYPE html>\n<meta charset=\"utf-8\">\n<title>%s</title>\n%s\n",
			render.Normal.Span(pic.String()), svg(d, fileTheme))
	case ".png":
		err = writePNG(ctx, w, d, fileTheme, 2*screenDPI)
	default:
		err = fmt.Errorf("a picture is saved as .svg, .png or .html, not as %q", extension)
	}
	return err
}

// svgMends give vgsvg's output fonts that every browser has, and sharp pixels of the right type.
var svgMends = strings.NewReplacer(
	"font-family:Liberation Sans;", "font-family:Arial,Liberation Sans,sans-serif;",
	"<image ", `<image preserveAspectRatio="none" style="image-rendering:pixelated" `,
	`href="data:image/jpg`, `href="data:image/png`,
)

func svg(d drawing, t theme) []byte {
	canvas := vgsvg.New(d.size().X, d.size().Y)
	c := draw.New(canvas)
	if t.paper != color.Transparent {
		c.SetColor(t.paper)
		c.Fill(c.Path())
	}
	d.paint(c, t.ink)
	var written strings.Builder
	_, _ = canvas.WriteTo(&written) // a Builder cannot fail
	return []byte(svgMends.Replace(written.String()))
}

func writePNG(ctx context.Context, w io.Writer, d drawing, t theme, dpi int) error {
	const mostPixels = 24e6
	for dpi > 2 && d.size().X.Dots(float64(dpi))*d.size().Y.Dots(float64(dpi)) > mostPixels {
		dpi = dpi * 3 / 4
	}
	encoded, err := abandon.OnCancel(ctx, func() ([]byte, error) {
		canvas := vgimg.NewWith(vgimg.UseWH(d.size().X, d.size().Y), vgimg.UseDPI(dpi), vgimg.UseBackgroundColor(t.paper))
		d.paint(draw.New(sharpCanvas{canvas}), t.ink)
		var encoded bytes.Buffer
		err := png.Encode(&encoded, canvas.Image())
		return encoded.Bytes(), err
	})
	if err == nil {
		_, err = w.Write(encoded)
	}
	return err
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

// lettering is centred text of a size in points.
func lettering(size vg.Length, ink color.Color) text.Style {
	return text.Style{
		Color: ink, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size},
		XAlign: text.XCenter, YAlign: text.YCenter, Handler: plot.DefaultTextHandler,
	}
}

// caption makes a user's text one line that is safe for a terminal and for XML.
func caption(words string, width int) string {
	return strings.NewReplacer("\ufffe", "\ufffd", "\uffff", "\ufffd").Replace(render.Label(words, width))
}

const (
	titleWidth  = 70
	titleHeight = 20
	noteHeight  = 13
)

// note is a remark under a picture.
type note struct {
	text    string
	isFault bool
}

// margins are the title above a drawing and the notes below it.
type margins struct {
	title string
	notes []note
}

func (m margins) height() vg.Length {
	height := vg.Length(len(m.notes)) * noteHeight
	if m.title != "" {
		height += titleHeight
	}
	return height
}

// paintAround gives the part of the canvas that is left.
func (m margins) paintAround(c draw.Canvas, ink color.Color) draw.Canvas {
	if m.title != "" {
		c.FillText(lettering(12, ink), vg.Point{X: c.Center().X, Y: c.Max.Y - titleHeight/2 + 2}, caption(m.title, titleWidth))
		c.Max.Y -= titleHeight
	}
	for _, n := range m.notes {
		style := lettering(8.5, ink)
		if n.isFault {
			style.Color = rgb(0xe5405e)
		}
		c.FillText(style, vg.Point{X: c.Center().X, Y: c.Min.Y + noteHeight/2}, n.text)
		c.Min.Y += noteHeight
	}
	return c
}

// around puts the title and the notes around the lines of a terminal's picture.
func (m margins) around(p render.Page, body []string) (lines []string) {
	if m.title != "" {
		lines = append(lines, p.Paint(render.Strong, caption(m.title, p.Width)))
	}
	lines = append(lines, body...)
	for _, n := range m.notes {
		if n.isFault {
			lines = append(lines, render.Bad(n.text).Lines(p)...)
		} else {
			lines = append(lines, render.Faint(n.text).Lines(p)...)
		}
	}
	return lines
}

func faultNote(count int, fate string) []note {
	if count == 0 {
		return nil
	}
	return []note{{render.Count(count, "NaN or Inf value") + " " + fate, true}}
}
