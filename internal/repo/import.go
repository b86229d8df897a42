package repo

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/sourcegraph/conc"
)

// Past these sizes one pack, streamed through git, beats loose objects.
const (
	manyFiles = 100
	largeFile = 8 << 20
)

// Changed reports whether an error came from a file that changed after it was
// scanned.
func Changed(err error) bool { return errors.Is(err, errChanging) }

// importFiles copies files below root into the store, and fails if one is no
// longer what it was when it was hashed.
func (s *Store) importFiles(ctx context.Context, root string, files []Change) error {
	var packed []Change
	for _, f := range files {
		if len(files) > manyFiles || lstat(filepath.Join(root, f.Path)).Size > largeFile {
			packed = append(packed, f)
			continue
		}
		var content bytes.Buffer
		if err := copyChecked(&content, root, f, func(int64) {}); err != nil {
			return err
		}
		if _, err := s.write(plumbing.BlobObject, content.Bytes()); err != nil {
			return err
		}
	}
	if len(packed) == 0 {
		return nil
	}
	return s.feed(ctx, func(w io.Writer) error {
		buffered := bufio.NewWriterSize(w, 64<<10)
		for _, f := range packed {
			if err := copyChecked(buffered, root, f, func(size int64) { fmt.Fprintf(buffered, "blob\ndata %d\n", size) }); err != nil {
				return err
			}
		}
		buffered.WriteString("done\n")
		return buffered.Flush()
	}, "fast-import", "--quiet", "--done", "--depth=0", "--big-file-threshold=8m")
}

func copyChecked(w io.Writer, root string, f Change, begin func(size int64)) error {
	path := filepath.Join(root, f.Path)
	content, size, err := openContent(path, lstat(path).fileMode())
	if err == nil {
		defer content.Close()
		begin(size)
		var id Hash
		if id, _, err = hashContent(w, content, size); err == nil && id != f.New.ID {
			err = errChanging
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = errChanging
	}
	if err != nil {
		return fmt.Errorf("cannot save %s: %w", f.Path, err)
	}
	return nil
}

// copyObjects copies files that are only objects in another repository.
func (s *Store) copyObjects(ctx context.Context, from gitCommand, files []Change) error {
	if len(files) == 0 {
		return nil
	}
	var ids strings.Builder
	for _, f := range files {
		fmt.Fprintln(&ids, f.New.ID)
	}
	return s.feed(ctx, func(w io.Writer) error {
		from.stdout = w
		_, err := from.reading(ids.String()).run(ctx, "pack-objects", "--stdout", "--quiet", "--window=0")
		return err
	}, "index-pack", "--stdin")
}

// feed runs a git command that adds objects to the store, on what write writes.
func (s *Store) feed(ctx context.Context, write func(io.Writer) error, args ...string) error {
	r, w := io.Pipe()
	var writer conc.WaitGroup
	var writeErr error
	writer.Go(func() {
		writeErr = write(w)
		w.Close()
	})
	_, err := s.addPacks(func(objects string) error {
		git := s.git()
		git.stdin = r
		git.env = append(git.env, "GIT_OBJECT_DIRECTORY="+objects, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=fastimport.unpackLimit", "GIT_CONFIG_VALUE_0=0")
		_, err := git.run(ctx, args...)
		return err
	})
	r.Close()
	writer.Wait()
	if errors.Is(writeErr, io.ErrClosedPipe) {
		return cmp.Or(err, writeErr)
	}
	return cmp.Or(writeErr, err)
}
