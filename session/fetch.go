package session

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Fetch is [Session.Run] for nested fetches, and gives a result of the same structure.
//
//	*Node, or a name   → *tensor.Tensor
//	*Variable          → *tensor.Tensor
//	[]*Node            → []*tensor.Tensor
//	map[string]*Node   → map[string]*tensor.Tensor
//	[]any              → []any
//	map[string]any     → map[string]any
func (s *Session) Fetch(ctx context.Context, fetches any, feeds Feeds, options ...RunOption) (any, error) {
	var nodes []*graph.Node
	_, err := s.mapNested(fetches, func(n *graph.Node) *tensor.Tensor {
		nodes = append(nodes, n)
		return nil
	})
	if err != nil {
		return nil, err
	}
	results, err := s.Run(ctx, nodes, feeds, options...)
	if err != nil {
		return nil, err
	}
	return s.mapNested(fetches, func(*graph.Node) (next *tensor.Tensor) {
		next, results = results[0], results[1:]
		return next
	})
}

// mapNested replaces each node by value's answer, always in the same order.
func (s *Session) mapNested(nested any, value func(*graph.Node) *tensor.Tensor) (any, error) {
	leaf := func(n *graph.Node) (*tensor.Tensor, error) { return value(n), nil }
	branch := func(item any) (any, error) { return s.mapNested(item, value) }
	switch v := nested.(type) {
	case *Node:
		return leaf(v)
	case *graph.Variable:
		return leaf(v.Value)
	case string:
		n, ok := s.Lookup(v)
		if !ok {
			return nil, fmt.Errorf("no node is named %q", v)
		}
		return leaf(n)
	case []*Node:
		return lists.TryMap(v, leaf)
	case []any:
		return lists.TryMap(v, branch)
	case map[string]*Node:
		return mapValues(v, leaf)
	case map[string]any:
		return mapValues(v, branch)
	}
	return nil, fmt.Errorf("cannot fetch a %T", nested)
}

func mapValues[From, To any](
	items map[string]From,
	convert func(From) (To, error),
) (converted map[string]To, err error) {
	converted = make(map[string]To, len(items))
	for _, key := range slices.Sorted(maps.Keys(items)) {
		converted[key], err = convert(items[key])
		if err != nil {
			return nil, err
		}
	}
	return converted, nil
}
