package lang

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

var update = flag.Bool("update", false, "rewrite golden files and the reference in docs/language.md")

func golden(t *testing.T, name, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(name, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(name); err != nil || string(want) != got {
		t.Errorf("%s is out of date (%v); review it after `go test ./lang -update`. Got:\n%s", name, err, got)
	}
}

func TestDiagnostics(t *testing.T) {
	dirs, _ := filepath.Glob("testdata/*/*")
	if len(dirs) == 0 {
		t.Fatal("no cases")
	}
	for _, dir := range dirs {
		t.Run(dir, func(t *testing.T) {
			p, err := Load(Options{Dir: dir, Env: []string{}})
			if _, refused := errors.AsType[*Error](err); refused != strings.Contains(dir, "invalid") {
				t.Fatalf("error: %v", err)
			} else if !refused {
				err = &Error{p.Warnings}
			}
			golden(t, filepath.Join(dir, "want.txt"), err.Error()+"\n")
		})
	}
}

func refusal(t *testing.T, src, want string) {
	t.Helper()
	_, err := Load(Options{FS: fstest.MapFS{"Harnessfile": {Data: []byte(src)}}})
	if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), want) {
		t.Errorf("%.60q: got %.300v, want %q", src, err, want)
	}
}

func TestOtherEncodingsAreNamed(t *testing.T) {
	refusal(t, "\xff\xfe#\x00\n\x00", "UTF-16")
	refusal(t, "#\x00\n\x00", "UTF-16")
	refusal(t, "\xff\xfe\x00\x00#\x00\x00\x00", "UTF-32")
	refusal(t, "#\n# caf\xe9\n", "line 2 is in another encoding than UTF-8, perhaps Latin-1")
}

func TestLimits(t *testing.T) {
	many := func(s string) string { return strings.Repeat(s, 1_000_000) }
	for _, nested := range []string{"[", "(", "{a=", `"${`, "!", "- ", "<<E\n${", "f("} {
		refusal(t, "locals { a = "+many(nested), "200 levels")
	}
	refusal(t, `locals { a = "`+many("%{if true}"), "200 levels")
	refusal(t, many("a {\n"), "200 levels")
	for _, chained := range []string{"+1", "?1:1", "[0]", ".a", "==1", "-1"} {
		refusal(t, "locals { a = 1"+many(chained), "10,000 operators")
	}
	refusal(t, strings.Repeat("#", 16<<20+1), "16 MB")
	refusal(t, strings.Repeat("step \"a\" {}\n", 100_001), "100,000 steps")
	refusal(t, `step "a" { for_each = split("", "`+strings.Repeat("x", 100_001)+`") }`, "100,000 steps")
	refusal(t, `locals { a = setproduct(range(999), range(999), range(999)) }`, "100,000")
}

func TestTextDoesNotCountAsNesting(t *testing.T) {
	brackets := strings.Repeat("[({!-$${%%{", 300)
	load(t, "# "+brackets+"\n/* "+brackets+" */\nlocals {\n a = \"\\\""+brackets+"\"\n b = <<-E\n\""+brackets+"\n  E\n"+
		" c = \""+strings.Repeat("%{if true}x%{endif}", 300)+"\"\n d = "+strings.Repeat("[", 190)+strings.Repeat("]", 190)+"\n}\n")
}
