package tools

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"harness.example/harness/internal/agent/protocol"
	"harness.example/harness/internal/apiagent/model"
)

// greetingVariable makes the test binary an MCP server.
const greetingVariable = "TOOLS_TEST_GREETING"

func TestMain(m *testing.M) {
	greeting := os.Getenv(greetingVariable)
	if greeting == "" {
		os.Exit(m.Run())
	}
	type person struct {
		Name string `json:"name"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "demo"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "greet"}, func(_ context.Context, _ *mcp.CallToolRequest, p person) (*mcp.CallToolResult, any, error) {
		switch p.Name {
		case "nobody":
			return nil, nil, fmt.Errorf("who is that")
		case "crash":
			os.Exit(1)
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: greeting + " " + p.Name}}}, nil, nil
	})
	if server.Run(context.Background(), &mcp.StdioTransport{}) != nil {
		os.Exit(1)
	}
}

// project returns the tools of a new folder, beside which lies a file "outside".
func project(t *testing.T, files map[string]string) (*Folder, Set) {
	dir := filepath.Join(t.TempDir(), "project")
	files["../outside"] = "private"
	for name, text := range files {
		path := filepath.Join(dir, name)
		check(t, os.MkdirAll(dir, 0o755), os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755))
	}
	f := must(OpenFolder(dir))
	t.Cleanup(func() { f.Close() })
	return f, append(append(f.Reading(), f.Writing()...), f.Shell([]string{"PATH=" + os.Getenv("PATH")}))
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

// expect matches a result, which starts with "failed: " if it did, against a regular expression.
func expect(t *testing.T, s Set, tool, arguments, want string) {
	t.Helper()
	result := s.Use(t.Context(), model.Call{Name: tool, Arguments: arguments}, func(string, string) {})
	got := result.Text
	if result.Failed {
		got = "failed: " + got
	}
	if !regexp.MustCompile("(?s)^"+want+"$").MatchString(got) || len(got) > maxResultBytes+2048 {
		t.Errorf("%s %s: got %d bytes, %.300q; want %q", tool, arguments, len(got), got, want)
	}
}

func TestFileToolsStayInTheFolder(t *testing.T) {
	f, s := project(t, map[string]string{"a": "inside"})
	parent := filepath.Dir(f.dir)
	check(t, os.Symlink("../outside", f.dir+"/link"), os.Symlink("..", f.dir+"/up"), os.Symlink("../new", f.dir+"/dangling"))
	for _, path := range []string{"../outside", parent + "/outside", "link", "up/outside", "up/new/file", "dangling"} {
		for _, tool := range []string{"read_file", "write_file", "edit_file", "list_files", "search"} {
			expect(t, s, tool, fmt.Sprintf(`{"file_path":%q,"path":%[1]q,"content":"x","old_string":"private","new_string":"x","pattern":"."}`, path), "failed: .*escapes.*")
		}
	}
	expect(t, s, "search", `{"pattern":"."}`, "a:1:inside\n")
	expect(t, s, "read_file", fmt.Sprintf(`{"file_path":%q}`, f.dir+"/a"), "1\tinside\n")
	if string(must(os.ReadFile(parent+"/outside"))) != "private" || len(must(os.ReadDir(parent))) != 2 {
		t.Error("something outside was written")
	}
}

func TestRead(t *testing.T) {
	f, s := project(t, map[string]string{
		"windows": "\uFEFFone\r\ntwo\r\nthree", "empty": "", "binary": "a\x00b",
		"long": strings.Repeat("line\n", 100_000), "wide": strings.Repeat("x", 100_000),
	})
	check(t, syscall.Mkfifo(f.dir+"/pipe", 0o600))
	expect(t, s, "read_file", `{"file_path":"windows"}`, "1\tone\n2\ttwo\n3\tthree\n")
	expect(t, s, "read_file", `{"file_path":"windows","offset":2,"limit":1}`, "2\ttwo\n.*offset 3.")
	expect(t, s, "read_file", `{"file_path":"empty"}`, ".the file has 0 lines.")
	expect(t, s, "read_file", `{"file_path":"long"}`, "(\\d+\tline\n)+.more follows.*")
	expect(t, s, "read_file", `{"file_path":"wide"}`, "1\tx+.* 98000 more bytes.\n")
	expect(t, s, "read_file", `{"file_path":"binary"}`, "failed: .*binary.*")
	expect(t, s, "read_file", `{"file_path":"pipe"}`, "failed: pipe is not a file")
	expect(t, s, "write_file", `{"file_path":"pipe","content":""}`, "failed: pipe is not a file")
}

func TestEdit(t *testing.T) {
	for _, c := range []struct{ before, arguments, result, after string }{
		{"a b a", `"old_string":"b","new_string":"c"`, "Places changed: 1.", "a c a"},
		{"a b a", `"old_string":"a","new_string":"c"`, "failed: .*2 times.*", "a b a"},
		{"a b a", `"old_string":"a","new_string":"","replace_all":true`, "Places changed: 2.", " b "},
		{"a b a", `"old_string":"x","new_string":"c"`, "failed: .*not in the file.*", "a b a"},
		{"a b a", `"old_string":"","new_string":"c","replace_all":true`, "failed: .*empty.*", "a b a"},
		{"a b a", `"old_string":"b"`, "failed: .*new_string.*", "a b a"},
		{"\uFEFFa\r\nb\r\n", `"old_string":"a","new_string":"a\nx"`, "Places.*", "\uFEFFa\r\nx\r\nb\r\n"},
		{"a\r\nb\r\nc\n", `"old_string":"a\nb","new_string":"b\na"`, "Places.*", "b\r\na\r\nc\n"},
	} {
		f, s := project(t, map[string]string{"file": c.before})
		expect(t, s, "edit_file", `{"file_path":"file",`+c.arguments+`}`, c.result)
		if got := string(must(os.ReadFile(f.dir + "/file"))); got != c.after || must(os.Stat(f.dir+"/file")).Mode()&0o100 == 0 {
			t.Errorf("%s: got %q, want %q with its mode", c.arguments, got, c.after)
		}
	}
}

func TestListAndSearch(t *testing.T) {
	_, s := project(t, map[string]string{
		"a.go": "x\r\nneedle\r\n", "src/b.go": "Needle", "src/c.txt": "needle", "many": strings.Repeat("hay\n", 100_000),
		".git/config": "needle", "node_modules/m/i.js": "needle", "target/CACHEDIR.TAG": "needle",
	})
	expect(t, s, "list_files", ``, "a.go\nmany\nsrc/b.go\nsrc/c.txt\n")
	expect(t, s, "list_files", `{"glob":"*.go"}`, "a.go\nsrc/b.go\n")
	expect(t, s, "list_files", `{"path":"./node_modules/","glob":"m/*"}`, "node_modules/m/i.js\n")
	expect(t, s, "search", `{"pattern":"(?i)^needle$","glob":"**/*.go"}`, "a.go:2:needle\nsrc/b.go:1:Needle\n")
	expect(t, s, "search", `{"pattern":"needle","path":"src/c.txt"}`, "src/c.txt:1:needle\n")
	expect(t, s, "search", `{"pattern":"hay"}`, "many:1:hay\n.*narrow the request.")
	expect(t, s, "search", `{"pattern":"absent"}`, ".none.")
	expect(t, s, "search", `{"pattern":"("}`, "failed: .*regexp.*")
	expect(t, s, "list_files", `{"glob":"["}`, "failed: .*not a glob")
}

func TestShell(t *testing.T) {
	_, s := project(t, map[string]string{"a": "here"})
	expect(t, s, "bash", `{"command":"cat a; cat; echo ' oops' >&2; exit 3"}`, "failed: here oops\n+.exit status 3.")
	expect(t, s, "bash", `{"command":"true"}`, ".no output.")
	expect(t, s, "bash", `{"command":"seq 1000000"}`, "1\n2\n.* 6856128 bytes left out.*\n1000000\n")
	expect(t, s, "bash", `{"command":"sleep 600","timeout_seconds":0.2}`, "failed: .stopped after 200ms.")
	expect(t, s, "bash", `{"command":`, "failed: this is not JSON.*")
	expect(t, s, "shell", `{}`, "failed: there is no tool .*bash")
}

func TestMCP(t *testing.T) {
	f, _ := project(t, map[string]string{})
	config := protocol.MCPServer{Name: "demo", Command: []string{must(os.Executable())}, Env: map[string]string{greetingVariable: "hello"}}
	server := must(f.Connect(t.Context(), config, []string{}))
	expect(t, server.Tools, "mcp__demo__greet", `{"name":"you"}`, "hello you")
	expect(t, server.Tools, "mcp__demo__greet", `{"name":"nobody"}`, "failed: who is that.*")
	server.Close()
	if exit, err := server.process.Wait(); exit != 0 || err != nil {
		t.Errorf("the server ended with %d, %v", exit, err)
	}

	server = must(f.Connect(t.Context(), config, []string{}))
	defer server.Close()
	expect(t, server.Tools, "mcp__demo__greet", `{"name":"crash"}`, "failed: .*")

	config.Command = []string{"sh", "-c", "echo no database >&2"}
	if _, err := f.Connect(t.Context(), config, []string{}); err == nil || !strings.Contains(err.Error(), "no database") {
		t.Errorf("got %v", err)
	}
}

func TestToolNamesAreValidAndDistinct(t *testing.T) {
	valid, seen := regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`), map[string]bool{}
	for _, tool := range []string{"a_b", "a.b", "a/b", strings.Repeat("x", 80), strings.Repeat("x", 81)} {
		name := toolName("demo", tool)
		if !valid.MatchString(name) || seen[name] {
			t.Errorf("%s became %s", tool, name)
		}
		seen[name] = true
	}
}
