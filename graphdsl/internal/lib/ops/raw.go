package ops

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

// rawOps has an attribute for each op in the loaded library.
type rawOps struct {
	state     *lib.State
	functions sync.Map // name → *interp.Builtin
}

// RawOps makes the value of raw_ops.
func RawOps(st *lib.State) lib.Value { return &rawOps{state: st} }

func (*rawOps) TypeName() string { return "module" }

func (*rawOps) String() string { return "<raw_ops>" }

func (*rawOps) View() render.View {
	return render.Code(`raw_ops has every op in the TensorFlow library, as tf.raw_ops does.
  raw_ops.MatMul(a=x, b=w, transpose_b=True)   inputs may also be positional
  help(raw_ops.Conv2D)                         an op's inputs, attributes and outputs
  ops("conv")                                  a search by name`)
}

// isInternalOp reports whether only the runtime adds an op. Anywhere else it may abort.
func isInternalOp(name string) bool { return strings.HasPrefix(name, "_") }

func (r *rawOps) AttrNames() (names []string) {
	s, err := r.state.OpenSession()
	if err != nil {
		return nil
	}
	defs, _ := s.OpDefs() // with no list there is nothing to suggest
	for _, def := range defs {
		if !isInternalOp(def.Name) {
			names = append(names, def.Name)
		}
	}
	return names
}

func (r *rawOps) Attr(name string) (lib.Value, error) {
	if function, ok := r.functions.Load(name); ok {
		return function, nil
	}
	s, err := r.state.OpenSession()
	if err != nil {
		return nil, err
	}
	def, err := s.OpDef(name)
	if err != nil || isInternalOp(name) {
		return nil, interp.ErrNoAttr
	}
	function, _ := r.functions.LoadOrStore(name, newRawOp(def).function())
	return function, nil
}

// rawOp is an op as a function: of its inputs, then the attributes that do not follow from them.
type rawOp struct {
	*graph.OpDef
	attrs []*tfpb.OpDef_AttrDef // those with no default first
}

func newRawOp(def *graph.OpDef) rawOp {
	r := rawOp{OpDef: def}
	for _, hasDefault := range []bool{false, true} {
		for _, attr := range def.Attr {
			inferred := slices.ContainsFunc(def.InputArg, func(arg *tfpb.OpDef_ArgDef) bool {
				return attr.Name == arg.TypeAttr || attr.Name == arg.NumberAttr || attr.Name == arg.TypeListAttr
			})
			if !inferred && hasDefault == (attr.DefaultValue != nil) {
				r.attrs = append(r.attrs, attr)
			}
		}
	}
	return r
}

func (r rawOp) function() *interp.Builtin {
	var params []string
	for _, input := range r.InputArg {
		params = append(params, r.paramName(input.Name))
	}
	for _, attr := range r.attrs {
		params = append(params, r.paramName(attr.Name))
		if attr.DefaultValue != nil {
			params[len(params)-1] += "=" + defaultCode(attr)
		}
	}
	build := op[lib.Value]
	if r.IsStateful || len(r.InputArg) == 0 || slices.ContainsFunc(r.OutputArg, isHandle) {
		build = statefulOp[lib.Value]
	}
	effect := lib.Pure
	if slices.ContainsFunc(r.OutputArg, isResource) {
		effect = lib.MakesState
	}
	return lib.Builtin{
		Name:   "raw_ops." + r.Name,
		Effect: effect,
		Params: strings.Join(append(params, "name=None"), ", "),
		Doc:    r.doc(),
		Fn:     build(r.build),
	}.Function()
}

// isHandle reports whether an output, such as a tensor list, means nothing outside the graph.
func isHandle(output *tfpb.OpDef_ArgDef) bool {
	return isResource(output) || tensor.DType(output.Type) == tensor.Variant
}

func isResource(output *tfpb.OpDef_ArgDef) bool { return tensor.DType(output.Type) == tensor.Resource }

// pythonNames are the parameters that tf.raw_ops renames, by their own names or after their op's.
var pythonNames = map[string]string{
	"reduction_indices": "axis", "ExpandDims.dim": "axis", "Split.split_dim": "axis", "SplitV.split_dim": "axis",
	"Squeeze.squeeze_dims": "axis", "Select.t": "x", "Select.e": "y", "Where.input": "condition",
	"ReduceJoin.reduction_indices": "reduction_indices", "name": "name_",
}

func (r rawOp) paramName(name string) string {
	if !syntax.IsName(name) {
		return name + "_"
	}
	return cmp.Or(pythonNames[r.Name+"."+name], pythonNames[name], name)
}

// defaultCode writes an attribute's default as a literal, or as None, which leaves it to the library.
func defaultCode(attr *tfpb.OpDef_AttrDef) string {
	decoded, _ := graph.DecodeAttr(attr.DefaultValue, nil) // nil if it is a function
	return literalCode(decoded)
}

func literalCode(v any) string {
	switch v := v.(type) {
	case int, bool, string:
		return interp.Repr(v)
	case float32:
		if f := float64(v); math.IsInf(f, 0) || f == math.Trunc(f) && math.Abs(f) < 1e6 {
			return interp.Repr(f)
		}
		return strconv.FormatFloat(float64(v), 'g', -1, 32)
	case tensor.DType:
		if slices.Contains(tensor.DTypes(), v) {
			return v.String()
		}
	case []int:
		return interp.Repr(interp.ListOf(v))
	}
	return "None"
}

func (r rawOp) doc() string {
	lines := []string{cmp.Or(r.Summary, "TensorFlow's op "+r.Name+".")}
	add := func(title string, items []string) {
		if items != nil {
			lines = append(lines, title+": "+strings.Join(items, "; "))
		}
	}
	add("Inputs", r.describeArgs(r.InputArg, r.paramName))
	add("Outputs", r.describeArgs(r.OutputArg, func(name string) string { return name }))
	var attrs []string
	for _, attr := range r.Attr {
		if allowed := allowedCode(attr); allowed != "" {
			attrs = append(attrs, r.paramName(attr.Name)+" is one of "+allowed)
		} else if slices.Contains(r.attrs, attr) {
			attrs = append(attrs, r.paramName(attr.Name)+" "+strings.Replace(attr.Type, "type", "dtype", 1))
		}
	}
	add("Attributes", attrs)
	if r.IsStateful {
		lines = append(lines, "It is stateful, so it always gives a node.")
	}
	return strings.Join(lines, "\n")
}

func (rawOp) describeArgs(args []*tfpb.OpDef_ArgDef, rename func(string) string) (described []string) {
	for _, arg := range args {
		dtype := cmp.Or(arg.TypeAttr, arg.TypeListAttr, tensor.DType(arg.Type).String())
		if arg.NumberAttr != "" || arg.TypeListAttr != "" {
			dtype = fmt.Sprintf("list(%s)", dtype)
		}
		described = append(described, rename(arg.Name)+" "+dtype)
	}
	return described
}

func allowedCode(attr *tfpb.OpDef_AttrDef) string {
	var allowed []string
	for _, text := range attr.AllowedValues.GetList().GetS() {
		allowed = append(allowed, interp.Repr(string(text)))
	}
	for _, dtype := range tensor.DTypes() {
		if slices.Contains(attr.AllowedValues.GetList().GetType(), tfpb.DataType(dtype)) {
			allowed = append(allowed, dtype.String())
		}
	}
	return strings.Join(allowed, ", ")
}

func (r rawOp) build(a opCall) lib.Value {
	var args []any
	for i, input := range r.InputArg {
		args = append(args, a.rawInput(i, input))
	}
	attrs := graph.Attrs{}
	for k, attr := range r.attrs {
		if i := len(r.InputArg) + k; a.Args[i] != nil || attr.DefaultValue == nil {
			attrs[attr.Name] = r.attr(a, i, attr.Type, args)
		}
	}
	traits := opinfo.Of(r.OpDef)
	if traits.Is(opinfo.Elementwise) && len(args) == 2 && r.OutputArg[0].TypeAttr == "T" &&
		graph.DTypeOf(args).IsInteger() {
		pair := ops.Arithmetic(a.b, r.Name, args...)
		args = []any{pair[0], pair[1]}
	}
	if traits.Is(opinfo.Seeded) && attrs["seed"] == any(0) && attrs["seed2"] == any(0) {
		seed, seed2 := a.b.Graph().Seeds(nil)
		attrs["seed"], attrs["seed2"] = int(seed), int(seed2)
	}
	added := a.b.Apply(r.Name, append(args, attrs)...)
	result := &lib.Outputs{Op: r.Name}
	for i, nodes := range added.OutputArgs() {
		var item lib.Value = interp.ListOf(nodes)
		if arg := r.OutputArg[i]; arg.NumberAttr == "" && arg.TypeListAttr == "" {
			item = nodes[0]
		}
		result.Names, result.Items = append(result.Names, r.OutputArg[i].Name), append(result.Items, item)
	}
	switch {
	case len(result.Items) == 0 || added.NumOutputs() == 0 && r.IsStateful:
		return added.Done()
	case len(result.Items) == 1:
		return result.Items[0]
	}
	return result
}

func (a opCall) rawInput(i int, input *tfpb.OpDef_ArgDef) any {
	if input.NumberAttr != "" || input.TypeListAttr != "" {
		return a.arrays(i)
	}
	if n, ok := a.Args[i].(*graph.Node); ok && n.Variable() != nil && tensor.DType(input.Type) == tensor.Resource {
		return n.Variable().Handle
	}
	return a.array(i)
}

func (r rawOp) attr(a opCall, i int, kind string, inputs []any) any {
	switch kind {
	case "int":
		return arg[int](a, i)
	case "float":
		return arg[float64](a, i)
	case "bool":
		return a.flag(i)
	case "string":
		return arg[string](a, i)
	case "list(int)":
		return arg[[]int](a, i)
	case "list(string)":
		return arg[[]string](a, i)
	case "type":
		return a.dtype(i)
	case "shape":
		return arg[tensor.Shape](a, i)
	case "func":
		return a.graphFunction(a.Args[i], r.functionParams(a.b, inputs))
	case "list(func)":
		var functions []*graph.Func
		for _, function := range arg[[]lib.Value](a, i) {
			functions = append(functions, a.graphFunction(function, r.functionParams(a.b, inputs)))
		}
		return functions
	case "list(float)":
		t, err := a.TensorArg(i, tensor.Float32)
		a.b.Check(err)
		return t
	case "list(type)", "list(shape)", "list(bool)", "list(tensor)":
		return a.arrays(i)
	}
	return a.array(i)
}
