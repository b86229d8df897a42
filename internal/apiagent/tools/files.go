package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	maxFileBytes = 16 << 20
	maxLineBytes = 2000
)

// A Folder is where tools work. No path and no symlink leads its file tools out of it.
type Folder struct {
	root *os.Root
	dir  string // absolute, as it was given
	real string // dir without symlinks
}

// OpenFolder returns a Folder, which must be closed.
func OpenFolder(dir string) (*Folder, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	real, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	return &Folder{root: root, dir: dir, real: real}, err
}

// Close releases the folder.
func (f *Folder) Close() error { return f.root.Close() }

// Reading returns the tools that change nothing.
func (f *Folder) Reading() Set {
	return Set{
		define("read_file", "Read a text file. Each line comes after its number and a tab, which are not part of it.", f.read),
		define("list_files", "List the files below a folder, at any depth. Installed dependencies and build caches are skipped unless the path names them.", f.list),
		define("search", "Find the lines that match a regular expression, as path:line:text.", f.search),
	}
}

// Writing returns the tools that change files.
func (f *Folder) Writing() Set {
	return Set{
		define("write_file", "Create a file, with its folders, or replace all of it.", f.write),
		define("edit_file", "Replace an exact piece of a file's text.", f.edit),
	}
}

// local takes the absolute paths that commands print, too.
func (f *Folder) local(path string) string {
	for _, dir := range []string{f.dir, f.real} {
		if rel, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(rel) {
			return rel
		}
	}
	return filepath.Clean(path)
}

func (f *Folder) text(path string) (string, error) {
	info, err := f.root.Stat(path)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular(): // opening a pipe would block
		return "", fmt.Errorf("%s is not a file", path)
	case info.Size() > maxFileBytes:
		return "", fmt.Errorf("%s is larger than %d MB", path, maxFileBytes>>20)
	}
	file, err := f.root.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var text strings.Builder
	if _, err := io.Copy(&text, file); err != nil {
		return "", err
	}
	if strings.Contains(text.String(), "\x00") {
		return "", fmt.Errorf("%s is binary, or not UTF-8", path)
	}
	return text.String(), nil
}

type readArguments struct {
	Path   string `json:"file_path" jsonschema:"relative to the project"`
	Offset int    `json:"offset,omitempty" jsonschema:"the first line to read, from 1"`
	Limit  int    `json:"limit,omitempty" jsonschema:"the most lines to read"`
}

func (f *Folder) read(_ context.Context, a readArguments, announce Announcer) (string, error) {
	path := f.local(a.Path)
	announce("read", path)
	text, err := f.text(path)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	first, n := max(a.Offset, 1), 0
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		if n++; n < first {
			continue
		}
		if a.Limit > 0 && n-first >= a.Limit || out.Len() > maxResultBytes-maxLineBytes {
			fmt.Fprintf(&out, "[more follows: read on with offset %d]", n)
			break
		}
		fmt.Fprintf(&out, "%d\t%s\n", n, shown(line, maxLineBytes))
	}
	if n < first {
		return fmt.Sprintf("[the file has %d lines]", n), nil
	}
	return out.String(), nil
}

// shown returns a line without its end, and cut to limit bytes.
func shown(line string, limit int) string {
	line = strings.TrimRight(line, "\r\n")
	if len(line) > limit {
		return fmt.Sprintf("%s[... %d more bytes]", line[:limit], len(line)-limit)
	}
	return line
}

type writeArguments struct {
	Path    string `json:"file_path" jsonschema:"relative to the project"`
	Content string `json:"content"`
}

func (f *Folder) write(_ context.Context, a writeArguments, announce Announcer) (string, error) {
	path := f.local(a.Path)
	announce("edit", path)
	if info, err := f.root.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a file", path)
	} else if errors.Is(err, fs.ErrNotExist) {
		if err := f.root.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return "", err
		}
	}
	if err := f.root.WriteFile(path, []byte(a.Content), 0o666); err != nil {
		return "", err
	}
	return "Written.", nil
}

type editArguments struct {
	Path string `json:"file_path" jsonschema:"relative to the project"`
	Old  string `json:"old_string" jsonschema:"the text to replace, which must occur exactly once"`
	New  string `json:"new_string"`
	All  bool   `json:"replace_all,omitempty" jsonschema:"replace it wherever it occurs"`
}

func (f *Folder) edit(_ context.Context, a editArguments, announce Announcer) (string, error) {
	path := f.local(a.Path)
	announce("edit", path)
	text, err := f.text(path)
	if err != nil {
		return "", err
	}
	// The model never sees carriage returns, so it writes none.
	if crlf := strings.Count(text, "\r\n"); crlf > 0 && (crlf == strings.Count(text, "\n") || !strings.Contains(text, a.Old)) {
		toCRLF := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
		a.Old, a.New = toCRLF.Replace(a.Old), toCRLF.Replace(a.New)
	}
	n := strings.Count(text, a.Old)
	switch {
	case a.Old == "":
		return "", errors.New("old_string is empty; write_file writes a whole file")
	case n == 0:
		return "", errors.New("old_string is not in the file; read it again, and copy the text exactly")
	case n > 1 && !a.All:
		return "", fmt.Errorf("old_string occurs %d times; add the lines around it, or set replace_all", n)
	}
	if err := f.root.WriteFile(path, []byte(strings.ReplaceAll(text, a.Old, a.New)), 0o666); err != nil {
		return "", err
	}
	return fmt.Sprintf("Places changed: %d.", n), nil
}
