package lib

import (
	"strings"
	"unique"
)

// history is the text of the cells that succeeded, for save_script.
type history struct {
	Entries []unique.Handle[string] // a cell that is run again and again is stored once

	// Of the cell under way:
	Skip       bool // it has no place in a script
	startsCell bool // it replaced a placeholder, which means the same in a script only after a cell marker
}

func (h *history) Begin() { h.Skip, h.startsCell = false, false }

func (h *history) Record(code string) {
	if h.Skip || strings.TrimSpace(code) == "" {
		return
	}
	if code = Dedent(code); h.startsCell {
		code = cellMarker + "\n" + code
	}
	h.Entries = append(h.Entries, unique.Make(code))
}

// Dedent drops the blank lines around text, and the first line's indentation from every line.
func Dedent(text string) string {
	trimmed := strings.TrimLeft(text, " \t\r\n")
	blanks := text[:len(text)-len(trimmed)]
	indent := blanks[strings.LastIndexAny(blanks, "\r\n")+1:]
	return strings.ReplaceAll(strings.TrimRight(trimmed, " \t\r\n"), "\n"+indent, "\n")
}

// LeaveOutOfScript keeps the cell from save_script if it is this one call, so that nothing else is lost.
func (c Call) LeaveOutOfScript() {
	if pos := c.Pos(); pos.File != nil && strings.TrimSpace(pos.File.Code[:pos.Offset]) == "" &&
		!strings.ContainsAny(strings.TrimSpace(pos.File.Code), ";\n") {
		c.State().History.Skip = true
	}
}
