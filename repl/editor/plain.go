package editor

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

// Plain reads entries line by line and writes no escape sequences: for a dumb terminal,
// or a pipe.
type Plain struct {
	language Language
	input    *input
	prompts  io.Writer
	pending  []byte
	ended    bool
}

// NewPlain makes a reader that writes its prompts to a writer.
func NewPlain(language Language, in *os.File, prompts io.Writer) *Plain {
	return &Plain{language: language, input: newInput(in), prompts: prompts}
}

var errCleared = errors.New("cleared by an interrupt")

// Read is like [Editor.Read].
func (p *Plain) Read(ctx context.Context, label Prompt) (string, error) {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)

	var code strings.Builder
	for shown := label.First; ; shown = label.Next {
		p.show(shown)
		line, err := p.readLine(ctx, interrupts)
		if err != nil {
			p.show("\n")
			switch {
			case errors.Is(err, errCleared):
				return "", nil
			case errors.Is(err, io.EOF) && code.Len() > 0:
				return trimEntry(code.String()), nil
			}
			return "", err
		}
		code.WriteString(line)
		if status, _ := p.language.IsComplete(code.String()); status != cell.Incomplete {
			return trimEntry(code.String()), nil
		}
		code.WriteByte('\n')
	}
}

// InterruptTypedAhead is false: a terminal in its normal mode always sends a signal.
func (p *Plain) InterruptTypedAhead() bool { return false }

func (p *Plain) show(text string) { _, _ = io.WriteString(p.prompts, text) } // input works without prompts

func (p *Plain) readLine(ctx context.Context, interrupts <-chan os.Signal) (string, error) {
	for {
		line, rest, found := bytes.Cut(p.pending, []byte("\n"))
		if found || p.ended && len(line) > 0 {
			p.pending = rest
			return strings.TrimSuffix(string(line), "\r"), nil
		}
		if p.ended {
			p.ended = false // a terminal goes on after Ctrl-D
			return "", io.EOF
		}
		select {
		case chunk := <-p.input.next():
			data, err := p.input.take(chunk)
			p.ended = errors.Is(err, io.EOF)
			if err != nil && !p.ended {
				return "", err
			}
			p.pending = append(p.pending, data...)
		case <-interrupts:
			return "", errCleared
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
	}
}
