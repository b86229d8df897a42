package importer

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"harness.example/harness/internal/hclgen"
)

// A plan is what any format is read into.
type plan struct {
	Options
	file string

	title        string // what the steps are part of
	steps        []*step
	requirements []*requirement
	context      []string // the source's own files, where they are in the project
	commands     []string
	notes        []Note

	tasks, criteria int
}

// A place is a line of a source file.
type place struct {
	file string
	line int
}

type step struct {
	place
	id    string // as dependencies name it
	name  string
	title string
	body  []string // paragraphs of the prompt; none for a gate
	gate  bool
	done  bool

	dependencies []dependency
	needs        []*step
	writes       []string // nil for any file
	criteria     []criterion
	constraints  []string
	outOfScope   []string
}

type dependency struct {
	place
	id string
	on *step // set instead of id where there is no doubt
}

type criterion struct {
	name, expect, run string
	covers            []*requirement
}

type requirement struct{ name, text string }

// add starts a step. The label is how the source heads it, such as "Task 3".
func (p *plan) add(at place, id, label, title string) *step {
	title = strings.Join(strings.Fields(title), " ")
	s := &step{place: at, id: id, name: cmp.Or(hclgen.Slug(label+" "+title), "task"), title: label}
	if label == "" || title == "" {
		s.title += title
	} else {
		s.title += ": " + title
	}
	p.steps = append(p.steps, s)
	return s
}

// addGate ends the plan with criteria that hold for the whole of it.
func (p *plan) addGate(criteria []criterion, done bool) {
	if len(criteria) == 0 || len(p.steps) == 0 {
		return
	}
	gate := &step{name: "all", title: "What must hold once every task is done", gate: true, criteria: criteria, done: done}
	gate.after(p.steps...)
	p.steps = append(p.steps, gate)
}

func (s *step) after(others ...*step) {
	for _, other := range others {
		s.dependencies = append(s.dependencies, dependency{place: s.place, on: other})
	}
}

// inOrder makes each step need the one before it.
func inOrder(steps []*step) {
	for i := 1; i < len(steps); i++ {
		steps[i].after(steps[i-1])
	}
}

func (s *step) say(paragraphs ...string) {
	for _, text := range paragraphs {
		if text = strings.Trim(text, "\n"); strings.TrimSpace(text) != "" {
			s.body = append(s.body, text)
		}
	}
}

// expect adds a criterion that the source states as one.
func (p *plan) expect(s *step, name, text string) {
	if text = strings.TrimSpace(text); text != "" {
		p.criteria++
		s.criteria = append(s.criteria, criterion{name: cmp.Or(name, fmt.Sprintf("ac-%d", len(s.criteria)+1)), expect: text, run: p.commandFor(text)})
	}
}

// commandFor proves a stock criterion by the project's own command.
func (p *plan) commandFor(text string) string {
	switch strings.TrimPrefix(strings.Trim(strings.ToLower(text), ". "), "all ") {
	case "tests pass", "existing tests pass", "unit tests pass":
		return strings.Join(p.Project.Tests, " && ")
	case "lint passes", "linting passes":
		return strings.Join(p.Project.Lints, " && ")
	}
	return ""
}

// fromSource records a command that the source gave, so that it can be shown before it runs.
func (p *plan) fromSource(command string) string {
	if !slices.Contains(p.commands, command) {
		p.commands = append(p.commands, command)
	}
	return command
}

func (p *plan) note(at place, format string, args ...any) {
	p.notes = append(p.notes, Note{at.file, at.line, fmt.Sprintf(format, args...)})
}

func excerpt(text string) string {
	const longest = 60
	letters := []rune(strings.Join(strings.Fields(text), " "))
	if len(letters) > longest {
		letters = append(letters[:longest], '…')
	}
	return string(letters)
}

func (p *plan) inProject(name string) bool {
	_, found := slices.BinarySearch(p.Project.Files, name)
	return found && !strings.HasPrefix(path.Base(name), "Harnessfile")
}

// mention points every step's agent to files of the source.
func (p *plan) mention(names ...string) {
	for _, name := range names {
		name = path.Join(p.Project.SourceDir, name)
		if p.inProject(name) && !slices.Contains(p.context, name) && path.Ext(name) == ".md" {
			p.context = append(p.context, name)
		}
	}
}

func (p *plan) mentionBeside(names ...string) {
	for _, name := range names {
		p.mention(path.Join(path.Dir(p.file), name))
	}
}

// namedFiles returns the project's files that a text names.
func (p *plan) namedFiles(text string) (files []string) {
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n`'\",;:()", r) }) {
		word = strings.TrimPrefix(strings.TrimRight(word, "."), "./")
		if strings.ContainsAny(word, "./") && p.inProject(word) && !slices.Contains(p.context, word) {
			files = append(files, word)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

var lineNumbersPattern = pattern(`:\d+(-\d+)?$`)

// own lets a step write the path or glob. It must lie in the project.
func (p *plan) own(s *step, at place, name string) {
	name = lineNumbersPattern().ReplaceAllString(strings.ReplaceAll(strings.TrimSpace(name), `\`, "/"), "")
	clean := path.Clean(name)
	if top, _, _ := strings.Cut(clean, "/"); name == "" || !fs.ValidPath(clean) || top == "~" || top == ".git" || clean[0] == '!' || !doublestar.ValidatePattern(clean) {
		p.note(at, "the path %q, which is not one that a step can write", name)
	} else if p.Project.Ignored != nil && !p.inProject(clean) && p.Project.Ignored(clean) {
		p.note(at, "the path %q, which git ignores, so that no step can deliver it", name)
	} else if !slices.Contains(s.writes, clean) {
		s.writes = append(s.writes, clean)
	}
}

// complete makes names unique, resolves dependencies, and leaves no step with nothing to verify.
func (p *plan) complete() {
	steps, requirements := names{}, names{}
	for _, r := range p.requirements {
		r.name = requirements.unique(cmp.Or(strings.ToUpper(hclgen.Slug(r.name)), "R"))
	}
	for _, s := range p.steps {
		s.name = steps.unique(s.name)
		if len(s.criteria) == 0 {
			s.criteria = []criterion{taskCriterion("done", s.title)}
		}
		criteria := names{}
		for i := range s.criteria {
			c := &s.criteria[i]
			name := strings.Join(strings.FieldsFunc(c.name, func(r rune) bool { return r <= ' ' || r == '/' || r >= 0x7f && r <= 0xa0 }), "-")
			if strings.TrimSpace(name) == "" || strings.HasPrefix(name, "constraint-") {
				name = "criterion" + strings.TrimPrefix(strings.TrimSpace(name), "constraint")
			}
			c.name = criteria.unique(name)
		}
	}
	p.link()
}

// taskCriterion stands in where the source says what to do, but not how to tell that it is done.
func taskCriterion(name, title string) criterion {
	return criterion{name: name, expect: "This is done in full, as the task describes: " + title}
}

type names map[string]int

func (taken names) unique(name string) string {
	free := name
	for taken[free] > 0 {
		taken[name]++
		free = fmt.Sprintf("%s-%d", name, taken[name])
	}
	taken[free]++
	return free
}

// isDone reads the words that tools use for finished work.
func isDone(status string) bool {
	return slices.Contains([]string{"true", "done", "complete", "completed", "pass", "passed", "passing", "eval-pass"}, strings.ToLower(strings.TrimSpace(status)))
}

func isCancelled(status string) bool { return strings.HasPrefix(strings.ToLower(status), "cancel") }
