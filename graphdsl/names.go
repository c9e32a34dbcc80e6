package graphdsl

import (
	"maps"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/session"
)

// nodeNames is what the engine remembers about the names of nodes.
type nodeNames struct {
	pinned       map[string]*session.Node // named with name=, which keeps a node as a variable would
	placeholders map[string]syntax.Pos    // where each top-level placeholder got its name
	replaced     []*replacement
	unreviewed   map[string]bool // names that have been replaced since the last review
}

// Assigned gives a node the name of the first variable that it is assigned to.
func (h host) Assigned(name string, old, v value, global bool) {
	if global {
		h.noteReplacement(name, old, v)
	}
	n, ok := v.(*session.Node)
	if !ok || name == lastResult || n.Named() {
		return
	}
	holder := h.topLevelNode(name)
	if n.SetName(name); global {
		delete(h.names.pinned, name)
	} else if holder != nil {
		holder.SetName(name) // which leaves the local with a numbered name
	}
}

// topLevelNode gives the node that has this name and is held under it, or nil.
func (e *Engine) topLevelNode(name string) *session.Node {
	if g := e.thread.Lookup(name); g != nil {
		if n, ok := g.Value.(*session.Node); ok && n.Named() && n.Name() == name {
			return n
		}
	}
	return e.names.pinned[name]
}

// named gives n the name from a name= argument, unless that is "".
func (c call) named(n *session.Node, name string) (value, error) {
	if name == "" {
		return n, nil
	} else if strings.Contains(name, ":") {
		return nil, interp.Errorf("%s cannot name a node: a colon picks an output", interp.Brief(name))
	}
	names := &c.engine().names
	if n.Named() && names.pinned[n.Name()] == n {
		delete(names.pinned, n.Name())
	}
	names.pinned = with(names.pinned, name, n.SetName(name))
	return n, nil
}

// lookUp finds a node by its own name, or else by a top-level name that holds it.
func (c call) lookUp(name string) (*session.Node, error) {
	s, err := c.session()
	if err != nil {
		return nil, err
	}
	// After x = y the name x means y's node, whatever node was once given that name.
	if g := c.Lookup(strings.TrimSuffix(name, ":0")); g != nil && c.engine().names.pinned[g.Name] == nil {
		if n, ok := g.Value.(*session.Node); ok {
			return n, nil
		}
	}
	n, _ := s.Lookup(name)
	return n, nil
}

func (c call) nodeNamed(name string) (*session.Node, error) {
	n, err := c.lookUp(name)
	if n != nil || err != nil {
		return n, err
	}
	missing := interp.Errorf("no node is named %s", interp.Brief(name))
	for _, g := range c.engine().globals() {
		if _, isInput := inputsOf(g.Value).Get(name); isInput {
			return nil, missing.Hint("that is an input of a model: %s.inputs[%q]", g.Name, name)
		} else if keyed, ok := interp.As[interp.HasKeys](g.Value); ok && slices.Contains(keyed.Keys(), strings.TrimSuffix(name, ":0")) {
			return nil, missing.Hint("a model's nodes are reached through it: %s[%q]", g.Name, name)
		}
	}
	return nil, missing.Suggest(name, slices.Collect(maps.Keys(c.engine().session.Named())))
}
