package lang

import (
	"fmt"
	"strings"
	"testing"
)

func TestModulesKeepTheirNamesApart(t *testing.T) {
	p := load(t, `
agent "a" { backend = "claude" }
variable "word" { default = "outer" }
defaults {
  protect = ["p"]
  needs   = [module.first]
}
verifier "v" {
  check "c" { run = "outer" }
}
verifier "shared" {
  check "c" { run = "shared" }
}
module "first" { source = "lib/leaf.hcl" }
module "m" {
  source = "lib"
  by     = agent.a
  word   = "${var.word}!"
}
step "s" {
  needs  = []
  run    = "echo ${module.m.word}"
  writes = ["s"]
}`, "lib/Harnessfile", `
variable "by" {}
variable "word" {}
locals { all = [for var in [{ word = "shadow" }] : var.word] }
defaults { protect = ["q"] }
verifier "v" {
  check "c" { run = var.word }
}
module "inner" {
  source = "leaf.hcl"
  name   = "inner"
}
step "s" {
  agent  = var.by
  prompt = "${var.word} ${local.all[0]} ${path.module} ${module.inner.name}"
  writes = ["m"]
  verify { use = [verifier.v, verifier.shared] }
}
output "word" { value = var.word }`, "lib/leaf.hcl", `
variable "name" { default = "leaf" }
step "s" {
  run    = "true"
  writes = [var.name]
}
output "name" { value = step.s.name }`)
	equal(t, names(p.Steps), "module.first.s module.m.module.inner.s module.m.s s")
	s := p.Step("module.m.s")
	equal(t, s.Prompt, "outer! shadow lib module.m.module.inner.s")
	equal(t, s.Needs, []string{"module.first.s", "module.m.module.inner.s"})
	equal(t, fmt.Sprint(s.Protect, " ", s.Checks[0].Run, " ", s.Checks[1].Run), "[p q] outer! shared")
	equal(t, len(p.Step("s").Needs), 0)
	equal(t, p.Sources, []string{"Harnessfile", "lib/Harnessfile", "lib/leaf.hcl"})
	named, _, _ := p.Select([]string{"module.m"})
	equal(t, names(named), "module.m.module.inner.s module.m.s")
}

func TestAModuleKeepsSecrets(t *testing.T) {
	p := load(t, `
variable "outer" {
  default   = "hunter2"
  sensitive = true
}
module "m" {
  source = "m"
  plain  = { key = var.outer }
  marked = "swordfish"
}`, "m", `
variable "plain" { type = object({ key = string, more = optional(string, "x") }) }
variable "marked" { sensitive = true }
step "s" {
  run    = "true"
  env    = { A = var.plain.key, B = var.marked, C = "c" }
  writes = ["out"]
}`)
	equal(t, p.Steps[0].SensitiveEnv, []string{"A", "B"})
	equal(t, p.Secrets, []string{"hunter2", "swordfish"})
}

func TestAResultStaysTextThroughModules(t *testing.T) {
	const find = "step \"find\" {\n run = \"find\"\n result = string\n}\n"
	const use = "step \"use\" {\n run = \"echo ${%s}\"\n writes = [\"out\"]\n}\n"
	for name, p := range map[string]*Project{
		"find":          load(t, find+"module \"m\" {\n source = \"m\"\n text = step.find.result\n}", "m", "variable \"text\" {}\n"+fmt.Sprintf(use, "var.text")),
		"module.m.find": load(t, "module \"m\" { source = \"m\" }\n"+fmt.Sprintf(use, "module.m.text"), "m", find+`output "text" { value = step.find.result }`),
	} {
		equal(t, p.Steps[1].Awaits, []string{name})
		known, err := p.Knowing(Facts{Results: map[string]string{name: `"plain"`}})
		equal(t, err, nil)
		equal(t, known.Steps[1].Run, "echo plain")
		if _, err = p.Knowing(Facts{Results: map[string]string{name: `"a; b"`}}); !strings.Contains(fmt.Sprint(err), "shell_quote") {
			t.Errorf("the result of %s became code: %v", name, err)
		}
	}
}

func TestANullResultFansOutOverNothing(t *testing.T) {
	p := load(t, `
step "find" {
  when   = false
  run    = "find"
  result = list(string)
}
step "fix" {
  for_each = step.find.result
  run      = "true"
  writes   = [each.key]
}
step "guarded" {
  when     = step.find.result != null
  for_each = slice(step.find.result, 0, 1)
  run      = "true"
  writes   = [each.key]
}
step "last" {
  needs  = [step.fix, step.guarded]
  run    = "echo ${length(step.fix)} ${length(step.guarded)}"
  writes = ["last"]
}`)
	equal(t, names(p.Steps), "find guarded last")
	equal(t, p.Step("guarded").Kind, Off)
	equal(t, p.Step("last").Run, "echo 0 0")
}

func TestModulesThatMultiplyAreRefused(t *testing.T) {
	var files []string
	twice := func(i int) string {
		return fmt.Sprintf("module \"a\" { source = \"%d\" }\nmodule \"b\" { source = \"%[1]d\" }", i)
	}
	for i := range 40 {
		files = append(files, fmt.Sprint(i), twice(i+1))
	}
	_, err := Load(Options{FS: memory(twice(0), append(files, "40", "")...)})
	equal(t, strings.Contains(fmt.Sprint(err), "1,000 uses of modules"), true)
}

func TestResultsAreHeldToTheirType(t *testing.T) {
	for _, c := range [][3]string{
		{"set(string)", "\ufeff [\"b\", \"a\", \"b\"]\r\n", `["a","b"]`},
		{"map(number)", `{"b": 1.50, "a": 1e2}`, `{"a":100,"b":1.5}`},
		{"object({ a = optional(bool), b = optional(list(string), []) })", `{"c": 1}`, `{"a":null,"b":[]}`},
		{"any", `[1, {"a": null}]`, `[1,{"a":null}]`},
		{"tuple([string, number])", `["a"]`, "result has 1 items, and must have 2"},
		{"list(string)", `["a", null]`, "result[1] is null, and must be of type string"},
		{"bool", `"true"`, "result is a string, and must be of type bool"},
		{"string", `"a" "b"`, "it is not JSON: more follows the first value"},
		{"number", "1e99999999", "result is a number with too many digits"},
		{"any", strings.Repeat("[", 40) + strings.Repeat("]", 40), "it is past the limit of 32 levels of nesting"},
		{"string", `"` + strings.Repeat("a", MaxResultBytes) + `"`, errResultTooLarge.Error()},
	} {
		got, err := (&Result{Type: c[0]}).Parse(c[1])
		if err != nil {
			got = err.Error()
		}
		equal(t, got, c[2])
	}
}
