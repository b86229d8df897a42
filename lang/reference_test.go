package lang

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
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
	described := map[*blockSpec]bool{}
	for _, spec := range schema().blocks {
		writeReference(&b, spec, "", described)
	}
	fmt.Fprintf(&b, "\n### All functions\n\n%s.\n", codeList(slices.Sorted(maps.Keys(functions(nil)))))
	golden(t, page, manual+referenceMark+b.String())
}

func codeList(items []string) string { return "`" + strings.Join(items, "`, `") + "`" }

func writeReference(b *strings.Builder, spec *blockSpec, parent string, described map[*blockSpec]bool) {
	if described[spec] {
		return
	}
	described[spec] = true
	title := "`" + spec.name + "`"
	if spec.form == named {
		title = "`" + spec.name + ` "NAME"` + "`"
	}
	if parent == "" {
		fmt.Fprintf(b, "\n### %s\n\n%s\n", title, spec.doc)
	} else {
		fmt.Fprintf(b, "\n#### %s in `%s`\n\n%s\n", title, parent, spec.doc)
	}
	if spec.name == "defaults" {
		return
	}
	if len(spec.attrs) > 0 {
		b.WriteString("\n| Attribute | Type | Default | Meaning |\n|---|---|---|---|\n")
	}
	for _, a := range spec.attrs {
		doc := a.doc
		if backends := a.backends(spec); backends != nil {
			doc += " Only for " + codeList(backends) + "."
		}
		fmt.Fprintf(b, "| `%s` | %s | %s | %s |\n", a.name, a.typ.name, showDefault(a.fallback), doc)
	}
	var children []string
	for _, child := range spec.blocks {
		children = append(children, child.name)
	}
	if children != nil {
		fmt.Fprintf(b, "\nBlocks: %s.\n", codeList(children))
	}
	for _, child := range spec.blocks {
		writeReference(b, child, spec.name, described)
	}
}

// backends is nil unless only some backends take the attribute.
func (a attrSpec) backends(in *blockSpec) []string {
	if in.name != "agent" {
		return nil
	}
	all := strings.Split(strings.ReplaceAll(in.attr("backend").typ.name, `"`, ""), ", ")
	some := slices.DeleteFunc(slices.Clone(all), func(backend string) bool { return !backendTakes(backend, a.name) })
	if len(some) == len(all) {
		return nil
	}
	return some
}

func showDefault(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case required:
		return "required"
	case time.Duration:
		return "`\"" + strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(value.String()) + "\"`"
	case string:
		return "`\"" + value + "\"`"
	case []string:
		return "`[" + alternatives(value) + "]`"
	}
	return fmt.Sprintf("`%v`", value)
}
