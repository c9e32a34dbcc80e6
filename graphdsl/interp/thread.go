package interp

import (
	"context"
	"errors"
	"iter"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/resolve"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// Host is what the evaluator needs from the program around it.
type Host interface {
	// Predeclared gives the value of a name that the user has not defined.
	Predeclared(name string) (Value, bool)
	PredeclaredNames() []string
	// Show receives the value of each top-level expression; last marks a cell's final statement,
	// and quiet one that ends its line with a semicolon.
	Show(v Value, last, quiet bool) error
	// Assigned follows each assignment statement whose value is no number, string or None, or that
	// replaces such a value. If the name had none, old is nil.
	Assigned(name string, old, value Value, global bool)
	// Discarded receives the value of an expression statement that is not a cell's result, unless that is
	// a number, a string or None. The statement has this text, and fails if there is an error.
	Discarded(v Value, at syntax.Pos, text string) error
	// Explain may reword the failure of a call, an operator or a look-up.
	Explain(c *Call, err error) error
}

// Thread holds the global names and evaluates one thing at a time.
type Thread struct {
	Host   Host
	Ctx    context.Context // of the evaluation under way
	Out    cell.Output     // likewise
	Device string          // set by "with device"

	Observer Observer // if there is one, it is set before any code runs
	// Resolved has files that this evaluation may go on to include, which spares reading them twice.
	Resolved []*resolve.Program

	stamp            Stamp // of the observed statement under way
	globals          map[string]*Global
	bindings         int // counts the globals ever bound, to order them
	watchdog         watchdog
	cleanUps         atomic.Int32 // the try statements under way that have a finally
	cleanUpBy        time.Time    // when those must have ended, after an interrupt
	depth            int
	current          *site  // the latest builtin or operator, to place a panic
	consulted        Report // the latest that the test of an assert statement has read
	top              frame  // of the top level, which has no locals
	running          *frame // of the innermost call of a function
	assigning        *Assignment
	text             textCache
	spareFrames      spares[frame]
	spareCalls       spares[Call]
	spareRows        spares[row]
	spareInvocations spares[invocation]
}

// Global is a top-level name.
type Global struct {
	Name  string
	Pos   syntax.Pos // of the latest assignment
	Order int        // grows with the time of the first assignment; 0 while unbound

	value       val
	predeclared Value
	assignedIn  Stamp // the latest statement that the observer has heard assign it
}

// Value is nil while the name is unbound.
func (g *Global) Value() Value {
	return g.value.orNone()
}

// Set gives the name a value, which does not count as an assignment.
func (g *Global) Set(v Value) { g.value, g.Order = valOf(v), max(g.Order, 1) }

// unbound marks a local that has no value yet, and a parameter that has no default.
type unbound struct{}

func isUnbound(v Value) bool {
	_, is := v.(unbound)
	return is
}

// NewThread makes a thread with no names defined.
func NewThread(host Host) *Thread {
	t := &Thread{Host: host, Ctx: context.Background(), globals: map[string]*Global{}}
	t.top.thread = t
	return t
}

func (t *Thread) global(name string) *Global {
	g := t.globals[name]
	if g == nil {
		g = &Global{Name: name, value: valOf(unbound{}), predeclared: unbound{}}
		if v, ok := t.Host.Predeclared(name); ok {
			g.predeclared = v
		}
		t.globals[name] = g
	}
	return g
}

func (t *Thread) bindGlobal(g *Global, v val, at syntax.Pos) {
	t.willAssign(g)
	if g.Order == 0 {
		t.bindings++
		g.Order = t.bindings
	}
	if !overwrite(&g.value, v) {
		g.value = v
	}
	g.Pos = at
}

func (t *Thread) willAssign(g *Global) {
	if g.assignedIn != t.stamp {
		t.Observer.Assign(g)
		g.assignedIn = t.stamp
	}
}

// Unbind takes the name's value away, which does not count as a deletion.
func (g *Global) Unbind() { g.value, g.Pos, g.Order = valOf(unbound{}), syntax.Pos{}, 0 }

// Lookup gives a global that has a value, or nil.
func (t *Thread) Lookup(name string) *Global {
	if g := t.globals[name]; g != nil && g.Order > 0 {
		return g
	}
	return nil
}

// Define binds a global.
func (t *Thread) Define(name string, v Value) { t.bindGlobal(t.global(name), valOf(v), syntax.Pos{}) }

// Globals yields the names that have values, in no order.
func (t *Thread) Globals() iter.Seq[*Global] {
	return func(yield func(*Global) bool) {
		for _, g := range t.globals {
			if g.Order > 0 && !yield(g) {
				return
			}
		}
	}
}

// Forget unbinds every global.
func (t *Thread) Forget() {
	for _, g := range t.globals {
		g.Unbind()
	}
}

// Run makes ctx and out current while work runs, and turns a panic in it into an error.
// It returns a *cell.Error, a *cell.Exit or nil.
func (t *Thread) Run(ctx context.Context, out cell.Output, work func() error) (err error) {
	t.Ctx, t.Out = ctx, out
	stop := t.watch()
	defer func() {
		if fault := recover(); fault != nil {
			err = t.internalError(fault)
		}
		stop()
		t.cleanUpBy = time.Time{}
		t.Ctx, t.Out, t.depth, t.current, t.text = context.Background(), nil, 0, nil, textCache{}
		t.running, t.assigning, t.Resolved = nil, nil, nil
		t.spareFrames, t.spareCalls, t.spareRows, t.spareInvocations = nil, nil, nil, nil
		if exit, ok := errors.AsType[*cell.Exit](err); ok {
			err = exit
		} else if err != nil {
			err = AsError(err).Report()
		}
	}()
	return work()
}

func (t *Thread) internalError(fault any) *Error {
	err := Errorf("internal error: %v", fault).
		Hint("this is a fault in tfrepl, not in your code; your names and variables are kept")
	_, stack, _ := strings.Cut(string(debug.Stack()), "\npanic(")
	for line := range strings.Lines(stack) {
		if strings.HasPrefix(line, "github.com/tfrepl/") {
			err.Hint("please report it: it happened in %s",
				line[strings.LastIndex(line, "/")+1:strings.LastIndex(line, "(")])
			break
		}
	}
	if t.current != nil {
		err.Pos = t.current.pos
	}
	return err
}
