package interp

import (
	"bytes"
	"cmp"
	"math"
	"slices"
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

// maxDigits bounds a width or precision.
const maxDigits = 1_000_000

// cursor reads a spec from left to right.
type cursor string

// take moves past the next byte and returns it if it is among choices.
func (c *cursor) take(choices string) byte {
	if *c == "" || strings.IndexByte(choices, (*c)[0]) < 0 {
		return 0
	}
	next := (*c)[0]
	*c = (*c)[1:]
	return next
}

// number reads digits, of which there may be none.
func (c *cursor) number() (n int) {
	for ; *c != "" && (*c)[0]-'0' <= 9; *c = (*c)[1:] {
		n = min(n*10+int((*c)[0]-'0'), maxDigits+1)
	}
	return n
}

func (c *cursor) precision() int {
	if c.take(".") == 0 {
		return -1
	}
	return c.number()
}

// parseSpec gives nil for the empty spec.
func parseSpec(text string) (*spec, error) {
	const aligns = "<>^="
	if text == "" {
		return nil, nil
	}
	s, c := new(spec), cursor(text)
	if _, size := utf8.DecodeRuneInString(text); size < len(text) && strings.IndexByte(aligns, text[size]) >= 0 {
		s.fill, c = text[:size], c[size:]
	}
	s.align, s.sign, s.alternate, s.zeros = c.take(aligns), c.take("+- "), c.take("#") != 0, c.take("0") != 0
	s.width, s.grouping, s.precision, s.verb = c.number(), c.take(",_"), c.precision(), c.take("bcdeEfFgGnosxX%")
	if c != "" {
		return nil, Errorf("%s is not a format spec", Brief(text)).Hint("some that are: .3f  8d  >10  .2e  .1%%  ,")
	}
	return s, nil
}

// formatField formats {v!conversion:spec}.
func (t *Thread) formatField(v Value, conversion byte, specText string) (string, error) {
	s, err := parseSpec(specText)
	if err != nil {
		return "", err
	}
	return t.text.finish(t.appendField(t.text.buffer(), valOf(v), conversion, s))
}

func (t *Thread) appendField(out []byte, v val, conversion byte, s *spec) (_ []byte, err error) {
	var text string
	n, isInt := v.int()
	switch {
	case s != nil && conversion == 0:
		return t.format(out, v, s)
	case s == nil && isInt:
		return strconv.AppendInt(out, int64(n), 10), nil
	case conversion == 'r':
		text, err = t.repr(v.value())
	default:
		text, err = t.Str(v.value())
	}
	if err != nil {
		return nil, err
	}
	if s == nil || s.verb == 's' && s.width == 0 && s.precision < 0 {
		return appendText(out, text)
	}
	return t.format(out, valOf(text), s)
}

// format appends v to out, as do the methods of spec.
func (t *Thread) format(out []byte, v val, s *spec) ([]byte, error) {
	if max(s.width, s.precision) > maxDigits {
		return nil, Errorf("a width or precision is at most %d", maxDigits)
	}
	host, err := v.host()
	if err != nil && (s.verb != 0 || s.precision >= 0) {
		return nil, err
	}
	if err != nil {
		host = v
	}
	n, isInt := boolAsInt(host).int()
	f, isNumber := boolAsInt(host).float()
	switch {
	case isNumber && (strings.IndexByte("eEfFgG%", s.verb) >= 0 || !isInt && (s.verb == 0 || s.verb == 'n')):
		return s.float(out, f), nil
	case isInt && s.verb != 's' && s.precision < 0:
		return s.integer(out, n), nil
	case !isNumber && (s.verb == 0 || s.verb == 's'):
		text, err := t.Str(host.ref)
		if err != nil {
			return nil, err
		}
		return s.text(out, text)
	case s.verb == 0 || s.precision >= 0 && s.verb == 'd':
		return nil, Errorf("cannot format %s with a precision", Describe(v.value())).Hint("add f, as in .2f")
	}
	return nil, Errorf("cannot format %s with %c", Describe(v.value()), s.verb)
}

func (s spec) text(out []byte, text string) ([]byte, error) {
	if s.precision >= 0 && utf8.RuneCountInString(text) > s.precision {
		text = string([]rune(text)[:s.precision])
	}
	s.align = cmp.Or(s.align, '<')
	written, err := appendText(out, text)
	return s.pad(written, len(out), len(out)), err
}

func (s *spec) integer(out []byte, n int) []byte {
	start, base, group := len(out), 10, 3
	switch s.verb {
	case 'c':
		out = s.appendSign(out, false)
		return s.number(utf8.AppendRune(out, rune(n)), start, len(out), 0)
	case 'b':
		base = 2
	case 'o':
		base = 8
	case 'x', 'X':
		base = 16
	}
	out = s.appendSign(out, n < 0)
	if base != 10 {
		group = 4
		if s.alternate {
			out = append(out, '0', s.verb)
		}
	}
	body := len(out)
	out = strconv.AppendUint(out, uint64(max(n, -n)), base)
	if s.verb == 'X' {
		copy(out[body:], bytes.ToUpper(out[body:]))
	}
	return s.number(insertRepeated(out, body, "0", s.precision-len(out[body:])), start, body, group)
}

func (s *spec) float(out []byte, f float64) []byte {
	start, size, group := len(out), math.Abs(f), 0
	if s.verb == '%' {
		size *= 100
	}
	out = s.appendSign(out, math.Signbit(f) && !math.IsNaN(f))
	body := len(out)
	if math.IsNaN(size) || math.IsInf(size, 0) {
		out = append(out, formatFloat(size)...)
	} else {
		out, group = s.digits(out, size), 3
	}
	switch s.verb {
	case 'E', 'F', 'G':
		copy(out[body:], bytes.ToUpper(out[body:]))
	case '%':
		out = append(out, '%')
	}
	return s.number(out, start, body, group)
}

// digits writes a finite, non-negative float.
func (s *spec) digits(out []byte, f float64) []byte {
	precision := s.precision
	if precision < 0 && s.verb == 0 {
		return append(out, formatFloat(f)...)
	}
	if precision < 0 {
		precision = 6
	}
	form, general := byte('f'), false
	switch s.verb {
	case 'f', 'F', '%':
		if !s.alternate {
			return strconv.AppendFloat(out, f, form, precision, 64)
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
	out = append(out, whole...)
	if fraction != "" || s.alternate {
		out = append(append(out, '.'), fraction...)
	}
	if scientific {
		out = append(append(out, 'e'), exponent...)
	}
	return out
}

// number adds the separators between groups of the whole digits, and the padding, to the number that ends out.
// Its sign and prefix lie from start up to body.
func (s spec) number(out []byte, start, body, group int) []byte {
	if s.zeros {
		s.align = cmp.Or(s.align, '=')
	}
	if s.grouping != 0 && group > 0 {
		whole, rest := string(out[body:]), ""
		if end := strings.IndexAny(whole, ".eE%"); end >= 0 && group == 3 { // e is a digit in hex
			whole, rest = whole[:end], whole[end:]
		}
		if room := s.width - (body - start) - len(rest); s.align == '=' && s.filler() == "0" {
			whole = strings.Repeat("0", max(room-(room-1)/(group+1)-len(whole), 0)) + whole
		}
		out = out[:body]
		for i := range len(whole) {
			if i > 0 && (len(whole)-i)%group == 0 {
				out = append(out, s.grouping)
			}
			out = append(out, whole[i])
		}
		out = append(out, rest...)
	}
	return s.pad(out, start, body)
}

func (s *spec) appendSign(out []byte, negative bool) []byte {
	if negative {
		return append(out, '-')
	}
	if s.sign == '+' || s.sign == ' ' {
		return append(out, s.sign)
	}
	return out
}

func (s *spec) filler() string {
	if s.fill == "" && s.zeros {
		return "0"
	}
	return cmp.Or(s.fill, " ")
}

// pad widens out[start:], in which what follows any sign and prefix starts at body.
func (s *spec) pad(out []byte, start, body int) []byte {
	if s.width == 0 {
		return out
	}
	missing, fill := s.width-utf8.RuneCount(out[start:]), s.filler()
	switch s.align {
	case '<':
		return insertRepeated(out, len(out), fill, missing)
	case '^':
		return insertRepeated(insertRepeated(out, len(out), fill, missing-missing/2), start, fill, missing/2)
	case '=':
		return insertRepeated(out, body, fill, missing)
	}
	return insertRepeated(out, start, fill, missing)
}

func insertRepeated(out []byte, at int, fill string, count int) []byte {
	if count <= 0 {
		return out
	}
	return slices.Insert(out, at, []byte(strings.Repeat(fill, count))...)
}
