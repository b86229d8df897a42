package proc

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// accessTo says what a sandbox allows on each file: "rw", "r-" or "--".
func accessTo(t *testing.T, sandbox *Sandbox, path string) string {
	t.Helper()
	spec := shell(`exec 2>/dev/null; grep -q secret "$0" && printf r || printf -; (echo >>"$0" && grep -q secret "$0") && printf w || printf -`, sandbox)
	spec.Argv = append(spec.Argv, path)
	_, got := combined(t, spec)
	return got
}

func inEachSandbox(t *testing.T, test func(t *testing.T, strict bool)) {
	need(t, "bubblewrap", ProbeStrictSandbox(t.Context()))
	t.Run("guard", func(t *testing.T) { test(t, false) })
	t.Run("strict", func(t *testing.T) { test(t, true) })
}

func TestDeepestPathDecides(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, strict bool) {
		root := t.TempDir()
		want := map[string]string{
			"open/file": "rw", "open/locked": "r-", "open/key": "--", "both/file": "--", "linked/file": "--",
			"tree/file": "r-", "tree/out/file": "rw", "tree/tests/file": "--", "tree-2/file": "rw",
			"pool/other/file": "--", "pool/mine/file": "rw", "pool/store/file": "r-", "pool/mine/deep/file": "--", "pool/a b": "rw",
		}
		for name := range want {
			writeFile(t, filepath.Join(root, name), "secret")
		}
		for link, target := range map[string]string{"alias": "linked", "pool/shortcut": "../open", "dangling": "nowhere"} {
			if err := os.Symlink(target, filepath.Join(root, link)); err != nil {
				t.Fatal(err)
			}
		}
		want["alias/file"], want["pool/shortcut/file"] = "--", "rw"
		in := func(names ...string) (paths []string) {
			for _, name := range names {
				paths = append(paths, root+"/"+name)
			}
			return paths
		}
		sandbox := &Sandbox{
			Strict:   strict,
			Writable: in("pool/mine/", "tree/out", "", "both", "pool/shortcut", "pool/a b", "missing/w"),
			ReadOnly: in("pool/store", "tree", "open/locked", "missing/r", "dangling"),
			Hidden:   in("pool/mine/deep", "pool", "pool/other", "tree/tests", "open/key", "both", "alias", "missing/h", "open/file/below"),
		}
		for name, want := range want {
			if got := accessTo(t, sandbox, filepath.Join(root, name)); got != want {
				t.Errorf("%s: got %s, want %s", name, got, want)
			}
		}
		spec := shell("ls; touch new 2>/dev/null", sandbox)
		spec.Dir = root + "/pool"
		if exit, got := combined(t, spec); exit == 0 || got != "a b\nmine\nshortcut\nstore\n" {
			t.Errorf("the hidden folder gave %d, %q", exit, got)
		}
		if _, err := os.Lstat(root + "/missing"); err == nil {
			t.Error("a missing path was created")
		}
	})
}

func TestWhatIsNotNamed(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, strict bool) {
		temporary := must(os.MkdirTemp("/tmp", "proc"))
		elsewhere := must(os.MkdirTemp("/var/tmp", "proc"))
		defer os.RemoveAll(temporary)
		defer os.RemoveAll(elsewhere)
		sandbox := &Sandbox{Strict: strict}
		got := accessTo(t, sandbox, writeFile(t, temporary+"/file", "secret")) + " " + accessTo(t, sandbox, writeFile(t, elsewhere+"/file", "secret"))
		if want := map[bool]string{false: "rw rw", true: "-- r-"}[strict]; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if exit, out := combined(t, shell(`set -e; head -c 1 /dev/urandom >/dev/null; rm "$(mktemp /tmp/XXXXXX)" "$(mktemp /dev/shm/XXXXXX)"`, sandbox)); exit != 0 {
			t.Errorf("devices or temporary files fail: %s", out)
		}
	})
}

func TestProgramInTmpRunsWithoutItsNeighbours(t *testing.T) {
	need(t, "bubblewrap", ProbeStrictSandbox(t.Context()))
	dir := must(os.MkdirTemp("/tmp", "proc"))
	defer os.RemoveAll(dir)
	writeFile(t, dir+"/neighbour", "")
	if err := os.Symlink(writeFile(t, dir+"/tool", "#!/bin/sh\nls "+dir), dir+"/link"); err != nil {
		t.Fatal(err)
	}
	if _, got := combined(t, Spec{Argv: []string{dir + "/link"}, Dir: "/", Sandbox: &Sandbox{Strict: true}}); got != "link\ntool\n" {
		t.Errorf("got %q", got)
	}
}

func TestProgramInAHiddenFolderRunsWithoutItsNeighbours(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, strict bool) {
		dir := t.TempDir()
		writeFile(t, dir+"/neighbour", "")
		tool := writeFile(t, dir+"/tool", "#!/bin/sh\nls "+dir)
		if _, got := combined(t, Spec{Argv: []string{tool}, Dir: "/", Sandbox: &Sandbox{Strict: strict, Hidden: []string{dir}}}); got != "tool\n" {
			t.Errorf("got %q", got)
		}
	})
}

func TestOnlyTheProgramGetsTheLoadersVariables(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, strict bool) {
		spec := shell(":", &Sandbox{Strict: strict})
		spec.Env = append(os.Environ(), "LD_PRELOAD=/missing.so")
		if _, got := combined(t, spec); strings.Count(got, "/missing.so") != 1 {
			t.Errorf("got %q, want one complaint, from the shell's loader", got)
		}
	})
}

func TestSandboxHasNoCapabilities(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, strict bool) {
		if _, got := combined(t, shell("grep CapEff /proc/self/status", &Sandbox{Strict: strict})); got != "CapEff:\t0000000000000000\n" {
			t.Errorf("got %q", got)
		}
	})
}

func TestHiddenFileIsNotSeenThroughAnotherProcess(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, strict bool) {
		file := writeFile(t, t.TempDir()+"/file", "secret")
		for _, others := range []*Sandbox{nil, {}} {
			_, pid, _ := startReady(t.Context(), t, shell("echo $$; exec sleep 600", others))
			if got := accessTo(t, &Sandbox{Strict: strict, Hidden: []string{file}}, "/proc/"+pid+"/root"+file); got != "--" {
				t.Errorf("through a process in %+v: got %s", others, got)
			}
		}
	})
}

func TestSandboxesMeetOnLoopback(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, strict bool) {
		_, address, _ := startReady(t.Context(), t, self("serve", &Sandbox{Strict: strict}))
		if _, got := combined(t, self("dial", &Sandbox{Strict: strict}, address)); got != "hello" {
			t.Errorf("got %q", got)
		}
		if exit, got := combined(t, self("dial", &Sandbox{Strict: strict, NoNetwork: true}, address)); exit != 7 {
			t.Errorf("without a network: got %d, %q", exit, got)
		}
	})
}

func TestSandboxFailureIsNoExitCode(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, strict bool) {
		dir := t.TempDir()
		tool := writeFile(t, dir+"/sub/tool", "#!/bin/sh\n")
		sandbox := &Sandbox{Strict: strict, Hidden: []string{dir}}
		for want, spec := range map[string]Spec{
			"bwrap: execvp":   {Argv: []string{tool}, Dir: "/", Sandbox: &Sandbox{Strict: strict, Hidden: []string{tool}}},
			"chdir":           {Argv: []string{"true"}, Dir: dir + "/sub", Sandbox: sandbox},
			"is not absolute": {Argv: []string{"true"}, Sandbox: &Sandbox{Hidden: []string{"relative"}}},
		} {
			if exit, err := Run(t.Context(), spec); exit != -1 || err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %d, %v; want an error with %q", exit, err, want)
			}
		}
	})
}

func TestProbeNamesWhatIsWrong(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	if err := ProbeSandbox(t.Context()); err == nil || !strings.Contains(err.Error(), "install the package bubblewrap") {
		t.Errorf("got %v", err)
	}
	writeFile(t, dir+"/bwrap", "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1")
	if err := ProbeSandbox(t.Context()); err == nil || !strings.Contains(err.Error(), "No permissions") {
		t.Errorf("got %v", err)
	}
}
