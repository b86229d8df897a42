// Package folders changes folders at random and reads them naively, for tests
// that hold the engine's differences against the files themselves.
package folders

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Few names, so that files, links and folders often take each other's places.
// Git sorts "a.b" before the folder "a", and after the file.
var names = []string{"a", "a.b", "a0", "b c", "é", "x.log"}

// NewRepository makes one on which the user's own configuration has no effect.
func NewRepository(t *testing.T) string {
	t.Helper()
	for _, variable := range []string{"HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"} {
		t.Setenv(variable, t.TempDir())
	}
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	dir := t.TempDir()
	if out, err := exec.Command("git", "init", "--quiet", "--template=", dir).CombinedOutput(); err != nil {
		t.Fatalf("git init: %v\n%s", err, out)
	}
	return dir
}

// Scramble makes a few changes below dir. Those that do not apply are passed over.
func Scramble(random *rand.Rand, dir string) {
	for range 1 + random.IntN(8) {
		path := somePath(random, dir)
		switch random.IntN(10) {
		case 0:
			os.RemoveAll(path)
		case 1:
			os.Rename(path, somePath(random, dir))
		case 2:
			os.RemoveAll(path)
			os.Symlink(names[random.IntN(len(names))], path)
		case 3:
			os.RemoveAll(path)
			os.Mkdir(path, 0o777)
		case 4, 5:
			editInPlace(random, dir)
		default:
			os.RemoveAll(path)
			os.WriteFile(path, fmt.Append(nil, random.IntN(10)), 0o666)
		}
	}
}

// somePath makes the folders above what it returns, so no link is written through.
func somePath(random *rand.Rand, path string) string {
	for range random.IntN(3) {
		path = filepath.Join(path, names[random.IntN(len(names))])
		if info, err := os.Lstat(path); err != nil || !info.IsDir() {
			os.Remove(path)
			os.Mkdir(path, 0o777)
		}
	}
	return filepath.Join(path, names[random.IntN(len(names))])
}

// editInPlace changes modes and contents, but no size, mtime or inode.
func editInPlace(random *rand.Rand, dir string) {
	walk(dir, func(path string, info fs.FileInfo) {
		if !info.Mode().IsRegular() || info.Size() != 1 {
			return
		}
		switch random.IntN(6) {
		case 0:
			os.Chmod(path, info.Mode()^0o111)
		case 1:
			os.WriteFile(path, fmt.Append(nil, random.IntN(10)), 0)
			os.Chtimes(path, info.ModTime(), info.ModTime())
		}
	})
}

// Read returns git's mode and the content of every file and link below dir.
func Read(dir string) map[string]string {
	files := map[string]string{}
	walk(dir, func(path string, info fs.FileInfo) {
		name := strings.TrimPrefix(path, dir+"/")
		if target, err := os.Readlink(path); err == nil {
			files[name] = "120000 " + target
		} else if data, _ := os.ReadFile(path); info.Mode()&0o100 != 0 {
			files[name] = "100755 " + string(data)
		} else {
			files[name] = "100644 " + string(data)
		}
	})
	return files
}

func walk(dir string, each func(path string, info fs.FileInfo)) {
	filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Name() == ".git" {
			return fs.SkipDir
		} else if err == nil && !info.IsDir() {
			each(path, info)
		}
		return err
	})
}
