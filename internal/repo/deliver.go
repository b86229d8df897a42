package repo

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// An InTheWayError says why delivering would overwrite something of the user's.
type InTheWayError struct{ Path, Why string }

func (e *InTheWayError) Error() string { return e.Path + " " + e.Why }

// An OwnFile is one of the engine's in the project, such as the lock, with the
// text that it must still hold. A missing file is empty.
type OwnFile struct {
	Name     string
	Old, New []byte
}

// Enclosures go with a delivery.
type Enclosures struct {
	Own  []OwnFile // written last
	Note string    // for the user, should the delivery be cut short
}

// Deliver takes the working tree from one version of the project to another.
// It writes nothing unless every file that it would touch is still as from has
// it. A file that is merely ignored in to stays on disk. If it is cut short,
// FinishDeliveries does the rest.
func (s *Snapshot) Deliver(ctx context.Context, store *Store, from, to *Tree, with Enclosures) error {
	changes, err := s.toDeliver(ctx, store, from, to)
	if err != nil || len(changes)+len(with.Own) == 0 {
		return err
	}
	p, err := s.Repo.newParcel(ctx, with.Note)
	if err != nil {
		return err
	}
	// Staging first means that a full disk stops before anything has changed,
	// and leaves the least time between looking and writing.
	if err := s.stage(p, store, changes, with.Own); err != nil {
		p.discard()
		return err
	}
	removed := map[string]bool{}
	for _, c := range changes {
		removed[c.Path] = !c.New.Exists()
	}
	return p.send(func() error {
		for _, c := range changes {
			if why := s.obstacle(c, removed); why != "" {
				return &InTheWayError{c.Path, why}
			}
		}
		for _, own := range with.Own {
			if now, err := os.ReadFile(filepath.Join(s.Repo.Dir(), own.Name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			} else if !bytes.Equal(now, own.Old) {
				return &InTheWayError{own.Name, "was edited while the run was going"}
			}
		}
		return nil
	})
}

// stage puts removals first, since they may make way for a folder.
func (s *Snapshot) stage(p *parcel, store *Store, changes []Change, own []OwnFile) error {
	for _, c := range changes {
		if !c.New.Exists() {
			p.Files = append(p.Files, parcelFile{Path: []byte(c.Path), Was: c.Old.ID.String()})
		}
	}
	for _, c := range changes {
		if !c.New.Exists() {
			continue
		}
		if err := store.writeFile(p.staged(len(p.Files)), c.New); err != nil {
			return err
		}
		f := parcelFile{Path: []byte(c.Path), Now: c.New.ID.String(), KeepPermissions: c.Old.Mode == c.New.Mode}
		if c.Old.Exists() && !s.seenAt(c.Path).sparse {
			f.Was = c.Old.ID.String()
		}
		p.Files = append(p.Files, f)
	}
	for _, o := range own {
		staged := p.staged(len(p.Files))
		if err := os.WriteFile(staged, o.New, 0o666); err != nil {
			return err
		}
		f := parcelFile{Path: []byte(s.Repo.fromRoot(o.Name)), Now: contentAt(staged), KeepPermissions: true, Own: true}
		f.Was = contentAt(p.path(f))
		p.Files = append(p.Files, f)
	}
	return nil
}

func (s *Snapshot) toDeliver(ctx context.Context, store *Store, from, to *Tree) ([]Change, error) {
	if from == to {
		return nil, nil
	}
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
	if dir := fileAbove(s.Repo.Root, c.Path); removed[dir] {
		return ""
	} else if dir != "" {
		return "cannot be written, because " + dir + " is not a folder"
	}
	path := filepath.Join(s.Repo.Root, c.Path)
	st := lstat(path)
	switch {
	case st == stat{} && s.seenAt(c.Path).sparse:
		if c.New.Exists() {
			return ""
		}
		return "is outside your sparse checkout, so it cannot be deleted until you run `git sparse-checkout add` on its folder"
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

// fileAbove returns the topmost of a path's folders that is something else on disk.
func fileAbove(root, path string) (found string) {
	for dir := parent(path); dir != ""; dir = parent(dir) {
		if st := lstat(filepath.Join(root, dir)); st != (stat{}) && !st.isFolder() {
			found = dir
		}
	}
	return found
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
