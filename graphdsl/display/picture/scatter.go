package picture

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg/draw"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/tensor"
)

// Scatter marks the points of each series.
func Scatter(ctx context.Context, frame Frame, series []Series) (*Chart, error) {
	return chartOf(ctx, "scatter", frame, series, func(p pairs) layer { return &scatterLayer{pairs: p} })
}

// ScatterBy colours each point by its element of colors. A few strings or whole numbers are
// classes, which names may name in rising order; other numbers are shown on a gradient.
func ScatterBy(ctx context.Context, frame Frame, series Series, colors *tensor.Tensor, names []string) (*Chart, error) {
	p, err := pairsOf(ctx, series)
	if err != nil {
		return nil, err
	}
	if points := series.Y.Len(); colors.Len() != points {
		return nil, fmt.Errorf("cannot colour %s with %s",
			render.Count(points, "point"), render.Count(colors.Len(), "value"))
	}
	l := &scatterLayer{pairs: p}
	if err := l.colorBy(ctx, colors); err != nil {
		return nil, err
	}
	if names != nil {
		if len(names) != len(l.classNames) {
			given := render.Count(len(names), "name")
			return nil, fmt.Errorf("label has %s, but color does not hold that many classes", given)
		}
		l.classNames = names
	}
	return newChart("scatter", frame, l)
}

// scatterLayer has classes, or else numbers for a gradient, or else a single colour.
type scatterLayer struct {
	pairs
	classNames []string
	classOf    func(point int) int
	numbers    *data
}

func (l *scatterLayer) colorBy(ctx context.Context, colors *tensor.Tensor) error {
	if colors.DType() == tensor.String {
		texts := tensor.Values[string](colors)
		l.classNames, l.classOf = classesOf(ctx, len(texts), func(i int) string { return texts[i] })
		if l.classOf == nil {
			return cmp.Or(ctx.Err(), fmt.Errorf("cannot colour points by more than %d different strings", maxClasses))
		}
		return nil
	}
	numbers, err := dataOf(ctx, "", colors)
	if err != nil {
		return err
	}
	classes, classOf := classesOf(ctx, colors.Len(), colors.Float)
	hasFraction := slices.ContainsFunc(classes, func(v float64) bool { return v != math.Trunc(v) })
	if classOf == nil || hasFraction || numbers.summary.Faults() > 0 {
		l.numbers = &numbers
		return ctx.Err()
	}
	l.classOf = classOf
	l.classNames = make([]string, len(classes))
	for i, unnamed := 0, len(classes); unnamed > 0; i++ { // an element is spelled as its dtype has it, such as True
		if name := &l.classNames[classOf(i)]; *name == "" {
			*name = strings.TrimSuffix(render.Element(colors, i), ".0")
			unnamed--
		}
	}
	return nil
}

const maxClasses = len(seriesColors)

// classesOf gives the different values of n points in rising order, and a function from a point
// to its place among them. That is nil if they are too many.
func classesOf[T cmp.Ordered](ctx context.Context, n int, at func(point int) T) ([]T, func(point int) int) {
	seen := map[T]bool{}
	for i := range n {
		seen[at(i)] = true
		if len(seen) > maxClasses || i%(1<<14) == 0 && ctx.Err() != nil {
			return nil, nil
		}
	}
	classes := slices.Sorted(maps.Keys(seen))
	return classes, func(point int) int { return slices.Index(classes, at(point)) }
}

// palette takes the layer's styles from the scene, and gives that of each point.
func (l *scatterLayer) palette(s *scene) func(point int) seriesStyle {
	if l.classOf != nil {
		styles := mapped(l.classNames, func(name string) seriesStyle { return s.nextStyle(name, false) })
		return func(point int) seriesStyle { return styles[l.classOf(point)] }
	}
	if l.numbers == nil {
		single := s.nextStyle(l.name, false)
		return func(int) seriesStyle { return single }
	}
	span := emptyRange
	for _, other := range layersOf[*scatterLayer](s.layers) {
		if other.numbers != nil {
			span = union(span, other.numbers.summary.Range())
		}
	}
	colors := colorScale{span, rising, 1} // the pale middle of a diverging one would hide points
	if span != emptyRange {
		s.colorBars["points"] = colors
	}
	s.warn(l.numbers.summary.Faults(), faultNoun, "of color in red")
	return func(point int) seriesStyle {
		return seriesStyle{color: colors.swatch(l.numbers.values.Float(point)).color, shape: draw.CircleGlyph{}}
	}
}

// standsOut reports whether the layer is a few points among many, such as the centres of clusters.
// They are too few to hide the others, and would be lost if they were mixed in.
func (l *scatterLayer) standsOut(s *scene) bool {
	const few = 200
	isCrowd := func(other *scatterLayer) bool { return other.values.Len() > 10*l.values.Len() }
	return l.values.Len() <= few && slices.ContainsFunc(layersOf[*scatterLayer](s.layers), isCrowd)
}

func (l *scatterLayer) addTo(ctx context.Context, s *scene) error {
	if s.points == nil {
		s.points = &pointsMark{outlined: s.cells != nil}
		s.marks = append(s.marks, s.points)
	}
	points := s.points
	if l.standsOut(s) {
		points = &pointsMark{outlined: true}
		s.marks = append(s.marks, points)
	}
	styleOf := l.palette(s)
	return l.eachChunk(ctx, s, func(offset int, chunk []point) {
		for i, p := range chunk {
			if p.isInside() {
				points.add(dot{p, styleOf(offset + i)})
			}
		}
	})
}
