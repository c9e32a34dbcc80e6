package train

import (
	"errors"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/flow"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

var flowBuiltins = lib.Group("training", []lib.Builtin{{
	Name: "cond", Effect: lib.Pure, Params: "pred, true_fn, false_fn", Fn: cond,
	Doc:     "The result of one of two functions, as pred turns out in each run. Only that branch's ops run.",
	Example: "x = placeholder float[]\nrun(cond(x > 0, lambda: sqrt(x), lambda: 0), {x: 9})",
}, {
	Name: "while_loop", Effect: lib.Pure, Params: "cond, body, loop_vars, *, maximum_iterations=None", Fn: whileLoop,
	Doc:     "The values that loop_vars reach, inside the graph, by applying body for as long as cond is true.",
	Example: "n = placeholder int[]\nrun(while_loop(lambda i, p: i < n, lambda i, p: [i + 1, p * 2], [0, 1]), {n: 10})",
}, {
	Name: "jit", Effect: lib.Pure, Params: "f", Fn: jit,
	Doc:     "A function like f, whose ops XLA compiles together.",
	Example: "x = placeholder float[2]\nswish = jit(lambda x: x * sigmoid(x))\nrun(swish(x), {x: [0, 1]})",
}})

func cond(c lib.Call) (lib.Value, error) {
	for _, arg := range []int{1, 2} {
		if !c.Accepts(c.Args[arg], 0) {
			return nil, c.ArgError(arg, "a function of no arguments").Hint("write cond(pred, lambda: a, lambda: b)")
		}
	}
	if !lib.HoldsNode(c.Args[0]) {
		var pred bool
		if err := c.Unpack(&pred); err != nil {
			return nil, err
		}
		if pred {
			return callBranch(c, c.Args[1])
		}
		return callBranch(c, c.Args[2])
	}
	var result lib.Value
	err := c.Build(func(b *graph.Builder) {
		t := Tracer{c, b}
		var first lib.Value
		outputs := flow.Cond(b, b.Node(c.Args[0], tensor.Bool),
			func() []any {
				first = t.Invoke(c.Args[1])
				return t.operands(t.Leaves(first))
			},
			func() []any { return t.operands(t.leavesLike(first, "true_fn", t.Invoke(c.Args[2]), "false_fn")) })
		result = t.withLeaves(first, outputs)
	})
	return result, explainFlow(c, err)
}

// callBranch calls the one function of a cond whose pred is known. Running its result runs the writes that it made.
func callBranch(c lib.Call, function lib.Value) (result lib.Value, err error) {
	err = c.Build(func(b *graph.Builder) {
		t := Tracer{c, b}
		if b.HasBlock() {
			result = t.Invoke(function)
			return
		}
		var leaves []lib.Value
		writes := b.InBlock(func() {
			result = t.Invoke(function)
			leaves = t.Leaves(result)
			for i, leaf := range leaves {
				if n, isNode := leaf.(*graph.Node); isNode {
					leaves[i] = b.Current(n)
				}
			}
		})
		if len(writes) == 0 {
			return
		}
		nodes := t.Nodes(t.operands(leaves), nil)
		for i, n := range nodes {
			if n.Index() < 0 {
				nodes[i] = b.After(writes...).Group(n)
			} else {
				nodes[i] = b.After(writes...).Op("Identity", n, graph.Attrs{graph.Assignment: true})
			}
		}
		result = t.withLeaves(result, nodes)
	})
	return result, err
}

// explainFlow shows what to write in place of a branch or loop that would not do what it seems to.
func explainFlow(c lib.Call, err error) error {
	if outside, ok := errors.AsType[*flow.OutsideWriteError](err); ok {
		return interp.Errorf("%s: %v", c.Name, outside).
			Hint("make it inside, as in cond(p, lambda: sgd(loss, 0.1), lambda: None)")
	}
	if stale, ok := errors.AsType[*flow.StaleReadError](err); ok {
		return interp.Errorf("%s: %v", c.Name, stale).
			Hint("it was made at %v; compute it inside the function, so that each pass sees the last",
				lib.Origin(stale.Node.Op())).
			Hint("to use the value from before the loop, pass it in as one of the loop's own")
	}
	return err
}

func whileLoop(c lib.Call) (lib.Value, error) {
	loopVars, limit := c.Args[2], c.Args[3]
	items, ok := interp.Items(loopVars)
	if !ok || len(items) == 0 {
		return nil, c.ArgError(2, "a list of starting values").Hint("write [x] for one, and [{...}] for a dict")
	}
	for _, arg := range []int{0, 1} {
		if !c.Accepts(c.Args[arg], len(items)) {
			const problem = "while_loop: %s must be a function of %s, one for each item of loop_vars"
			return nil, interp.Errorf(problem, c.Param(arg), render.Count(len(items), "argument"))
		}
	}
	return traced(c, func(t Tracer) lib.Value {
		start := t.Nodes(t.Leaves(loopVars), nil)
		invoke := func(function lib.Value, values []*graph.Node) lib.Value {
			args, _ := interp.Items(t.withLeaves(loopVars, values))
			return t.Invoke(function, args...)
		}
		keepGoing := func(values []*graph.Node) *graph.Node {
			return t.Nodes([]lib.Value{invoke(c.Args[0], values)}, nil)[0]
		}
		step := func(values []*graph.Node) []*graph.Node {
			next := invoke(c.Args[1], values)
			if list, isList := interp.Items(next); len(items) == 1 && (!isList || len(list) != 1) {
				next = interp.Tuple{next}
			}
			return t.Nodes(t.leavesLike(loopVars, "loop_vars", next, "the result of body"), values)
		}
		var outputs []*graph.Node
		if limit == nil {
			outputs = flow.While(t.B, start, keepGoing, step)
		} else {
			outputs = flow.WhileAtMost(t.B, t.B.Node(limit, tensor.Int32), start, keepGoing, step)
		}
		return t.withLeaves(loopVars, outputs)
	})
}

func jit(c lib.Call) (lib.Value, error) {
	return decorate(c, "A function whose ops XLA compiles together.", callCompiled)
}

// decorate gives a function, named as the call's argument is, that hands its own arguments to call.
func decorate(c lib.Call, doc string, call func(c lib.Call, f lib.Value) (lib.Value, error)) (lib.Value, error) {
	f, name := c.Args[0], c.Name
	if function, isDefined := f.(*interp.Function); isDefined {
		name = function.Name
	} else if _, isCallable := interp.As[interp.Callable](f); !isCallable {
		return nil, c.ArgError(0, "a function").Hint("write %s(lambda x: ...)(x)", c.Name)
	}
	wrapper := lib.Builtin{
		Name: name, Effect: lib.Pure, Params: "*args, **kwargs", Doc: doc,
		Fn: func(c lib.Call) (lib.Value, error) { return call(c, f) },
	}.Function()
	wrapper.Wrapped = f
	return wrapper, nil
}

func callCompiled(c lib.Call, f lib.Value) (lib.Value, error) {
	return traced(c, func(t Tracer) (result lib.Value) {
		// Tensors become nodes, or the ops on them would be computed one by one.
		args := t.withNodesForTensors(interp.Tuple(c.Args)).(interp.Tuple)
		outputs := flow.Compile(t.B, func() []*graph.Node {
			result = t.invokeWith(f, args[0].(interp.Tuple), args[1].(*interp.Dict))
			return t.nodesIn(result)
		})
		return t.replace(result, lib.IsNode, outputs)
	})
}

// traced builds ops from the user's functions. Like any others, they are computed at once if they take no node of the user's.
func traced(c lib.Call, build func(Tracer) lib.Value) (result lib.Value, err error) {
	var nodes []*graph.Node
	start := graph.Now()
	err = c.Build(func(b *graph.Builder) {
		t := Tracer{c, b}
		result = build(t)
		nodes = t.nodesIn(result)
	})
	if err != nil {
		return nil, explainFlow(c, err)
	}
	takesNodes := len(graph.Captures(start, nodes...)) > 0
	if len(nodes) == 0 || takesNodes || slices.ContainsFunc(graph.Needed(nodes, nil), (*graph.Op).Stateful) {
		return result, nil
	}
	s, err := c.Session()
	if err != nil {
		return nil, err
	}
	values, err := s.Compute(c.Ctx, nodes...)
	if err != nil {
		return nil, err
	}
	return c.Map(result, func(leaf lib.Value) (lib.Value, error) {
		if n, ok := leaf.(*graph.Node); ok && n.Index() >= 0 {
			leaf = values[slices.Index(nodes, n)]
		}
		return leaf, nil
	})
}
