package session

import (
	"cmp"
	"maps"
	"slices"
)

// Rewrite gives roots as they would be if each key of replace were its value. The ops that
// depend on a key are copied, with their names and origins, and the rest are shared.
func (b *Builder) Rewrite(roots []*Node, replace map[*Node]*Node) []*Node {
	graph := walk(roots, func(n *Node) bool { return replace[n] != nil })
	graph.sortByAge()
	c := copier{graph: graph, replaced: maps.Clone(replace)}
	c.copyOps(b)
	return c.nodes(roots)
}

// copier copies the ops of a subgraph onto other inputs.
type copier struct {
	graph    *subgraph
	copyAll  bool  // also ops whose inputs are unchanged, but for constants and resources
	controls []*Op // for the copies to wait for
	replaced map[*Node]*Node
}

func (c *copier) node(n *Node) *Node {
	if replacement := c.replaced[n]; replacement != nil {
		return replacement
	}
	n = c.graph.source(n.op).node(n.index)
	return cmp.Or(c.replaced[n], n)
}

func (c *copier) nodes(nodes []*Node) []*Node {
	copies := make([]*Node, len(nodes))
	for i, n := range nodes {
		copies[i] = c.node(n)
	}
	return copies
}

// control gives what a copy waits for in place of op.
func (c *copier) control(op *Op) *Op {
	if len(op.outputs) > 0 && c.graph.isOpCut(op) {
		return c.node(op.Node()).op
	}
	return c.node(&op.done).op
}

func (c *copier) copyOps(b *Builder) {
	var merges []*Op
	for _, op := range c.graph.ops {
		// A loop's body is copied whole, since a change anywhere in it reaches its Merge.
		isLoop := slices.ContainsFunc(op.inputs, func(n *Node) bool { return n.op.id > op.id })
		copied, err := c.copyOp(op, isLoop || op.def.is(loops) && op.conditional)
		b.checkOp(copied, err)
		if isLoop {
			merges = append(merges, op)
		}
	}
	for _, merge := range merges {
		c.node(&merge.done).op.inputs = c.nodes(merge.inputs)
	}
}

// copyOp copies op if it must, and gives the op that stands for it from now on.
func (c *copier) copyOp(op *Op, force bool) (*Op, error) {
	inputs := c.nodes(op.inputs)
	controls := make([]*Op, len(op.controls))
	for i, control := range op.controls {
		controls[i] = c.control(control)
	}
	force = force || c.copyAll && op.constant == nil && !op.def.is(needsFeed)
	if op.def.is(portable|sessionBound) && len(inputs) == 0 || !force && slices.Equal(inputs, op.inputs) && slices.Equal(controls, op.controls) {
		return op, nil
	}
	copied := &Op{
		session: op.session, def: op.def, name: op.presentName(), scope: op.scope, refusal: op.refusal,
		inputs: inputs, controls: append(controls, c.controls...), attrs: slices.Clone(op.attrs),
	}
	if err := cmp.Or(copied.checkInputs(), copied.finish(op.declaredTypes())); err != nil {
		return copied, err
	}
	c.replaced[&op.done] = &copied.done
	for i := range min(len(op.outputs), len(copied.outputs)) {
		if !c.graph.isCut(&op.outputs[i]) {
			c.replaced[&op.outputs[i]] = &copied.outputs[i]
		}
	}
	return copied, nil
}

func compareIDs(a, b *Node) int { return cmp.Compare(a.id(), b.id()) }
