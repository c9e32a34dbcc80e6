// Package graphdsl is the tfs language with its builtins, as an [Engine] that front ends hand cells to.
// One cell runs at a time. However it ends, by an error, an interrupt or a panic, the names and variables are kept.
package graphdsl

import (
	"context"
	"errors"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/internal/assist"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/ops"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/saving"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/session"
)

// Options set up an [Engine]. The zero value is a script with no arguments on the local machine.
type Options struct {
	Args         []string // the value of args
	Target       string
	Threads      int
	JIT          bool
	UpdateGolden bool   // assert_golden writes its file
	GoldenLedger string // an empty folder; engines that share it write each golden file once, and then check against it
	Interactive  bool   // a prompt or notebook: cells are kept for save_script, and edits are followed
}

// Engine implements [cell.Engine]. All its methods but Eval and CallTest may be called while a cell runs.
type Engine struct {
	state *lib.State
}

var _ cell.Engine = (*Engine)(nil)

// New returns at once. TensorFlow is loaded when it is first needed, and tried again if that failed.
func New(options Options) *Engine {
	st := &lib.State{
		Interactive: options.Interactive,
		Library:     lib.Library{Builtins: builtins(), Values: predeclared()},
		Tests:       lib.Tests{UpdateGolden: options.UpdateGolden, GoldenLedger: options.GoldenLedger},
	}
	st.SessionOptions = session.Options{Target: options.Target, Threads: options.Threads, JIT: options.JIT}
	st.Values["args"], st.Values["raw_ops"] = interp.ListOf(options.Args), ops.RawOps(st)
	if options.Interactive {
		st.Values["Out"] = &st.Results
	}
	st.Start(interp.NewThread(host{st}))
	return &Engine{st}
}

// Preload starts loading TensorFlow in the background. A failure is reported by the first cell that needs it.
func (e *Engine) Preload() {
	go e.state.OpenSession() //nolint:errcheck // see above
}

// Close removes the folders that temp_dir made. It frees the variables on workers, and leaves
// a local session to the collector, so it waits neither for a running cell nor for TensorFlow to load.
func (e *Engine) Close() error { return e.state.Close() }

// Rescue writes the variables to a checkpoint after a crash of TensorFlow, and gives a note on how to restore them.
// It is for capi.OnRescue, which calls it while the cell that crashed is stuck in its run.
func (e *Engine) Rescue() (note string) {
	note, err := saving.Rescue(e.state)
	if err != nil {
		return "The variables could not be saved: " + err.Error()
	}
	return note
}

// Eval implements [cell.Engine].
func (e *Engine) Eval(ctx context.Context, source cell.Source, out cell.Output) error {
	return e.evaluate(ctx, out, func() error {
		e.state.History.Begin()
		progress, err := e.state.Edits.Cell(source, func() error {
			program, err := e.prepare(&source)
			if err != nil {
				return err
			}
			return e.state.Thread.ExecProgram(program, true)
		})
		if e.state.Interactive {
			e.state.History.Record(source, progress, err)
		}
		return err
	})
}

func (e *Engine) evaluate(ctx context.Context, out cell.Output, work func() error) error {
	e.state.Evaluating.Lock()
	defer e.state.Evaluating.Unlock()
	return e.state.Thread.Run(ctx, out, func() error {
		err := work()
		e.state.EndCell()
		if errors.Is(err, session.ErrStillRunning) {
			return interp.AsError(err).Hint("%v", session.ErrStillRunning)
		}
		return err
	})
}

// TestNames lists the cases of the functions named test_*, in the order of their definition.
func (e *Engine) TestNames() []string {
	e.state.Evaluating.RLock()
	defer e.state.Evaluating.RUnlock()
	return e.state.Tests.CaseNames()
}

// CallTest calls one of [Engine.TestNames]. It returns what Eval would.
func (e *Engine) CallTest(ctx context.Context, name string, out cell.Output) error {
	return e.evaluate(ctx, out, func() error { return e.state.Tests.RunCase(name) })
}

// IsComplete implements [cell.Engine].
func (*Engine) IsComplete(code string) (cell.Completeness, string) { return syntax.Completeness(code) }

// Complete implements [cell.Engine].
func (e *Engine) Complete(code string, cursor int) cell.Completions {
	return assist.Complete(e.state, code, cursor)
}

// Signature implements [cell.Engine].
func (e *Engine) Signature(code string, cursor int) string {
	return assist.Signature(e.state, code, cursor)
}

// Inspect implements [cell.Engine].
func (e *Engine) Inspect(code string, cursor int, format cell.Format) (cell.Display, bool) {
	return assist.Inspect(e.state, code, cursor, format)
}

// WillCleanUp reports whether the running cell has a finally block to run, which is worth waiting for
// after an interrupt.
func (e *Engine) WillCleanUp() bool { return e.state.Thread.WillCleanUp() }

// Unsaved names the variables whose trained values are in no checkpoint. It gives none while a cell runs.
func (e *Engine) Unsaved() []string {
	if !e.state.Evaluating.TryRLock() {
		return nil
	}
	defer e.state.Evaluating.RUnlock()
	return saving.Unsaved(e.state)
}

// Free closes the session, for a process that goes on after the engine's last cell. [Engine.Close] must follow.
func (e *Engine) Free() error { return e.state.CloseSession() }
