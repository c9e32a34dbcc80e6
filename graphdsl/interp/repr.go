package interp

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tfrepl/tfrepl/internal/words"
)

// Reprer has a form for the inside of a list that differs from its String.
type Reprer interface {
	Repr() string
}

// Repr is Python's repr, cut short after a megabyte.
func Repr(v Value) string { return cutRepr(v, 1<<20) }

// Brief is Repr cut to fit in a message.
func Brief(v Value) string { return cutRepr(v, 200) }

// Str is Python's str; of a container, cut as by Repr.
func Str(v Value) string {
	if text, ok := ownText(v); ok {
		return text
	}
	return Repr(v)
}

// Str is Python's str, never cut. It fails on an interrupt or past the limits.
func (t *Thread) Str(v Value) (string, error) {
	if text, ok := ownText(v); ok {
		return text, nil
	}
	return t.repr(v)
}

func (t *Thread) repr(v Value) (string, error) {
	p := printer{thread: t, limit: MaxTextBytes}
	err := p.write(v)
	if errors.Is(err, errTooLong) {
		err = checkText(math.MaxInt)
	}
	return string(p.text), err
}

func ownText(v Value) (string, bool) {
	text, ok := v.(string)
	if ok {
		return text, true
	}
	if n, ok := v.(int); ok {
		return strconv.Itoa(n), true
	} else if !isPlain(v) {
		if stringer, ok := As[fmt.Stringer](v); ok {
			return stringer.String(), true
		}
	}
	return "", false
}

func cutRepr(v Value, limit int) string {
	p := printer{limit: limit}
	if p.write(v) != nil {
		return strings.ToValidUTF8(string(p.text[:min(limit, len(p.text))]), "") + "..."
	}
	return string(p.text)
}

// Describe is a short account of a value for messages: "3", "a list of 2 items", "float32[2, 3]".
func Describe(v Value) string {
	switch x := v.(type) {
	case nil, bool, int, float64, complex128, string, Bytes, Range, Slice, Ellipsis:
		return cutRepr(v, 40)
	case *List, Tuple, *Dict:
		length, _ := Len(v)
		return "a " + TypeName(v) + " of " + words.Count(length, "item")
	case *Function:
		return "a function"
	case *Builtin:
		return "the function " + x.Name
	default:
		if describer, ok := As[Describer](x); ok {
			return describer.Describe()
		}
	}
	name := TypeName(v)
	if strings.ContainsAny(name[:1], "aeiou") {
		return "an " + name
	}
	return "a " + name
}

var errTooLong = errors.New("too long")

type printer struct {
	thread *Thread // nil if the limit is small enough to need no interrupting
	limit  int
	text   []byte
	open   []Value // the containers being written
}

func (p *printer) write(v Value) error {
	switch x := v.(type) {
	case nil:
		p.add("None")
	case bool:
		p.add([]string{"False", "True"}[boolToInt(x)])
	case int:
		p.text = strconv.AppendInt(p.text, int64(x), 10)
	case float64:
		p.add(formatFloat(x))
	case complex128:
		p.add(strings.Replace(strconv.FormatComplex(x, 'g', -1, 128), "i)", "j)", 1))
	case string:
		p.quote(x, false)
	case Bytes:
		p.quote(string(x), true)
	case *List:
		return p.container(x, "[", "]", len(x.Items), func(i int) error { return p.write(x.Items[i]) })
	case Tuple:
		return p.container(x, "(", ",)"[boolToInt(len(x) != 1):], len(x), func(i int) error { return p.write(x[i]) })
	case *Dict:
		return p.dict(x)
	case Slice:
		p.add("slice")
		return p.write(Tuple{x.Start, x.Stop, x.Step})
	default:
		p.add(objectRepr(v))
	}
	if len(p.text) > p.limit {
		return errTooLong
	}
	return nil
}

func (p *printer) add(text string) { p.text = append(p.text, text...) }

func objectRepr(v Value) string {
	switch x := v.(type) {
	case Range:
		if x.Step == 1 {
			return fmt.Sprintf("range(%d, %d)", x.Start, x.at(x.Count))
		}
		return fmt.Sprintf("range(%d, %d, %d)", x.Start, x.at(x.Count), x.Step)
	case Ellipsis:
		return "..."
	case *Function:
		return fmt.Sprintf("<function %s(%s)>", x.Name, x.Params)
	case *Builtin:
		return fmt.Sprintf("<function %s(%s)>", x.Name, x.Params)
	}
	reprer, ok := As[Reprer](v)
	if ok {
		return reprer.Repr()
	}
	if text, ok := ownText(v); ok {
		return text
	}
	return "<" + TypeName(v) + ">"
}

// Repr implements [Reprer].
func (r *Record) Repr() string {
	fields := make([]string, len(r.Fields))
	for i, field := range r.Fields {
		fields[i] = field.Name + "=" + Brief(field.Value)
	}
	return r.Type + "(" + strings.Join(fields, ", ") + ")"
}

func (p *printer) dict(d *Dict) error {
	next := 0
	return p.container(d, "{", "}", d.Len(), func(int) error {
		for isUnbound(d.entries[next].key.ref) {
			next++
		}
		e := d.entries[next]
		next++
		if err := p.write(e.key.value()); err != nil {
			return err
		}
		p.add(": ")
		return p.write(e.value.value())
	})
}

func (p *printer) container(v Value, opener, closer string, count int, item func(int) error) error {
	p.add(opener)
	if count > 0 && slices.ContainsFunc(p.open, func(open Value) bool { return Same(open, v) }) {
		p.add("..." + closer[len(closer)-1:])
		return nil
	}
	if len(p.open) >= MaxValueDepth {
		return TooDeep()
	}
	p.open = append(p.open, v)
	for i := range count {
		if i > 0 {
			p.add(", ")
		}
		err := item(i)
		if err != nil {
			return err
		}
		if len(p.text) > p.limit {
			return errTooLong
		}
		if p.thread != nil {
			if err := p.thread.Tick(); err != nil {
				return err
			}
		}
	}
	p.open = p.open[:len(p.open)-1]
	p.add(closer)
	return nil
}

func (p *printer) quote(text string, bytes bool) {
	quote := '\''
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		quote = '"'
	}
	if bytes {
		p.add("b")
	}
	p.add(string(quote))
	for text != "" && len(p.text) <= p.limit {
		char, size := utf8.DecodeRuneInString(text)
		raw := bytes && char >= utf8.RuneSelf || char == utf8.RuneError && size == 1
		if raw {
			char, size = rune(text[0]), 1
		}
		text = text[size:]
		switch {
		case char == quote || char == '\\':
			p.add(`\` + string(char))
		case char == '\n' || char == '\r' || char == '\t':
			p.add(strings.Trim(strconv.QuoteRune(char), "'"))
		case unicode.IsPrint(char) && !raw:
			p.text = utf8.AppendRune(p.text, char)
		case char <= 0xff:
			p.text = fmt.Appendf(p.text, `\x%02x`, char)
		default:
			p.add(strings.Trim(strconv.QuoteRuneToASCII(char), "'"))
		}
	}
	p.add(string(quote))
}

// formatFloat is Python's repr of a float.
func formatFloat(f float64) string {
	size := math.Abs(f)
	switch {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 0):
		return "-inf"[boolToInt(f > 0):]
	case size >= 1e16 || size < 1e-4 && size != 0:
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', 1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}
