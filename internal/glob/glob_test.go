package glob

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func set(patterns string) Set { return New(strings.Fields(patterns)) }

func TestMatch(t *testing.T) {
	for _, c := range []struct{ patterns, yes, no string }{
		{"**/*.js", "a.js x/y/.a.js", "a.jsx a.js/b"},
		{"src", "src src/a/b", "src2 x/src"},
		{"./src/", "src/a", "a"},
		{".", "a b/c", "Harnessfile x/Harnessfile.lock"},
		{"src/*", "src/a", "src/a/b"},
		{"!src/gen src/**", "src/a", "src/gen/a"},
		{"** !**/testdata", "a/b", "testdata/a a/testdata/b/c"},
		{"{a,b/{c,d}}.go", "a.go b/d.go {a,b/{c,d}}.go", "b.go"},
		{"[id].js", "[id].js i.js", "x.js"},
		{"app/[id]/**", "app/[id]/page.js", "app/x/page.js"},
		{Escape("![id]*.js"), "![id]*.js", "!i.js"},
		{"a[b", "a[b", "ab"},
		{"caf\u00e9/*", "cafe\u0301/a caf\u00e9/a", "cafe/a"},
		{"a/**/b/**/c.go", "a/b/c.go a/b/x/b/y/c.go", "a/c.go"},
	} {
		for want, files := range map[bool]string{true: c.yes, false: c.no} {
			for _, file := range strings.Fields(files) {
				if set(c.patterns).Match(file) != want {
					t.Errorf("%s on %s: want %v", c.patterns, file, want)
				}
			}
		}
	}
}

func TestResolve(t *testing.T) {
	s := set("[id].js").Resolve(func(p string) bool { return p == "[id].js" })
	if !s.Match("[id].js") || s.Match("i.js") {
		t.Error("an existing file's path must mean only that file")
	}
}

func TestRoots(t *testing.T) {
	for patterns, want := range map[string][]string{
		"a/b/** a-b a/b/c.go !z": {"a-b", "a/b"},
		"*.go a":                 {""},
		"x/caf\u00e9/a":          {"x"},
		"p/{a,b}/*.go":           {"p/a", "p/b", "p/{a,b}/*.go"},
		"!a":                     nil,
	} {
		if got := set(patterns).Roots(); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", patterns, got, want)
		}
	}
}

func TestOverlap(t *testing.T) {
	for _, c := range []struct {
		a, b             string
		overlap, collide bool
	}{
		{"a/**", "b/**", false, false},
		{"a", "a/b/*.go", true, true},
		{"**/*.go", "**/*.md", false, false},
		{"** !gen", "gen/**", false, false},
		{"src/** !src/**/*_test.go", "**/*_test.go", false, false},
		{"src/** !src/*_test.go", "**/*_test.go", true, true},
		{"**/*.go !**/*_test.go", "a/*_x_test.go", false, false},
		{"out.txt", "**/*.go", true, false},
		{"{a,b}/**", "c/**", false, false},
	} {
		_, _, collide := Collision(set(c.a), set(c.b))
		if overlap := Overlap(set(c.a), set(c.b)); overlap != c.overlap || collide != c.collide {
			t.Errorf("%s and %s: overlap %v, collide %v", c.a, c.b, overlap, collide)
		}
	}
}

func TestWithin(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"src/a.go", "src"}: true, {"src/*.go", "**/*.go"}: true, {"a.go", "*.go"}: true, {"src", "src/**"}: true,
		{"**", "SPEC.md"}: false, {"src/**", "src !src/gen"}: false, {"src/**", "**/*.go"}: false,
	} {
		if Within(set(pair[0]), set(pair[1])) != want {
			t.Errorf("%s within %s: want %v", pair[0], pair[1], want)
		}
	}
}

func TestOverlapAndRootsMissNoPath(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(words string) string {
		from := strings.Fields(words)
		parts := make([]string, 1+random.IntN(3))
		for i := range parts {
			parts[i] = from[random.IntN(len(from))]
		}
		return strings.Join(parts, "/")
	}
	randomSet := func() Set {
		const words = "a b a.go ** ** * *.go a* [ab] {a,b/a} ?"
		return New([]string{pick(words), pick(words), "!" + pick(words)})
	}
	for range 2000 {
		a, b := randomSet(), randomSet()
		overlap, roots := Overlap(a, b), a.Roots()
		for range 40 {
			file := pick("a b a.go b.go [ab]")
			if !overlap && a.Match(file) && b.Match(file) {
				t.Fatalf("%q and %q share %s", a.Patterns(), b.Patterns(), file)
			}
			under := func(root string) bool { return root == "" || strings.HasPrefix(file+"/", root+"/") }
			if a.Match(file) && !slices.ContainsFunc(roots, under) {
				t.Fatalf("%q matches %s outside %q", a.Patterns(), file, roots)
			}
		}
	}
}
