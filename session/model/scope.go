package model

import (
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/session/format/modelfile"
	"github.com/tfrepl/tfrepl/session/graph"
)

// scope builds the top level of a file, or one call of a function.
type scope struct {
	*importer
	body   *modelfile.Body
	built  []built // by the nodes' indices
	parent *scope

	path, plain string // what the names of its nodes begin with
	device      string
	attrs       map[string]*tfpb.AttrValue // values for the function's own attributes
	gate        *graph.Op                  // everything in the scope waits for it
	ordered     bool                       // something may write what it reads, so the order of reads matters
	inFunc      bool                       // it is, or is inside, a function that stays one
	inGradient  bool                       // that function is a saved gradient
}

// built is what became of a file's node.
type built struct {
	done    bool
	err     error     // it matters only if the node is wanted
	op      *graph.Op // to wait for; nil if there is no need
	outputs []*graph.Node
	callee  *tfpb.FunctionDef // if its name was the op, so that outputs go by its names for them

	// Where TensorFlow 1 passed references, these are the resources that stand for them,
	// and after is the write that has just been made through them.
	handles []*graph.Node
	after   []*graph.Op
	late    bool // it depends on a write through a reference
}

func whole(op *graph.Op) built { return built{op: op, outputs: op.Outputs()} }

// build adds those of roots, and of what they depend on, that are not yet built.
func (s *scope) build(b *graph.Builder, roots []*modelfile.Node) {
	order := slices.DeleteFunc(s.body.Sort(roots), func(n *modelfile.Node) bool { return s.built[n.Index].done })
	for _, n := range order {
		var done built
		if err := b.Try(func() { done = s.add(b, n) }); err != nil {
			done.err = err
			if s.parent == nil {
				s.model.broken[n.Name] = err
			}
		}
		b.Check(s.ctx.Err())
		done.done = true
		done.late = done.after != nil || len(s.lateSources(n)) > 0 || s.followsWriteInLoop(n)
		s.built[n.Index] = done
		if s.inputs[n] && done.op != nil {
			s.fed[done.op] = true
		}
	}
	for _, merge := range order {
		for i, next := range merge.Inputs {
			if merge.IsBackEdge(i) && s.built[merge.Index].err == nil {
				s.closeLoop(b, merge, i, next)
			}
		}
	}
}

// need builds n if that has not been done.
func (s *scope) need(b *graph.Builder, n *modelfile.Node) *built {
	if !s.built[n.Index].done {
		s.build(b, []*modelfile.Node{n})
	}
	return s.source(b, n)
}

// source gives what became of an input, which must have been built by now.
func (s *scope) source(b *graph.Builder, n *modelfile.Node) *built {
	done := &s.built[n.Index]
	if !done.done {
		b.Failf("%q depends on itself", n.Name)
	}
	b.Check(done.err)
	return done
}

func (s *scope) value(b *graph.Builder, ref modelfile.Ref) *graph.Node {
	done, index := s.source(b, ref.Node), ref.Index
	isArg := func(arg *tfpb.OpDef_ArgDef) bool { return arg.GetName() == ref.Arg }
	switch {
	case ref.Arg == "":
	case done.callee != nil:
		index = slices.IndexFunc(done.callee.GetSignature().GetOutputArg(), isArg)
	case done.op != nil && len(done.op.Def().GetOutputArg()) > 1:
		before := max(slices.IndexFunc(done.op.Def().GetOutputArg(), isArg), 0)
		for _, arg := range done.op.OutputArgs()[:before] {
			index += len(arg)
		}
	}
	if index < 0 || index >= len(done.outputs) {
		b.Failf("%s has no output %d: it has %d", ref.Node.Name, ref.Index, len(done.outputs))
	}
	return done.outputs[index]
}

// originFor also chooses the node's name.
func (s *scope) originFor(n *modelfile.Node) *origin {
	o := &origin{
		model:  s.model,
		op:     n.Op,
		node:   n.Name,
		plain:  s.plain + n.Name,
		path:   s.path + n.Name,
		shapes: n.Attrs["_output_shapes"].GetList(),
	}
	o.name = o.plain
	if s.parent == nil {
		return o
	}
	o.function = s.body.Def.GetSignature().GetName()
	if !s.inGradient {
		s.taken[o.plain]++
	}
	if s.inGradient || s.taken[o.plain] > 1 || s.file.Top.Has(o.plain) {
		o.name = o.path
	}
	return o
}

// add builds one node, whose inputs are built.
func (s *scope) add(b *graph.Builder, n *modelfile.Node) built {
	if len(s.attrs) > 0 {
		n = s.bind(n)
	}
	o := s.originFor(n)
	b = b.In(graph.Scope{Device: s.place(n.Device, s.device), Origin: o})
	if s.parent == nil {
		s.countCallees(b, n)
	}
	if path, isAsset := s.assets[n]; isAsset {
		return whole(s.addOp(b, graph.OpSpec{Type: "Const", Name: o.name, Attrs: graph.Attrs{"value": path}}))
	}
	if callee := s.calleeToInline(b, n); callee != nil {
		return s.inline(b, n, callee)
	}
	spec := graph.OpSpec{Type: n.Op, Name: o.name}
	def, err := s.def(n.Op)
	b.Check(err)
	if s.makesResource(n, def) {
		return s.addResource(b, n, spec)
	}
	if n.IsPipelineEnd() && s.inputs[n] {
		return s.addPipelineEnd(b, n, spec)
	}
	spec.Controls = s.controls(b, n)
	if n.Is("NoOp") && spec.Controls == nil && s.parent != nil {
		return built{}
	}
	if s.takesReference(b, n, def) {
		return s.addReferenceUser(b, n, def, spec)
	}
	s.connect(b, n, &spec, nil)
	if done, frozen := s.addFrozenUser(b, n, def, spec); frozen {
		return done
	}
	if n.Is("ReadVariableOp") && len(spec.Inputs) == 1 && spec.Controls == nil && !s.inFunc {
		// All plain reads are one node, which can then be fed, and stands for the variable in tables.
		if v := spec.Inputs[0].Variable(); v != nil && v.Handle == spec.Inputs[0] {
			s.model.aliases[v.Handle.Op()] = append(s.model.aliases[v.Handle.Op()], o)
			return whole(v.Value.Op())
		}
	}
	gradient := s.file.Gradients[n.Text("_gradient_op_type")]
	hasGradient := gradient != nil && n.Is("IdentityN") && len(spec.Inputs) > 0
	if hasGradient && !s.sketch && !s.inGradient {
		return s.addWithGradient(b, n, spec, gradient)
	}
	done := whole(s.finish(b, n, spec))
	s.keepAlias(b, n, &done)
	return done
}

// controls lists what n waits for. tf.function makes its results wait for every read, which would make a run
// need the model's inputs even when a later tensor is fed. Where nothing could write, such waits are left out.
func (s *scope) controls(b *graph.Builder, n *modelfile.Node) (ops []*graph.Op) {
	for _, control := range n.Controls {
		ops = append(ops, s.waitFor(b, control)...)
	}
	if s.gate != nil && len(n.Inputs) == 0 {
		ops = append(ops, s.gate)
	}
	return ops
}

func (s *scope) waitFor(b *graph.Builder, n *modelfile.Node) []*graph.Op {
	if !s.ordered && s.effectOf(n) == opinfo.Reads {
		return nil
	}
	if op := s.source(b, n).op; op != nil {
		return []*graph.Op{op}
	}
	return nil
}

// connect gives spec its inputs: resources where wantsHandle, which may be nil, says so.
func (s *scope) connect(b *graph.Builder, n *modelfile.Node, spec *graph.OpSpec, wantsHandle func(i int) bool) {
	for i, ref := range n.Inputs {
		if n.IsBackEdge(i) {
			ref = n.Inputs[len(n.Inputs)-1-i]
			if n.IsBackEdge(len(n.Inputs) - 1 - i) {
				b.Failf("the loop at %q has no way in", n.Name)
			}
		}
		if wantsHandle != nil && wantsHandle(i) {
			spec.Inputs = append(spec.Inputs, s.handle(b, ref, spec))
		} else {
			spec.Inputs = append(spec.Inputs, s.currentValue(b, n, ref))
		}
	}
}

func (s *scope) closeLoop(b *graph.Builder, merge *modelfile.Node, i int, ref modelfile.Ref) {
	done, next := s.built[merge.Index], s.value(b, ref)
	if done.handles != nil {
		next = s.handle(b, ref, new(graph.OpSpec))
	}
	done.op.CloseLoop(i, next)
}

func (s *scope) addOp(b *graph.Builder, spec graph.OpSpec) *graph.Op {
	op := b.Add(spec)
	if !s.inFunc {
		s.ops = append(s.ops, op)
	}
	return op
}

// addPart adds an op that stands for one output of the node that b is building.
func (s *scope) addPart(b *graph.Builder, index int, spec graph.OpSpec) *graph.Node {
	scope := b.Scope()
	o := *scope.Origin.(*origin)
	if index > 0 {
		suffix := fmt.Sprint(":", index)
		o.name += suffix
		o.plain += suffix
		o.path += suffix
		o.node += suffix
		o.shapes = nil
	}
	spec.Name, scope.Origin = o.name, &o
	return s.addOp(b.In(scope), spec).Node()
}
