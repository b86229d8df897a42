package repo

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
)

const (
	ignoreFile     = ".gitignore"
	attributesFile = ".gitattributes"
	submoduleMode  = 0o160000
)

// list asks git which files it sees, and notes everything whose change could
// alter that answer. What is known of each file carries over from old.
func (r *Repo) list(ctx context.Context, old *statCache, began time.Time) (*statCache, error) {
	settings, watched, err := r.readSettings(ctx)
	if err != nil {
		return nil, err
	}
	cache := &statCache{environment: gitEnvironment(), settings: settings}
	if err := cache.addFiles(ctx, r.Root, "", "--others", "--exclude-standard"); err != nil {
		return nil, err
	}
	slices.SortStableFunc(cache.files, func(a, b seenFile) int { return strings.Compare(a.path, b.path) })
	cache.files = slices.CompactFunc(cache.files, func(a, b seenFile) bool { return a.path == b.path })
	cache.unmerged = slices.Compact(cache.unmerged)

	folders, ruleFiles, err := r.listFolders(ctx, cache.files)
	if err != nil {
		return nil, err
	}
	for _, folder := range folders {
		if folder.stat = lstat(filepath.Join(r.Root, folder.path)).trustedAt(began); folder.stat.Ctime == distrusted {
			folder.names = "" // git may have seen others
		}
		cache.folders = append(cache.folders, folder)
	}
	for _, path := range append(watched, ruleFiles...) {
		cache.ruleFiles = append(cache.ruleFiles, seenPath{path, statThroughLinks(path).trustedAt(began)})
		if path == filepath.Join(r.GitDir, "index") { // the list of files says all that matters of it
			continue
		}
		text, _ := os.ReadFile(path)
		cache.rules = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(text, "\x00%s%s", path, cache.rules)))
		if baseName(path) == attributesFile {
			cache.settings.digest = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(text, "\x00%s%s", path, cache.settings.digest)))
		}
	}

	for i := range cache.files {
		f := &cache.files[i]
		f.stat.Ctime = distrusted
		if j, ok := old.search(f.path); ok && !f.sparse && !old.files[j].sparse &&
			old.files[j].indexMode == f.indexMode && old.settings.digest == cache.settings.digest {
			*f = old.files[j]
		}
	}
	return cache, nil
}

func (s *statCache) search(path string) (int, bool) { return searchFiles(s.files, path) }

func searchFiles(files []seenFile, path string) (int, bool) {
	return slices.BinarySearchFunc(files, path, func(f seenFile, path string) int { return strings.Compare(f.path, path) })
}

// addFiles lists one repository. A submodule's tracked files count as files of
// ours, so that checks can build with them.
func (s *statCache) addFiles(ctx context.Context, root, prefix string, flags ...string) error {
	records, err := gitCommand{dir: filepath.Join(root, prefix)}.records(ctx, append([]string{"ls-files", "-z", "-t", "--stage"}, flags...)...)
	if err != nil {
		return err
	}
	for _, record := range records {
		if path, untracked := strings.CutPrefix(record, "? "); untracked {
			if !strings.HasSuffix(path, "/") { // that is another repository
				s.files = append(s.files, seenFile{seenPath: seenPath{path: join(prefix, path)}})
			}
			continue
		}
		details, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(details) // tag, mode, id, stage
		if len(fields) != 4 {
			return fmt.Errorf("git ls-files printed %q", record)
		}
		path = join(prefix, path)
		mode, _ := strconv.ParseUint(fields[1], 8, 32)
		if fields[3] != "0" {
			s.unmerged = append(s.unmerged, path)
		}
		if mode == submoduleMode {
			s.submodules = append(s.submodules, path)
			if gitDirOf(filepath.Join(root, path)) != "" {
				if err := s.addFiles(ctx, root, path); err != nil {
					return err
				}
			}
			continue
		}
		f := seenFile{seenPath: seenPath{path: path}, indexMode: Mode(mode)}
		if f.sparse = fields[0] == "S" && lstat(filepath.Join(root, path)) == (stat{}); f.sparse {
			id := plumbing.NewHash(fields[2])
			f.file = File{Mode: Mode(mode), ID: id, Blob: id}
		}
		s.files = append(s.files, f)
	}
	return nil
}

// listFolders finds every folder in which a new file would be seen, empty ones
// included, and the rule files in them, ignored ones included.
func (r *Repo) listFolders(ctx context.Context, files []seenFile) (folders []seenFolder, ruleFiles []string, err error) {
	holdsFiles := map[string]bool{}
	for _, f := range files {
		for dir := parent(f.path); dir != "" && !holdsFiles[dir]; dir = parent(dir) {
			holdsFiles[dir] = true
		}
	}
	for pending := []string{""}; len(pending) > 0; {
		var uncertain []string
		for ; len(pending) > 0; pending = pending[1:] {
			folder := pending[0]
			entries, err := os.ReadDir(filepath.Join(r.Root, folder)) // if it fails, git cannot see into it either
			folders = append(folders, seenFolder{seenPath{path: folder}, digestOfNames(entries, err)})
			for _, e := range entries {
				switch path := join(folder, e.Name()); {
				case e.Name() == ignoreFile || e.Name() == attributesFile:
					ruleFiles = append(ruleFiles, filepath.Join(r.Root, path))
				case !e.IsDir() || e.Name() == ".git":
				case holdsFiles[path]:
					pending = append(pending, path)
				case gitDirOf(filepath.Join(r.Root, path)) != "":
					folders = append(folders, seenFolder{seenPath: seenPath{path: path}})
				default:
					uncertain = append(uncertain, path)
				}
			}
		}
		ignored, err := checkIgnore(ctx, r.git(), uncertain)
		if err != nil {
			return nil, nil, err
		}
		pending = slices.DeleteFunc(uncertain, func(path string) bool { return ignored[path] })
	}
	slices.SortFunc(folders, func(a, b seenFolder) int { return strings.Compare(a.path, b.path) })
	slices.Sort(ruleFiles)
	return folders, ruleFiles, nil
}

// digestOfNames is "" for a folder that could not be read.
func digestOfNames(entries []os.DirEntry, err error) string {
	var names []byte
	for _, e := range entries {
		names = append(binary.AppendUvarint(append(names, e.Name()+"/"...), uint64(e.Type())), 0)
	}
	if err != nil {
		return ""
	}
	sum := sha256.Sum256(names)
	return string(sum[:16])
}
