package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/session/format/modelfile"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// finish gives spec the attributes of n, and adds it.
func (s *scope) finish(b *graph.Builder, n *modelfile.Node, spec graph.OpSpec) *graph.Op {
	def, err := s.graph.OpDef(spec.Type)
	if err != nil {
		b.Failf("%s (%s) is not supported: it takes a reference, and has no form that takes a resource", n.Name, n.Op)
	}
	spec.Attrs = s.attrsOf(b, n, def, spec)
	if s.model.session != nil {
		s.guard(b, def, &spec)
	}
	closesLoop := false
	for i := range n.Inputs {
		closesLoop = closesLoop || n.IsBackEdge(i)
	}
	var op *graph.Op
	// TensorFlow runs some ops that it no longer lets one build, such as those it has withdrawn.
	if s.sketch || closesLoop || b.Try(func() { op = s.addOp(b, spec) }) != nil {
		if spec.Outputs == nil {
			spec.Outputs = s.statedTypes(b, n, def, spec)
		}
		op = s.addOp(b, spec)
	}
	return op
}

// hints are the private attributes that change how an op runs or is differentiated. The rest describe the graph that it was in.
var hints = []string{"_lower_using_switch_merge", mustCompile, "_read_only_resource_inputs", GradientAttr, "_results"}

func attrDef(def *graph.OpDef, name string) *tfpb.OpDef_AttrDef {
	return firstWhere(def.GetAttr(), func(attr *tfpb.OpDef_AttrDef) bool { return attr.GetName() == name })
}

func firstWhere[T any](items []T, wanted func(T) bool) (item T) {
	if i := slices.IndexFunc(items, wanted); i >= 0 {
		item = items[i]
	}
	return item
}

// bind fills in the attributes of n that refer to those of its function.
func (s *scope) bind(n *modelfile.Node) *modelfile.Node {
	bound := *n
	bound.Attrs = maps.Clone(n.Attrs)
	for name, attr := range n.Attrs {
		bound.Attrs[name] = cmp.Or(s.attrs[attr.GetPlaceholder()], attr)
	}
	return &bound
}

// attrsOf leaves out what the op does not know, as TensorFlow does with a newer version's file.
func (s *scope) attrsOf(b *graph.Builder, n *modelfile.Node, def *graph.OpDef, spec graph.OpSpec) graph.Attrs {
	attrs := make(graph.Attrs, len(n.Attrs))
	for _, name := range sortedKeys(n.Attrs) {
		encoded := n.Attrs[name]
		if name == "T" && attrDef(def, name) == nil && def.Attr != nil {
			name = "dtype" // as some resource forms of reference ops call it
		}
		isUndefinedOp := s.sketch && def.Attr == nil
		isKnown := attrDef(def, name) != nil || slices.Contains(hints, name) ||
			isUndefinedOp && !strings.HasPrefix(name, "_")
		isAbsentFunction := encoded.GetFunc() != nil && encoded.GetFunc().GetName() == ""
		if !isKnown || isAbsentFunction {
			continue
		}
		value, err := graph.DecodeAttr(encoded, func(f *tfpb.NameAttrList) (*graph.Func, error) {
			return s.function(b, n, f, spec.Inputs, name == GradientAttr), nil
		})
		if err != nil && !s.sketch {
			b.Failf("attribute %s of %q: %w", name, n.Name, err)
		} else if err == nil {
			attrs[name] = value
		}
	}
	if name, ok := attrs["frame_name"].(string); ok {
		attrs["frame_name"] = fmt.Sprintf("%s%s_%d", s.path, name, s.since)
	}
	delete(attrs, "shared_name") // nodes that share one are one op here, and another load must not share it
	delete(attrs, "use_node_name_sharing")
	switch {
	case n.Is("Placeholder") || n.IsVariable():
		attrs["shape"] = s.file.DeclaredShape(n)
	case n.Is("TemporaryVariable") && n.Text("var_name") == "":
		attrs["var_name"] = s.path + n.Name // the default is the op's name, which the session changes
	case n.Is("Assign") && n.Attrs["validate_shape"] == nil:
		attrs["validate_shape"] = true
	case strings.HasPrefix(n.Op, "Ref") && n.Op != spec.Type:
		delete(attrs, "T") // it now passes a resource on
	case attrs["T"] == tensor.Resource && len(spec.Inputs) > 0 && spec.Inputs[0].DType() != tensor.Resource:
		attrs["T"] = spec.Inputs[0].DType() // a freezer has put a constant in the variable's place
	}
	return attrs
}

// statedTypes gives the dtypes that an op's definition states. A sketch also believes the shapes that the file states.
func (s *scope) statedTypes(b *graph.Builder, n *modelfile.Node, def *graph.OpDef, spec graph.OpSpec) []graph.Type {
	attr := func(name string) any {
		if value := spec.Attrs[name]; value != nil {
			return value
		}
		for i, arg := range def.GetInputArg() {
			if arg.GetTypeAttr() == name && i < len(spec.Inputs) {
				return spec.Inputs[i].DType()
			}
		}
		value, _ := graph.DecodeAttr(attrDef(def, name).GetDefaultValue(), nil)
		return value
	}
	const maxOutputs = 1 << 20
	types := []graph.Type{}
	for _, arg := range def.GetOutputArg() {
		dtype, count := tensor.DType(arg.GetType()), 1
		if arg.GetTypeAttr() != "" {
			dtype, _ = attr(arg.GetTypeAttr()).(tensor.DType)
		}
		if arg.GetNumberAttr() != "" {
			count, _ = attr(arg.GetNumberAttr()).(int)
		}
		if count < 0 || count > maxOutputs || dtype == tensor.Invalid && arg.GetTypeListAttr() == "" {
			b.Failf("%s (%s) has missing or impossible attributes", spec.Name, spec.Type)
		}
		dtypes := slices.Repeat([]tensor.DType{dtype}, count)
		if arg.GetTypeListAttr() != "" {
			dtypes, _ = attr(arg.GetTypeListAttr()).([]tensor.DType)
		}
		for _, dtype := range dtypes {
			if arg.GetIsRef() {
				dtype = dtype.Ref()
			}
			types = append(types, graph.Type{DType: dtype})
		}
	}
	if s.sketch {
		return s.sketchTypes(n, def, spec, types)
	}
	return types
}

func (s *scope) sketchTypes(n *modelfile.Node, def *graph.OpDef, spec graph.OpSpec, types []graph.Type) []graph.Type {
	shapes, traits := n.Shapes("_output_shapes"), opinfo.Named(n.Op)
	if def.Attr == nil && def.OutputArg == nil && !n.Is("NoOp") { // the file does not define it
		types = make([]graph.Type, max(1, n.Used, len(shapes)))
		types[0].DType = cmp.Or(n.DType("dtype"), n.DType("DstT"), n.DType("output_type"), n.DType("out_type"))
		if n.Is(sameTypeOps...) {
			types[0].DType = n.DType("T")
		}
	}
	for i := range min(len(types), len(shapes)) {
		types[i].Shape = shapes[i]
	}
	switch {
	case len(types) == 0:
	case n.IsVariable():
		types[0] = graph.Type{DType: tensor.Resource}
	case traits.Is(opinfo.Placeholder) && types[0].Shape == nil:
		types[0].Shape = s.file.DeclaredShape(n)
	case traits.Is(opinfo.PassesOn) && len(spec.Inputs) == 1 && types[0].Shape == nil:
		types[0] = spec.Inputs[0].Type()
	}
	return types
}

// sameTypeOps often end a graph or a layer, and give the dtype of their attribute T.
var sameTypeOps = strings.Fields(`Identity Softmax LogSoftmax Sigmoid Tanh Relu Relu6 Add AddV2 BiasAdd Sub Mul
	RealDiv MatMul Conv2D Reshape Squeeze Transpose ConcatV2 StridedSlice Mean Sum Merge`)

// addPipelineEnd makes inputs of what a queue or iterator gives, with a batch of any size.
// They are plain placeholders if the file has nothing that could fill it.
func (s *scope) addPipelineEnd(b *graph.Builder, n *modelfile.Node, spec graph.OpSpec) built {
	shapes, dtypes := n.Shapes("output_shapes"), n.Attrs["output_types"].GetList().GetType()
	isQueue := strings.HasPrefix(n.Op, "Queue")
	if isQueue && len(n.Inputs) > 0 {
		shapes, dtypes = n.Inputs[0].Node.Shapes("shapes"), n.Attrs["component_types"].GetList().GetType()
	}
	for i, dtype := range dtypes {
		typ := graph.Type{DType: tensor.DType(dtype)}
		if i < len(shapes) && shapes[i] != nil {
			// A queue's second input is how many elements to take.
			typ.Shape = shapes[i]
			if len(n.Inputs) > 1 {
				typ.Shape = append(tensor.Shape{tensor.Unknown}, shapes[i]...)
			}
		}
		spec.Outputs = append(spec.Outputs, typ)
	}
	canBeFilled := slices.ContainsFunc(s.body.Nodes, func(other *modelfile.Node) bool {
		return isQueue && strings.HasPrefix(other.Op, "QueueEnqueue") ||
			!isQueue && other.Is("MakeIterator", "OneShotIterator")
	})
	var done built
	if canBeFilled && b.Try(func() {
		spec.Controls = s.controls(b, n)
		s.connect(b, n, &spec, nil)
		done = whole(s.finish(b, n, spec))
	}) == nil {
		return done
	}
	for i, typ := range spec.Outputs {
		attrs := graph.Attrs{"dtype": typ.DType, "shape": typ.Shape}
		done.outputs = append(done.outputs,
			s.addPart(b, i, graph.OpSpec{Type: "Placeholder", Attrs: attrs, Outputs: []graph.Type{typ}}))
	}
	return done
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
