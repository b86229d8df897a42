package repo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A Branch is one of the user's branches, to be added to without checking it
// out. Each move is a compare-and-swap. It is not safe across goroutines.
type Branch struct {
	Name string
	Base string // the branch that is checked out, if that is another

	repo *Repo
	at   string // what the ref holds; "" if there is none yet
	// Where work starts: the commit that has both the branch and HEAD. While that
	// is a merge that has yet to be made, there are only its tree and parents.
	tip, tree string
	parents   []string
}

func (b *Branch) ref() string { return "refs/heads/" + b.Name }

// commitOf is "" for a name that stands for no commit.
func (r *Repo) commitOf(ctx context.Context, name string) (string, error) {
	id, err := r.git().line(ctx, "rev-parse", "--quiet", "--verify", name+"^{commit}")
	if exitOf(err) == 1 {
		return "", nil
	}
	return id, err
}

func (r *Repo) isAncestor(ctx context.Context, older, newer string) bool {
	_, err := r.git().run(ctx, "merge-base", "--is-ancestor", older, newer)
	return err == nil
}

func (r *Repo) checkBranchName(ctx context.Context, name string) error {
	// This also expands @{-1}, which would mean another branch tomorrow.
	if plain, err := r.git().line(ctx, "check-ref-format", "--branch", name); err != nil || plain != name || name == "@" || strings.HasPrefix(name, "refs/") {
		return fmt.Errorf("%q is not a name for a branch", name)
	}
	return nil
}

// OpenBranch works out what a branch holds once HEAD is merged into it. No ref
// moves until Start. Conflicts in the files that keepBoth accepts, by their path
// from the project, are resolved by keeping the lines of both sides.
func (r *Repo) OpenBranch(ctx context.Context, store *Store, name string, keepBoth func(path string) bool) (*Branch, error) {
	if err := r.checkBranchName(ctx, name); err != nil {
		return nil, err
	}
	b := &Branch{Name: name, repo: r}
	head, err := r.commitOf(ctx, "HEAD")
	if err != nil {
		return nil, err
	} else if head == "" {
		return nil, errors.New("--branch starts from what is committed, and there is no commit yet; commit your files first")
	}
	if current, _ := r.Head(ctx); current != b.ref() && strings.HasPrefix(current, "refs/heads/") {
		b.Base = strings.TrimPrefix(current, "refs/heads/")
	}
	if b.at, err = r.commitOf(ctx, b.ref()); err != nil {
		return nil, err
	}
	from := b.at
	if from == "" {
		from = r.onOneRemote(ctx, name)
	}
	switch {
	case from == "" || r.isAncestor(ctx, from, head):
		b.tip = head
	case r.isAncestor(ctx, head, from):
		b.tip = from
	default:
		b.parents = []string{from, head}
		return b, b.merge(ctx, store, keepBoth)
	}
	b.tree = b.tip + "^{tree}"
	return b, nil
}

// onOneRemote finds where `git switch` would start a new branch, so that another
// clone goes on from what was pushed instead of paying for it again.
func (r *Repo) onOneRemote(ctx context.Context, name string) (commit string) {
	found, _ := r.git().line(ctx, "for-each-ref", "--format=%(objectname)", "refs/remotes/*/"+name)
	if strings.Contains(found, "\n") {
		return ""
	}
	return found
}

// IsUnmerged reports whether there is a branch of that name with commits that HEAD lacks.
func (r *Repo) IsUnmerged(ctx context.Context, name string) bool {
	id, _ := r.commitOf(ctx, "refs/heads/"+name)
	return id != "" && !r.isAncestor(ctx, id, "HEAD")
}

// Start creates the branch, or merges HEAD into it.
func (b *Branch) Start(ctx context.Context) (err error) {
	if b.tip == "" {
		if err := b.CheckAuthor(ctx); err != nil {
			return err
		}
		from := "HEAD"
		if b.Base != "" {
			from = "branch '" + b.Base + "'"
		}
		if b.tip, err = b.commitTree(ctx, b.tree, "Merge "+from+" into "+b.Name, b.parents...); err != nil {
			return err
		}
	}
	if b.tip == b.at {
		return b.checkFree(ctx)
	}
	return b.moveTo(ctx, b.tip, "start")
}

// moveTo returns an *InTheWayError rather than lose anything of the user's.
func (b *Branch) moveTo(ctx context.Context, commit, why string) error {
	r := b.repo
	checkUnmoved := func() error {
		now, err := r.commitOf(ctx, b.ref())
		if err == nil && now != b.at {
			return &InTheWayError{"branch " + b.Name, "was moved while the run was going"}
		}
		return err
	}
	if err := errors.Join(b.checkFree(ctx), checkUnmoved()); err != nil {
		return err
	}
	head, err := r.Head(ctx)
	if err != nil {
		return err
	}
	if head != b.ref() {
		if _, err := r.git().run(ctx, "update-ref", "-m", "harness: "+why, b.ref(), commit, b.at); err != nil {
			if moved := checkUnmoved(); moved != nil {
				return moved
			}
			return err
		}
	} else {
		// A post-merge hook would run an agent's files outside any sandbox.
		git := r.git().configured("core.hooksPath=/dev/null", "gc.auto=0", "maintenance.auto=false", "branch."+b.Name+".mergeOptions=")
		git.env = []string{"GIT_REFLOG_ACTION=harness: " + why}
		git.finishes = true // half of a fast-forward would look like the user's edits
		_, err := git.run(context.WithoutCancel(ctx), "merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures", commit)
		if refused, ok := errors.AsType[*gitError](err); ok {
			return &InTheWayError{"branch " + b.Name, "is checked out, and git cannot update its files (" + strings.Join(strings.Fields(refused.stderr), " ") + ")"}
		} else if err != nil {
			return err
		}
	}
	b.at, b.tip, b.tree = commit, commit, commit+"^{tree}"
	return nil
}

// checkFree refuses a branch that another working tree stands on, whose files
// would seem to take our commits back, or that a rebase is about to overwrite.
func (b *Branch) checkFree(ctx context.Context) error {
	r := b.repo
	gitDirs := []string{r.CommonDir}
	linked, _ := os.ReadDir(filepath.Join(r.CommonDir, "worktrees")) // most repositories have none
	for _, entry := range linked {
		gitDirs = append(gitDirs, filepath.Join(r.CommonDir, "worktrees", entry.Name()))
	}
	for _, gitDir := range gitDirs {
		for _, state := range []string{"rebase-merge", "rebase-apply"} {
			if name, _ := os.ReadFile(filepath.Join(gitDir, state, "head-name")); strings.TrimSpace(string(name)) == b.ref() {
				return &InTheWayError{"branch " + b.Name, "is being rebased"}
			}
		}
	}
	if head, err := r.Head(ctx); err != nil || head == b.ref() {
		return err
	}
	where, err := r.git().line(ctx, "for-each-ref", "--format=%(worktreepath)", b.ref())
	if err == nil && where != "" {
		return &InTheWayError{"branch " + b.Name, "is checked out in " + where}
	}
	return err
}
