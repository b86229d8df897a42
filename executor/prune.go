package executor

import (
	"context"

	"harness.example/harness/lang"
)

// PruneLock drops the records of steps that are gone, and returns their names.
func PruneLock(ctx context.Context, project *lang.Project, dryRun bool) ([]string, error) {
	r, err := openExclusive(ctx, "lock", project, Options{})
	if err != nil {
		return nil, err
	}
	defer r.close()
	gone, err := r.planner.Prune()
	if err != nil || dryRun {
		return gone, err
	}
	return gone, r.line.writeLock(ctx)
}
