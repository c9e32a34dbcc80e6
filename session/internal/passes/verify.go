package passes

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/work"
)

// verify checks what every pass must keep. It runs after each one in any test of any package.
func (c *Compilation) verify(before *work.Run) error {
	added := len(c.Fetches) - len(before.Fetches)
	if added < 0 || added > 0 && c.Bounds == nil || len(c.Targets) != len(before.Targets) {
		return errors.New("the number of fetches or targets has changed")
	}
	if !slices.Equal(c.Feeds, before.Feeds) {
		return errors.New("the feeds have changed")
	}
	for i, old := range before.Fetches {
		now := c.Fetches[i]
		if now.DType() != old.DType() || !now.Shape().Compatible(old.Shape()) {
			return fmt.Errorf("fetch %d was %v and is %v", i, old.Type(), now.Type())
		}
	}
	for _, op := range c.Ops {
		_, isOld := before.Position(op)
		if !isOld && (op.IsParam() || work.Is(op, opinfo.NeedsFeed)) {
			return fmt.Errorf("nothing gives a value to a new %s", op.Type())
		}
	}
	return sameEffects(effectsOf(before), effectsOf(c.Run))
}

// effectsOf counts how often each of the user's ops that write or print is in a run.
func effectsOf(run *work.Run) map[*graph.Op]int {
	effects := map[*graph.Op]int{}
	for _, op := range run.Ops {
		if traits := work.TraitsOf(op); traits.Effect() > opinfo.Checks || traits.Is(opinfo.Prints|opinfo.Seeded) {
			effects[op.Source()]++
		}
	}
	return effects
}

func sameEffects(before, after map[*graph.Op]int) error {
	for _, effects := range []map[*graph.Op]int{before, after} {
		for op := range effects {
			if before[op] != after[op] {
				return fmt.Errorf("%s ran %d times, and would run %d", op.Type(), before[op], after[op])
			}
		}
	}
	return nil
}
