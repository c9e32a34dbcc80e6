package graphdsl

import (
	"slices"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// session opens the session if need be, and marks this call as the one to blame if TensorFlow aborts.
func (c call) session() (*session.Session, error) {
	e := c.engine()
	s, err := e.openSession()
	if pos := c.Pos(); err == nil && pos != e.activity && pos.File != nil {
		e.activity = pos
		capi.SetActivity(pos.String() + ": " + pos.Excerpt())
	}
	return s, err
}

// build adds ops on the current device, with this call as their origin.
func (c call) build(build func(*session.Builder)) error {
	s, err := c.session()
	if err != nil {
		return err
	}
	return s.Build(session.Scope{Device: c.Device, Origin: c.Pos()}, build)
}

// apply builds a node, or lists, tuples and dicts of them. Unless an argument of the call
// holds a node, they are computed at once and tensors take their places.
func (c call) apply(build func(*session.Builder) value) (result value, err error) {
	err = c.build(func(b *session.Builder) { result = build(b) })
	if err != nil || slices.ContainsFunc(c.Args, holdsNode) {
		return result, err
	}
	return c.compute(result)
}

// compute gives the values of nodes that were built for this one use.
func (c call) compute(fetches value) (value, error) {
	s, err := c.session()
	if err != nil {
		return nil, err
	}
	return c.fetch(fetches, func(nodes []*session.Node) ([]*tensor.Tensor, error) { return s.Compute(c.Ctx, nodes...) })
}

func holdsNode(v value) bool { return interp.Walk(v, isNode) }

func isNode(v value) bool {
	_, ok := v.(*session.Node)
	return ok
}

// fetch has run compute the nodes within fetches, and gives their values in the same structure.
func (c call) fetch(fetches value, run func([]*session.Node) ([]*tensor.Tensor, error)) (value, error) {
	nodes, err := c.fetches(fetches)
	if err != nil {
		return nil, err
	}
	results, err := run(nodes)
	if err != nil {
		return nil, err
	}
	return c.fetched(fetches, results)
}

const mostFetches = 1_000_000

// fetches lists the nodes, given as such or by name, within lists, tuples and dicts.
// Tensors and None may stand among them, and are passed over.
func (c call) fetches(fetches value) (nodes []*session.Node, err error) {
	if n, ok := fetches.(*session.Node); ok {
		return []*session.Node{n}, nil
	}
	_, err = c.Map(fetches, func(leaf value) (_ value, err error) {
		switch v := leaf.(type) {
		case *session.Node:
			nodes = append(nodes, v)
		case string:
			var n *session.Node
			n, err = c.nodeNamed(v)
			nodes = append(nodes, n)
		case nil, *tensor.Tensor:
		default:
			err = notFetchable(v)
		}
		if len(nodes) > mostFetches {
			err = interp.Errorf("a run can fetch at most %d nodes", mostFetches)
		}
		return nil, err
	})
	return nodes, err
}

func notFetchable(v value) error {
	err := interp.Errorf("cannot fetch %s", interp.Describe(v))
	if _, lacks := interp.Attr(v, "outputs"); lacks == nil {
		return err.Hint("fetch its .outputs, or call it")
	} else if interp.TypeName(v) == "function" {
		return err.Hint("call it, and fetch what it returns")
	}
	return err.Hint("a fetch is a node, the name of one, or a list, tuple or dict of them")
}

// fetched puts results in the places of the nodes that [call.fetches] found.
func (c call) fetched(fetches value, results []*tensor.Tensor) (value, error) {
	return c.Map(fetches, func(leaf value) (value, error) {
		if _, isTensor := leaf.(*tensor.Tensor); isTensor || leaf == nil {
			return leaf, nil
		}
		result := results[0]
		if results = results[1:]; result == nil {
			return nil, nil
		}
		return result, nil
	})
}

// feeds reads a feed_dict, which may be None. The feed of a placeholder also serves those that it has replaced.
func (c call) feeds(feedDict value) (session.Feeds, error) {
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
		n, err := c.feedKey(key)
		if err != nil {
			return nil, err
		} else if _, twice := feeds[n]; twice {
			return nil, interp.Errorf("%s is fed twice", n.Name())
		} else if feeds[n], err = c.literal(v); err != nil {
			return nil, err
		}
	}
	c.engine().serveReplaced(feeds)
	return feeds, model.FitExamples(feeds)
}

func (c call) feedKey(key value) (*session.Node, error) {
	switch k := key.(type) {
	case *session.Node:
		return k, nil
	case string:
		return c.nodeNamed(k)
	}
	return nil, interp.Errorf("cannot feed %s: only a node, or the name of one, can be fed", interp.Describe(key)).
		Hint("has the placeholder's name been given to something else?")
}

// run is the session's Run.
func (c call) run(nodes []*session.Node, feeds session.Feeds, options ...session.RunOption) ([]*tensor.Tensor, error) {
	s, err := c.session()
	if err != nil {
		return nil, err
	}
	if e := c.engine(); !e.options.Interactive { // a script's notices cannot wait for its end
		e.reviewReplacements()
	}
	return s.Run(c.Ctx, nodes, feeds, options...)
}
