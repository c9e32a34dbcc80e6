package interp

import (
	"cmp"
	"strconv"
	"strings"
)

// interpolate is Python's template % values.
func (t *Thread) interpolate(template string, values Value) (_ Value, err error) {
	pending, ok := values.(Tuple)
	if !ok {
		pending = Tuple{values}
	}
	named, _ := values.(*Dict)
	result := t.text.buffer()
	for {
		literal, rest, found := strings.Cut(template, "%")
		result = append(result, literal...)
		if !found {
			break
		}
		c := cursor(rest)
		if c.take("%") != 0 {
			result, template = append(result, '%'), string(c)
			continue
		}
		var v Value
		switch {
		case named != nil && c.take("(") != 0:
			key, after, _ := strings.Cut(string(c), ")")
			v, ok = named.Get(key)
			if !ok {
				return nil, Errorf("the dict has no key %s", Brief(key))
			}
			c = cursor(after)
		case len(pending) == 0:
			return nil, Errorf("the format has more fields than there are values")
		default:
			v, pending = pending[0], pending[1:]
		}
		result, err = t.percentField(result, &c, v)
		if err != nil {
			return nil, err
		}
		if err := checkText(len(result)); err != nil {
			return nil, err
		}
		template = string(c)
	}
	if len(pending) > 0 && named == nil {
		return nil, Errorf("the format has fewer fields than there are values")
	}
	return t.text.finish(result, nil)
}

func (t *Thread) percentField(out []byte, c *cursor, v Value) ([]byte, error) {
	var s spec
	for flag := c.take("-+ #0"); flag != 0; flag = c.take("-+ #0") {
		switch flag {
		case '-':
			s.align = '<'
		case '#':
			s.alternate = true
		case '0':
			s.zeros = true
		default:
			s.sign = max(s.sign, flag) // a + beats a space
		}
	}
	s.zeros = s.zeros && s.align == 0
	s.width, s.precision, s.verb = c.number(), c.precision(), c.take("cdeEfFgGiorsxX")
	switch s.verb {
	case 0:
		return nil, Errorf("a %% in the format is not followed by a field such as d, s or .3f").
			Hint("write %%%% for a percent sign")
	case 'r', 's':
		conversion := s.verb
		s.verb, s.zeros, s.align = 's', false, cmp.Or(s.align, '>')
		return t.appendField(out, valOf(v), conversion, &s)
	case 'd', 'i', 'o', 'x', 'X':
		if _, isNumber := AsFloat(v); isNumber && max(s.width, s.precision) <= maxDigits {
			n, err := truncate(valOf(hostOrNil(v)))
			return s.integer(out, n), err
		}
	}
	return t.format(out, valOf(v), &s)
}

// templateFiller is Python's str.format.
type templateFiller struct {
	thread     *Thread
	positional Tuple
	named      *Dict
	next       int
}

func (f *templateFiller) fill(template string, inSpec bool) (string, error) {
	var result strings.Builder
	for {
		brace := strings.IndexAny(template, "{}")
		if brace < 0 {
			return result.String() + template, nil
		}
		result.WriteString(template[:brace])
		template = template[brace:]
		if len(template) > 1 && template[1] == template[0] {
			result.WriteByte(template[0])
			template = template[2:]
			continue
		}
		end := closingBrace(template)
		if end <= 0 || inSpec && strings.Contains(template[1:end], "{") {
			return "", Errorf("the format has an unmatched %c", template[0]).Hint("write {{ and }} for braces")
		}
		text, err := f.field(template[1:end])
		err = cmp.Or(err, checkText(result.Len()+len(text)))
		if err != nil {
			return "", err
		}
		result.WriteString(text)
		template = template[end+1:]
	}
}

func closingBrace(text string) int {
	depth := 0
	for i := range len(text) {
		depth += boolToInt(text[i] == '{') - boolToInt(text[i] == '}')
		if depth <= 0 {
			return i
		}
	}
	return -1
}

func (f *templateFiller) field(field string) (string, error) {
	head, spec, _ := strings.Cut(field, ":")
	name, conversion, _ := strings.Cut(head, "!")
	if name == "" {
		name = strconv.Itoa(f.next)
		f.next++
	}
	v, ok := f.named.Get(name)
	if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(f.positional) {
		v, ok = f.positional[i], true
	}
	if !ok || conversion != "" && conversion != "r" && conversion != "s" {
		return "", Errorf("format has no value for {%s}", field).
			Hint(`a field takes a number or a keyword; an f-string, f"{x[0]}", takes any expression`)
	}
	spec, err := f.fill(spec, true)
	if err != nil {
		return "", err
	}
	return f.thread.formatField(v, (conversion + "\x00")[0], spec)
}
