package interp

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// spec is Python's format specification: [[fill]align][sign][#][0][width][grouping][.precision][verb].
type spec struct {
	fill             string
	align, sign      byte
	alternate, zeros bool
	width, precision int // the precision is -1 if not given
	grouping, verb   byte
}

// mostDigits bounds a width or precision.
const mostDigits = 1_000_000

// cursor reads a spec from left to right.
type cursor string

// take moves past the next byte and returns it if it is among choices.
func (c *cursor) take(choices string) byte {
	for i := 0; *c != "" && i < len(choices); i++ {
		if (*c)[0] == choices[i] {
			*c = (*c)[1:]
			return choices[i]
		}
	}
	return 0
}

// number reads digits, of which there may be none.
func (c *cursor) number() (n int) {
	for ; *c != "" && (*c)[0]-'0' <= 9; *c = (*c)[1:] {
		n = min(n*10+int((*c)[0]-'0'), mostDigits+1)
	}
	return n
}

func (c *cursor) precision() int {
	if c.take(".") == 0 {
		return -1
	}
	return c.number()
}

func parseSpec(text string) (spec, error) {
	const aligns = "<>^="
	var s spec
	c := cursor(text)
	if _, size := utf8.DecodeRuneInString(text); size < len(text) && strings.IndexByte(aligns, text[size]) >= 0 {
		s.fill, c = text[:size], c[size:]
	}
	s.align, s.sign, s.alternate, s.zeros = c.take(aligns), c.take("+- "), c.take("#") != 0, c.take("0") != 0
	s.width, s.grouping, s.precision, s.verb = c.number(), c.take(",_"), c.precision(), c.take("bcdeEfFgGnosxX%")
	if c != "" {
		return s, Errorf("%s is not a format spec", Brief(text)).Hint("some that are: .3f  8d  >10  .2e  .1%%  ,")
	}
	return s, nil
}

// formatField formats {v!conversion:spec}.
func (t *Thread) formatField(v Value, conversion byte, specText string) (text string, err error) {
	switch {
	case conversion == 'r':
		text, err = t.repr(v)
	case conversion == 's' || specText == "":
		text, err = t.Str(v)
	}
	if err != nil || specText == "" {
		return text, err
	} else if conversion != 0 {
		v = text
	}
	s, err := parseSpec(specText)
	if err != nil {
		return "", err
	}
	return t.format(v, s)
}

func (t *Thread) format(v Value, s spec) (string, error) {
	if max(s.width, s.precision) > mostDigits {
		return "", Errorf("a width or precision is at most %d", mostDigits)
	}
	host, err := HostValue(v)
	if err != nil && (s.verb != 0 || s.precision >= 0) {
		return "", err
	} else if err != nil {
		host = v
	}
	floating := strings.IndexByte("eEfFgG%", s.verb) >= 0
	switch x := host.(type) {
	case int, bool:
		if n, _ := AsInt(x); floating {
			return s.float(float64(n)), nil
		} else if s.verb != 's' && s.precision < 0 {
			return s.integer(n), nil
		}
	case float64:
		if floating || s.verb == 0 || s.verb == 'n' {
			return s.float(x), nil
		}
	default:
		if s.verb == 0 || s.verb == 's' {
			text, err := t.Str(x)
			return s.text(text), err
		}
	}
	if s.verb == 0 || s.precision >= 0 && s.verb == 'd' {
		return "", Errorf("cannot format %s with a precision", Describe(v)).Hint("add f, as in .2f")
	}
	return "", Errorf("cannot format %s with %c", Describe(v), s.verb)
}

func (s spec) text(text string) string {
	if s.precision >= 0 && utf8.RuneCountInString(text) > s.precision {
		text = string([]rune(text)[:s.precision])
	}
	s.align = cmp.Or(s.align, '<')
	return s.pad("", text)
}

func (s spec) integer(n int) string {
	base, prefix, group := 10, "", 3
	switch s.verb {
	case 'c':
		return s.number(false, "", string(rune(n)), "", 0)
	case 'b':
		base = 2
	case 'o':
		base = 8
	case 'x', 'X':
		base = 16
	}
	if base != 10 {
		if group = 4; s.alternate {
			prefix = "0" + string(s.verb)
		}
	}
	digits := strings.TrimPrefix(strconv.FormatInt(int64(n), base), "-")
	if s.verb == 'X' {
		digits = strings.ToUpper(digits)
	}
	return s.number(n < 0, prefix, strings.Repeat("0", max(s.precision-len(digits), 0))+digits, "", group)
}

func (s spec) float(f float64) string {
	size, suffix := math.Abs(f), ""
	if s.verb == '%' {
		size, suffix = size*100, "%"
	}
	var text string
	var group int
	if math.IsNaN(size) || math.IsInf(size, 0) {
		text = formatFloat(size)
	} else {
		text, group = s.digits(size), 3
	}
	if s.verb == 'E' || s.verb == 'F' || s.verb == 'G' {
		text = strings.ToUpper(text)
	}
	fraction := strings.TrimLeft(text, "0123456789")
	return s.number(math.Signbit(f) && !math.IsNaN(f), "", text[:len(text)-len(fraction)], fraction+suffix, group)
}

// digits writes a finite, non-negative float.
func (s spec) digits(f float64) string {
	precision := s.precision
	if precision < 0 && s.verb == 0 {
		return formatFloat(f)
	} else if precision < 0 {
		precision = 6
	}
	form, general := byte('f'), false
	switch s.verb {
	case 'f', 'F', '%':
		if !s.alternate {
			return strconv.FormatFloat(f, form, precision, 64)
		}
	case 'e', 'E':
		form = 'e'
	case 'g', 'G', 'n', 0:
		general, precision = true, max(precision, 1)-1
		_, power, _ := strings.Cut(strconv.FormatFloat(f, 'e', precision, 64), "e")
		// With no verb, fixed notation must leave room for a digit after the point.
		if exponent, _ := strconv.Atoi(power); exponent < -4 || exponent > precision-boolToInt(s.verb == 0) {
			form = 'e'
		} else {
			precision -= exponent
		}
	}
	mantissa, exponent, scientific := strings.Cut(strconv.FormatFloat(f, form, precision, 64), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	if general && !s.alternate {
		fraction = strings.TrimRight(fraction, "0")
	}
	if fraction == "" && s.verb == 0 && !scientific {
		fraction = "0"
	}
	if fraction != "" || s.alternate {
		whole += "." + fraction
	}
	if scientific {
		return whole + "e" + exponent
	}
	return whole
}

// number adds the sign, the separators between groups of the whole digits, and the padding.
func (s spec) number(negative bool, prefix, whole, rest string, group int) string {
	if negative {
		prefix = "-" + prefix
	} else if s.sign == '+' || s.sign == ' ' {
		prefix = string(s.sign) + prefix
	}
	if s.zeros {
		s.align = cmp.Or(s.align, '=')
	}
	if s.grouping != 0 && group > 0 {
		if room := s.width - len(prefix) - len(rest); s.align == '=' && s.filler() == "0" {
			whole = strings.Repeat("0", max(room-(room-1)/(group+1)-len(whole), 0)) + whole
		}
		var grouped strings.Builder
		for i := range len(whole) {
			if i > 0 && (len(whole)-i)%group == 0 {
				grouped.WriteByte(s.grouping)
			}
			grouped.WriteByte(whole[i])
		}
		whole = grouped.String()
	}
	return s.pad(prefix, whole+rest)
}

func (s spec) filler() string {
	if s.fill == "" && s.zeros {
		return "0"
	}
	return cmp.Or(s.fill, " ")
}

func (s spec) pad(prefix, body string) string {
	missing := max(s.width-len(prefix)-utf8.RuneCountInString(body), 0)
	if missing == 0 {
		return prefix + body
	}
	fill := func(count int) string { return strings.Repeat(s.filler(), count) }
	switch s.align {
	case '<':
		return prefix + body + fill(missing)
	case '^':
		return fill(missing/2) + prefix + body + fill(missing-missing/2)
	case '=':
		return prefix + fill(missing) + body
	}
	return fill(missing) + prefix + body
}
