//go:build linux

package e2e

import (
	"path/filepath"
	"strings"
	"testing"
)

// A delivery that is killed after its removals and its first file is finished
// by the next apply, unless the user has got there first.
func TestHalfDelivered(t *testing.T) {
	halfway := func(t *testing.T) *crashWorld {
		t.Parallel()
		w := newCrashWorld(t, false, ":")
		w.killAt(func([]string) bool { return w.read("a/.gitignore") != "" }, "apply")
		if w.read("a/old") != "" || w.read("a/edited") != "old\n" || w.read("Harnessfile.lock") != "" {
			t.Fatalf("the kill did not come halfway\n%s", &w.transcript)
		}
		w.harness(1, "plan", "--check")
		return w
	}
	applySays := func(w *crashWorld, exit int, want string, said bool) {
		w.t.Helper()
		if w.harness(exit, "apply"); strings.Contains(w.transcript.String(), want) != said {
			w.t.Fatalf("said %q: want %t\n%s", want, said, &w.transcript)
		}
	}
	const finished = "Finished a delivery that was cut short"

	t.Run("left alone", func(t *testing.T) {
		w := halfway(t)
		w.harness(0, "clean")
		applySays(w, 0, finished+": a/edited, a/node/leaf, Harnessfile.lock", true)
		w.expectSettled()
	})
	t.Run("edited", func(t *testing.T) {
		w := halfway(t)
		w.want["a/edited"] = "mine\n"
		w.write("a/edited", w.want["a/edited"])
		w.write("../agent/default.sh", "exit 1")
		applySays(w, 1, "were left alone: a/edited", true)
		if w.read("a/edited") != "mine\n" || w.read("Harnessfile.lock") != "" {
			t.Fatalf("the edit was overwritten, or the step recorded\n%s", &w.transcript)
		}
	})
	t.Run("taken back", func(t *testing.T) {
		w := halfway(t)
		w.run(0, "git", "restore", "a")
		w.remove("a/.gitignore")
		w.index = w.read(".git/index")
		applySays(w, 0, finished, false)
		w.expectSettled()
	})
	t.Run("on another branch", func(t *testing.T) {
		w := halfway(t)
		w.run(0, "git", "switch", "--quiet", "--create", "other")
		w.index = w.read(".git/index")
		applySays(w, 0, finished, false)
		w.expectSettled()
	})
}

// A job that is done once, and has ended, is not run again for want of its result.
func TestKilledAfterAOnceCommand(t *testing.T) {
	w := &crashWorld{world: newWorld(t)}
	w.write("Harnessfile", `
step "migrate" {
  run    = "echo ran >>$WORK/ran; echo 7"
  once   = true
  result = number
}

step "note" {
  run    = "echo ${step.migrate.result} >version"
  writes = ["version"]
}
`)
	_, killed := w.killAt(func([]string) bool {
		journals, _ := filepath.Glob(filepath.Join(w.dir, ".git/harness/projects/*/runs/*/events.jsonl"))
		return len(journals) > 0 && strings.Contains(w.read(strings.TrimPrefix(journals[0], w.dir)), "command_finished")
	}, "apply")
	if w.harness(0, "apply"); !killed || w.read("../ran") != "ran\n" || w.read("version") != "7\n" {
		t.Fatalf("it %q\n%s", w.read("../ran"), &w.transcript)
	}
}
