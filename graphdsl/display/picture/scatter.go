package picture

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"image/color"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/tensor"
)

// Scatter marks the points of each series.
func Scatter(ctx context.Context, frame Frame, series []Series) (*Chart, error) {
	return chartOfPairs(ctx, "scatter", frame, series, func(p pairs) layer { return &scatterLayer{pairs: p} })
}

// ScatterBy colours each point by its element of colors. A few strings or whole numbers are
// classes, which names may name in rising order; other numbers are shown on a gradient.
func ScatterBy(ctx context.Context, frame Frame, series Series, colors *tensor.Tensor, names []string) (*Chart, error) {
	p, err := pairsOf(ctx, series)
	if err != nil {
		return nil, err
	}
	if colors.Len() != series.Y.Len() {
		return nil, fmt.Errorf(
			"cannot colour %s with %s",
			render.Count(series.Y.Len(), "point"),
			render.Count(colors.Len(), "value"),
		)
	}
	l := &scatterLayer{pairs: p, colors: data{values: colors}}
	if colors.DType() == tensor.String {
		tensor.Read(colors, func(texts []string) {
			l.classes = classesOf(
				ctx,
				colors,
				func(i int) string { return texts[i] },
				func(string) bool { return true },
			)
		})
		if l.classes == nil && ctx.Err() == nil {
			return nil, fmt.Errorf("cannot colour points by more than %d different strings", len(seriesColors))
		}
	} else {
		if l.colors, err = dataOf(ctx, "", colors); err != nil {
			return nil, err
		}
		l.classes = classesOf(
			ctx,
			colors,
			colors.Float,
			func(v float64) bool { return v == math.Trunc(v) && !math.IsInf(v, 0) },
		)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if names != nil {
		if l.classes == nil || len(names) != len(l.classes.names) {
			return nil, fmt.Errorf(
				"label has %s, but color does not hold that many classes",
				render.Count(len(names), "name"),
			)
		}
		l.classes.names = names
	}
	return newChart("scatter", frame, []layer{l})
}

// classes sorts points into a few kinds.
type classes struct {
	names []string
	of    func(point int) int
}

// classesOf is nil if there are too many different values, or one that cannot be a class.
func classesOf[T cmp.Ordered](ctx context.Context, t *tensor.Tensor, at func(int) T, allowed func(T) bool) *classes {
	examples := map[T]int{}
	for i := range t.Len() {
		v := at(i)
		if _, known := examples[v]; !known {
			if !allowed(v) || len(examples) == len(seriesColors) {
				return nil
			}
			examples[v] = i
		}
		if i%(1<<14) == 0 && ctx.Err() != nil {
			return nil
		}
	}
	values := slices.Sorted(maps.Keys(examples))
	c := &classes{of: func(point int) int { return slices.Index(values, at(point)) }}
	for _, v := range values {
		name, isText := any(v).(string)
		if !isText {
			name = strings.TrimSuffix(render.Element(t, examples[v]), ".0")
		}
		c.names = append(c.names, name)
	}
	return c
}

type scatterLayer struct {
	pairs
	colors  data // with no values for a single colour
	classes *classes
}

// palette takes the layer's looks from the scene, and gives that of each point.
func (l *scatterLayer) palette(s *scene) func(point int) look {
	switch {
	case l.classes != nil:
		looks := make([]look, len(l.classes.names))
		for i, name := range l.classes.names {
			looks[i] = s.nextLook(name, false)
		}
		return func(point int) look { return looks[l.classes.of(point)] }
	case l.colors.values != nil:
		scale := colorScaleOf(l.colors.summary.Range())
		if l.colors.summary.Count > 0 {
			s.colors = &scale
		}
		s.warn(l.colors.summary.Faults(), faultNoun, "of color in red")
		return func(point int) look {
			return look{color: scale.color(l.colors.values.Float(point)), shape: draw.CircleGlyph{}}
		}
	}
	single := s.nextLook(l.name, false)
	return func(int) look { return single }
}

func (l *scatterLayer) addTo(ctx context.Context, s *scene) error {
	const maxGlyphs = 2000
	var add func(point, look)
	if l.values.Len() <= maxGlyphs {
		dots := &dotsMark{outlined: s.heat != nil}
		s.marks, add = append(s.marks, dots), dots.add
	} else {
		pixels := newPixelMark()
		s.marks, add = append(s.marks, pixels), pixels.add
	}
	lookOf := l.palette(s)
	return l.eachChunk(ctx, s, func(offset int, points []point) {
		for i, p := range points {
			if p.isInside() {
				add(p, lookOf(offset+i))
			}
		}
	})
}

type dotsMark struct {
	dots     []dot
	outlined bool // to stand out on a heat map
}

type dot struct {
	point
	look
}

func (m *dotsMark) add(p point, l look) { m.dots = append(m.dots, dot{p, l}) }

func (m *dotsMark) paint(c canvas) {
	radius := vg.Length(2.6)
	if len(m.dots) > 500 {
		radius = 1.7
	}
	for _, d := range m.dots {
		ink := faded(d.color, 0.8)
		if m.outlined {
			c.DrawGlyphNoClip(draw.GlyphStyle{Color: color.White, Radius: radius + 0.7, Shape: d.shape}, d.on(c))
			ink = d.color
		}
		c.DrawGlyphNoClip(draw.GlyphStyle{Color: ink, Radius: radius, Shape: d.shape}, d.on(c))
	}
}

func (m *dotsMark) sketch(cells *cellCanvas) {
	for _, d := range m.dots {
		cells.dotAt(d.point, d.color)
	}
}

// pixelMark holds any number of points in a fixed grid. The more share a pixel, the stronger it is.
type pixelMark struct {
	image *image.NRGBA
	hits  []uint32
}

const pixelsAcross, pixelsDown = 280, 160

func newPixelMark() *pixelMark {
	return &pixelMark{
		image.NewNRGBA(image.Rect(0, 0, pixelsAcross, pixelsDown)),
		make([]uint32, pixelsAcross*pixelsDown),
	}
}

func (m *pixelMark) set(x, y int, c color.NRGBA) {
	m.image.SetNRGBA(x, y, c)
	m.hits[y*pixelsAcross+x]++
}

func (m *pixelMark) add(p point, l look) {
	m.set(int(p.x*(pixelsAcross-1)+0.5), int((1-p.y)*(pixelsDown-1)+0.5), l.color)
}

func (m *pixelMark) trace(line lineMark) {
	line.rasterise(pixelsAcross, pixelsDown, func(x, y int) { m.set(x, y, line.color) })
}

func (m *pixelMark) paint(c canvas) {
	shaded := *m.image
	shaded.Pix = slices.Clone(shaded.Pix)
	const faintest = 0.4
	most := math.Log1p(float64(slices.Max(m.hits)))
	for i, hits := range m.hits {
		if hits > 0 {
			strength := math.Log1p(float64(hits)) / most
			shaded.Pix[4*i+3] = uint8(255 * (faintest + (1-faintest)*strength*strength))
		}
	}
	c.DrawImage(c.Rectangle, &shaded)
}

func (m *pixelMark) sketch(cells *cellCanvas) {
	for i, hits := range m.hits {
		if x, y := i%pixelsAcross, i/pixelsAcross; hits > 0 {
			cells.dotAt(point{float64(x) / (pixelsAcross - 1), 1 - float64(y)/(pixelsDown-1)}, m.image.NRGBAAt(x, y))
		}
	}
}
