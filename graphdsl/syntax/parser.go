package syntax

import (
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

// MaxNesting is how deep brackets, blocks and prefix operators may lie inside one another.
const MaxNesting = 500

// Error is a mistake in the syntax.
type Error struct {
	Pos        Pos
	Message    string
	Hints      []string
	Incomplete bool // more text could mend it
}

func (e *Error) Error() string { return e.Message }

// Parse reads a cell or script. A statement that has a mistake gives an error and a [BadStmt].
func Parse(source *File) ([]Stmt, []*Error) {
	p := newParser(source)
	body := p.program()
	return body, p.errors
}

// ParseParams reads a parameter list as a def has it, without the parentheses.
func ParseParams(source *File) (params []Param, err *Error) {
	err = attempt(func() { params = newParser(source).params(EOF) })
	return params, err
}

// parser is a recursive-descent parser whose rules fail by panicking with an *Error.
type parser struct {
	source   *File
	code     string
	token    Token   // the next token
	last     Token   // the one before it
	brackets []Token // those still open
	nesting  int
	errors   []*Error
	skips    int // how many statements have been given up

	indent      string // of the line that the current statement starts
	endsInBlock bool   // the last line read is inside an indented block
}

func newParser(source *File) *parser {
	p := &parser{source: source, code: source.Code}
	p.advance()
	return p
}

// advance moves past the next token and returns it.
func (p *parser) advance() Token {
	p.last = p.token
	switch p.last.Kind {
	case LParen, LBracket, LBrace:
		p.brackets = append(p.brackets, p.last)
	case RParen, RBracket, RBrace:
		p.brackets = p.brackets[:len(p.brackets)-1]
	}
	p.token = p.after(p.token)
	return p.last
}

// after gives the significant token that follows token.
func (p *parser) after(token Token) Token {
	for {
		token = scan(p.code, token.End)
		if token.Kind != Comment && (token.Kind != Newline || len(p.brackets) == 0) {
			return token
		}
	}
}

func (p *parser) at(kind Kind) bool { return p.token.Kind == kind }

func (p *parser) accept(kind Kind) bool {
	if !p.at(kind) {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(kind Kind) Token {
	if !p.at(kind) {
		panic(p.unexpected(quoted(kind)))
	}
	return p.advance()
}

func (p *parser) text(token Token) string { return p.code[token.Start:token.End] }

func (p *parser) textOf(node Node) string { return p.code[node.Extent().Start:node.Extent().End] }

// from is the span from start to the end of the last token read.
func (p *parser) from(start int) Span { return Span{start, max(start, p.last.End)} }

func (p *parser) ident() *Ident {
	token := p.expect(Name)
	// The copy lets a name outlive its cell without keeping the cell's text.
	return &Ident{Span: Span{token.Start, token.End}, Name: strings.Clone(norm.NFKC.String(p.text(token)))}
}

func (p *parser) enter() {
	p.nesting++
	if p.nesting > MaxNesting {
		panic(p.errorAt(p.token.Start, "this is nested more than %d deep", MaxNesting))
	}
}

func (p *parser) leave() { p.nesting-- }

func (p *parser) errorAt(offset int, format string, args ...any) *Error {
	return &Error{Pos: Pos{p.source, offset}, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) hint(format string, args ...any) *Error {
	e.Hints = append(e.Hints, fmt.Sprintf(format, args...))
	return e
}

func (e *Error) incomplete() *Error {
	e.Incomplete = true
	return e
}

// commaList calls item for each comma-separated item, then moves past the closing token.
func (p *parser) commaList(closer Kind, item func()) {
	for !p.at(closer) {
		item()
		if !p.accept(Comma) && !p.at(closer) {
			panic(p.unexpected(`"," or ` + quoted(closer)))
		}
	}
	p.advance()
}

const indentStep = "    "

// Completeness tells whether code can run as it stands and, if not, how to indent the next line.
// An indented block stays open until a blank line ends it.
func Completeness(code string) (status cell.Completeness, indent string) {
	code = StripPrompts(code)
	lastLine := code[strings.LastIndexAny(code, "\r\n")+1:]
	p := newParser(&File{Source: cell.Source{Code: code}})
	p.program()
	if p.errors != nil && !p.errors[0].Incomplete {
		return cell.Invalid, ""
	}
	if p.errors != nil || p.endsInBlock && strings.TrimSpace(lastLine) != "" {
		return cell.Incomplete, nextIndent(code)
	}
	return cell.Complete, ""
}

func nextIndent(code string) string {
	var first, last Token // of the last logical line
	depth := 0
	for token := range Tokens(code) {
		switch token.Kind {
		case Comment:
			continue
		case Newline:
			if depth <= 0 {
				first.Kind = EOF
			}
			continue
		case LParen, LBracket, LBrace:
			depth++
		case RParen, RBracket, RBrace:
			depth--
		}
		last = token
		if first.Kind == EOF {
			first = token
		}
	}
	indent := indentAt(code, first.Start)
	switch {
	case last.Kind == String && !isClosed(code[last.Start:last.End]):
		return ""
	case depth > 0:
		return indent + strings.Repeat(indentStep, min(depth, MaxNesting))
	case last.Kind == Colon:
		return indent + indentStep
	case first.Kind == Return || first.Kind == Pass || first.Kind == Break || first.Kind == Continue:
		return strings.TrimSuffix(strings.TrimSuffix(indent, "\t"), indentStep)
	default:
		return indent
	}
}

// indentAt gives the blanks that start the line holding offset.
func indentAt(code string, offset int) string {
	line := strings.TrimPrefix(code[strings.LastIndexAny(code[:offset], "\r\n\f")+1:], byteOrderMark)
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}
