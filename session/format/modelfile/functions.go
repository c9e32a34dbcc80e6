package modelfile

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi/tfpb"
)

// offerFunctions makes a signature of each trace of the functions that the saved object has,
// or if it has none, of those that the objects in it have.
func (f *File) offerFunctions() {
	depths, prefixes, offeredAt := map[int32]int{}, map[int32]string{}, -1
	f.eachObject(func(parent int32, name string, id int32) bool {
		if isHidden(name) || offeredAt >= 0 && depths[parent] > offeredAt {
			return false
		}
		depths[id], prefixes[id] = depths[parent]+1, prefixes[parent]+name+"."
		if traces, spec := tracesOf(f.object(id)); traces != nil {
			f.offerFunction(prefixes[parent]+name, traces, spec)
			offeredAt = depths[parent]
		}
		return true
	})
	slices.SortFunc(f.Signatures, func(a, b *Signature) int { return cmp.Compare(a.Name, b.Name) })
}

// SavedFunctions names the functions of the saved object, but for Python's own and those that are signatures too.
func (f *File) SavedFunctions() (names []string) {
	for _, child := range f.object(0).GetChildren() {
		name := child.GetLocalName()
		traces, _ := tracesOf(f.object(child.GetNodeId()))
		if len(traces) > 0 && !isHidden(name) && f.Meta.GetSignatureDef()[name] == nil {
			names = append(names, name)
		}
	}
	return names
}

// OfferSavedFunctions puts the traces of some of [File.SavedFunctions] in the place of the signatures.
// It reports whether any could be offered.
func (f *File) OfferSavedFunctions(names []string) bool {
	f.Signatures = nil
	for _, child := range f.object(0).GetChildren() {
		if slices.Contains(names, child.GetLocalName()) {
			traces, spec := tracesOf(f.object(child.GetNodeId()))
			f.offerFunction(child.GetLocalName(), traces, spec)
		}
	}
	if len(f.Signatures) == 0 {
		return false
	}
	slices.SortFunc(f.Signatures, func(a, b *Signature) int { return cmp.Compare(a.Name, b.Name) })
	f.Default = f.Signatures[0]
	return true
}

func isHidden(attribute string) bool {
	return strings.HasPrefix(attribute, "_") && attribute != "__call__" ||
		strings.HasPrefix(attribute, "call_and_return_")
}

func tracesOf(object *tfpb.SavedObject) ([]string, *tfpb.FunctionSpec) {
	if bare := object.GetBareConcreteFunction(); bare != nil {
		return []string{bare.GetConcreteFunctionName()}, bare.GetFunctionSpec()
	}
	return object.GetFunction().GetConcreteFunctions(), object.GetFunction().GetFunctionSpec()
}

// trace is a function as it was traced for some arguments.
type trace struct {
	function string
	inputs   []leaf
	settings []string // the Python values among the arguments, such as "training=True"
	oddness  int
}

// offerFunction gives the function's own name to the trace for inference that is nearest to its defaults.
func (f *File) offerFunction(name string, functions []string, spec *tfpb.FunctionSpec) {
	var traces []trace
	for _, function := range functions {
		traces = append(traces, f.readTrace(function, spec))
	}
	slices.SortStableFunc(traces, func(a, b trace) int { return cmp.Compare(a.oddness, b.oddness) })
	taken := map[string]int{}
	for _, t := range traces {
		label := name
		if !slices.Equal(t.settings, traces[0].settings) {
			label += "(" + strings.Join(t.settings, ", ") + ")"
		}
		taken[label]++
		if taken[label] > 1 {
			label += "#" + strconv.Itoa(taken[label])
		}
		if err := f.offerTrace(label, t); err != nil {
			f.Problems = append(f.Problems, fmt.Sprintf("the function %s is left out: %v", label, err))
		}
	}
}

func (f *File) readTrace(function string, spec *tfpb.FunctionSpec) trace {
	field := func(name string) []*tfpb.StructuredValue {
		fields := spec.GetFullargspec().GetNamedTupleValue().GetValues()
		i := slices.IndexFunc(fields, func(pair *tfpb.PairValue) bool { return pair.GetKey() == name })
		return itemsOf(at(fields, int32(i)).GetValue())
	}
	names, defaults := field("args"), field("defaults")
	if spec.GetIsMethod() && len(names) > 0 {
		names = names[1:]
	}
	t := trace{function: function}
	add := func(name string, value, usual *tfpb.StructuredValue) {
		inputs := flatten(name, value)
		t.inputs = append(t.inputs, inputs...)
		if inputs != nil {
			return
		}
		const worseThanAnyOther = 1000
		if value.GetBoolValue() && strings.Contains(name, "train") {
			t.oddness += worseThanAnyOther
		} else if usual != nil && !proto.Equal(value, usual) {
			t.oddness++
		}
		if text := pythonText(value); text != "" {
			t.settings = append(t.settings, name+"="+text)
		}
	}
	arguments := itemsOf(f.concrete(function).GetCanonicalizedInputSignature())
	for i, value := range itemsOf(at(arguments, 0)) {
		name := cmp.Or(at(names, int32(i)).GetStringValue(), fmt.Sprint("args_", i))
		add(name, value, at(defaults, int32(i-len(names)+len(defaults))))
	}
	keywords := at(arguments, 1).GetDictValue().GetFields()
	for _, name := range slices.Sorted(maps.Keys(keywords)) {
		add(name, keywords[name], nil)
	}
	return t
}

func pythonText(value *tfpb.StructuredValue) string {
	switch v := value.GetKind().(type) {
	case *tfpb.StructuredValue_BoolValue:
		return map[bool]string{true: "True", false: "False"}[v.BoolValue]
	case *tfpb.StructuredValue_Int64Value:
		return fmt.Sprint(v.Int64Value)
	case *tfpb.StructuredValue_Float64Value:
		return fmt.Sprint(v.Float64Value)
	case *tfpb.StructuredValue_StringValue:
		return "'" + v.StringValue + "'"
	}
	return ""
}

func (f *File) offerTrace(name string, t trace) error {
	body, err := f.Function(t.function)
	if err != nil {
		return err
	}
	args, outputs := body.Def.GetSignature().GetInputArg(), flatten("output",
		f.concrete(t.function).GetOutputSignature())
	if len(t.inputs)+len(f.concrete(t.function).GetBoundInputs()) != len(args) || len(outputs) > len(body.Results) {
		return fmt.Errorf("its arguments or results are not those that %s has", t.function)
	}
	if len(outputs) == 1 && outputs[0].key == "output" {
		outputs[0].key = "output_0" // as a signature would call it
	}
	s, prefix := &Signature{Name: name, IsFunction: true}, strings.Map(keepInName, name)
	var inputs []Ref
	for i, key := range keysOf(t.inputs) {
		shape := cmp.Or(t.inputs[i].shape,
			at(body.Def.GetArgAttr()[uint32(i)].GetAttr()["_output_shapes"].GetList().GetShape(), 0))
		n := f.Top.add(&Node{Name: prefix + "_" + key, Op: "Placeholder", Attrs: typeAttrs(args[i].GetType(), shape)})
		inputs = append(inputs, Ref{Node: n})
		s.Inputs = append(s.Inputs, &Port{Key: key, Ref: Ref{Node: n}})
	}
	call := f.addCall(prefix, t.function, inputs)
	if call == nil {
		return fmt.Errorf("%s captures something that was not saved", t.function)
	}
	for i, key := range keysOf(outputs) {
		s.Outputs = append(s.Outputs, &Port{Key: key, Ref: Ref{Node: call, Index: i}})
	}
	joinParts(s.Inputs, t.inputs)
	joinParts(s.Outputs, outputs)
	f.Signatures = append(f.Signatures, s)
	return nil
}

// joinParts describes the sparse and ragged tensors among ports as a signature would.
func joinParts(ports []*Port, leaves []leaf) {
	wholes := map[*tfpb.TypeSpecProto]*tfpb.TensorInfo{}
	for i, port := range ports {
		spec := leaves[i].whole
		if spec == nil {
			continue
		}
		if wholes[spec] == nil {
			wholes[spec] = &tfpb.TensorInfo{
				Encoding: &tfpb.TensorInfo_CompositeTensor_{
					CompositeTensor: &tfpb.TensorInfo_CompositeTensor{TypeSpec: spec},
				},
			}
		}
		port.WholeKey, port.Whole = path.Dir(port.Key), wholes[spec]
		composite := port.Whole.GetCompositeTensor()
		composite.Components = append(composite.Components, namedInfo(port.Name(), tfpb.DataType_DT_INVALID))
	}
}

func keepInName(r rune) rune {
	if strings.ContainsRune(":/()=,' #", r) {
		return '_'
	}
	return r
}

// leaf is a tensor in a nest of Python values.
type leaf struct {
	key, path string // the short name for it, and one that no other has
	shape     *tfpb.TensorShapeProto
	whole     *tfpb.TypeSpecProto // of the sparse or ragged tensor that it is a part of
}

func keysOf(leaves []leaf) (keys []string) {
	uses := map[string]int{}
	for _, l := range leaves {
		uses[l.key]++
	}
	for _, l := range leaves {
		if uses[l.key] > 1 {
			l.key = l.path
		}
		keys = append(keys, l.key)
	}
	return keys
}

func itemsOf(value *tfpb.StructuredValue) []*tfpb.StructuredValue {
	return slices.Concat(value.GetListValue().GetValues(), value.GetTupleValue().GetValues())
}

// flatten lists the tensors in a value as tf.nest does. An entry of a dict goes by its own key.
func flatten(name string, value *tfpb.StructuredValue) (leaves []leaf) {
	if spec := value.GetTensorSpecValue(); spec != nil {
		return []leaf{{key: name, path: name, shape: spec.GetShape()}}
	}
	const maxParts = 1000
	for i := range min(value.GetTypeSpecValue().GetNumFlatComponents(), maxParts) {
		leaves = append(leaves,
			leaf{key: fmt.Sprint(name, "/", i), path: fmt.Sprint(name, "/", i), whole: value.GetTypeSpecValue()})
	}
	for i, item := range itemsOf(value) {
		leaves = append(leaves, flatten(fmt.Sprint(name, "_", i), item)...)
	}
	entry := func(key string, item *tfpb.StructuredValue) {
		for _, l := range flatten(key, item) {
			l.path = name + "/" + l.path
			leaves = append(leaves, l)
		}
	}
	fields := value.GetDictValue().GetFields()
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		entry(key, fields[key])
	}
	for _, pair := range value.GetNamedTupleValue().GetValues() {
		entry(pair.GetKey(), pair.GetValue())
	}
	return leaves
}
