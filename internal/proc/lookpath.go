package proc

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// LookPath returns the absolute path of the program that a process with this
// folder and environment (nil means ours) would get for name. The error is an
// *exec.Error.
func LookPath(name, dir string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		return executable(dir, name)
	}
	for _, folder := range filepath.SplitList(searchPath(env)) {
		if path, err := executable(dir, filepath.Join(folder, name)); err == nil {
			return path, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}

func executable(dir, path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", &exec.Error{Name: path, Err: err}
	}
	return exec.LookPath(path)
}

func searchPath(env []string) string {
	if env == nil {
		env = os.Environ()
	}
	for _, entry := range slices.Backward(env) {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok {
			return path
		}
	}
	return "/usr/bin:/bin" // as execvp does
}
