package session

import (
	"context"
	"errors"
	"slices"

	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/tensor"
)

// prepare gives the binding for a run, and a program for it that the caller must put back or discard.
func (s *Session) prepare(ctx context.Context, env *runtimeEnv, r *request, values []*tensor.Tensor) (*binding, *program, error) {
	var found recalled
	var key []byte
	if !r.once {
		key = r.appendKey(make([]byte, 0, 64))
		found = env.plans.recall(key, values)
	}
	if b := found.binding; b != nil && !b.shouldSettle(found.hot) && isFarBelowFreeMemory(found.choice.peak) {
		if p := env.programs.take(b.key); p != nil {
			return b, p, nil
		}
	}
	if env.programs.isClosed() {
		return nil, nil, ErrClosed
	}

	g := r.subgraph()
	chosen, err := s.choose(ctx, env, r, g, values)
	if err != nil {
		return nil, nil, err
	}
	var b *binding
	var p *program
	if found.plan != nil {
		if b = env.plans.binding(found.plan, chosen.mode); b != nil && !b.shouldSettle(found.hot) {
			p = env.programs.take(b.key)
		}
	}
	if p == nil {
		if b, p, err = s.compile(env, r, g, chosen.mode, chosen.mode == optimized || found.hot || env.remote() && !r.once); err != nil {
			return nil, nil, s.explain(env, r, values, err)
		}
	}
	if !r.once {
		env.plans.remember(env.addPlan(r, g, string(key)), values, chosen, b)
	}
	return b, p, nil
}

// shouldSettle leaves a seeded op in its kernel, so that its draws are those of any other TensorFlow program.
func (b *binding) shouldSettle(hot bool) bool {
	return hot && b.canSettle && b.roles&(seeded|sessionBound) == 0
}

// isFarBelowFreeMemory allows for peak having been estimated from smaller feeds of the same size class.
func isFarBelowFreeMemory(peak int64) bool {
	const negligible, margin = 64 << 20, 8
	return peak < negligible || peak < memory.Free()/margin
}

func (r *request) subgraph() *subgraph {
	if len(r.feeds) == 0 {
		return walk(slices.Concat(r.fetches, r.targets), nil)
	}
	return walk(slices.Concat(r.fetches, r.targets), memberOf(r.feeds))
}

// choose refuses a run that cannot or may not happen, and picks the mode of any other.
func (s *Session) choose(ctx context.Context, env *runtimeEnv, r *request, g *subgraph, values []*tensor.Tensor) (choice, error) {
	t := traitsOf(g.ops)
	if t.refused != nil {
		return choice{}, &RunError{Op: t.refused, Err: t.refused.refusal}
	}
	if err := checkFed(g); err != nil {
		return choice{}, err
	}
	least, err := env.leastMode(ctx)
	if err != nil {
		return choice{}, err
	}
	e := s.estimate(g, r.feeds, values)
	if e.refusal != nil {
		return choice{}, e.refusal
	}
	if env.remote() {
		e.peak = 0
	}
	if err := memory.CheckTensors(e.peak); err != nil {
		return choice{}, &RunError{Op: e.peakOp, Inputs: typesOf(e.refined.nodes(e.peakOp.inputs)), Err: err}
	}
	m := max(least, e.mode(t))
	switch {
	case r.once && least == inline && m == optimized && e.work < mostDirectWork && e.isBounded(t):
		m = direct
	case r.once || r.exact:
		m = min(m, parallel)
	}
	return choice{m, e.peak}, nil
}

func checkFed(g *subgraph) error {
	var missing []*Node
	for _, op := range g.ops {
		if op.param {
			return &RunError{Err: errors.New("a node from inside a loop or function cannot be run outside it")}
		}
		if op.def.is(needsFeed) {
			missing = append(missing, op.Node())
		}
	}
	if missing != nil {
		slices.SortFunc(missing, compareIDs)
		return &MissingFeedsError{missing}
	}
	return nil
}

func (s *Session) compile(env *runtimeEnv, r *request, g *subgraph, m mode, settled bool) (*binding, *program, error) {
	b, graphDef, err := env.lower(r, g, m, settled)
	if err != nil {
		return nil, nil, err
	}
	var p *program
	switch {
	case b.prefix != "":
		p, err = s.resident.program(env, b, graphDef)
	case env.remote():
		p, err = env.program(b.key, graphDef, env.cluster.tasksFor(numberedOps(g))...)
	default:
		p, err = env.program(b.key, graphDef)
	}
	return b, p, err
}
