package session

import (
	"context"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/passes"
)

// Compiled is what the passes made of a run.
type Compiled struct {
	Ops         map[string]int // by type
	Tiled       bool
	Speculative bool
	Folded      int // variables
}

// Compile shows tests that the passes which they check have had something to do.
func (s *Session) Compile(ctx context.Context, fetches []*graph.Node, feeds Feeds, hot bool) (Compiled, error) {
	nodes, values, err := feeds.convert()
	if err != nil {
		return Compiled{}, err
	}
	tier := passes.Cold
	if hot {
		tier = passes.Hot
	}
	c, err := s.engine.Load().compile(ctx, newRequest(fetches, nodes, nil), values, tier)
	if err != nil {
		return Compiled{}, err
	}
	compiled := Compiled{map[string]int{}, c.isTiled(), c.Bounds != nil, len(c.Folded)}
	for op := range graph.WithBodies(c.Ops) {
		compiled.Ops[op.Type()]++
	}
	return compiled, nil
}
