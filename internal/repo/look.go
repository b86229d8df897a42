package repo

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A Look is the working tree at one moment, before any tree is made of it. That
// is enough to tell that nothing has changed.
type Look struct {
	Repo *Repo
	seen *statCache
}

// Look sees the working tree as git would: tracked files, and untracked ones
// that are not ignored. It writes nothing but its stat cache.
func (r *Repo) Look(ctx context.Context) (*Look, error) {
	for tries := 1; ; tries++ {
		seen, err := r.refresh(ctx)
		if err == nil {
			return &Look{r, seen}, nil
		}
		if tries == 3 || !errors.Is(err, errChanging) && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
}

// Digest stands for every file, and for the rules by which git saw them.
func (l *Look) Digest() string { return l.seen.digest }

// Snapshot makes trees of what was seen.
func (l *Look) Snapshot() *Snapshot { return l.Repo.newSnapshot(l.seen) }

// digestOf leaves out stats, so that touching a file changes nothing.
func digestOf(s *statCache) string {
	h := sha256.New()
	c := &codec{writing: true}
	c.text(&s.settings.digest)
	c.text(&s.rules)
	codeList(c, &s.submodules, c.text)
	codeList(c, &s.unmerged, c.text)
	for i := range s.files {
		if f := &s.files[i]; f.file.Exists() {
			c.text(&f.path)
			c.file(&f.file)
		}
		if len(c.out) > 32<<10 {
			h.Write(c.out)
			c.out = c.out[:0]
		}
	}
	h.Write(c.out)
	return hex.EncodeToString(h.Sum(nil))
}

// IsMerging reports whether a merge waits for its commit.
func (r *Repo) IsMerging() bool {
	if _, err := os.Stat(filepath.Join(r.GitDir, "MERGE_HEAD")); err != nil {
		return false
	}
	// The file is still there while the post-merge hook runs.
	_, err := r.git().run(context.Background(), "merge-base", "--is-ancestor", "MERGE_HEAD", "HEAD")
	return err != nil
}

// Visible lists the files that git would see below dir, relative to it.
func Visible(dir string) ([]string, error) {
	ctx := context.Background()
	r, err := Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	// No file comes or goes without changing its folder, so files need no stat.
	seen := r.loadStatCache()
	if current, _, err := r.listIsCurrent(seen); err != nil || !current {
		look, err := r.Look(ctx)
		if err != nil {
			return nil, err
		}
		seen = look.seen
	}
	var paths []string
	for i := range seen.files {
		if f := &seen.files[i]; f.file.Exists() && within(r.Prefix, f.path) {
			paths = append(paths, strings.TrimPrefix(f.path[len(r.Prefix):], "/"))
		}
	}
	return paths, nil
}
