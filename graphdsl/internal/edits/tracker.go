// Package edits keeps what a notebook has built in step with its cells.
//
// A [Tracker] observes each top-level statement: the names that it read, with a digest of each value, and the names
// that it assigned or whose lists, dicts and captured variables it changed. A statement is stale if a cell that it
// read from now gives another digest. When a name is read, the stale statements behind it are evaluated again if
// they are [Pure], and are named in a warning if not. A name that another cell takes over is no edit; a run only
// says that it was replaced. That is all that happens at a prompt, whose entries are cells that never run again.
//
// The invariant: no cell is refused, nothing but a Pure statement is evaluated unasked, and a value that is stale
// is never read in silence.
package edits

import (
	"maps"
	"slices"
	"weak"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
)

// Host is what a [Tracker] needs from the engine.
type Host interface {
	// Reuse gives the name and origin of an op just built to the older, equal one that stays in its place.
	Reuse(older, built *graph.Op)
	// SaveNodeNames remembers which node has each name. Its result gives back the names that are not kept.
	SaveNodeNames() (restore func(keep func(name string) bool))
	// Serves reports whether a feed for the placeholder of this name also serves one that it has replaced.
	Serves(name string) bool
	// Remark shows one quiet line, in place of any that the cell has shown before.
	Remark(text string)
}

// Tracker follows the cells that one thread evaluates. The zero Tracker follows nothing, as suits a script.
type Tracker struct {
	thread  *interp.Thread
	host    Host
	cells   map[string]*notebookCell // by id
	names   map[string]stack
	tensors tensorDigests

	newWriters map[string][]*statement // by the name that they may write, though they have no definition of it

	clock  interp.Stamp // numbers the cells' runs and the statements
	epoch  interp.Stamp // when a notebook's latest statement began; a check from before that may no longer hold
	builds int          // of ops, under way

	cellRun
}

// cellRun is what a [Tracker] knows of the cell under way.
type cellRun struct {
	source        cell.Source
	cell          *notebookCell              // nil until a statement begins
	last          *statement                 // of the cell's own statements
	running       *statement                 // that, or one that is being rebuilt for it
	undone        []string                   // the names whose updates by its earlier run have been undone
	formerSources map[string][]*notebookCell // of its earlier run
	overtaken     []*definition              // in force, from its earlier run or from after its turn
	warned        []string                   // the names, cells and reasons that it has been told of
	rebuilt       rebuildReport
}

// notebookCell is a cell through all its runs, or one entry of a prompt.
type notebookCell struct {
	id           string
	firstRun     interp.Stamp // which is all that is known of its place in the notebook
	latestRun    interp.Stamp
	completedRun interp.Stamp // the latest that did not fail

	defined    map[string]stack
	reusable   map[uint64]weak.Pointer[outcome] // by form, for as long as anything is built on them
	sources    map[string][]*notebookCell       // that had a say in each name that its latest run read
	statements []*statement                     // of its latest run, that can go stale
	deleted    bool
}

// statement is one evaluation of a top-level statement.
type statement struct {
	code  *interp.Statement
	cell  *notebookCell
	at    interp.Stamp // when its cell ran it
	stamp interp.Stamp // when it was evaluated, which is later for a rebuild
	since graph.Mark

	effect       Effect
	changedOlder bool // it has changed a list, dict or captured variable that has a stamp
	reads        []*read
	defines      []*definition

	// While it runs:
	assigned map[string]*interp.Global
	named    map[string]*graph.Node
	rebuild  *rebuild
	built    bool // it has begun to build ops
	searched int  // how many of its reads have been searched for replaced names

	causes    []string // the edited names for which it was last rebuilt
	checkedIn interp.Stamp
	staleness staleness
}

// isOld reports whether s is from before the latest run of its cell.
func (s *statement) isOld() bool { return s.at < s.cell.latestRun }

// isGone reports whether no cell has s any longer.
func (s *statement) isGone() bool { return s.cell.deleted || s.at < s.cell.completedRun }

// label names the run of the cell that s is from, as in In[3].
func (s *statement) label() string { return s.code.Pos.File.Name }

// New makes a tracker that follows every statement of thread.
func New(thread *interp.Thread, host Host) *Tracker {
	t := &Tracker{
		thread: thread, host: host, epoch: 1, clock: 1,
		cells: map[string]*notebookCell{}, names: map[string]stack{}, tensors: tensorDigests{},
		newWriters: map[string][]*statement{},
	}
	thread.Observer = t
	return t
}

func (t *Tracker) tick() interp.Stamp {
	t.clock++
	return t.clock
}

// Progress is how far a cell got.
type Progress struct {
	Last     *interp.Statement // that began, if any did
	Assigned bool              // that statement gave some name a value
}

// Cell has eval evaluate source.
func (t *Tracker) Cell(source cell.Source, eval func() error) (progress Progress, err error) {
	if t.thread == nil {
		return progress, eval()
	}
	for _, id := range source.Deleted {
		if c := t.cells[id]; c != nil {
			c.deleted, c.statements = true, nil
		}
	}
	t.cellRun = cellRun{source: source}
	err = eval()
	if err == nil {
		t.beginCell() // it may be all comments
		t.cell.completedRun = t.cell.latestRun
		t.dropUndone()
	}
	t.findNewWriters()
	if t.last != nil {
		progress = Progress{t.last.code, slices.ContainsFunc(t.last.defines, (*definition).hasValue)}
	}
	t.cellRun = cellRun{}
	maps.DeleteFunc(t.tensors, isCollected)
	return progress, err
}

// beginCell waits for the first statement, since a cell that does not parse has not run.
func (t *Tracker) beginCell() {
	if t.cell != nil {
		return
	}
	id, now := t.source.Cell, t.tick()
	c := t.cells[id]
	if c == nil {
		c = &notebookCell{id: id, firstRun: now, defined: map[string]stack{}}
		c.reusable = map[uint64]weak.Pointer[outcome]{}
	}
	if id != "" {
		t.cells[id] = c
	}
	t.cell, t.formerSources = c, c.sources
	c.latestRun, c.sources, c.statements, c.deleted = now, map[string][]*notebookCell{}, nil, false
	maps.DeleteFunc(c.reusable, func(_ uint64, o weak.Pointer[outcome]) bool { return o.Value() == nil })
	for _, name := range slices.Sorted(maps.Keys(c.defined)) {
		inForce := t.names[name].inForce()
		if i := slices.IndexFunc(inForce, func(d *definition) bool { return d.cell == c }); i >= 0 {
			t.overtaken = append(t.overtaken, inForce[i:]...)
		}
		t.supersede(c, name, func(d *definition) bool { return !d.hasValue() })
		t.undoUpdate(name)
	}
}

// Evaluate implements [interp.Observer].
func (t *Tracker) Evaluate(code *interp.Statement) error {
	t.beginCell()
	s := t.newStatement(code, t.cell)
	if t.cell.id != "" {
		t.epoch = s.at
	}
	t.running, t.last = s, s
	defer func() { // also after a panic, so that the names and their definitions agree
		t.running, t.builds = nil, 0
		t.record(s)
	}()
	return t.thread.Evaluate(code, s.stamp)
}

func (t *Tracker) newStatement(code *interp.Statement, c *notebookCell) *statement {
	now := t.tick()
	return &statement{
		code: code, cell: c, at: now, stamp: now, since: graph.Now(), effect: Pure,
		assigned: map[string]*interp.Global{}, named: map[string]*graph.Node{},
	}
}

// Needs lists the ids of the cells that the cell with this id read from, and reports whether it has been deleted.
func (t *Tracker) Needs(id string) (ids []string, deleted bool) {
	c := t.cells[id]
	if c == nil {
		return nil, false
	}
	for _, sources := range c.sources {
		for _, source := range sources {
			ids = union(ids, source.id)
		}
	}
	return ids, c.deleted
}

// Forget drops every definition, as reset does with the names.
func (t *Tracker) Forget() {
	if t.running == nil {
		return
	}
	clear(t.names)
	clear(t.newWriters)
	for _, c := range t.cells {
		clear(c.defined)
		clear(c.reusable)
		c.statements = nil
	}
	t.running.reads, t.running.searched, t.undone = nil, 0, nil
}
