package render

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tfrepl/tfrepl/internal/stats"
	"github.com/tfrepl/tfrepl/tensor"
)

// Element spells the element at a row-major offset as the language would, with the fewest
// digits that tell it from its neighbours in t's dtype.
func Element(t *tensor.Tensor, i int) string {
	switch v := t.At(i).(type) {
	case bool:
		if v {
			return "True"
		}
		return "False"
	case int64:
		return strconv.FormatInt(v, 10)
	case uint64:
		return strconv.FormatUint(v, 10)
	case float64:
		return exactFloat(v, t.DType())
	case complex128:
		return complexText(v, func(part float64) string { return strings.TrimSuffix(exactFloat(part, t.DType()), ".0") })
	default:
		const mostCharacters = 1000
		return quote(v.(string), mostCharacters)
	}
}

func complexText(v complex128, spell func(float64) string) string {
	imaginary := spell(imag(v))
	if imaginary[0] != '-' {
		imaginary = "+" + imaginary
	}
	return spell(real(v)) + imaginary + "j"
}

// quote spells the start of a string as a literal; of bytes, if it is not UTF-8.
func quote(text string, characters int) string {
	end := 0
	for ; end < len(text) && characters > 0; characters-- {
		_, size := utf8.DecodeRuneInString(text[end:])
		end += size
	}
	quoted := strconv.Quote(text[:end])
	if !utf8.ValidString(text[:end]) {
		quoted = "b" + quoted
	}
	if end < len(text) {
		quoted += ellipsis
	}
	return quoted
}

func nonFinite(v float64) string {
	switch {
	case v > 0:
		return "inf"
	case v < 0:
		return "-inf"
	}
	return "nan"
}

// exactFloat follows Python's repr.
func exactFloat(v float64, dtype tensor.DType) string {
	if !stats.IsFinite(v) {
		return nonFinite(v)
	}
	v = shortest(v, dtype)
	if size := math.Abs(v); size != 0 && (size < 1e-4 || size >= 1e16) {
		return strconv.FormatFloat(v, 'e', -1, 64)
	}
	text := strconv.FormatFloat(v, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

// shortest is the number with the fewest digits that rounds to v in a floating-point dtype.
func shortest(v float64, dtype tensor.DType) float64 {
	switch dtype {
	case tensor.Float32, tensor.Complex64:
		v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'e', -1, 32), 64)
	case tensor.Float16, tensor.BFloat16:
		if v == math.Trunc(v) && math.Abs(v) < 1e5 {
			return v
		}
		for digits := 1; digits <= 5; digits++ {
			candidate := roundTo(v, digits)
			if back, err := tensor.From(candidate, dtype); err == nil && back.Float(0) == v {
				return candidate
			}
		}
	}
	return v
}

func roundTo(v float64, digits int) float64 {
	if rounded, err := strconv.ParseFloat(strconv.FormatFloat(v, 'e', digits-1, 64), 64); err == nil {
		return rounded
	}
	return v
}

// Number spells v with about four significant digits, and whole numbers in full.
func Number(v float64) string { return significant(v, 4) }

func significant(v float64, digits int) string {
	switch size := math.Abs(v); {
	case !stats.IsFinite(v):
		return nonFinite(v)
	case size < 1e12 && v == math.Trunc(v), size < 1e7 && size >= math.Pow10(digits):
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'g', digits, 64)
}

// digitsToTell is how many significant digits show the difference between the ends of r.
func digitsToTell(r stats.Range, least int) int {
	if r.Min == r.Max {
		return least
	}
	return min(max(least, 2+magnitude(max(-r.Min, r.Max))-magnitude(r.Max/2-r.Min/2)), 17)
}

// magnitude is the power of ten of v's first digit.
func magnitude(v float64) int {
	_, exponent, _ := strings.Cut(strconv.FormatFloat(v, 'e', -1, 64), "e")
	n, _ := strconv.Atoi(exponent)
	return n
}

// roundedFloats spells numbers with one count of decimals, so that their points line up.
// A number too small for that gets an exponent by itself, and leaves the others readable.
func roundedFloats(values []float64, dtype tensor.DType) []string {
	seen := stats.Range{Min: math.Inf(1), Max: math.Inf(-1)}
	for i, v := range values {
		if stats.IsFinite(v) {
			values[i] = shortest(v, dtype)
			seen.Min, seen.Max = min(seen.Min, values[i]), max(seen.Max, values[i])
		}
	}
	digits, top := 5, 0
	if seen.Min <= seen.Max {
		digits, top = digitsToTell(seen, digits), magnitude(max(-seen.Min, seen.Max))
	}
	mostDecimals := max(digits-1-top, min(5-top, 3), 1)
	if top == -1 {
		mostDecimals-- // the zero before the point counts as a digit
	}
	scientific := top < -4 || top > 11
	smallest := math.Pow10(1 - mostDecimals)
	// Short numbers were probably typed or read from a file, and would look changed if rounded.
	const mostExactDecimals = 5
	isLong := func(v float64) bool { return stats.IsFinite(v) && roundTo(v, shortDigits(dtype)) != v }
	if exact := decimalsOf(values, -1, 0); exact <= mostExactDecimals && !slices.ContainsFunc(values, isLong) {
		mostDecimals, smallest = exact, 0
	}
	isTiny := func(v float64) bool { return v != 0 && math.Abs(v) < smallest }
	decimals := decimalsOf(values, mostDecimals, smallest)
	texts := make([]string, len(values))
	for i, v := range values {
		switch {
		case !stats.IsFinite(v):
			texts[i] = nonFinite(v)
		case scientific && v != 0:
			texts[i] = strconv.FormatFloat(roundTo(v, digits), 'e', -1, 64)
		case isTiny(v):
			texts[i] = strconv.FormatFloat(v, 'g', 2, 64)
		default:
			texts[i] = strconv.FormatFloat(v, 'f', decimals, 64)
		}
	}
	return texts
}

// shortDigits is fewer significant digits than a computed value of a dtype tends to have.
func shortDigits(dtype tensor.DType) int {
	if dtype == tensor.Float64 {
		return 12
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

// Duration spells a time with three significant digits.
func Duration(d time.Duration) string {
	switch {
	case d >= time.Minute:
		return d.Round(time.Second).String()
	case d >= time.Second:
		return significant(d.Seconds(), 3) + " s"
	case d >= time.Millisecond:
		return significant(roundTo(d.Seconds()*1e3, 3), 3) + " ms"
	}
	return significant(roundTo(d.Seconds()*1e6, 3), 3) + " µs"
}
