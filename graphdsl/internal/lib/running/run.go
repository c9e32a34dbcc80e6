package running

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/inside"
	"github.com/tfrepl/tfrepl/tensor"
)

var runBuiltins = lib.Group("running", []lib.Builtin{
	{
		Name: "run", Effect: lib.RunsGraph, Params: "fetches, feed_dict=None, targets=None, timeout=None", Fn: run,
		Doc: "Computes nodes and gives their values in the same structure of lists, tuples and dicts.\n" +
			"Any node can be fetched or fed, also by name. targets are run and not fetched. timeout is in seconds.\n" +
			"A node inside a loop or branch gives a list, with a value for each time that it ran.",
		Example: "x = placeholder int\nrun({\"twice\": x * 2}, {x: 3})",
	},
	{
		Name: "make_callable", Effect: lib.Pure, Params: "fetches, feeds=(), targets=None", Fn: makeCallable,
		Doc:     "A function that runs fetches with its arguments as the feeds. Its .release() frees it.",
		Example: "x = placeholder int\nf = make_callable(x + 2, [x])\nf(3)",
	},
	{
		Name:   "configure",
		Effect: lib.SideEffects,
		Params: "threads=None, jit=None, target=None, config=None",
		Fn:     configure,
		Doc: "Changes the session's options, and keeps the graph and its variables.\n" +
			`threads=0 is one per core, target is "grpc://host:port" or "", and config is a ConfigProto as text.`,
		Example: "configure(threads=1)",
	},
	{
		Name:    "reset",
		Effect:  lib.SideEffects,
		Fn:      func(c lib.Call) (lib.Value, error) { return nil, c.State().Reset() },
		Doc:     "Forgets every name, node and variable. The session's options stay.",
		Example: "x = const 1\nreset()\nhas_node(\"x\")",
	},
})

func run(c lib.Call) (lib.Value, error) {
	feeds, err := c.Feeds(c.Args[1])
	if err != nil {
		return nil, err
	}
	options, err := targets(c, 2)
	if err != nil {
		return nil, err
	}
	return c.Fetch(c.Args[0], func(nodes []*graph.Node) ([]*tensor.Tensor, error) {
		if c.Omitted(3) {
			return c.RunNodes(nodes, feeds, options...)
		}
		return runWithTimeout(c, nodes, feeds, options)
	})
}

func targets(c lib.Call, arg int) ([]session.RunOption, error) {
	if c.Omitted(arg) {
		return nil, nil
	}
	targets, err := c.Fetches(c.Args[arg])
	return []session.RunOption{session.Targets(targets...)}, err
}

func runWithTimeout(
	c lib.Call,
	nodes []*graph.Node,
	feeds session.Feeds,
	options []session.RunOption,
) ([]*tensor.Tensor, error) {
	const longest = 1e9 // seconds that a Duration still holds
	seconds, _ := interp.AsFloat(c.Arg("timeout"))
	if !(seconds > 0) {
		return nil, c.ArgError(3, "a number of seconds above zero")
	}
	outer := c.Ctx
	limited, cancel := context.WithTimeout(outer, time.Duration(min(seconds, longest)*float64(time.Second)))
	c.Ctx = limited
	defer func() {
		cancel()
		c.Ctx = outer
	}()
	results, err := c.RunNodes(nodes, feeds, options...)
	if errors.Is(err, context.DeadlineExceeded) && outer.Err() == nil {
		timedOut := interp.Errorf("the run timed out after %v s", seconds).
			Hint("variables keep the values that they had reached")
		if errors.Is(err, session.ErrStillRunning) {
			timedOut.Hint("%v", session.ErrStillRunning)
		}
		return nil, timedOut
	}
	return results, err
}

// callable is what make_callable gives.
type callable struct {
	function *interp.Builtin
	prepared *session.Callable
	fetches  lib.Value
	plan     inside.Plan
	sources  []int // for each node that is fed, the argument that feeds it
}

func makeCallable(c lib.Call) (lib.Value, error) {
	s, err := c.Session()
	if err != nil {
		return nil, err
	}
	// A copy, since the user's lists may change.
	fetches, copyErr := c.Map(c.Args[0], func(leaf lib.Value) (lib.Value, error) { return leaf, nil })
	nodes, fetchErr := c.Fetches(fetches)
	options, targetErr := targets(c, 2)
	feeds, feedErr := callableFeeds(c)
	if err := cmp.Or(copyErr, fetchErr, targetErr, feedErr); err != nil {
		return nil, err
	}
	plan, err := inside.NewPlan(s, nodes)
	if err != nil {
		return nil, err
	}
	f := &callable{fetches: fetches, plan: plan}
	f.function = lib.Builtin{
		Name:   "callable",
		Effect: lib.RunsGraph,
		Params: paramsFor(feeds),
		Doc:    "Runs its fetches with these feeds.",
		Fn:     f.call,
	}.Function()
	for i := range feeds {
		f.sources = append(f.sources, i)
	}
	for old, current := range c.State().Names.Served {
		if i := slices.Index(feeds, current); i >= 0 && !slices.Contains(feeds, old) {
			feeds, f.sources = append(feeds, old), append(f.sources, i)
		}
	}
	f.prepared, err = s.MakeCallable(plan.Fetches, feeds, options...)
	return f, err
}

func callableFeeds(c lib.Call) ([]*graph.Node, error) {
	keys, ok := interp.Items(c.Args[1])
	if _, isDict := c.Args[1].(*interp.Dict); isDict {
		return nil, c.ArgError(1, "a list of nodes").Hint("their values are given to each call")
	}
	if !ok {
		keys = []lib.Value{c.Args[1]}
	}
	feeds := make([]*graph.Node, len(keys))
	for i, key := range keys {
		var err error
		feeds[i], err = c.FeedKey(key)
		if err != nil {
			return nil, err
		}
	}
	return feeds, nil
}

// paramsFor names a parameter after each node, or by its position where the node's name will not do.
func paramsFor(nodes []*graph.Node) string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = fmt.Sprintf("_%d", i+1)
		isUsable := n.Named() && syntax.IsName(n.Name()) && n.Name()[0] != '_'
		if isUsable && !slices.Contains(names[:i], n.Name()) {
			names[i] = n.Name()
		}
	}
	return strings.Join(names, ", ")
}

func (f *callable) call(c lib.Call) (_ lib.Value, err error) {
	if _, err := c.Session(); err != nil {
		return nil, err
	}
	feeds := make([]any, len(f.sources))
	for i, source := range f.sources {
		feeds[i], err = c.Literal(c.Args[source])
		if err != nil {
			return nil, err
		}
	}
	results, err := f.prepared.Run(c.Ctx, feeds...)
	if err != nil {
		return nil, err
	}
	return c.Fetched(f.fetches, f.plan, results)
}

// Nodes implements [lib.NodeHolder].
func (f *callable) Nodes() []*graph.Node { return lib.NodesIn(f.fetches) }

func (*callable) TypeName() string           { return "callable" }
func (f *callable) String() string           { return "<callable (" + f.function.Params + ")>" }
func (f *callable) Builtin() *interp.Builtin { return f.function }
func (*callable) AttrNames() []string        { return []string{"release"} }

func (f *callable) Attr(name string) (lib.Value, error) {
	if name != "release" {
		return nil, interp.ErrNoAttr
	}
	return lib.Builtin{
		Name: name,
		Doc:  "Frees the callable's nodes and what was compiled for them.",
		Fn: func(lib.Call) (lib.Value, error) {
			f.prepared.Release()
			f.fetches, f.plan = nil, inside.Plan{}
			return nil, nil
		},
	}.Function(), nil
}

func configure(c lib.Call) (lib.Value, error) {
	options := c.State().SessionOptions
	if err := c.Unpack(&options.Threads, &options.JIT, &options.Target, &options.Config); err != nil {
		return nil, err
	}
	return nil, c.ConfigureSession(options)
}
