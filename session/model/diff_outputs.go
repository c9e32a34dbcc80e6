package model

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tfrepl/tfrepl/internal/stats"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/internal/stored"
	"github.com/tfrepl/tfrepl/tensor"
)

func (c *comparison) compareOutputs(ctx context.Context) error {
	for _, p := range c.pairs {
		if reason := c.compareSignature(ctx, p); reason != nil {
			c.NotCompared = append(c.NotCompared, Finding{p.label("the outputs"), brief(reason)})
		}
	}
	return nil
}

// compareSignature gives the reason why it could not, if any. It tries each style of input,
// since one that a model cannot take, or turns into NaN, shows nothing.
func (c *comparison) compareSignature(ctx context.Context, p *pair) (reason error) {
	if len(p.outputs) == 0 {
		return errors.New("there is none that both models have")
	}
	shown := make([]bool, len(p.outputs))
	defer func() { c.outputs += len(slices.DeleteFunc(shown, func(yes bool) bool { return !yes })) }()
	for _, style := range styles {
		t, err := c.newTrial(ctx, p, style)
		if err == nil {
			var differs bool
			if differs, err = t.compare(ctx, shown); differs {
				return err
			}
		}
		if reason = cmp.Or(reason, err); t != nil && !t.generated {
			break
		}
	}
	if !slices.Contains(shown, false) {
		return nil
	}
	return cmp.Or(reason, errors.New("some are all NaN on these inputs; give others"))
}

// trial is one set of inputs for both models.
type trial struct {
	*comparison
	pair      *pair
	feeds     [2]session.Feeds
	generated bool
}

func (c *comparison) newTrial(ctx context.Context, p *pair, style style) (*trial, error) {
	t := &trial{comparison: c, pair: p, feeds: [2]session.Feeds{{}, {}}}
	generate := newGenerator(p.a, style)
	for _, ports := range p.inputs {
		given := c.options.Inputs[ports[0].Key]
		if given == nil {
			given = c.options.Inputs[ports[1].Key]
		}
		if given == nil && (ports[0].Required || ports[1].Required) {
			var err error
			if given, err = generate.input(ctx, ports[0]); err != nil {
				return nil, err
			}
			t.generated = true
		}
		if given != nil {
			t.feeds[0][ports[0].Node], t.feeds[1][ports[1].Node] = given, given
		}
	}
	return t, cmp.Or(FitExamples(t.feeds[0]), FitExamples(t.feeds[1]))
}

// run fetches one side of pairs, and undoes whatever that does to variables.
func (t *trial) run(ctx context.Context, side int, pairs [][2]*session.Node, options ...session.RunOption) (values []*tensor.Tensor, err error) {
	s := []*Model{t.a, t.b}[side].session
	nodes := make([]*session.Node, len(pairs))
	for i, p := range pairs {
		nodes[i] = p[side]
	}
	switch ops := session.Needed(nodes, isFedBy(t.feeds[side])); effectOfOps(ops) {
	case writesOther:
		return nil, errors.New("a call has effects that could not be undone, such as on a file or table")
	case writesVariables:
		variables, failure := stored.Initialised(ctx, s, session.Variables(nodes...))
		if failure != nil {
			return nil, failure
		}
		before, failure := s.Compute(ctx, valuesOf(variables)...)
		if failure != nil {
			return nil, failure
		}
		defer func() { err = cmp.Or(err, assign(context.WithoutCancel(ctx), s, variables, before)) }()
	default:
	}
	return s.Run(ctx, nodes, t.feeds[side], options...)
}

// mismatches says how each pair of values differs.
func (t *trial) mismatches(ctx context.Context, a, b []*tensor.Tensor) (details []string, err error) {
	details = make([]string, len(a))
	for i := 0; i < len(a) && err == nil; i++ {
		if a[i] != nil && b[i] != nil {
			details[i], err = t.mismatch(ctx, a[i], b[i])
		}
	}
	return details, err
}

func anyMismatch(details []string) bool {
	return slices.ContainsFunc(details, func(detail string) bool { return detail != "" })
}

// compare marks the outputs that it could judge.
func (t *trial) compare(ctx context.Context, shown []bool) (differs bool, err error) {
	outputs := make([][2]*session.Node, len(t.pair.outputs))
	for i, ports := range t.pair.outputs {
		outputs[i] = [2]*session.Node{ports[0].Node, ports[1].Node}
	}
	a, errA := t.run(ctx, 0, outputs)
	b, errB := t.run(ctx, 1, outputs)
	if err := cmp.Or(errA, errB); err != nil {
		// If only one fails, a later style that suits both must not make them look the same.
		return errA == nil || errB == nil, err
	}
	details, err := t.mismatches(ctx, a, b)
	if err != nil {
		return false, err
	}
	if anyMismatch(details) {
		if again, err := t.run(ctx, 0, outputs); err != nil {
			return true, err
		} else if own, _ := t.mismatches(ctx, a, again); anyMismatch(own) {
			return false, errors.New("they are random: one model differs from itself")
		}
	}
	for i, detail := range details {
		if shown[i] = shown[i] || detail != "" || saysSomething(ctx, a[i]); detail != "" {
			t.Outputs = append(t.Outputs, Finding{t.pair.label(t.pair.outputs[i][0].Key), detail})
		}
	}
	if anyMismatch(details) && t.FirstLayer == nil {
		return true, t.findFirstLayer(ctx)
	}
	return anyMismatch(details), nil
}

func saysSomething(ctx context.Context, t *tensor.Tensor) bool {
	if t == nil || !t.DType().IsFloat() || t.Len() == 0 {
		return t == nil || !t.DType().IsOpaque()
	}
	summary, err := stats.Of(ctx, t)
	return err == nil && summary.NaN < t.Len()
}

// findFirstLayer fetches the tensors that follow from the inputs, a share at a time to bound memory.
func (t *trial) findFirstLayer(ctx context.Context) error {
	ops := session.Needed(Nodes(t.pair.a.Outputs), isFedBy(t.feeds[0]))
	slices.SortFunc(ops, compareAges)
	flows, follows := flowOf(ops), map[*session.Op]bool{}
	for _, op := range ops {
		follows[op] = len(t.feeds[0]) == 0 || op.Type() == "Exit" || slices.ContainsFunc(op.Inputs(), func(n *session.Node) bool {
			return follows[n.Op()] || isFedBy(t.feeds[0])(n)
		})
	}
	layers := slices.DeleteFunc(slices.Clone(t.pair.tensors), func(p [2]*session.Node) bool {
		return !follows[p[0].Op()] || p[0].DType().IsOpaque() || flows[p[0].Op()].depth > 0
	})
	const shares, leastShare = 8, 32
	for share := range slices.Chunk(layers, max(len(layers)/shares+1, leastShare)) {
		if found, err := t.firstAmong(ctx, share); found || err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) firstAmong(ctx context.Context, layers [][2]*session.Node) (bool, error) {
	a, errA := t.run(ctx, 0, layers, session.Exact())
	b, errB := t.run(ctx, 1, layers, session.Exact())
	if _, failed := errors.AsType[*session.RunError](cmp.Or(errA, errB)); failed {
		// The outputs ran, so some of these are on a TensorFlow 1 branch that was not taken.
		if len(layers) == 1 {
			return false, nil
		}
		if found, err := t.firstAmong(ctx, layers[:len(layers)/2]); found || err != nil {
			return found, err
		}
		return t.firstAmong(ctx, layers[len(layers)/2:])
	}
	if err := cmp.Or(errA, errB); err != nil {
		return false, err
	}
	details, err := t.mismatches(ctx, a, b)
	for i, detail := range details {
		if detail != "" {
			t.FirstLayer = &Finding{layers[i][0].Name(), detail}
			return true, nil
		}
	}
	return false, err
}
