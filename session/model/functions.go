package model

import (
	"slices"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/internal/modelfile"
	"github.com/tfrepl/tfrepl/internal/tfpb"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

// function builds a function for the op caller, which has the given inputs.
func (s *scope) function(b *session.Builder, caller *modelfile.Node, name string, inputs []*session.Node) *session.Func {
	body, err := s.graph.Body(name)
	b.Check(err)
	inner := s.model.newScope()
	inner.graph, inner.device, inner.inFunction = s.graph, s.device, true
	f := &session.Func{Name: name, Attrs: session.Attrs{}}
	for i, typ := range paramTypes(caller, body, inputs) {
		f.Params = append(f.Params, b.Param(typ))
		inner.built[body.Args[i]] = whole(f.Params[i].Op())
	}
	for _, result := range body.Results {
		f.Results = append(f.Results, inner.value(b, result))
	}
	for _, effect := range body.Effects {
		f.Effects = append(f.Effects, inner.need(b, effect).op.Done())
	}
	for _, flag := range []string{"_XlaMustCompile", "_noinline", "_tf_data_function"} {
		if body.Def.GetAttr()[flag].GetB() {
			f.Attrs[flag] = true
		}
	}
	return f
}

// paramTypes takes from the caller's inputs what holds for every call.
func paramTypes(caller *modelfile.Node, body *modelfile.Body, inputs []*session.Node) []session.Type {
	args := body.Def.GetSignature().GetInputArg()
	loops := caller.Is("While", "StatelessWhile")
	passesInputs := loops || caller.Is("If", "StatelessIf", "Case", "StatelessCase", "PartitionedCall", "StatefulPartitionedCall")
	invariants := caller.Attrs["output_shapes"].GetList().GetShape()
	types := make([]session.Type, len(args))
	for i, arg := range args {
		types[i].DType = tensor.DType(arg.GetType())
		if !passesInputs || len(inputs) < len(args) {
			continue
		}
		switch input := inputs[len(inputs)-len(args)+i]; {
		case !loops || input.DType().IsOpaque():
			types[i] = input.Type()
		case i < len(invariants):
			types[i].Shape = invariants[i].Decode()
		}
	}
	return types
}

// needsXLA reports whether a function that was marked for XLA does something that plain CPU kernels cannot.
func needsXLA(body *modelfile.Body) bool {
	checked := map[string]bool{}
	for _, n := range body.Nodes {
		if format := n.Text("data_format"); (format == "NCHW" || format == "NCDHW") && n.Op != "BiasAdd" {
			return true
		}
		if checked[n.Op] {
			continue
		}
		checked[n.Op] = true
		kernels, err := capi.Kernels(n.Op)
		if err == nil && !slices.ContainsFunc(kernels, runsOnCPU) {
			return true
		}
	}
	return false
}

func runsOnCPU(k *tfpb.KernelDef) bool {
	return k.GetDeviceType() == "CPU" || k.GetDeviceType() == "DEFAULT"
}
