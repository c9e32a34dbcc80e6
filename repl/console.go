package repl

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/internal/termtext"
)

// Console is the [cell.Output] of a pair of streams. Results go to the first, notices and
// errors to the second, in the order they were made. It is for one goroutine at a time.
type Console struct {
	out, err stream
	buffer   *burstWriter
	onFail   func(error)

	midLine  bool           // the last text had no final newline
	live     []cell.Display // displays that will be replaced, kept below all other output
	liveRows int            // how many rows of them are on the screen
}

// NewConsole makes a console. Streams that are terminals get colour, unless NO_COLOR is set.
func NewConsole(stdout, stderr io.Writer) *Console {
	return &Console{
		out:    newStream(stdout),
		err:    newStream(stderr),
		buffer: newBurstWriter(stdout),
		onFail: func(error) {},
	}
}

// Format describes the first stream as it is now.
func (c *Console) Format() cell.Format {
	return cell.Format{Width: c.out.width(), Color: c.out.color, Terminal: c.out.smart}
}

// Print writes text: escaped on a terminal, and unchanged to a file or pipe.
func (c *Console) Print(text string) {
	if text == "" {
		return
	}
	if c.out.terminal != nil {
		text = termtext.Escape(text)
	}
	c.eraseLive()
	c.write(text)
	c.midLine = !strings.HasSuffix(text, "\n")
	c.drawLive()
}

// Show writes a display on lines of its own.
func (c *Console) Show(display cell.Display) {
	c.eraseLive()
	earlier := slices.IndexFunc(c.live, func(d cell.Display) bool { return d.ID == display.ID })
	staysOnScreen := display.ID == "" || display.Final || !c.out.smart
	switch {
	case staysOnScreen:
		if earlier >= 0 {
			c.live = slices.Delete(c.live, earlier, earlier+1)
		}
		c.endLine()
		c.write(display.Text + "\n")
	case earlier >= 0:
		c.live[earlier] = display
	default:
		c.live = append(c.live, display)
	}
	c.drawLive()
}

// Notice writes a remark to the second stream.
func (c *Console) Notice(text string) {
	c.eraseLive()
	c.remark(c.err.notice(text))
	c.drawLive()
}

// Report writes an error to the second stream. It writes nothing for nil, a [*cell.Exit]
// or a closed pipe.
func (c *Console) Report(err error) {
	if exit := exitOf(err); exit != nil {
		if exit.Skipped != "" {
			c.Notice("skipped: " + exit.Skipped)
		}
		return
	}
	report, ok := errors.AsType[*cell.Error](err)
	if !ok {
		report = &cell.Error{Message: "tfrepl: " + err.Error()}
	}
	c.remark(report.Render(c.err.color))
}

// Flush writes all that is held back, and leaves live displays where they are.
func (c *Console) Flush() error {
	c.eraseLive()
	for _, display := range c.live {
		c.endLine()
		c.write(display.Text + "\n")
	}
	c.live = nil
	if c.out.terminal != nil {
		c.endLine()
	}
	return c.buffer.flush()
}

func (c *Console) write(text string) {
	if err := c.buffer.write(text); err != nil {
		c.onFail(err)
	}
}

func (c *Console) remark(text string) {
	if c.out.terminal != nil {
		c.endLine()
	}
	_ = c.buffer.flush()                    // Flush returns the error
	_, _ = io.WriteString(c.err, text+"\n") // there is nowhere to report a failure
}

func (c *Console) endLine() {
	if c.midLine {
		c.write("\n")
		c.midLine = false
	}
}

// clearEcho gets rid of the ^C that a terminal has echoed.
func (c *Console) clearEcho() {
	if c.out.smart && !c.midLine {
		c.write("\r\x1b[K")
	} else if c.out.terminal != nil {
		c.midLine = true
	}
}

func (c *Console) eraseLive() {
	if c.liveRows > 0 {
		c.write(strings.Repeat("\x1b[A", c.liveRows-1) + "\r\x1b[J")
		c.liveRows = 0
	}
}

// drawLive turns wrapping off, so that the rows can be counted.
func (c *Console) drawLive() {
	if len(c.live) == 0 || c.midLine {
		return
	}
	texts := make([]string, len(c.live))
	for i, display := range c.live {
		texts[i] = display.Text
	}
	rows := strings.Split(strings.Join(texts, "\n"), "\n")
	// What has scrolled away could not be erased.
	if _, height, _ := term.GetSize(int(c.out.terminal.Fd())); height > 0 {
		rows = rows[:min(len(rows), height)]
	}
	c.write("\x1b[?7l" + strings.Join(rows, "\n") + "\x1b[?7h")
	c.liveRows = len(rows)
}

const usualWidth = 80

// stream is a writer and what it can show.
type stream struct {
	io.Writer
	terminal *os.File // nil if it is none
	smart    bool     // the cursor can be moved
	color    bool
}

func newStream(w io.Writer) stream {
	s := stream{Writer: w}
	if file, ok := w.(*os.File); ok && IsTerminal(file) {
		s.terminal = file
		s.smart = os.Getenv("TERM") != "dumb"
		s.color = s.smart && os.Getenv("NO_COLOR") == ""
	}
	return s
}

// IsTerminal tells whether a file is a terminal.
func IsTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func (s stream) width() int {
	var width int
	if s.terminal != nil {
		width, _, _ = term.GetSize(int(s.terminal.Fd()))
	} else if columns, err := strconv.ParseUint(os.Getenv("COLUMNS"), 10, 16); err == nil {
		width = int(columns)
	}
	return cmp.Or(max(width, 0), usualWidth)
}

func (s stream) notice(text string) string {
	text = termtext.Escape(strings.TrimSuffix(text, "\n"))
	if s.terminal != nil { // which would break it inside a word
		text = strings.Join(render.Wrap(text, s.width()), "\n")
	}
	if s.color {
		return fmt.Sprintf("\x1b[33m%s\x1b[0m", text)
	}
	return text
}
