package graph

import (
	"slices"

	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/tensor"
)

// rewriteCall rewrites the functions of a call, branch or loop, whose copy has its new inputs. It gives
// the output types to declare for the copy of any op, and whether a function has changed.
func (r *rewriter) rewriteCall(op, copied *Op) (declared []Type, changed bool) {
	if _, isCall := op.Arguments(); !isCall {
		return op.declaredTypes(), false
	}
	args, _ := copied.Arguments()
	inner := r.Rewriting
	if r.Derived && op.Compiled() {
		inner.Rule = nil
	}
	onlyReplaces := !r.Derived && !r.copyAll && r.Rule == nil
	if onlyReplaces && copied.hasEdgesOf(op) && !r.hasKeyWithin(op) {
		return op.declaredTypes(), false
	}
	types := typesOf(args)
	var bodies map[*Func]*Func
	for widened := true; widened; {
		bodies = map[*Func]*Func{}
		for _, f := range op.Funcs() {
			bodies[f] = r.rewriteBody(inner, f, r.paramsFor(op, f.Arguments(), args, types))
		}
		widened = op.isWhile() && widen(types, bodies[op.FuncAttr("body")].Results)
	}
	for f, body := range bodies {
		changed = changed || f != body
	}
	return r.callAnew(op, copied, bodies), changed
}

func (r *rewriter) hasKeyWithin(call *Op) bool {
	for op := range WithBodies([]*Op{call}) {
		uses := slices.Clip(op.inputs)
		for _, f := range op.Funcs() {
			uses = append(uses, f.Results...)
		}
		if slices.ContainsFunc(uses, func(n *Node) bool { return r.Replace[n] != nil }) {
			return true
		}
	}
	return false
}

// widen makes types cover a loop's results too, and reports whether any had to change.
func widen(types []Type, results []*Node) (widened bool) {
	for i, result := range results[:min(len(results), len(types))] {
		common := types[i].Common(result.typ)
		types[i], widened = common, widened || !common.equal(types[i])
	}
	return widened
}

// paramsFor gives parameters of the given types. An argument that stays the same throughout stands
// for itself, so that what is known of its value is known inside.
func (r *rewriter) paramsFor(op *Op, old, args []*Node, types []Type) []*Node {
	params, taken := slices.Clone(old), map[*Node]bool{}
	for i, arg := range args {
		switch {
		case r.Derived && op.Passes(i) && !taken[arg] && !arg.op.conditional && !arg.typ.DType.IsRef():
			params[i], taken[arg] = arg, true
		case !r.Derived || !old[i].op.param || !old[i].typ.equal(types[i]):
			params[i] = r.builderFor(old[i].op).Param(types[i])
		}
	}
	return params
}

// Passes reports whether argument i of a call, branch or loop has one value wherever its functions use it.
func (op *Op) Passes(i int) bool {
	if !op.isWhile() {
		return true
	}
	body := op.FuncAttr("body")
	n := body.Results[i]
	for !body.Body().IsCut(n) && n.op.Type() == "Identity" {
		n = n.op.inputs[0]
	}
	return n == body.analysed().arguments[i]
}

// rewriteBody gives f on other parameters, or f itself if nothing changes.
func (r *rewriter) rewriteBody(how Rewriting, f *Func, params []*Node) *Func {
	inner := newRewriter(r.b, how)
	inner.inBody, inner.checked = true, r.checked
	inner.copyAll = !r.Derived // so that a node which a user finds in a body belongs to one call
	rewritten := &Func{Name: f.Name, Attrs: f.Attrs}
	for _, param := range f.Params {
		inner.became[param] = param
		if param.index >= 0 {
			inner.became[param], params = params[0], params[1:]
		}
		rewritten.Params = append(rewritten.Params, inner.became[param])
	}
	rewritten.Results, rewritten.Effects = inner.rewriteRoots(f)
	if slices.Equal(rewritten.Params, f.Params) && slices.Equal(rewritten.Results, f.Results) &&
		slices.Equal(rewritten.Effects, f.Effects) {
		return f
	}
	rewritten.borrowed = inner.borrowed(rewritten)
	return rewritten
}

func (r *rewriter) rewriteRoots(f *Func) (results, effects []*Node) {
	roots := r.rewrite(slices.Concat(f.Results, f.Effects))
	return roots[:len(f.Results):len(f.Results)], roots[len(f.Results):]
}

// borrowed lists the nodes from outside that replacements have brought into a rewritten body.
func (r *rewriter) borrowed(f *Func) (outside []*Node) {
	if len(r.Replace) == 0 {
		return nil
	}
	inside := map[*Op]bool{}
	for old, n := range r.became {
		inside[n.op] = inside[n.op] || old.index < 0
	}
	g := Walk(slices.Concat(f.Results, f.Effects), MemberOf(f.Params))
	isInside := func(n *Node) bool { return g.IsCut(n) || inside[n.op] }
	borrow := func(nodes []*Node) {
		for _, n := range nodes {
			if !isInside(n) && n.op.constant == nil {
				outside = append(outside, n)
			}
		}
	}
	for _, op := range g.Ops {
		inside[op] = inside[op] || slices.ContainsFunc(op.inputs, isInside)
		if inside[op] {
			borrow(op.inputs)
		}
	}
	borrow(f.Results)
	return outside
}

// callAnew makes copied call the new bodies, passing what they borrow, and gives its output types.
func (r *rewriter) callAnew(op, copied *Op, bodies map[*Func]*Func) []Type {
	var borrowed []*Node
	for _, body := range bodies {
		borrowed = append(borrowed, body.borrowed...)
	}
	slices.SortFunc(borrowed, ByAge)
	borrowed = slices.Compact(borrowed)
	with := func(f *Func) *Func {
		body := bodies[f]
		if len(borrowed) == 0 {
			return body
		}
		wider := &Func{
			Name:    f.Name,
			Attrs:   f.Attrs,
			Params:  slices.Concat(body.Params, borrowed),
			Results: body.Results,
			Effects: body.Effects,
		}
		if f == op.FuncAttr("body") {
			wider.Results = slices.Concat(body.Results, borrowed)
		}
		return wider
	}
	copied.inputs, copied.attrs = append(copied.inputs, borrowed...), slices.Clone(op.attrs)
	for i, a := range copied.attrs {
		switch value := a.value.(type) {
		case *Func:
			copied.attrs[i].value = with(value)
		case []*Func:
			copied.attrs[i].value, _ = lists.TryMap(value, func(f *Func) (*Func, error) { return with(f), nil })
		}
	}
	args, _ := copied.Arguments()
	dtypes, _ := lists.TryMap(args, func(n *Node) (tensor.DType, error) { return n.DType(), nil })
	copied.attrs.set(op.def.InputArg[len(op.def.InputArg)-1].TypeListAttr, dtypes)
	outputs := op.Outputs()
	if op.isWhile() {
		outputs = args
	}
	stated, _ := lists.TryMap(outputs, func(n *Node) (Type, error) { return Type{DType: n.DType()}, nil })
	types, err := copied.typesFromFuncs(stated)
	r.b.checkOp(copied, err)
	if shapes := attrAs[[]tensor.Shape](op, "output_shapes"); len(shapes) > 0 {
		if r.Derived { // shapes that follow from feeds would keep runs from sharing a program
			shapes = append(slices.Clip(shapes), make([]tensor.Shape, max(len(types)-len(shapes), 0))...)
		} else {
			shapes, _ = lists.TryMap(types, func(t Type) (tensor.Shape, error) { return t.Shape, nil })
		}
		copied.attrs.set("output_shapes", shapes)
	}
	return types
}
