package landings

import (
	"context"
	"fmt"
	"slices"

	"harness.example/harness/internal/journal"
	"harness.example/harness/internal/repo"
)

// A Patch is a recorded change, and `diff --json`.
type Patch struct {
	Version int      `json:"version"`
	Run     string   `json:"run"`
	Steps   []string `json:"steps"`
	Files   []string `json:"files"`
	Text    string   `json:"patch"`
	Notes   []string `json:"notes,omitempty"` // what a reader might otherwise assume
}

// Patch returns what the run landed, or what it did for a step or a block: one
// attempt if attempt is not negative, and else what landed or was last tried.
// It is nil if the run has no such thing.
func (r *Run) Patch(ctx context.Context, tree *repo.Repo, store *repo.Store, name string, attempt int) (*Patch, error) {
	p := &Patch{Version: 1, Run: r.ID}
	var commits []repo.Hash
	dropped := map[string]bool{}
	for _, l := range r.Of(name) {
		if attempt < 0 {
			commits = append(commits, l.Commit)
			if !slices.Contains(p.Steps, l.Step) {
				p.Steps = append(p.Steps, l.Step)
			}
		}
	}
	for _, step := range r.Steps {
		if name == "" || !journal.IsOf(step.Name, name) || slices.Contains(p.Steps, step.Name) {
			continue
		}
		a, commit := chooseAttempt(step, attempt)
		if a == nil {
			continue
		}
		commits, p.Steps = append(commits, repo.ParseHash(commit)), append(p.Steps, step.Name)
		if a.Status != journal.Passed {
			p.Notes = append(p.Notes, fmt.Sprintf("This attempt at %s (number %d) did not land. %s", step.Name, a.Number, a.Message))
		}
		for _, path := range a.Dropped {
			dropped[path] = true
		}
	}
	if len(commits) == 0 {
		return nil, nil
	}
	before, after, err := (&Reader{Store: store}).together(ctx, commits)
	if err != nil {
		return nil, err
	}
	isDropped := func(path string) bool { return dropped[tree.FromProject(path)] }
	if before, after = before.Without(isDropped), after.Without(isDropped); len(dropped) > 0 {
		p.Notes = append(p.Notes, "Changes outside the step's writes were dropped, and are not shown.")
	}
	text, err := store.Patch(ctx, before, after)
	p.Files, p.Text = repo.ChangedPaths(repo.Diff(before, after)), string(text)
	return p, err
}

// chooseAttempt returns the newest that left a commit, of that number or of any.
func chooseAttempt(step *journal.Step, number int) (*journal.Attempt, string) {
	for _, a := range slices.Backward(step.Attempts) {
		switch {
		case number >= 0 && a.Number != number:
		case a.Commit != "":
			return a, a.Commit
		case a.Command != nil && a.Status == journal.Passed && step.Commit != "": // a command's output is kept only on the line
			return a, step.Commit
		}
	}
	return nil, ""
}
