package draft

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	mdtext "github.com/yuin/goldmark/text"
	"golang.org/x/text/unicode/norm"

	"harness.example/harness/internal/glob"
	"harness.example/harness/internal/hclgen"
	"harness.example/harness/lang"
)

const specFile = "SPEC.md"

func (d *Draft) readSpecs() (err error) {
	if name := d.request.Spec; name != "" {
		text, err := lang.ReadText(os.DirFS(d.options.Dir), name)
		switch d.spec = strings.TrimSpace(text); {
		case err != nil:
			return fmt.Errorf("cannot read %s: %w", name, err)
		case d.spec == "":
			return fmt.Errorf("%s is empty", name)
		case len(d.spec) > mostTextBytes:
			return fmt.Errorf("%s is longer than %d KB; draft from one part of it at a time", name, mostTextBytes>>10)
		}
		return nil
	}
	if d.Mode != New && d.Mode != Extend {
		return nil
	}
	if d.oldSpec, err = editOf(d.options.Dir, specFile); err == nil && d.Mode == New && !d.oldSpec.Creates && !d.request.Force {
		return fmt.Errorf("%s already exists; --spec %[1]s plans from it, and --force replaces it", specFile)
	}
	return err
}

// A specification is where steps get their words from.
type specification struct {
	name     string // "" when there is no file, and the words go into the prompts
	edit     *Edit
	sections []section
}

// specFor adds the plan's sections to SPEC.md, unless that would disturb a step that is not being changed.
func (d *Draft) specFor(p *plan, touched []string) specification {
	if len(p.Sections) == 0 {
		return specification{name: d.request.Spec}
	}
	edit, text := d.oldSpec, ""
	if d.Mode == New || edit.Creates {
		edit.New, text = nil, "# "+cmp.Or(heading(p.Title), "Specification")+"\n"
		if summary := contained(p.Summary); summary != "" {
			text += "\n" + summary + "\n"
		}
	} else if !bytes.HasSuffix(edit.Old, []byte("\n")) {
		text = "\n"
	}
	for _, s := range p.Sections {
		text += "\n## " + s.Heading + "\n\n" + contained(s.Text) + "\n"
	}
	if bytes.Contains(edit.New, []byte("\r\n")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	edit.New = slices.Concat(edit.New, []byte(text))
	if d.Mode != New && d.disturbs(edit, p.Sections, touched) {
		return specification{sections: p.Sections}
	}
	return specification{name: specFile, edit: &edit}
}

func (d *Draft) disturbs(spec Edit, added []section, touched []string) bool {
	after, err := Edits{spec, d.base}.load(d.options)
	old, notText := lang.ReadText(os.DirFS(d.options.Dir), specFile)
	if err != nil || notText != nil && !spec.Creates || !isClosed(old, false) ||
		slices.ContainsFunc(added, func(s section) bool { return headingsLike([]byte(old), s.Heading) > 0 }) {
		return true
	}
	return slices.ContainsFunc(d.Project.Steps, func(s *lang.Step) bool {
		now := after.Step(s.Name)
		if now == nil || now.Prompt != s.Prompt || !slices.EqualFunc(now.Contract.Criteria, s.Contract.Criteria, func(a, b lang.Criterion) bool { return a.Expect == b.Expect }) {
			return true
		}
		return !slices.Contains(touched, s.Block) &&
			slices.ContainsFunc([][]string{s.Writes, s.Inputs, s.Watch, s.Protect, s.JudgeOn}, func(globs []string) bool { return glob.New(globs).Match(specFile) })
	})
}

func (s specification) prompt(headings []string, task string) hclgen.Value {
	if s.name == "" {
		for _, h := range slices.Backward(headings) {
			if i := slices.IndexFunc(s.sections, func(s section) bool { return s.Heading == h }); i >= 0 {
				task = strings.TrimSpace(s.sections[i].Text) + "\n\n" + task
			}
		}
		return hclgen.Prose(task)
	}
	var parts []hclgen.Value
	for _, h := range headings {
		if s.edit != nil && headingsLike(s.edit.New, h) > 1 {
			h = "## " + h
		}
		parts = append(parts, hclgen.Call("section", s.name, h))
	}
	if len(parts) == 0 {
		parts = append(parts, hclgen.Call("file", s.name))
	}
	return paragraphs(append(parts, hclgen.Text(task))...)
}

func headingsLike(markdown []byte, heading string) int {
	return len(regexp.MustCompile(`(?m)^ *#* *[*`+"`]*"+regexp.QuoteMeta(heading)+"[*`]*"+`[ #\r]*$`).FindAll(markdown, 2))
}

// heading is text that Markdown reads back as the same heading.
func heading(text string) string {
	plain := strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, text)
	return norm.NFC.String(strings.Trim(oneLine(plain), "# "))
}

// contained keeps a section's text within its section: text that would end it,
// or swallow the next heading, is put in a code fence.
func contained(text string) string {
	text = strings.NewReplacer("\x00", "\uFFFD", "\r\n", "\n", "\r", "\n").Replace(strings.ToValidUTF8(text, "\uFFFD"))
	if text = strings.TrimSpace(text); isClosed(text, true) {
		return text
	}
	return fence(text)
}

// isClosed reports whether a heading after the text would be seen, and with
// alone, whether it would be the first of its level or higher.
func isClosed(text string, alone bool) bool {
	last := goldmark.DefaultParser().Parse(mdtext.NewReader([]byte(text + "\n\n## next\n"))).LastChild()
	for node := last.PreviousSibling(); node != nil && alone; node = node.PreviousSibling() {
		if h, ok := node.(*ast.Heading); ok && h.Level <= 2 {
			return false
		}
	}
	return last.Kind() == ast.KindHeading
}

// fence quotes text between markers that it does not hold.
func fence(text string) string {
	longest, run := 2, 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	marker := strings.Repeat("`", longest+1)
	return marker + "\n" + strings.TrimRight(text, "\n") + "\n" + marker
}
