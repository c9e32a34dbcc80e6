// Package editor reads entries of several lines from a terminal.
//
// It drives go-prompt's key table and console writer from a loop of its own, because
// go-prompt's Prompt polls and drops pastes, and its Buffer miscounts non-ASCII text.
package editor

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	prompt "github.com/c-bata/go-prompt"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

// Language is the part of a [cell.Engine] that helps with typing.
type Language interface {
	IsComplete(code string) (status cell.Completeness, indent string)
	Complete(code string, cursor int) cell.Completions
	Signature(code string, cursor int) string
	Inspect(code string, cursor int, format cell.Format) (cell.Display, bool)
}

// Prompt is what stands before the first line of an entry, and before the others.
// Both are ASCII and of one length.
type Prompt struct {
	First, Next string
}

// Options say what an [Editor] edits.
type Options struct {
	Language Language
	History  func() []string // oldest first
	Color    bool
	Drawn    func() // called whenever the screen has caught up with the keys
}

// Editor edits entries on standard input and output, which must be a terminal. The terminal
// is in raw mode only during Read, so a crash at any other time leaves it as it was.
type Editor struct {
	options  Options
	input    *input
	keys     decoder
	terminal terminal
	screen   screen
	killed   string // what Ctrl-Y inserts
}

// New makes an editor.
func New(options Options) *Editor {
	return &Editor{
		options:  options,
		input:    newInput(os.Stdin),
		terminal: terminal{in: os.Stdin, out: os.Stdout},
		screen:   screen{out: prompt.NewStdoutWriter().(consoleWriter), color: options.Color},
	}
}

// Read gives the next entry, or "" for one that was left empty or cleared.
// The error is [io.EOF] after Ctrl-D.
func (e *Editor) Read(ctx context.Context, label Prompt) (string, error) {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGWINCH, syscall.SIGCONT, syscall.SIGINT)
	defer signal.Stop(signals)

	e.keys.feed(e.input.drain())
	if err := e.takeTerminal(); err != nil {
		return "", err
	}
	defer e.Restore()

	entry := newEntry(e.options, &e.killed)
	err := e.edit(ctx, entry, label, signals)
	e.screen.finish(entry.transcript(label))
	switch {
	case err != nil:
		return "", err
	case entry.request == leave:
		return "", io.EOF
	case entry.request == discard:
		return "", nil
	}
	return trimEntry(entry.code), nil
}

// InterruptTypedAhead tells whether Ctrl-C was typed straight after the entry just read,
// too early for the terminal to send a signal.
func (e *Editor) InterruptTypedAhead() bool {
	e.keys.feed(e.input.drain())
	return e.keys.takeInterrupt()
}

// Restore leaves raw mode. It may be called from any goroutine, before the process dies.
func (e *Editor) Restore() { e.terminal.restore() }

func (e *Editor) takeTerminal() error {
	e.screen.start(e.terminal.size())
	return e.terminal.makeRaw()
}

// edit handles keys until the entry is over. It draws only when none is waiting.
func (e *Editor) edit(ctx context.Context, entry *entry, label Prompt, signals chan os.Signal) error {
	for {
		key, ok := e.keys.next(e.input.arrivesSoon)
		if !ok {
			if !e.input.isReady() {
				entry.endBurst()
				e.screen.draw(entry.frame(label, e.screen.size))
				e.options.Drawn()
			}
			if err := e.wait(ctx, signals); err != nil {
				return err
			}
			continue
		}
		switch entry.press(key); entry.request {
		case submit, discard, leave:
			return nil
		case clearScreen:
			e.screen.clear()
		case suspend:
			e.screen.finish(entry.transcript(label))
			if err := e.suspend(signals); err != nil {
				return err
			}
		case openEditor:
			if err := e.editOutside(ctx, entry, signals); err != nil {
				return err
			}
		case carryOn:
		}
	}
}

func (e *Editor) wait(ctx context.Context, signals <-chan os.Signal) error {
	select {
	case chunk := <-e.input.next():
		data, err := e.input.take(chunk)
		e.keys.feed(data)
		return err
	case received := <-signals:
		switch received {
		case syscall.SIGWINCH:
			e.screen.resize(e.terminal.size())
		case syscall.SIGCONT:
			return e.takeTerminal()
		default:
			e.keys.feed([]byte{controlC})
		}
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (e *Editor) suspend(signals <-chan os.Signal) error {
	e.Restore()
	if err := syscall.Kill(0, syscall.SIGTSTP); err != nil {
		return err
	}
	// The stop comes a moment later, or never if no shell controls the job. The first
	// wait runs out while the process is stopped; the second is for SIGCONT to arrive.
	for range 2 {
		select {
		case received := <-signals:
			if received == syscall.SIGCONT {
				return e.takeTerminal()
			}
		case <-time.After(100 * time.Millisecond):
		}
	}
	return e.takeTerminal()
}
