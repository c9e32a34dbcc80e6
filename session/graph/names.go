package graph

import (
	"cmp"
	"maps"
	"strconv"
	"strings"
	"sync"
	"weak"
)

// nameTable finds nodes by name without keeping them alive.
type nameTable struct {
	sync.Mutex
	nodes   map[string]weak.Pointer[Node]
	sweepAt int
	counts  map[string]int // of the numbered names that each stem has given
}

func (t *nameTable) put(name string, n *Node) {
	if t.nodes == nil {
		t.nodes = map[string]weak.Pointer[Node]{}
	}
	if len(t.nodes) >= t.sweepAt {
		maps.DeleteFunc(t.nodes, func(_ string, p weak.Pointer[Node]) bool { return p.Value() == nil })
		t.sweepAt = 2*len(t.nodes) + 64
	}
	t.nodes[name] = weak.Make(n)
}

// numbered gives n the next free name such as "AddV2_3". Numbers go only to nodes whose names are
// asked for, so they stay small however many ops a model or a loop has built.
func (t *nameTable) numbered(stem string, n *Node) string {
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	for {
		t.counts[stem]++
		name := stem + "_" + strconv.Itoa(t.counts[stem])
		if t.nodes[name].Value() == nil {
			t.put(name, n)
			return name
		}
	}
}

// Name is the name that n was given; else the name of its op, with ":1" and so on for
// later outputs. An op with no name has one made from its type, such as "AddV2_3".
func (n *Node) Name() string {
	names := &n.op.graph.names
	names.Lock()
	defer names.Unlock()
	if n.name != "" {
		return n.name
	}
	first := n.op.Node()
	name := n.op.name
	switch {
	case name != "":
	case first.name != "":
		name = first.name
	default:
		if n.op.madeName == "" {
			n.op.madeName = names.numbered(n.op.Type(), first)
		}
		name = n.op.madeName
	}
	if n.index > 0 {
		name += ":" + strconv.Itoa(n.index)
	}
	return name
}

// Named reports whether n was given a name, by [Node.SetName] or in its [OpSpec].
func (n *Node) Named() bool {
	names := &n.op.graph.names
	names.Lock()
	defer names.Unlock()
	return n.name != "" || n.op.name != ""
}

// presentName is the name for a copy of op, or "".
func (op *Op) presentName() string {
	names := &op.graph.names
	names.Lock()
	defer names.Unlock()
	return cmp.Or(op.Node().name, op.name)
}

// GivenName is the name that n was last given, even if another node has since taken it, or "".
func (n *Node) GivenName() string {
	names := &n.op.graph.names
	names.Lock()
	defer names.Unlock()
	if n.given == "" && n.index <= 0 {
		return n.op.name
	}
	return n.given
}

// SetName names n and returns it. A node that had the name gives it up, and gains a
// numbered one such as "x_1". The empty name takes n's name away.
func (n *Node) SetName(name string) *Node {
	names := &n.op.graph.names
	names.Lock()
	defer names.Unlock()
	delete(names.nodes, n.name)
	if former := names.nodes[name].Value(); former != nil {
		former.name = names.numbered(name, former)
	}
	n.name, n.given = name, name
	if name != "" {
		names.put(name, n)
	}
	return n
}

// Lookup finds a node by a name such as "y" or "y:1". Names from an [OpSpec] are not searched.
func (g *Graph) Lookup(name string) (*Node, bool) {
	g.names.Lock()
	defer g.names.Unlock()
	if n := g.names.nodes[name].Value(); n != nil {
		return n, true
	}
	name, suffix, _ := strings.Cut(name, ":")
	index, err := strconv.Atoi(suffix)
	n := g.names.nodes[name].Value()
	if n == nil || err != nil || index < 0 || index >= len(n.op.outputs) {
		return nil, false
	}
	if index == 0 && n.index > 0 {
		return n, true
	}
	return n.op.Output(index), true
}

// Named lists the nodes that [Graph.Lookup] finds, by name.
func (g *Graph) Named() map[string]*Node {
	g.names.Lock()
	defer g.names.Unlock()
	named := make(map[string]*Node, len(g.names.nodes))
	for name, p := range g.names.nodes {
		if n := p.Value(); n != nil {
			named[name] = n
		}
	}
	return named
}
