package editor

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// enter runs a complete entry from its last line, and otherwise starts a new line.
func (e *entry) enter() {
	if isBlank(e.code[e.lineEnd():]) {
		if status, _ := e.Language.IsComplete(e.code); status != cell.Incomplete {
			e.request = submit
			return
		}
	}
	e.breakLine()
}

func (e *entry) breakLine() {
	e.action = breakingLine
	indent := margin(e.lineBefore())
	if e.ownIndents {
		indent = ""
	} else if status, wanted := e.Language.IsComplete(e.before()); status == cell.Incomplete {
		indent = wanted
	}
	e.insert("\n" + indent)
}

// endBurst notes that the keys have paused, as they do between any two that a person types.
func (e *entry) endBurst() {
	e.ownIndents = false
	if e.action == breakingLine {
		e.action = other
	}
}

// takeOwnIndent drops the automatic indentation if a line arrives at once with its own:
// a paste that the terminal did not bracket.
func (e *entry) takeOwnIndent() {
	if e.lastAction == breakingLine {
		e.ownIndents = true
		e.cut(e.lineStart())
	}
}

func (e *entry) typeText(typed string) {
	e.action = typing
	if typed[0] == ' ' {
		e.takeOwnIndent()
	}
	e.insert(typed)
	if strings.HasSuffix(typed, ":") && !e.ownIndents && e.opensBranchTooDeep() {
		e.dedent()
	}
}

// opensBranchTooDeep finds an else, or a clause like it, that is still level with the block above it.
func (e *entry) opensBranchTooDeep() bool {
	if e.lineStart() == 0 {
		return false
	}
	line, above := e.lineBefore(), e.at(e.lineStart()-1).line()
	isOneOf := func(line string, starts ...string) bool {
		return slices.ContainsFunc(starts, func(start string) bool {
			return strings.HasPrefix(line[len(margin(line)):], start)
		})
	}
	isBranch := strings.TrimSpace(line) == "else:" || isOneOf(line, "elif ", "except:", "except ", "finally:")
	return isBranch && margin(line) == margin(above) && !isOneOf(above, "if ", "elif ", "try:", "except:", "except ")
}

func (e *entry) indent() {
	e.takeOwnIndent()
	e.insert(strings.Repeat(" ", indentWidth-e.column()%indentWidth))
}

func (e *entry) dedent() {
	end := e.at(e.lineStart() + len(margin(e.line())))
	if end.cursor == e.lineStart() {
		return
	}
	start := end.indentLeft()
	e.text = text{e.replaced(start, end.cursor, "").code, max(e.cursor-(end.cursor-start), min(e.cursor, start))}
}

// paste inserts text as it is, except that a transcript loses its prompts and output,
// and an entry made of it starts at the margin.
func (e *entry) paste(pasted string) {
	pasted = syntax.StripPrompts(pasted)
	if e.code == "" {
		pasted = unindent(pasted)
	}
	e.insert(pasted)
}

func unindent(code string) string {
	common := margin(strings.TrimLeft(code, "\n"))
	var result strings.Builder
	for line := range strings.Lines(code) {
		rest, ok := strings.CutPrefix(line, common)
		if !ok && !isBlank(line) {
			return code
		}
		result.WriteString(rest)
	}
	return result.String()
}
