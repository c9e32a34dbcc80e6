package picture

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// HeatOptions are the choices of a heat map beyond its frame.
type HeatOptions struct {
	Rows, Columns []string // names, or nil for indices
	// Extent, if set, is left, right, bottom and top on the axes. Row 0 is then at the bottom.
	Extent   []float64
	Min, Max float64 // the ends of the colour scale; NaN to fit the data
}

// Heatmap colours the cells of a matrix.
func Heatmap(ctx context.Context, frame Frame, matrix *tensor.Tensor, options HeatOptions) (*Chart, error) {
	if matrix.Rank() != 2 || matrix.Len() == 0 {
		return nil, fmt.Errorf("cannot draw %s as a heatmap: it takes a matrix that is not empty", matrix.Type())
	}
	shape := matrix.Shape()
	d, err := dataOf(ctx, "", matrix)
	err = errors.Join(err, options.check(shape))
	if err != nil {
		return nil, err
	}
	l := &heatLayer{data: d, HeatOptions: options}
	l.means, _ = stats.Shrink(ctx, matrix, min(shape[0], maxRasterRows), min(shape[1], maxRasterColumns))
	l.ofMeans, _ = stats.Of(ctx, tensor.Vector(l.means...))
	if err := ctx.Err(); err != nil { // for which alone those two fail
		return nil, err
	}
	return newChart("heatmap", frame, l)
}

func (o HeatOptions) check(shape tensor.Shape) error {
	if e := o.Extent; e != nil && !(len(e) == 4 && isInterval(e[0], e[1]) && isInterval(e[2], e[3])) {
		return errors.New("extent must be [left, right, bottom, top], with left below right and bottom below top")
	}
	if o.Min >= o.Max || math.IsInf(o.Min, 0) || math.IsInf(o.Max, 0) {
		return errors.New("vmin and vmax must be finite, and vmin below vmax")
	}
	return errors.Join(checkNames(o.Rows, "name", shape[0], "row"), checkNames(o.Columns, "name", shape[1], "column"))
}

// checkNames wants a name for each of some things, or none.
func checkNames(names []string, noun string, things int, thing string) error {
	if names != nil && len(names) != things {
		return fmt.Errorf("cannot give %s to %s", render.Count(len(names), noun), render.Count(things, thing))
	}
	return nil
}

type heatLayer struct {
	data
	HeatOptions
	means   []float64 // of blocks, if the matrix is large, or else its elements
	ofMeans stats.Summary
}

// under is the shape that the heat map is stretched to: that of the scene's image, or its own.
func (l *heatLayer) under(s *scene) tensor.Shape {
	if image, ok := s.layers[0].(*ImageGrid); ok && l.Extent == nil {
		return image.size()
	}
	return l.values.Shape()
}

func (l *heatLayer) bounds(_ context.Context, s *scene) (x, y bounds) {
	x, y = matrixBounds(l.under(s))
	if e := l.Extent; e != nil {
		x, y = cellBounds(e[0], e[1]), cellBounds(e[2], e[3])
	}
	x.names, y.names = namesAlong(x.Range, l.Columns), namesAlong(y.Range, l.Rows)
	return x, y
}

// namesAlong puts each name at the middle of its cell.
func namesAlong(side stats.Range, names []string) (ticks []tick) {
	for i, name := range names {
		ticks = append(ticks, tick{side.At((float64(i) + 0.5) / float64(len(names))), name})
	}
	return ticks
}

func (l *heatLayer) addTo(ctx context.Context, s *scene) {
	const maxWritten = 20
	shape, colors := l.values.Shape(), s.cellColors()
	m := &raster{
		rows:       min(shape[0], maxRasterRows),
		columns:    min(shape[1], maxRasterColumns),
		cells:      lists.Map(l.means, colors.swatch),
		isBackdrop: s.hasBackdrop(),
	}
	if len(s.layers) == 1 && m.rows <= maxWritten && m.columns <= maxWritten {
		m.texts = cellTexts(l.values)
	}
	x, y := l.bounds(ctx, s)
	s.addRaster(m, shape, x, y)
	s.colorBars["cells"] = colors

	if under := l.under(s); !under.Equal(shape) {
		s.say(fmt.Sprintf("the heat map's %v is stretched over the image's %v", shape, under))
	}
	s.warn(l.summary.Faults(), faultNoun, "in red")
	beyond := 0
	for _, v := range l.means {
		if stats.IsFinite(v) && (v < colors.Min || v > colors.Max) {
			beyond++
		}
	}
	s.remark(beyond, "cell", "beyond vmin or vmax, in the colour of that end")
}

// hasBackdrop reports whether the scene's heat maps are only a ground for points or lines.
func (s *scene) hasBackdrop() bool {
	return depth(s.layers[0]) == heatDepth && depth(s.layers[len(s.layers)-1]) == inFront
}

// cellColors is the scale of all of a scene's heat maps. It spans what each of them would by itself.
func (s *scene) cellColors() colorScale {
	span, isChosen := emptyRange, false
	for _, l := range layersOf[*heatLayer](s.layers) {
		r := l.ofMeans.Range()
		if l.ofMeans.Count == 0 {
			r = stats.Range{Max: 1}
		}
		if !math.IsNaN(l.Min) {
			r, isChosen = interval(l.Min, max(r.Max, l.Min)), true
		}
		if !math.IsNaN(l.Max) {
			r, isChosen = interval(min(r.Min, l.Max), l.Max), true
		}
		span = union(span, r)
	}
	colors := colorScale{span, rising, 1}
	size := max(-span.Min, span.Max)
	hasBothSigns := min(-span.Min, span.Max) > size/10
	if hasBothSigns && (!isChosen || span.Min == -span.Max) {
		colors = colorScale{interval(-size, size), diverging, 1}
	}
	if s.hasBackdrop() {
		colors.stops, colors.opacity = backdrop, 0.45
	} else if depth(s.layers[0]) == imageDepth {
		colors.opacity = 0.6 // the image shows through
	}
	return colors
}

// cellTexts spells a matrix briefly, but so that values that differ look different, and none
// looks like a whole number that it is not.
func cellTexts(matrix *tensor.Tensor) (texts []string) {
	var values []float64
	for i := range matrix.Len() {
		values = append(values, matrix.Float(i))
		texts = append(texts, briefElement(matrix, i))
	}
	if stats.AreWhole(matrix) {
		return texts
	}
	texts = render.Rounded(values, matrix.DType(), 3)
	for i, v := range values {
		if read, _ := strconv.ParseFloat(texts[i], 64); read != v && read == math.Trunc(read) {
			texts[i], _ = render.Ends(stats.Summary{Min: v, Max: v})
		}
	}
	return texts
}
