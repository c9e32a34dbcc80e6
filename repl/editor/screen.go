package editor

import (
	"os"
	"slices"

	prompt "github.com/c-bata/go-prompt"
)

type consoleWriter interface {
	prompt.ConsoleWriter
	SetDisplayAttributes(fg, bg prompt.Color, attributes ...prompt.DisplayAttribute)
}

// screen draws frames where the cursor stands, rewriting only the rows that change.
type screen struct {
	out   consoleWriter
	color bool
	size  size
	shown frame
}

// start begins anew on the cursor's row, over the echo of any keys typed ahead.
func (s *screen) start(terminal size) {
	s.size, s.shown = terminal, frame{}
	s.erase()
}

func (s *screen) draw(next frame) {
	for i, r := range next.rows {
		if i < len(s.shown.rows) && slices.Equal(r.segments, s.shown.rows[i].segments) {
			continue
		}
		s.goToRow(i)
		s.out.EraseEndOfLine()
		s.write(r)
	}
	if len(next.rows) < len(s.shown.rows) {
		s.goToRow(len(next.rows))
		s.out.EraseDown()
	}
	s.goToRow(next.cursorRow)
	s.out.CursorForward(next.cursorColumn)
	s.shown = next
	s.flush()
}

// finish replaces the frame with rows that stay, and ends below them.
func (s *screen) finish(rows []row) {
	s.erase()
	for _, r := range rows {
		s.write(r)
		s.out.WriteRawStr("\r\n")
	}
	s.flush()
}

func (s *screen) clear() {
	s.out.CursorGoTo(0, 0)
	s.out.EraseScreen()
	s.shown = frame{}
}

// resize erases the frame, whose rows the terminal may have wrapped again.
func (s *screen) resize(terminal size) {
	if rewraps() {
		above := s.shown.cursorColumn / terminal.width
		for _, r := range s.shown.rows[:s.shown.cursorRow] {
			above += max((r.width+terminal.width-1)/terminal.width, 1)
		}
		s.shown.cursorRow = above
	}
	s.size = terminal
	s.erase()
}

// rewraps is true of most terminals, but not of xterm or the Linux console, which cut rows short.
func rewraps() bool {
	isXterm := os.Getenv("XTERM_VERSION") != "" && os.Getenv("TMUX") == ""
	return !isXterm && os.Getenv("TERM") != "linux"
}

// erase spares the first row from EraseDown, which in a screen's corner makes tmux keep a copy.
func (s *screen) erase() {
	if len(s.shown.rows) > 1 || s.shown.cursorRow > 0 {
		s.goToRow(1)
		s.out.EraseDown()
	}
	s.goToRow(0)
	s.out.EraseEndOfLine()
	s.shown = frame{}
}

// goToRow goes down by line feeds, which scroll at the bottom of the screen.
func (s *screen) goToRow(row int) {
	s.out.WriteRawStr("\r")
	s.out.CursorUp(max(s.shown.cursorRow-row, 0))
	for range row - s.shown.cursorRow {
		s.out.WriteRawStr("\n")
	}
	s.shown.cursorRow = row
}

func (s *screen) write(r row) {
	for _, part := range r.segments {
		if !s.color || part.style == (style{}) {
			s.out.WriteRawStr(part.text)
			continue
		}
		s.out.SetDisplayAttributes(part.style.color, prompt.DefaultColor, part.style.attribute)
		s.out.WriteRawStr(part.text)
		s.out.WriteRawStr("\x1b[0m")
	}
}

func (s *screen) flush() { _ = s.out.Flush() } // a terminal that has gone fails the next read
