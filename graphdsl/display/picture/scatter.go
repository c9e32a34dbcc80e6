package picture

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg/draw"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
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
	var examples []int
	if colors.DType() == tensor.String {
		texts := tensor.Values[string](colors)
		text := func(point int) string { return texts[point] }
		examples, l.classOf = classesOf(ctx, len(texts), text)
		if l.classOf == nil {
			return cmp.Or(ctx.Err(), fmt.Errorf("cannot colour points by more than %d different strings", maxClasses))
		}
		l.classNames = lists.Map(examples, text)
		return nil
	}
	numbers, err := dataOf(ctx, "", colors)
	if err != nil {
		return err
	}
	if numbers.summary.Faults() == 0 && stats.AreWhole(colors) {
		examples, l.classOf = classesOf(ctx, colors.Len(), colors.Float)
	}
	if l.classOf == nil {
		l.numbers = &numbers
	}
	l.classNames = lists.Map(examples, func(point int) string { return briefElement(colors, point) })
	return ctx.Err()
}

func briefElement(t *tensor.Tensor, i int) string {
	return strings.TrimSuffix(render.Element(t, i), ".0")
}

const maxClasses = len(seriesColors)

// classesOf sorts n points by their values. It gives a point of each class, in rising order, and a
// function from a point to its class. That is nil if the classes are too many.
func classesOf[T cmp.Ordered](ctx context.Context, n int, at func(point int) T) ([]int, func(point int) int) {
	var values []T
	var examples []int
	for i := range n {
		if v := at(i); !slices.Contains(values, v) {
			values, examples = append(values, v), append(examples, i)
		}
		if len(values) > maxClasses || i%(1<<14) == 0 && ctx.Err() != nil {
			return nil, nil
		}
	}
	slices.Sort(values)
	slices.SortFunc(examples, func(a, b int) int { return cmp.Compare(at(a), at(b)) })
	return examples, func(point int) int { return slices.Index(values, at(point)) }
}

// palette takes the layer's styles from the scene, and gives that of each point.
func (l *scatterLayer) palette(s *scene) func(point int) seriesStyle {
	if l.classOf != nil {
		styles := lists.Map(l.classNames, func(name string) seriesStyle { return s.nextStyle(name, false) })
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

func (l *scatterLayer) addTo(ctx context.Context, s *scene) {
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
	l.eachChunk(ctx, s, func(offset int, chunk []point) {
		for i, p := range chunk {
			if p.isInside() {
				points.add(dot{p, styleOf(offset + i)})
			}
		}
	})
}
