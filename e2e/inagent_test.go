package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"harness.example/harness/internal/modeltest"
	"harness.example/harness/internal/testenv"
)

// converse runs a real agent program once, as a user would, in a folder of the repository.
func (w *world) converse(model *modeltest.Server, backend, folder, prompt string, flags ...string) {
	w.t.Helper()
	a := model.Agent(backend)
	line := map[string][]string{"claude": {"--print"}, "codex": {"exec"}, "opencode": {"run", "--title=test"}}[backend]
	line = append(append(append(line, "--model="+a.Model), a.Args...), flags...)
	cmd := w.command("env", append(append(a.Command, line...), prompt)...)
	cmd.Dir = filepath.Join(w.dir, folder)
	cmd.Env = append(cmd.Env, "PWD="+cmd.Dir, "ANTHROPIC_API_KEY="+testenv.DummyKey, "CODEX_API_KEY="+testenv.DummyKey)
	for name, value := range a.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		w.t.Fatalf("%s: %v\n%s", backend, err, out)
	}
}

// The server is set up as the manual says.
func TestAgentsBuildThroughTheMCPServer(t *testing.T) {
	for _, backend := range []string{"claude", "codex", "opencode"} {
		t.Run(backend, func(t *testing.T) {
			if backend != "claude" {
				testenv.Slow(t)
			}
			if !testenv.Isolate(t, rig.goEnv...) {
				return
			}
			w := newWorld(t)
			w.must(buildServer())
			w.write("Harnessfile", scriptedAgentBlock+writingStep("one", "")+writingStep("held", "approve = true"))
			w.write("../agent/default.sh", "await $WORK/go\n"+writesItsFile)
			use := func(tool string, arguments fields) modeltest.Reply {
				return modeltest.Reply{Server: "harness", Tool: tool, Args: arguments}
			}
			model := modeltest.Start(t, func(req modeltest.Request) modeltest.Reply {
				switch last := req.LastResult(); {
				case req.Turn == 0:
					return use("plan", fields{})
				case strings.Contains(last, "2 to build") && req.Turn == 1:
					return use("apply", fields{"wait": 0})
				case strings.Contains(last, "apply: running"):
					w.write("../go", "")
					return use("status", fields{"wait": 20})
				}
				return modeltest.Reply{Text: "Done."}
			})
			var flags []string
			switch backend {
			case "claude":
				w.run(0, "env", testenv.Tool(t, backend), "mcp", "add", "harness", "--", "harness", "mcp")
				flags = []string{"--allowedTools=mcp__harness"}
				w.env = append(w.env, "ENABLE_TOOL_SEARCH=false") // else the model has to search for the tools
			case "codex":
				w.write("../home/.codex/config.toml", "[mcp_servers.harness]\ncommand = \"harness\"\nargs = [\"mcp\"]\nenv_vars = [\"WORK\"]\n"+
					"required = true\ndefault_tools_approval_mode = \"approve\"\n")
			case "opencode":
				w.write("opencode.json", `{"mcp": {"harness": {"type": "local", "command": ["harness", "mcp"]}}}`)
			}
			w.converse(model, backend, ".", "Build it.", flags...)

			requests := model.Requests()
			results := requests[len(requests)-1].Results
			if last := fmt.Sprint(results[max(0, len(results)-1):]); !strings.Contains(last, "apply: paused") || !strings.Contains(last, "harness approve held") {
				t.Errorf("the model was told %q", results)
			}
			if w.read("one.txt") == "" || w.read("held.txt") != "" {
				t.Error("only step one should have landed")
			}
		})
	}
}

func TestAgentsFindTheSkills(t *testing.T) {
	for _, backend := range []string{"claude", "codex", "opencode"} {
		for scope, flags := range map[string][]string{"project": nil, "user": {"--user"}} {
			t.Run(backend+"/"+scope, func(t *testing.T) {
				if scope == "user" {
					testenv.Slow(t)
				}
				if !testenv.Isolate(t, rig.goEnv...) {
					return
				}
				w := newWorld(t)
				w.write("sub/README", "")
				w.harness(0, append([]string{"skills", "install", backend}, flags...)...)
				model := modeltest.Start(t, modeltest.Sequence(modeltest.Reply{Text: "Done."}))
				w.converse(model, backend, "sub", map[string]string{"claude": "/", "codex": "$", "opencode": "--command="}[backend]+"harness-review")

				requests := model.Requests()
				sent := string(requests[len(requests)-1].Body)
				if !strings.Contains(sent, "Your part is to find what they miss") {
					t.Error("the skill that was named was not loaded")
				}
				// The text of that one names no other.
				for _, want := range []string{"harness-plan", "harness-build", "harness-fix"} {
					if !strings.Contains(sent, want) {
						t.Errorf("the model was not offered %s", want)
					}
				}
			})
		}
	}
}
