// Package graphdsl is the tfs language on a persistent TensorFlow graph and session.
package graphdsl

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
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
	UpdateGolden bool // assert_golden writes its file
	Interactive  bool // a prompt or notebook: cells are kept for save_script, and notices wait for the end of one
}

// Engine implements [cell.Engine]. All its methods but Eval and CallTest may be called while a cell runs.
type Engine struct {
	options Options
	values  map[string]value // made from engineValues

	// evaluating is held to evaluate, and read-held to look at the user's names.
	evaluating sync.RWMutex
	thread     *interp.Thread
	names      nodeNames
	history    history
	including  []string
	activity   *syntax.Pos

	opening        sync.Mutex
	session        *session.Session
	sessionOptions session.Options

	cleaning sync.Mutex
	tempDirs []string

	largeModels []weak.Pointer[modelValue] // that had a name when the last cell ended
}

var _ cell.Engine = (*Engine)(nil)

// New returns at once. TensorFlow is loaded when it is first needed, and tried again if that failed.
func New(options Options) *Engine {
	e := &Engine{
		options: options, values: map[string]value{},
		sessionOptions: session.Options{Target: options.Target, Threads: options.Threads, JIT: options.JIT},
	}
	for name, makeValue := range engineValues {
		e.values[name] = makeValue(e)
	}
	e.thread = interp.NewThread(e.host())
	return e
}

// Preload starts loading TensorFlow in the background. A failure is reported by the first cell that needs it.
func (e *Engine) Preload() {
	go e.openSession() //nolint:errcheck // see above
}

func (e *Engine) openSession() (_ *session.Session, err error) {
	e.opening.Lock()
	defer e.opening.Unlock()
	if e.session == nil {
		e.session, err = session.New(e.sessionOptions)
	}
	return e.session, err
}

// Close removes the folders that temp_dir made. It frees the variables on workers, and leaves
// a local session to the collector, so it waits neither for a running cell nor for TensorFlow to load.
func (e *Engine) Close() (err error) {
	if e.opening.TryLock() {
		if e.session != nil && e.sessionOptions.Target != "" {
			err = e.session.Close()
		}
		e.opening.Unlock()
	}
	e.cleaning.Lock()
	defer e.cleaning.Unlock()
	for _, dir := range e.tempDirs {
		err = errors.Join(err, os.RemoveAll(dir))
	}
	e.tempDirs = nil
	return err
}

// Eval implements [cell.Engine].
func (e *Engine) Eval(ctx context.Context, source cell.Source, out cell.Output) error {
	return e.evaluate(ctx, out, func() error {
		e.history.begin()
		err := e.thread.Exec(&syntax.File{Source: source}, true)
		if err == nil && e.options.Interactive {
			e.history.record(source.Code)
		}
		return err
	})
}

func (e *Engine) evaluate(ctx context.Context, out cell.Output, work func() error) error {
	e.evaluating.Lock()
	defer e.evaluating.Unlock()
	return e.thread.Run(ctx, out, func() error {
		err := work()
		e.reviewReplacements()
		e.collectDroppedModels()
		if e.activity = nil; errors.Is(err, session.ErrStillRunning) {
			return interp.AsError(err).Hint("%v", session.ErrStillRunning)
		}
		return err
	})
}

// TestNames lists the functions named test_*, in the order of their definition.
func (e *Engine) TestNames() (names []string) {
	e.evaluating.RLock()
	defer e.evaluating.RUnlock()
	for _, g := range e.globals() {
		if _, ok := g.Value.(*interp.Function); ok && strings.HasPrefix(g.Name, "test_") {
			names = append(names, g.Name)
		}
	}
	return names
}

// CallTest calls one of [Engine.TestNames]. It returns what Eval would.
func (e *Engine) CallTest(ctx context.Context, name string, out cell.Output) error {
	return e.evaluate(ctx, out, func() error {
		test := e.thread.Lookup(name)
		if test == nil {
			return interp.Errorf("%s is not defined", name)
		}
		_, err := e.thread.CallFunction(test.Value)
		return err
	})
}

// globals lists the user's names in the order of their definition.
func (e *Engine) globals() []*interp.Global {
	globals := slices.SortedFunc(e.thread.Globals(), byDefinition)
	return slices.DeleteFunc(globals, func(g *interp.Global) bool { return g.Name == lastResult })
}

func byDefinition(a, b *interp.Global) int { return cmp.Compare(a.Order, b.Order) }

// IsComplete implements [cell.Engine].
func (*Engine) IsComplete(code string) (cell.Completeness, string) { return syntax.Completeness(code) }
