package repl

import (
	"context"
	"errors"
	"sync"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

// run evaluates one entry and reports its error. It gives the entry's wish to exit, and any
// reason why the prompt cannot go on.
func (p *prompt) run(session context.Context, source cell.Source) (*cell.Exit, error) {
	ctx, finish := p.untilInterrupt(session)
	defer finish(nil)
	p.console.onFail = finish

	err := p.evaluate(ctx, source)
	if failure := p.console.Flush(); failure != nil {
		return nil, failure
	}
	p.console.Report(err)
	exit, _ := errors.AsType[*cell.Exit](err)
	return exit, context.Cause(session)
}

var errControlC = errors.New("Ctrl-C")

// untilInterrupt gives a context that Ctrl-C cancels.
func (p *prompt) untilInterrupt(session context.Context) (context.Context, context.CancelCauseFunc) {
	select {
	case <-p.interrupts: // it was meant for an earlier entry
	default:
	}
	ctx, cancel := context.WithCancelCause(session)
	if p.reader.InterruptTypedAhead() {
		cancel(errControlC)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		select {
		case <-p.interrupts:
			cancel(errControlC)
		case <-ctx.Done():
		}
	}()
	return ctx, func(cause error) { cancel(cause); <-done }
}

func (p *prompt) evaluate(ctx context.Context, source cell.Source) error {
	if !p.awaitStuck(ctx) {
		p.clearControlC(ctx)
		p.console.Notice("interrupted: this entry was not run")
		return nil
	}
	out := &detachable{console: p.console}
	result := make(chan error, 1)
	go func() {
		err := p.engine.Eval(ctx, source, out)
		capi.FlushLogs()
		result <- err
	}()
	ended, err := await(ctx, p.engine, result, p.interrupts)
	out.detach()
	p.clearControlC(ctx)
	if !ended && errors.Is(context.Cause(ctx), errControlC) {
		p.stuck = result
		p.console.Notice("interrupted, but the running op cannot be stopped; the next entry waits for it")
	}
	return err
}

// awaitStuck waits for an entry that was left behind, since two must not overlap.
func (p *prompt) awaitStuck(ctx context.Context) bool {
	if p.stuck == nil {
		return true
	}
	if len(p.stuck) == 0 {
		p.console.Notice("waiting for the interrupted op to end; Ctrl-C returns to the prompt")
	}
	select {
	case <-p.stuck:
		p.stuck = nil
		return true
	case <-ctx.Done():
		return false
	}
}

func (p *prompt) clearControlC(ctx context.Context) {
	if errors.Is(context.Cause(ctx), errControlC) {
		p.console.clearEcho()
	}
}

// detachable is the output of one entry. Once detached it drops what it is given, so that
// an entry that was left behind cannot write over the prompt.
type detachable struct {
	mu      sync.Mutex
	console *Console
}

func (d *detachable) with(use func(*Console)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.console != nil {
		use(d.console)
	}
}

func (d *detachable) detach() { d.with(func(*Console) { d.console = nil }) }

func (d *detachable) Print(text string)         { d.with(func(c *Console) { c.Print(text) }) }
func (d *detachable) Notice(text string)        { d.with(func(c *Console) { c.Notice(text) }) }
func (d *detachable) Show(display cell.Display) { d.with(func(c *Console) { c.Show(display) }) }

func (d *detachable) Format() cell.Format {
	format := cell.Format{Width: usualWidth}
	d.with(func(c *Console) { format = c.Format() })
	return format
}
