package interp

import (
	"cmp"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// textMethod works on the text of a str or bytes.
type textMethod func(c *Call, text string) (Value, error)

func defineTextMethods() {
	define := func(tables ...*methods) func(name, params, doc string, fn textMethod) {
		return func(name, params, doc string, fn textMethod) {
			for _, table := range tables {
				table.add(name, params, doc, func(c *Call) (Value, error) {
					text, _ := textOf(c.receiver)
					return fn(c, text)
				})
			}
		}
	}
	both, str, bytes := define(&strMethods, &bytesMethods), define(&strMethods), define(&bytesMethods)

	both("split",
		"sep=None, maxsplit=-1", "The parts between separators, by default runs of white space.", split(false))
	both("rsplit", "sep=None, maxsplit=-1", "Like split, counting from the end.", split(true))
	both("splitlines", "", "The lines, without their ends.", splitLines)
	both("partition", "sep", "What comes before the first separator, the separator, and the rest.", partition(false))
	both("rpartition", "sep", "What comes before the last separator, the separator, and the rest.", partition(true))
	both("join", "iterable", "The strings with this one between them.", join)
	both("strip", "chars=None", "Without white space, or chars, at either end.", strip(strings.TrimFunc))
	both("lstrip", "chars=None", "Without white space, or chars, at the start.", strip(strings.TrimLeftFunc))
	both("rstrip", "chars=None", "Without white space, or chars, at the end.", strip(strings.TrimRightFunc))
	both("removeprefix", "prefix", "Without a prefix, if it is there.", remove(strings.TrimPrefix))
	both("removesuffix", "suffix", "Without a suffix, if it is there.", remove(strings.TrimSuffix))
	both("startswith", "prefix", "Whether it starts with a prefix, or one of several.", hasAffix(strings.HasPrefix))
	both("endswith", "suffix", "Whether it ends with a suffix, or one of several.", hasAffix(strings.HasSuffix))
	both("replace", "old, new, count=-1", "With new in place of old.", replace)
	both("find", "part, start=None, end=None", "Where part first occurs, or -1.", search(strings.Index, false))
	both("rfind", "part, start=None, end=None", "Where part last occurs, or -1.", search(strings.LastIndex, false))
	both("index", "part, start=None, end=None", "Where part first occurs, or an error.", search(strings.Index, true))
	both("count", "part", "How often part occurs.", countText)

	str("format", "*values, **named", "With values in place of its {} fields.", formatTemplate)
	str("upper", "", "In upper case.", mapText(strings.ToUpper))
	str("lower", "", "In lower case.", mapText(strings.ToLower))
	str("title", "", "With a capital at the start of each word.", mapText(title))
	str("capitalize", "", "With a capital at the start and nowhere else.", mapText(capitalize))
	str("ljust", `width, fill=" "`, "Padded on the right.", justify('<'))
	str("rjust", `width, fill=" "`, "Padded on the left.", justify('>'))
	str("center", `width, fill=" "`, "Padded on both sides.", justify('^'))
	str("zfill", "width", "Padded with zeros after any sign.", justify('='))
	str("isdigit", "", "Whether it is all digits.", consistsOf(unicode.IsDigit))
	str("isalpha", "", "Whether it is all letters.", consistsOf(unicode.IsLetter))
	str("isalnum", "", "Whether it is all letters and digits.",
		consistsOf(func(r rune) bool { return unicode.In(r, unicode.L, unicode.N) }))
	str("isspace", "", "Whether it is all white space.", consistsOf(unicode.IsSpace))
	str("isupper", "", "Whether it has letters, all in upper case.", hasCase(unicode.IsUpper, unicode.IsLower))
	str("islower", "", "Whether it has letters, all in lower case.", hasCase(unicode.IsLower, unicode.IsUpper))
	str("encode", `encoding="utf-8"`, "As UTF-8 bytes.", func(c *Call, text string) (Value, error) {
		return Bytes(text), checkEncoding(c)
	})

	bytes("decode", `encoding="utf-8"`, "As a str, read as UTF-8.", decode)
	bytes("hex", "", "As two hex digits a byte.", func(_ *Call, text string) (Value, error) {
		return hex.EncodeToString([]byte(text)), checkText(2 * len(text))
	})
}

func (c *Call) textList(parts []string) []Value {
	items := make([]Value, len(parts))
	for i, part := range parts {
		items[i] = sameText(c.receiver, part)
	}
	return items
}

func split(fromEnd bool) textMethod {
	return func(c *Call, text string) (Value, error) {
		var separator string
		var most int
		if err := c.unpackHost(&separator, &most); err != nil {
			return nil, err
		}
		if separator == "" && !c.Omitted(0) {
			return nil, Errorf("%s: the separator is empty", c.Name).Hint("list(text) gives the characters")
		}
		trim := strings.TrimLeftFunc
		if fromEnd {
			trim = strings.TrimRightFunc
		}
		const maxForeseen = 256
		parts := &List{
			Items: make([]Value, 0, 1+strings.Count(text[:min(len(text), maxForeseen)], cmp.Or(separator, " "))),
		}
		for found := true; found; most-- {
			if separator == "" {
				text = trim(text, unicode.IsSpace)
				if text == "" {
					break
				}
			}
			part := text
			found = most != 0
			if found {
				part, text, found = cut(text, separator, fromEnd)
			}
			if err := parts.append(sameText(c.receiver, part)); err != nil {
				return nil, err
			} else if err := c.Tick(); err != nil {
				return nil, err
			}
		}
		if fromEnd {
			slices.Reverse(parts.Items)
		}
		return parts, nil
	}
}

// cut takes the part before the first separator, or after the last. The empty separator is any white space.
func cut(text, separator string, fromEnd bool) (part, rest string, found bool) {
	var at int
	size := len(separator)
	switch {
	case separator == "":
		at, size = findSpace(text, fromEnd)
	case fromEnd:
		at = strings.LastIndex(text, separator)
	default:
		at = strings.Index(text, separator)
	}
	switch {
	case at < 0:
		return text, "", false
	case fromEnd:
		return text[at+size:], text[:at], true
	}
	return text[:at], text[at+size:], true
}

func findSpace(text string, fromEnd bool) (at, size int) {
	if fromEnd {
		at = strings.LastIndexFunc(text, unicode.IsSpace)
	} else {
		// This passes most of a word without a call for each character.
		for at < len(text) && text[at] > ' ' && text[at] < utf8.RuneSelf {
			at++
		}
		more := strings.IndexFunc(text[at:], unicode.IsSpace)
		if more < 0 {
			return -1, 0
		}
		at += more
	}
	_, size = utf8.DecodeRuneInString(text[max(at, 0):])
	return at, size
}

func splitLines(c *Call, text string) (Value, error) {
	var lines []string
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
		if err := c.Tick(); err != nil {
			return nil, err
		}
	}
	return &List{Items: c.textList(lines)}, nil
}

func partition(fromEnd bool) textMethod {
	return func(c *Call, text string) (Value, error) {
		separator, _ := AsString(c.Args[0])
		if separator == "" {
			return nil, c.ArgError(0, "a string that is not empty")
		}
		part, rest, found := cut(text, separator, fromEnd)
		parts := []string{part, separator[:len(separator)*boolToInt(found)], rest}
		if fromEnd {
			slices.Reverse(parts)
		}
		return Tuple(c.textList(parts)), nil
	}
}

func join(c *Call, separator string) (_ Value, err error) {
	items, ok := Items(c.Args[0])
	if !ok {
		items, err = c.Collect(c.Args[0])
	}
	joined := c.text.buffer()
	for i := 0; i < len(items) && err == nil; i++ {
		text, ok := AsString(items[i])
		if !ok {
			return nil, Errorf("join takes strings, but item %d is %s", i, Describe(items[i])).
				Hint("join(str(x) for x in ...) takes anything")
		}
		if i > 0 {
			joined, err = appendText(joined, separator)
			if err != nil {
				return nil, err
			}
		}
		joined, err = appendText(joined, text)
		if err == nil {
			err = c.Tick()
		}
	}
	text, err := c.text.finish(joined, err)
	return sameText(c.receiver, text), err
}

func strip(trim func(string, func(rune) bool) string) textMethod {
	return func(c *Call, text string) (Value, error) {
		var chars string
		err, unwanted := c.unpackHost(&chars), unicode.IsSpace
		if !c.Omitted(0) {
			unwanted = func(r rune) bool { return strings.ContainsRune(chars, r) }
		}
		return sameText(c.receiver, trim(text, unwanted)), err
	}
}

func remove(trim func(text, affix string) string) textMethod {
	return func(c *Call, text string) (Value, error) {
		var affix string
		err := c.unpackHost(&affix)
		return sameText(c.receiver, trim(text, affix)), err
	}
}

func hasAffix(has func(text, affix string) bool) textMethod {
	return func(c *Call, text string) (Value, error) {
		var affixes []string
		err := c.unpackHost(&affixes)
		return slices.ContainsFunc(affixes, func(affix string) bool { return has(text, affix) }), err
	}
}

func replace(c *Call, text string) (Value, error) {
	var old, replacement string
	var count int
	if err := c.unpackHost(&old, &replacement, &count); err != nil {
		return nil, err
	}
	size := len(text)
	if growth := len(replacement) - len(old); growth > 0 {
		size += strings.Count(text, old) * growth
	}
	if err := checkText(size); err != nil {
		return nil, err
	}
	return sameText(c.receiver, strings.Replace(text, old, replacement, count)), nil
}

func search(index func(text, part string) int, required bool) textMethod {
	return func(c *Call, _ string) (Value, error) {
		var part string
		length, _ := c.length(c.receiver)
		window, err := Slice{c.Args[1], c.Args[2], nil}.over(length)
		err = cmp.Or(c.unpackHost(&part), err)
		if err != nil {
			return nil, err
		}
		text, _ := textOf(c.pick(c.receiver, window))
		at := index(text, part)
		if at < 0 && required {
			return nil, Errorf("%s is not in the %s", Brief(c.Args[0]), TypeName(c.receiver))
		}
		if at < 0 {
			return -1, nil
		}
		before, _ := Len(sameText(c.receiver, text[:at]))
		return window.Start + before, nil
	}
}

func countText(c *Call, text string) (Value, error) {
	var part string
	err := c.unpackHost(&part)
	return strings.Count(text, part), err
}

func formatTemplate(c *Call, template string) (Value, error) {
	filler := templateFiller{thread: c.Thread, positional: c.Args[0].(Tuple), named: c.Args[1].(*Dict)}
	return filler.fill(template, false)
}

func mapText(change func(string) string) textMethod {
	return func(_ *Call, text string) (Value, error) { return change(text), nil }
}

func title(text string) string {
	inWord := false
	return strings.Map(func(r rune) rune {
		change := unicode.ToTitle
		if inWord {
			change = unicode.ToLower
		}
		inWord = unicode.IsLetter(r)
		return change(r)
	}, text)
}

func capitalize(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return strings.ToTitle(text[:size]) + strings.ToLower(text[size:])
}

func justify(align byte) textMethod {
	return func(c *Call, text string) (Value, error) {
		s, sign := spec{align: align, fill: "0"}, ""
		err := c.unpackHost([]any{&s.width, &s.fill}[:len(c.Args)]...)
		if err != nil {
			return nil, err
		}
		if utf8.RuneCountInString(s.fill) != 1 {
			return nil, c.ArgError(1, "one character")
		}
		if err := checkText(saturatingProduct(max(s.width, 0), len(s.fill))); err != nil {
			return nil, err
		}
		s.width = max(s.width, 0)
		missing := s.width - utf8.RuneCountInString(text)
		isOddInOdd := missing > 0 && missing%2 == 1 && s.width%2 == 1
		if align == '=' && strings.IndexAny(text, "+-") == 0 {
			sign, text = text[:1], text[1:]
		} else if align == '^' && isOddInOdd {
			text = s.fill + text // Python's center, unlike its ^, leans right in an odd width
		}
		return string(s.pad(append([]byte(sign), text...), 0, len(sign))), nil
	}
}

func consistsOf(belongs func(rune) bool) textMethod {
	return func(_ *Call, text string) (Value, error) {
		return text != "" && strings.TrimLeftFunc(text, belongs) == "", nil
	}
}

func hasCase(wanted, other func(rune) bool) textMethod {
	return func(_ *Call, text string) (Value, error) {
		return strings.ContainsFunc(text, wanted) && !strings.ContainsFunc(text, other), nil
	}
}

func checkEncoding(c *Call) error {
	if name, _ := AsString(c.Args[0]); !strings.EqualFold(strings.ReplaceAll(name, "-", ""), "utf8") {
		return c.ArgError(0, `"utf-8"`)
	}
	return nil
}

func decode(c *Call, text string) (Value, error) {
	if !utf8.ValidString(text) {
		return nil, Errorf("these bytes are not UTF-8 text")
	}
	return text, checkEncoding(c)
}
