package repo

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const mirrorHeader = "harness-mirror 1\n"

// A Mirror is a folder that the engine keeps equal to a tree, by difference. It
// trusts nothing in the folder, only the stats that it took itself.
type Mirror struct {
	dir   string
	store *Store

	tree    *Tree // of the whole repository
	files   map[string]stat
	folders map[string]stat
	drift   *drift // from a sweep since which nothing has run
}

// A drift is how a folder differs from its mirror's tree.
type drift struct {
	changed   []Change // of the tree's files
	strangers []string // the topmost entries that are not the tree's; folders end in a slash
	listed    []string // the folders that were read
}

// OpenMirror picks up a folder where Close left it. If its record is missing
// or old, the next Move only has more to do.
func OpenMirror(dir string, store *Store, like *Tree) *Mirror {
	m := &Mirror{dir: dir, store: store, files: map[string]stat{}, folders: map[string]stat{"": {}}}
	data, _ := os.ReadFile(dir + ".stat")
	if c := (&codec{}); c.open(data, mirrorHeader) {
		var id Hash
		var files, folders []seenPath
		codeMirror(c, &id, &files, &folders)
		if tree, err := store.Tree(id, like); err == nil {
			m.tree = tree
			for _, f := range files {
				m.files[f.path] = f.stat
			}
			for _, f := range folders {
				m.folders[f.path] = f.stat
			}
		}
	}
	return m
}

// AssumeMirror takes a folder to have been moved to a tree, and trusts no stat.
func AssumeMirror(dir string, store *Store, tree *Tree) *Mirror {
	m := &Mirror{dir: dir, store: store, tree: tree, files: map[string]stat{}, folders: map[string]stat{"": {}}}
	for path := range tree.All() {
		m.files[path] = stat{}
		for dir := parent(path); dir != ""; dir = parent(dir) {
			m.folders[dir] = stat{}
		}
	}
	return m
}

func codeMirror(c *codec, tree *Hash, files, folders *[]seenPath) {
	c.hash(tree)
	codeList(c, files, c.path)
	codeList(c, folders, c.path)
}

// Close records what the folder holds, for the next run.
func (m *Mirror) Close() error {
	id, files, folders := m.tree.ID(), seenPaths(m.files), seenPaths(m.folders)
	c := &codec{writing: true, out: []byte(mirrorHeader)}
	codeMirror(c, &id, &files, &folders)
	return replaceCache(m.dir+".stat", c.sealed())
}

func seenPaths(stats map[string]stat) []seenPath {
	paths := make([]seenPath, 0, len(stats))
	for path, st := range stats {
		paths = append(paths, seenPath{path, st})
	}
	return paths
}

// Recheck makes the next Move look again at what earlier ones spared.
func (m *Mirror) Recheck() {
	m.drift = nil
	for folder := range m.folders {
		m.folders[folder] = stat{}
	}
}

func (m *Mirror) sweep() (*drift, error) {
	began := time.Now()
	if err := os.MkdirAll(m.dir, 0o777); err != nil {
		return nil, err
	}
	d := &drift{}
	lost := map[string]bool{}
	for _, folder := range slices.Sorted(maps.Keys(m.folders)) {
		path := filepath.Join(m.dir, folder)
		st := lstat(path)
		if lost[folder] = !st.isFolder() || lost[parent(folder)]; lost[folder] || st == m.folders[folder] {
			continue
		}
		if st.Mode&0o700 != 0o700 {
			os.Chmod(path, 0o755)
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, err
		}
		d.listed = append(d.listed, folder)
		for _, e := range entries {
			name := join(folder, e.Name())
			if _, known := m.folders[name]; e.IsDir() && !known && name != ".git" {
				d.strangers = append(d.strangers, name+"/")
			} else if _, known := m.files[name]; !e.IsDir() && !known && name != ".git" {
				d.strangers = append(d.strangers, name)
			}
		}
	}
	files := seenPaths(m.files)
	stats, err := lstatAll(m.dir, len(files), func(i int) string { return files[i].path })
	if err != nil {
		return nil, err
	}
	for i, f := range files {
		st := stats[i]
		if st == f.stat && st != (stat{}) && !lost[parent(f.path)] {
			continue
		}
		c := Change{Path: f.path}
		c.Old, _ = m.tree.Get(f.path)
		if mode := st.fileMode(); mode != 0 && !lost[parent(f.path)] {
			if c.New, err = m.hash(f.path, st); err != nil {
				return nil, err
			}
		}
		if c.New.Same(c.Old) {
			m.files[f.path] = st.trustedAt(began)
		} else {
			d.changed = append(d.changed, c)
		}
	}
	return d, nil
}

func (m *Mirror) hash(name string, st stat) (File, error) {
	path, mode := filepath.Join(m.dir, name), st.fileMode()
	if mode != Symlink && st.Mode&0o600 != 0o600 {
		os.Chmod(path, fs.FileMode(st.Mode).Perm()|0o600)
	}
	id, _, err := hashFile(path, mode)
	return File{Mode: mode, ID: id, Blob: id}, err
}

// A Sparing says what becomes of an entry that is not the tree's.
type Sparing int

const (
	Remove  Sparing = iota
	Spare           // with all that it holds
	Descend         // ask again for what a folder holds
)

// Move makes the folder hold exactly a tree, and what spare chooses.
func (m *Mirror) Move(to *Tree, spare func(path string) Sparing) (err error) {
	d := m.drift
	if m.drift = nil; d == nil {
		if d, err = m.sweep(); err != nil {
			return err
		}
	}
	defer func() {
		if err != nil { // nothing is known of a folder that was half moved
			m.tree, m.files, m.folders = nil, map[string]stat{}, map[string]stat{"": {}}
		}
	}()
	for _, stranger := range d.strangers {
		if err := m.clear(filepath.Clean(stranger), spare); err != nil {
			return err
		}
	}
	touched := map[string]bool{}
	for _, folder := range d.listed {
		touched[folder] = true
	}
	changes := Diff(m.tree.With(d.changed), to)
	for _, c := range slices.Concat(d.changed, changes) {
		delete(m.files, c.Path)
		for dir := parent(c.Path); ; dir = parent(dir) {
			if touched[dir] = true; dir == "" {
				break
			}
		}
	}
	for _, c := range changes {
		if c.Old.Exists() {
			if err := os.Remove(filepath.Join(m.dir, c.Path)); err != nil {
				return err
			}
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(touched)) {
		if err := m.placeFolder(folder, to, spare); err != nil {
			return err
		}
	}
	for _, c := range changes {
		if c.New.Exists() {
			if err := m.placeFile(c.Path, c.New); err != nil {
				return err
			}
		}
	}
	for _, c := range slices.Concat(d.changed, changes) {
		if to.Has(c.Path) {
			m.files[c.Path] = lstat(filepath.Join(m.dir, c.Path))
		}
	}
	// Nothing else writes here during a move, so only its last moments are in doubt.
	ended := time.Now()
	for _, c := range slices.Concat(d.changed, changes) {
		if st, ok := m.files[c.Path]; ok {
			m.files[c.Path] = st.trustedAt(ended)
		}
	}
	for folder := range touched {
		if _, ok := m.folders[folder]; ok {
			m.folders[folder] = lstat(filepath.Join(m.dir, folder)).trustedAt(ended)
		}
	}
	m.tree = to
	return nil
}

// placeFolder makes or removes a folder, whose parents are already in place.
func (m *Mirror) placeFolder(folder string, to *Tree, spare func(string) Sparing) error {
	path := filepath.Join(m.dir, folder)
	if folder != "" && to.Sub(folder) == nil {
		delete(m.folders, folder)
		if _, reachable := m.folders[parent(folder)]; reachable && lstat(path).isFolder() {
			return m.clear(folder, spare)
		}
		return nil
	}
	m.folders[folder] = stat{}
	if lstat(path).isFolder() {
		return nil
	}
	os.Remove(path) // something spared may be in the way
	return os.Mkdir(path, 0o777)
}

func (m *Mirror) placeFile(name string, file File) error {
	path := filepath.Join(m.dir, name)
	err := m.store.writeFile(path, file)
	if errors.Is(err, fs.ErrExist) { // something spared is in the way
		if err = RemoveAll(path); err == nil {
			err = m.store.writeFile(path, file)
		}
	}
	return err
}

func (m *Mirror) clear(name string, spare func(string) Sparing) error {
	path := filepath.Join(m.dir, name)
	switch sparing := spare(name); {
	case sparing == Spare:
		return nil
	case sparing == Remove || !lstat(path).isFolder():
		return RemoveAll(path)
	}
	entries, err := os.ReadDir(path)
	for _, e := range entries {
		err = errors.Join(err, m.clear(join(name, e.Name()), spare))
	}
	os.Remove(path) // only if nothing was spared
	return err
}

// RemoveAll also removes read-only folders, such as Go's module cache makes.
func RemoveAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	filepath.WalkDir(path, func(path string, e fs.DirEntry, _ error) error {
		if e != nil && e.IsDir() {
			os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}
