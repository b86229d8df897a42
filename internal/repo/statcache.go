package repo

import (
	"encoding/binary"
	"path/filepath"

	"harness.example/harness/internal/cache"
)

const statCacheHeader = "harness-stat 3\n"

// A statCache is what the last scan saw. While no rule file and no folder has
// changed, git would list the same files, so it need not be asked.
type statCache struct {
	environment string // the variables that choose git's configuration
	settings    settings
	rules       string // a digest of what the rule files say
	digest      string // of all that is here but the stats
	submodules  []string
	unmerged    []string
	ruleFiles   []seenPath // absolute
	folders     []seenFolder
	files       []seenFile // sorted by path
}

type seenPath struct {
	path string
	stat stat
}

type seenFolder struct {
	seenPath
	names string // a digest of what it held when git listed it; "" if that is in doubt
}

type seenFile struct {
	seenPath
	file      File
	indexMode Mode // 0 when it is not tracked
	sparse    bool // tracked, and left out of the working tree on purpose
}

func (r *Repo) statCachePath() string { return filepath.Join(r.StateDir(), "stat") }

// loadStatCache returns an empty cache for one that is missing or damaged.
func (r *Repo) loadStatCache() *statCache {
	seen := &statCache{}
	if content, ok := cache.Read(r.statCachePath(), statCacheHeader); ok {
		seen.code(&codec{in: content})
	}
	return seen
}

func (r *Repo) saveStatCache(seen *statCache) {
	c := &codec{writing: true, out: make([]byte, 0, 96*len(seen.files))}
	seen.code(c)
	cache.Write(r.statCachePath(), statCacheHeader, c.out)
}

func (s *statCache) code(c *codec) {
	c.text(&s.environment)
	c.text(&s.settings.digest)
	c.text(&s.rules)
	c.text(&s.digest)
	for _, flag := range []*bool{&s.settings.ignoreModes, &s.settings.noSymlinks, &s.settings.hasExcludes, &s.settings.outside.lineEnds, &s.settings.outside.anything} {
		c.flag(flag)
	}
	codeList(c, &s.submodules, c.text)
	codeList(c, &s.unmerged, c.text)
	codeList(c, &s.ruleFiles, c.path)
	codeList(c, &s.folders, func(f *seenFolder) {
		c.path(&f.seenPath)
		c.text(&f.names)
	})
	codeList(c, &s.files, func(f *seenFile) {
		c.path(&f.seenPath)
		c.file(&f.file)
		codeNumber(c, &f.indexMode)
		c.flag(&f.sparse)
	})
}

// A codec reads or writes a flat file through one description of its fields.
// Reading it is most of what a no-op does besides stat, so it uses no
// reflection, and its strings share the file's memory.
type codec struct {
	writing bool
	out     []byte
	in      string
}

func codeNumber[N ~int | ~int64 | ~uint32 | ~uint64](c *codec, n *N) {
	if c.writing {
		c.out = binary.AppendUvarint(c.out, uint64(*n))
		return
	}
	value, size := binary.Uvarint([]byte(c.in[:min(len(c.in), binary.MaxVarintLen64)]))
	*n, c.in = N(value), c.in[size:]
}

func codeList[T any](c *codec, list *[]T, item func(*T)) {
	n := len(*list)
	if codeNumber(c, &n); !c.writing {
		*list = make([]T, n)
	}
	for i := range *list {
		item(&(*list)[i])
	}
}

func (c *codec) text(s *string) {
	n := len(*s)
	if codeNumber(c, &n); c.writing {
		c.out = append(c.out, *s...)
	} else {
		*s, c.in = c.in[:n], c.in[n:]
	}
}

func (c *codec) flag(b *bool) {
	n := 0
	if *b {
		n = 1
	}
	codeNumber(c, &n)
	*b = n == 1
}

func (c *codec) hash(h *Hash) {
	if c.writing {
		c.out = append(c.out, h[:]...)
	} else {
		c.in = c.in[copy(h[:], c.in):]
	}
}

func (c *codec) file(f *File) {
	codeNumber(c, &f.Mode)
	c.hash(&f.ID)
	converted := f.Blob != f.ID
	if c.flag(&converted); converted {
		c.hash(&f.Blob)
	} else {
		f.Blob = f.ID
	}
}

func (c *codec) path(p *seenPath) {
	c.text(&p.path)
	codeNumber(c, &p.stat.Ctime)
	codeNumber(c, &p.stat.Mtime)
	codeNumber(c, &p.stat.Size)
	codeNumber(c, &p.stat.Inode)
	codeNumber(c, &p.stat.Mode)
}
