package syntax

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"
)

// number reads the next token as a literal that starts at start, with sign "" or "-".
func (p *parser) number(start int, sign string) Expr {
	text := p.text(p.advance())
	prefixed := len(text) > 1 && text[0] == '0' && strings.ContainsRune("xXoObB", rune(text[1]))
	if !prefixed && strings.ContainsFunc(text, func(r rune) bool { return r == '.' || r == 'e' || r == 'E' }) {
		// A float that is too large is inf, as in Python.
		if f, err := strconv.ParseFloat(text, 64); !errors.Is(err, strconv.ErrSyntax) {
			if sign != "" {
				f = -f
			}
			return &Literal{p.from(start), f}
		}
	}
	if text[0] == '0' && !prefixed && strings.Trim(text, "0123456789") == "" && strings.Trim(text, "0") != "" {
		panic(p.errorAt(start, "an integer cannot start with 0").hint("write octal as 0o17"))
	}
	n, err := strconv.ParseInt(sign+text, 0, strconv.IntSize)
	switch {
	case err == nil:
		return &Literal{p.from(start), int(n)}
	case errors.Is(err, strconv.ErrRange):
		panic(p.errorAt(start, "integer overflow: %s does not fit in 64 bits", Abbreviate(sign+text)).
			hint("add .0 to make it a float"))
	case strings.HasSuffix(text, "j"):
		panic(p.errorAt(start, "there are no complex literals").hint("use raw_ops.Complex(real, imag)"))
	}
	panic(p.errorAt(start, "%s is not a number", Abbreviate(text)))
}

// splitString parts a string token into its lower-case prefix and the rest.
func splitString(token string) (prefix, quoted string) {
	quote := strings.IndexAny(token, `"'`)
	return strings.ToLower(token[:quote]), token[quote:]
}

func isClosed(token string) bool {
	_, closed := stringLength(splitString(token))
	return closed
}

// StringValue gives the text of a [String] token so far as it is typed, with the offset in
// the token where that text starts. Escapes are left as they are.
func StringValue(token string) (text string, offset int, closed bool) {
	prefix, quoted := splitString(token)
	quote := openingQuote(quoted)
	text, closed = quoted[len(quote):], isClosed(token)
	if closed {
		text = strings.TrimSuffix(text, quote)
	}
	return text, len(prefix) + len(quote), closed
}

// stringReader decodes the inside of one string token.
type stringReader struct {
	p                     *parser
	at, end               int
	raw, bytes, formatted bool
}

// strings reads neighbouring string tokens as one value.
func (p *parser) strings() Expr {
	start, bytes := p.token.Start, false
	var parts []Expr
	for p.at(String) {
		r := p.stringReader(p.token)
		if p.token.Start > start && r.bytes != bytes {
			panic(p.errorAt(p.token.Start, "cannot join bytes and str"))
		}
		bytes, parts = r.bytes, r.appendParts(parts, false)
		p.advance()
	}
	if only, ok := parts[0].(*Literal); ok && len(parts) == 1 && !bytes {
		only.Span = p.from(start)
		return only
	}
	var text strings.Builder
	for _, part := range parts {
		literal, ok := part.(*Literal)
		if !ok {
			return &FString{p.from(start), parts}
		}
		text.WriteString(literal.Value.(string))
	}
	if bytes {
		return &Literal{p.from(start), Bytes(text.String())}
	}
	return &Literal{p.from(start), text.String()}
}

func (p *parser) stringReader(token Token) stringReader {
	prefix, quoted := splitString(p.text(token))
	text, offset, closed := StringValue(p.text(token))
	if !closed {
		err := p.errorAt(token.Start, "this string has no closing %s", openingQuote(quoted))
		if strings.ContainsAny(text, curlyQuotes) {
			err.hint("it holds a curly quote, which cannot close it")
		}
		err.Incomplete = token.End == len(p.code) && (len(openingQuote(quoted)) == 3 || strings.HasSuffix(text, `\`))
		panic(err)
	}
	return stringReader{
		p:         p,
		at:        token.Start + offset,
		end:       token.Start + offset + len(text),
		raw:       strings.Contains(prefix, "r"),
		bytes:     strings.Contains(prefix, "b"),
		formatted: strings.Contains(prefix, "f"),
	}
}

func (r *stringReader) rest() string { return r.p.code[r.at:r.end] }

func (r *stringReader) skip(prefix string) bool {
	found := strings.HasPrefix(r.rest(), prefix)
	if found {
		r.at += len(prefix)
	}
	return found
}

// appendParts reads literals and fields to the end of the string, or of the format spec that it is in.
func (r *stringReader) appendParts(parts []Expr, inSpec bool) []Expr {
	var text []byte
	start := r.at
	flush := func() {
		parts, text = append(parts, &Literal{Span{start, r.at}, string(text)}), text[:0]
	}
	for r.at < r.end && (!inSpec || r.rest()[0] != '}') {
		c := r.rest()[0]
		switch {
		case c == '\\' && !r.raw:
			text = r.escape(text)
		case c == '\r':
			text, r.at = append(text, '\n'), r.at+lineEndLength(r.rest())
		case !r.formatted || c != '{' && c != '}':
			text, r.at = append(text, c), r.at+1
		case !inSpec && (r.skip("{{") || r.skip("}}")):
			text = append(text, c)
		case c == '}':
			panic(r.p.errorAt(r.at, "this } closes nothing").hint("write }} for a brace in an f-string"))
		default:
			flush()
			parts = append(parts, r.field()...)
			start = r.at
		}
	}
	flush()
	return parts
}

func (r *stringReader) escape(text []byte) []byte {
	rest := r.rest()
	if skipped := lineEndLength(rest[1:]); skipped > 0 {
		r.at += 1 + skipped
		return text
	}
	var char rune
	letter := rest[min(1, len(rest)-1)]
	switch {
	case letter == '\'' || letter == '"':
		char, r.at = rune(letter), r.at+2
	case letter >= '0' && letter <= '7':
		for r.at++; r.at < r.end && len(rest)-len(r.rest()) <= 3 && r.rest()[0]&^7 == '0'; r.at++ {
			char = char*8 + rune(r.rest()[0]-'0')
		}
	case strings.IndexByte(`\abfnrtvx`, letter) >= 0 || letter|0x20 == 'u' && !r.bytes:
		value, _, tail, err := strconv.UnquoteChar(rest, 0)
		if err != nil {
			panic(r.p.errorAt(r.at, `\%c is not followed by a character's number in hex`, letter).
				hint(`write \\ for a backslash, or use a raw string: r"..."`))
		}
		char, r.at = value, r.end-len(tail)
	default:
		char, r.at = '\\', r.at+1
	}
	if r.bytes {
		return append(text, byte(char))
	}
	return utf8.AppendRune(text, char)
}

// field reads {x=!r:spec}.
func (r *stringReader) field() (parts []Expr) {
	start := r.at
	inner := &parser{
		source:  r.p.source,
		code:    r.p.code[:r.end],
		token:   Token{LBrace, start, start + 1},
		nesting: r.p.nesting,
	}
	inner.enter()
	inner.advance()
	defer func() {
		if failure := recover(); failure != nil {
			if err, ok := failure.(*Error); ok {
				err.Incomplete = false // the string itself has ended
			}
			panic(failure)
		}
	}()
	field := &Field{X: inner.exprList()}
	echoed := inner.accept(Assign)
	r.at = inner.token.Start
	if echoed {
		parts = append(parts, &Literal{Span{start + 1, r.at}, strings.Clone(r.p.code[start+1 : r.at])})
	}
	if r.skip("!r") || r.skip("!s") {
		field.Conversion = r.p.code[r.at-1]
	}
	if r.skip(":") {
		r.p.enter()
		specStart := r.at
		spec := r.appendParts(nil, true)
		r.p.leave()
		field.Spec = &FString{Span{specStart, r.at}, spec}
	} else if echoed && field.Conversion == 0 {
		field.Conversion = 'r'
	}
	if !r.skip("}") {
		panic(r.p.errorAt(r.at, `expected "}" to end this field of the f-string`).hint("write {{ for a brace"))
	}
	field.Span = Span{start, r.at}
	return append(parts, field)
}
