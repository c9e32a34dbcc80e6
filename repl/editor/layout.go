package editor

import (
	"math"
	"strings"
)

// frame is all that the editor shows, and where the cursor stands in it.
type frame struct {
	rows                    []row
	cursorRow, cursorColumn int
}

// piece is the part of an entry on one row.
type piece struct {
	start, end int
	label      string // empty where a long line goes on
}

// wrap cuts the text into rows, and finds the one with the cursor.
func (t text) wrap(label Prompt, width int) (pieces []piece, cursorRow int) {
	start := 0
	for line := range strings.SplitSeq(t.code, "\n") {
		current, end := piece{start: start, label: label.Next}, start+len(line)
		if start == 0 {
			current.label = label.First
		}
		used := len(current.label)
		place := func(offset, cells int) {
			if used+cells > width && used > 0 {
				current.end = offset
				pieces, current, used = append(pieces, current), piece{start: offset}, 0
			}
			used += cells
			if offset <= t.cursor {
				cursorRow = len(pieces)
			}
		}
		for offset, g := range glyphs(line) {
			place(start+offset, g.width)
		}
		if t.cursor == end {
			place(end, 1)
		}
		current.end = end
		pieces, start = append(pieces, current), end+1
	}
	return pieces, cursorRow
}

// frame lays the entry out with its hints. Of a tall one it shows the rows around the cursor.
func (e *entry) frame(label Prompt, screen size) frame {
	if screen.width < 2*len(label.First) {
		label = Prompt{First: ">", Next: "."}
	}
	e.width = screen.width
	pieces, cursorRow := e.wrap(label, screen.width)
	column := len(pieces[cursorRow].label) + widthOf(e.code[pieces[cursorRow].start:e.cursor])
	footer := e.footer(column, size{screen.width, screen.height - min(len(pieces), (screen.height+1)/2)})

	shown := min(len(pieces), screen.height-len(footer))
	e.topRow = min(scrolled(e.topRow, cursorRow, shown), len(pieces)-shown)
	rows := e.paint(pieces[e.topRow : e.topRow+shown])
	cursorRow -= e.topRow
	rows[cursorRow].addFitting(e.suggestion(), faint, screen.width)
	return frame{append(rows, footer...), cursorRow, column}
}

// transcript is the entry as it stays on the screen. The terminal wraps its lines, so that
// they can be copied whole.
func (e *entry) transcript(label Prompt) []row {
	e.menu, e.search = nil, nil
	pieces, _ := text{code: trimEntry(e.code)}.wrap(label, math.MaxInt)
	rows := e.paint(pieces)
	if e.request == discard {
		rows[len(rows)-1].add("^C", faint)
	}
	return rows
}

func (e *entry) footer(column int, room size) []row {
	switch {
	case room.height == 0:
		return nil
	case e.note != "":
		return noteRows(e.note, room)
	case e.search != nil:
		return []row{e.search.row(room.width)}
	case e.menu != nil:
		return e.menu.rows(column-widthOf(e.code[min(e.menu.Start, e.cursor):e.cursor]), room)
	}
	signature := e.Language.Signature(e.code, e.cursor)
	if signature == "" {
		return nil
	}
	var hint row
	hint.padTo(min(column-e.column(), room.width-widthOf(signature)))
	hint.addFitting(signature, faint, room.width)
	return []row{hint}
}

func noteRows(note string, room size) []row {
	lines := strings.Split(note, "\n")
	if len(lines) > room.height {
		lines = append(lines[:room.height-1], "...")
	}
	rows := make([]row, len(lines))
	for i, line := range lines {
		rows[i].addFitting(line, faint, room.width)
	}
	return rows
}

func (e *entry) paint(pieces []piece) []row {
	var spans []span
	switch {
	case e.search != nil && !e.search.failed:
		spans = []span{{e.cursor, e.cursor + len(e.search.query), highlighted}}
	case e.Color:
		spans = highlight(e.code, pieces[0].start, pieces[len(pieces)-1].end)
	}
	rows := make([]row, len(pieces))
	for i, p := range pieces {
		r, at := &rows[i], p.start
		r.add(p.label, promptStyle)
		for len(spans) > 0 && spans[0].start < p.end {
			start := max(spans[0].start, at)
			end := max(min(spans[0].end, p.end), start)
			r.add(e.code[at:start], style{})
			r.add(e.code[start:end], spans[0].style)
			at = end
			if spans[0].end > p.end {
				break
			}
			spans = spans[1:]
		}
		r.add(e.code[at:p.end], style{})
	}
	return rows
}

// scrolled moves the top of a window as little as will show a row.
func scrolled(top, row, height int) int { return max(min(top, row), row-height+1) }
