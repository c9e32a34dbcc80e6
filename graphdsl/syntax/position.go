// Package syntax turns tfs source into tokens and trees. It evaluates nothing.
package syntax

import (
	"fmt"
	"sort"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

const byteOrderMark = "\uFEFF"

// File is a source whose lines can be looked up.
type File struct {
	cell.Source

	indexed    sync.Once
	lineStarts []int
}

// Pos is a byte offset in a file. The zero Pos is no position.
type Pos struct {
	File   *File
	Offset int
}

// Place finds the line and column.
func (p Pos) Place() cell.Place {
	if p.File == nil {
		return cell.Place{}
	}
	line, code := p.Line(), p.File.Code
	start := p.File.lineStarts[line-1]
	at := max(p.Offset, start)
	return cell.Place{
		File:   p.File.Name,
		Line:   line,
		Column: 1 + utf8.RuneCountInString(code[start:at]),
		Text:   code[start : at+lineLength(code[at:])],
	}
}

// Line counts from 1.
func (p Pos) Line() int {
	f := p.File
	f.indexed.Do(func() {
		at := len(f.Code) - len(strings.TrimPrefix(f.Code, byteOrderMark))
		for f.lineStarts = []int{at}; ; f.lineStarts = append(f.lineStarts, at) {
			at += lineLength(f.Code[at:])
			if at == len(f.Code) {
				return
			}
			at += lineEndLength(f.Code[at:])
		}
	})
	return max(1, sort.SearchInts(f.lineStarts, p.Offset+1))
}

// String gives "file:line".
func (p Pos) String() string {
	if p.File == nil {
		return "an unknown place"
	}
	return fmt.Sprintf("%s:%d", p.File.Name, p.Line())
}

// Excerpt gives the text of the line around p, at a cost that does not grow with the line.
func (p Pos) Excerpt() string {
	const reach = 80
	before, after := p.File.Code[max(p.Offset-reach, 0):p.Offset], p.File.Code[p.Offset:min(p.Offset+reach, len(p.File.Code))]
	return strings.TrimSpace(
		strings.ToValidUTF8(before[strings.LastIndexAny(before, "\r\n")+1:]+after[:lineLength(after)], ""),
	)
}
