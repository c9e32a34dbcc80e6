package lib

import (
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/session/graph"
)

// Site is the origin of the ops that a builtin makes.
type Site struct {
	syntax.Pos
	Assigning *interp.Assignment // the statement that they were made for, if it assigns top-level names
	Callers   []interp.Caller    // the functions that were running, innermost first
}

// maxCallers keeps what an op remembers small, however deep a recursion goes.
const maxCallers = 16

// Site is where the call is made.
func (c Call) Site() *Site { return &Site{*c.Pos(), c.Assigning(), c.Callers(maxCallers)} }

// SiteOf is empty for an op that no builtin made, such as a loaded model's.
func SiteOf(op *graph.Op) Site {
	if site, ok := op.Origin().(*Site); ok {
		return *site
	}
	return Site{}
}

// NodeHolder is a value that keeps nodes for later runs, such as a model or a callable.
type NodeHolder interface {
	Nodes() []*graph.Node
}

// NodesIn lists the nodes that v is or holds, through containers, closures and each [NodeHolder].
func NodesIn(v Value) (nodes []*graph.Node) {
	interp.Walk(v, func(part Value) bool {
		switch part := part.(type) {
		case *graph.Node:
			nodes = append(nodes, part)
		case NodeHolder:
			nodes = append(nodes, part.Nodes()...)
		}
		return false
	})
	return nodes
}
