package ops

import (
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// intermediate is a large part of an expression on tensors, such as the a + a of (a + a) * a, that has been built
// and not computed. The whole is then one run, in which TensorFlow writes each result over the one before.
//
// Only the next operator ever sees it. It is of floats, so computing it later cannot move an error.
type intermediate struct {
	n           *graph.Node
	temporaries []lib.Value // that it is built on
}

// Below this many elements, a program for the whole expression takes longer to make than it saves.
const minIntermediate = 1 << 16

func (intermediate) TypeName() string { return "tensor" }

func (intermediate) Binary(c *interp.Call, op syntax.Kind, x, y lib.Value) (lib.Value, error) {
	return binaryOperator(lib.Call{Call: c}, op, x, y)
}

func (intermediate) Unary(c *interp.Call, op syntax.Kind, _ lib.Value) (lib.Value, error) {
	call := lib.Call{Call: c}
	if err := computeIntermediates(call); err != nil {
		return nil, err
	}
	return unaryOperator(call, op, c.Args[0])
}

// buildOnLarge builds an operator on large tensors and numbers without computing it. It gives nil for any other
// operands, and on a failure, which is left for the operator on their values to word.
func buildOnLarge(c lib.Call, op syntax.Kind, x, y lib.Value) (result *graph.Node) {
	operands := []lib.Value{x, y}
	if binaryOperators[op.String()] == nil || !slices.ContainsFunc(operands, isLarge) {
		return nil
	}
	for i, operand := range operands {
		switch v := operand.(type) {
		case intermediate:
			operands[i] = v.n
		case *tensor.Tensor, int, float64:
		default:
			return nil
		}
	}
	_ = c.Build(func(b *graph.Builder) { result = operate(b, op, operands[0], operands[1]) })
	return result
}

// computeUnlessIntermediate gives the result of an operator that [buildOnLarge] has built.
func computeUnlessIntermediate(c lib.Call, n *graph.Node) (lib.Value, error) {
	temporaries := c.Temporaries()
	for _, arg := range c.Args {
		if v, isIntermediate := arg.(intermediate); isIntermediate {
			temporaries = append(temporaries, v.temporaries...)
		}
	}
	if c.IsIntermediate() && n.DType().IsFloat() {
		return intermediate{n, temporaries}, nil
	}
	result, err := c.Compute(n)
	if err == nil {
		handOver(c, result, temporaries)
	}
	return result, err
}

func isLarge(v lib.Value) bool {
	if t, isTensor := v.(*tensor.Tensor); isTensor {
		return t.Len() >= minIntermediate
	}
	_, isIntermediate := v.(intermediate)
	return isIntermediate
}

// computeIntermediates puts tensors in their places among the call's arguments.
func computeIntermediates(c lib.Call) (err error) {
	for i, arg := range c.Args {
		if v, isIntermediate := arg.(intermediate); isIntermediate && err == nil {
			c.Args[i], err = c.Compute(v.n)
		}
	}
	return err
}
