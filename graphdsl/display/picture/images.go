package picture

import (
	"context"
	"fmt"
	"image"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// ImageGrid is one image, or a batch side by side.
type ImageGrid struct {
	margins
	data
	batch    *tensor.Tensor // images, height, width, channels
	captions []string
	levels   stats.Range // the values of black and of white
}

const maxImages = 64

// Images takes [height, width], [height, width, channels] with 1, 3 or 4 channels, or a batch
// of either. Captions may be nil.
func Images(ctx context.Context, title string, t *tensor.Tensor, captions []string) (*ImageGrid, error) {
	shape := slices.Clone(t.Shape())
	isChannels := func(size int) bool { return size == 1 || size == 3 || size == 4 }
	if len(shape) == 2 || (len(shape) == 3 && !isChannels(shape[2])) {
		shape = append(shape, 1)
	}
	if len(shape) == 3 {
		shape = slices.Insert(shape, 0, 1)
	}
	if len(shape) != 4 || !isChannels(shape[3]) || t.Len() == 0 {
		return nil, fmt.Errorf(
			"cannot draw %s as an image: it takes [height, width], [height, width, 1, 3 or 4 channels], or a batch of those",
			t.Type(),
		)
	}
	if captions != nil && len(captions) != shape[0] {
		return nil, fmt.Errorf(
			"cannot give %s to %s",
			render.Count(len(captions), "label"),
			render.Count(shape[0], "image"),
		)
	}
	d, err := dataOf(ctx, "", t)
	if err != nil {
		return nil, err
	}
	a := &ImageGrid{
		margins:  margins{title: title},
		data:     d,
		batch:    t.Reshape(shape),
		captions: captions[:min(len(captions), maxImages)],
		levels:   d.summary.Range(),
	}
	switch s := d.summary; {
	case t.DType() == tensor.Uint8 && s.Max > 1, shape[3] > 1 && s.Min >= 0 && s.Max > 16 && s.Max <= 255:
		a.levels = stats.Range{Max: 255}
	case s.Count == 0, s.Min >= 0 && s.Max <= 1:
		a.levels = stats.Range{Max: 1}
	default:
		least, most := render.Ends(s)
		a.say("black is " + least + ", white is " + most)
	}
	a.warn(d.summary.Faults(), faultNoun, "in red")
	return a, nil
}

func (a *ImageGrid) String() string { return named("image "+a.values.Type(), a.title) }

func (a *ImageGrid) count() int { return min(a.batch.Shape()[0], maxImages) }

// fit is the size of an image, scaled so that it just fits in a box.
func (a *ImageGrid) fit(width, height float64) (w, h float64) {
	h, w = float64(a.batch.Shape()[1]), float64(a.batch.Shape()[2])
	factor := min(width/w, height/h)
	return max(w*factor, 1), max(h*factor, 1)
}

// pixels gives one image with at most some pixels each way.
func (a *ImageGrid) pixels(ctx context.Context, i, width, height int) (*image.NRGBA, error) {
	shape := a.batch.Shape()
	width, height = min(width, shape[2]), min(height, shape[1])
	means, err := stats.Shrink(ctx, a.batch.Row(i), height, width)
	img := image.NewNRGBA(image.Rect(0, 0, width, height))
	for pixel := range width * height {
		channels := [4]uint8{3: 255}
		values := means[pixel*shape[3]:][:shape[3]]
		for c := range max(len(values), 3) {
			v := values[c%len(values)]
			if !stats.IsFinite(v) {
				channels = [4]uint8{render.FaultColor.R, render.FaultColor.G, render.FaultColor.B, 255}
				break
			}
			channels[c] = uint8(255*min(max(a.levels.Fraction(v), 0), 1) + 0.5)
		}
		copy(img.Pix[4*pixel:], channels[:])
	}
	return img, err
}

// captionWidth is the least that a caption wraps at, and captionLines about how many it may take.
const captionWidth, captionLines = 14, 5

// marginsFor tells what is lost if only some images are shown, with some pixels each way.
func (a *ImageGrid) marginsFor(shown, width, height int) margins {
	m := a.margins
	m.tellOfMeans(a.batch.Shape()[1:3], height, width)
	m.remark(a.batch.Shape()[0]-shown, "more image", "left out")
	return m
}

func (a *ImageGrid) compose(ctx context.Context) (drawing, error) {
	const rowWidth, small, usual, tallest = 540, 96, 150, 360
	perRow := int(math.Ceil(math.Sqrt(float64(a.count()))))
	natural := 0.75 * float64(max(a.batch.Shape()[1], a.batch.Shape()[2]))
	if natural <= small {
		perRow = min(a.count(), 8)
	}
	side := min(max(natural, usual), float64(rowWidth/perRow-6))
	w, h := a.fit(side, min(side, tallest))
	each := vg.Point{X: vg.Length(w), Y: vg.Length(h)}
	across, down := int(math.Ceil(each.X.Dots(screenDPI))), int(math.Ceil(each.Y.Dots(screenDPI)))
	captions := wrapped(a.captions, max(smallPen.columnsIn(each.X), captionWidth), captionLines)
	tiles := make([]drawing, a.count())
	for i := range tiles {
		img, err := a.pixels(ctx, i, across, down)
		if err != nil {
			return drawing{}, err
		}
		tiles[i] = drawing{each, func(c canvas) {
			c.DrawImage(c.Rectangle, img)
			c.SetLineStyle(draw.LineStyle{Color: faded(rgb(0x808080), 0.5), Width: 0.5})
			c.Stroke(c.Path())
		}}
		if a.captions != nil {
			tiles[i] = column(2, topSide, tiles[i], smallPen.write(captions[i]...))
		}
	}
	return a.marginsFor(len(tiles), across, down).frame(tiled(tiles, perRow)), nil
}

func (a *ImageGrid) lines(p render.Page) (lines []string) {
	if !p.Terminal {
		least, most := render.Ends(a.summary)
		m := margins{a.String(), []note{{text: "min " + least + "  max " + most}}}
		m.warn(a.summary.Faults(), faultNoun, "in it")
		return m.around(p, nil)
	}
	const maxRows, gap = 3, 2
	side := min(max(float64(max(a.batch.Shape()[1], a.batch.Shape()[2])), 16), 96)
	if a.count() > 1 {
		side = min(side, 32)
	}
	w, h := a.fit(min(side, float64(p.Width-gap)), side)
	width, height := int(math.Round(w)), int(math.Round(h))
	pitch := width + gap
	if a.captions != nil {
		pitch = max(width, captionWidth) + gap
	}
	perRow := max(p.Width/pitch, 1)
	shown, captions := min(a.count(), maxRows*perRow), wrapped(a.captions, pitch-gap, captionLines)
	var row []string
	for i := range shown {
		img, err := a.pixels(p.Context(), i, width, height)
		p.Fail(err)
		tile := sketchImage(p, img, width, height)
		if a.captions != nil {
			tile = append(tile, captions[i]...)
		}
		if i > 0 && i%perRow == 0 {
			lines, row = append(append(lines, row...), ""), nil
		}
		row = render.Beside(row, i%perRow*pitch, tile...)
	}
	return a.marginsFor(shown, width, height).around(p, append(lines, row...))
}

func sketchImage(p render.Page, img *image.NRGBA, width, height int) []string {
	cells := newCellCanvas(p, width, (height+1)/2)
	for y := range height {
		for x := range width {
			ink := img.NRGBAAt(x*img.Rect.Dx()/width, y*img.Rect.Dy()/height)
			strength := lightness(ink)
			if ink == render.FaultColor {
				strength = math.NaN()
			}
			if ink.A >= 128 {
				cells.pixel(x, y, faded(ink, 1), strength)
			}
		}
	}
	return cells.rows()
}
