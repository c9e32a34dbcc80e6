package lib

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unique"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/internal/edits"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// History is the text of what has been run, for save_script.
type History struct {
	entries []historyEntry
	places  map[string]int // of a notebook's cells among entries, by id
	Written []string       // the files that save_script has made

	// Of the cell under way:
	Skip       bool // it has no place in a script
	startsCell bool // it replaced a placeholder, which means the same in a script only after a cell marker
	showsWrite bool // its result is a write, which a script may not throw away
}

type historyEntry struct {
	code   unique.Handle[string] // an entry that is typed again and again is stored once
	id     string
	caveat string // why a script may not do what it did
}

// Begin is called before each cell.
func (h *History) Begin() { h.Skip, h.startsCell, h.showsWrite = false, false, false }

// NoteResult tells the history the value of a cell's last statement.
func (st *State) NoteResult(v Value) {
	st.History.showsWrite = st.Interactive && len(st.writesIn(v)) > 0
}

// Record keeps as much of source as ran, given how far it got and its outcome.
func (h *History) Record(source cell.Source, progress edits.Progress, err error) {
	last := progress.Last
	if last == nil && err != nil {
		return
	}
	code, caveat := source.Code, ""
	if h.showsWrite && err == nil && !syntax.IsName(last.Text) {
		code = code[:last.Pos.Offset] + LastResult + " = " + code[last.Pos.Offset:]
	}
	switch {
	case h.Skip:
		code = ""
	case errors.Is(err, context.Canceled):
		code = code[:last.Pos.Offset+len(last.Text)]
		caveat = source.Name + " was interrupted, but in the script it runs to its end"
	case err != nil:
		code = strings.TrimRight(code[:last.Pos.Offset], "; \t")
		if strings.TrimSpace(code) != "" || progress.Assigned {
			caveat = fmt.Sprintf("%s failed at line %d, so the script has only what came before that",
				source.Name, last.Pos.Line())
		}
	case source.Entry > 0 && strings.Contains(code, "Out["):
		caveat = source.Name + " uses Out, which a script does not have"
	}
	code = Dedent(code)
	if h.startsCell && code != "" {
		code = cellMarker + "\n" + code
	}
	entry := historyEntry{unique.Make(code), source.Cell, caveat}
	if place, ranBefore := h.places[entry.id]; ranBefore {
		h.entries[place] = entry
	} else if entry.id != "" {
		h.places, h.entries = with(h.places, entry.id, len(h.entries)), append(h.entries, entry)
	} else if code != "" || caveat != "" {
		h.entries = append(h.entries, entry)
	}
}

// Script gives the history as a script, and the ways in which that may differ from it.
// Each cell of a notebook comes once, as it was last run, and after those that it read from.
// A deleted cell comes only if another read from it.
func (st *State) Script() (script string, caveats []string) {
	h := &st.History
	var text strings.Builder
	written := make([]bool, len(h.entries))
	var write func(place int)
	write = func(place int) {
		entry := h.entries[place]
		needs, _ := st.Edits.Needs(entry.id)
		if written[place] {
			return
		}
		written[place] = true
		var earlier []int
		for _, id := range needs {
			if place, ok := h.places[id]; ok {
				earlier = append(earlier, place)
			}
		}
		slices.Sort(earlier)
		for _, place := range earlier {
			write(place)
		}
		if entry.caveat != "" {
			caveats = append(caveats, entry.caveat)
			text.WriteString("# " + entry.caveat + "\n")
		}
		if code := entry.code.Value(); code != "" {
			text.WriteString(code + "\n")
		}
	}
	for place, entry := range h.entries {
		if _, deleted := st.Edits.Needs(entry.id); !deleted {
			write(place)
		}
	}
	script = text.String()
	for token := range syntax.Tokens(script) {
		if script[token.Start:token.End] == "Out" && st.Thread.Lookup("Out") == nil {
			return script, append(caveats, "a script has no Out: give those results names before you run it")
		}
	}
	return script, caveats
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
	pos := c.Pos()
	if pos.File != nil && strings.TrimSpace(pos.File.Code[:pos.Offset]) == "" &&
		!strings.ContainsAny(strings.TrimSpace(pos.File.Code), ";\n") {
		c.State().History.Skip = true
	}
}
