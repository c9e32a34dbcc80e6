package inspect

import (
	"context"

	"github.com/tfrepl/tfrepl/session"
)

// Profile is [session.Session.Profile] without the cost of a first run, which sets kernels up and would be blamed
// on whichever op came first. That is paid on copies of the variables. warm is false for a run that cannot be
// tried out in that way, because it prints or changes a file, queue or table.
func Profile(ctx context.Context, s *session.Session, fetches []*session.Node, feeds session.Feeds) (events session.Profile, warm bool, err error) {
	fetches = outsideAll(fetches)
	ops := opsFor(fetches, feeds)
	if warm = conductOf(ops...).leavesNoMark(); warm {
		r, err := newRehearsal(ctx, s, ops)
		if err != nil {
			return nil, false, err
		}
		if copies, err := r.onCopies(ctx, fetches, feeds); err == nil {
			_, _ = s.Profile(ctx, copies, feeds) // the real run reports a failure, with the user's own nodes
		}
	}
	events, err = s.Profile(ctx, fetches, feeds)
	return events, warm, err
}
