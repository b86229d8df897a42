package executor

import (
	"context"
	"time"
)

// A clock counts one piece of work against its step's time budget.
type clock struct {
	began time.Time
	limit *time.Timer // nil when there is no budget
}

// timed counts work against the step's time budget, which waiting for a slot,
// money, a provider or a worker does not. stop returns errStepTime if that ended the work.
func (t *task) timed(parent context.Context) (ctx context.Context, stop func(error) error) {
	ctx, cancel := context.WithCancelCause(parent)
	c := &clock{began: time.Now()}
	if limit := t.step.Budget.Time; limit > 0 {
		if c.limit = time.AfterFunc(limit-t.state.worked, func() { cancel(errStepTime) }); limit <= t.state.worked {
			cancel(errStepTime)
		}
	}
	t.clock = c
	return ctx, func(err error) error {
		defer cancel(nil)
		if t.clock = nil; c.limit != nil {
			c.limit.Stop()
		}
		if t.state.worked += time.Since(c.began); err != nil && context.Cause(ctx) == errStepTime {
			return errStepTime
		}
		return err
	}
}

// standBy shows the step as waiting, and stops its clock, until resume is called.
func (t *task) standBy() (resume func()) {
	c, phase := t.clock, t.inPhase
	t.phase("waiting")
	if c != nil {
		if t.state.worked += time.Since(c.began); c.limit != nil {
			c.limit.Stop()
		}
	}
	return func() {
		if t.phase(phase); c == nil {
			return
		}
		if c.began = time.Now(); c.limit != nil {
			c.limit.Reset(t.step.Budget.Time - t.state.worked)
		}
	}
}
