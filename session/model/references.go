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

// valueAfter is an input's value. A reference is read only when its user runs, so it sees what that waits for.
func (s *scope) valueAfter(b *session.Builder, ref modelfile.Ref, controls []*session.Op) *session.Node {
	value := s.value(b, ref)
	if len(controls) == 0 || s.given[ref] != nil || s.built[ref.Node].handles == nil || value.Op().Type() != "ReadVariableOp" {
		return value
	}
	return read(b, value.Name(), value.Op().Inputs()[0], value.DType(), slices.Concat(controls, value.Op().Controls()))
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
