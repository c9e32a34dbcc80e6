package syntax

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Tokens yields every token of code, comments and line ends included. It never fails:
// what is no token is [Illegal], so half-typed text can be coloured and completed.
func Tokens(code string) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		for token := scan(code, 0); token.Kind != EOF && yield(token); {
			token = scan(code, token.End)
		}
	}
}

// byFirstByte lists the operators and keywords that start with each ASCII character.
var byFirstByte = func() (table [utf8.RuneSelf][]Kind) {
	for kind := Plus; kind <= With; kind++ {
		if first := spellings[kind][0]; kind != OpAssign {
			table[first] = append(table[first], kind)
		}
	}
	return table
}()

// scan reads the first token at or after offset at.
func scan(code string, at int) Token {
	at = skipBlanks(code, at)
	rest := code[at:]
	kind, length := EOF, 0
	first, size := utf8.DecodeRuneInString(rest)
	switch {
	case rest == "":
	case first == '\n' || first == '\r':
		kind, length = Newline, lineEndLength(rest)
	case first == '#':
		kind, length = Comment, lineLength(rest)
	case isDigit(rest[0]) || first == '.' && len(rest) > 1 && isDigit(rest[1]):
		kind, length = Number, numberLength(rest)
	case first == '"' || first == '\'':
		kind = String
		length, _ = quotedLength(rest, false)
	case first == '_' || unicode.IsLetter(first):
		kind, length = scanWord(rest)
	case first >= utf8.RuneSelf:
		kind, length = Illegal, size
	default:
		kind, length = scanOperator(rest)
	}
	return Token{kind, at, at + length}
}

func skipBlanks(code string, at int) int {
	if at == 0 && strings.HasPrefix(code, byteOrderMark) {
		at = len(byteOrderMark)
	}
	for at < len(code) {
		c := code[at]
		switch {
		case c == ' ' || c == '\t' || c == '\f':
			at++
		case c == '\\' && lineEndLength(code[at+1:]) > 0:
			at += 1 + lineEndLength(code[at+1:])
		default:
			return at
		}
	}
	return at
}

func lineEndLength(text string) int {
	switch {
	case strings.HasPrefix(text, "\r\n"):
		return 2
	case text != "" && (text[0] == '\n' || text[0] == '\r'):
		return 1
	}
	return 0
}

func lineLength(text string) int {
	if end := strings.IndexAny(text, "\r\n"); end >= 0 {
		return end
	}
	return len(text)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isNamePart(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// IsName reports whether text could name a variable.
func IsName(text string) bool { return scan(text, 0) == Token{Name, 0, len(text)} }

// numberLength takes in any letters that follow, so that 3x is one bad number.
func numberLength(text string) int {
	hex, dotted := len(text) > 1 && text[1]|0x20 == 'x', false
	for i := range len(text) {
		c := text[i]
		switch {
		case isDigit(c) || c == '_' || c|0x20 >= 'a' && c|0x20 <= 'z':
		case c == '.' && !dotted:
			dotted = true
		case (c == '+' || c == '-') && !hex && text[i-1]|0x20 == 'e':
		default:
			return i
		}
	}
	return len(text)
}

func scanWord(text string) (Kind, int) {
	length := strings.IndexFunc(text, func(r rune) bool { return !isNamePart(r) })
	if length < 0 {
		length = len(text)
	} else if text[length] == '"' || text[length] == '\'' {
		switch prefix := strings.ToLower(text[:length]); prefix {
		case "b", "f", "r", "u", "br", "rb", "fr", "rf":
			quoted, _ := stringLength(prefix, text[length:])
			return String, length + quoted
		}
	}
	if text[0] < utf8.RuneSelf {
		for _, keyword := range byFirstByte[text[0]] {
			if spellings[keyword] == text[:length] {
				return keyword, length
			}
		}
	}
	return Name, length
}

func openingQuote(text string) string {
	if strings.HasPrefix(text, `"""`) || strings.HasPrefix(text, `'''`) {
		return text[:3]
	}
	return text[:1]
}

// stringLength measures a string from its opening quote. The fields of an f-string may hold
// strings of their own, in any quotes.
func stringLength(prefix, text string) (length int, closed bool) {
	if strings.Contains(prefix, "f") {
		length, closed = quotedLength(text, true)
		if closed {
			return length, true
		}
	}
	return quotedLength(text, false)
}

func quotedLength(text string, fields bool) (length int, closed bool) {
	quote, braces := openingQuote(text), 0
	for i := len(quote); i < len(text); i++ {
		c := text[i]
		switch {
		case c == '\\':
			i += max(1, lineEndLength(text[i+1:]))
		case fields && braces == 0 && strings.HasPrefix(text[i:], "{{"):
			i++
		case fields && c == '{':
			braces++
		case braces > 0 && c == '}':
			braces--
		case braces > 0 && (c == '"' || c == '\''):
			inner, _ := quotedLength(text[i:], false)
			i += inner - 1
		case c == quote[0] && strings.HasPrefix(text[i:], quote):
			return i + len(quote), true
		case len(quote) == 1 && (c == '\n' || c == '\r'):
			return i, false
		}
	}
	return len(text), false
}

func scanOperator(text string) (Kind, int) {
	kind, length := Illegal, 0
	for _, candidate := range byFirstByte[text[0]] {
		if spelling := spellings[candidate]; len(spelling) > length && strings.HasPrefix(text, spelling) {
			kind, length = candidate, len(spelling)
		}
	}
	if kind >= Plus && kind <= ShiftRight && strings.HasPrefix(text[length:], "=") {
		return OpAssign, length + 1
	}
	return kind, max(length, 1)
}
