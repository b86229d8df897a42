package repo

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// AbsentSubmodules returns the project's submodules that are not checked out.
func (s *Snapshot) AbsentSubmodules() []string {
	var absent []string
	for _, folder := range s.seen.submodules {
		if within(s.Repo.Prefix, folder) && gitDirOf(filepath.Join(s.Repo.Root, folder)) == "" {
			absent = append(absent, s.Repo.FromProject(folder))
		}
	}
	return absent
}

// LFSPointers returns the project's files that only stand for content in LFS.
func (s *Snapshot) LFSPointers(ctx context.Context) ([]string, error) {
	if !s.seen.settings.outside.anything && !slices.ContainsFunc(s.seen.ruleFiles, func(f seenPath) bool { return baseName(f.path) == attributesFile }) {
		return nil, nil
	}
	const longestPointer = 1024
	paths, err := gitCommand{dir: s.Repo.Dir()}.records(ctx, "ls-files", "-z", ":(attr:filter=lfs)")
	return slices.DeleteFunc(paths, func(path string) bool {
		if s.seenAt(s.Repo.fromRoot(path)).sparse {
			return false
		}
		path = filepath.Join(s.Repo.Dir(), path)
		if lstat(path).Size > longestPointer {
			return true
		}
		text, _ := os.ReadFile(path)
		return !strings.HasPrefix(string(text), "version https://git-lfs.")
	}), err
}
