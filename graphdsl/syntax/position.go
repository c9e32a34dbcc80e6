// Package syntax turns tfs source into tokens and trees. It evaluates nothing.
package syntax

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

// Pos is a byte offset in a source. The zero Pos is no position.
type Pos struct {
	Source *cell.Source
	Offset int
}

// Place finds the line and column. It reads the source up to p, so it is meant for messages.
func (p Pos) Place() cell.Place {
	if p.Source == nil {
		return cell.Place{}
	}
	before, after := p.Source.Code[:p.Offset], p.Source.Code[p.Offset:]
	head := strings.TrimPrefix(before[strings.LastIndexAny(before, "\r\n")+1:], byteOrderMark)
	if end := strings.IndexAny(after, "\r\n"); end >= 0 {
		after = after[:end]
	}
	return cell.Place{
		File:   p.Source.Name,
		Line:   1 + strings.Count(before, "\n") + strings.Count(before, "\r") - strings.Count(before, "\r\n"),
		Column: 1 + utf8.RuneCountInString(head),
		Text:   head + after,
	}
}

// String gives "file:line".
func (p Pos) String() string {
	place := p.Place()
	return fmt.Sprintf("%s:%d", place.File, place.Line)
}

const byteOrderMark = "\uFEFF"
