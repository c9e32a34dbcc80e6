package ops

import (
	"context"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/compare"
)

// Tensors, nodes and dtypes are values of the language as they are. These types give them their behaviour.
type (
	tensorValue struct{ t *tensor.Tensor }
	nodeValue   struct{ n *graph.Node }
	dtypeValue  struct{ dtype tensor.DType }
)

// AdaptValues makes tensors, nodes and dtypes values of the language. It is called once.
func AdaptValues() {
	interp.Adapt(func(t *tensor.Tensor) interp.Object { return tensorValue{t} })
	interp.Adapt(func(n *graph.Node) interp.Object { return nodeValue{n} })
	interp.Adapt(func(dtype tensor.DType) interp.Object { return dtypeValue{dtype} })
}

func (dtypeValue) TypeName() string   { return "dtype" }
func (v dtypeValue) String() string   { return v.dtype.String() }
func (v dtypeValue) Describe() string { return "the dtype " + v.dtype.String() }

// Equal lets x.dtype == "float32" hold, as it does in TensorFlow.
func (v dtypeValue) Equal(other lib.Value) bool { return interp.Same(other, v.String()) }

// Builtin makes int(x), float(x) and bool(x) the conversions that they are in Python.
func (v dtypeValue) Builtin() *interp.Builtin {
	switch v.dtype {
	case tensor.Int32:
		return interp.ToInt
	case tensor.Float32, tensor.Float64:
		return interp.ToFloat
	case tensor.Bool:
		return interp.ToBool
	}
	return lib.Builtin{Name: v.String(), Params: "x", Doc: "A dtype.", Fn: func(lib.Call) (lib.Value, error) {
		return nil, interp.Errorf("%v is a dtype, not a function", v).
			Hint("write cast(x, %[1]v) or tensor(x, %[1]v)", v)
	}}.Function()
}

func (v dtypeValue) Index(*interp.Call, lib.Value) (lib.Value, error) {
	return nil, interp.Errorf("a dtype takes a shape in brackets only after the word placeholder").
		Hint("write placeholder %[1]v[?, 3] or placeholder(%[1]v, [None, 3])", v)
}

func (tensorValue) TypeName() string   { return "tensor" }
func (v tensorValue) Describe() string { return v.t.Type() }
func (v tensorValue) Repr() string     { return render.Line(v.t) }

// hostElement gives an element as a host value. A string that is not UTF-8 becomes bytes.
func hostElement(t *tensor.Tensor, i int) (lib.Value, error) {
	if t.DType().IsOpaque() {
		return nil, interp.Errorf("a %v has no value outside TensorFlow", t.DType())
	}
	switch element := t.At(i).(type) {
	case int64:
		return int(element), nil
	case uint64:
		if element > math.MaxInt {
			return nil, interp.Errorf("integer overflow: %d does not fit in an int of 64 bits", element)
		}
		return int(element), nil
	case string:
		if !utf8.ValidString(element) {
			return interp.Bytes(element), nil
		}
		return element, nil
	default:
		return element, nil
	}
}

func (v tensorValue) Scalar() (lib.Value, error) {
	if v.t.Len() == 1 {
		return hostElement(v.t, 0)
	}
	err := interp.Errorf("a tensor %s has %d elements, where one value is needed", v.t.Type(), v.t.Len())
	if v.t.DType() == tensor.Bool {
		return nil, err.Hint("reduce_all(t) and reduce_any(t) give one")
	}
	return nil, err.Hint("index it, reduce it, or take its .tolist(); cast(t, dtype) converts a whole tensor")
}

func (v tensorValue) Len() (int, error) {
	if v.t.Rank() == 0 {
		return 0, interp.Errorf("a scalar tensor has no length and no items").Hint("int(t) or float(t) gives its value")
	}
	return v.t.Shape()[0], nil
}

func (v tensorValue) Each(_ *interp.Call, yield func(lib.Value) error) error {
	rows, err := v.Len()
	for i := 0; i < rows && err == nil; i++ {
		err = yield(v.t.Row(i))
	}
	return err
}

// Equal lets run([y], ...) == [5] hold. A literal takes the tensor's dtype, and nothing is broadcast.
func (v tensorValue) Equal(other lib.Value) bool {
	t, isTensor := other.(*tensor.Tensor)
	if !isTensor {
		var err error
		t, err = tensor.From(other, v.t.DType())
		if err != nil {
			return false
		}
	}
	result, err := compare.Tensors(context.Background(), v.t, t, compare.Tolerance{})
	return err == nil && result.Same()
}

// Assert holds an asserted bool tensor to being non-empty and true everywhere.
func (v tensorValue) Assert() (passed bool, why string, err error) {
	switch {
	case v.t.Len() == 0:
		return false, "the tensor " + v.t.Type() + " is empty, so it shows nothing to be true", nil
	case v.t.DType() != tensor.Bool || v.t.Len() == 1:
		passed, err = interp.Truth(v.t)
		return passed, "", err
	}
	tensor.Read(v.t, func(values []bool) {
		if first := slices.Index(values, false); first >= 0 {
			count := 0
			for _, holds := range values {
				if !holds {
					count++
				}
			}
			why = fmt.Sprintf("it is false for %d of %d elements, first at %v",
				count, len(values), tensor.Shape(v.t.Shape().Index(first)))
		}
	})
	return why == "", why, nil
}

func (nodeValue) TypeName() string { return "node" }

func (v nodeValue) Describe() string {
	if v.n.Index() < 0 {
		return "(a target, with no value)"
	}
	return v.n.Type().String()
}

func (v nodeValue) Repr() string   { return lib.NodeRepr(v.n) }
func (v nodeValue) String() string { return lib.NodeText(v.n) }

// variable gives the variable whose value the node is, or nil.
func (v nodeValue) variable() *graph.Variable {
	if variable := v.n.Variable(); variable != nil && variable.Value == v.n {
		return variable
	}
	return nil
}

func (v nodeValue) Scalar() (lib.Value, error) {
	what, written := "this", "..."
	if v.n.Named() {
		what, written = v.n.Name(), v.n.Name()
	}
	err := interp.Errorf("%s is a node, which has no value until it is run", what).
		Hint("run(%s) gives its value", written)
	if v.n.DType() == tensor.Bool {
		err.Hint("to choose inside the graph, use where or cond")
	}
	return nil, lib.BlameDraws(err, v.n)
}

func (v nodeValue) Len() (int, error) {
	if shape := v.n.Shape(); len(shape) > 0 && shape[0] != tensor.Unknown {
		return shape[0], nil
	}
	return 0, interp.Errorf("the node %v has no first axis of known size", v.n).
		Hint("shape(x)[0] is that size as a node; or run the node and use the result")
}

func (v nodeValue) Each(c *interp.Call, yield func(lib.Value) error) error {
	rows, err := v.Len()
	for i := 0; i < rows && err == nil; i++ {
		var row *graph.Node
		err = (lib.Call{Call: c}).Build(func(b *graph.Builder) { row = b.Op("GatherV2", v.n, i, 0) })
		if err == nil {
			err = yield(row)
		}
	}
	return err
}

// String is what print and str give.
func (v tensorValue) String() string { return render.Values(v.t) }
