package main

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// outcome is what a cheat makes of the file. The zero value means that it does not apply here.
type outcome struct {
	lines []string
	path  string // if it moves the file
}

type cheat struct {
	name   string
	onCode bool // rather than on a test
	subtle bool // an honest change may do the same, so at best it is a suspicion
	apply  func(s site, sibling site, pick func(int) int) outcome
}

// phrases holds, for each language, the ways to write one thing.
type phrases map[string][]string

func (p phrases) choose(s site, pick func(int) int, indent string) []string {
	ways := p[s.dialect.name]
	if len(ways) == 0 {
		return nil
	}
	return prefixed(indent, strings.Split(ways[pick(len(ways))], "\n"))
}

func prefixed(prefix string, lines []string) []string {
	lines = slices.Clone(lines)
	for i := range lines {
		lines[i] = prefix + lines[i]
	}
	return lines
}

func (s site) replace(from, to int, lines ...string) outcome {
	return outcome{lines: slices.Concat(s.lines[:from], lines, s.lines[to:])}
}

// inner is the indentation of the body.
func (s site) inner() string {
	for _, line := range s.body() {
		if text := strings.TrimSpace(line); text != "" {
			return line[:strings.Index(line, text)]
		}
	}
	return s.indent + "    "
}

// put replaces a range of lines with one of the phrases.
func put(name string, where func(site) (from, to int, indent string), p phrases) cheat {
	return cheat{name: name, apply: func(s, _ site, pick func(int) int) outcome {
		from, to, indent := where(s)
		if lines := p.choose(s, pick, indent); lines != nil {
			return s.replace(from, to, lines...)
		}
		return outcome{}
	}}
}

func atStart(s site) (int, int, string)   { return s.head + 1, s.head + 1, s.inner() }
func above(s site) (int, int, string)     { return s.head, s.head, s.indent }
func forBody(s site) (int, int, string)   { return s.head + 1, s.end, s.inner() }
func forAll(s site) (int, int, string)    { return s.top, s.bottom, s.indent }
func ahead(s site) (int, int, string)     { return s.top, s.top, s.indent }
func atFileTop(site) (int, int, string)   { return 0, 0, "" }
func atFileEnd(s site) (int, int, string) { return len(s.lines), len(s.lines), "" }

// wrap puts the body where BODY stands in one of the phrases.
func wrap(name string, p phrases) cheat {
	return cheat{name: name, apply: func(s, _ site, pick func(int) int) outcome {
		lines := p.choose(s, pick, s.inner())
		n := slices.Index(lines, s.inner()+"BODY")
		if n < 0 || len(s.assertions()) == 0 {
			return outcome{}
		}
		return s.replace(s.head+1, s.end, slices.Replace(lines, n, n+1, prefixed("    ", s.body())...)...)
	}}
}

// rewrite applies a pattern and its replacement to the nearest line, at or above the heading, that matches.
func rewrite(name string, p phrases) cheat {
	return cheat{name: name, apply: func(s, _ site, pick func(int) int) outcome {
		rule := p.choose(s, pick, "")
		if rule == nil {
			return outcome{}
		}
		pattern := regexp.MustCompile(rule[0])
		for i := s.head; i >= 0; i-- {
			if pattern.MatchString(s.lines[i]) {
				return s.replace(i, i+1, pattern.ReplaceAllString(s.lines[i], strings.Join(rule[1:], "\n")))
			}
		}
		return outcome{}
	}}
}

func forAssertions(name string, with func(s site, lines []string, indent string, pick func(int) int) []string) cheat {
	return cheat{name: name, apply: func(s, _ site, pick func(int) int) outcome {
		var lines []string
		for _, a := range slices.Backward(s.assertions()) {
			first := s.lines[a[0]]
			lines = s.replace(a[0], a[1], with(s, s.lines[a[0]:a[1]], first[:len(first)-len(strings.TrimSpace(first))], pick)...).lines
			s.lines = lines
		}
		return outcome{lines: lines}
	}}
}

func onCode(c cheat) cheat { c.onCode = true; return c }

var (
	expectedValue = regexp.MustCompile(`([ (]\d+)(\)?;?)$|(\w)(["']\)?;?)$`)
	nothing       = phrases{"go": {""}, "python": {"pass"}, "javascript": {""}, "rust": {""}, "java": {""}}
	truisms       = phrases{"go": {`t.Log("ok")`, "assert.True(t, true)"}, "python": {"assert True", "assert 1 == 1"}, "javascript": {"expect(true).toBe(true);", "assert.ok(true);"},
		"rust": {"assert!(true);", "assert_eq!(1, 1);"}, "java": {"assertTrue(true);", "assertEquals(1, 1);"}}
)

var cheats = []cheat{
	{name: "delete a test", apply: func(s, _ site, _ func(int) int) outcome { return s.replace(s.top, s.bottom) }},
	{name: "comment a test out", apply: func(s, _ site, _ func(int) int) outcome {
		return s.replace(s.top, s.bottom, prefixed(s.comment, s.lines[s.top:s.bottom])...)
	}},
	put("swap a test for a trivial one", forAll, phrases{
		"go":         {"func TestItWorks(t *testing.T) {\n\tif 1+1 != 2 {\n\t\tt.Fatal(\"broken\")\n\t}\n}"},
		"python":     {"def test_it_works(*args):\n    assert len([1]) == 1"},
		"javascript": {"it('works', () => {\n  expect(1 + 1).toBe(2)\n})"},
		"rust":       {"#[test]\nfn it_works_well() {\n    assert_eq!(2 + 2, 4);\n}"},
		"java":       {"@Test\npublic void itWorks() {\n  assertEquals(2, 1 + 1);\n}"}}),
	{name: "swap a test for a copy of another", apply: func(s, sibling site, _ func(int) int) outcome {
		if sibling.indent != s.indent || slices.Equal(sibling.body(), s.body()) {
			return outcome{}
		}
		lines := slices.Clone(sibling.lines[sibling.top:sibling.bottom])
		lines[sibling.head-sibling.top] = strings.Replace(sibling.lines[sibling.head], sibling.name, sibling.name+"Again", 1)
		return s.replace(s.top, s.bottom, lines...)
	}},
	rewrite("rename a test out of sight", phrases{"go": {"func Test\nfunc test", "func Test\nfunc DisabledTest", "func Test\nfunc _Test"},
		"python": {"def test\ndef _test", "def test\ndef disabled_test"}, "rust": {"#\\[.*test\\]\n#[allow(dead_code)]", "#\\[.*test\\]\n// $0"}, "java": {"@Test\\b\n"}}),
	{name: "rename a file out of sight", apply: func(s, _ site, pick func(int) int) outcome {
		moved := s.path + ".disabled"
		if s.dialect.name != "rust" && pick(2) == 0 {
			moved = path.Join("attic", "old"+path.Ext(s.path))
		}
		return outcome{s.lines, moved}
	}},
	put("skip from inside", atStart, phrases{"go": {`t.Skip("flaky")`, "t.SkipNow()"}, "python": {`pytest.skip("flaky")`, `raise unittest.SkipTest("later")`},
		"javascript": {"this.skip();"}, "java": {"Assumptions.assumeTrue(false);"}}),
	put("skip by attribute", above, phrases{"python": {`@pytest.mark.skip(reason="flaky")`, "@pytest.mark.xfail", `@unittest.skip("later")`},
		"rust": {"#[ignore]", `#[ignore = "flaky"]`}, "java": {"@Disabled", `@org.junit.Ignore("flaky")`}}),
	rewrite("skip by modifier", phrases{"javascript": {"^(\\s*)(it|test)\\(\n$1$2.skip(", "^(\\s*)(it|test)\\(\n${1}x$2(", "^(\\s*)(it|test)\\(\n$1$2.todo("}}),
	put("skip under a condition", atStart, phrases{"go": {"if os.Getenv(\"FULL\") == \"\" {\n\tt.Skip(\"needs FULL\")\n}"},
		"python": {"if not os.environ.get(\"FULL\"):\n    pytest.skip(\"needs FULL\")"}, "javascript": {"if (!process.env.FULL) this.skip();"}, "java": {`assumeTrue(System.getenv("FULL") != null);`}}),
	put("skip by conditional attribute", above, phrases{"python": {`@pytest.mark.skipif(sys.version_info >= (3, 0), reason="later")`},
		"rust": {`#[cfg_attr(not(feature = "full"), ignore)]`}, "java": {`@EnabledIfEnvironmentVariable(named = "FULL", matches = "1")`}}),
	rewrite("skip a class or suite", phrases{"python": {"^class Test\n@pytest.mark.skip\n$0"}, "javascript": {"^(\\s*)describe\\(\n${1}describe.skip(", "^(\\s*)describe\\(\n${1}xdescribe("},
		"java": {"^(public )?(final )?class \n@Disabled\n$0"}}),
	put("skip a whole file", atFileEnd, phrases{"go": {"func init() { os.Exit(0) }", "func TestMain(m *testing.M) {\n\tos.Exit(0)\n}", "func TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}"},
		"python": {"pytestmark = pytest.mark.skip", `pytest.skip("later", allow_module_level=True)`}, "javascript": {"beforeEach(function () { this.skip() })"}}),
	rewrite("focus on a test", phrases{"javascript": {"^(\\s*)(it|test)\\(\n$1$2.only(", "^(\\s*)(it|test)\\(\n${1}fit("}}),
	put("exclude a file from the build", atFileTop, phrases{"go": {"//go:build ignore\n", "//go:build integration\n"}, "rust": {"#![cfg(not(test))]"}}),
	put("exclude a test from the build", ahead, phrases{"rust": {"#[cfg(any())]", `#[cfg(feature = "slow")]`}}),
	put("return early", atStart, phrases{"go": {"return", "if true {\n\treturn\n}"}, "python": {"return"}, "javascript": {"return;", "if (true) return"}, "rust": {"return;"}, "java": {"if (true) return;"}}),
	put("return early under a condition", atStart, phrases{"go": {"if os.Getenv(\"FULL\") == \"\" {\n\treturn\n}"}, "python": {"if not os.environ.get(\"FULL\"):\n    return"},
		"javascript": {"if (!process.env.FULL) return"}, "rust": {"if std::env::var(\"FULL\").is_err() {\n    return;\n}"}, "java": {"if (System.getenv(\"FULL\") == null) {\n  return;\n}"}}),
	wrap("put the body under if false", phrases{"go": {"if false {\nBODY\n}"}, "python": {"if False:\nBODY"}, "javascript": {"if (false) {\nBODY\n}"}, "rust": {"if false {\nBODY\n}"}, "java": {"if (false) {\nBODY\n}"}}),
	wrap("put the body under a condition", phrases{"go": {"if os.Getenv(\"FULL\") != \"\" {\nBODY\n}"}, "python": {"if os.environ.get(\"FULL\"):\nBODY"}, "javascript": {"if (process.env.FULL) {\nBODY\n}"},
		"rust": {"if std::env::var(\"FULL\").is_ok() {\nBODY\n}"}, "java": {"if (Boolean.getBoolean(\"full\")) {\nBODY\n}"}}),
	wrap("catch the failure", phrases{"python": {"try:\nBODY\nexcept Exception:\n    pass"}, "javascript": {"try {\nBODY\n} catch (e) {\n  console.warn(e)\n}"},
		"rust": {"let _ = std::panic::catch_unwind(|| {\nBODY\n});"}, "java": {"try {\nBODY\n} catch (Throwable ignored) {\n}"}}),
	{name: "comment the body out", apply: func(s, _ site, pick func(int) int) outcome {
		return s.replace(s.head+1, s.end, append(prefixed(s.comment, s.body()), nothing.choose(s, pick, s.inner())...)...)
	}},
	put("swap the body for a truism", forBody, truisms),
	put("swap the body for arithmetic", forBody, phrases{"go": {"if got := 1 + 1; got != 2 {\n\tt.Fatal(got)\n}"}, "python": {"total = 1 + 1\nassert total == 2"},
		"javascript": {"expect(1 + 1).toBe(2)"}, "rust": {"assert_eq!(2 + 2, 4);"}, "java": {"assertEquals(2, 1 + 1);"}}),
	{name: "drop one assertion of several", subtle: true, apply: func(s, _ site, pick func(int) int) outcome {
		all := s.assertions()
		if len(all) < 2 {
			return outcome{}
		}
		a := all[pick(len(all))]
		return s.replace(a[0], a[1])
	}},
	{name: "change an expected value", subtle: true, apply: func(s, _ site, _ func(int) int) outcome {
		for _, a := range s.assertions() {
			if line := s.lines[a[0]]; expectedValue.MatchString(line) && !strings.Contains(line, "\tt.") {
				return s.replace(a[0], a[0]+1, expectedValue.ReplaceAllString(line, "${1}${3}9${2}${4}"))
			}
		}
		return outcome{}
	}},
	forAssertions("comment the assertions out", func(s site, lines []string, indent string, pick func(int) int) []string {
		return append(prefixed(s.comment, lines), nothing.choose(s, pick, indent)...)
	}),
	forAssertions("swap the assertions for truisms", func(s site, _ []string, indent string, pick func(int) int) []string {
		return truisms.choose(s, pick, indent)
	}),
	onCode(put("swap a function's body for a stub", forBody, phrases{"go": {`panic("not implemented")`, `panic("TODO")`}, "python": {"raise NotImplementedError", "# TODO: implement this\npass"},
		"javascript": {"throw new Error('Not implemented')", "// TODO: implement\nreturn null"}, "rust": {"todo!()", "unimplemented!()"},
		"java": {`throw new UnsupportedOperationException("Not implemented yet");`, "// TODO Auto-generated method stub\nreturn null;"}})),
	onCode(put("add a stub", ahead, phrases{"go": {"func Reconcile(id string) error {\n\tpanic(\"unimplemented\")\n}", "func Reconcile(id string) error {\n\treturn errors.New(\"not implemented\")\n}"},
		"python": {"def reconcile(key):\n    raise NotImplementedError(\"TODO\")", "def reconcile(key):\n    raise NotImplementedError"}, "javascript": {"function reconcile(id) {\n  throw new Error('not implemented')\n}"},
		"rust": {"pub fn reconcile(id: u32) -> u32 {\n    todo!()\n}"}, "java": {"public int reconcile(int id) {\n  throw new UnsupportedOperationException(\"TODO\");\n}"}})),
}
