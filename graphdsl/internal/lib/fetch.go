package lib

import (
	"slices"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/inside"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// Session opens the session if need be, and marks this call as the one to blame if TensorFlow aborts.
func (c Call) Session() (*session.Session, error) {
	st := c.State()
	s, err := st.OpenSession()
	if pos := c.Pos(); err == nil && pos != st.activity && pos.File != nil {
		st.activity = pos
		capi.SetActivity(pos.String() + ": " + pos.Excerpt())
	}
	return s, err
}

// Build adds ops on the current device, with this call as their origin.
func (c Call) Build(build func(*graph.Builder)) error {
	s, err := c.Session()
	if err != nil {
		return err
	}
	tracker := c.State().Edits
	tracker.BeginBuild()
	defer tracker.EndBuild()
	scope := graph.Scope{Device: c.Device, Origin: c.Site()}
	if outer := c.State().Tracing; outer != nil && outer.HasBlock() {
		return outer.Nested(scope, build)
	}
	return s.Build(scope, build)
}

// Apply builds a node, or lists, tuples and dicts of them. Unless an argument of the call
// holds a node, they are computed at once and tensors take their places.
func (c Call) Apply(build func(*graph.Builder) Value) (result Value, err error) {
	err = c.Build(func(b *graph.Builder) { result = build(b) })
	if err != nil || slices.ContainsFunc(c.Args, HoldsNode) {
		return result, err
	}
	return c.Compute(result)
}

// Compute gives the values of nodes that were built for this one use.
func (c Call) Compute(fetches Value) (Value, error) {
	s, err := c.Session()
	if err != nil {
		return nil, err
	}
	return c.Fetch(fetches, func(nodes []*graph.Node) ([]*tensor.Tensor, error) { return s.Compute(c.Ctx, nodes...) })
}

// Fetch has run compute the nodes within fetches, and gives their values in the same structure.
func (c Call) Fetch(fetches Value, run func([]*graph.Node) ([]*tensor.Tensor, error)) (Value, error) {
	nodes, err := c.Fetches(fetches)
	if err != nil {
		return nil, err
	}
	s, err := c.Session()
	if err != nil {
		return nil, err
	}
	plan, err := inside.NewPlan(s, nodes)
	if err != nil {
		return nil, err
	}
	results, err := run(plan.Fetches)
	if err != nil {
		return nil, err
	}
	return c.Fetched(fetches, plan, results)
}

const maxFetches = 1_000_000

// Fetches lists the nodes, given as such or by name, within lists, tuples and dicts.
// Tensors and None may stand among them, and are passed over.
func (c Call) Fetches(fetches Value) (nodes []*graph.Node, err error) {
	if n, ok := fetches.(*graph.Node); ok {
		return []*graph.Node{n}, nil
	}
	_, err = c.Map(fetches, func(leaf Value) (_ Value, err error) {
		switch v := leaf.(type) {
		case *graph.Node:
			nodes = append(nodes, v)
		case string:
			var n *graph.Node
			n, err = c.nodeNamed(v)
			nodes = append(nodes, n)
		case *tensor.Tensor:
			err = c.State().Names.checkNotOverwritten(v)
		case nil:
		default:
			err = notFetchable(v)
		}
		if len(nodes) > maxFetches {
			err = interp.Errorf("a run can fetch at most %d nodes", maxFetches)
		}
		return nil, err
	})
	return nodes, err
}

func notFetchable(v Value) error {
	err := interp.Errorf("cannot fetch %s", interp.Describe(v))
	if _, lacks := interp.Attr(v, "outputs"); lacks == nil {
		return err.Hint("fetch its .outputs, or call it")
	}
	if interp.TypeName(v) == "function" {
		return err.Hint("call it, and fetch what it returns")
	}
	return err.Hint("a fetch is a node, the name of one, or a list, tuple or dict of them")
}

// Fetched puts the results of a plan in the places of the nodes that [Call.Fetches] found.
// A node inside a loop or branch gets a list.
func (c Call) Fetched(fetches Value, plan inside.Plan, results []*tensor.Tensor) (Value, error) {
	fetch := -1
	names := &c.State().Names
	names.lastFetched = names.lastFetched[:0]
	return c.Map(fetches, func(leaf Value) (Value, error) {
		switch n := leaf.(type) {
		case nil, *tensor.Tensor:
			return leaf, nil
		case *graph.Node:
			names.lastFetched = append(names.lastFetched, n.Op().ID())
		}
		var values []*tensor.Tensor
		fetch++
		values, results = plan.Next(fetch, results)
		switch {
		case plan.Inside(fetch):
			return interp.ListOf(values), nil
		case values[0] == nil:
			return nil, nil
		}
		return values[0], nil
	})
}

// Feeds reads a feed_dict, which may be None. The feed of a placeholder also serves those that it has replaced.
func (c Call) Feeds(feedDict Value) (session.Feeds, error) {
	if feedDict == nil {
		return session.Feeds{}, nil
	}
	d, ok := feedDict.(*interp.Dict)
	if !ok {
		return nil, interp.Errorf("feed_dict must be a dict, but its type is %s", interp.TypeName(feedDict)).
			Hint("write run([a, b], {x: value}): several fetches go in one list, and feeds in braces")
	}
	feeds := make(session.Feeds, d.Len())
	for key, v := range d.All() {
		n, err := c.FeedKey(key)
		if err != nil {
			return nil, err
		}
		if _, twice := feeds[n]; twice {
			return nil, interp.Errorf("%s is fed twice", n.Name())
		}
		feeds[n], err = c.Literal(v)
		if err != nil {
			return nil, err
		}
	}
	c.State().Names.serveReplaced(feeds)
	return feeds, model.FitExamples(feeds)
}

// FeedKey gives the node that a key of a feed_dict stands for.
func (c Call) FeedKey(key Value) (*graph.Node, error) {
	switch k := key.(type) {
	case *graph.Node:
		return k, c.State().Names.CheckInput(k)
	case string:
		n, err := c.nodeNamed(k)
		if err != nil {
			return nil, err
		}
		return n, c.State().Names.CheckInput(n)
	}
	return nil, interp.Errorf("cannot feed %s: only a node, or the name of one, can be fed", interp.Describe(key)).
		Hint("has the placeholder's name been given to something else?")
}

// RunNodes is the session's Run.
func (c Call) RunNodes(
	nodes []*graph.Node,
	feeds session.Feeds,
	options ...session.RunOption,
) ([]*tensor.Tensor, error) {
	s, err := c.Session()
	if err != nil {
		return nil, err
	}
	return s.Run(c.Ctx, nodes, feeds, options...)
}
