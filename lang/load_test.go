package lang

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

// memory holds a Harnessfile, then other files as name and content.
func memory(src string, others ...string) fstest.MapFS {
	fsys := fstest.MapFS{"Harnessfile": {Data: []byte(src)}}
	for i := 0; i < len(others); i += 2 {
		fsys[others[i]] = &fstest.MapFile{Data: []byte(others[i+1])}
	}
	return fsys
}

func mustLoad(t testing.TB, o Options) *Project {
	t.Helper()
	p, err := Load(o)
	if err != nil {
		t.Fatal(err)
	}
	if len(p.Warnings) > 0 {
		t.Fatal(&Error{p.Warnings})
	}
	return p
}

func load(t testing.TB, src string, others ...string) *Project {
	t.Helper()
	return mustLoad(t, Options{FS: memory(src, others...), Env: []string{}})
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func names(steps []*Step) string {
	var list []string
	for _, s := range steps {
		list = append(list, s.Name)
	}
	return strings.Join(list, " ")
}

func TestExample(t *testing.T) {
	p := mustLoad(t, Options{Dir: "..", File: "Harnessfile.example", Env: []string{}})
	equal(t, names(p.Steps), `schema store handler["create"] handler["redirect"] all`)
	equal(t, p.Settings, Settings{Parallelism: 4, Shell: []string{"sh", "-ec"}, Sandbox: Sandbox{Mode: "guard"}})

	store := p.Step("store")
	var checks []string
	for _, c := range store.Checks {
		checks = append(checks, fmt.Sprint(c.Name, " ", c.Timeout, " ", c.Criterion))
	}
	equal(t, checks, []string{"go/vet 10m0s false", "go/format 10m0s false", "race 5m0s false", "round-trip 10m0s true"})
	equal(t, store.Budget, Budget{USD: new(5.0), Time: 4 * time.Hour, Attempts: 3})
	equal(t, store.Agents[0].Model+" "+store.Evaluator.Name, "sonnet critic")
	equal(t, p.Step("all").Watch, []string{"**"})
	equal(t, p.Step("schema").Budget.Attempts, 1)
	equal(t, p.Step(`handler["create"]`).Rubric.Scores[0].Weight, 35)

	src, _ := os.ReadFile("../Harnessfile.example")
	formatted, _ := Format("Harnessfile.example", src)
	equal(t, string(formatted), string(src))
}

func TestFilesAsUsersSaveThem(t *testing.T) {
	const src = `agent "a" { backend = "claude" }
step "s" {
  prompt = "${section("SPEC.md", "One")} ${templatefile("t", { n = 1 })}${file("SPEC.md")}"
  writes = ["src/a"]
  verify {
    check "c" {
      run = <<-EOT
        one
        two
      EOT
    }
  }
}
`
	const spec, template = "# One\nfirst\nsecond\n", "a\n${n}\n"
	want := load(t, src, "SPEC.md", spec, "t", template)
	equal(t, want.Sources, []string{"Harnessfile", "SPEC.md", "t"})
	for _, save := range []func(string) string{
		func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		func(s string) string { return byteOrderMark + s },
	} {
		equal(t, load(t, save(src), "SPEC.md", save(spec), "t", save(template)).Steps, want.Steps)
	}
	equal(t, load(t, strings.TrimSpace(src), "SPEC.md", strings.TrimSpace(spec), "t", template).Steps, want.Steps)
	equal(t, load(t, strings.Replace(src, "src/a", "./src//a/", 1), "SPEC.md", spec, "t", template).Steps, want.Steps)
}

func TestFormatKeepsLineEnds(t *testing.T) {
	got, err := Format("Harnessfile", []byte("budget {\r\nusd=1 # cheap\r\n}"))
	equal(t, err, nil)
	equal(t, string(got), "budget {\r\n  usd = 1 # cheap\r\n}\r\n")
	if _, err := Format("Harnessfile", []byte("budget {")); err == nil {
		t.Error("a syntax error was formatted")
	}
}

const commands = `defaults { run = "true" }` + "\n"

func TestEdgesAndSelection(t *testing.T) {
	p := load(t, `
defaults {
  run   = "true"
  needs = [step.setup]
}
locals { generated = step.setup.writes }
step "setup" { writes = ["gen"] }
step "build" {
  for_each = ["x", "y"]
  writes   = ["build/${each.key}"]
}
step "pack" {
  for_each = { x = 1, y = 2 }
  needs    = [step.build[each.key]]
  writes   = ["pack/${each.value}"]
}
step "none" {
  for_each = []
  writes   = [each.key]
}
step "docs" {
  needs  = [step.none]
  inputs = local.generated
  run    = "echo ${join(" ", step.build["y"].writes)}"
  writes = ["docs"]
}
step "all" {
  needs  = [step.pack]
  writes = ["all"]
}`)
	equal(t, names(p.Steps), `setup build["x"] build["y"] docs pack["x"] pack["y"] all`)
	equal(t, p.Step("docs").Needs, []string{`build["y"]`, "setup"})
	equal(t, p.Step("all").Needs, []string{`pack["x"]`, `pack["y"]`})

	named, withNeeds, _ := p.Select([]string{"pack[y]", "none"})
	equal(t, names(named)+"; "+names(withNeeds), `pack["y"]; setup build["y"] pack["y"]`)
	named, _, _ = p.Select([]string{"build"})
	equal(t, names(named), `build["x"] build["y"]`)
	_, _, err := p.Select([]string{"biuld"})
	equal(t, fmt.Sprint(err), "no step is named `biuld`. Did you mean `build`?")
}

func TestDefaultsAreReplacedButProtectAdds(t *testing.T) {
	s := load(t, `
defaults {
  prompt  = "Do it."
  protect = ["a"]
  watch   = ["a"]
  budget { usd = 1 }
}
step "s" {
  run     = "make"
  writes  = ["out"]
  protect = ["b"]
  watch   = ["b"]
  budget { tokens = 5 }
}`).Step("s")
	equal(t, fmt.Sprintln(s.Kind, s.Protect, s.Watch, s.Budget.USD, s.Budget.Tokens), "command [a b] [b] <nil> 5\n")
}

func TestVariablesAndReload(t *testing.T) {
	const src = commands + `
variable "a" { default = "default" }
variable "b" { default = "default" }
variable "c" { default = "default" }
variable "d" {}
variable "list" { default = ["x"] }
variable "n" { type = number }
step "s" {
  description = join(" ", concat([var.a, var.b, var.c, var.d, var.n + 1], var.list, [file("f")]))
  writes      = ["out"]
}`
	vars := filepath.Join(t.TempDir(), "vars")
	equal(t, os.WriteFile(vars, []byte("c = \"file\"\r\nd = \"file\""), 0o644), nil)
	p := mustLoad(t, Options{
		FS: memory(src, "f", "old"), VarFiles: []string{vars},
		Env:  []string{"HARNESS_VAR_b=env", "HARNESS_VAR_c=env", "HARNESS_VAR_other=1"},
		Vars: map[string]string{"d": "${flag}", "list": `["y", "z"]`, "n": "2"},
	})
	equal(t, p.Steps[0].Description, "default env file ${flag} 3 y z old")

	equal(t, os.Remove(vars), nil)
	p, err := p.Reload(memory(src, "f", "new"), nil)
	equal(t, err, nil)
	equal(t, p.Steps[0].Description, "default env file ${flag} 3 y z new")

	_, err = Load(Options{FS: memory(`variable "model" { default = 1 }`), Vars: map[string]string{"modle": "x"}})
	equal(t, strings.Contains(fmt.Sprint(err), "Did you mean `model`?"), true)
}

func TestSensitiveValuesAreTracked(t *testing.T) {
	p := load(t, commands+`
variable "token" {
  default   = "hunter2"
  sensitive = true
}
locals { header = upper("bearer ${var.token}") }
step "s" {
  for_each = { one = var.token }
  env      = merge({ PLAIN = 1, RAW = each.value }, { HEADER = local.header })
  writes   = ["out"]
}`)
	equal(t, p.Steps[0].Env, map[string]string{"PLAIN": "1", "RAW": "hunter2", "HEADER": "BEARER HUNTER2"})
	equal(t, p.Steps[0].SensitiveEnv, []string{"HEADER", "RAW"})
	equal(t, p.Secrets, []string{"BEARER HUNTER2", "hunter2"})
}

func TestRoutingKeepsToThePolicy(t *testing.T) {
	p := load(t, `
agent "free" {
  backend = "opencode"
  data    = "public"
}
agent "paid" {
  backend      = "claude"
  capabilities = ["vision"]
  fallback     = agent.free
}
defaults {
  agent = "auto"
  verify { rubric = "cli" }
}
step "private" { writes = ["a"] }
step "public" {
  writes = ["b"]
  reads  = ["docs"]
  data   = "public"
}
step "sighted" {
  reads    = ["docs"]
  data     = "public"
  requires = ["vision"]
}`)
	route := func(s *Step) (text string) {
		for _, a := range s.Agents {
			text += a.Name + ">" + a.Fallback + " "
		}
		return text
	}
	equal(t, route(p.Step("private")), "paid> ")
	equal(t, route(p.Step("public")), "free> paid>free ")
	equal(t, route(p.Step("sighted"))+p.Step("sighted").Evaluator.Name, "paid")
}

func TestOverlapsThatAreFine(t *testing.T) {
	load(t, `
agent "a" { backend = "claude" }
defaults {
  verify {
    check "c" { run = "true" }
  }
}
step "scaffold" {
  run    = "new"
  once   = true
  writes = ["src"]
}
step "generate" {
  run    = "generate"
  inputs = ["gen/**"]
  writes = ["gen/**", "notes.txt", "VERSION"]
}
step "code" {
  prompt  = "Do it."
  needs   = [step.generate, step.scaffold]
  inputs  = ["SPEC.md"]
  writes  = ["**/*.go"]
  protect = ["gen"]
}`, "VERSION", "1")
}

func chain(steps int) string {
	var b strings.Builder
	b.WriteString(`step "s0" {` + "\n run = \"true\"\n writes = [\"out/0.txt\"]\n}\n")
	for i := 1; i < steps; i++ {
		fmt.Fprintf(&b, "step \"s%d\" {\n run = \"cat in/%[1]d/* > out/%[1]d.txt\"\n needs = [step.s%d]\n"+
			" inputs = [\"in/%[1]d/*\", \"out/%[3]d.txt\"]\n writes = [\"out/%[1]d.txt\"]\n}\n", i, i-1, i/2)
	}
	return b.String()
}

func TestLargeFileKeepsItsLines(t *testing.T) {
	p := load(t, chain(1000))
	equal(t, p.Steps[999].Range, Range{"Harnessfile", 5993, 1, 5993, 12})
	refusal(t, chain(1000)+"step \"last\" {\n run = \"x\"\n needs = [step.s999]\n writes = [\"out/5*\"]\n}", "last comes after s567")
}

func BenchmarkLoad(b *testing.B) {
	for _, steps := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(steps), func(b *testing.B) {
			o := Options{FS: memory(chain(steps))}
			for b.Loop() {
				mustLoad(b, o)
			}
		})
	}
}
