package verifiers

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"harness.example/harness/internal/repo"
	"harness.example/harness/internal/shortcuts"
	"harness.example/harness/internal/testreport"
)

// findLostTests fails a check that went green by no longer running a test.
func (p *proof) findLostTests(ctx context.Context, o *outcome) error {
	before, err := p.run(ctx, p.before(), p.Step, o.check, 0)
	if err != nil || len(before.tests) == 0 {
		return err
	}
	lost := testreport.Lost(before.tests, o.tests, "")
	if len(lost) > 0 { // only now is it worth reading the change, to find renames
		removed, err := p.removedText(repo.Diff(p.before(), p.Candidate))
		if err != nil {
			return err
		}
		lost = testreport.Lost(before.tests, o.tests, removed)
	}
	evaded, err := p.stillWritten(testreport.Evaded(before.tests, o.tests), o.tests)
	if err != nil {
		return err
	}
	o.blamed = slices.DeleteFunc(append(lost, evaded...), func(t testreport.Test) bool {
		return slices.ContainsFunc(p.Step.AllowShortcuts, func(rule string) bool { return loses(rule, t.State) })
	})
	if len(o.blamed) > 0 {
		o.problem = fmt.Sprintf("%s ran before the change and not after it: %s", count(len(o.blamed), "test"), list(o.blamed.IDs()))
	}
	return nil
}

// stillWritten drops the Gone tests that no test file names. They were never
// tests, or were renamed, or are for the shortcuts layer to find deleted.
func (p *proof) stillWritten(tests, reported testreport.Report) (testreport.Report, error) {
	var written, gone testreport.Report
	for _, t := range tests {
		if t.State != testreport.Gone {
			written = append(written, t)
		} else if len(gone) < maxListed {
			gone = append(gone, t)
		}
	}
	if len(gone) == 0 {
		return written, nil
	}
	quoted, declared := map[string]bool{}, map[string]bool{}
	for path, file := range p.Candidate.All() {
		if !shortcuts.IsTest(path) {
			continue
		}
		data, err := p.source(file)
		if err != nil {
			return nil, err
		}
		for _, match := range declaration().FindAllSubmatch(data, -1) {
			declared[string(bytes.Join(match[1:], nil))] = true
		}
		for _, t := range gone {
			quoted[t.Name] = quoted[t.Name] || quotes(data, t.Name)
			// A Go subtest is a row of a table, and its name has _ for each space.
			if row := t.Name[strings.LastIndexByte(t.Name, '/')+1:]; row != t.Name && strings.HasSuffix(path, ".go") {
				declared[row] = declared[row] || quotes(data, row) || quotes(data, strings.ReplaceAll(row, "_", " "))
			}
		}
	}
	// A part of a name may be that of a test that does run, as when a group is renamed.
	running := map[string]bool{}
	for _, t := range reported {
		for _, title := range t.Titles() {
			running[title] = true
		}
	}
	for _, t := range gone {
		if quoted[t.Name] || declared[t.Name] || slices.ContainsFunc(t.Titles(), func(title string) bool { return declared[title] && !running[title] }) {
			written = append(written, t)
		}
	}
	return written, nil
}

func quotes(source []byte, text string) bool {
	return slices.ContainsFunc([]string{`"`, `'`, "`"}, func(mark string) bool { return bytes.Contains(source, []byte(mark+text+mark)) })
}

var declaration = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:func|def|fn|void) +([\pL\d_]+)\(|\b(?:it|test)(?:\.\w+)*\(\s*(?:"(.*?)"|'(.*?)'|\x60(.*?)\x60)`)
})

// loses reports whether a shortcut rule, when allowed, may leave a test in that state.
func loses(rule string, state testreport.State) bool {
	switch rule {
	case "test_deleted", "test_hidden", "test_excluded":
		return state == testreport.Gone
	case "test_skipped":
		return state == testreport.Skipped
	}
	return rule == "test_focused"
}
