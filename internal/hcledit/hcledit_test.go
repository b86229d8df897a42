package hcledit

import (
	"strings"
	"testing"

	"harness.example/harness/internal/hclgen"
)

func TestEdits(t *testing.T) {
	a, b := Path{"step", "a"}, Path{"step", "b"}
	added := hclgen.Block{Type: "check", Label: "new", Attrs: []hclgen.Attr{{Name: "run", Value: hclgen.Prose("x\n\ny")}}}
	for name, c := range map[string]struct {
		from string
		edit func(*File)
		want string
	}{
		"a value, among odd spacing and comments": {
			"# top\nstep \"a\"   {\n\trun    =  \"old\" # why\n}\n",
			func(f *File) { f.Set(a, "run", hclgen.Text("${new}")) },
			"# top\nstep \"a\"   {\n\trun    =  \"$${new}\" # why\n}\n",
		},
		"a heredoc goes": {
			"step \"a\" {\n  run = <<-EOT\n    old\n  EOT\n  x = 1\n}\n",
			func(f *File) { f.Set(a, "run", hclgen.Text("new")) },
			"step \"a\" {\n  run = \"new\"\n  x = 1\n}\n",
		},
		"a heredoc comes where a comment follows": {
			"step \"a\" {\n  run = (\"old\") # why\n}\n",
			func(f *File) { f.Set(a, "run", hclgen.Prose("x\ny")) },
			"step \"a\" {\n  # why\n  run = <<-EOT\n    x\n    y\n  EOT\n}\n",
		},
		"a block of one line": {
			"step \"a\" { run = \"x\" } # why\nstep \"b\" { run = \"x\" }\n",
			func(f *File) { f.Set(a, "expect", hclgen.Text("y")); f.Set(b, "run", hclgen.Text("y")) },
			"step \"a\" {\n  run    = \"x\"\n  expect = \"y\"\n} # why\nstep \"b\" { run = \"y\" }\n",
		},
		"attributes go, and their comments stay": {
			"step \"a\" {\n  x = 1\n  y = 2 # why\n}\n",
			func(f *File) { f.Set(a, "x", nil); f.Set(a, "y", nil); f.Set(a, "z", nil) },
			"step \"a\" {\n  # why\n}\n",
		},
		"lists of every shape": {
			"step \"a\" {\n  w = []\n  x = [1]\n  y = [\n    1, # why\n  ]\n  z = local.z\n}\n",
			func(f *File) {
				for _, name := range []string{"v", "w", "x", "y", "z"} {
					f.Append(a, name, hclgen.Number(2))
				}
			},
			"step \"a\" {\n  w = [2]\n  x = [1, 2]\n  y = [\n    1, # why\n    2,\n  ]\n  z = flatten([local.z, 2])\n  v = [2]\n}\n",
		},
		"a block within an empty one": {
			"step \"a\" {}\n",
			func(f *File) { f.Add(a, added) },
			"step \"a\" {\n  check \"new\" {\n    run = <<-EOT\n      x\n\n      y\n    EOT\n  }\n}\n",
		},
		"a block before another's comments": {
			"# about a\nstep \"a\" {}\n",
			func(f *File) {
				f.AddBefore(a, hclgen.Block{Type: "step", Label: "b"})
				f.Comment(a, "once")
				f.Comment(a, "once")
			},
			"step \"b\" {\n}\n\n# about a\n# once\nstep \"a\" {}\n",
		},
		"a block goes": {
			"x {}\n\nstep \"a\" {\n}\n\nstep \"b\" {}\n",
			func(f *File) { f.Remove(a) },
			"x {}\n\nstep \"b\" {}\n",
		},
	} {
		for how, saved := range map[string]func(string) string{
			"clean": func(s string) string { return s },
			"CRLF":  func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
			"BOM":   func(s string) string { return "\uFEFF" + s },
		} {
			f := Parse("f", []byte(saved(c.from)))
			c.edit(f)
			if got, err := f.Bytes(); err != nil || string(got) != saved(c.want) {
				t.Errorf("%s, %s: got %q, %v; want %q", name, how, got, err, saved(c.want))
			}
		}
	}
}

func TestAddAfterNoFinalNewline(t *testing.T) {
	f := Parse("f", []byte("a {}\n# end"))
	f.Add(nil, hclgen.Block{Type: "step", Label: "b"})
	if got, err := f.Bytes(); err != nil || string(got) != "a {}\n# end\n\nstep \"b\" {\n}\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestMissingBlock(t *testing.T) {
	f := Parse("f", []byte("a {}\n"))
	f.Set(Path{"step", "b"}, "x", hclgen.Number(1))
	if _, err := f.Bytes(); err == nil || !strings.Contains(err.Error(), "no block step b") {
		t.Errorf("got %v", err)
	}
}

func TestComputed(t *testing.T) {
	for source, want := range map[string]bool{`"a $${b}"`: false, `["a"]`: false, `"a ${var.b}"`: true, `file("a")`: true, `[local.a]`: true} {
		if got := Parse("f", []byte("a {\n x = "+source+"\n}\n")).Computed(Path{"a", ""}, "x"); got != want {
			t.Errorf("%s: got %v", source, got)
		}
	}
}
