package editor

import (
	"strings"
	"testing"
)

// climbCounter adds up how far the cursor has gone up.
type climbCounter struct {
	discardingWriter
	rows int
}

func (c *climbCounter) CursorUp(rows int) { c.rows += rows }

func TestNarrowingErasesEveryRowThatTheTerminalMade(t *testing.T) {
	// Rows of 80, 80 and 44 cells become 3, 3 and 2 rows, with the cursor in the last.
	for terminal, want := range map[string]int{"tmux-256color": 7, "linux": 2} {
		t.Setenv("TERM", terminal)
		t.Setenv("XTERM_VERSION", "")
		e := newEntry(testOptions(t), new(string))
		send(e, strings.Repeat("q", 200))
		out := new(climbCounter)
		s := screen{out: out, size: size{80, 24}}
		s.draw(e.frame(testPrompt, s.size))
		s.resize(size{30, 24})
		if out.rows != want {
			t.Errorf("on %s the cursor went up %d rows, want %d", terminal, out.rows, want)
		}
	}
}
