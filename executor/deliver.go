package executor

import (
	"context"
	"strings"
	"sync"

	"harness.example/harness/internal/journal"
	"harness.example/harness/internal/repo"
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
	if replaced := c.replaced; len(replaced) > 0 {
		words := p.Snapshot.RestoreCommand(p.Store, w.run.line.first, replaced)
		for i, word := range words {
			words[i] = shellWord(word)
		}
		c.task.emit(Event{Type: journal.Notice, Next: []string{strings.Join(words, " ")},
			Message: "It replaced uncommitted changes to " + some(replaced) + ". To bring them back:"})
	}
	return nil
}

// replacedEdits lists the user's uncommitted files that the change replaces,
// less those that are just as the step last wrote them.
func (c *candidate) replacedEdits() []string {
	p := c.task.planner
	written := sync.OnceValue(func() *repo.Tree { return p.LastWritten(c.task.node, c.base) })
	var replaced []string
	for _, change := range c.changes {
		if users, exists := p.Snapshot.Project.Get(change.Path); exists && users.Same(change.Old) {
			if own, _ := written().Get(change.Path); !own.Same(users) && p.Snapshot.IsUncommitted(change.Path) {
				replaced = append(replaced, change.Path)
			}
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
