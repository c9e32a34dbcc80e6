package model

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/modelfile"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

// TensorFlow 1's reference variables and tables die with the TensorFlow session that holds them.
// Resources outlive it, so each such op is rebuilt in its resource form.

// addResource makes one op for all the nodes that share a variable, table or queue.
func (s *scope) addResource(b *session.Builder, n *modelfile.Node) *built {
	m := s.model
	spec := session.OpSpec{Type: n.Op, Name: n.Name}
	byReference := false
	switch {
	case n.IsVariable():
		spec.Type, byReference = "VarHandleOp", n.Op != "VarHandleOp"
	case n.Is("HashTable", "MutableHashTable", "MutableHashTableOfTensors"):
		spec.Type, byReference = n.Op+"V2", true
	}
	key := spec.Type + "\x00" + n.SharedName()
	op := m.resources[key]
	if op == nil {
		stored := m.stored[n.SharedName()]
		if stored != nil && stored.Live && n.IsVariable() {
			spec.Name = stored.Name
		}
		op = s.finish(b, n, s.resourceDef(b, n, spec.Type), spec)
		m.resources[key] = op
		if v := op.Node().Variable(); v != nil && stored != nil {
			if v.Trainable = stored.Trainable; stored.Direct {
				m.unread = append(m.unread, unreadVariable{v, stored.Key})
			}
		}
	}
	if byReference {
		return s.passOn(b, n, op)
	}
	return whole(op)
}

func (s *scope) resourceDef(b *session.Builder, n *modelfile.Node, opType string) *session.OpDef {
	def, err := s.model.session.OpDef(opType)
	if err != nil {
		b.Failf("%s (%s) is not supported: it takes a reference, and has no form that takes a resource", n.Name, n.Op)
	}
	return def
}

// passOn stands for an op that gave references, and now gives resources.
func (*scope) passOn(b *session.Builder, n *modelfile.Node, op *session.Op) *built {
	done := &built{op: op, outputs: op.Outputs(), handles: op.Outputs()}
	for i, handle := range done.handles {
		if v := handle.Variable(); v != nil {
			done.outputs[i] = v.Value
		} else if dtype := n.DType("T"); handle.DType() == tensor.Resource && dtype != tensor.Invalid {
			done.outputs[i] = read(b, n.Name, handle, dtype, nil)
		}
	}
	return done
}

func read(b *session.Builder, name string, handle *session.Node, dtype tensor.DType, after []*session.Op) *session.Node {
	return b.Add(session.OpSpec{
		Type: "ReadVariableOp", Name: name, Inputs: []*session.Node{handle}, Controls: after, Attrs: session.Attrs{"dtype": dtype},
	}).Node()
}

// takesReference reports whether n's first input was a reference, and is wanted as one.
func (s *scope) takesReference(b *session.Builder, n *modelfile.Node, def *session.OpDef) bool {
	if len(n.Inputs) == 0 || len(def.GetInputArg()) == 0 || !def.GetInputArg()[0].GetIsRef() || n.IsBackEdge(0) {
		return false
	}
	return s.source(b, n.Inputs[0].Node).handles != nil
}

// handle gives the resource behind a reference, and makes spec wait for the write that gave it.
func (s *scope) handle(b *session.Builder, ref modelfile.Ref, spec *session.OpSpec) *session.Node {
	done := s.source(b, ref.Node)
	if ref.Index >= len(done.handles) {
		b.Failf("%s takes %s as a variable, which it is not", spec.Name, ref)
	}
	spec.Controls = append(spec.Controls, done.after...)
	return done.handles[ref.Index]
}

// keepAlias notes where an op passes a reference variable on without copying it, as "w/read" does.
func (s *scope) keepAlias(b *session.Builder, n *modelfile.Node, done *built) {
	if !n.Is("Identity", "Enter", "Switch") {
		return
	}
	from := s.built[n.Inputs[0].Node]
	if from == nil || from.handles == nil || done.outputs[0].DType() == tensor.Resource || n.Inputs[0].Index >= len(from.handles) {
		return
	}
	if done.handles = from.handles[n.Inputs[0].Index:][:1]; !n.Is("Identity") {
		spec := done.op.Spec()
		spec.Inputs[0], spec.Outputs = done.handles[0], nil
		delete(spec.Attrs, "T")
		done.handles = b.Add(spec).Outputs()
	}
}

// lateSources are those of the ops that n waits for which come after a write through a reference.
func (s *scope) lateSources(n *modelfile.Node) (ops []*session.Op) {
	add := func(source *modelfile.Node) {
		if done := s.built[source]; done != nil && done.late {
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

// currentValue is an input of n. A reference variable is written in place, so
// its user sees every write that it has waited for, by whatever path.
func (s *scope) currentValue(b *session.Builder, n *modelfile.Node, ref modelfile.Ref) *session.Node {
	value, from := s.value(b, ref), s.built[ref.Node]
	if s.given[ref] != nil || from.handles == nil || value.DType() == tensor.Resource || n.Is("Merge") {
		return value
	}
	late := s.lateSources(n)
	if !slices.ContainsFunc(late, func(op *session.Op) bool { return op != from.op }) {
		return value
	}
	return read(b, value.Name(), from.handles[ref.Index], value.DType(), late)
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

func (s *scope) addReferenceUser(b *session.Builder, n *modelfile.Node, def *session.OpDef, spec session.OpSpec) *built {
	args := def.GetInputArg()
	spec.Type = resourceForm(n.Op)
	s.connect(b, n, &spec, func(i int) bool { return args[0].GetNumberAttr() != "" || i < len(args) && args[i].GetIsRef() })
	op := s.finish(b, n, s.resourceDef(b, n, spec.Type), spec)
	switch outputs := def.GetOutputArg(); {
	case strings.HasPrefix(n.Op, "Ref"):
		return s.passOn(b, n, op)
	case len(outputs) == 0 || !outputs[0].GetIsRef():
		return whole(op)
	}
	after := []*session.Op{op}
	written := read(b, n.Name, spec.Inputs[0], n.DType("T"), after)
	return &built{op: op, outputs: []*session.Node{written}, handles: spec.Inputs[:1], after: after}
}
