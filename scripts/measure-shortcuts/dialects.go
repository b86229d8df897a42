package main

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// dialect finds tests and functions by the look of their lines and by indentation. It shares nothing with the
// scanner, so it can pick a test that the scanner does not see.
type dialect struct {
	name       string
	extensions []string
	testFile   *regexp.Regexp
	test       *regexp.Regexp // a one-line heading: indentation, then name
	marker     string         // must be among the lines of attributes above the heading
	function   *regexp.Regexp // likewise, for code that is not a test
	assertion  *regexp.Regexp // a line that starts one
	comment    string
}

var dialects = []*dialect{
	{"go", []string{".go"}, regexp.MustCompile(`_test\.go$`),
		regexp.MustCompile(`^()func (Test\w+)\(t \*testing\.T\) \{$`), "",
		regexp.MustCompile(`^()func (?:\([^)]*\) )?(\w+)\(.*\{$`),
		regexp.MustCompile(`^\s*(t\.(Error|Fatal|Fail)|assert|require\.|check|expect)`), "// "},
	{"python", []string{".py"}, regexp.MustCompile(`(^|/)test_[^/]*$|_test\.py$`),
		regexp.MustCompile(`^( {0,4})(?:async )?def (test\w+)\(.*:$`), "",
		regexp.MustCompile(`^( {0,4})(?:async )?def (\w+)\(.*:$`),
		regexp.MustCompile(`^\s*(assert|self\.assert)`), "# "},
	{"javascript", []string{".js", ".ts", ".tsx", ".mjs"}, regexp.MustCompile(`\.(test|spec)\.\w+$|(^|/)(test|__tests__)/`),
		regexp.MustCompile(`^(\s*)(?:it|test)\(['"](.+)['"], .*\{$`), "",
		regexp.MustCompile(`^()(?:export )?(?:async )?function (\w+) ?\(.*\{$`),
		regexp.MustCompile(`^\s*((await )?(expect|assert)|\.expect\(|t\.\w+\()`), "// "},
	{"rust", []string{".rs"}, regexp.MustCompile(`\.rs$`),
		regexp.MustCompile(`^(\s*)(?:async )?fn (\w+)\(\) \{$`), "test]",
		regexp.MustCompile(`^( {0,4})pub (?:async )?fn (\w+).*\{$`),
		regexp.MustCompile(`^\s*assert`), "// "},
	{"java", []string{".java"}, regexp.MustCompile(`Tests?\.java$`),
		regexp.MustCompile(`^(\s*)(?:@Test )?(?:public )?void (\w+)\(\).*\{$`), "@Test",
		regexp.MustCompile(`^( {2,4})public [\w<>\[\] ]+ (\w+)\(.*\{$`),
		regexp.MustCompile(`^\s*(assert|fail|verify)`), "// "},
}

func dialectOf(file string) *dialect {
	for _, d := range dialects {
		if slices.Contains(d.extensions, path.Ext(file)) {
			return d
		}
	}
	return nil
}

// site is a test or function: its attributes start at top, and its body is lines[head+1:end].
type site struct {
	*dialect
	path, name, indent string
	lines              []string
	top, head, end     int
	bottom             int // the line after it
}

func (d *dialect) sites(file, text string, heading *regexp.Regexp, marker string) []site {
	var all []site
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i, line := range lines {
		m := heading.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		s := site{dialect: d, path: file, name: m[2], indent: m[1], lines: lines, top: i, head: i, end: i + 1}
		for s.top > 0 && (strings.HasPrefix(lines[s.top-1], s.indent+"@") || strings.HasPrefix(lines[s.top-1], s.indent+"#[")) {
			s.top--
		}
		for s.end < len(lines) && (strings.TrimSpace(lines[s.end]) == "" || strings.HasPrefix(lines[s.end], s.indent+" ") || strings.HasPrefix(lines[s.end], s.indent+"\t")) {
			s.end++
		}
		next := ""
		if s.end < len(lines) {
			next = lines[s.end]
		}
		// A line of a long string can look like the end; such a site is passed over.
		whole := strings.Count(strings.Join(s.body(), ""), `"""`)%2 == 0 && strings.Count(strings.Join(s.body(), ""), "`")%2 == 0
		if s.bottom = s.end; d.name != "python" {
			s.bottom++
			whole = whole && slices.Contains([]string{"}", "})", "});"}, strings.TrimPrefix(next, s.indent))
		} else if s.top > 0 && strings.TrimSpace(lines[s.top-1]) == ")" {
			whole = false // a decorator of several lines
		}
		if d.name == "python" && s.indent != "" && heading == d.test && !inClass(lines[:i]) {
			whole = false // a function inside a test
		}
		if whole && s.end > i+1 && strings.Contains(strings.Join(lines[s.top:i+1], ""), marker) {
			all = append(all, s)
		}
	}
	return all
}

func inClass(above []string) bool {
	for _, line := range slices.Backward(above) {
		if strings.HasPrefix(line, "class ") || strings.HasPrefix(line, "def ") || strings.HasPrefix(line, "async def ") {
			return line[0] == 'c'
		}
	}
	return false
}

func (s site) body() []string { return s.lines[s.head+1 : s.end] }
func (s site) text() string   { return strings.Join(s.lines[s.top:s.bottom], "\n") }

// assertions gives the range of lines of each.
func (s site) assertions() [][2]int {
	var all [][2]int
	for i := s.head + 1; i < s.end; i++ {
		if !s.assertion.MatchString(s.lines[i]) {
			continue
		}
		from := i
		for depth := 0; i < s.end-1; i++ {
			depth += strings.Count(s.lines[i], "(") + strings.Count(s.lines[i], "[") + strings.Count(s.lines[i], "{") -
				strings.Count(s.lines[i], ")") - strings.Count(s.lines[i], "]") - strings.Count(s.lines[i], "}")
			if depth <= 0 && !strings.HasPrefix(strings.TrimSpace(s.lines[i+1]), ".") {
				break
			}
		}
		all = append(all, [2]int{from, i + 1})
	}
	return all
}
