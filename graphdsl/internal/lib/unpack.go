package lib

import (
	"cmp"
	"errors"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// AddUnpackers lets [interp.Call.Unpack] fill dtypes, shapes, tensors and nodes. It is called once.
func AddUnpackers() {
	interp.Unpacks(unpackDType)
	interp.Unpacks(unpackShape)
	interp.Unpacks(unpackTensor)
	interp.Unpacks(unpackNode)
}

func unpackDType(c *interp.Call, i int) (tensor.DType, error) {
	if dtype, ok := (Call{c}).DTypeOf(c.Args[i]); ok {
		return dtype, nil
	}
	return tensor.Invalid, c.ArgError(i, "a dtype, such as float32 or int")
}

// DTypeOf reads a dtype, its name, or str.
func (c Call) DTypeOf(v Value) (dtype tensor.DType, ok bool) {
	switch v := v.(type) {
	case *interp.Builtin:
		return tensor.String, v == interp.ToStr
	case string:
		dtype, ok = tensor.ParseDType(v)
		if !ok {
			dtype, ok = c.State().Builtin(v).(tensor.DType)
		}
		return dtype, ok
	}
	dtype, ok = v.(tensor.DType)
	return dtype, ok
}

func unpackShape(c *interp.Call, i int) (tensor.Shape, error) {
	if c.Args[i] == nil {
		return nil, nil
	}
	const want = "a list of sizes, such as [None, 3]"
	var sizes []Value
	if size, ok := c.Args[i].(int); ok {
		sizes = []Value{size}
	} else {
		length, err := interp.Len(c.Args[i])
		if err != nil || length > tensor.MaxRank || c.UnpackArg(i, &sizes) != nil {
			return nil, c.ArgError(i, want)
		}
	}
	shape := make(tensor.Shape, len(sizes))
	for axis, size := range sizes {
		n, ok := interp.AsInt(size)
		if size == nil {
			n = tensor.Unknown
		} else if !ok || n < tensor.Unknown {
			return nil, interp.Errorf("%s: %s must be %s, but it holds %s",
				c.Name, c.Param(i), want, interp.Describe(size))
		}
		shape[axis] = n
	}
	return shape, nil
}

func unpackTensor(c *interp.Call, i int) (*tensor.Tensor, error) {
	return Call{c}.TensorArg(i, tensor.Invalid)
}

// TensorArg converts an argument as tensor.From does, and says so if it has yet to be run.
func (c Call) TensorArg(i int, dtype tensor.DType) (*tensor.Tensor, error) {
	v, err := c.Literal(c.Args[i])
	if err != nil {
		return nil, err
	}
	t, err := tensor.From(v, dtype)
	if _, wrongKind := errors.AsType[*tensor.TypeError](err); wrongKind && HoldsNode(v) {
		return nil, c.ArgError(i, "a tensor").
			Hint("a node has no value until it is run: run(%s) gives one", cmp.Or(c.Text(i), "..."))
	}
	if err != nil {
		return nil, interp.Errorf("%s: %w", c.Name, err)
	}
	return t, nil
}

// Literal gives a range as the list that tensor.From can read, and any other value as it is.
func (c Call) Literal(v Value) (Value, error) {
	if _, isRange := v.(interp.Range); isRange {
		items, err := c.Collect(v)
		return interp.Tuple(items), err
	}
	return v, nil
}

func unpackNode(c *interp.Call, i int) (*graph.Node, error) {
	switch v := c.Args[i].(type) {
	case *graph.Node:
		return v, nil
	case string:
		return Call{c}.nodeNamed(v)
	}
	return nil, c.ArgError(i, "a node")
}
