package repl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/internal/version"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/repl/editor"
	"github.com/tfrepl/tfrepl/repl/history"
)

// Engine is a [cell.Engine] with what a terminal needs besides.
type Engine interface {
	cell.Engine
	Preload()          // starts to load TensorFlow
	WillCleanUp() bool // the running code has a finally block to run
	Unsaved() []string // the variables whose trained values leaving would lose
}

// reader is an [editor.Editor] or an [editor.Plain].
type reader interface {
	Read(ctx context.Context, label editor.Prompt) (string, error)
	InterruptTypedAhead() bool
}

type prompt struct {
	engine     Engine
	console    *Console
	reader     reader
	history    *history.History // nil if no one is typing
	interrupts chan os.Signal

	historyFailed bool
	asked         bool         // about unsaved variables, since the last entry
	stuck         <-chan error // an interrupted entry that has not ended yet
}

// RunPrompt runs a script, if there is one, and then entries from standard input until the
// user leaves. Its error is nil, a [*cell.Exit] or a failure to read or write.
func RunPrompt(ctx context.Context, engine Engine, script *cell.Source) error {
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
		case errors.Is(err, io.EOF) && p.asksBeforeLeaving():
			continue
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case code == "":
			continue
		case p.stuck != nil && (code == "exit" || code == "quit" || code == "exit()"):
			return nil
		}
		p.asked = false
		p.remember(code)
		exit, err := p.run(ctx, cell.Source{Name: fmt.Sprintf("In[%d]", number), Code: code, Entry: number})
		if err != nil {
			return err
		}
		if exit != nil {
			return exit
		}
		number++
	}
}

// asksBeforeLeaving warns of unsaved variables, once, if someone is typing.
func (p *prompt) asksBeforeLeaving() bool {
	if p.asked || p.history == nil {
		return false
	}
	unsaved := p.engine.Unsaved()
	p.asked = len(unsaved) > 0
	if p.asked {
		p.console.Notice(
			"Leave and lose the values of " + words.Abridge(
				unsaved,
			) + `? Ctrl-D again leaves; save_checkpoint("ckpt/model") keeps them.`,
		)
	}
	return p.asked
}

func newPrompt(engine Engine) *prompt {
	p := &prompt{engine: engine, console: NewConsole(os.Stdout, os.Stderr), interrupts: make(chan os.Signal, 1)}
	prompts := io.Discard
	if IsTerminal(os.Stdin) {
		p.history, prompts = history.New(history.DefaultPath()), os.Stderr
	}
	if p.history == nil || !p.console.out.smart {
		engine.Preload()
		p.reader = editor.NewPlain(engine, os.Stdin, prompts)
		return p
	}
	// No thread can start while a library loads, so loading any earlier would hold the prompt up.
	prepare := sync.OnceFunc(func() {
		go p.history.Entries()
		engine.Preload()
	})
	full := editor.New(
		editor.Options{Language: engine, History: p.history.Entries, Color: p.console.out.color, Drawn: prepare},
	)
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
