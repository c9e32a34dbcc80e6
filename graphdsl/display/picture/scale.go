package picture

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// Axis is what the user chose for one side of a chart.
type Axis struct {
	Label  string
	Limits *stats.Range // nil to fit the data
	Log    bool
}

// or fills in the choices that a has not made.
func (a Axis) or(other Axis) Axis {
	return Axis{cmp.Or(a.Label, other.Label), cmp.Or(a.Limits, other.Limits), a.Log || other.Log}
}

func (a Axis) check(name string) error {
	r := a.Limits
	switch {
	case r == nil:
	case !isInterval(r.Min, r.Max):
		return fmt.Errorf("%s must be two finite numbers, the lower first", name)
	case a.Log && r.Min <= 0:
		return fmt.Errorf("%s must be above zero on a logarithmic axis", name)
	}
	return nil
}

func interval(low, high float64) stats.Range { return stats.Range{Min: low, Max: high} }

func isInterval(low, high float64) bool {
	return stats.IsFinite(low) && stats.IsFinite(high) && low < high
}

var emptyRange = interval(math.Inf(1), math.Inf(-1))

func union(a, b stats.Range) stats.Range {
	if !(b.Min <= b.Max) {
		return a
	}
	return interval(min(a.Min, b.Min), max(a.Max, b.Max))
}

func widened(r stats.Range, below, above float64) stats.Range {
	return interval(max(r.Min-below, -math.MaxFloat64), min(r.Max+above, math.MaxFloat64))
}

// bounds is the room that layers need along one side.
type bounds struct {
	stats.Range                // of the values that the axis can show; empty if Min > Max
	whole               bool   // only whole numbers deserve ticks
	flushLow, flushHigh bool   // no margin is wanted there
	names               []tick // at values; they stand in place of numbers
	downward            bool
}

// scale maps values to places, which run from 0 to 1 across a chart. Drawing sees places
// alone, so values near the limits of a float64 cannot upset it.
type scale struct {
	span stats.Range // of the values, or of their logarithms
	log  bool
	bounds
}

func scaleOf(axis Axis, needs []bounds) scale {
	s := scale{log: axis.Log, bounds: bounds{Range: emptyRange, whole: true}}
	for _, b := range needs {
		s.Range = union(s.Range, b.Range)
		s.whole = s.whole && b.whole
		s.downward = s.downward || b.downward
		s.names = append(s.names, b.names...)
	}
	if axis.Limits != nil {
		s.Range = *axis.Limits
		s.whole = s.whole && s.Max-s.Min >= 2 // or there might be no two to label
	}
	s.span = s.Range
	switch {
	case s.Min > s.Max:
		s.span = stats.Range{Max: 1}
	case s.log:
		s.span = interval(math.Log10(s.Min), math.Log10(s.Max))
	}
	if axis.Limits != nil {
		return s
	}
	below := s.span.Max/25 - s.span.Min/25
	if below == 0 { // a single value
		below = math.Abs(s.span.Min) / 10
		if s.whole || below == 0 {
			below = max(below, 1)
		}
	}
	above := below
	for _, b := range needs {
		if b.flushLow && b.Min == s.Min {
			below = 0
		}
		if b.flushHigh && b.Max == s.Max {
			above = 0
		}
	}
	s.span = widened(s.span, below, above)
	return s
}

// place is NaN for a value that the scale cannot show.
func (s *scale) place(v float64) float64 {
	if s.log {
		v = math.Log10(v)
	}
	if !stats.IsFinite(v) {
		return math.NaN()
	}
	const farOff = 1e4
	place := s.span.Fraction(v)
	if math.Abs(place) > farOff {
		place = math.Copysign(farOff, place)
	}
	if s.downward {
		return 1 - place
	}
	return place
}

func clamped(place float64) float64 { return min(max(place, 0), 1) }

// tick is a label on an axis.
type tick struct {
	at    float64
	label string
}

func tickLabels(ticks []tick) []string {
	return lists.Map(ticks, func(t tick) string { return t.label })
}

// maxNames of rows, and of columns, are written out.
const maxNames = 100

// ticks gives round values or names at their places. They are no more than most, unless it
// takes that to have the two without which a scale cannot be read.
func (s *scale) ticks(most int) (ticks []tick) {
	const slack, enough = 1e-9, 8
	for _, t := range s.labelledValues(max(most, 1)) {
		if place := s.place(t.at); place >= -slack && place <= 1+slack {
			ticks = append(ticks, tick{clamped(place), t.label})
		}
	}
	if len(ticks) < 2 && most < enough {
		return s.ticks(most + 1)
	}
	return ticks
}

func (s *scale) labelledValues(most int) (ticks []tick) {
	span := s.span
	decades := span.Max - span.Min
	switch {
	case s.names != nil:
		for i := 0; i < len(s.names); i += (len(s.names)-1)/most + 1 {
			ticks = append(ticks, s.names[i])
		}
		return ticks
	case s.log && decades >= 1:
		for _, exponent := range roundValues(widened(span, 1, 0), most+1, true) {
			v := math.Pow10(int(exponent.at))
			ticks = append(ticks, tick{v, render.Number(v)})
			if 2*decades < float64(most) {
				ticks = append(ticks, tick{3 * v, render.Number(3 * v)})
			}
		}
		return ticks
	case s.log:
		span = interval(math.Pow(10, span.Min), min(math.Pow(10, span.Max), math.MaxFloat64))
	}
	return roundValues(span, most, s.whole && !s.log)
}

// roundValues gives the multiples within r of a step of 1, 2 or 5 times a power of ten.
func roundValues(r stats.Range, most int, whole bool) (ticks []tick) {
	least := r.Max/float64(most) - r.Min/float64(most)
	if whole {
		least = max(least, 1)
	}
	size := max(-r.Min, r.Max)
	if !(least > size*1e-15) || least < 1e-300 { // too fine for a float64
		return []tick{{r.Min, render.Number(r.Min)}}
	}
	exponent := int(math.Floor(math.Log10(least)))
	step := math.Pow10(exponent)
	ratio := least / step
	switch {
	case ratio > 5:
		exponent++
		step *= 10
	case ratio > 2:
		step *= 5
	case ratio > 1:
		step *= 2
	}
	for i := math.Ceil(r.Min / step); i <= r.Max/step+1e-9 && len(ticks) <= most; i++ {
		ticks = append(ticks, tick{i * step, tickLabel(i*step, size, exponent)})
	}
	return ticks
}

// tickLabel spells a multiple of ten to the exponent, on an axis that reaches a size.
func tickLabel(v, size float64, exponent int) string {
	digits := int(math.Floor(math.Log10(size))) - exponent + 1
	switch {
	case v == 0:
		return "0"
	case size < 1e-3, size >= 1e15, size >= 1e7 && digits <= 3:
		return strconv.FormatFloat(v, 'g', digits, 64)
	case size >= 1e4 && exponent >= 0:
		return humanize.Comma(int64(math.Round(v)))
	}
	return strconv.FormatFloat(v, 'f', max(-exponent, 0), 64)
}
