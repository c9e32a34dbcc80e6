package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/session/format/modelfile"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

const mustCompile = "_XlaMustCompile"

// call builds a function's nodes on args, in a scope inside s that setUp may change, and gives its results and effects.
func (s *scope) call(
	b *graph.Builder,
	body *modelfile.Body,
	args []*graph.Node,
	setUp func(inner *scope),
) ([]*graph.Node, []*graph.Op) {
	signature, o := body.Def.GetSignature(), b.Scope().Origin.(*origin)
	if len(args) != len(signature.GetInputArg()) {
		b.Failf("the function %s takes %d inputs and is given %d",
			signature.GetName(), len(signature.GetInputArg()), len(args))
	}
	inner := &scope{
		importer:   s.importer,
		body:       body,
		built:      make([]built, len(body.Nodes)),
		parent:     s,
		path:       o.path + "/",
		device:     b.Scope().Device,
		ordered:    s.effectOfBody(body) >= opinfo.WritesVariables,
		inFunc:     s.inFunc,
		inGradient: s.inGradient,
	}
	for i, arg := range args {
		inner.built[i] = built{done: true, op: arg.Op(), outputs: args[i : i+1]}
	}
	setUp(inner)
	inner.build(b, body.Nodes)
	results := make([]*graph.Node, len(body.Results))
	for i, result := range body.Results {
		results[i] = inner.value(b, result)
	}
	var effects []*graph.Op
	for _, effect := range body.Effects {
		effects = append(effects, inner.waitFor(b, effect)...)
	}
	return results, effects
}

// countCallees refuses a top level whose functions are unsound, or too large in all.
func (s *scope) countCallees(b *graph.Builder, n *modelfile.Node) {
	for _, name := range s.file.Callees(n) {
		body, err := s.file.Function(name)
		b.Check(err)
		s.size += body.Size
		if s.size > modelfile.MaxNodes {
			b.Check(modelfile.ErrTooLarge)
		}
	}
}

func (s *scope) calleeToInline(b *graph.Builder, n *modelfile.Node) *modelfile.Body {
	name := n.Op
	if opinfo.Named(n.Op).Is(opinfo.Calls) {
		name = n.Attrs["f"].GetFunc().GetName()
	} else if !s.file.HasFunction(name) {
		return nil
	}
	body, err := s.file.Function(name)
	b.Check(err)
	isMarked := n.Attrs[mustCompile].GetB() || body.Def.GetAttr()[mustCompile].GetB()
	if name != n.Op && isMarked && !s.sketch && s.needsXLA(body) {
		return nil
	}
	return body
}

// inline puts the callee's nodes between a call's inputs and its results. Among TensorFlow 1's
// branches and loops, the whole body must also wait for the inputs, to share their fate.
func (s *scope) inline(b *graph.Builder, n *modelfile.Node, callee *modelfile.Body) (done built) {
	o, spec := b.Scope().Origin.(*origin), graph.OpSpec{Controls: s.controls(b, n)}
	s.connect(b, n, &spec, nil)
	helper := func(opType, name string, controls []*graph.Op, inputs ...*graph.Node) *graph.Op {
		return b.Add(graph.OpSpec{Type: opType, Name: o.path + "/" + name, Inputs: inputs, Controls: controls})
	}
	for i := 0; s.body.Branches && i < len(spec.Inputs); i++ {
		spec.Controls = append(spec.Controls, helper("Identity", fmt.Sprint("_ready_", i), nil, spec.Inputs[i]))
	}
	if s.gate != nil && len(n.Inputs) > 0 {
		spec.Controls = append(spec.Controls, s.gate)
	}
	var gate *graph.Op
	if spec.Controls != nil {
		gate = helper("NoOp", "_begin", spec.Controls)
		for i, input := range spec.Inputs {
			spec.Inputs[i] = helper("Identity", fmt.Sprint("_input_", i), []*graph.Op{gate}, input).Node()
		}
	}
	if !opinfo.Named(n.Op).Is(opinfo.Calls) {
		done.callee = callee.Def
	}
	results, effects := s.call(b, callee, spec.Inputs, func(inner *scope) {
		inner.gate = gate
		inner.plain = o.plain + "/"
		if call := lastPart(o.plain); strings.Contains(call, "PartitionedCall") {
			inner.plain = strings.TrimSuffix(o.plain, call)
		}
		inner.attrs = templateValues(callee, n.Attrs["f"].GetFunc().GetAttr())
		if done.callee != nil {
			inner.attrs = templateValues(callee, n.Attrs)
		}
		inner.ordered = inner.ordered || s.ordered && (s.parent != nil || n.Awaited)
	})
	// Before functions could list their effects, they hung them on their results.
	const firstWithEffects = 38
	isOld := done.callee != nil || s.file.Producer() < firstWithEffects
	if isOld && len(callee.Effects) == 0 && callee.Def.GetSignature().GetIsStateful() {
		for _, result := range results {
			effects = append(effects, result.Op())
		}
	}
	if gate != nil {
		effects = append(effects, gate)
	}
	var waits []*graph.Op
	if len(results) == 0 && (effects != nil || s.parent == nil) {
		done.op = s.addOp(b, graph.OpSpec{Type: "NoOp", Name: o.name, Controls: effects})
	} else if effects != nil {
		done.op = helper("NoOp", "_end", effects)
		waits = []*graph.Op{done.op}
	}
	for i, result := range results {
		done.outputs = append(done.outputs,
			s.addPart(b, i, graph.OpSpec{Type: "Identity", Inputs: []*graph.Node{result}, Controls: waits}))
	}
	return done
}

// templateValues gives values if the function has attributes of its own to fill in.
func templateValues(function *modelfile.Body, values map[string]*tfpb.AttrValue) map[string]*tfpb.AttrValue {
	if len(function.Def.GetSignature().GetAttr()) == 0 {
		return nil
	}
	return values
}

// function builds one that stays a function, for the op caller, which has the given inputs.
func (s *scope) function(
	b *graph.Builder,
	caller *modelfile.Node,
	named *tfpb.NameAttrList,
	inputs []*graph.Node,
	isGradient bool,
) *graph.Func {
	body, err := s.file.Function(named.GetName())
	b.Check(err)
	f := &graph.Func{Name: named.GetName(), Attrs: graph.Attrs{}}
	for _, typ := range paramTypes(caller, body, inputs) {
		f.Params = append(f.Params, b.In(graph.Scope{Device: b.Scope().Device}).Param(typ))
	}
	results, effects := s.call(b, body, f.Params, func(inner *scope) {
		// The names in a loop or branch mostly begin with its scope, but never with the calls around it.
		inner.plain = s.plain
		inner.inFunc = true
		inner.inGradient = s.inGradient || isGradient
		inner.attrs = templateValues(body, named.GetAttr())
	})
	f.Results = results
	for _, effect := range effects {
		f.Effects = append(f.Effects, effect.Done())
	}
	for _, flag := range []string{mustCompile, "_noinline", "_tf_data_function"} {
		if body.Def.GetAttr()[flag].GetB() {
			f.Attrs[flag] = true
		}
	}
	return f
}

// paramTypes takes from the caller's inputs what holds for every call.
func paramTypes(caller *modelfile.Node, body *modelfile.Body, inputs []*graph.Node) []graph.Type {
	args, traits := body.Def.GetSignature().GetInputArg(), opinfo.Named(caller.Op)
	loops, invariants := caller.Is("While", "StatelessWhile"), caller.Shapes("output_shapes")
	types := make([]graph.Type, len(args))
	for i, arg := range args {
		types[i].DType = tensor.DType(arg.GetType())
		if !loops && !traits.Is(opinfo.Calls|opinfo.Chooses) || len(inputs) < len(args) {
			continue
		}
		input := inputs[len(inputs)-len(args)+i]
		switch {
		case !loops || input.DType().IsOpaque():
			types[i] = input.Type()
		case i < len(invariants):
			types[i].Shape = invariants[i]
		}
	}
	return types
}

// effectOf includes the functions that n calls.
func (im *importer) effectOf(n *modelfile.Node) (most opinfo.Effect) {
	if !n.Is("_Arg") && !im.file.HasFunction(n.Op) {
		def, err := im.def(n.Op)
		if err != nil {
			return opinfo.WritesOther
		}
		most = opinfo.Of(def).Effect()
	}
	for _, name := range im.file.Callees(n) {
		if body, err := im.file.Function(name); err == nil {
			most = max(most, im.effectOfBody(body))
		}
	}
	return most
}

func (im *importer) effectOfBody(body *modelfile.Body) opinfo.Effect {
	most, known := im.effects[body]
	for i := 0; !known && i < len(body.Nodes); i++ {
		most = max(most, im.effectOf(body.Nodes[i]))
	}
	im.effects[body] = most
	return most
}

// needsXLA reports whether a function that was marked for XLA does something that plain CPU kernels cannot.
func (im *importer) needsXLA(body *modelfile.Body) bool {
	checked := map[string]bool{"_Arg": true}
	return slices.ContainsFunc(body.Nodes, func(n *modelfile.Node) bool {
		for _, name := range im.file.Callees(n) {
			if callee, err := im.file.Function(name); err == nil && im.needsXLA(callee) {
				return true
			}
		}
		dilated := slices.ContainsFunc(n.Attrs["dilations"].GetList().GetI(), func(rate int64) bool { return rate > 1 })
		if dilated && !n.Is("Conv2D") {
			return true
		}
		if checked[n.Op] || im.file.HasFunction(n.Op) {
			return false
		}
		checked[n.Op] = true
		kernels, err := capi.Kernels(n.Op)
		return err == nil && !slices.ContainsFunc(kernels, runsOnCPU)
	})
}

func runsOnCPU(k *tfpb.KernelDef) bool {
	return k.GetDeviceType() == "CPU" || k.GetDeviceType() == "DEFAULT"
}
