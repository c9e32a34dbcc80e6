package session

import (
	"slices"
	"sync"
)

// Func is a graph function, for the attributes of ops such as If and While.
//
// Its body is the ops between Params and Results, as a run is the ops between feeds and
// fetches. So any node can be a parameter: one from [Builder.Param], or one from outside
// that the body uses, as found by [Captures]. A Func must not change once an op has it.
type Func struct {
	Name    string
	Params  []*Node
	Results []*Node
	Effects []*Node // run by every call, though no result needs them
	Attrs   Attrs   // such as "_noinline"

	analyse sync.Once
	body    *subgraph
	summary traits
}

// Param adds a node that stands for an argument of a [Func].
func (b *Builder) Param(typ Type) *Node {
	typ.DType = typ.DType.Base()
	op := b.start("Placeholder")
	op.param, op.controls = true, nil
	op.attrs = attrList{{"dtype", typ.DType}, {"shape", typ.Shape}}
	b.checkOp(op, op.finish([]Type{typ}))
	return op.Node()
}

// Mark is a moment in the building of a graph.
type Mark uint64

// Now marks the present: ops added later come after it.
func Now() Mark { return Mark(lastID.Load()) }

// Captures lists, oldest first, what the ops built since a mark take from outside to compute
// roots: older nodes and their extensions, and placeholders, variables and tables of any age. The
// Done nodes among them are ops waited for, which the op that calls the function should wait for.
// To leave those out of the body, put them in the function's Params too; they take no argument.
func Captures(since Mark, roots ...*Node) []*Node {
	var captures []*Node
	Needed(roots, func(n *Node) bool {
		op := n.op
		outside := op.seq <= uint64(since) || op.def.is(portable|sessionBound) || op.Node().IsPlaceholder()
		if outside {
			captures = append(captures, n)
		}
		return outside
	})
	slices.SortFunc(captures, compareIDs)
	return slices.Compact(captures)
}

// Ops lists the ops of the body, inputs first. It must not be modified.
func (f *Func) Ops() []*Op { return f.subgraph().ops }

func (f *Func) subgraph() *subgraph {
	f.traits()
	return f.body
}

func (f *Func) traits() traits {
	f.analyse.Do(func() {
		f.body = walk(slices.Concat(f.Results, f.Effects), memberOf(f.Params))
		f.body.sortByAge()
		f.summary = traitsOf(f.body.ops)
		if f.Attrs[xlaMustCompile] == true {
			f.summary.roles |= compiledRoles
		}
	})
	return f.summary
}

// arguments lists the parameters that take one.
func (f *Func) arguments() []*Node {
	return slices.DeleteFunc(slices.Clone(f.Params), func(n *Node) bool { return n.index < 0 })
}

// Inline adds a copy of f's body that reads args, and gives the copies of its Results and Effects.
func (b *Builder) Inline(f *Func, args []*Node) (results, effects []*Node) {
	params := f.arguments()
	if len(args) != len(params) {
		b.Failf("function %s takes %d arguments, not %d", f.Name, len(params), len(args))
	}
	c := copier{graph: f.subgraph(), copyAll: true, controls: b.controls, replaced: map[*Node]*Node{}}
	for i, param := range params {
		c.replaced[param] = args[i]
	}
	c.copyOps(b)
	return c.nodes(f.Results), c.nodes(f.Effects)
}
