package interp

import (
	"cmp"
	"context"
	"time"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// exception is the e of "except Exception as e".
type exception struct{ message string }

func (*exception) TypeName() string { return "exception" }
func (e *exception) String() string { return e.message }
func (e *exception) Repr() string   { return "Exception(" + Repr(e.message) + ")" }

func (c *compiler) try(s *syntax.TryStmt) stmt {
	body := c.block(s.Body)
	if s.Except != nil {
		body = c.except(body, s)
	}
	if s.Finally != nil {
		body = finally(body, c.block(s.Finally))
	}
	return body
}

func (c *compiler) except(body stmt, s *syntax.TryStmt) stmt {
	handler, otherwise := c.block(s.Except), c.block(s.Else)
	bind, unbind := binder(func(*frame, val) error { return nil }), stmt(pass)
	if s.As != nil {
		bind, unbind = c.store(s.As, true), c.unbind(s.As)
	}
	return func(f *frame) error {
		err := body(f)
		if err == nil {
			return otherwise(f)
		}
		if isJump(err) || f.thread.stopped(err) {
			return err
		}
		caught := AsError(err)
		_ = bind(f, valOf(&exception{cmp.Or(caught.Caught, caught.Message)})) // only storing an item can fail
		err = handler(f)
		_ = unbind(f) // the handler may have deleted the name itself
		return err
	}
}

// stopped is [Stops], which also counts whatever else failed because of an interrupt.
func (t *Thread) stopped(err error) bool {
	return err != nil && !isJump(err) && (Stops(err) || t.Ctx.Err() != nil)
}

func finally(body, cleanUp stmt) stmt {
	return func(f *frame) error {
		t := f.thread
		t.cleanUps.Add(1)
		defer t.cleanUps.Add(-1)
		err := body(f)
		if t.stopped(err) {
			defer t.postponeInterrupt()()
			// Neither a jump nor a failure may take the place of an interrupt or an exit.
			if failure := cleanUp(f); failure != nil && !isJump(failure) {
				return AsError(err).Hint("finally then failed: %v", AsError(failure).Report())
			}
			return err
		}
		result := f.result
		f.result = val{}
		if outcome := cleanUp(f); outcome != nil {
			return outcome
		}
		f.result = result
		return err
	}
}

// postponeInterrupt lets an interrupted thread go on, so that a finally block can save its work.
func (t *Thread) postponeInterrupt() (resume func()) {
	interrupted := t.Ctx
	if interrupted.Err() == nil {
		return func() {}
	}
	if t.cleanUpBy.IsZero() {
		t.cleanUpBy = time.Now().Add(cell.CleanUpTime)
	}
	ctx, cancel := context.WithDeadline(context.WithoutCancel(interrupted), t.cleanUpBy)
	t.Ctx = ctx
	return func() {
		cancel()
		t.Ctx = interrupted
		t.watchdog.due.Store(true)
	}
}

// WillCleanUp reports whether a finally block is running or still to run. It may be called from any goroutine.
func (t *Thread) WillCleanUp() bool { return t.cleanUps.Load() > 0 }
