package repo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// An InTheWayError says why delivering would overwrite something of the user's.
type InTheWayError struct{ Path, Why string }

func (e *InTheWayError) Error() string { return e.Path + " " + e.Why }

// Deliver takes the working tree from one version of the project to another.
// It writes nothing unless every file that it would touch is still as from has
// it. A file that is merely ignored in to stays on disk.
func (s *Snapshot) Deliver(ctx context.Context, store *Store, from, to *Tree) error {
	changes, err := s.toDeliver(ctx, store, from, to)
	if err != nil || len(changes) == 0 {
		return err
	}
	dir, err := store.tempDir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	// Staging first means that a full disk stops before anything has changed,
	// and leaves the least time between looking and writing.
	staged := func(i int) string { return filepath.Join(dir, strconv.Itoa(i)) }
	for i, c := range changes {
		if c.New.Exists() {
			if err := store.writeFile(staged(i), c.New); err != nil {
				return err
			}
		}
	}
	removed := map[string]bool{}
	for _, c := range changes {
		removed[c.Path] = !c.New.Exists()
	}
	for _, c := range changes {
		if why := s.obstacle(c, removed); why != "" {
			return &InTheWayError{c.Path, why}
		}
	}
	for _, c := range changes {
		if !c.New.Exists() {
			if err := removeAndPrune(s.Repo.Root, c.Path, s.Repo.Prefix); err != nil {
				return err
			}
		}
	}
	for i, c := range changes {
		if c.New.Exists() {
			if err := moveInto(staged(i), filepath.Join(s.Repo.Root, c.Path), c.Old.Mode == c.New.Mode); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Snapshot) toDeliver(ctx context.Context, store *Store, from, to *Tree) ([]Change, error) {
	whole := s.Whole(to)
	changes := Diff(s.Whole(from), whole)
	if !touches(changes, ignoreFile) {
		return changes, nil
	}
	ignored, err := s.ignoredIn(ctx, store, whole, ChangedPaths(changes))
	var wanted []Change
	for _, c := range changes {
		if c.New.Exists() || !ignored[c.Path] {
			wanted = append(wanted, c)
		}
	}
	return wanted, err
}

// obstacle says what of the user's a change would destroy, if anything.
func (s *Snapshot) obstacle(c Change, removed map[string]bool) string {
	for dir := parent(c.Path); dir != ""; dir = parent(dir) {
		if st := lstat(filepath.Join(s.Repo.Root, dir)); st != (stat{}) && !st.isFolder() {
			if removed[dir] {
				return ""
			}
			return "cannot be written, because " + dir + " is not a folder"
		}
	}
	path := filepath.Join(s.Repo.Root, c.Path)
	st := lstat(path)
	switch {
	case st == stat{} && s.seenAt(c.Path).sparse:
		if c.New.Exists() {
			return ""
		}
		return "is outside your sparse checkout, so it cannot be deleted"
	case st == stat{}:
		if c.Old.Exists() && c.New.Exists() {
			return "was deleted while the run was going"
		}
		return ""
	case st.isFolder():
		if c.Old.Exists() || !holdsOnly(s.Repo.Root, c.Path, removed) {
			return "is a folder with other files in it"
		}
		return ""
	}
	now := File{Mode: s.seen.settings.mode(st.fileMode(), c.Old.Mode)}
	var err error
	if now.ID, _, err = hashFile(path, st.fileMode()); err == nil && (now.Same(c.Old) || now.Same(c.New)) {
		return ""
	} else if c.Old.Exists() {
		return "was edited while the run was going"
	}
	return "is in the way: it is ignored, or was created while the run was going"
}

func holdsOnly(root, folder string, files map[string]bool) bool {
	return filepath.WalkDir(filepath.Join(root, folder), func(path string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() && !files[path[len(root)+1:]] {
			return fs.ErrExist
		}
		return err
	}) == nil
}

// removeAndPrune removes a file, and the folders below keep that it leaves empty.
func removeAndPrune(root, path, keep string) error {
	if err := os.Remove(filepath.Join(root, path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for dir := parent(path); dir != keep && dir != "" && syscall.Rmdir(filepath.Join(root, dir)) == nil; {
		dir = parent(dir)
	}
	return nil
}

// moveInto replaces a file in one step, so that a crash never leaves half of it.
func moveInto(staged, path string, keepPermissions bool) error {
	switch old := lstat(path); {
	case old.isFolder():
		if err := os.RemoveAll(path); err != nil { // obstacle saw that only empty folders are left in it
			return err
		}
	case keepPermissions && old.fileMode() != Symlink && old.fileMode() != 0 && lstat(staged).fileMode() != Symlink:
		if err := os.Chmod(staged, fs.FileMode(old.Mode).Perm()); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	err := os.Rename(staged, path)
	if errors.Is(err, syscall.EXDEV) { // the git directory is on another disk
		beside := filepath.Join(filepath.Dir(path), fmt.Sprintf(".harness-%d.tmp", os.Getpid()))
		defer os.Remove(beside)
		if err = CopyFile(staged, beside); err == nil {
			err = os.Rename(beside, path)
		}
	}
	return err
}

// CopyFile copies a file with its permissions, or a link as a link.
func CopyFile(from, to string) error {
	st := lstat(from)
	if st.fileMode() == Symlink {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	}
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fs.FileMode(st.Mode).Perm())
	if err != nil {
		return err
	}
	_, err = out.ReadFrom(in)
	return errors.Join(err, out.Close())
}

// Replace swaps the content of one of the engine's own files in the project,
// such as the lock, unless it no longer holds old. A missing file is empty.
func (r *Repo) Replace(store *Store, name string, old, data []byte) error {
	path := filepath.Join(r.Dir(), name)
	if now, err := os.ReadFile(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if string(now) != string(old) {
		return &InTheWayError{name, "was edited while the run was going"}
	}
	dir, err := store.tempDir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	staged := filepath.Join(dir, "new")
	if err := os.WriteFile(staged, data, 0o666); err != nil {
		return err
	}
	return moveInto(staged, path, true)
}
