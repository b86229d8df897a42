package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// settles applies twice, and holds harness to promises 3, 4 and 5.
func settles(ts *testscript.TestScript, args []string) {
	ts.Check(ts.Exec("git", "rev-parse", "--path-format=absolute", "--git-common-dir"))
	gitDir := strings.TrimSpace(ts.ReadFile("stdout"))
	before := usersGitFiles(ts, gitDir)
	callLog := func() string {
		log, _ := os.ReadFile(filepath.Join(ts.Getenv("WORK"), "calls.log"))
		return string(log)
	}

	harness(ts, false, append([]string{"apply"}, args...))
	paid := callLog()
	harness(ts, false, append([]string{"plan", "--check"}, args...))
	harness(ts, false, append([]string{"apply"}, args...))
	if now := callLog(); now != paid {
		ts.Fatalf("a second apply called:\n%s", strings.TrimPrefix(now, paid))
	}

	after := usersGitFiles(ts, gitDir)
	for _, files := range []map[string]string{before, after} {
		for path := range files {
			if before[path] != after[path] {
				ts.Fatalf("%s was changed", path)
			}
		}
	}
}

// usersGitFiles reads a git directory, less our own folder and what git itself
// adds on reading: LFS objects, and the packs that a partial clone fetches.
func usersGitFiles(ts *testscript.TestScript, gitDir string) map[string]string {
	files := map[string]string{}
	ts.Check(filepath.WalkDir(gitDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && (entry.Name() == "harness" || entry.Name() == "lfs") {
			return fs.SkipDir
		}
		if _, notFetched := os.Stat(strings.TrimSuffix(path, filepath.Ext(path)) + ".promisor"); entry.IsDir() || notFetched == nil {
			return nil
		}
		data, err := os.ReadFile(path)
		files[path] = "holds " + string(data)
		return err
	}))
	return files
}
