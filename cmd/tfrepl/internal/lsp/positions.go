package lsp

import (
	"strings"
	"unicode/utf16"

	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// The protocol counts lines from 0, and columns in UTF-16 units of the text that the editor sent,
// so a byte-order mark is a column of the first line.

// width measures text as the protocol does.
func width(text string) protocol.UInteger { return protocol.UInteger(len(utf16.Encode([]rune(text)))) }

// positionAt gives the position of a byte offset.
func positionAt(code string, offset int) (at protocol.Position) {
	for i, r := range code[:offset] {
		at = after(at, code, i, r)
	}
	return at
}

// offsetOf is the inverse of [positionAt]. A position past the end of its line, or of the text, means that end.
func offsetOf(code string, wanted protocol.Position) int {
	var at protocol.Position
	for i, r := range code {
		if at.Line == wanted.Line && (at.Character >= wanted.Character || r == '\n' || r == '\r') {
			return i
		}
		at = after(at, code, i, r)
	}
	return len(code)
}

// after moves a position past the character r at offset i. A line ends with \n, \r\n or \r.
func after(at protocol.Position, code string, i int, r rune) protocol.Position {
	startsPair := r == '\r' && i+1 < len(code) && code[i+1] == '\n'
	if r == '\n' || r == '\r' && !startsPair {
		return protocol.Position{Line: at.Line + 1}
	}
	at.Character += protocol.UInteger(utf16.RuneLen(r))
	return at
}

// tokenRange is where the token lies that starts at a place. code is the text of its file, if that is open.
func tokenRange(code string, place cell.Place) protocol.Range {
	line := []rune(place.Text)
	before, rest := string(line[:place.Column-1]), string(line[place.Column-1:])
	start := protocol.Position{Line: protocol.UInteger(place.Line - 1), Character: width(before)}
	if place.Line == 1 && strings.HasPrefix(code, "\uFEFF") { // which a place leaves out
		start.Character++
	}
	end := start
	for token := range syntax.Tokens(rest) {
		end.Character += width(rest[:token.End])
		break
	}
	return protocol.Range{Start: start, End: end}
}
