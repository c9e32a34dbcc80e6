package graph

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
)

// Rewriting says how [Builder.Transform] changes a graph and the functions that it calls.
type Rewriting struct {
	// Replace puts each value in its key's place, all at once. A value may be built on keys.
	Replace map[*Node]*Node
	// Deep applies Replace to its own values too, in each of which its key still means the old node.
	Deep bool
	// Rule sees every op, inputs first, beside the one that stands for it so far. It gives nodes for
	// the op's outputs, or nil to leave them.
	Rule func(b *Builder, old, op *Op) []*Node
	// Derived is for a compiler's pass. Each new op has the one that it stands for as its [Op.Source],
	// functions are inferred again from their arguments, and an op that its new inputs do not suit
	// is left to fail if it runs. What XLA compiles is not shown to Rule.
	Derived bool
}

// Transform gives roots as they are after a rewriting. The ops that it affects are copied, with their
// names and origins, and the rest are shared.
func (b *Builder) Transform(roots []*Node, how Rewriting) []*Node {
	return newRewriter(b, how).rewrite(roots)
}

// Rewrite gives roots as they would be if each key of replace were its value.
func (b *Builder) Rewrite(roots []*Node, replace map[*Node]*Node) []*Node {
	return b.Transform(roots, Rewriting{Replace: replace})
}

// rewriter rewrites the top level of a graph, or one function's body.
type rewriter struct {
	Rewriting
	b       *Builder
	inBody  bool
	copyAll bool            // also ops whose inputs are unchanged, but for constants and resources
	became  map[*Node]*Node // for the nodes that are done with, and for parameters
	entered map[*Node]bool  // keys whose values are being rewritten
	placed  map[*Node]*Node // keys whose values have been
	checked map[*assumption]bool
	began   Mark // tells its copies of version 1 loops from all others
}

func newRewriter(b *Builder, how Rewriting) *rewriter {
	return &rewriter{
		Rewriting: how,
		b:         b,
		began:     Mark(lastID.Add(1)),
		became:    map[*Node]*Node{},
		entered:   map[*Node]bool{},
		placed:    map[*Node]*Node{},
		checked:   map[*assumption]bool{},
	}
}

func (r *rewriter) isKey(n *Node) bool {
	return r.Replace[n] != nil && !r.entered[n] && (r.became[n] == nil || !r.isCaptured(n))
}

// isCaptured reports whether n only stands for an argument here, which was replaced on its way in.
func (r *rewriter) isCaptured(n *Node) bool {
	return r.inBody && !n.op.param && r.became[&n.op.done] == nil
}

func (r *rewriter) rewrite(roots []*Node) []*Node {
	g := Walk(roots, func(n *Node) bool { return r.became[n] != nil || r.isKey(n) })
	g.SortByAge()
	var merges []*Op
	for _, op := range g.Ops {
		// A version 1 loop is copied whole, since a change anywhere in it reaches its Merge.
		closesLoop := slices.ContainsFunc(op.inputs, func(n *Node) bool { return n.op.id > op.id })
		r.rewriteOp(g, op, closesLoop || op.def.Is(opinfo.Loops) && op.conditional)
		if closesLoop {
			merges = append(merges, op)
		}
	}
	for _, merge := range merges {
		for key := range r.entered {
			if merge.id < key.op.id &&
				slices.ContainsFunc(merge.inputs, func(n *Node) bool { return n.op.id > key.op.id }) {
				r.b.Failf("%s is inside a version 1 loop, so what replaces it cannot be built on it", key.Name())
			}
		}
		r.became[&merge.done].op.inputs = r.nodes(g, merge.inputs)
	}
	return r.nodes(g, roots)
}

func (r *rewriter) nodes(g *Subgraph, nodes []*Node) []*Node {
	rewritten := make([]*Node, len(nodes))
	for i, n := range nodes {
		rewritten[i] = r.node(g, n)
	}
	return rewritten
}

func (r *rewriter) node(g *Subgraph, n *Node) *Node {
	switch {
	case n.index < 0 && len(n.op.outputs) > 0 && r.became[n] == nil && g.isOpCut(n.op):
		return r.node(g, n.op.Node()).op.Done()
	case !r.isKey(n):
		return cmp.Or(r.became[n], r.became[g.StandIn(n.op).node(n.index)], n)
	case !r.Deep:
		return r.Replace[n]
	case r.placed[n] == nil:
		r.entered[n] = true
		r.placed[n] = r.rewrite([]*Node{r.Replace[n]})[0]
		delete(r.entered, n)
	}
	return r.placed[n]
}

func (r *rewriter) rewriteOp(g *Subgraph, op *Op, force bool) {
	r.checkAssumptions(op)
	copied := &Op{
		graph: op.graph, def: op.def, scope: op.scope, refusal: op.refusal, assumes: op.assumes,
		inputs: r.nodes(g, op.inputs), attrs: op.attrs,
	}
	for _, control := range op.controls {
		copied.controls = append(copied.controls, r.node(g, &control.done).op)
	}
	if r.became[&op.done] != nil { // by way of a key's value
		return
	}
	if r.Derived {
		copied.source = op.Source()
	}
	declared, changed := r.rewriteCall(op, copied)
	mustCopy := force || r.copyAll && op.constant == nil && !op.def.Is(opinfo.NeedsFeed)
	changed = changed || mustCopy || !copied.hasEdgesOf(op)
	if changed && (!op.isResource() || len(op.inputs) > 0) {
		r.finish(op, copied, declared)
	} else {
		copied = op
	}
	var outputs []*Node
	if r.Rule != nil {
		outputs = r.Rule(r.builderFor(op).After(donesOf(copied.controls)...), op, copied)
	}
	r.became[&op.done] = &copied.done
	if len(outputs) > 0 {
		r.became[&op.done] = outputs[0].op.Done()
	} else {
		outputs = copied.Outputs()
	}
	for i := range min(len(op.outputs), len(outputs)) {
		if r.became[&op.outputs[i]] == nil {
			r.became[&op.outputs[i]] = outputs[i]
		}
	}
}

func (op *Op) hasEdgesOf(other *Op) bool {
	return slices.Equal(op.inputs, other.inputs) && slices.Equal(op.controls, other.controls)
}

func donesOf(ops []*Op) []*Node {
	nodes := make([]*Node, len(ops))
	for i, op := range ops {
		nodes[i] = &op.done
	}
	return nodes
}

// builderFor gives a builder for ops in the place of op.
func (r *rewriter) builderFor(op *Op) *Builder {
	b := &Builder{graph: op.graph, scope: op.scope, assumed: r.b.assumed}
	if r.Derived {
		b.source = op.Source()
	}
	return b
}

func (r *rewriter) finish(op, copied *Op, declared []Type) {
	copied.name, copied.attrs = op.presentName(), slices.Clone(copied.attrs)
	if r.copyAll && !r.inBody {
		copied.controls = append(copied.controls, r.b.controls...)
		copied.scope.Device = cmp.Or(r.b.scope.Device, op.scope.Device)
	}
	if frame, enters := op.attrs.get("frame_name").(string); enters && !r.Derived {
		copied.attrs.set("frame_name", fmt.Sprint(frame, "_", r.began))
	}
	r.b.checkOp(copied, copied.checkInputs())
	err := copied.finish(declared)
	if err != nil && r.Derived {
		if _, unsafe := errors.AsType[guardError](err); unsafe && !r.inBody && !op.conditional {
			copied.refusal = cmp.Or(copied.refusal, err)
		}
		unknown := make([]Type, len(op.outputs))
		for i := range unknown {
			unknown[i].DType = op.outputs[i].typ.DType
		}
		err = copied.finish(unknown)
	}
	r.b.checkOp(copied, err)
}

// checkAssumptions refuses to replace a constant whose value is built into op.
func (r *rewriter) checkAssumptions(op *Op) {
	for a := op.assumes; a != nil && !r.checked[a] && len(r.Replace) > 0; a = a.earlier {
		r.checked[a] = true
		if a.ofValue && r.Replace[a.node] != nil {
			r.b.Check(&FeedError{
				a.node,
				fmt.Errorf("its value was built into %s; use a placeholder there", op.Node().Name()),
			})
		}
	}
}
