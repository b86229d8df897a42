package verifiers

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"harness.example/harness/internal/finding"
	"harness.example/harness/internal/glob"
	"harness.example/harness/internal/repo"
	"harness.example/harness/lang"
)

const (
	shortestQuote = 8  // a shorter line, such as `});`, is in every test
	longestQuote  = 48 // runners cut long lines, so only the start is looked for
	redacted      = "[hidden]"
)

var colourCodes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[[0-9;]*[A-Za-z]") })

// hiddenTests keeps the source of hidden tests out of all that a generator may
// read. Any check can print it, not only the one that hides it.
type hiddenTests struct {
	sets []hiddenSet
	// quotes indexes the files' lines by their first bytes.
	quotes func() (map[string][]string, error)
}

// A hiddenSet is what one step hides, less what the steps at hand write for it.
type hiddenSet struct {
	tests, authored []glob.Set
}

func (s hiddenSet) match(path string) bool {
	return matchesAny(s.tests, path) && !matchesAny(s.authored, path)
}

func hiddenBy(step *lang.Step) (sets []glob.Set) {
	for _, tests := range step.HiddenTests() {
		sets = append(sets, glob.New(tests))
	}
	return sets
}

// HiddenFrom returns what tells the hidden tests that a step's agents may not read.
func (v *Verifier) HiddenFrom(step *lang.Step) func(path string) bool {
	return v.hiddenIn(nil, []*lang.Step{step}).match
}

// hiddenIn covers every step's hidden tests, since any agent could copy them to
// where the next would look. One that is to write them for a step downstream may see those.
func (v *Verifier) hiddenIn(tree *repo.Tree, steps []*lang.Step) *hiddenTests {
	h := &hiddenTests{}
	for _, hider := range v.hiders() {
		set := hiddenSet{tests: hiddenBy(hider)}
		for _, step := range steps {
			if !slices.Contains(step.Writes, "**") && v.needs(hider, step, map[string]bool{}) {
				set.authored = append(set.authored, glob.New(step.Writes))
			}
		}
		h.sets = append(h.sets, set)
	}
	h.quotes = sync.OnceValues(func() (map[string][]string, error) {
		quotes := map[string][]string{}
		for _, change := range h.removals(tree) {
			data, err := v.source(change.Old)
			if err != nil {
				return nil, err
			}
			for line := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
				if line = strings.TrimRight(strings.TrimSpace(line), ";,{ "); len(line) >= shortestQuote {
					quotes[line[:shortestQuote]] = append(quotes[line[:shortestQuote]], line[:min(len(line), longestQuote)])
				}
			}
		}
		return quotes, nil
	})
	return h
}

func (v *Verifier) needs(step, upstream *lang.Step, seen map[string]bool) bool {
	return slices.ContainsFunc(step.Needs, func(name string) bool {
		if seen[name] {
			return false
		}
		seen[name] = true
		return name == upstream.Name || v.needs(v.project.Step(name), upstream, seen)
	})
}

func (h *hiddenTests) match(path string) bool {
	return slices.ContainsFunc(h.sets, func(s hiddenSet) bool { return s.match(path) })
}

func (h *hiddenTests) removals(tree *repo.Tree) []repo.Change {
	var changes []repo.Change
	seen := map[string]bool{}
	for _, set := range h.sets {
		for _, tests := range set.tests {
			for path, file := range tree.Select(tests) {
				if !seen[path] && set.match(path) {
					seen[path] = true
					changes = append(changes, repo.Change{Path: path, Old: file})
				}
			}
		}
	}
	return changes
}

// strip returns tree without the hidden tests.
func (h *hiddenTests) strip(tree *repo.Tree) *repo.Tree { return tree.With(h.removals(tree)) }

// redactItems edits items in place.
func (h *hiddenTests) redactItems(items []finding.Item) error {
	quotes, err := h.quotes()
	if err != nil || len(quotes) == 0 {
		return err
	}
	for i := range items {
		item := &items[i]
		item.Message, item.Output = redact(item.Message, quotes), redact(item.Output, quotes)
		for j := range item.Tests {
			item.Tests[j].Message = redact(item.Tests[j].Message, quotes)
		}
		for j := range item.Evidence {
			item.Evidence[j].Output = redact(item.Evidence[j].Output, quotes)
		}
	}
	return nil
}

// redact cuts each line of text at the point where it quotes a hidden line.
func redact(text string, quotes map[string][]string) string {
	lines := strings.Split(colourCodes().ReplaceAllString(text, ""), "\n")
	for i, line := range lines {
	search:
		for at := 0; at+shortestQuote <= len(line); at++ {
			for _, quote := range quotes[line[at:at+shortestQuote]] {
				if strings.HasPrefix(line[at:], quote) {
					lines[i] = line[:at] + redacted
					break search
				}
			}
		}
	}
	return strings.Join(lines, "\n")
}
