package picture

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tfrepl/tfrepl/internal/lists"
)

// Plot joins the points of each series with a line, which breaks at NaN and Inf.
func Plot(ctx context.Context, frame Frame, series []Series) (*Chart, error) {
	return chartOf(ctx, "plot", frame, series, func(p pairs) layer { return &lineLayer{p} })
}

type lineLayer struct {
	pairs
}

const (
	// A line of more than exactPoints is thinned to lineColumns columns.
	exactPoints, lineColumns = 2000, 640
	// A line that doubles back so often that it keeps more than vectorPoints is drawn in pixels.
	vectorPoints = 8000
)

func (l *lineLayer) addTo(ctx context.Context, s *scene) {
	line := &lineMark{seriesStyle: s.nextStyle(l.name, true)}
	pixels := new(pointsMark)
	s.marks = append(s.marks, line, pixels)
	var faults *raster // a strip along the bottom
	l.eachChunk(ctx, s, func(offset int, points []point) {
		for _, p := range points {
			if math.IsNaN(p.y) && p.x >= 0 && p.x <= 1 {
				if faults == nil {
					faults = &raster{rows: 1, columns: lineColumns, to: point{1, 0.02}}
					faults.cells = make([]swatch, lineColumns)
					s.marks = append(s.marks, faults)
				}
				faults.cells[int(p.x*(lineColumns-1))] = faultSwatch
			}
		}
		if l.values.Len() <= exactPoints {
			line.points = append(line.points, points...)
			return
		}
		line.points = append(line.points, thinned(points, 1, lineColumns)...)
		isLast := offset+len(points) == l.values.Len()
		if isLast || len(line.points) > 2*vectorPoints {
			line.points = thinned(line.points, 1, lineColumns)
			if len(line.points) > vectorPoints || pixels.pixels != nil {
				line.rasterise(pixelsAcross, pixelsDown, func(x, y int) { pixels.hit(x, y, line.color) })
				line.points = line.points[len(line.points)-1:]
			}
		}
		if isLast && pixels.pixels != nil {
			line.points = nil
		}
	})
}

// thinned divides a width into columns. Of each run of points within one, it keeps the first, the
// lowest, the highest, the last, and one that breaks the line. The line through those covers the
// same pixels, so no spike is lost.
func thinned(points []point, width, columns float64) (kept []point) {
	perUnit := columns / width
	columnOf := func(p point) int {
		if x := p.x * perUnit; x >= 0 {
			return min(int(x), int(columns)+1)
		}
		return -1 // all that lies off one side is a single column
	}
	for end := 0; end < len(points); {
		start := end
		column, low, high, broken := columnOf(points[start]), start, start, start
		for end = start + 1; end < len(points) && columnOf(points[end]) == column; end++ {
			switch p := points[end]; {
			case !p.isDrawn():
				broken = end
			case !points[low].isDrawn():
				low, high = end, end
			case p.y < points[low].y:
				low = end
			case p.y > points[high].y:
				high = end
			}
		}
		chosen := []int{start, low, high, broken, end - 1}
		slices.Sort(chosen)
		for _, i := range slices.Compact(chosen) {
			kept = append(kept, points[i])
		}
	}
	return kept
}

type lineMark struct {
	points []point
	seriesStyle
}

// strokes yields the unbroken stretches of the line.
func (m lineMark) strokes(yield func([]point) bool) {
	start := 0
	for end := 0; end <= len(m.points); end++ {
		if end == len(m.points) || !m.points[end].isDrawn() {
			if end > start && !yield(m.points[start:end]) {
				return
			}
			start = end + 1
		}
	}
}

func (p point) on(c canvas) vg.Point { return pt(c.X(p.x), c.Y(p.y)) }

func (m lineMark) paint(c canvas) {
	style := draw.LineStyle{Color: m.color, Width: 1.4, Dashes: m.dashes}
	if len(m.points) > lineColumns/2 {
		style.Width = 0.9
	}
	for stroke := range m.strokes {
		if len(stroke) == 1 && stroke[0].isInside() {
			c.mark(stroke[0], m.color, 2, draw.CircleGlyph{})
		}
		path := lists.Map(stroke, func(p point) vg.Point { return p.on(c) })
		// The PNG rasteriser takes quadratic time on a path that zigzags, so it gets short pieces.
		const pieceLen = 64
		for start := 0; start+1 < len(path); start += pieceLen {
			c.StrokeLines(style, c.ClipLinesXY(path[max(start-1, 0):min(start+pieceLen+1, len(path))])...)
		}
	}
}

func (m lineMark) sketch(cells *cellCanvas) {
	m.rasterise(2*cells.width, 4*cells.height, func(x, y int) { cells.dot(x, y, m.color) })
}

// rasterise calls set on the pixels of a grid that the line crosses; y counts from the top.
func (m lineMark) rasterise(width, height int, set func(x, y int)) {
	pixel := func(p point) point { return point{p.x * float64(width-1), (1 - p.y) * float64(height-1)} }
	for stroke := range m.strokes {
		for i, p := range stroke {
			from, to := pixel(stroke[max(i-1, 0)]), pixel(p)
			if math.Abs(to.x-from.x) >= math.Abs(to.y-from.y) {
				walk(from, to, width, height, set)
			} else {
				walk(point{from.y, from.x}, point{to.y, to.x}, height, width, func(y, x int) { set(x, y) })
			}
		}
	}
}

// walk visits a segment that is no steeper than a diagonal, where it is within a grid.
func walk(from, to point, width, height int, set func(x, y int)) {
	if from.x > to.x {
		from, to = to, from
	}
	slope := 0.0
	if to.x > from.x {
		slope = (to.y - from.y) / (to.x - from.x)
	}
	first, last := max(int(math.Round(from.x)), 0), min(int(math.Round(to.x)), width-1)
	for x := first; x <= last; x++ {
		if y := from.y + slope*(float64(x)-from.x) + 0.5; y >= 0 && y < float64(height) {
			set(x, int(y))
		}
	}
}
