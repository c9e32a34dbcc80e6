package proof

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/dryrun"
	"github.com/tfrepl/tfrepl/session/internal/record"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// tracer turns the ops of one signature into the vertices of its outline.
type tracer struct {
	*contents
	optional map[*graph.Node]string // inputs that have a default, and their keys
	frozen   map[*graph.Variable]*tensor.Tensor
	effects  []*vertex // which run whether or not an output reads them
}

// frame is the graph, or one use of a function.
type frame struct {
	*tracer
	scope  scope
	hidden bool // its tensors cannot be fetched
	edges  map[*graph.Node]edge
	depth  map[*graph.Op]int // the longest chain of writes that ends at each op
	writes map[*vertex]int   // so far, to each resource
}

func (t *tracer) newFrame(in scope, hidden bool) *frame {
	return &frame{
		tracer: t,
		scope:  in,
		hidden: hidden,
		edges:  map[*graph.Node]edge{},
		depth:  map[*graph.Op]int{},
		writes: map[*vertex]int{},
	}
}

// edge gives the zero edge for a node that has not been met yet.
func (f *frame) edge(n *graph.Node) edge {
	e, known := f.edges[model.Unchecked(n)]
	extension := n.Op().Extension()
	switch {
	case known || extension == nil:
		return e
	case n.Index() < 0:
		return f.edge(extension.Done())
	}
	return f.edge(extension.Output(n.Index()))
}

func (f *frame) edgesOf(nodes []*graph.Node) []edge {
	edges := make([]edge, len(nodes))
	for i, n := range nodes {
		edges[i] = f.edge(n)
	}
	return edges
}

// take makes nodes inputs of v. A variable whose handle is taken in this way may change, and so is no constant.
func (f *frame) take(v *vertex, nodes []*graph.Node) {
	for _, n := range nodes {
		e := f.edge(n)
		if n.DType() == tensor.Resource && e.from != nil && e.from.variable != nil {
			f.isWritten[e.from.variable] = true
		}
		v.inputs = append(v.inputs, e)
	}
}

func (f *frame) trace(ops []*graph.Op) {
	for _, op := range ops {
		if model.IsPathCheck(op) {
			continue
		}
		for i, e := range f.traceOp(op) {
			n := op.Output(i)
			if key, isInput := f.optional[n]; isInput {
				e = edge{hashed(&vertex{kind: inputKind + key, node: n, inputs: []edge{e}}), 0}
			}
			if _, given := f.edges[n]; !given {
				f.edges[n] = e
			}
		}
	}
	for _, op := range ops { // close TensorFlow 1's loops
		v := f.edges[op.Done()].from
		if v != nil && strings.HasSuffix(v.kind, "Merge") {
			copy(v.inputs, f.edgesOf(op.Inputs()))
		}
	}
}

// traceOp gives the edges for op's outputs.
func (f *frame) traceOp(op *graph.Op) []edge {
	if resource := f.traceResource(op); resource != nil {
		f.edges[op.Done()] = edge{resource, -1}
		return []edge{{resource, 0}}
	}
	if op.Type() == "AssignVariableOp" && f.isFrozen(op.Inputs()[0].Variable()) {
		return nil
	}
	v := &vertex{kind: op.Type(), node: op.Node(), within: f.scope}
	effect, gates := dryrun.EffectsOf(op).Strongest, f.gates(op)
	order := f.order(op, effect >= opinfo.WritesVariables)
	var outputs []edge
	traits := opinfo.Of(op.Def())
	switch {
	case traits.Is(opinfo.Calls) && order == "" && !op.Conditional():
		callee := op.Funcs()[0]
		return f.call(f.scope, true, callee, f.edgesOf(op.Inputs())).edgesOf(callee.Results)
	case record.IsLoop(op):
		outputs = f.traceLoop(v, op)
	case len(op.Funcs()) > 0:
		f.traceFunctions(v, op, traits.Is(opinfo.Calls|opinfo.Chooses))
	default:
		f.tracePlain(v, op)
		if v.kind == "Identity" && gates == nil {
			return v.inputs
		}
	}
	v.inputs = append(v.inputs, gates...)
	if order != "" {
		v.setAttr("its place among the writes", order)
	}
	f.edges[op.Done()] = edge{hashed(v), -1}
	if effect >= opinfo.Checks {
		f.effects = append(f.effects, v)
	}
	if outputs == nil {
		for i := range op.NumOutputs() {
			outputs = append(outputs, edge{v, i})
		}
	}
	for i, e := range outputs {
		if e.from == v && !f.hidden && !op.InVersion1Loop() {
			v.outputs = append(v.outputs, op.Output(i))
		}
	}
	return outputs
}

// traceResource gives the vertex for a variable or table, or nil.
func (f *frame) traceResource(op *graph.Op) *vertex {
	n := op.Node()
	variable := n.Variable()
	switch {
	case variable != nil && n == variable.Handle:
		v := &vertex{kind: variableKind, node: variable.Value, value: f.portable(f.values[variable])}
		if f.isFrozen(variable) {
			v.value = f.frozen[variable]
		}
		if v.value != nil && !f.isWritten[variable] {
			v.kind, v.variable = constantKind, variable
		}
		return hashed(v)
	case n.DType() == tensor.Resource && strings.Contains(op.Type(), "HashTable"):
		dtypes := map[string]string{
			"key_dtype":   attrText(op.Attr("key_dtype")),
			"value_dtype": attrText(op.Attr("value_dtype")),
		}
		// A dense table's inputs are the keys that it refuses.
		return hashed(&vertex{kind: tableKind, node: n, attrs: dtypes, inputs: f.edgesOf(op.Inputs())})
	}
	return nil
}

func (t *tracer) isFrozen(v *graph.Variable) bool { return t.frozen[v] != nil && !t.isWritten[v] }

// frozenVariables finds those that a frozen graph keeps for its loops to take: each run sets
// one to a constant, and uses it only through an identity that waits for that.
func frozenVariables(ops []*graph.Op) map[*graph.Variable]*tensor.Tensor {
	users := map[*graph.Variable][]*graph.Op{}
	for _, op := range ops {
		for _, input := range op.Inputs() {
			if v := input.Variable(); v != nil && input == v.Handle {
				users[v] = append(users[v], op)
			}
		}
	}
	frozen := map[*graph.Variable]*tensor.Tensor{}
	for v, uses := range users {
		if len(uses) != 2 {
			continue
		}
		write, read := uses[0], uses[1]
		isSetFirst := write.Type() == "AssignVariableOp" && len(write.Controls()) == 0
		if isSetFirst && read.Type() == "Identity" && slices.Contains(read.Controls(), write) {
			frozen[v] = write.Inputs()[1].Constant()
		}
	}
	return frozen
}

// onConstants are the ops that do to a constant what these do to a variable.
var onConstants = map[string]string{
	"ReadVariableOp":   "Identity",
	"ResourceGather":   "GatherV2",
	"ResourceGatherNd": "GatherNd",
	"VariableShape":    "Shape",
}

// tracePlain makes v an Identity where op only passes values on.
func (f *frame) tracePlain(v *vertex, op *graph.Op) {
	inputs := op.Inputs()
	constant := func(value *tensor.Tensor) edge {
		return edge{hashed(&vertex{kind: constantKind, node: op.Node(), value: value}), 0}
	}
	switch value := op.Node().Constant(); {
	case value != nil:
		v.kind, v.inputs = "Identity", []edge{constant(f.portable(value))}
		return
	case op.Type() == "Identity" || op.Type() == "IdentityN":
		v.kind, v.inputs = "Identity", f.edgesOf(inputs)
		return
	case op.Type() == "Assert": // its message is full of names
		f.take(v, inputs[:1])
		return
	case onConstants[op.Type()] != "" && f.edge(inputs[0]).from.variable != nil:
		v.kind, v.inputs = onConstants[op.Type()], f.edgesOf(inputs)
		if v.kind == "GatherV2" {
			v.inputs = append(v.inputs, constant(tensor.Scalar(int32(op.IntAttr("batch_dims")))))
		}
	default:
		f.take(v, inputs)
	}
	v.attrs = attrsOf(op)
	if v.kind != op.Type() {
		delete(v.attrs, "dtype") // that of the constant
	}
}

// gates are the waits that put op on a branch or in a loop of TensorFlow 1. Any other wait matters
// only for the effects that it causes, which are kept by themselves, and for the order of writes.
func (f *frame) gates(op *graph.Op) (gates []edge) {
	for _, control := range op.Controls() {
		if !control.Conditional() {
			continue
		}
		if e := f.edge(control.Done()); e.from != nil {
			gates = append(gates, e)
		} else {
			gates = append(gates, f.edgesOf(control.Outputs())...)
		}
	}
	// A gate that this frame has not met is one that the caller of its function waits for.
	gates = slices.DeleteFunc(gates, func(e edge) bool { return e.from == nil })
	slices.SortStableFunc(gates, func(a, b edge) int {
		return cmp.Or(cmp.Compare(a.from.hash, b.from.hash), a.index-b.index)
	})
	return slices.Compact(gates)
}

// order says when op uses its variables and tables, or gives "" if that is before any write.
func (f *frame) order(op *graph.Op, writes bool) string {
	depth := 0
	for _, source := range sourcesOf(op) {
		depth = max(depth, f.depth[source])
	}
	if writes {
		depth++
	}
	if depth == 0 {
		return ""
	}
	f.depth[op] = depth
	earlier, touches := 0, writes
	for _, input := range op.Inputs() {
		resource := f.edge(input).from
		if input.DType() != tensor.Resource || resource == nil || resource.kind == constantKind {
			continue
		}
		earlier += f.writes[resource]
		touches = true
		if writes {
			f.writes[resource]++
		}
	}
	if !touches {
		return ""
	}
	return fmt.Sprintf("step %d, after %d of its own", depth, earlier)
}

// call traces one use of a function.
func (f *frame) call(in scope, hidden bool, function *graph.Func, args []edge) *frame {
	inner := f.newFrame(in, f.hidden || hidden)
	for i, param := range function.Arguments() {
		inner.edges[param] = args[i]
	}
	inner.trace(function.Ops())
	return inner
}

// traceFunctions gives v the results of each of op's functions as inputs. If op passes its last inputs
// on to them, they use those directly; otherwise they have parameters.
func (f *frame) traceFunctions(v *vertex, op *graph.Op, passesOn bool) {
	inputs := op.Inputs()
	v.kind = strings.TrimPrefix(strings.TrimPrefix(v.kind, "Stateless"), "Stateful")
	if passesOn {
		selectors := len(inputs) - len(op.Funcs()[0].Arguments())
		f.take(v, inputs[:selectors])
		inputs = inputs[selectors:]
		v.setAttr("the number of branches", strconv.Itoa(len(op.Funcs())))
	} else {
		v.attrs = attrsOf(op)
		f.take(v, inputs)
	}
	for i, function := range op.Funcs() {
		args := f.edgesOf(inputs)
		if !passesOn {
			args = nil
			for position, param := range function.Arguments() {
				args = append(args, f.parameter(scope{v, i}, position, param))
			}
		}
		hidden := !opinfo.Of(op.Def()).Is(opinfo.Chooses) || op.InVersion1Loop()
		f.call(scope{v, i}, hidden, function, args).take(v, function.Results)
	}
}

func (f *frame) parameter(in scope, position int, param *graph.Node) edge {
	attrs := map[string]string{"position": strconv.Itoa(position)}
	return edge{hashed(&vertex{kind: parameterKind, node: param, within: in, attrs: attrs}), 0}
}

// traceLoop keeps as the loop's own only the values that its body changes.
func (f *frame) traceLoop(v *vertex, op *graph.Op) (outputs []edge) {
	body, cond := op.FuncAttr("body"), op.FuncAttr("cond")
	args := f.edgesOf(op.Inputs())
	outputs = slices.Clone(args)
	var next []*graph.Node
	for i, param := range body.Arguments() {
		if !op.Passes(i) {
			f.take(v, op.Inputs()[i:][:1])
			args[i], outputs[i] = f.parameter(scope{v, 0}, len(next), param), edge{v, len(next)}
			next = append(next, body.Results[i])
		}
	}
	v.kind = "While"
	hidden := op.InVersion1Loop()
	f.call(scope{v, 1}, hidden, cond, args).take(v, cond.Results)
	f.call(scope{v, 0}, hidden, body, args).take(v, next)
	return outputs
}

// sourcesOf lists the ops that op reads or waits for.
func sourcesOf(op *graph.Op) []*graph.Op {
	sources := slices.Clone(op.Controls())
	for _, input := range op.Inputs() {
		sources = append(sources, input.Op())
	}
	return sources
}
