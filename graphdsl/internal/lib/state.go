package lib

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/graphdsl/internal/edits"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
)

// State is what an engine keeps from one cell to the next.
type State struct {
	Interactive, UpdateGolden bool   // as in graphdsl.Options
	GoldenLedger              string // likewise
	replacedTests             map[string]error

	Builtins []*interp.Builtin
	Values   map[string]Value // every predeclared name

	// Evaluating is held to evaluate, and read-held to look at the user's names.
	Evaluating  sync.RWMutex
	Thread      *interp.Thread
	Edits       *edits.Tracker
	Names       nodeNames
	History     history
	Results     Results
	SavedWrites map[uint64]uint64 // Session.Writes of each variable, by the ID of its handle, at the latest checkpoint or restore
	Tracing     *graph.Builder    // of the branch or loop whose function is being called, or nil
	searchedAt  graph.Mark        // when a discarded value was last searched for writes
	Including   []string
	activity    *syntax.Pos
	AfterCell   []func() (done bool) // each is called after every cell, until it is done

	opening        sync.Mutex
	session        *session.Session
	SessionOptions session.Options

	cleaning sync.Mutex
	tempDirs []string
}

// LastResult is the name of the value shown last.
const LastResult = "_"

// Predeclared implements [interp.Host].
func (st *State) Predeclared(name string) (Value, bool) {
	v, ok := st.Values[name]
	return v, ok
}

// PredeclaredNames implements [interp.Host].
func (st *State) PredeclaredNames() []string { return slices.Collect(maps.Keys(st.Values)) }

// Builtin gives a predeclared value, whatever the user has called by its name, or nil.
func (st *State) Builtin(name string) Value { return st.Values[name] }

// EndCell lets go of what the cell has left unused.
func (st *State) EndCell() {
	st.forgetUnusedPlaceholders()
	st.AfterCell = slices.DeleteFunc(st.AfterCell, func(work func() bool) bool { return work() })
	st.activity = nil
}

// OpenSession loads TensorFlow if need be.
func (st *State) OpenSession() (_ *session.Session, err error) {
	st.opening.Lock()
	defer st.opening.Unlock()
	if st.session == nil {
		st.session, err = session.New(st.SessionOptions)
	}
	return st.session, err
}

// Globals lists the user's names in the order of their definition.
func (st *State) Globals() []*interp.Global {
	globals := slices.SortedFunc(st.Thread.Globals(), byDefinition)
	return slices.DeleteFunc(globals, func(g *interp.Global) bool { return g.Name == LastResult })
}

func byDefinition(a, b *interp.Global) int { return cmp.Compare(a.Order, b.Order) }

// Close frees the variables on workers and removes the temporary folders.
func (st *State) Close() (err error) {
	if st.opening.TryLock() {
		if st.session != nil && st.SessionOptions.Target != "" {
			err = st.session.Close()
		}
		st.opening.Unlock()
	}
	st.cleaning.Lock()
	defer st.cleaning.Unlock()
	for _, dir := range st.tempDirs {
		err = errors.Join(err, os.RemoveAll(dir))
	}
	st.tempDirs = nil
	return err
}

// ConfigureSession changes the options of this session and of those after a reset.
func (c Call) ConfigureSession(options session.Options) error {
	s, err := c.Session()
	if err != nil {
		return err
	} else if err := s.Configure(c.Ctx, options); err != nil {
		return err
	}
	st := c.State()
	st.opening.Lock()
	defer st.opening.Unlock()
	st.SessionOptions = options
	return nil
}

// TempDir makes a folder that [State.Close] removes.
func (st *State) TempDir() (string, error) {
	st.cleaning.Lock()
	defer st.cleaning.Unlock()
	dir, err := os.MkdirTemp("", "tfrepl-")
	if err == nil {
		st.tempDirs = append(st.tempDirs, dir)
	}
	return dir, err
}

// CloseSession closes the session, if one is open. The next use opens another.
func (st *State) CloseSession() (err error) {
	st.opening.Lock()
	defer st.opening.Unlock()
	if st.session != nil {
		err, st.session = st.session.Close(), nil
	}
	return err
}

// Reset forgets every name and closes the session.
func (st *State) Reset() error {
	st.Thread.Forget()
	st.SavedWrites = nil
	st.Edits.Forget()
	st.Names, st.Results = nodeNames{}, Results{}
	err := st.CloseSession()
	// The first collection finds what is unreachable, and the second what only cleanups still held.
	runtime.GC()
	debug.FreeOSMemory()
	capi.TrimHeap()
	return err
}

// InGroup lists the builtins of one of [Groups].
func (st *State) InGroup(group string) []*interp.Builtin {
	return slices.DeleteFunc(slices.Clone(st.Builtins), func(b *interp.Builtin) bool { return b.Group != group })
}
