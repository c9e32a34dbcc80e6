package session

import (
	"context"

	"github.com/tfrepl/tfrepl/session/graph"
)

// Compiled is what the passes made of a run.
type Compiled struct {
	Ops         map[string]int // by type
	Tiled       bool
	Speculative bool
	Frozen      int // variables
}

// Compile shows tests that the passes which they check have had something to do.
func (s *Session) Compile(ctx context.Context, fetches []*graph.Node, feeds Feeds, hot bool) (Compiled, error) {
	nodes, values, err := feeds.convert()
	if err != nil {
		return Compiled{}, err
	}
	c, err := s.engine.Load().compile(ctx, newRequest(fetches, nodes, nil), values, variant{hot: hot})
	if err != nil {
		return Compiled{}, err
	}
	compiled := Compiled{map[string]int{}, c.tiling != tiling{}, c.Speculative, len(c.Frozen)}
	for op := range graph.WithBodies(c.Ops) {
		compiled.Ops[op.Type()]++
	}
	return compiled, nil
}
