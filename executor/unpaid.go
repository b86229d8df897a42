package executor

import (
	"context"
	"sync/atomic"

	"harness.example/harness/lang"
)

// ApplyUnpaid is Apply with no model: commands, checks and replays run, and a
// step that needs more is paused. held reports whether any was.
func ApplyUnpaid(ctx context.Context, project *lang.Project, options Options) (result *Result, held bool, err error) {
	options.unpaid = new(atomic.Bool)
	result, err = Apply(ctx, project, options)
	return result, options.unpaid.Load(), err
}

// mayPay pauses the step in a run that may call no model.
func (t *task) mayPay() error {
	if t.options.unpaid == nil {
		return nil
	}
	if !t.aside { // a command goes on without its monitor
		t.options.unpaid.Store(true)
	}
	return pause("a model is needed, and nothing is spent without asking")
}
