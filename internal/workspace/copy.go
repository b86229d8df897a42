package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"harness.example/harness/internal/repo"
)

// findCopies lists the files that `copy` brings: those that no snapshot has.
func (p *Pool) findCopies() ([]string, error) {
	r := p.Snapshot.Repo
	var copies []string
	for _, root := range p.copy.Roots() {
		err := filepath.WalkDir(filepath.Join(r.Dir(), root), func(path string, e fs.DirEntry, err error) error {
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			} else if err != nil {
				return err
			} else if e.IsDir() && e.Name() == ".git" {
				return fs.SkipDir
			}
			name, _ := filepath.Rel(r.Dir(), path)
			if (e.Type().IsRegular() || e.Type() == fs.ModeSymlink) && p.copy.Match(name) && !p.Snapshot.Project.Has(name) {
				copies = append(copies, filepath.Join(r.Prefix, name))
			}
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("cannot read what the workspace copies: %w", err)
		}
	}
	slices.Sort(copies)
	return copies, nil
}

func (p *Pool) isCopy(path string) bool {
	_, ok := slices.BinarySearch(p.copies, path)
	return ok
}

// bringCopies copies each file again unless it is as this run left it.
func (c *Checkout) bringCopies() error {
	for _, name := range c.pool.copies {
		if c.whole.Has(name) || c.options.Hide != nil && c.options.Hide(c.pool.Snapshot.Repo.FromProject(name)) {
			delete(c.slot.copied, name)
			continue
		}
		path := filepath.Join(c.slot.top, name)
		if now, err := os.Lstat(path); err == nil {
			if then := c.slot.copied[name]; then != nil && os.SameFile(now, then) && now.ModTime().Equal(then.ModTime()) && now.Mode() == then.Mode() {
				continue
			}
		}
		source := filepath.Join(c.pool.Snapshot.Repo.Root, name)
		original, err := os.Lstat(source)
		if err == nil {
			err = errors.Join(repo.RemoveAll(path), os.MkdirAll(filepath.Dir(path), 0o777), repo.CopyFile(source, path))
		}
		if err == nil && original.Mode().IsRegular() { // an old mtime shows even an edit in this clock tick
			err = os.Chtimes(path, original.ModTime(), original.ModTime())
		}
		if err == nil {
			c.slot.copied[name], err = os.Lstat(path)
		}
		if err != nil {
			return fmt.Errorf("cannot copy %s into a checkout: %w", name, err)
		}
	}
	return nil
}
