package inspect

import (
	"context"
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
	var runs []session.Profile
	warm = dryrun.EffectsOf(ops...).Invisible()
	if warm {
		r, err := dryrun.New(ctx, s, ops)
		if err != nil {
			return nil, false, err
		}
		// Each thread sets some kernels up for itself, so a short run is tried several times.
		const mostTrials, enough = 8, 100 * time.Millisecond
		copies, err := r.OnCopies(ctx, fetches, feeds)
		for trials, start := 0, time.Now(); err == nil && trials < mostTrials && time.Since(start) < enough; trials++ {
			// A failure is left for the real run to report, with the user's own nodes.
			events, err = s.Profile(ctx, copies, feeds)
			if err == nil && len(r.Written) == 0 {
				runs = append(runs, events)
			}
		}
	}
	events, err = s.Profile(ctx, fetches, feeds)
	if err != nil {
		return nil, false, err
	}
	// Where a trial was the same as the real run, the quickest is the least disturbed.
	for _, run := range runs {
		if busyTime(run) < busyTime(events) {
			events = run
		}
	}
	return events, warm, nil
}

func busyTime(events session.Profile) (total time.Duration) {
	for _, event := range events {
		total += event.Duration
	}
	return total
}
