package graphdsl

import (
	"io"
	"strings"
	"unique"

	"github.com/tfrepl/tfrepl/internal/atomicfile"
)

// history is the text of the cells that succeeded, for save_script.
type history struct {
	entries []unique.Handle[string] // a cell that is run again and again is stored once

	// Of the cell under way:
	skip       bool // it has no place in a script
	startsCell bool // it replaced a placeholder, which means the same in a script only after a cell marker
}

func (h *history) begin() { h.skip, h.startsCell = false, false }

func (h *history) record(code string) {
	if h.skip || strings.TrimSpace(code) == "" {
		return
	}
	if code = dedent(code); h.startsCell {
		code = cellMarker + "\n" + code
	}
	h.entries = append(h.entries, unique.Make(code))
}

// dedent drops the blank lines around text, and the first line's indentation from every line.
func dedent(text string) string {
	trimmed := strings.TrimLeft(text, " \t\r\n")
	blanks := text[:len(text)-len(trimmed)]
	indent := blanks[strings.LastIndexAny(blanks, "\r\n")+1:]
	return strings.ReplaceAll(strings.TrimRight(trimmed, " \t\r\n"), "\n"+indent, "\n")
}

func saveScript(c call) (value, error) {
	var path string
	if err := c.Unpack(&path); err != nil {
		return nil, err
	}
	e := c.engine()
	if !e.options.Interactive {
		c.Out.Notice("save_script wrote nothing: this is a script already")
		return nil, nil
	}
	e.history.skip = e.history.skip || isWholeCell(c)
	return nil, atomicfile.Write(path, func(w io.Writer) error {
		for _, entry := range e.history.entries {
			if _, err := io.WriteString(w, entry.Value()+"\n"); err != nil {
				return err
			}
		}
		return nil
	})
}

// isWholeCell reports whether the cell is this one call, so that leaving it out of a script loses nothing.
func isWholeCell(c call) bool {
	pos := c.Pos()
	return pos.File != nil && strings.TrimSpace(pos.File.Code[:pos.Offset]) == "" &&
		!strings.ContainsAny(strings.TrimSpace(pos.File.Code), ";\n")
}
