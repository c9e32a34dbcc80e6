// Package picture draws charts, images and graphs: as PNG or SVG for notebooks and files,
// with characters for a terminal, and in words for anything else.
//
// A picture is true: every mark can be read off the one axis or colour bar that it is drawn on,
// and whatever is cut, averaged or left out is counted in a note below it.
//
// A [Chart] is reduced once to a scene of marks, whose number does not depend on the data's size.
// Each mark can paint itself on a vector canvas and sketch itself on a terminal's cells.
package picture

import (
	"context"
	"fmt"
	"html"
	"image/color"
	"io"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
)

// Subject is what a [Picture] shows: a *[Chart], an *[ImageGrid], a *[Graph] or *[Curves].
type Subject interface {
	// String says what it is in a few words.
	String() string
	lines(p render.Page) []string
	// compose does the long work, and gives a drawing whose cost does not depend on the data's size.
	compose(ctx context.Context) (drawing, error)
}

// Picture is the view of a subject.
type Picture struct {
	Subject
	Quality Quality
}

// Quality is how much time a notebook's picture is worth.
type Quality int

// Each quality takes a fraction of the time of the one before.
const (
	Sharp Quality = iota // a PNG with the pixels of a fine screen
	Plain                // a PNG with those of an ordinary one
	Draft                // SVG alone, for a frame that the next will replace
)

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
	d, err := pic.compose(p.Context())
	if err != nil {
		p.Fail(err)
		return nil, 0
	}
	maxPixels := 4e6
	switch pic.Quality {
	case Draft:
		return map[string][]byte{"image/svg+xml": svgOf(d, notebookTheme)}, 0
	case Plain:
		maxPixels = 0
	}
	png, err := pngOf(p.Context(), d, notebookTheme, maxPixels)
	p.Fail(err)
	files = map[string][]byte{"image/png": png.data}
	if png.lacksLetters {
		files["image/svg+xml"] = svgOf(d, notebookTheme)
	}
	return files, png.width
}

// WritePicture writes a file of the kind that an extension names.
func (pic Picture) WritePicture(ctx context.Context, w io.Writer, extension string) error {
	const maxPixels = 24e6
	d, err := pic.compose(ctx)
	if err != nil {
		return err
	}
	switch extension {
	case ".svg":
		_, err = w.Write(svgOf(d, fileTheme))
	case ".html":
		const page = "<!DOCTYPE html>\n<meta charset=\"utf-8\">\n<title>%s</title>\n%s"
		_, err = fmt.Fprintf(w, page, html.EscapeString(pic.String()), svgOf(d, fileTheme))
	case ".png":
		var png pngFile
		png, err = pngOf(ctx, d, fileTheme, maxPixels)
		if err == nil {
			_, err = w.Write(png.data)
		}
	default:
		err = fmt.Errorf("a picture is saved as .svg, .png or .html, not as %q", extension)
	}
	return err
}
