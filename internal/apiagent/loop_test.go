package apiagent

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"harness.example/harness/internal/agent"
	"harness.example/harness/internal/agent/protocol"
)

const verdictSchema = `{"type":"object","required":["verdict"],"properties":{"verdict":{"enum":["pass","fail"]}}}`

func TestEditsRunsAndAnswers(t *testing.T) {
	forEachProvider(t, func(t *testing.T, provider string) {
		tr := newTrial(t, provider, inOrder(use("write_file", `{"file_path":"a/b","content":"made"}`), use("bash", `{"command":"cat a/b; env"}`), turn{text: "done"}))
		tr.settings.Effort = "high"
		tr.options.Env = append(tr.options.Env, "ANTHROPIC_API_KEY=dummy-key", "OPENAI_API_KEY=dummy-key", "KEPT=yes")
		out := tr.answers("done")
		last := tr.server.seen()[2]
		contains(t, last.last(), "made", "KEPT=yes", "!dummy-key", "!"+protocol.EnvUsageFile)
		contains(t, last.body, `effort":"high"`)
		contains(t, last.header.Get("X-Api-Key")+last.header.Get("Authorization"), "dummy-key")
		if u := out.usage; u.Input != 3000 || u.Output != 150 || !u.Estimated || fmt.Sprintf("%.6f", *u.USD) != "0.007500" {
			t.Errorf("usage is %+v", u)
		}
	})
}

func TestRolesGetTheirTools(t *testing.T) {
	for role, want := range map[agent.Role][]string{
		agent.Generator: {`"edit_file"`, `"bash"`},
		agent.Evaluator: {`!"edit_file"`, `!"write_file"`, `"bash"`},
		agent.Planner:   {`!"edit_file"`, `!"write_file"`, `!"bash"`, `"search"`},
	} {
		tr := newTrial(t, "anthropic", inOrder(use("write_file", `{"file_path":"a","content":""}`), turn{text: "done"}))
		tr.role = role
		out := tr.answers("done")
		contains(t, tr.server.seen()[0].body, want...)
		if _, err := os.Stat(filepath.Join(tr.options.Dir, "a")); (err == nil) != (role == agent.Generator) {
			t.Errorf("%s: the file gives %v", role, err)
		}
		if kept := must(os.ReadDir(tr.settings.StateDir)); (len(kept) == 0) != (role == agent.Evaluator) || (out.session == "") != (len(kept) == 0) {
			t.Errorf("%s: kept %v as %q", role, kept, out.session)
		}
	}
}

func TestStructuredAnswers(t *testing.T) {
	forEachProvider(t, func(t *testing.T, provider string) {
		const good, bad = `{"verdict":"pass"}`, `{"verdict":"maybe"}`
		for _, turns := range [][]turn{
			{use("answer", good)},
			{{text: "```json\n" + good + "\n```"}},
			{use("answer", bad), {text: "It passes."}, use("answer", good)},
		} {
			tr := newTrial(t, provider, inOrder(turns...))
			tr.schema = verdictSchema
			if tr.answers(good); len(tr.server.seen()) != len(turns) {
				t.Errorf("%d requests for %v", len(tr.server.seen()), turns)
			}
		}
		for _, stubborn := range []turn{use("answer", bad), {text: bad}} {
			tr := newTrial(t, provider, inOrder(stubborn))
			tr.schema = verdictSchema
			tr.fails(agent.BadWork, "schema", maxStumbles)
		}
	})
}

func TestUselessReplies(t *testing.T) {
	forEachProvider(t, func(t *testing.T, provider string) {
		newTrial(t, provider, inOrder(turn{text: " "})).fails(agent.BadWork, "empty", maxStumbles)

		tr := newTrial(t, provider, inOrder(turn{text: "half", tool: "write_file", arguments: `{"file_path":"a","content":"half"}`, stop: "length"}))
		tr.fails(agent.BadWork, "cut off", maxStumbles)
		if files := must(os.ReadDir(tr.options.Dir)); len(files) > 0 {
			t.Errorf("a call that was cut off wrote %v", files)
		}

		tr = newTrial(t, provider, inOrder(use("write_file", `{"file_path":`), turn{text: "done"}))
		tr.answers("done")
		contains(t, tr.server.seen()[1].body, "{}")

		tr = newTrial(t, provider, inOrder(use("list_files", "{}")))
		tr.settings.MaxTurns = 2
		tr.fails(agent.BadWork, "max_turns = 2", 2)
	})
}

func TestRefusalGoesToTheFallback(t *testing.T) {
	forEachProvider(t, func(t *testing.T, provider string) {
		refusal := turn{text: "no", tool: "write_file", arguments: `{"file_path":"a","content":""}`, stop: "refusal"}
		newTrial(t, provider, inOrder(refusal)).fails(agent.BadWork, "first refused", 1)

		tr := newTrial(t, provider, inOrder(refusal))
		tr.settings.FallbackModel = "second"
		tr.fails(agent.BadWork, "second refused", 2)

		tr = newTrial(t, provider, inOrder(turn{thinking: "pondering", tool: "list_files", arguments: "{}"}, refusal, turn{text: "done"}))
		tr.settings.FallbackModel, tr.settings.FallbackPrice = "second", &protocol.Price{Input: 1, Output: 2}
		out := tr.answers("done")
		seen := tr.server.seen()
		contains(t, seen[1].body, "pondering", `!"text":""`)
		contains(t, seen[2].body, `"model":"second"`, "!pondering", "!call_1")
		if got := fmt.Sprintf("%s %.4f", out.model, *out.usage.USD); got != "second 0.0061" {
			t.Errorf("got %s", got)
		}
	})
}

func TestRequestsOnlyGrowSoThatTheyAreCached(t *testing.T) {
	tr := newTrial(t, "anthropic", inOrder(turn{thinking: "a < b", tool: "list_files", arguments: "{}"}, use("list_files", "{}"), use("list_files", "{}"), turn{text: "done"}))
	tr.answers("done")
	const mark = `"cache_control":{"type":"ephemeral"}`
	unmarked := func(r request) string {
		return strings.NewReplacer(","+mark, "", mark+",", "").Replace(fmt.Sprintf("%s%s", r.Tools, r.Messages))
	}
	seen := tr.server.seen()
	for i, r := range seen {
		contains(t, r.last(), mark)
		if marks := strings.Count(r.body, mark); marks != min(i+2, 3) {
			t.Errorf("request %d has %d marks", i, marks)
		}
		if i > 0 && !strings.HasPrefix(unmarked(r), strings.TrimSuffix(unmarked(seen[i-1]), "]")) {
			t.Errorf("request %d does not start as the last did", i)
		}
	}
	contains(t, string(seen[3].Messages[1]), `"signature":"c2ln"`)
}

func TestResume(t *testing.T) {
	forEachProvider(t, func(t *testing.T, provider string) {
		tr := newTrial(t, provider, inOrder(turn{thinking: "pondering", tool: "bash", arguments: `{"command":"sleep 600"}`}, turn{text: "done"}))
		tr.heard = func(e protocol.Event, cancel func()) {
			if e.Kind == "command" {
				cancel()
			}
		}
		first := tr.call("the first task")
		if !errors.Is(first.err, context.Canceled) || first.failure.Type != "" || first.usage.Input != 1000 {
			t.Fatalf("got %+v", first)
		}
		tr.settings.Resume = first.session
		if out := tr.answers("done"); out.usage.Input != 1000 || out.session != first.session {
			t.Errorf("got %+v", out)
		}
		resumed := tr.server.seen()[1]
		contains(t, resumed.body, "the first task", "pondering", "context canceled")
		contains(t, resumed.last(), "the task")

		old := time.Now().Add(-conversationLife - time.Hour)
		if err := os.Chtimes(filepath.Join(tr.settings.StateDir, first.session+conversationSuffix), old, old); err != nil {
			t.Fatal(err)
		}
		tr.settings.Resume = ""
		tr.answers("done")
		tr.settings.Resume = first.session
		tr.fails(agent.Environment, "cannot be resumed", 3)
	})
}

func TestCompaction(t *testing.T) {
	forEachProvider(t, func(t *testing.T, provider string) {
		long := turn{tool: "bash", arguments: `{"command":"echo detail"}`, input: DefaultCompactAt}
		for _, turns := range [][]turn{
			{long, {text: "the gist"}, {text: "done"}},
			{long, use("write_file", `{"file_path":"a","content":""}`), {text: "the gist"}, {text: "done"}},
		} {
			tr := newTrial(t, provider, inOrder(turns...))
			tr.settings.MaxTurns = 2
			out := tr.answers("done")
			seen := tr.server.seen()
			contains(t, seen[len(seen)-2].body, "detail", "summary")
			contains(t, seen[len(seen)-1].body, "the task", "the gist", "!detail")
			if len(out.reserves) != len(turns) || out.usage.Output != int64(50*len(turns)) || len(must(os.ReadDir(tr.options.Dir))) > 0 {
				t.Errorf("got %+v, or a file", out)
			}
		}
	})
}

func TestSmallWindowIsLearntFromTheServer(t *testing.T) {
	forEachProvider(t, func(t *testing.T, provider string) {
		tooLong := refuse(400, "invalid_request_error", "This model's maximum context length is 4000 tokens")
		tr := newTrial(t, provider, func(n int, r request) turn {
			switch {
			case len(r.body) > 12_000:
				return tooLong
			case n == 0:
				return use("bash", `{"command":"seq 5000"}`)
			case strings.Contains(r.body, "transcript"):
				return turn{text: "the gist"}
			}
			return turn{text: "done"}
		})
		tr.answers("done")
		seen := tr.server.seen()
		contains(t, seen[len(seen)-2].last(), "5000", "left out")
		contains(t, seen[len(seen)-1].last(), "the task", "the gist")

		newTrial(t, provider, inOrder(tooLong)).fails(agent.Environment, "does not fit", 1)
		tr = newTrial(t, provider, inOrder(use("bash", `{"command":"seq 5000"}`), tooLong))
		if out := tr.call("the task"); out.failure.Class != agent.Environment || len(tr.server.seen()) > 8 {
			t.Errorf("got %+v after %d requests", out.failure, len(tr.server.seen()))
		}
	})
}

func TestBadSetUpSendsNothing(t *testing.T) {
	for message, spoil := range map[string]func(*trial){
		"version 2":       func(tr *trial) { tr.settings.Version = 2 },
		"`model`":         func(tr *trial) { tr.settings.Model = "" },
		"provider":        func(tr *trial) { tr.settings.Provider = "other" },
		"http://":         func(tr *trial) { tr.settings.BaseURL = "localhost:1" },
		"positive":        func(tr *trial) { tr.options.MaxOutput = 0 },
		"schema":          func(tr *trial) { tr.schema = `{"type":"array"}` },
		`MCP server "db"`: func(tr *trial) { tr.settings.MCP = []protocol.MCPServer{{Name: "db", Command: []string{"false"}}} },
	} {
		tr := newTrial(t, "openai", inOrder(turn{text: "done"}))
		spoil(tr)
		tr.fails(agent.Environment, message, 0)
	}
}

var update = flag.Bool("update", false, "rewrite the golden files")

func TestPrompts(t *testing.T) {
	got := strings.Join([]string{
		systemPrompt(agent.Generator, false),
		systemPrompt(agent.Evaluator, true),
		render("cut-off", nil),
		render("no-answer", nil),
		render("no-structured-answer", "TOOL"),
		render("summarise", ""),
		render("summarise", "TRANSCRIPT"),
		render("compacted", map[string]string{"Task": "TASK", "FollowUp": "FOLLOW-UP", "Summary": "SUMMARY"}),
	}, "\n=====\n") + "\n"
	const golden = "testdata/prompts.golden"
	if *update {
		if err := os.WriteFile(golden, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want := string(must(os.ReadFile(golden))); got != want {
		t.Errorf("the prompts changed; if that is meant, run the test with -update:\n%s", got)
	}
}
