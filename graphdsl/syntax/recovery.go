package syntax

import (
	"slices"
	"strings"
)

// maxErrors is where the parser gives up. Each recovery may read to the end of the text.
const maxErrors = 100

// statementOrBad reads a statement of a block with this indentation.
// After a mistake it notes the error and moves on to the next statement.
func (p *parser) statementOrBad(indent string) (statements []Stmt) {
	first, nesting := p.token, p.nesting
	failure := attempt(func() {
		if p.indent != indent {
			panic(p.badIndent(indent))
		}
		statements = p.statement()
	})
	if failure == nil {
		return statements
	}
	if !slices.ContainsFunc(p.errors, func(earlier *Error) bool { return earlier.Pos == failure.Pos }) {
		p.errors = append(p.errors, failure)
	}
	p.token, p.brackets, p.nesting = p.nextStatement(first, indent), nil, nesting
	p.skips++
	if p.skips >= maxErrors {
		p.token = scan(p.code, len(p.code))
	}
	p.indent = indentAt(p.code, p.token.Start)
	return []Stmt{&BadStmt{Span{first.Start, p.token.Start}}}
}

// attempt runs a rule of the parser, and gives the error with which it panics.
func attempt(rule func()) (failure *Error) {
	defer func() {
		if fault := recover(); fault != nil {
			var ok bool
			failure, ok = fault.(*Error)
			if !ok {
				panic(fault)
			}
		}
	}()
	rule()
	return nil
}

// nextStatement finds the first line after token that is indented no further than indent and can start a statement.
// It looks past open brackets unless they are never closed.
func (p *parser) nextStatement(token Token, indent string) Token {
	var inBrackets *Token
	for depth, lineStarts := 0, false; token.Kind != EOF; token = scan(p.code, token.End) {
		switch token.Kind {
		case Newline, Comment:
			lineStarts = lineStarts || token.Kind == Newline
			continue
		case RParen, RBracket, RBrace:
			depth = max(depth-1, 0)
			if depth == 0 {
				inBrackets = nil
			}
		case Else, Elif, Except, Finally:
		default:
			if lineStarts && strings.HasPrefix(indent, indentAt(p.code, token.Start)) {
				if depth == 0 {
					return token
				}
				if inBrackets == nil {
					inBrackets = new(token)
				}
			}
			if token.Kind == LParen || token.Kind == LBracket || token.Kind == LBrace {
				depth++
			}
		}
		lineStarts = false
	}
	if inBrackets != nil {
		return *inBrackets
	}
	return token
}
