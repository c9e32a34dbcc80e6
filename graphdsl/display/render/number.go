package render

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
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
		spell := func(part float64) string { return strings.TrimSuffix(exactFloat(part, t.DType()), ".0") }
		return complexText(v, spell)
	default:
		const maxCharacters = 1000
		return quote(v.(string), maxCharacters)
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
	size := math.Abs(v)
	switch {
	case !stats.IsFinite(v):
		return nonFinite(v)
	case size < 1e12 && v == math.Trunc(v), size < 1e7 && size >= math.Pow10(digits):
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'g', digits, 64)
}

// Ends spells the least and the most of some values: integers in full, and others with enough
// digits to look neither like each other nor like a whole number that they are not.
func Ends(s stats.Summary) (least, most string) {
	spell := func(end any) string {
		v, isFloat := end.(float64)
		if !isFloat {
			return fmt.Sprint(end)
		}
		digits := digitsToTell(s.Range(), 4)
		for math.Abs(v) < 1000 && !isWhole(v) && isWhole(roundTo(v, digits)) {
			digits++
		}
		return significant(v, digits)
	}
	low, high := s.Ends()
	return spell(low), spell(high)
}

func isWhole(v float64) bool { return v == math.Trunc(v) }

// digitsToTell is how many significant digits show the difference between the ends of r.
func digitsToTell(r stats.Range, least int) int {
	if !(r.Min < r.Max) {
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
