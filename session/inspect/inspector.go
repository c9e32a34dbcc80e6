package inspect

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/dryrun"
	"github.com/tfrepl/tfrepl/tensor"
)

// inspector instruments one set of fetches and fed nodes. It is kept with them, so that
// another inspection runs the same nodes, for which the session has nothing to compile.
//
// A run that has effects happens once, with full summaries. Any other starts with lesser ones,
// and is repeated with full ones for the tensors that are not finite.
type inspector struct {
	session    *session.Session
	roots, fed []*graph.Node
	ops        []*graph.Op
	effects    dryrun.Effects

	mutex   sync.Mutex
	screen  *instrumentation     // built when first needed, as are the next two
	usual   *instrumentation     // for a run whose tensors are all finite
	refined *instrumentation     // has full summaries of suspects
	suspect map[*graph.Node]bool // found not to be finite, in any run so far
	tainted bool                 // the last run was not clean, so the next will hardly be: a mask has infinities in each
}

// inspectorFor takes a fetch inside a loop or branch to mean the whole of that.
func inspectorFor(s *session.Session, fetches []*graph.Node, feeds session.Feeds) *inspector {
	roots, fed := outsideAll(fetches), slices.SortedFunc(maps.Keys(feeds), graph.ByAge)
	var keeper *graph.Op
	if len(roots) > 0 {
		keeper = slices.MaxFunc(roots, graph.ByAge).Op()
		known, _ := keeper.Remembered().(*inspector)
		if known != nil && known.session == s && slices.Equal(known.roots, roots) && slices.Equal(known.fed, fed) {
			return known
		}
	}
	ops := dryrun.Ops(roots, feeds)
	in := &inspector{
		session: s, roots: roots, fed: fed, ops: ops, effects: dryrun.EffectsOf(ops...),
		suspect: map[*graph.Node]bool{},
	}
	if keeper != nil {
		keeper.Remember(in)
	}
	return in
}

func outsideAll(nodes []*graph.Node) []*graph.Node {
	outer := slices.Clone(nodes)
	for i, n := range nodes {
		for op := n.Op().Enclosing(); op != nil; op = op.Enclosing() {
			outer[i] = op.Done()
		}
	}
	return outer
}

// isRepeatable reports whether a second run would give the same, and nobody could tell that it happened.
func (in *inspector) isRepeatable() bool {
	return in.effects.Strongest < opinfo.WritesVariables && !in.effects.Prints && !in.effects.Varies
}

// runner is a session, or a dry run in one.
type runner interface {
	Run(context.Context, []*graph.Node, session.Feeds, ...session.RunOption) ([]*tensor.Tensor, error)
}

// passesScreening is true if every tensor of a run is surely finite. If it is false, nothing has had any effect.
func (in *inspector) passesScreening(ctx context.Context, r runner, feeds session.Feeds) (bool, error) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if !in.isRepeatable() || in.tainted {
		return false, nil
	}
	t, err := in.run(ctx, r, &in.screen, policy{screening: true, needsFull: never}, feeds)
	return err == nil && t.isClean(), err
}

func never(*graph.Node) bool { return false }

// trace gives a reading of every tensor of a run.
func (in *inspector) trace(ctx context.Context, r runner, feeds session.Feeds) (trace, error) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if !in.isRepeatable() {
		return in.run(ctx, r, &in.usual, policy{}, feeds)
	}
	for {
		chosen, p := &in.usual, policy{needsFull: never}
		if in.tainted && len(in.suspect) > 0 {
			chosen, p = &in.refined, policy{needsFull: func(n *graph.Node) bool { return in.suspect[n] }}
		}
		t, err := in.run(ctx, r, chosen, p, feeds)
		if err != nil {
			return t, err
		}
		unsettled := t.unsettled()
		in.tainted = len(unsettled) > 0 || !t.isClean()
		if len(unsettled) == 0 {
			return t, nil
		}
		for _, n := range unsettled {
			if !in.suspect[n] {
				in.suspect[n], in.refined = true, nil
			}
		}
	}
}

// run builds an instrumentation, unless that has been done, and runs it.
func (in *inspector) run(
	ctx context.Context,
	r runner,
	kept **instrumentation,
	p policy,
	feeds session.Feeds,
) (trace, error) {
	if *kept == nil {
		var built *instrumentation
		err := in.session.Build(graph.Scope{}, func(b *graph.Builder) {
			built = p.instrument(b, in.ops, in.roots, graph.MemberOf(in.fed))
		})
		if err != nil {
			return trace{}, err
		}
		*kept = built
	}
	vectors, err := r.Run(ctx, slices.Concat((*kept).vectors, in.targets(p)), feeds)
	return trace{*kept, vectors}, err
}

// targets are the roots that would not run otherwise, for lack of a summary.
func (in *inspector) targets(p policy) (targets []*graph.Node) {
	for _, n := range in.roots {
		isSummed := n.DType().IsFloat() || !p.screening && !n.DType().IsOpaque()
		if !isSummed && !slices.Contains(in.fed, n) {
			targets = append(targets, n.Op().Done())
		}
	}
	return targets
}
