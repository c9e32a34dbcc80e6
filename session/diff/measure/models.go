package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/diff/pair"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/dryrun"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// models runs the two sides of a pair.
type models struct {
	*pair.Signatures
	runners [2]*dryrun.Runner
	varies  bool // a run draws random numbers that cannot be drawn again
}

// newModels fails for signatures that cannot be measured.
func newModels(ctx context.Context, p *pair.Signatures) (*models, error) {
	m := &models{Signatures: p}
	if len(p.Outputs.Matches) == 0 {
		return m, errors.New("there is none that both models have")
	}
	for side, signature := range p.Sides {
		ops := signature.Ops()
		effects := dryrun.EffectsOf(ops...)
		if effects.Strongest == opinfo.WritesOther {
			return m, errors.New("a call has effects that could not be undone, such as on a file or table")
		}
		m.varies = m.varies || effects.Varies
		var err error
		m.runners[side], err = dryrun.New(ctx, p.Session(side), ops)
		if err != nil {
			return m, err
		}
	}
	return m, nil
}

func (m *models) run(
	ctx context.Context,
	side int,
	fetches []*graph.Node,
	feeds session.Feeds,
) ([]*tensor.Tensor, error) {
	return m.runners[side].Run(ctx, fetches, feeds, session.AsWritten())
}

// oneSidedError is the failure of just one model.
type oneSidedError struct{ error }

// runBoth takes each side's fetches and feeds.
func (m *models) runBoth(
	ctx context.Context,
	fetches [2][]*graph.Node,
	feeds [2]session.Feeds,
) (values [2][]*tensor.Tensor, err error) {
	var errs [2]error
	var running sync.WaitGroup // one run of a few rows, op by op, does not keep the cores busy
	for side := range values {
		running.Go(func() { values[side], errs[side] = m.run(ctx, side, fetches[side], feeds[side]) })
	}
	running.Wait()
	for side, name := range pair.Ordinals {
		if errs[side] != nil && errs[1-side] == nil {
			return values, oneSidedError{fmt.Errorf("only the %s model fails: %w", name, errs[side])}
		}
	}
	return values, errs[0]
}

func (m *models) outputNodes() [2][]*graph.Node {
	return [2][]*graph.Node{m.Outputs.Nodes(0), m.Outputs.Nodes(1)}
}

// realOutputs takes the values of a run that begin with the outputs.
func (m *models) realOutputs(b *batch, values [2][]*tensor.Tensor) (outputs [2][]*tensor.Tensor, err error) {
	var errs [2]error
	for side := range outputs {
		outputs[side], errs[side] = b.reals(side, m.Outputs.Nodes(side), values[side])
	}
	return outputs, cmp.Or(errs[0], errs[1])
}

// reals gives the real values of some nodes, without the batch's padding. An op that is run for its effect has nil.
func (b *batch) reals(side int, nodes []*graph.Node, values []*tensor.Tensor) ([]*tensor.Tensor, error) {
	reals := make([]*tensor.Tensor, len(nodes))
	for i, n := range nodes {
		if values[i] == nil {
			continue
		}
		if values[i].DType().IsOpaque() {
			return nil, fmt.Errorf("%s is a %v, which cannot be read", n.Name(), n.DType())
		}
		var err error
		reals[i], err = model.ToReal(n, b.trim(side, values[i]))
		if err != nil {
			return nil, err
		}
	}
	return reals, nil
}
