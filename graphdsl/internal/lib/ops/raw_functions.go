package ops

import (
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/train"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// functionParams works out what an op such as While or MapDataset passes to its functions:
// any counter or state, an element of any dataset, then the op's lists of inputs.
func (r rawOp) functionParams(b *graph.Builder, inputs []any) []graph.Type {
	var leading, rest []graph.Type
	if r.Name == "For" {
		leading = []graph.Type{{DType: tensor.Int32, Shape: tensor.Shape{}}}
	}
	for i, input := range r.InputArg {
		var types []graph.Type
		if input.TypeListAttr != "" {
			for _, item := range inputs[i].([]any) {
				types = append(types, b.Node(item, tensor.Invalid).Type())
			}
		} else if dataset, ok := inputs[i].(*graph.Node); ok && input.Name == "input_dataset" {
			types = elementTypes(dataset.Op())
		}
		if input.Name == "initial_state" {
			leading = types
		} else {
			rest = append(rest, types...)
		}
	}
	return append(leading, rest...)
}

func elementTypes(dataset *graph.Op) (types []graph.Type) {
	dtypes := slices.Concat(dataset.DTypesAttr("output_types"), dataset.DTypesAttr("Toutput_types"))
	shapes, _ := dataset.Attr("output_shapes").([]tensor.Shape)
	for i := range min(len(dtypes), len(shapes)) {
		types = append(types, graph.Type{DType: dtypes[i], Shape: shapes[i]})
	}
	return types
}

// graphFunction calls one of the user's functions on parameters, and makes a function of the ops that it adds.
func (a opCall) graphFunction(function lib.Value, types []graph.Type) *graph.Func {
	f := &graph.Func{Name: "function", Since: graph.Now()}
	for _, typ := range types {
		f.Params = append(f.Params, a.b.Param(typ))
	}
	t := train.Tracer{C: a.Call, B: a.b}
	var results []*graph.Node
	f.Effects = a.b.InBlock(func() {
		results = t.Nodes(t.Leaves(t.Invoke(function, interp.ListOf(f.Params).Items...)), nil)
	})
	for _, n := range results {
		if n.Index() < 0 {
			f.Effects = append(f.Effects, n)
		} else {
			f.Results = append(f.Results, n)
		}
	}
	for _, op := range f.Ops() {
		n := op.Node()
		if v := n.Variable(); v != nil {
			n = v.Value
		}
		if n.IsPlaceholder() || n.Variable() != nil {
			a.b.Check(interp.Errorf("%s: the function uses %s, which is not among its arguments", a.Name, n.Name()).
				Hint("pass it in the op's list of inputs; cond, while_loop and jit do that for you"))
		}
	}
	return f
}
