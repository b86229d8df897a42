package repo

import (
	"crypto/sha1"
	"iter"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
)

// A Hash is the id of a git object.
type Hash = plumbing.Hash

// A Mode is what git records of a file besides its content.
type Mode uint32

const (
	Regular    Mode = 0o100644
	Executable Mode = 0o100755
	Symlink    Mode = 0o120000
	folderMode Mode = 0o40000
)

// A File is one version of a file. The zero File is one that does not exist.
type File struct {
	Mode Mode
	ID   Hash // of its bytes, in the store
	Blob Hash // what git would call it, after line-end conversion and filters
}

// Exists reports whether there is a file.
func (f File) Exists() bool { return f.Mode != 0 }

// Same reports whether two files have the same bytes and mode.
func (f File) Same(g File) bool { return f.Mode == g.Mode && f.ID == g.ID }

// A Tree is an immutable folder of files. Versions of a tree share the folders
// that did not change. The nil Tree is empty.
type Tree struct {
	entries []entry

	hashOnce sync.Once
	id       Hash
	stored   atomic.Bool
}

// A folder's name ends in a slash, which makes string order git's order.
type entry struct {
	name string
	file File
	sub  *Tree
}

func (t *Tree) list() []entry {
	if t == nil {
		return nil
	}
	return t.entries
}

func search(entries []entry, name string) (int, bool) {
	// By index, since an entry takes longer to copy than its name does to compare.
	return sort.Find(len(entries), func(i int) int { return strings.Compare(name, entries[i].name) })
}

func (t *Tree) find(path string) entry {
	for t != nil {
		name := firstName(path)
		i, ok := search(t.entries, name)
		if !ok {
			break
		}
		if len(name) == len(path) {
			return t.entries[i]
		}
		t, path = t.entries[i].sub, path[len(name):]
	}
	return entry{}
}

// firstName is the name of the entry that path starts with.
func firstName(path string) string {
	if slash := strings.IndexByte(path, '/'); slash >= 0 {
		return path[:slash+1]
	}
	return path
}

// Get returns the file at path.
func (t *Tree) Get(path string) (File, bool) {
	file := t.find(path).file
	return file, file.Exists()
}

// Has reports whether there is a file at path.
func (t *Tree) Has(path string) bool { return t.find(path).file.Exists() }

// Sub returns the folder at path, or nil.
func (t *Tree) Sub(folder string) *Tree {
	if folder == "" {
		return t
	}
	return t.find(folder + "/").sub
}

// All yields every file, sorted by path.
func (t *Tree) All() iter.Seq2[string, File] {
	return func(yield func(string, File) bool) { t.walk("", yield) }
}

func (t *Tree) walk(prefix string, yield func(string, File) bool) bool {
	for _, e := range t.list() {
		if e.sub != nil {
			if !e.sub.walk(prefix+e.name, yield) {
				return false
			}
		} else if !yield(prefix+e.name, e.file) {
			return false
		}
	}
	return true
}

// Paths lists every file's path, sorted.
func (t *Tree) Paths() []string {
	var paths []string
	for path := range t.All() {
		paths = append(paths, path)
	}
	return paths
}

// With returns the tree with each change's New file at its path. A new file
// replaces a folder of its name, and the other way round.
func (t *Tree) With(changes []Change) *Tree {
	byPath := func(a, b Change) int { return strings.Compare(a.Path, b.Path) }
	if !slices.IsSortedFunc(changes, byPath) {
		changes = slices.Clone(changes)
		slices.SortStableFunc(changes, byPath)
	}
	return orEmpty(t.with(changes, 0))
}

// with applies sorted changes, whose paths lead to t in their first skip bytes.
func (t *Tree) with(changes []Change, skip int) *Tree {
	if len(changes) == 0 {
		return t
	}
	entries := slices.Clone(t.list())
	for len(changes) > 0 {
		name := firstName(changes[0].Path[skip:])
		n := 1
		for n < len(changes) && firstName(changes[n].Path[skip:]) == name {
			n++
		}
		next := entry{name: name}
		if strings.HasSuffix(name, "/") {
			next.sub = t.find(name).sub.with(changes[:n], skip+len(name))
		} else {
			next.file = changes[n-1].New
		}
		entries, changes = put(entries, next), changes[n:]
	}
	return fromEntries(entries)
}

// put sets an entry, or removes the one of its name if it holds nothing.
func put(entries []entry, e entry) []entry {
	remove := func(name string) {
		if i, ok := search(entries, name); ok {
			entries = slices.Delete(entries, i, i+1)
		}
	}
	if len(e.sub.list()) == 0 && !e.file.Exists() {
		remove(e.name)
		return entries
	}
	if e.sub != nil {
		remove(strings.TrimSuffix(e.name, "/"))
	} else {
		remove(e.name + "/")
	}
	i, ok := search(entries, e.name)
	if ok {
		entries[i] = e
		return entries
	}
	return slices.Insert(entries, i, e)
}

func fromEntries(entries []entry) *Tree {
	if len(entries) == 0 {
		return nil
	}
	return &Tree{entries: entries}
}

func orEmpty(t *Tree) *Tree {
	if t == nil {
		return &Tree{}
	}
	return t
}

// Graft returns the tree with sub in place of a folder.
func (t *Tree) Graft(folder string, sub *Tree) *Tree {
	if folder == "" {
		return orEmpty(sub)
	}
	name, rest, _ := strings.Cut(folder, "/")
	return orEmpty(fromEntries(put(slices.Clone(t.list()), entry{name: name + "/", sub: t.Sub(name).Graft(rest, sub)})))
}

// Without returns the tree less the files that drop accepts.
func (t *Tree) Without(drop func(path string) bool) *Tree {
	var removals []Change
	for path, file := range t.All() {
		if drop(path) {
			removals = append(removals, Change{Path: path, Old: file})
		}
	}
	return t.With(removals)
}

// ID is the tree's id in the store.
func (t *Tree) ID() Hash {
	t = orEmpty(t)
	t.hashOnce.Do(func() {
		data := t.encode()
		h := sha1.New()
		h.Write([]byte("tree " + strconv.Itoa(len(data)) + "\x00"))
		h.Write(data)
		h.Sum(t.id[:0])
	})
	return t.id
}

// encode is git's form of a tree. It is written here because every landing
// hashes the folders that it touched, and go-git formats each entry with fmt.
func (t *Tree) encode() []byte {
	data := make([]byte, 0, 48*len(t.entries))
	for _, e := range t.entries {
		mode, id := e.file.Mode, e.file.ID
		if e.sub != nil {
			mode, id = folderMode, e.sub.ID()
		}
		data = append(strconv.AppendUint(data, uint64(mode), 8), ' ')
		data = append(append(data, strings.TrimSuffix(e.name, "/")...), 0)
		data = append(data, id[:]...)
	}
	return data
}
