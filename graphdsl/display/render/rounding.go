package render

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// Rounded spells floats that are shown together, with about some significant digits and one
// count of decimals, so that their points line up. Values that differ look different.
func Rounded(values []float64, dtype tensor.DType, digits int) []string {
	// Short numbers were probably typed or read from a file, and are spelled as they were then.
	// Others keep their true digits, which zeros after their shortest forms would falsify.
	typed, areShort := slices.Clone(values), true
	for i, v := range values {
		if stats.IsFinite(v) {
			typed[i] = shortest(v, dtype)
			areShort = areShort && roundTo(typed[i], shortDigits(dtype)) == typed[i]
		}
	}
	if areShort {
		values = typed
	}
	// A few more digits for all keep the columns straight. What still looks alike is spelled in full.
	const maxExtraDigits = 3
	r := roundingFor(values, digits, areShort)
	texts, alike := r.spellAll(values)
	for extra := 0; extra < maxExtraDigits && len(alike) > 0; extra++ {
		r = r.finer()
		if finer, left := r.spellAll(values); len(left) < len(alike) {
			texts, alike = finer, left
		}
	}
	for _, i := range alike {
		texts[i] = exactFloat(values[i], dtype)
	}
	return texts
}

// rounding is how a set of floats is spelled. Those outside the usual sizes get an exponent
// by themselves, and leave the others readable.
type rounding struct {
	usual            stats.Range
	digits, decimals int // of those with an exponent, and of the others
}

func roundingFor(values []float64, digits int, areShort bool) rounding {
	r := rounding{usual: stats.Range{Max: 1e12}}
	const largeBesideFractions = 1e7 // such as the -1e9 of a mask
	if slices.ContainsFunc(values, func(v float64) bool { return math.Abs(v) < 1e4 && !isWhole(v) }) {
		r.usual.Max = largeBesideFractions
	}
	seen := stats.Range{Min: math.Inf(1), Max: math.Inf(-1)}
	for _, v := range values {
		if math.Abs(v) < r.usual.Max {
			seen = stats.Range{Min: min(seen.Min, v), Max: max(seen.Max, v)}
		}
	}
	top := 0
	r.digits = digitsToTell(seen, digits)
	if seen.Min <= seen.Max {
		top = magnitude(max(-seen.Min, seen.Max))
	}
	if top < -4 {
		r.usual.Min, r.decimals = r.usual.Max, 1
		return r
	}
	most := max(r.digits-1-top, min(digits-top, digits-2), 1)
	if top == -1 {
		most-- // the zero before the point counts as a digit
	}
	r.usual.Min = math.Pow10(1 - most)
	if exact := decimalsOf(values, -1, 0); areShort && exact <= digits {
		most, r.usual.Min = exact, 0
	}
	r.decimals = decimalsOf(values, most, r.usual.Min)
	return r
}

// finer has one more digit.
func (r rounding) finer() rounding {
	r.digits++
	r.decimals++
	if r.usual.Min < r.usual.Max {
		r.usual.Min /= 10
	}
	return r
}

// spellAll also gives the indices of different values that look the same.
func (r rounding) spellAll(values []float64) (texts []string, alike []int) {
	texts = make([]string, len(values))
	// 0.0001 and 1e-04 are two texts, but one number to the reader.
	readings, bits := make([]string, len(values)), make([]uint64, len(values))
	for i, v := range values {
		texts[i] = r.spell(v)
		if stats.IsFinite(v) {
			read, _ := strconv.ParseFloat(texts[i], 64)
			readings[i], bits[i] = strconv.FormatFloat(read, 'b', -1, 64), math.Float64bits(v)
		}
	}
	return texts, slices.Concat(lookalikes(readings, bits)...)
}

func (r rounding) spell(v float64) string {
	size := math.Abs(v)
	switch {
	case !stats.IsFinite(v):
		return nonFinite(v)
	case size == 0 || (size >= r.usual.Min && size < r.usual.Max):
		return strconv.FormatFloat(v, 'f', r.decimals, 64)
	case size < r.usual.Min && r.usual.Min < r.usual.Max:
		return strconv.FormatFloat(v, 'g', max(r.digits-3, 2), 64)
	}
	return strconv.FormatFloat(roundTo(v, r.digits), 'e', -1, 64)
}

// shortDigits is fewer significant digits than a computed value of a dtype tends to have.
func shortDigits(dtype tensor.DType) int {
	switch dtype {
	case tensor.Float64:
		return 12
	case tensor.Float16:
		return 3
	case tensor.BFloat16:
		return 2
	}
	return 6
}

// decimalsOf is how many decimals the values above a size need, once rounded to most of them.
func decimalsOf(values []float64, most int, smallest float64) int {
	decimals := 1
	for _, v := range values {
		if size := math.Abs(v); size >= smallest && size < 1e16 {
			_, fraction, _ := strings.Cut(strconv.FormatFloat(v, 'f', most, 64), ".")
			decimals = max(decimals, len(strings.TrimRight(fraction, "0")))
		}
	}
	return decimals
}
