package hclgen

import (
	"math/rand/v2"
	"strings"
	"testing"
	"testing/fstest"

	"harness.example/harness/lang"
)

func TestLayout(t *testing.T) {
	got := string(Render(
		Block{Comment: "Header.\n\nMore."},
		Block{Type: "workspace"},
		Block{Type: "step", Label: "a", Attrs: []Attr{
			{Name: "description", Value: Text("")},
			{Name: "needs", Value: Refs("step", []string{"b", "1st"})},
			{Name: "once", Value: Bool(true)},
			{Name: "run", Value: Prose("echo ${HOME}\n\n  EOT")},
			{Name: "prompt", Value: Call("section", "SPEC.md", `"A"`), Comment: "Why."},
		}, Blocks: []Block{{Type: "budget", Attrs: []Attr{{Name: "usd", Value: Number(1.5)}}}}},
	))
	const want = `# Header.
#
# More.

step "a" {
  needs = [step.b, step["1st"]]
  once  = true

  run = <<-EOT2
    echo $${HOME}

      EOT
  EOT2

  # Why.
  prompt = section("SPEC.md", "\"A\"")

  budget {
    usd = 1.5
  }
}
`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestHostileTextStaysText(t *testing.T) {
	pieces := []string{
		"${", "$${", "$", "%{", "%%{", "%", "{", "}", "~}", `${file("x")}`, "%{if true}", "%{endif}", "EOT", "EOT2", "<<EOT", "<<-EOT",
		`"`, `\`, `\u0024`, "\n", "\n", "\n", "\r", "\r\n", "\t", " ", "  ", "#", "/*", "*/", "\x00", "\x1b[2J", "\x7f", "\xff", "\u0085",
		"\u2028", "\u202e", "\ufeff", "\u00a0", "\u0301", "\u200d", "\u0600", "\U000e0001", "日本", "🙂", "a", "b",
	}
	random, heredocs := rand.New(rand.NewPCG(5, 5)), 0
	for range 2000 {
		text := ""
		for range 1 + random.IntN(8) {
			text += pieces[random.IntN(len(pieces))]
		}
		name := "s" + Slug(text)
		src := Render(Block{Comment: text, Type: "step", Label: name, Attrs: []Attr{
			{Name: "description", Value: Text(text), Comment: text},
			{Name: "run", Value: Prose(text + "x" + text)},
			{Name: "writes", Value: Texts([]string{"out"})},
		}, Blocks: []Block{{Type: "contract", Attrs: []Attr{{Name: "out_of_scope", Value: Texts([]string{text, text})}}}}},
			Block{Type: "locals", Attrs: []Attr{{Name: "ref", Value: Ref("step", name)}}})
		if strings.Contains(string(src), "run = <<-") {
			heredocs++
		}
		p, err := lang.Load(lang.Options{FS: fstest.MapFS{"Harnessfile": {Data: src}}})
		if err != nil {
			t.Fatalf("%q: %v\n%s", text, err, src)
		}
		s, run := p.Steps[0], clean(text+"x"+text)
		if s.Description != clean(text) || s.Contract.OutOfScope[1] != clean(text) || s.Run != run && s.Run != run+"\n" {
			t.Fatalf("%q came back as %q and %q\n%s", text, s.Description, s.Run, src)
		}
		if formatted, _ := lang.Format("Harnessfile", src); string(formatted) != string(src) {
			t.Fatalf("%q is not formatted:\n%s", text, src)
		}
	}
	if heredocs < 30 {
		t.Errorf("only %d cases were written as heredocs", heredocs)
	}
}

func TestSlug(t *testing.T) {
	if got := Slug("Task 1: Project Scaffolding and Environment Setup"); got != "task-1-project-scaffolding" {
		t.Error(got)
	}
}
