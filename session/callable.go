package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Callable is a run whose feeds and fetches are fixed. It is safe for concurrent use.
type Callable struct {
	session *Session
	request atomic.Pointer[request]
}

// ErrReleased is the error of calling a released [Callable].
var ErrReleased = errors.New("the callable has been released")

// MakeCallable fixes a run's feeds and fetches. It fails if the fetches need other feeds.
func (s *Session) MakeCallable(fetches, feeds []*graph.Node, options ...RunOption) (*Callable, error) {
	seen := map[*graph.Node]bool{}
	for _, n := range feeds {
		if seen[n] {
			return nil, &graph.FeedError{Node: n, Err: errors.New("it is listed twice")}
		}
		seen[n] = true
	}
	r := newRequest(slices.Clone(fetches), slices.Clone(feeds), options)
	if missing, ok := errors.AsType[*graph.MissingFeedsError](r.Walk().Check()); ok {
		return nil, missing
	}
	c := &Callable{session: s}
	c.request.Store(r)
	return c, nil
}

// Run is [Session.Run] with one value for each of the callable's feeds.
func (c *Callable) Run(ctx context.Context, feeds ...any) ([]*tensor.Tensor, error) {
	r := c.request.Load()
	if r == nil {
		return nil, ErrReleased
	}
	if len(feeds) != len(r.Feeds) {
		return nil, fmt.Errorf("the callable takes %d values, not %d", len(r.Feeds), len(feeds))
	}
	values := make([]*tensor.Tensor, len(feeds))
	for i, n := range r.Feeds {
		var err error
		values[i], err = convertFeed(n, feeds[i])
		if err != nil {
			return nil, err
		}
	}
	return c.session.run(ctx, r, values)
}

// Release lets go of the callable's nodes and of what was compiled for them.
func (c *Callable) Release() {
	if r := c.request.Swap(nil); r != nil {
		c.session.engine.Load().plans.drop(string(r.appendKey(nil, nil)))
	}
}
