package inspect

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/dryrun"
)

// Profile is [session.Session.Profile] without the cost of a first run, which sets kernels up and would be blamed
// on whichever op came first. That is paid in trials, on copies of the variables. warm is false for a run that
// cannot be tried out in that way, because it prints or changes a file, queue or table.
func Profile(
	ctx context.Context,
	s *session.Session,
	fetches []*graph.Node,
	feeds session.Feeds,
) (events session.Profile, warm bool, err error) {
	fetches = outsideAll(fetches)
	ops := dryrun.Ops(fetches, feeds)
	var trials []session.Profile
	warm = dryrun.EffectsOf(ops...).Invisible()
	if warm {
		dry, err := dryrun.New(ctx, s, ops)
		if err != nil {
			return nil, false, err
		}
		trials = warmUp(ctx, dry, fetches, feeds)
	}
	events, err = s.Profile(ctx, fetches, feeds)
	if err != nil {
		return nil, false, err
	}
	// The quickest is the least disturbed.
	byTime := func(a, b session.Profile) int { return cmp.Compare(busyTime(a), busyTime(b)) }
	return slices.MinFunc(append(trials, events), byTime), warm, nil
}

// warmUp tries a short run several times, since each thread sets some kernels up for itself. It gives the trials
// that ran the very nodes of the real run. A failure is left for that to report, with the user's own nodes.
func warmUp(
	ctx context.Context,
	dry *dryrun.Runner,
	fetches []*graph.Node,
	feeds session.Feeds,
) (same []session.Profile) {
	const maxTrials, enough = 8, 100 * time.Millisecond
	copies, err := dry.OnCopies(ctx, fetches, feeds)
	if err != nil {
		return nil
	}
	start := time.Now()
	for i := 0; i < maxTrials && time.Since(start) < enough; i++ {
		events, err := dry.Session.Profile(ctx, copies, feeds)
		if err != nil {
			break
		}
		if len(dry.Written) == 0 {
			same = append(same, events)
		}
	}
	return same
}

func busyTime(events session.Profile) (total time.Duration) {
	for _, event := range events {
		total += event.Duration
	}
	return total
}
