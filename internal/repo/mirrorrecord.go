package repo

import (
	"slices"
	"strings"

	"harness.example/harness/internal/cache"
)

const mirrorHeader = "harness-mirror 2\n"

// OpenMirror picks up a folder where Close left it. If its record is missing
// or old, the next Move only has more to do.
func OpenMirror(dir string, store *Store, like *Tree) *Mirror {
	m := &Mirror{dir: dir, store: store, folders: map[string]stat{"": {}}}
	if content, ok := cache.Read(dir+".stat", mirrorHeader); ok {
		var id Hash
		var files []seenFile
		var folders []seenPath
		codeMirror(&codec{in: content}, &id, &files, &folders)
		if tree, err := store.Tree(id, like); err == nil {
			m.tree, m.files = tree, files
			for _, f := range folders {
				m.folders[f.path] = f.stat
			}
		}
	}
	return m
}

// AssumeMirror takes a folder to have been moved to a tree, and trusts no stat.
func AssumeMirror(dir string, store *Store, tree *Tree) *Mirror {
	m := &Mirror{dir: dir, store: store, tree: tree, folders: map[string]stat{"": {}}}
	for path, file := range tree.All() {
		m.files = append(m.files, seenFile{seenPath: seenPath{path, stat{Ctime: distrusted}}, file: file})
		for dir := parent(path); dir != ""; dir = parent(dir) {
			m.folders[dir] = stat{}
		}
	}
	return m
}

// Close records what the folder holds, for the next run.
func (m *Mirror) Close() error {
	m.stopWatching()
	id, folders := m.tree.ID(), m.sortedFolders()
	c := &codec{writing: true, out: m.indexBuffer[:0]}
	codeMirror(c, &id, &m.files, &folders)
	return cache.Write(m.dir+".stat", mirrorHeader, c.out)
}

func codeMirror(c *codec, tree *Hash, files *[]seenFile, folders *[]seenPath) {
	c.hash(tree)
	codeList(c, files, func(f *seenFile) {
		c.path(&f.seenPath)
		c.file(&f.file)
	})
	codeList(c, folders, c.path)
}

// sortedFolders starts with the top.
func (m *Mirror) sortedFolders() []seenPath {
	folders := make([]seenPath, 0, len(m.folders))
	for path, st := range m.folders {
		folders = append(folders, seenPath{path, st})
	}
	slices.SortFunc(folders, func(a, b seenPath) int { return strings.Compare(a.path, b.path) })
	return folders
}

// record merges sorted files into the mirror's, and drops those that do not exist.
func (m *Mirror) record(files []seenFile) {
	var added []seenFile
	for _, f := range files {
		if i, ok := searchFiles(m.files, f.path); ok {
			m.files[i] = f
		} else {
			added = append(added, f)
		}
	}
	old := len(m.files)
	m.files = append(m.files, added...)
	for end := len(m.files) - 1; len(added) > 0; end-- {
		if last := added[len(added)-1]; old > 0 && m.files[old-1].path > last.path {
			old--
			m.files[end] = m.files[old]
		} else {
			m.files[end], added = last, added[:len(added)-1]
		}
	}
	m.files = slices.DeleteFunc(m.files, func(f seenFile) bool { return !f.file.Exists() })
}
