package repo

import (
	"compress/zlib"
	"context"
	"crypto/sha1"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// Salvage leaves only sound objects in the store, and puts back those that the
// working tree has too. Trees may then lack files: Broken finds them, and Prune
// must follow. Monopolize comes first.
func (s *Store) Salvage(ctx context.Context, snapshot *Snapshot) error {
	if err := s.layOut(); err != nil {
		return err
	}
	objects := filepath.Join(s.dir, "objects")
	folders, err := os.ReadDir(objects)
	for _, folder := range folders {
		entries, _ := os.ReadDir(filepath.Join(objects, folder.Name()))
		for _, e := range entries {
			if path := filepath.Join(objects, folder.Name(), e.Name()); len(folder.Name()) == 2 {
				err = errors.Join(err, removeUnlessSound(path, ParseHash(folder.Name()+e.Name())))
			}
		}
	}
	packs, _ := os.ReadDir(filepath.Join(objects, "pack"))
	for _, e := range packs {
		if name, ok := strings.CutSuffix(e.Name(), ".pack"); ok && err == nil {
			err = s.salvagePack(ctx, filepath.Join(objects, "pack", name))
		}
	}
	if s.reindex(); err != nil {
		return err
	}
	var missing []Change
	for path, file := range snapshot.root.All() {
		if !snapshot.seenAt(path).sparse && !s.has(file.ID) {
			missing = append(missing, Change{Path: path, New: file})
		}
	}
	return errors.Join(s.importFiles(ctx, snapshot.Repo.Root, missing), s.putEveryFolder(snapshot.root))
}

func removeUnlessSound(path string, id Hash) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	sum := sha1.New()
	content, err := zlib.NewReader(file)
	if err == nil {
		_, err = io.Copy(sum, content)
	}
	if err == nil && Hash(sum.Sum(nil)) == id {
		return nil
	}
	return os.Remove(path)
}

// salvagePack turns a damaged pack into loose objects, as far as it can be read.
// Without its index, git no longer takes those objects to be there.
func (s *Store) salvagePack(ctx context.Context, name string) error {
	if _, err := s.git().run(ctx, "verify-pack", name+".idx"); exitOf(err) == 0 {
		return err
	}
	pack, err := os.Open(name + ".pack")
	if err != nil {
		return err
	}
	defer pack.Close()
	if err := os.Remove(name + ".idx"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	git := s.git()
	git.stdin = pack
	if _, err := git.run(ctx, "unpack-objects", "-r", "-q"); err != nil && (exitOf(err) == 0 || diskFull(err)) {
		return err
	}
	return os.Remove(pack.Name())
}

func (s *Store) putEveryFolder(t *Tree) error {
	for _, e := range t.entries {
		if e.sub != nil {
			if err := s.putEveryFolder(e.sub); err != nil {
				return err
			}
		}
	}
	_, err := s.write(plumbing.TreeObject, t.encode())
	return err
}

// Broken returns those of roots that lead to an object which the store lacks.
func (s *Store) Broken(ctx context.Context, roots []Hash) (map[Hash]bool, error) {
	broken := map[Hash]bool{}
	var search func(roots []Hash) error
	search = func(roots []Hash) error {
		_, err := s.git().reading(revisions(roots)).run(ctx, "rev-list", "--objects", "--quiet", "--stdin")
		switch {
		case exitOf(err) != 128 || len(roots) == 0:
			return err
		case len(roots) == 1:
			broken[roots[0]] = true
			return nil
		}
		return errors.Join(search(roots[:len(roots)/2]), search(roots[len(roots)/2:]))
	}
	return broken, search(roots)
}
