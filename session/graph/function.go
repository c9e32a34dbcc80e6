package graph

import (
	"slices"
	"sync"

	"github.com/tfrepl/tfrepl/capi/opinfo"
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
	Since   Mark    // if set, older ops that the body computes again also stand by themselves outside it

	analyse          sync.Once
	body             *Subgraph
	arguments        []*Node
	stateful, writes bool
	writesAny        bool    // as [Op.Writes] counts them
	borrowed         []*Node // while it is being rewritten: what its body uses and its Params lack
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
		outside := op.seq <= uint64(since) || op.isResource() || op.Node().IsPlaceholder()
		if outside {
			captures = append(captures, n)
		}
		return outside
	})
	slices.SortFunc(captures, ByAge)
	return slices.Compact(captures)
}

// Ops lists the ops of the body, inputs first. It must not be modified.
func (f *Func) Ops() []*Op { return f.Body().Ops }

// Body is the ops between the parameters and the results.
func (f *Func) Body() *Subgraph { return f.analysed().body }

func (f *Func) analysed() *Func {
	f.analyse.Do(func() {
		f.body = Walk(slices.Concat(f.Results, f.Effects), MemberOf(f.Params))
		f.body.SortByAge()
		f.arguments = f.Arguments()
		f.stateful = slices.ContainsFunc(f.body.Ops, (*Op).Stateful)
		f.writes = slices.ContainsFunc(f.body.Ops, (*Op).WritesVariables)
		f.writesAny = slices.ContainsFunc(f.body.Ops, (*Op).Writes)
	})
	return f
}

// Arguments lists the parameters that take one.
func (f *Func) Arguments() []*Node {
	return slices.DeleteFunc(slices.Clone(f.Params), func(n *Node) bool { return n.index < 0 })
}

// Stateful reports whether the op, or a function that it calls, has effects or reads state.
func (op *Op) Stateful() bool {
	functions := op.Funcs()
	if len(functions) == 0 || op.def.has("shared_name") {
		return op.def.IsStateful
	}
	return slices.ContainsFunc(functions, func(f *Func) bool { return f.analysed().stateful })
}

// WritesVariables reports whether the op, or a function that it calls, changes a variable.
func (op *Op) WritesVariables() bool {
	return op.def.Is(opinfo.WritesVariable) ||
		slices.ContainsFunc(op.Funcs(), func(f *Func) bool { return f.analysed().writes })
}

// Compiled reports whether op is a call that XLA must compile.
func (op *Op) Compiled() bool {
	const mustCompile = "_XlaMustCompile"
	f, _ := op.attrs.get("f").(*Func)
	return f != nil && (op.attrs.get(mustCompile) == true || f.Attrs[mustCompile] == true)
}

func (op *Op) isWhile() bool {
	return op.def.Is(opinfo.Loops) && op.FuncAttr("cond") != nil && op.FuncAttr("body") != nil
}

// Arguments lists the inputs that a call, branch or while loop passes to its functions, in the order
// of [Func.Arguments]. It reports false for any other op.
func (op *Op) Arguments() (args []*Node, ok bool) {
	switch {
	case op.def.Is(opinfo.Chooses):
		args = op.inputs[1:]
	case op.def.Is(opinfo.Calls), op.isWhile() && len(op.FuncAttr("body").Results) == len(op.inputs):
		args = op.inputs
	default:
		return nil, false
	}
	return args, !slices.ContainsFunc(op.Funcs(), func(f *Func) bool {
		return len(f.analysed().arguments) != len(args)
	})
}

// Inline adds a copy of f's body that reads args, and gives the copies of its Results and Effects.
func (b *Builder) Inline(f *Func, args []*Node) (results, effects []*Node) {
	if b.HasBlock() {
		return b.inlineInBlock(f, args)
	}
	return b.inline(f, args)
}

func (b *Builder) inline(f *Func, args []*Node) (results, effects []*Node) {
	params := f.Arguments()
	if len(args) != len(params) {
		b.Failf("function %s takes %d arguments, not %d", f.Name, len(params), len(args))
	}
	r := newRewriter(b, Rewriting{})
	r.copyAll = true
	for _, param := range f.Params {
		r.became[param] = param
	}
	for i, param := range params {
		r.became[param] = args[i]
	}
	return r.rewriteRoots(f)
}
