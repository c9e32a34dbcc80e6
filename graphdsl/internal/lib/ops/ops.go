package ops

import (
	"cmp"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// opCall is a call whose ops are being built. A wrong argument ends the build.
type opCall struct {
	lib.Call
	b *graph.Builder
}

// op makes the function of a builtin that builds ops and has a parameter called name.
// They are computed at once unless an argument holds a node.
func op[Result any](build func(a opCall) Result) func(lib.Call) (lib.Value, error) {
	return func(c lib.Call) (lib.Value, error) {
		return c.WithName(apply(c, build))
	}
}

// apply builds ops, and computes them unless an argument holds a node.
func apply[Result any](c lib.Call, build func(a opCall) Result) (lib.Value, error) {
	result, err := c.Apply(func(b *graph.Builder) lib.Value { return buildWith(opCall{c, b}, build) })
	if err == nil {
		handOver(c, result, c.Temporaries())
	}
	return result, err
}

// handOver ends a call that has computed its result, and keeps nothing else. Its temporaries, such as the t * t of
// reduce_sum(t * t), are freed at once, so that the next result reuses their memory while that is in the cache.
func handOver(c lib.Call, result lib.Value, temporaries []lib.Value) {
	computed, isTensor := result.(*tensor.Tensor)
	if !isTensor {
		return
	}
	for _, temporary := range temporaries {
		if t := temporary.(*tensor.Tensor); t.Owner() != computed.Owner() { // or the result is a view of it
			t.Discard()
		}
	}
	c.MarkFresh(computed)
}

// statefulOp is like [op], but the result is always a node.
func statefulOp[Result any](build func(a opCall) Result) func(lib.Call) (lib.Value, error) {
	return func(c lib.Call) (result lib.Value, err error) {
		err = c.Build(func(b *graph.Builder) { result = buildWith(opCall{c, b}, build) })
		return c.WithName(result, err)
	}
}

// unaryOp and binaryOp are [op] for a function of the first arguments alone.
func unaryOp(build func(*graph.Builder, any) *graph.Node) func(lib.Call) (lib.Value, error) {
	return op(func(a opCall) *graph.Node { return build(a.b, a.array(0)) })
}

func binaryOp(build func(*graph.Builder, any, any) *graph.Node) func(lib.Call) (lib.Value, error) {
	return op(func(a opCall) *graph.Node { return build(a.b, a.array(0), a.array(1)) })
}

// buildWith calls build. A failure that does not name its op, such as a ragged list, is made one of this call's.
func buildWith[Result any](a opCall, build func(opCall) Result) (result lib.Value) {
	err := a.b.Try(func() { result = a.result(build(a)) })
	switch err.(type) { //nolint:errorlint // only an error that nothing has worded is changed
	case nil, *graph.BuildError, *graph.RunError, *interp.Error:
	default:
		if !interp.Stops(err) {
			err = &graph.BuildError{OpType: a.Name, Err: err}
		}
	}
	a.b.Check(err)
	return result
}

// result gives what was built as a value. It is never an argument's own node, whose name is taken.
func (a opCall) result(built any) lib.Value {
	switch built := built.(type) {
	case []*graph.Node:
		return interp.ListOf(built)
	case *graph.Node:
		if slices.ContainsFunc(a.Args, func(arg lib.Value) bool {
			return interp.Walk(arg, func(v lib.Value) bool { return v == lib.Value(built) })
		}) {
			return a.b.Op("Identity", built)
		}
	}
	return built
}

// isOperand reports whether v is of a kind that can become a tensor.
func isOperand(v lib.Value) bool {
	switch v.(type) {
	case *graph.Node,
		*tensor.Tensor,
		bool,
		int,
		float64,
		complex128,
		string,
		interp.Bytes,
		model.Record,
		interp.Range,
		tensor.Sequence:
		return true
	}
	return false
}

// array gives an argument as an operand for package ops, or nil if it was left out.
func (a opCall) array(i int) any {
	if a.Omitted(i) {
		return nil
	}
	if !isOperand(a.Args[i]) {
		a.b.Check(a.ArgError(i, "a tensor, a node, a number or a list"))
	}
	v, err := a.Literal(a.Args[i])
	a.b.Check(err)
	return v
}

// nullable is array for a parameter that has no default and yet takes None.
func (a opCall) nullable(i int) any {
	if a.Args[i] == nil {
		return nil
	}
	return a.array(i)
}

const unknownSizeAdvice = "shape(x) gives sizes that are known only in a run, where x.shape gives None"

// shape is array for a list of sizes.
func (a opCall) shape(i int) any {
	sizes, _ := interp.Items(a.Args[i])
	if slices.ContainsFunc(sizes, func(size lib.Value) bool { return size == nil }) {
		a.b.Check(interp.Errorf("%s: %s holds None, which is no size", a.Name, a.Param(i)).Hint(unknownSizeAdvice))
	}
	return a.array(i)
}

// arrays gives an argument that is a list of operands.
func (a opCall) arrays(i int) []any {
	items := slices.Clone(arg[[]lib.Value](a, i))
	for k, item := range items {
		var err error
		items[k], err = a.Literal(item)
		a.b.Check(err)
	}
	return items
}

// arg gives an argument as [interp.Call.Unpack] would, or the zero value if it was left out.
func arg[T any](a opCall, i int) (v T) {
	if !a.Omitted(i) {
		a.b.Check(a.UnpackArg(i, &v))
	}
	return v
}

// optionalArg is nil for an argument that was left out.
func optionalArg[T any](a opCall, i int) *T {
	if a.Omitted(i) {
		return nil
	}
	return new(arg[T](a, i))
}

// intOr gives an int argument, or absent if it was left out.
func (a opCall) intOr(i, absent int) int { return *cmp.Or(optionalArg[int](a, i), &absent) }

func (a opCall) dtype(i int) tensor.DType { return arg[tensor.DType](a, i) }

func (a opCall) flag(i int) bool { return arg[bool](a, i) }

// choice gives the position among choices of a string argument.
func (a opCall) choice(i int, choices ...string) int {
	chosen := slices.Index(choices, arg[string](a, i))
	if chosen < 0 {
		a.b.Check(a.ArgError(i, "one of "+interp.Repr(interp.ListOf(choices))))
	}
	return chosen
}

func pair(first, second *graph.Node) interp.Tuple { return interp.Tuple{first, second} }
