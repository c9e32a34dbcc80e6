package picture

import (
	"context"
	"errors"
	"fmt"
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// ImageGrid is one image, or a batch side by side. One image can also be a layer of a chart.
type ImageGrid struct {
	captions
	data
	batch  *tensor.Tensor // images, height, width, channels
	labels []string
	levels stats.Range // the values of black and of white
}

const maxImages = 64

// IsColorAxis reports whether an axis of a size can hold grey, RGB or RGBA.
func IsColorAxis(size int) bool { return size == 1 || size == 3 || size == 4 }

// Images takes [height, width], [height, width, channels] with 1, 3 or 4 channels, or a batch
// of either. Labels may be nil.
func Images(ctx context.Context, title string, t *tensor.Tensor, labels []string) (*ImageGrid, error) {
	shape := slices.Clone(t.Shape())
	if len(shape) == 2 || (len(shape) == 3 && !IsColorAxis(shape[2])) {
		shape = append(shape, 1)
	}
	if len(shape) == 3 {
		shape = slices.Insert(shape, 0, 1)
	}
	if len(shape) != 4 || !IsColorAxis(shape[3]) || t.Len() == 0 {
		const takes = "[height, width], [height, width, 1, 3 or 4 channels], or a batch with any number of channels"
		return nil, fmt.Errorf("cannot draw %s as an image: it takes %s", t.Type(), takes)
	}
	d, err := dataOf(ctx, "", t)
	err = errors.Join(err, checkNames(labels, "label", shape[0], "image"))
	if err != nil {
		return nil, err
	}
	g := &ImageGrid{data: d, batch: t.Reshape(shape), labels: labels[:min(len(labels), maxImages)]}
	g.title = title
	g.chooseLevels()
	g.warn(d.summary.Faults(), faultNoun, "in red")
	return g, nil
}

// chooseLevels says what black and white stand for, unless that is what images usually have.
func (g *ImageGrid) chooseLevels() {
	s := g.summary
	isColor := g.batch.Shape()[3] > 1
	switch {
	case s.Count == 0, s.Min >= 0 && s.Max <= 1:
		g.levels = interval(0, 1)
		return
	case g.values.DType() == tensor.Uint8:
		g.levels = interval(0, 255)
		return
	case isColor && s.Min >= 0 && s.Max > 16 && s.Max <= 255:
		s = stats.Summary{Max: 255}
	case s.Min == s.Max:
		s = stats.Summary{Min: min(s.Min, 0), Max: max(s.Max, 0)}
	}
	g.levels = s.Range()
	least, most := render.Ends(s)
	g.say("black is " + least + ", white is " + most)
}

func (g *ImageGrid) String() string { return named("image "+g.values.Type(), g.title) }

func (g *ImageGrid) count() int { return min(g.batch.Shape()[0], maxImages) }

// size is the height and the width of each image.
func (g *ImageGrid) size() tensor.Shape { return g.batch.Shape()[1:3] }

// fit is the size of an image, scaled so that it just fits in a box.
func (g *ImageGrid) fit(width, height float64) (w, h float64) {
	h, w = float64(g.size()[0]), float64(g.size()[1])
	factor := min(width/w, height/h)
	return max(w*factor, 1), max(h*factor, 1)
}

// raster gives one image with at most some pixels each way. It is unfinished if ctx ends.
func (g *ImageGrid) raster(ctx context.Context, i, width, height int) *raster {
	m := &raster{rows: min(height, g.size()[0]), columns: min(width, g.size()[1]), from: point{0, 1}, to: point{1, 0}}
	means, _ := stats.Shrink(ctx, g.batch.Row(i), m.rows, m.columns)
	m.cells = make([]swatch, 0, m.rows*m.columns)
	for channels := range slices.Chunk(means, g.batch.Shape()[3]) {
		m.cells = append(m.cells, g.swatch(channels))
	}
	return m
}

func (g *ImageGrid) swatch(channels []float64) swatch {
	rgba := [4]uint8{3: 255}
	for c := range max(len(channels), 3) {
		v := channels[c%len(channels)]
		if !stats.IsFinite(v) {
			return faultSwatch
		}
		rgba[c] = uint8(255*clamped(g.levels.Fraction(v)) + 0.5)
	}
	ink := color.NRGBA{rgba[0], rgba[1], rgba[2], rgba[3]}
	return swatch{ink, lightness(ink)}
}

// Chart puts the image on axes of its pixels, so that other charts can lie over it.
func (g *ImageGrid) Chart() (*Chart, error) {
	if images := g.batch.Shape()[0]; images > 1 {
		return nil, fmt.Errorf("a chart can lie over one image, not over %d", images)
	}
	return newChart("image", Frame{Title: g.title, X: Axis{Label: strings.Join(g.labels, "")}}, g)
}

func (g *ImageGrid) bounds(context.Context, *scene) (x, y bounds) {
	return matrixBounds(g.size())
}

func (g *ImageGrid) addTo(ctx context.Context, s *scene) {
	width, height := g.fit(maxRasterColumns, maxRasterRows)
	m := g.raster(ctx, 0, int(width), int(height))
	x, y := matrixBounds(g.size())
	s.notes = append(s.notes, g.notes...)
	s.addRaster(m, g.size(), x, y)
}

// A label wraps at labelWidth or more, into about labelLines.
const labelWidth, labelLines = 14, 5

// captionsFor tells what is lost if only some images are shown, with some pixels each way.
func (g *ImageGrid) captionsFor(shown, width, height int) captions {
	c := g.captions
	c.noteMeans(g.size(), height, width)
	c.remark(g.batch.Shape()[0]-shown, "more image", "left out")
	return c
}

func (g *ImageGrid) compose(ctx context.Context) (drawing, error) {
	const rowWidth, small, usual, tallest = 540, 96, 150, 360
	perRow := int(math.Ceil(math.Sqrt(float64(g.count()))))
	natural := 0.75 * float64(slices.Max(g.size())) // points, at one pixel of the screen for each
	if natural <= small {
		perRow = min(g.count(), 8)
	}
	side := min(max(natural, usual), float64(rowWidth/perRow-6))
	w, h := g.fit(side, min(side, tallest))
	each := pt(vg.Length(w), vg.Length(h))
	across, down := int(math.Ceil(each.X.Dots(screenDPI))), int(math.Ceil(each.Y.Dots(screenDPI)))
	labels := wrapped(g.labels, max(smallPen.columnsIn(each.X), labelWidth), labelLines)
	tiles := make([]drawing, g.count())
	for i := range tiles {
		m := g.raster(ctx, i, across, down)
		tiles[i] = drawing{each, func(c canvas) {
			m.paint(c)
			c.SetLineStyle(draw.LineStyle{Color: faded(grey, 0.5), Width: 0.5})
			c.Stroke(c.Path())
		}}
		if g.labels != nil {
			tiles[i] = column(2, topSide, tiles[i], smallPen.write(labels[i]...))
		}
	}
	return g.captionsFor(len(tiles), across, down).aroundDrawing(tiled(tiles, perRow)), ctx.Err()
}

func (g *ImageGrid) lines(p render.Page) (lines []string) {
	if !p.Terminal {
		return describe(g.String(), g).Lines(p)
	}
	const maxRows, gap = 3, 2
	side := min(max(slices.Max(g.size()), 16), 96)
	if g.count() > 1 {
		side = min(side, 32)
	}
	w, h := g.fit(float64(min(side, p.Width-gap)), float64(side))
	width, height := int(math.Round(w)), int(math.Round(h))
	pitch := width + gap
	if g.labels != nil {
		pitch = max(width, labelWidth) + gap
	}
	perRow := max(p.Width/pitch, 1)
	shown := min(g.count(), maxRows*perRow)
	labels := wrapped(g.labels, pitch-gap, labelLines)
	var row []string
	for i := range shown {
		cells := newCellCanvas(p, width, (height+1)/2)
		g.raster(p.Context(), i, width, height).sample(width, height, cells.pixel)
		tile := cells.rows()
		if g.labels != nil {
			tile = append(tile, labels[i]...)
		}
		if i > 0 && i%perRow == 0 {
			lines = append(append(lines, row...), "")
			row = nil
		}
		row = render.Beside(row, i%perRow*pitch, tile...)
	}
	return g.captionsFor(shown, width, height).aroundLines(p, append(lines, row...))
}
