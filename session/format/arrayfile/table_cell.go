package arrayfile

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/tensor"
)

// cellKind is what a cell of a table spells. The kinds are bits, so that a column can have a set of them.
type cellKind uint8

const (
	missingCell  cellKind = 1 << iota
	boolCell              // integer holds 0 or 1
	intCell               // one that a float64 also holds
	wideIntCell           // beyond 2^53
	unsignedCell          // beyond int64; integer holds the bits
	floatCell
	codeCell // digits that a number would not give back, such as 007; float holds the nearest
	textCell
)

type cell struct {
	kind    cellKind
	integer int64
	float   float64
}

const maxExactInteger = 1 << 53

func parseCell(text string, decimalComma bool) cell {
	if plain, ok := parsePlainNumber(text); ok && (!decimalComma || plain.kind == intCell) {
		return plain
	}
	text = strings.TrimSpace(text)
	if rest, typeset := strings.CutPrefix(text, "\u2212"); typeset { // a minus sign, as some locales write it
		text = "-" + rest
	}
	digits := text
	if text != "" && (text[0] == '-' || text[0] == '+') {
		digits = text[1:]
	}
	if digits == "" || digits[0] > '9' || digits[0] < ',' {
		return parseWord(text)
	}
	whole, marks := true, "eE+-."
	if decimalComma {
		marks = "eE+-,"
	}
	for i := range len(digits) {
		c := digits[i]
		switch {
		case c >= '0' && c <= '9':
		case strings.IndexByte(marks, c) >= 0:
			whole = false
		default:
			return cell{kind: textCell}
		}
	}
	if whole {
		return parseInteger(text, digits)
	}
	if decimalComma {
		text = strings.Replace(text, ",", ".", 1)
	}
	float, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return cell{kind: textCell}
	}
	return cell{kind: floatCell, float: float}
}

// parsePlainNumber is the quick way for the commonest cells, such as 42 and -12.375. Up to 15 digits
// and a power of ten are both exact, so their quotient is correctly rounded.
func parsePlainNumber(text string) (cell, bool) {
	const maxDigits = 15
	digits := strings.TrimPrefix(text, "-")
	sign := int64(1 - 2*(len(text)-len(digits)))
	mantissa, rest := cutDigits(0, digits)
	whole := len(digits) - len(rest)
	switch {
	case whole == 0:
		return cell{}, false
	case rest == "":
		hasLeadingZero := digits[0] == '0' && whole > 1
		return cell{intCell, sign * mantissa, float64(sign * mantissa)}, whole <= maxDigits && !hasLeadingZero
	case rest[0] != '.':
		return cell{}, false
	}
	mantissa, rest = cutDigits(mantissa, rest[1:])
	if rest != "" {
		return cell{}, false
	}
	if len(digits) <= maxDigits+1 {
		return cell{kind: floatCell, float: float64(sign) * float64(mantissa) / math.Pow10(len(digits)-1-whole)}, true
	}
	float, err := strconv.ParseFloat(text, 64)
	return cell{kind: floatCell, float: float}, err == nil
}

// cutDigits appends the digits at the start of text to number, which may overflow.
func cutDigits(number int64, text string) (_ int64, rest string) {
	i := 0
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		number = 10*number + int64(text[i]-'0')
	}
	return number, text[i:]
}

func parseInteger(text, digits string) cell {
	const shortestPhoneNumber = 8
	integer, err := strconv.ParseInt(text, 10, 64)
	c := cell{intCell, integer, float64(integer)}
	hasLeadingZero := digits[0] == '0' && len(digits) > 1
	isPhoneNumber := text[0] == '+' && len(digits) >= shortestPhoneNumber
	switch {
	case err != nil || hasLeadingZero || isPhoneNumber:
		if unsigned, err := strconv.ParseUint(text, 10, 64); err == nil && digits[0] != '0' {
			return cell{unsignedCell, int64(unsigned), float64(unsigned)}
		}
		c.float, err = strconv.ParseFloat(text, 64)
		if err != nil {
			return cell{kind: textCell}
		}
		c.kind = codeCell
	case integer > maxExactInteger || integer < -maxExactInteger:
		c.kind = wideIntCell
	}
	return c
}

func parseWord(text string) cell {
	switch text {
	case "", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL":
		return cell{kind: missingCell, float: math.NaN()}
	case "nan", "NaN", "NAN", "-nan":
		return cell{kind: floatCell, float: math.NaN()}
	case "inf", "+inf", "Inf", "+Inf", "Infinity":
		return cell{kind: floatCell, float: math.Inf(1)}
	case "-inf", "-Inf", "-Infinity":
		return cell{kind: floatCell, float: math.Inf(-1)}
	case "true", "True", "TRUE":
		return cell{boolCell, 1, 1}
	case "false", "False", "FALSE":
		return cell{kind: boolCell}
	}
	return cell{kind: textCell}
}

// appendFloat writes the fewest digits that give v back in its dtype, and always as a float.
func appendFloat(text []byte, v float64, dtype tensor.DType) []byte {
	switch {
	case math.IsNaN(v):
		return append(text, "nan"...)
	case math.IsInf(v, 1):
		return append(text, "inf"...)
	case math.IsInf(v, -1):
		return append(text, "-inf"...)
	}
	format, bits := byte('f'), 32
	if size := math.Abs(v); size != 0 && (size < 1e-4 || size >= 1e16) {
		format = 'e'
	}
	if dtype == tensor.Float64 {
		bits = 64
	}
	start := len(text)
	text = strconv.AppendFloat(text, v, format, -1, bits)
	if format == 'f' && bytes.IndexByte(text[start:], '.') < 0 {
		text = append(text, ".0"...)
	}
	return text
}

// looksLikeFormula reports whether a spreadsheet would compute text, apart from any
// apostrophes before it. Such text is saved behind one more apostrophe, and loaded with one fewer.
func looksLikeFormula(text string) bool {
	text = strings.TrimLeft(text, "' ")
	return text != "" && strings.IndexByte("=+-@\t\r", text[0]) >= 0
}

// unguard takes off the apostrophe that keeps a spreadsheet from computing a text.
func unguard(text string) string {
	if rest, guarded := strings.CutPrefix(text, "'"); guarded && looksLikeFormula(rest) {
		return rest
	}
	return text
}
