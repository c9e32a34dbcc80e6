package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/session/format/modelfile"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

// TensorFlow 1's reference variables and tables die with the TensorFlow session that holds them.
// Resources outlive it, so each such op is rebuilt in its resource form.

// makesResource is true for an op whose variable, table or queue lasts from run to run. At the top level
// an anonymous table does too, since Python makes it once.
func (s *scope) makesResource(n *modelfile.Node, def *graph.OpDef) bool {
	// A dense table is given its empty key. Other ops that have inputs and a shared name only use a resource.
	if len(n.Inputs) > 0 && (s.inFunc || !strings.Contains(n.Op, "DenseHashTable")) {
		return false
	}
	return n.IsVariable() || s.parent == nil && isAnonymousTable(n) ||
		def.GetIsStateful() && attrDef(def, "shared_name") != nil && !n.Is("OneShotIterator")
}

func isAnonymousTable(n *modelfile.Node) bool {
	return strings.HasPrefix(n.Op, "Anonymous") && strings.Contains(n.Op, "HashTable")
}

// addResource makes one op for all the nodes that share a variable, table or queue.
func (s *scope) addResource(b *graph.Builder, n *modelfile.Node, spec graph.OpSpec) built {
	o := b.Scope().Origin.(*origin)
	switch {
	case n.IsVariable():
		spec.Type = "VarHandleOp"
	case n.Is("HashTable", "MutableHashTable", "MutableHashTableOfTensors") || isAnonymousTable(n):
		spec.Type = strings.TrimPrefix(n.Op, "Anonymous") + "V2"
	}
	shared := n.Text("shared_name")
	if shared == "" || shared == graph.Anonymous {
		shared = o.path
	}
	key := strings.Join([]string{spec.Type, n.Text("container"), shared}, "\x00")
	op := s.resources[key]
	switch {
	case op != nil:
		s.model.aliases[op] = append(s.model.aliases[op], o)
	case n.IsVariable():
		op = s.addVariable(b, n, spec)
	default:
		s.connect(b, n, &spec, nil)
		op = s.finish(b, n, spec)
	}
	s.resources[key] = op
	if spec.Type != n.Op {
		return s.passOn(b, n, op)
	}
	return whole(op)
}

func (s *scope) addVariable(b *graph.Builder, n *modelfile.Node, spec graph.OpSpec) *graph.Op {
	stated := cmp.Or(s.file.Variables[n], &modelfile.Variable{Name: spec.Name})
	key := "variable " + stated.Name
	s.taken[key]++
	if s.taken[key] > 1 {
		spec.Name = fmt.Sprintf("%s#%d", stated.Name, s.taken[key])
	} else {
		spec.Name = stated.Name
	}
	op := s.finish(b, n, spec)
	v := op.Node().Variable()
	v.Trainable = stated.Trainable && v.Value.DType().IsFloat()
	if stated.Stream {
		v.Role = ops.RandomRole
	}
	s.variables = append(s.variables, variable{v, stated})
	return op
}

// passOn stands for an op that gave references, and now gives resources.
func (s *scope) passOn(b *graph.Builder, n *modelfile.Node, op *graph.Op) built {
	done := built{op: op, outputs: op.Outputs(), handles: op.Outputs()}
	for i, handle := range done.handles {
		if v := handle.Variable(); v != nil {
			done.outputs[i] = v.Value
		} else if dtype := n.DType("T"); handle.DType() == tensor.Resource && dtype != tensor.Invalid {
			done.outputs[i] = s.addPart(b, i, read(handle, dtype, nil))
		}
	}
	return done
}

func read(handle *graph.Node, dtype tensor.DType, after []*graph.Op) graph.OpSpec {
	return graph.OpSpec{
		Type:     "ReadVariableOp",
		Inputs:   []*graph.Node{handle},
		Controls: after,
		Attrs:    graph.Attrs{"dtype": dtype},
	}
}

// takesReference reports whether n's first input was a reference, and is wanted as one.
func (s *scope) takesReference(b *graph.Builder, n *modelfile.Node, def *graph.OpDef) bool {
	return len(n.Inputs) > 0 && firstArg(def).GetIsRef() && !n.IsBackEdge(0) &&
		s.source(b, n.Inputs[0].Node).handles != nil
}

func firstArg(def *graph.OpDef) *tfpb.OpDef_ArgDef {
	return firstWhere(def.GetInputArg(), func(*tfpb.OpDef_ArgDef) bool { return true })
}

// handle gives the resource behind a reference, and makes spec wait for the write that gave it.
func (s *scope) handle(b *graph.Builder, ref modelfile.Ref, spec *graph.OpSpec) *graph.Node {
	done := s.source(b, ref.Node)
	if ref.Index >= len(done.handles) {
		b.Failf("%s takes %s as a variable, which it is not", spec.Name, ref.Node.Name)
	}
	spec.Controls = append(spec.Controls, done.after...)
	return done.handles[ref.Index]
}

// keepAlias notes where an op passes a reference variable on without copying it, as "w/read" does.
func (s *scope) keepAlias(b *graph.Builder, n *modelfile.Node, done *built) {
	if !n.Is("Identity", "Enter", "Switch") || len(n.Inputs) == 0 || s.sketch {
		return
	}
	from := s.built[n.Inputs[0].Node.Index]
	if from.handles == nil || done.outputs[0].DType() == tensor.Resource || n.Inputs[0].Index >= len(from.handles) {
		return
	}
	done.handles = from.handles[n.Inputs[0].Index:][:1]
	if !n.Is("Identity") {
		spec := done.op.Spec()
		spec.Name, spec.Inputs[0], spec.Outputs = spec.Name+"/handle", done.handles[0], nil
		delete(spec.Attrs, "T")
		done.handles = b.Add(spec).Outputs()
	}
}

// lateSources are those of the ops that n waits for which come after a write through a reference.
func (s *scope) lateSources(n *modelfile.Node) (ops []*graph.Op) {
	add := func(source *modelfile.Node) {
		if done := &s.built[source.Index]; done.late && done.op != nil {
			ops = append(ops, done.op)
		}
	}
	for _, input := range n.Inputs {
		add(input.Node)
	}
	for _, control := range n.Controls {
		add(control)
	}
	return ops
}

// followsWriteInLoop reports whether n is the Merge at the head of a loop, whose next value comes after a write
// through a reference. Each pass must then see what the one before has written.
func (s *scope) followsWriteInLoop(n *modelfile.Node) bool {
	writes := func(n *modelfile.Node) bool { return opinfo.Named(n.Op).Is(opinfo.WritesRef) }
	for i, next := range n.Inputs {
		if n.IsBackEdge(i) && slices.ContainsFunc(s.body.Sort([]*modelfile.Node{next.Node}), writes) {
			return true
		}
	}
	return false
}

// currentValue is an input of n. A reference variable is written in place, so
// its user sees every write that it has waited for, by whatever path.
func (s *scope) currentValue(b *graph.Builder, n *modelfile.Node, ref modelfile.Ref) *graph.Node {
	value, from := s.value(b, ref), &s.built[ref.Node.Index]
	if ref.Index >= len(from.handles) || value.DType() == tensor.Resource || n.Is("Merge") {
		return value
	}
	late := s.lateSources(n)
	if !slices.ContainsFunc(late, func(op *graph.Op) bool { return op != from.op }) {
		return value
	}
	return b.Add(read(from.handles[ref.Index], value.DType(), late)).Node()
}

func resourceForm(op string) string {
	switch {
	case op == "Assign" || op == "AssignAdd" || op == "AssignSub":
		return op + "VariableOp"
	case op == "IsVariableInitialized":
		return "VarIsInitializedOp"
	case strings.HasPrefix(op, "Ref"):
		return strings.TrimPrefix(op, "Ref")
	case strings.Contains(op, "Table"):
		return op + "V2"
	}
	return "Resource" + op
}

func (s *scope) addReferenceUser(b *graph.Builder, n *modelfile.Node, def *graph.OpDef, spec graph.OpSpec) built {
	args := def.GetInputArg()
	spec.Type = resourceForm(n.Op)
	s.connect(b, n, &spec, func(i int) bool {
		return args[0].GetNumberAttr() != "" || i < len(args) && args[i].GetIsRef()
	})
	op := s.finish(b, n, spec)
	switch outputs := def.GetOutputArg(); {
	case strings.HasPrefix(n.Op, "Ref"):
		return s.passOn(b, n, op)
	case len(outputs) == 0 || !outputs[0].GetIsRef():
		return whole(op)
	}
	after := []*graph.Op{op}
	written := s.addPart(b, 0, read(spec.Inputs[0], n.DType("T"), after))
	return built{op: op, outputs: []*graph.Node{written}, handles: spec.Inputs[:1], after: after}
}

// frozenForms has what is left of an op on a variable once a freezer has made a constant of that: the op
// that gives the same result and stores nothing, and which inputs it takes.
var frozenForms = map[string]struct {
	op     string
	inputs []int
}{
	"Assign": {"Identity", []int{1}}, "AssignAdd": {"AddV2", []int{0, 1}}, "AssignSub": {"Sub", []int{0, 1}},
	"RefSwitch": {"Switch", []int{0, 1}}, "RefIdentity": {"Identity", []int{0}},
	"AssignVariableOp": {op: "NoOp"}, "AssignAddVariableOp": {op: "NoOp"}, "AssignSubVariableOp": {op: "NoOp"},
	"ReadVariableOp": {"Identity", []int{0}}, "ResourceGather": {"Gather", []int{0, 1}},
}

// addFrozenUser builds n in its frozen form, if it has one and its variable is no longer one.
func (s *scope) addFrozenUser(b *graph.Builder, n *modelfile.Node, def *graph.OpDef, spec graph.OpSpec) (built, bool) {
	form, has := frozenForms[n.Op]
	if !has || s.sketch || len(spec.Inputs) != len(def.GetInputArg()) {
		return built{}, false
	}
	isVariable := spec.Inputs[0].DType() == tensor.Resource || spec.Inputs[0].Type().DType.IsRef()
	if isVariable || n.Attrs["batch_dims"].GetI() != 0 {
		return built{}, false
	}
	frozen := graph.OpSpec{Type: form.op, Name: spec.Name, Controls: spec.Controls}
	for _, i := range form.inputs {
		frozen.Inputs = append(frozen.Inputs, spec.Inputs[i])
	}
	if form.inputs == nil { // it still runs only in its own branch
		frozen.Controls = append(frozen.Controls, b.Op("Identity", spec.Inputs[1]).Op())
	}
	return whole(s.addOp(b, frozen)), true
}
