// Package edits keeps a notebook's graph in step with its cells.
//
// A [Tracker] records which definitions each top-level statement read and made. Running a cell again supersedes
// its definitions, but for those that come out the same. When a name is read, the statements behind it whose
// inputs have changed are evaluated again if they only build nodes. Otherwise a run that uses the name stops.
//
// The entries of a prompt have no ids, so they supersede nothing. There a run only tells what has been replaced.
package edits

import (
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
)

// Host is what a [Tracker] needs from the engine.
type Host interface {
	// Kept gives the names of a node just built to the older, equal one that stays in its place.
	Kept(built, kept *graph.Node)
	// Serves reports whether a feed for the placeholder of this name also serves one that it has replaced.
	Serves(name string) bool
	// Remark shows one quiet line, in place of any that the cell has shown before.
	Remark(text string)
}

// Tracker follows the cells that one thread evaluates. The zero Tracker follows nothing, as suits a script.
type Tracker struct {
	// Building counts the builds under way. Nothing is rebuilt inside one, where it would land in a branch or loop.
	Building int

	thread *interp.Thread
	host   Host
	cells  map[string]*notebookCell
	bound  map[string]*definition // what each name stands for now

	source    cell.Source   // under way
	cell      *notebookCell // of source, once a statement of it has begun
	outermost *statement    // the statement of source under way
	running   *statement    // that, or one being evaluated again for it
	rebuilt   rebuilt

	clock        int // orders cells and statements, and numbers versions
	edits        int // grows when a statement that was up to date may no longer be
	replacements int // grows when a prompt's entry replaces a definition
}

// notebookCell is a cell through all its runs, or one entry of a prompt.
type notebookCell struct {
	id, label string
	order     int // of its first run, which is all that is known of its place in the notebook
	runs      int

	defined map[string]*definition // by its latest run: the last of each name
	earlier map[string]*definition // by the runs before, to compare with
	claimed map[*graph.Op]bool     // older ops that this run has kept
	needs   []string               // the ids of the cells that it read from

	ranGraph, failed, deleted bool
}

// statement is one evaluation of a top-level statement.
type statement struct {
	code    *interp.Statement
	cell    *notebookCell
	run     int // of the cell
	at      int
	start   graph.Mark
	changes int // the thread's count of changes to lists and dicts, when it began

	reads     []*read
	nodeNames map[string]bool
	defines   []*definition
	passed    []*interp.Global // see [Tracker.passOn]
	effect    Effect
	repeats   *statement // that it evaluates again

	verdict
	vetted int     // how many of its reads a run has looked at
	doubts []doubt // those of them that are out of date
	told   int     // the count of replacements when those behind it were last told
}

func (s *statement) superseded() bool { return s.run != s.cell.runs }

func (s *statement) readOf(name string) *read {
	if i := slices.IndexFunc(s.reads, func(r *read) bool { return r.name == name }); i >= 0 {
		return s.reads[i]
	}
	return nil
}

// read is a statement's use of a name. It reaches another cell's definition through that cell, so it keeps no old value alive.
type read struct {
	name    string
	global  *interp.Global // nil for the name of a node
	cell    *notebookCell  // nil for a builtin
	local   *definition    // if it is of the same run of the same cell
	version int
	copied  bool // the statement only gave the value a second name

	// leftover is set if an earlier run of the reader's own cell made it, to the cell that the name came from before.
	leftover *notebookCell
}

// definition gives the latest form of what was read, or nil if there is none.
func (r *read) definition() *definition {
	if r.local != nil || r.cell == nil {
		return r.local
	}
	return r.cell.defined[r.name]
}

// New makes a tracker that follows every statement of thread.
func New(thread *interp.Thread, host Host) *Tracker {
	t := &Tracker{
		thread: thread,
		host:   host,
		edits:  1,
		cells:  map[string]*notebookCell{},
		bound:  map[string]*definition{},
	}
	thread.Observe = t.observe
	thread.OnRead = func(g *interp.Global) error {
		t.Read(g)
		return nil
	}
	return t
}

func (t *Tracker) tick() int {
	t.clock++
	return t.clock
}

// Cell has eval evaluate source. It gives the last statement that began, if any did.
func (t *Tracker) Cell(source cell.Source, eval func() error) (last *interp.Statement, err error) {
	if t.thread == nil {
		return nil, eval()
	}
	for _, id := range source.Deleted {
		if c := t.cells[id]; c != nil {
			t.supersede(c)
			c.deleted, c.earlier = true, nil
			delete(t.cells, id)
		}
	}
	t.source = source
	failed := true
	defer func() {
		if !failed {
			t.beginCell() // it may be all comments
		}
		if t.cell != nil {
			t.cell.end(failed)
		}
		if t.outermost != nil {
			last = t.outermost.code
		}
		t.source, t.cell, t.outermost, t.rebuilt = cell.Source{}, nil, nil, rebuilt{}
	}()
	err = eval()
	failed = err != nil
	return nil, err
}

// beginCell waits for the first statement, since a cell that does not parse has not run.
func (t *Tracker) beginCell() {
	if t.cell != nil {
		return
	}
	id := t.source.Cell
	if t.cell = t.cells[id]; t.cell == nil {
		t.cell = &notebookCell{id: id, order: t.tick()}
		if id != "" {
			t.cells[id] = t.cell
		}
	}
	t.supersede(t.cell)
	t.cell.label = t.source.Name
}

func (t *Tracker) supersede(c *notebookCell) {
	if len(c.defined) > 0 {
		t.edits++
	}
	if c.failed && c.earlier != nil { // what other cells know is from the last run that ended
		for name, d := range c.defined {
			if c.earlier[name] == nil {
				c.earlier[name] = d
			}
		}
	} else {
		c.earlier = c.defined
	}
	c.runs++
	c.defined, c.needs, c.ranGraph = map[string]*definition{}, nil, false
}

func (c *notebookCell) end(failed bool) {
	if c.failed, c.claimed = failed, nil; !failed {
		c.earlier = nil
	}
	for _, d := range c.defined {
		d.tally = d.mayBeTally && (d.by.effect == RunsGraph || c.ranGraph && !isTensor(d.value))
	}
}

func (t *Tracker) observe(code *interp.Statement, run func() error) error {
	if t.running != nil { // it is being evaluated again
		return t.evaluate(t.running, run)
	}
	t.beginCell()
	s := t.newStatement(code, t.cell)
	t.running, t.outermost = s, s
	defer func() {
		t.running, t.Building, s.doubts = nil, 0, nil
		t.record(s)
	}()
	return t.evaluate(s, run)
}

func (t *Tracker) evaluate(s *statement, run func() error) error {
	err := run()
	if err == nil {
		t.passOn(s)
	}
	return err
}

func (t *Tracker) newStatement(code *interp.Statement, c *notebookCell) *statement {
	return &statement{code: code, cell: c, run: c.runs, at: t.tick(), start: graph.Now(), changes: t.thread.Changes}
}

// Read brings a top-level name up to date if it can, and notes that the running statement uses it.
func (t *Tracker) Read(g *interp.Global) {
	if g.Name != lastResult {
		t.read(g.Name, g)
	}
}

// ReadNode is [Tracker.Read] for a node that is about to be looked up by a name of its own.
func (t *Tracker) ReadNode(name string) { t.read(nodeKey(name), nil) }

// NamedNode notes that the running statement has given a node a name that is not a top-level one.
func (t *Tracker) NamedNode(name string) {
	if s := t.running; s != nil {
		if s.nodeNames == nil {
			s.nodeNames = map[string]bool{}
		}
		s.nodeNames[nodeKey(name)] = true
	}
}

// nodeKey keeps the names of nodes apart from top-level names.
func nodeKey(name string) string { return `"` + name + `"` }

// lastResult is what was just shown, whichever cell showed it, so nothing is held to depend on it.
const lastResult = "_"

func (t *Tracker) read(name string, g *interp.Global) {
	s := t.running
	if s == nil || s.nodeNames[name] || s.readOf(name) != nil {
		return
	}
	if s.repeats != nil {
		if known := s.repeats.readOf(name); known != nil {
			s.reads = append(s.reads, s.reading(name, g, known.definition()))
			return
		}
	}
	d := t.bound[name]
	if d != nil && !d.isBound() { // the statement has assigned it itself
		return
	}
	if d != nil && d.by.cell == s.cell && d.by.superseded() {
		d = t.rewind(d)
	}
	// What cannot be rebuilt is looked into only by a run, so that showing an old result rebuilds nothing.
	if d != nil && d.by.effect == "" {
		t.checkDefinition(d)
		t.remark()
	}
	s.reads = append(s.reads, s.reading(name, g, d))
}

func (s *statement) reading(name string, g *interp.Global, d *definition) *read {
	if d == nil {
		return &read{name: name, global: g}
	} else if d.tally && d.by.superseded() {
		return d.base
	}
	d.wasRead = true
	r := &read{name: name, global: g, cell: d.by.cell, version: d.version}
	switch {
	case r.cell != s.cell:
		if r.cell.id != "" && !slices.Contains(s.cell.needs, r.cell.id) {
			s.cell.needs = append(s.cell.needs, r.cell.id)
		}
	case !d.by.superseded():
		r.local = d
	default:
		r.leftover = d.firstCell()
	}
	return r
}

// rewind lets loss = loss + penalty start from the same loss each time that its cell is run.
func (t *Tracker) rewind(d *definition) *definition {
	if d.base == nil || d.tally || d.global == nil {
		return d
	}
	from := d.base.definition()
	switch {
	case from == nil || from.dropped:
		return d
	case holdsGraph(from.value) || holdsGraph(d.value):
		from.value = from.freshCopy()
	case slices.Contains(d.by.passed, d.global) && !from.isVast() && alike(d.value, from.original, identical):
		from.value = d.value // the cell only passed it on
	default:
		return d
	}
	t.bind(from)
	return from
}

// Needs lists the ids of the cells that the cell with this id read from. It reports whether there is such a cell.
func (t *Tracker) Needs(id string) ([]string, bool) {
	if c := t.cells[id]; c != nil {
		return c.needs, true
	}
	return nil, false
}

// Forget drops every definition, as reset does with the names.
func (t *Tracker) Forget() {
	clear(t.bound)
	for _, c := range t.cells {
		c.defined, c.earlier = map[string]*definition{}, nil
	}
	if t.running != nil {
		t.running.reads, t.running.doubts, t.running.vetted = nil, nil, 0
	}
}
