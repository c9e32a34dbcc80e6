// Package picture draws charts, images and graphs: as PNG or SVG for notebooks and files,
// with characters for a terminal, and in words for anything else.
package picture

import (
	"context"
	"fmt"
	"image/color"
	"io"

	"gonum.org/v1/plot/vg"

	"github.com/tfrepl/tfrepl/internal/render"
)

// Subject is what a [Picture] shows: a *[Chart], an *[Album], a *[Graph] or *[Curves].
type Subject interface {
	// String says what it is in a few words.
	String() string
	lines(p render.Page) []string
	// compose does the long work, and gives a drawing whose cost does not depend on the data's size.
	compose(ctx context.Context) (drawing, error)
}

// drawing can be painted on any canvas of its size.
type drawing struct {
	size  vg.Point
	paint func(c canvas)
}

// Picture is the view of a subject.
type Picture struct {
	Subject
	// Fleeting is for a frame that the next will replace. It is sent as SVG alone, which is quick to make.
	Fleeting bool
}

// theme is the colours behind and around the data.
type theme struct {
	paper, ink color.Color
}

var (
	// A notebook may be light or dark, and an image cannot ask which.
	notebookTheme = theme{color.Transparent, rgb(0x787e87)}
	fileTheme     = theme{color.White, rgb(0x30343a)}
)

const screenDPI = 96

// Lines implements render.View.
func (pic Picture) Lines(p render.Page) []string { return pic.lines(p) }

// HTML implements render.View.
func (pic Picture) HTML(p render.Page) string { return p.ShowBelow(pic, pic.String()) }

// Files implements render.Image. PNG is the one form that untrusted notebooks and every export
// take. SVG goes with it only if this machine's fonts lack some letters, which a browser's may have.
func (pic Picture) Files(p render.Page) (files map[string][]byte, width int) {
	const mostPixels = 4e6
	d, err := pic.compose(p.Context())
	if p.Fail(err); err != nil {
		return nil, 0
	}
	if pic.Fleeting {
		return map[string][]byte{"image/svg+xml": svgOf(d, notebookTheme)}, 0
	}
	png, err := pngOf(p.Context(), d, notebookTheme, mostPixels)
	p.Fail(err)
	if files = map[string][]byte{"image/png": png.data}; png.lacksLetters {
		files["image/svg+xml"] = svgOf(d, notebookTheme)
	}
	return files, png.width
}

// WritePicture writes a file of the kind that an extension names.
func (pic Picture) WritePicture(ctx context.Context, w io.Writer, extension string) error {
	const mostPixels = 24e6
	d, err := pic.compose(ctx)
	if err != nil {
		return err
	}
	switch extension {
	case ".svg":
		_, err = w.Write(svgOf(d, fileTheme))
	case ".html":
		_, err = fmt.Fprintf(w, "<!DOCTYPE html>\n<meta charset=\"utf-8\">\n<title>%s</title>\n%s", render.Normal.Span(pic.String()), svgOf(d, fileTheme))
	case ".png":
		var png pngFile
		if png, err = pngOf(ctx, d, fileTheme, mostPixels); err == nil {
			_, err = w.Write(png.data)
		}
	default:
		err = fmt.Errorf("a picture is saved as .svg, .png or .html, not as %q", extension)
	}
	return err
}
