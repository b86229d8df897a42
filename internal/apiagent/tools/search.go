package tools

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	maxMatchBytes = 300
	moreResults   = "[there are more: narrow the request]"
	noResults     = "[none]"
)

type listArguments struct {
	Path string `json:"path,omitempty" jsonschema:"a folder or file; by default the whole project"`
	Glob string `json:"glob,omitempty" jsonschema:"only files like this, as in *.go or src/**/*.{ts,tsx}"`
}

type searchArguments struct {
	Pattern string `json:"pattern" jsonschema:"in RE2 syntax; (?i) ignores case"`
	listArguments
}

func (f *Folder) list(ctx context.Context, a listArguments, announce Announcer) (string, error) {
	announce("read", path.Join(f.local(a.Path), a.Glob))
	return f.gather(ctx, a, func(name string, out *strings.Builder) {
		fmt.Fprintln(out, name)
	})
}

func (f *Folder) search(ctx context.Context, a searchArguments, announce Announcer) (string, error) {
	announce("read", fmt.Sprintf("/%s/ in %s", a.Pattern, path.Join(f.local(a.Path), a.Glob)))
	pattern, err := regexp.Compile(a.Pattern)
	if err != nil {
		return "", err
	}
	return f.gather(ctx, a.listArguments, func(name string, out *strings.Builder) {
		text, _ := f.text(name) // what is not text has no lines
		n := 0
		for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
			if n++; out.Len() < maxResultBytes && pattern.MatchString(strings.TrimRight(line, "\r\n")) {
				fmt.Fprintf(out, "%s:%d:%s\n", name, n, shown(line, maxMatchBytes))
			}
		}
	})
}

// gather returns what visit writes about the chosen files, in order of name.
func (f *Folder) gather(ctx context.Context, a listArguments, visit func(name string, out *strings.Builder)) (string, error) {
	if !doublestar.ValidatePattern(a.Glob) {
		return "", fmt.Errorf("%q is not a glob", a.Glob)
	}
	start := f.local(a.Path)
	if _, err := f.root.Stat(start); err != nil {
		return "", err
	}
	var out strings.Builder
	err := fs.WalkDir(f.root.FS(), start, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && name == start:
			return err
		case err != nil, entry.IsDir() && name != start && f.generated(name):
			return fs.SkipDir
		case !entry.IsDir() && chosen(a.Glob, start, name):
			visit(name, &out)
		}
		if out.Len() >= maxResultBytes {
			out.WriteString(moreResults)
			return fs.SkipAll
		}
		return ctx.Err()
	})
	if err == nil && out.Len() == 0 {
		return noResults, nil
	}
	return out.String(), err
}

// chosen takes a glob as meant for a file's name, or its path from start or from the project.
func chosen(glob, start, name string) bool {
	return glob == "" || doublestar.MatchUnvalidated(glob, path.Base(name)) ||
		doublestar.MatchUnvalidated(glob, strings.TrimPrefix(name, start+"/")) || doublestar.MatchUnvalidated(glob, name)
}

// generated knows the large folders that a checkout's set-up leaves in it.
func (f *Folder) generated(folder string) bool {
	switch path.Base(folder) {
	case ".git", "node_modules", "__pycache__":
		return true
	}
	for _, marker := range []string{"CACHEDIR.TAG", "pyvenv.cfg"} {
		if _, err := f.root.Lstat(path.Join(folder, marker)); err == nil {
			return true
		}
	}
	return false
}
