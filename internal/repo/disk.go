package repo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/sourcegraph/conc/iter"
	"golang.org/x/sys/unix"
)

// syncAll waits until files and folders would survive a power cut. It passes
// over links and what is missing. Several at once share the disk's commits.
func syncAll(paths ...string) error {
	_, err := iter.Mapper[string, struct{}]{MaxGoroutines: 16}.MapErr(paths, func(path *string) (none struct{}, err error) {
		if st := lstat(*path); st == (stat{}) || st.fileMode() == Symlink {
			return none, nil
		}
		file, err := os.Open(*path)
		if err != nil {
			return none, err
		}
		defer file.Close()
		if err = file.Sync(); errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
			return none, nil // some shared folders cannot
		}
		return none, err
	})
	return err
}

// diskFull reports whether an error, ours or git's, came from want of space.
func diskFull(err error) bool {
	if failed, ok := errors.AsType[*gitError](err); ok {
		return tellsOfFullDisk(failed.stderr)
	}
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

func tellsOfFullDisk(output string) bool {
	text := strings.ToLower(output)
	return strings.Contains(text, "no space left") || strings.Contains(text, "out of diskspace") || strings.Contains(text, "disk quota exceeded")
}

// Starved returns an error if want of space in dirs explains why a process
// failed. One that says so has often freed its temporary files again by now.
func Starved(output string, dirs ...string) error {
	least := uint64(1 << 20)
	if tellsOfFullDisk(output) {
		least = 2 << 30
	}
	for _, dir := range dirs {
		var disk unix.Statfs_t
		if unix.Access(dir, unix.W_OK) != nil || unix.Statfs(dir, &disk) != nil {
			continue
		}
		// Some file systems count no blocks, and some no files.
		if disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < least || disk.Files > 0 && disk.Ffree == 0 {
			return fmt.Errorf("a process failed in %s: %w", dir, syscall.ENOSPC)
		}
	}
	return nil
}

const diskFullAdvice = "A disk is full. Free some space (`harness clean` may help) and run again: what agents have made is kept."

// ExplainFullDisk adds the way forward to an error that came from want of space.
func ExplainFullDisk(err error) error {
	if !diskFull(err) || strings.Contains(err.Error(), diskFullAdvice) {
		return err
	}
	return fmt.Errorf("%w\n%s", err, diskFullAdvice)
}

// DiskUse is the size of the files at and below path.
func DiskUse(path string) (bytes int64) {
	filepath.WalkDir(path, func(path string, e fs.DirEntry, _ error) error {
		if e != nil && !e.IsDir() {
			bytes += lstat(path).Size
		}
		return nil
	})
	return bytes
}
