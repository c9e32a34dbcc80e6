package editor

import (
	"os"
	"sync"

	"golang.org/x/term"
)

const (
	bracketPastes   = "\x1b[?2004h"
	unbracketPastes = "\x1b[?2004l"
)

type size struct{ width, height int }

// terminal switches between raw mode and the mode that the user had.
type terminal struct {
	in, out *os.File

	mu     sync.Mutex
	normal *term.State // set while in raw mode
}

func (t *terminal) makeRaw() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	before, err := term.MakeRaw(int(t.in.Fd()))
	if err != nil {
		return err
	}
	if t.normal == nil {
		t.normal = before
	}
	_, err = t.out.WriteString(bracketPastes)
	return err
}

// restore ignores errors, which mean that the terminal has gone.
func (t *terminal) restore() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.normal != nil {
		_ = term.Restore(int(t.in.Fd()), t.normal)
		_, _ = t.out.WriteString(unbracketPastes)
		t.normal = nil
	}
}

func (t *terminal) size() size {
	width, height, err := term.GetSize(int(t.out.Fd()))
	if err != nil || width == 0 || height == 0 {
		return size{80, 24}
	}
	return size{width, height}
}
