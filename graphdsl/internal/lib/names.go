package lib

import (
	"maps"
	"slices"
	"strings"
	"weak"

	"github.com/tfrepl/tfrepl/graphdsl/internal/edits"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Names gives nodes their names, and remembers which placeholders have lost theirs.
type Names struct {
	thread   *interp.Thread
	edits    *edits.Tracker
	sessions *LazySession

	Pinned     map[string]*graph.Node // named with name=, which keeps a node as a variable would
	lost       map[uint64]lostName    // by the ID of the node that has the name now
	replaced   []*replacement
	unreviewed bool // some have been added to replaced since the last cell ended

	lastFetched []uint64 // the IDs of the ops of the latest run
	// overwritten has the names that held a node, and were given the result of running it.
	overwritten map[string]weak.Pointer[tensor.Tensor]
}

func (names *Names) forget() {
	*names = Names{thread: names.thread, edits: names.edits, sessions: names.sessions}
}

// assigned gives a node the name of the first variable that it is assigned to.
func (names *Names) assigned(name string, old, v Value, global bool) {
	names.noteLostName(name, old, v)
	names.noteOverwritten(name, old, v)
	n, ok := v.(*graph.Node)
	if !ok || name == LastResult || n.Named() {
		return
	}
	holder := names.TopLevelNode(name)
	n.SetName(name)
	switch {
	case global:
		delete(names.Pinned, name)
	case holder != nil:
		holder.SetName(name) // which leaves the local with a numbered name
	default:
		names.edits.NameNode(name, n)
	}
}

// Reuse implements [edits.Host].
func (names *Names) Reuse(older, built *graph.Op) {
	olderSite, _ := older.Origin().(*Site)
	if olderSite != nil {
		*olderSite = SiteOf(built) // so that an error cites the cell as it is now
	}
	kept := append(older.Outputs(), older.Done())
	for i, n := range append(built.Outputs(), built.Done()) {
		name := n.GivenName()
		if name == "" || name != n.Name() {
			continue
		}
		kept[i].SetName(name)
		if names.Pinned[name] == n {
			names.Pinned[name] = kept[i]
		}
	}
}

// SaveNodeNames implements [edits.Host].
func (names *Names) SaveNodeNames() (restore func(keep func(name string) bool)) {
	var named map[string]*graph.Node
	if s := names.sessions.ifOpen(); s != nil {
		named = s.Named()
	}
	// Nodes that have lost their names need nothing back, and holding them would keep old graphs alive.
	maps.DeleteFunc(named, func(name string, n *graph.Node) bool { return n.GivenName() != name })
	pinned := maps.Clone(names.Pinned)
	return func(keep func(string) bool) {
		for name, n := range named {
			if n.Name() == name || keep(name) {
				continue
			}
			n.SetName(name)
			delete(names.Pinned, name)
			if pinned[name] != nil {
				names.Pinned[name] = pinned[name]
			}
		}
	}
}

func (names *Names) noteOverwritten(name string, old, v Value) {
	n, wasNode := old.(*graph.Node)
	result, isTensor := v.(*tensor.Tensor)
	if wasNode && isTensor &&
		slices.Contains(names.lastFetched, n.Op().ID()) {
		names.overwritten = with(names.overwritten, name, weak.Make(result))
	}
}

// checkNotOverwritten stops _, loss = run([step, loss]) in a loop, which would give the first loss for ever.
func (names *Names) checkNotOverwritten(fetch *tensor.Tensor) error {
	for name, result := range names.overwritten {
		if result.Value() == fetch {
			return interp.Errorf("cannot fetch %s: it was a node, and now holds the tensor that an earlier run gave",
				name).
				Hint("give the result another name, as in %[1]s_value = run(%[1]s), and make the node again", name)
		}
	}
	return nil
}

// TopLevelNode gives the node that has this name and is held under it, or nil.
func (names *Names) TopLevelNode(name string) *graph.Node {
	if g := names.thread.Lookup(name); g != nil {
		if n, ok := g.Value().(*graph.Node); ok && n.Named() && n.Name() == name {
			return n
		}
	}
	return names.Pinned[name]
}

// Named gives n the name from a name= argument, unless that is "".
func (c Call) Named(n *graph.Node, name string) (Value, error) {
	if name == "" {
		return n, nil
	}
	if strings.Contains(name, ":") {
		return nil, interp.Errorf("%s cannot name a node: a colon picks an output", interp.Brief(name))
	}
	names := &c.State().Names
	if n.Named() && names.Pinned[n.Name()] == n {
		delete(names.Pinned, n.Name())
	}
	names.Pinned = with(names.Pinned, name, n.SetName(name))
	c.State().Edits.NameNode(name, n)
	return n, nil
}

// FindNode finds a node by its own name, or else by a top-level name that holds it.
func (c Call) FindNode(name string) (*graph.Node, error) {
	s, err := c.Session()
	if err != nil {
		return nil, err
	}
	// After x = y the name x means y's node, whatever node was once given that name.
	st := c.State()
	if g := c.Lookup(strings.TrimSuffix(name, ":0")); g != nil && st.Names.Pinned[g.Name] == nil {
		if err := st.Edits.Read(g, ""); err != nil {
			return nil, err
		}
		if n, ok := g.Value().(*graph.Node); ok {
			return n, nil
		}
	}
	ofOp, _, _ := strings.Cut(name, ":")
	if err := st.Edits.ReadNode(ofOp); err != nil {
		return nil, err
	}
	n, _ := s.Lookup(name)
	return n, nil
}

func (c Call) nodeNamed(name string) (*graph.Node, error) {
	n, err := c.FindNode(name)
	if n != nil || err != nil {
		return n, err
	}
	missing := interp.Errorf("no node is named %s", interp.Brief(name))
	for _, g := range c.State().Globals() {
		if _, isInput := InputsOf(g.Value()).Get(name); isInput {
			return nil, missing.Hint("that is an input of a model: %s.inputs[%q]", g.Name, name)
		}
		keyed, ok := interp.As[interp.HasKeys](g.Value())
		if ok &&
			slices.Contains(keyed.Keys(), strings.TrimSuffix(name, ":0")) {
			return nil, missing.Hint("a model's nodes are reached through it: %s[%q]", g.Name, name)
		}
	}
	return nil, missing.Suggest(name, slices.Collect(maps.Keys(c.State().session.Named())))
}

// BuildNamed builds one node and gives it the name from a name= argument.
func (c Call) BuildNamed(name string, build func(*graph.Builder) *graph.Node) (Value, error) {
	var n *graph.Node
	if err := c.Build(func(b *graph.Builder) { n = build(b) }); err != nil {
		return nil, err
	}
	return c.Named(n, name)
}
