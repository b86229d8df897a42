package repo

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A Mirror is a folder that the engine keeps equal to a tree, by difference. It
// trusts nothing in the folder, only the stats that it took itself.
type Mirror struct {
	dir   string
	store *Store

	tree    *Tree      // of the whole repository
	files   []seenFile // the tree's, sorted by path
	folders map[string]stat
	drift   *drift // from a sweep since which nothing has run
	sweeps  int
	watch   *watch // nil while every stat is taken

	indexBuffer []byte // reused, since every move fills it
}

// A drift is how a folder differs from its mirror's tree.
type drift struct {
	changed   []Change // of the tree's files
	strangers []string // the topmost entries that are not the tree's; folders end in a slash
	listed    []string // the folders that were read
	lost      []string // the topmost folders that are gone, or are something else now; sorted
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
	m.beginSweep()
	d := &drift{}
	if err := m.sweepFolder(d, ""); err != nil {
		return nil, err
	}
	folders := m.sortedFolders()[1:]
	differing, err := m.differing(len(folders), func(i int) *seenPath { return &folders[i] })
	for i := 0; i < len(differing) && err == nil; i++ {
		err = m.sweepFolder(d, folders[differing[i].index].path)
	}
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(m.files) && len(d.lost) > 0; i++ {
		if d.isLost(m.files[i].path) { // it may look the same through a link
			m.files[i].stat.Ctime = distrusted
		}
	}
	if differing, err = m.differing(len(m.files), func(i int) *seenPath { return &m.files[i].seenPath }); err != nil {
		return nil, err
	}
	for _, other := range differing {
		f := &m.files[other.index]
		c := Change{Path: f.path}
		c.Old, _ = m.tree.Get(f.path)
		if other.now.fileMode() != 0 && !d.isLost(f.path) {
			if c.New, err = m.hash(f.path, other.now); err != nil {
				return nil, err
			}
		}
		if c.New.Same(c.Old) {
			f.stat = other.now.trustedAt(began)
		} else {
			d.changed = append(d.changed, c)
		}
	}
	m.endSweep()
	return d, nil
}

// sweepFolder comes after that of the folder's parent, which it may make readable.
func (m *Mirror) sweepFolder(d *drift, folder string) error {
	path := filepath.Join(m.dir, folder)
	st := lstat(path)
	switch {
	case d.isLost(folder):
		return nil
	case !st.isFolder():
		d.lost = append(d.lost, folder)
		return nil
	case st == m.folders[folder]:
		return nil
	case st.Mode&0o700 != 0o700:
		os.Chmod(path, 0o755)
	}
	entries, err := os.ReadDir(path)
	d.listed = append(d.listed, folder)
	known := m.tree.Sub(folder)
	for _, e := range entries {
		name := e.Name()
		if e.IsDir() {
			name += "/"
		}
		if _, ok := search(known.list(), name); !ok && (folder != "" || e.Name() != ".git") {
			d.strangers = append(d.strangers, join(folder, name))
		}
	}
	return err
}

func (d *drift) isLost(path string) bool {
	for {
		if _, lost := slices.BinarySearch(d.lost, path); lost || path == "" {
			return lost
		}
		path = parent(path)
	}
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
			m.tree, m.files, m.folders = nil, nil, map[string]stat{"": {}}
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
	moved := ChangedPaths(slices.Concat(d.changed, changes))
	slices.Sort(moved)
	moved = slices.Compact(moved)
	for _, path := range moved {
		for dir := parent(path); ; dir = parent(dir) {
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
	errs := make([]error, len(changes))
	inParallel(len(changes), func(i int) {
		if c := changes[i]; c.New.Exists() {
			errs[i] = m.placeFile(c.Path, c.New)
		}
	})
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	placed := make([]seenFile, len(moved))
	for i, path := range moved {
		placed[i].path, placed[i].stat = path, lstat(filepath.Join(m.dir, path))
		placed[i].file, _ = to.Get(path)
		m.watch.doubt(path, itself)
	}
	// Nothing else writes here during a move, so only its last moments are in doubt.
	ended := time.Now()
	for i, f := range placed {
		placed[i].stat = f.stat.trustedAt(ended)
	}
	m.record(placed)
	for folder := range touched {
		if _, ok := m.folders[folder]; ok {
			m.folders[folder] = lstat(filepath.Join(m.dir, folder)).trustedAt(ended)
			m.watch.doubt(folder, itself)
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
	err := m.store.createFile(path, file)
	if errors.Is(err, fs.ErrExist) { // something spared is in the way
		if err = RemoveAll(path); err == nil {
			err = m.store.createFile(path, file)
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
