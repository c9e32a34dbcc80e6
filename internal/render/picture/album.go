package picture

import (
	"context"
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/internal/stats"
	"github.com/tfrepl/tfrepl/tensor"
)

// Album is one image, or a batch side by side.
type Album struct {
	margins
	data
	batch    *tensor.Tensor // images, height, width, channels
	captions []string
	levels   stats.Range // the values of black and of white
	images   []*image.NRGBA
}

const mostImages = 64

// Images takes [height, width], [height, width, channels] with 1, 3 or 4 channels, or a batch
// of either. Captions may be nil.
func Images(ctx context.Context, title string, t *tensor.Tensor, captions []string) (*Album, error) {
	shape := slices.Clone(t.Shape())
	isChannels := func(size int) bool { return size == 1 || size == 3 || size == 4 }
	if len(shape) == 2 || (len(shape) == 3 && !isChannels(shape[2])) {
		shape = append(shape, 1)
	}
	if len(shape) == 3 {
		shape = slices.Insert(shape, 0, 1)
	}
	if len(shape) != 4 || !isChannels(shape[3]) || t.Len() == 0 {
		return nil, fmt.Errorf("cannot draw %s as an image: it takes [height, width], [height, width, 1, 3 or 4 channels], or a batch of those", t.Type())
	}
	if captions != nil && len(captions) != shape[0] {
		return nil, fmt.Errorf("cannot give %s to %s", render.Count(len(captions), "label"), render.Count(shape[0], "image"))
	}
	d, err := dataOf(ctx, "", t)
	if err != nil {
		return nil, err
	}
	a := &Album{margins: margins{title: title}, data: d, batch: t.Reshape(shape), captions: captions, levels: d.summary.Range()}
	switch s := d.summary; {
	case t.DType() == tensor.Uint8 && s.Max > 1, shape[3] > 1 && s.Min >= 0 && s.Max > 16 && s.Max <= 255:
		a.levels = stats.Range{Max: 255}
	case s.Count == 0, s.Min >= 0 && s.Max <= 1:
		a.levels = stats.Range{Max: 1}
	default:
		a.notes = append(a.notes, note{text: "black is " + render.Number(s.Min) + ", white is " + render.Number(s.Max)})
	}
	if shape[0] > mostImages {
		a.notes = append(a.notes, note{text: fmt.Sprintf("the first %d of %s", mostImages, render.Count(shape[0], "image"))})
	}
	a.notes = append(a.notes, faultNote(d.summary.Faults(), "in red")...)
	return a, nil
}

func (a *Album) String() string { return named("image "+a.values.Type(), a.title) }

func (a *Album) count() int { return min(a.batch.Shape()[0], mostImages) }

// fit is the size of an image, scaled so that it just fits in a box.
func (a *Album) fit(width, height float64) (w, h float64) {
	h, w = float64(a.batch.Shape()[1]), float64(a.batch.Shape()[2])
	factor := min(width/w, height/h)
	return max(w*factor, 1), max(h*factor, 1)
}

// pixels gives one image with at most some pixels each way.
func (a *Album) pixels(ctx context.Context, i, width, height int) (*image.NRGBA, error) {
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

// grid gives the size of each image in points, and how many go in a row.
func (a *Album) grid() (each vg.Point, perRow int) {
	const rowWidth, smallest, largest, tallest = 540, 48, 150, 360
	perRow = min(a.count(), max(int(math.Ceil(math.Sqrt(float64(a.count())))), 8))
	natural := 0.75 * float64(max(a.batch.Shape()[1], a.batch.Shape()[2]))
	if natural > 2*smallest {
		perRow = int(math.Ceil(math.Sqrt(float64(a.count()))))
	}
	side := min(max(natural, largest), float64(rowWidth/perRow-imageGap))
	w, h := a.fit(side, min(side, tallest))
	return vg.Point{X: vg.Length(w), Y: vg.Length(h)}, perRow
}

const imageGap = 6

func (a *Album) compose(ctx context.Context) (drawing, error) {
	each, _ := a.grid()
	for i := len(a.images); i < a.count(); i++ {
		img, err := a.pixels(ctx, i, int(math.Ceil(each.X.Dots(screenDPI))), int(math.Ceil(each.Y.Dots(screenDPI))))
		if err != nil {
			return nil, err
		}
		a.images = append(a.images, img)
	}
	return a, nil
}

// pitch is the distance from one image to the next.
func (a *Album) pitch() vg.Point {
	each, _ := a.grid()
	if a.captions != nil {
		each.X, each.Y = max(each.X, 40), each.Y+noteHeight
	}
	return each.Add(vg.Point{X: imageGap, Y: imageGap})
}

func (a *Album) size() vg.Point {
	_, perRow := a.grid()
	width := max(a.pitch().X*vg.Length(perRow), lettering(12, nil).Width(caption(a.title, titleWidth))+imageGap)
	for _, n := range a.notes {
		width = max(width, lettering(textSize, nil).Width(n.text))
	}
	return vg.Point{X: width, Y: a.pitch().Y*vg.Length((a.count()-1)/perRow+1) + a.height()}
}

func (a *Album) paint(c draw.Canvas, ink color.Color) {
	c = a.paintAround(c, ink)
	each, perRow := a.grid()
	pitch := a.pitch()
	for i, img := range a.images {
		middle := c.Center().X + pitch.X*(vg.Length(i%perRow)-vg.Length(perRow-1)/2)
		corner := vg.Point{X: middle - each.X/2, Y: c.Max.Y - pitch.Y*vg.Length(i/perRow) - each.Y - imageGap/2}
		where := vg.Rectangle{Min: corner, Max: corner.Add(each)}
		c.DrawImage(where, img)
		c.SetLineStyle(draw.LineStyle{Color: faded(rgb(0x808080), 0.5), Width: 0.5})
		c.Stroke(where.Path())
		if a.captions != nil {
			c.FillText(lettering(textSize-1, ink), vg.Point{X: middle, Y: corner.Y - noteHeight/2}, caption(a.captions[i], int(pitch.X/4.4)))
		}
	}
}

func (a *Album) lines(p render.Page) []string {
	if !p.Terminal {
		s := a.summary
		return margins{a.String(), append([]note{{text: "min " + render.Number(s.Min) + "  max " + render.Number(s.Max)}}, faultNote(s.Faults(), "in it")...)}.around(p, nil)
	}
	const mostRows, gap = 3, 2
	side := min(max(float64(max(a.batch.Shape()[1], a.batch.Shape()[2])), 16), 96)
	if a.count() > 1 {
		side = min(side, 32)
	}
	w, h := a.fit(min(side, float64(p.Width)), min(side, 56))
	width, height := int(w), int(h)
	perRow := (p.Width + gap) / (max(width, 4) + gap)
	shown := min(a.count(), mostRows*perRow)
	var lines []string
	for first := 0; first < shown; first += perRow {
		count := min(perRow, shown-first)
		pitch := max(width, 4) + gap
		canvas, captions := newCellCanvas(p, count*pitch-gap, (height+1)/2), ""
		for i := range count {
			img, err := a.pixels(p.Context(), first+i, width, height)
			p.Fail(err)
			sketchImage(canvas, img, image.Rect(i*pitch, 0, i*pitch+width, height))
			if a.captions != nil {
				captions += spaces(i*pitch-render.Width(captions)) + caption(a.captions[first+i], pitch-gap)
			}
		}
		for y := range canvas.height {
			lines = append(lines, strings.TrimRight(canvas.row(y), " "))
		}
		if captions != "" || first+perRow < shown {
			lines = append(lines, captions)
		}
	}
	if shown < a.count() {
		lines = append(lines, p.Paint(render.Dim, "... "+render.Count(a.count()-shown, "more image")))
	}
	return a.around(p, lines)
}

func sketchImage(canvas *cellCanvas, img *image.NRGBA, where image.Rectangle) {
	for y := range where.Dy() {
		for x := range where.Dx() {
			ink := img.NRGBAAt(x*img.Rect.Dx()/where.Dx(), y*img.Rect.Dy()/where.Dy())
			strength := lightness(ink)
			if ink == render.FaultColor {
				strength = math.NaN()
			}
			if ink.A >= 128 {
				canvas.pixel(where.Min.X+x, y, faded(ink, 1), strength)
			}
		}
	}
}
