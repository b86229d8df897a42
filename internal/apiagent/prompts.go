package apiagent

import (
	"embed"
	"strings"
	"text/template"

	"harness.example/harness/internal/agent"
	"harness.example/harness/internal/apiagent/tools"
)

//go:embed prompts/*.tmpl
var promptFiles embed.FS

// systemPrompt names no path or date, so that steps share its place in the cache.
func systemPrompt(role agent.Role, structured bool) string {
	data := map[string]any{"Generator": role == agent.Generator, "AnswerTool": ""}
	if structured {
		data["AnswerTool"] = tools.AnswerTool
	}
	return render("system", data)
}

// render panics on a faulty template, which the golden tests would show.
func render(name string, data any) string {
	var out strings.Builder
	if err := template.Must(template.ParseFS(promptFiles, "prompts/"+name+".tmpl")).Execute(&out, data); err != nil {
		panic(err)
	}
	return strings.TrimSpace(out.String())
}
