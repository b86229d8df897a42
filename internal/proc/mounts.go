package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// An access is what a mount allows. When one path is given several, the last of
// these wins.
type access int

const (
	private access = iota + 1 // an empty folder of the sandbox's own
	writable
	readOnly
	hidden
)

// A layout is a sandbox's file system, by real paths.
type layout struct {
	mounts map[string]access
	links  map[string]string // the symlinks through which visible paths were named
}

// mountArgs returns bubblewrap's options for a sandbox's paths.
func mountArgs(s *Sandbox, j job) ([]string, error) {
	l := layout{mounts: map[string]access{}, links: map[string]string{}}
	err := errors.Join(l.add(writable, s.Writable...), l.add(readOnly, s.ReadOnly...), l.add(hidden, s.Hidden...))
	if s.Strict {
		// Name resolution often lies in /run, and on NixOS every program does.
		err = errors.Join(err, l.add(private, "/tmp", "/run"), l.add(readOnly, "/etc/resolv.conf", "/run/current-system"))
	}
	if err != nil {
		return nil, fmt.Errorf("sandbox: %w", err)
	}
	if l.mounts["/"] == 0 {
		l.mounts["/"] = writable
		if s.Strict {
			l.mounts["/"] = readOnly
		}
	}

	// A mask would otherwise cover the program, and a private /tmp or /run the
	// folders that version managers put on PATH.
	l.reveal(j.Path, private, hidden)
	for _, folder := range filepath.SplitList(searchPath(j.Env)) {
		if s.Strict && filepath.IsAbs(folder) {
			l.reveal(filepath.Clean(folder), private)
		}
	}

	var args, seal []string
	// A folder sorts before what it holds, so the deepest mount ends on top.
	for _, path := range slices.Sorted(maps.Keys(l.mounts)) {
		switch mode := l.mounts[path]; {
		case path != "/" && mode == l.around(path) && mode != writable:
			// Nothing to add, and a mask within a mask would give its name away.
		case mode == private:
			args = append(args, "--tmpfs", path)
		case mode == writable:
			args = append(args, "--dev-bind", path, path)
		case mode == readOnly:
			args = append(args, "--ro-bind", path, path)
		case isFolder(path):
			args, seal = append(args, "--tmpfs", path), append(seal, "--remount-ro", path)
		default:
			// Such a mount allows no devices, so opening the file is refused.
			args = append(args, "--ro-bind", os.DevNull, path)
		}
		if path == "/" && s.Strict {
			args = append(args, "--dev", "/dev", "--proc", "/proc")
		}
	}
	for _, link := range slices.Sorted(maps.Keys(l.links)) {
		if mode := l.around(link); mode == private || mode == hidden {
			args = append(args, "--symlink", l.links[link], link)
		}
	}
	for path, standIn := range s.StandIns {
		if real, err := filepath.EvalSymlinks(path); err == nil {
			args = append(args, "--ro-bind", standIn, real)
		}
	}
	return append(args, seal...), nil
}

func (l layout) add(mode access, paths ...string) error {
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			return fmt.Errorf("the path %q is not absolute", path)
		}
		real, err := filepath.EvalSymlinks(path)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) {
			continue // bubblewrap would create it, outside the sandbox too
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		l.mounts[real] = max(l.mounts[real], mode)
		if real != path && mode != hidden {
			l.addLinks(filepath.Clean(path))
		}
	}
	return nil
}

// reveal makes path readable if it lies under one of these mounts.
func (l layout) reveal(path string, under ...access) {
	real, err := filepath.EvalSymlinks(path)
	if err != nil {
		return
	}
	if l.mounts[real] == 0 && slices.Contains(under, l.around(real)) {
		l.mounts[real] = readOnly
	}
	l.addLinks(path)
}

// addLinks notes the symlinks on the way to path, which a mask may cover.
func (l layout) addLinks(path string) {
	for ; path != "/"; path = filepath.Dir(path) {
		folder, err1 := filepath.EvalSymlinks(filepath.Dir(path))
		target, err2 := filepath.EvalSymlinks(path)
		if link := filepath.Join(folder, filepath.Base(path)); err1 == nil && err2 == nil && link != target {
			l.links[link] = target
		}
	}
}

// around returns the access of the folder that holds path.
func (l layout) around(path string) access {
	for {
		path = filepath.Dir(path)
		if mode := l.mounts[path]; mode != 0 {
			return mode
		}
	}
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
