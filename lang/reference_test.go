package lang

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

const referenceMark = "<!-- The rest is written from lang/schema.go by `go test ./lang -update`. -->\n"

func TestReferenceIsCurrent(t *testing.T) {
	const page = "../docs/language.md"
	data, err := os.ReadFile(page)
	manual, _, found := strings.Cut(string(data), referenceMark)
	if !found {
		t.Fatalf("%s lacks the mark %q: %v", page, referenceMark, err)
	}
	var b strings.Builder
	described := map[*BlockSchema]bool{}
	for _, block := range Schema().Blocks {
		writeReference(&b, block, "", described)
	}
	fmt.Fprintf(&b, "\n### All functions\n\n%s.\n", codeList(slices.Sorted(maps.Keys(functions(nil)))))
	golden(t, page, manual+referenceMark+b.String())
}

func codeList(items []string) string { return "`" + strings.Join(items, "`, `") + "`" }

func writeReference(b *strings.Builder, block *BlockSchema, parent string, described map[*BlockSchema]bool) {
	if described[block] {
		return
	}
	described[block] = true
	title := "`" + block.Name + "`"
	if block.Named {
		title = "`" + block.Name + ` "NAME"` + "`"
	}
	if parent == "" {
		fmt.Fprintf(b, "\n### %s\n\n%s\n", title, block.Doc)
	} else {
		fmt.Fprintf(b, "\n#### %s in `%s`\n\n%s\n", title, parent, block.Doc)
	}
	if block.Name == "defaults" {
		return
	}
	if len(block.Attributes) > 0 {
		b.WriteString("\n| Attribute | Type | Default | Meaning |\n|---|---|---|---|\n")
	}
	for _, a := range block.Attributes {
		doc, fallback := a.Doc, ""
		if a.Backends != nil {
			doc += " Only for " + codeList(a.Backends) + "."
		}
		if a.Required {
			fallback = "required"
		} else if a.Default != "" {
			fallback = "`" + a.Default + "`"
		}
		fmt.Fprintf(b, "| `%s` | %s | %s | %s |\n", a.Name, a.Type, fallback, doc)
	}
	var children []string
	for _, child := range block.Blocks {
		children = append(children, child.Name)
	}
	if children != nil {
		fmt.Fprintf(b, "\nBlocks: %s.\n", codeList(children))
	}
	for _, child := range block.Blocks {
		writeReference(b, child, block.Name, described)
	}
}
