package executor

import (
	"context"
	"slices"

	"harness.example/harness/internal/journal"
	"harness.example/harness/internal/repo"
	"harness.example/harness/internal/savedwork"
)

// replay tries the step's saved work before any generator is called. If that
// does not land, it is what the first attempt starts from.
func (b *build) replay(ctx context.Context) (landed bool, err error) {
	work, err := b.replayable()
	if work == nil || err != nil {
		return false, err
	}
	b.phase("replaying")
	saved, err := b.savedChanges(ctx, work)
	if err != nil {
		return false, err
	}
	merged, conflicts, err := b.planner.Store.Merge(ctx, saved, b.base)
	if err != nil {
		return false, err
	}
	rules := b.rules()
	conflicts = slices.DeleteFunc(conflicts, func(path string) bool { return !rules.Writable(path) })
	// In a repair, the work has been delivered and edited since, unless it was
	// itself made for this repair.
	if b.repair && (len(merged) == 0 && !b.isNewResult(work.Result) || len(conflicts) > 0) {
		return false, nil
	}
	c, err := b.newCandidate(ctx, merged)
	if err != nil {
		return false, err
	}
	b.yielded = work.Result
	c.work, c.asIs = *work, len(saved) > 0 && len(merged) == 0
	b.start, b.unfinished = c.changes, !work.Finished && len(c.changes) > 0
	if !work.Finished || len(conflicts) > 0 {
		return false, b.setConflictsAside(ctx, saved, conflicts, b.base)
	}
	if err := b.keepVerdict(ctx, c, saved); err != nil {
		return false, err
	}
	b.emit(Event{Type: journal.AttemptStarted, Intent: b.decision.Intent, Replay: true})
	if err = b.announce(ctx, c); err == nil {
		err = b.proveAndLand(ctx, c)
	}
	b.dropped = c.dropped
	b.attemptFinished(b.failed, err)
	return err == nil && b.failed == nil, err
}

// savedChanges is what work did in the project, with any undelivered work that
// it was made on top of.
func (b *build) savedChanges(ctx context.Context, work *savedwork.Work) ([]repo.Change, error) {
	snapshot := b.planner.Snapshot
	changes, err := b.planner.Shelf.Changes(work, snapshot.Whole(b.base))
	if err != nil {
		return nil, err
	}
	for i := range changes {
		changes[i].Path = snapshot.Repo.FromProject(changes[i].Path)
	}
	if work.Extends == "" {
		return changes, nil
	}
	under, err := b.planner.Shelf.Read(repo.ParseHash(work.Extends))
	if err != nil {
		return nil, err
	}
	earlier, err := b.savedChanges(ctx, under)
	if err != nil {
		return nil, err
	}
	// Once that has itself been replayed, adding it again would only conflict.
	if missing, conflicts, err := b.planner.Store.Merge(ctx, earlier, b.base); err != nil || len(missing)+len(conflicts) == 0 {
		return changes, err
	}
	for _, c := range earlier {
		if i := slices.IndexFunc(changes, func(later repo.Change) bool { return later.Path == c.Path }); i >= 0 {
			changes[i].Old = c.Old
		} else {
			changes = append(changes, c)
		}
	}
	return changes, nil
}
