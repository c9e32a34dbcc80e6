package repl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/internal/version"
	"github.com/tfrepl/tfrepl/repl/editor"
	"github.com/tfrepl/tfrepl/repl/history"
)

// reader is an [editor.Editor] or an [editor.Plain].
type reader interface {
	Read(ctx context.Context, label editor.Prompt) (string, error)
	InterruptTypedAhead() bool
}

type prompt struct {
	engine     cell.Engine
	console    *Console
	reader     reader
	history    *history.History // nil if no one is typing
	interrupts chan os.Signal

	historyFailed bool
	stuck         <-chan error // an interrupted entry that has not ended yet
}

// RunPrompt runs a script, if there is one, and then entries from standard input until the
// user leaves. Its error is nil, a [*cell.Exit] or a failure of the terminal.
func RunPrompt(ctx context.Context, engine cell.Engine, script *cell.Source) error {
	ctx, stop := untilSignal(ctx, syscall.SIGQUIT)
	defer stop()
	p := newPrompt(engine)
	signal.Notify(p.interrupts, os.Interrupt)
	defer signal.Stop(p.interrupts)

	if script != nil {
		// As in Python, a script that calls exit still leads to the prompt.
		if _, err := p.run(ctx, *script); err != nil {
			return err
		}
	} else if p.history != nil {
		p.console.remark("tfrepl " + version.String() + ". Type help for a tour, Ctrl-D to leave.")
	}
	for number := 1; ; {
		code, err := p.reader.Read(ctx, label(number))
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case code == "":
			continue
		case p.stuck != nil && (code == "exit" || code == "quit" || code == "exit()"):
			return nil
		}
		p.remember(code)
		exit, err := p.run(ctx, cell.Source{Name: fmt.Sprintf("In[%d]", number), Code: code})
		if err != nil {
			return err
		}
		if exit != nil {
			return exit
		}
		number++
	}
}

func newPrompt(engine cell.Engine) *prompt {
	p := &prompt{engine: engine, console: NewConsole(os.Stdout, os.Stderr), interrupts: make(chan os.Signal, 1)}
	if !IsTerminal(os.Stdin) {
		p.reader = editor.NewPlain(engine, os.Stdin, io.Discard)
		return p
	}
	p.history = history.New(history.DefaultPath())
	if !p.console.out.smart {
		p.reader = editor.NewPlain(engine, os.Stdin, os.Stderr)
		return p
	}
	go p.history.Entries() // read the file while the user reaches for a key
	full := editor.New(editor.Options{Language: engine, History: p.history.Entries, Color: p.console.out.color})
	capi.OnCrash(func(string) { full.Restore() })
	p.reader = full
	return p
}

func label(number int) editor.Prompt {
	const dots = "...: "
	first := fmt.Sprintf("In [%d]: ", number)
	return editor.Prompt{First: first, Next: strings.Repeat(" ", len(first)-len(dots)) + dots}
}

func (p *prompt) remember(code string) {
	if p.history == nil {
		return
	}
	if err := p.history.Add(code); err != nil && !p.historyFailed {
		p.historyFailed = true
		p.console.Notice("history is not being saved: " + err.Error())
	}
}
