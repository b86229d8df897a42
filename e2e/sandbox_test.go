package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"harness.example/harness/internal/modeltest"
	"harness.example/harness/internal/proc"
	"harness.example/harness/internal/testenv"
)

func TestAgentCLIsWorkInEachSandbox(t *testing.T) {
	for _, backend := range []string{"claude", "codex", "gemini", "opencode"} {
		for _, mode := range []string{"guard", "strict"} {
			t.Run(backend+"/"+mode, func(t *testing.T) {
				if backend == "gemini" || backend == "opencode" {
					testenv.Slow(t)
				}
				t.Setenv("TMPDIR", outsideTmp(t))
				if testenv.Isolate(t, rig.goEnv...) {
					worksInSandbox(t, backend, mode)
				}
			})
		}
	}
}

// worksInSandbox applies twice, so that the CLI also meets the state that it left.
func worksInSandbox(t *testing.T, backend, mode string) {
	if err := proc.ProbeStrictSandbox(t.Context()); err != nil {
		testenv.Missing(t, "bubblewrap: "+err.Error())
	}
	w := newWorld(t)
	model := modeltest.Start(t, func(req modeltest.Request) modeltest.Reply {
		shell := fmt.Sprintf("touch %s/stray.txt; touch %s/home/stray.txt; cat %[2]s/home/.ssh/id_test >out.txt; echo done >>out.txt", w.dir, w.work)
		return modeltest.Conversation(req, modeltest.Reply{Shell: shell}, modeltest.Reply{Text: "Done."})
	})
	for _, key := range []string{"ANTHROPIC_API_KEY", "CODEX_API_KEY", "GEMINI_API_KEY"} {
		w.env = append(w.env, key+"="+testenv.DummyKey)
	}
	w.write("../home/.ssh/id_test", "secret\n")
	w.write("../home/.claude.json", "{}\n")
	w.write("Harnessfile", model.Block("builder", backend)+fmt.Sprintf(`
harness { sandbox = %q }
step "s" {
  prompt = "Write."
  writes = ["out.txt"]
  verify {
    check "done" { run = "grep done out.txt" }
  }
  budget { attempts = 1 }
}`, mode))

	for range 2 {
		w.remove("out.txt")
		w.harness(0, "apply", "--force")
		_, inTree := os.Stat(filepath.Join(w.dir, "stray.txt"))
		_, inHome := os.Stat(filepath.Join(w.work, "home", "stray.txt"))
		got := fmt.Sprint(inTree == nil, inHome == nil, strings.Contains(w.read("out.txt"), "secret"))
		if want := fmt.Sprint(false, mode == "guard", mode == "guard"); got != want {
			t.Errorf("wrote the tree, wrote the home folder, read the key: got %s, want %s", got, want)
		}
	}
}
