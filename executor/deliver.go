package executor

import (
	"context"
	"slices"
	"strings"

	"harness.example/harness/internal/journal"
	"harness.example/harness/internal/repo"
	"harness.example/harness/lang"
	"harness.example/harness/planner"
)

// A workingTree gets each landed step's files. As with make, nothing is
// committed or staged.
type workingTree struct {
	run  *run
	head string // the branch that the run began on
}

func (w *workingTree) checkHead(ctx context.Context) error {
	head, err := w.run.planner.Snapshot.Repo.Head(ctx)
	if err == nil && head != w.head {
		return &repo.InTheWayError{Path: "HEAD", Why: "was switched to " + strings.TrimPrefix(head, "refs/heads/") + " while the run was going"}
	}
	return err
}

func (w *workingTree) deliverFiles(ctx context.Context, c *candidate, from, to *repo.Tree) error {
	p := w.run.planner
	if err := w.checkHead(ctx); err != nil {
		return err
	}
	if err := p.Snapshot.Deliver(ctx, p.Store, from, to); err != nil {
		return err
	}
	if replaced := w.replacedEdits(c, from, to); len(replaced) > 0 {
		words := p.Snapshot.RestoreCommand(p.Store, w.run.line.first, replaced)
		for i, word := range words {
			words[i] = shellWord(word)
		}
		c.task.emit(Event{Type: journal.Notice, Next: []string{strings.Join(words, " ")},
			Message: "It replaced uncommitted changes to " + some(replaced) + ". To bring them back:"})
	}
	return nil
}

// replacedEdits leaves out a command's outputs that are as it last left them.
func (w *workingTree) replacedEdits(c *candidate, from, to *repo.Tree) []string {
	t, snapshot := c.task, w.run.planner.Snapshot
	if t.step.Kind == lang.CommandStep && !slices.ContainsFunc(t.reasons, func(r planner.Reason) bool {
		return r.Kind == "output_changed" || r.Kind == "no_record" || r.Kind == "forced"
	}) {
		return nil
	}
	var replaced []string
	for _, change := range repo.Diff(from, to) {
		if users, _ := snapshot.Project.Get(change.Path); users.Same(change.Old) && snapshot.IsUncommitted(change.Path) {
			replaced = append(replaced, change.Path)
		}
	}
	return replaced
}

func (w *workingTree) replace(ctx context.Context, name string, old, text []byte) error {
	if err := w.checkHead(ctx); err != nil {
		return err
	}
	return w.run.planner.Snapshot.Repo.Replace(w.run.planner.Store, name, old, text)
}
