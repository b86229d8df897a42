package conformance

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"

	"harness.example/harness/internal/agent"
	"harness.example/harness/internal/testenv"
	"harness.example/harness/lang"
)

// browser is an evaluator that clicks through a page with the real Playwright
// MCP server and Chromium, and leaves a screenshot where it is told to.
func browser(t *trial) {
	command := []string{testenv.Tool(t, "playwright-mcp"), "--headless", "--isolated", "--no-sandbox", "--executable-path", testenv.Program(t, "chromium")}
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		io.WriteString(w, `<html><button onclick="this.textContent = 'Counted ' + 6 * 7">Count</button></html>`)
	}))
	defer page.Close()
	use := func(tool string, args map[string]any) reply { return reply{Server: "web", Tool: tool, Args: args} }
	t.replies(
		use("browser_navigate", map[string]any{"url": page.URL}),
		use("browser_click", map[string]any{"target": "button"}),
		use("browser_snapshot", map[string]any{}),
		use("browser_take_screenshot", map[string]any{"type": "png", "scale": "css"}),
		reply{Text: "Done."},
	)
	shots := filepath.Join(t.dir, "shots")
	t.req.Role, t.req.Env = agent.Evaluator, append(t.req.Env, "PLAYWRIGHT_MCP_OUTPUT_DIR="+shots)
	t.req.Agent.MCP = []lang.MCPServer{{Name: "web", Command: command}}

	t.passes()

	results := t.lastRequest().Results
	if taken, _ := filepath.Glob(filepath.Join(shots, "*.png")); len(taken) != 1 || !strings.Contains(strings.Join(results, ""), "Counted 42") {
		t.Errorf("the screenshots are %q, and the browser said %.500q", taken, results)
	}
}
