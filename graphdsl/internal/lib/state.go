package lib

import (
	"cmp"
	"errors"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/graphdsl/internal/edits"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/session/graph"
)

// State is what an engine keeps from one cell to the next. Each part has one job, and knows nothing of the whole.
type State struct {
	Interactive bool // a prompt or notebook

	// Evaluating is held to evaluate, and read-held to look at the user's names.
	Evaluating sync.RWMutex
	Thread     *interp.Thread

	Library
	LazySession
	Edits    *edits.Tracker
	Names    Names
	History  History
	Results  Results
	Tests    Tests
	TempDirs TempDirs

	// SavedWrites has Session.Writes of each variable, by the ID of its handle, at the latest checkpoint or restore.
	SavedWrites map[uint64]uint64
	AfterCell   []func() (done bool) // each is called after every cell, until it is done

	underWay
}

// underWay is what lasts only while a cell runs.
type underWay struct {
	Tracing    *graph.Builder // of the branch or loop whose function is being called, or nil
	Including  []string       // the files, outermost first
	searchedAt graph.Mark     // when a discarded value was last searched for writes
	activity   *syntax.Pos    // the call to blame if TensorFlow aborts
}

// LastResult is the name of the value shown last.
const LastResult = "_"

// Start joins the parts to the thread that evaluates the cells.
func (st *State) Start(thread *interp.Thread) {
	st.Thread, st.Edits, st.Tests.thread = thread, new(edits.Tracker), thread
	if st.Interactive {
		st.Edits = edits.New(thread, editsHost{&st.Names, thread})
	}
	st.Names = Names{thread: thread, edits: st.Edits, sessions: &st.LazySession}
}

// Assigned implements [interp.Host].
func (st *State) Assigned(name string, old, v Value, global bool) {
	if global && st.Names.noteReplacement(name, old, v) {
		st.History.startsCell = true
	}
	if global && !st.Interactive {
		st.Tests.noteReplaced(name, old, v)
	}
	st.Names.assigned(name, old, v, global)
}

// EndCell lets go of what the cell has left unused.
func (st *State) EndCell() {
	st.Names.forgetUnusedPlaceholders()
	st.AfterCell = slices.DeleteFunc(st.AfterCell, func(work func() bool) bool { return work() })
	st.underWay = underWay{}
}

// Globals lists the user's names in the order of their definition.
func (st *State) Globals() []*interp.Global { return globalsOf(st.Thread) }

func globalsOf(thread *interp.Thread) []*interp.Global {
	globals := slices.SortedFunc(thread.Globals(), func(a, b *interp.Global) int {
		return cmp.Compare(a.Order, b.Order)
	})
	return slices.DeleteFunc(globals, func(g *interp.Global) bool { return g.Name == LastResult })
}

// Close frees the variables on workers and removes the temporary folders.
func (st *State) Close() error { return errors.Join(st.closeIfRemote(), st.TempDirs.removeAll()) }

// Reset forgets every name and closes the session.
func (st *State) Reset() error {
	st.Thread.Forget()
	st.Edits.Forget()
	st.Names.forget()
	st.Results, st.SavedWrites = Results{}, nil
	err := st.CloseSession()
	// The first collection finds what is unreachable, and the second what only cleanups still held.
	runtime.GC()
	debug.FreeOSMemory()
	capi.TrimHeap()
	return err
}
