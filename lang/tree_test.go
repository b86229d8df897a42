package lang

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
)

func TestSection(t *testing.T) {
	const spec = "Intro\n=====\nhello\n\n## `Store` ##\n\n    code\n```\n# not a heading\n```\n### Errors\nnested\n\n## API\n### Errors\nlast"
	tree := newTree("", "Harnessfile", memory("", "SPEC.md", spec), nil)
	for title, want := range map[string]string{
		"Store":        "    code\n```\n# not a heading\n```\n### Errors\nnested",
		"## API":       "### Errors\nlast",
		"API > Errors": "last",
		"Intro":        strings.TrimPrefix(spec, "Intro\n=====\n"),
	} {
		got, err := tree.section("./SPEC.md", title)
		equal(t, err, nil)
		equal(t, got, want)
	}
}

func TestFilesetWithOddNames(t *testing.T) {
	p := load(t, commands+`
step "s" {
  for_each    = fileset("app[1]", "**/*.js")
  description = file("app[1]/${each.key}")
  writes      = [glob_escape(each.key)]
}`, "app[1]/[id].js", "a", "app[1]/x/cafe\u0301.js", "b", "app[1]/Harnessfile.js", "", "app1/no.js", "")
	equal(t, names(p.Steps), "s[\"[id].js\"] s[\"x/caf\u00e9.js\"]")
	equal(t, p.Steps[0].Writes, []string{`\[id\].js`})
	equal(t, p.Steps[1].Description, "b")
	equal(t, p.Filesets, []string{`app\[1\]/**/*.js`})
}

func TestLinksAreSourcesAndStayInside(t *testing.T) {
	fsys := memory(`locals { a = file("docs/spec") }`, "real/SPEC.md", "text")
	fsys["docs/spec"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("../real/SPEC.md")}
	equal(t, mustLoad(t, Options{FS: fsys}).Sources, []string{"Harnessfile", "docs/spec", "real/SPEC.md"})

	fsys["docs/spec"].Data = []byte("../../SPEC.md")
	_, err := Load(Options{FS: fsys})
	equal(t, strings.Contains(fmt.Sprint(err), "outside the project"), true)
}
