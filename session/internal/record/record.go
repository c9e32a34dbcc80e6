// Package record gives loops, branches and calls further outputs, which tell what happened within them.
//
// The op that it builds stands for the original in any run that needs it, so nothing runs twice.
package record

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

type node = *graph.Node

// IsLoop reports whether op is a While.
func IsLoop(op *graph.Op) bool { return strings.TrimPrefix(op.Type(), "Stateless") == "While" }

// Opens reports whether [Within] takes op. What XLA compiles stays shut.
func Opens(op *graph.Op) bool {
	_, passesArguments := op.Arguments()
	return passesArguments && !op.Compiled()
}

// Within gives a vector of each of dtypes. It joins the vectors that write adds to op's functions, in the
// order that those ran. write is called once for each of [graph.Op.Funcs], and gives nil for nothing.
func Within(b *graph.Builder, op *graph.Op, dtypes []tensor.DType, write func(index int, f *graph.Func) []node) []node {
	r := recorder{
		Builder: b.In(graph.Scope{Device: op.Device(), Origin: op.Origin()}),
		op:      op,
		spec:    op.Spec(),
		dtypes:  dtypes,
	}
	start := graph.Now()
	functions := op.Funcs()
	var outside []node
	for i, f := range functions {
		vectors := write(i, f)
		r.vectors = append(r.vectors, vectors)
		outside = append(outside, takenFromOutside(f, start, vectors)...)
	}
	r.spec.Outputs = typesOf(op.Outputs())
	r.capture(functions, outside)
	// As one op, a loop's passes cannot overlap. The stateful form suits whatever write has added.
	r.spec.Type = strings.TrimPrefix(r.spec.Type, "Stateless")
	delete(r.spec.Attrs, "_lower_using_switch_merge")
	delete(r.spec.Attrs, "output_shapes")
	if IsLoop(op) {
		return r.loop(functions[0], functions[1])
	}
	return r.branches(functions)
}

type recorder struct {
	*graph.Builder
	op      *graph.Op
	spec    graph.OpSpec // of the op that will stand for it
	dtypes  []tensor.DType
	vectors [][]node // by function and dtype
}

// Holds gives a test for the nodes that are f's parameters, or that it computes.
func Holds(f *graph.Func) func(node) bool {
	isParam, ops := graph.MemberOf(f.Params), map[*graph.Op]bool{}
	for _, op := range graph.Needed(slices.Concat(f.Results, f.Effects), isParam) {
		ops[op] = true
	}
	return func(n node) bool { return isParam(n) || ops[n.Op()] }
}

// takenFromOutside lists the nodes that the ops built since start use, and f does not have.
func takenFromOutside(f *graph.Func, start graph.Mark, vectors []node) (outside []node) {
	holds := Holds(f)
	graph.Needed(slices.DeleteFunc(slices.Clone(vectors), func(n node) bool { return n == nil }), func(n node) bool {
		isOld := n.Op().ID() <= uint64(start)
		if isOld && n.Index() >= 0 && !holds(n) {
			outside = append(outside, n)
		}
		return isOld
	})
	return outside
}

// capture passes further nodes to the op and each of its functions.
func (r *recorder) capture(functions []*graph.Func, nodes []node) {
	slices.SortFunc(nodes, graph.ByAge)
	nodes = slices.Compact(nodes)
	for _, needed := range graph.Needed(nodes, nil) {
		if Fullest(needed) == Fullest(r.op) {
			r.Failf("a tensor inside %s cannot be combined with one that follows from its results", r.op.Node().Name())
		}
	}
	r.spec.Inputs = append(r.spec.Inputs, nodes...)
	for i, f := range functions {
		params := slices.Clone(nodes)
		for j, n := range nodes {
			if slices.Contains(f.Params, n) {
				params[j] = r.Param(n.Type())
			}
		}
		functions[i] = extended(f, params, nil)
		if IsLoop(r.op) && i == 0 {
			functions[i].Results = slices.Concat(f.Results, params)
			r.spec.Outputs = append(r.spec.Outputs, typesOf(nodes)...)
		}
	}
}

// Fullest is the last of op's extensions, or op.
func Fullest(op *graph.Op) *graph.Op {
	for op.Extension() != nil {
		op = op.Extension()
	}
	return op
}

func (r *recorder) branches(functions []*graph.Func) []node {
	for i, f := range functions {
		functions[i] = extended(f, nil, r.orEmpty(r.vectors[i]))
	}
	attrs := r.spec.Attrs
	switch {
	case attrs["f"] != nil:
		attrs["f"] = functions[0]
	case attrs["branches"] != nil:
		attrs["branches"] = functions
	default:
		attrs["else_branch"], attrs["then_branch"] = functions[0], functions[1]
	}
	r.spec.Outputs = append(r.spec.Outputs, r.vectorTypes()...)
	r.spec.Attrs["Tin"], r.spec.Attrs["Tout"] = dtypesOf(typesOf(functions[0].Arguments())), dtypesOf(r.spec.Outputs)
	return r.standIn()
}

// loop carries a list for each dtype, and pushes each pass's vector onto it.
func (r *recorder) loop(body, cond *graph.Func) []node {
	vectors := r.orEmpty(r.vectors[0])
	if slices.ContainsFunc(r.vectors[1], func(n node) bool { return n != nil }) {
		body, cond, vectors = r.testInBody(body, cond)
	}
	// It says nothing of the elements, which differ in length.
	listType := graph.Type{DType: tensor.Variant, Shape: tensor.Shape{}}
	const anyShape, noLimit = -1, -1
	var lists, pushed []node
	for i, dtype := range r.dtypes {
		attrs := graph.Attrs{"element_dtype": dtype}
		lists = append(lists, r.Param(listType))
		push := graph.OpSpec{
			Type:    "TensorListPushBack",
			Inputs:  []node{lists[i], vectors[i]},
			Attrs:   attrs,
			Outputs: []graph.Type{listType},
		}
		pushed = append(pushed, r.Add(push).Node())
		r.spec.Inputs = append(r.spec.Inputs, r.Op("EmptyTensorList", anyShape, noLimit, attrs))
		r.spec.Outputs = append(r.spec.Outputs, listType)
	}
	r.spec.Attrs["body"], r.spec.Attrs["cond"] = extended(body, lists, pushed), extended(cond, lists, nil)
	r.spec.Attrs["T"] = dtypesOf(r.spec.Outputs)
	joined := r.standIn()
	for i, list := range joined {
		joined[i] = r.Op("TensorListConcatV2",
			list, []int{anyShape}, tensor.Vector[int64](), graph.Attrs{"element_dtype": r.dtypes[i]})
	}
	return joined
}

// testInBody moves a loop's test to where it can give vectors. Each pass of the new body runs
// the test, then the old body if that held, and carries the verdict to a new test that only reads it.
func (r *recorder) testInBody(body, cond *graph.Func) (newBody, newCond *graph.Func, vectors []node) {
	values, yes := cond.Arguments(), r.Const(true, tensor.Bool)
	r.spec.Inputs, r.spec.Outputs = append(r.spec.Inputs, yes), append(r.spec.Outputs, yes.Type())
	types := slices.Concat(r.spec.Outputs, r.vectorTypes())
	pass := r.After(cond.Effects...).Add(graph.OpSpec{
		Type: "If", Inputs: slices.Concat(cond.Results, values), Outputs: types,
		Attrs: graph.Attrs{
			"Tcond":       cond.Results[0].DType(),
			"Tin":         dtypesOf(typesOf(values)),
			"Tout":        dtypesOf(types),
			"then_branch": extended(body, nil, append([]node{r.Const(true, tensor.Bool)}, r.orEmpty(r.vectors[0])...)),
			"else_branch": &graph.Func{
				Name:    "end",
				Params:  values,
				Results: slices.Concat(values, []node{r.Const(false, tensor.Bool)}, r.orEmpty(nil)),
			},
		},
	})
	next, ofBody := pass.Outputs()[:len(values)+1], pass.Outputs()[len(values)+1:]
	for i, ofTest := range r.orEmpty(r.vectors[1]) {
		vectors = append(vectors, r.Op("ConcatV2", []node{ofTest, ofBody[i]}, 0))
	}
	verdict := r.Param(yes.Type())
	params := append(slices.Clip(cond.Params), verdict)
	return &graph.Func{
			Name:    body.Name,
			Params:  params,
			Results: next,
			Effects: append(slices.Clip(cond.Effects), pass.Done()),
		},
		&graph.Func{
			Name:    cond.Name,
			Params:  params,
			Results: []node{verdict},
		}, vectors
}

// standIn adds the op, and gives its last outputs, one for each dtype.
func (r *recorder) standIn() []node {
	fuller := r.Add(r.spec)
	fuller.StandFor(r.op)
	return fuller.Outputs()[fuller.NumOutputs()-len(r.dtypes):]
}

func (r *recorder) orEmpty(vectors []node) []node {
	full := make([]node, len(r.dtypes))
	copy(full, vectors)
	for i, dtype := range r.dtypes {
		if full[i] == nil {
			empty, err := tensor.Zeros(dtype, tensor.Shape{0})
			r.Check(err)
			full[i] = r.Const(empty, dtype)
		}
	}
	return full
}

func (r *recorder) vectorTypes() (types []graph.Type) {
	for _, dtype := range r.dtypes {
		types = append(types, graph.Type{DType: dtype, Shape: tensor.Shape{tensor.Unknown}})
	}
	return types
}

func extended(f *graph.Func, params, results []node) *graph.Func {
	return &graph.Func{
		Name:    f.Name,
		Params:  slices.Concat(f.Params, params),
		Results: slices.Concat(f.Results, results),
		Effects: f.Effects,
	}
}

func typesOf(nodes []node) []graph.Type {
	types := make([]graph.Type, len(nodes))
	for i, n := range nodes {
		types[i] = n.Type()
	}
	return types
}

func dtypesOf(types []graph.Type) []tensor.DType {
	dtypes := make([]tensor.DType, len(types))
	for i, typ := range types {
		dtypes[i] = typ.DType.Base()
	}
	return dtypes
}
