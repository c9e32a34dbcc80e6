package picture

import (
	"fmt"
	"math"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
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
	if a.Label == "" {
		a.Label = other.Label
	}
	if a.Limits == nil {
		a.Limits = other.Limits
	}
	a.Log = a.Log || other.Log
	return a
}

func (a Axis) check(name string) error {
	switch r := a.Limits; {
	case r == nil:
	case !stats.IsFinite(r.Min) || !stats.IsFinite(r.Max) || r.Min >= r.Max:
		return fmt.Errorf("%s must be two finite numbers, the lower first", name)
	case a.Log && r.Min <= 0:
		return fmt.Errorf("%s must be above zero on a logarithmic axis", name)
	}
	return nil
}

// reach is the room that layers need along one side.
type reach struct {
	stats.Range              // of the values that the axis can show; empty if Min > Max
	whole               bool // only whole numbers deserve ticks
	flushLow, flushHigh bool // no margin is wanted there
	names               []string
	downward            bool
}

var nowhere = stats.Range{Min: math.Inf(1), Max: math.Inf(-1)}

func union(a, b stats.Range) stats.Range {
	if !(b.Min <= b.Max) {
		return a
	}
	return stats.Range{Min: min(a.Min, b.Min), Max: max(a.Max, b.Max)}
}

// scale maps values to places, which run from 0 to 1 across a chart. Drawing sees places
// alone, so values near the limits of a float64 cannot upset it.
type scale struct {
	span stats.Range // of the values, or of their logarithms
	log  bool
	reach
}

func scaleOf(axis Axis, reaches []reach) scale {
	s := scale{log: axis.Log, reach: reach{Range: nowhere, whole: true}}
	for _, r := range reaches {
		s.Range, s.whole, s.downward = union(s.Range, r.Range), s.whole && r.whole, s.downward || r.downward
		if r.names != nil {
			s.names = r.names
		}
	}
	if axis.Limits != nil {
		s.Range = *axis.Limits
	}
	s.span = s.Range
	switch {
	case s.Min > s.Max:
		s.span = stats.Range{Min: 0, Max: 1}
	case s.log:
		s.span = stats.Range{Min: math.Log10(s.Min), Max: math.Log10(s.Max)}
	}
	below := s.span.Max/25 - s.span.Min/25
	if below == 0 {
		below = math.Abs(s.span.Min) / 10
	}
	if below == 0 {
		below = 1
	}
	above := below
	for _, r := range reaches {
		if r.flushLow && r.Min == s.Min {
			below = 0
		}
		if r.flushHigh && r.Max == s.Max {
			above = 0
		}
	}
	if axis.Limits == nil {
		s.span = stats.Range{Min: max(s.span.Min-below, -math.MaxFloat64), Max: min(s.span.Max+above, math.MaxFloat64)}
	}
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

// tick is a label at a place.
type tick struct {
	place float64
	label string
}

func tickLabels(ticks []tick) []string {
	labels := make([]string, len(ticks))
	for i, tick := range ticks {
		labels[i] = tick.label
	}
	return labels
}

// maxNames of rows, and of columns, are written out.
const maxNames = 100

// ticks gives at most some round values or names, evenly spaced.
func (s *scale) ticks(most int) (ticks []tick) {
	add := func(v float64, label string) {
		const slack = 1e-9
		if place := s.place(v); place >= -slack && place <= 1+slack {
			ticks = append(ticks, tick{min(max(place, 0), 1), label})
		}
	}
	switch span := s.span; {
	case s.names != nil:
		for i := 0; i < len(s.names); i += (len(s.names)-1)/most + 1 {
			add(float64(i), s.names[i])
		}
	case s.log && span.Max-span.Min >= 1:
		exponents, _ := roundValues(stats.Range{Min: span.Min - 1, Max: span.Max}, most+1, true)
		for _, exponent := range exponents {
			for _, factor := range []float64{1, 3} {
				if v := factor * math.Pow10(int(exponent)); factor == 1 || 2*(span.Max-span.Min) < float64(most) {
					add(v, render.Number(v))
				}
			}
		}
	default:
		if s.log {
			span = stats.Range{Min: math.Pow(10, span.Min), Max: min(math.Pow(10, span.Max), math.MaxFloat64)}
		}
		values, spell := roundValues(span, most, s.whole)
		for _, v := range values {
			add(v, spell(v))
		}
	}
	return ticks
}

// roundValues gives the multiples within r of a step of 1, 2 or 5 times a power of ten.
func roundValues(r stats.Range, most int, whole bool) (values []float64, spell func(float64) string) {
	least := r.Max/float64(most) - r.Min/float64(most)
	if whole {
		least = max(least, 1)
	}
	size := max(-r.Min, r.Max)
	if !(least > size*1e-15) || least < 1e-300 {
		return []float64{r.Min}, render.Number
	}
	exponent := int(math.Floor(math.Log10(least)))
	step := math.Pow10(exponent)
	switch ratio := least / step; {
	case ratio > 5:
		exponent++
		step *= 10
	case ratio > 2:
		step *= 5
	case ratio > 1:
		step *= 2
	}
	for i := math.Ceil(r.Min / step); i <= r.Max/step+1e-9 && len(values) <= most; i++ {
		values = append(values, i*step)
	}
	return values, func(v float64) string {
		switch {
		case v == 0:
			return "0"
		case size >= 1e7 || size < 1e-3:
			return strconv.FormatFloat(v, 'g', int(math.Floor(math.Log10(size)))-exponent+1, 64)
		case size >= 1e4 && exponent >= 0:
			return humanize.Comma(int64(math.Round(v)))
		}
		return strconv.FormatFloat(v, 'f', max(-exponent, 0), 64)
	}
}
