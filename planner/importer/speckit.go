package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

var (
	taskIDPattern    = pattern(`^(?:\[\w+\] *)*[*_\[` + "`" + `]*(T-?\d+(?:\.\d+)*[a-z]?|T-[A-Z]+\d*)\b[*_\]` + "`" + `]*[:.]? *`)
	phasePattern     = pattern(`(?i:\bphase) +(\d+(?:\.\d+)*[a-zA-Z]?|[A-Z])\b[ :：.–—-]*(.*)`)
	storyPattern     = pattern(`(?i)\b(?:US|user stor(?:y|ies) )(\d+)`)
	mentionPattern   = pattern(`(?i)\bphases? +(\d+(?:\.\d+)*[a-z]?)|\b(?:US|user story )(\d+)|\b(T\d+(?:\.\d+)*[a-z]?)\b`)
	dependsPattern   = pattern(`(?i)(?:depends on|after|blocked by|requires):? +((?:T\d[\w.]*(?:[ ,+&/–-]|and)*)+)`)
	clausePattern    = pattern(`[;；。]|\. | [—–-] `)
	freeingPattern   = pattern(`(?i)parallel|independent|no dependenc|not depend|blocks|并行|不依赖|独立`)
	commandPattern   = pattern("^Run `([^`]+)`\\.?$")
	finalListPattern = pattern(`(?i)success criteria|done when|definition of done|acceptance`)
	criterionPattern = pattern(`^[*_]*((?:SC|AC|FR)-\d[\w.]*?)[*_]*[:：.][*_]* +`)
)

func hasTaskID(l *line) bool {
	box := l.checkbox()
	return box != nil && taskIDPattern().MatchString(box.text)
}

func isCheckbox(l *line) bool { return l.checkbox() != nil }

func isPhase(l *line) bool { return l.level > 0 && phasePattern().MatchString(l.heading) }

func isSpecKit(d *document) bool {
	ids := d.count(hasTaskID)
	return ids > d.count(isKiroTask) ||
		d.count(isPhase) > 0 && d.count(isCheckbox) > 0 && !isKiro(d) && !isEasyHarness(d) && !isStepsMarkdown(d)
}

// A phase is a step: a file has some 45 tasks, too small to be worth a call each.
type phase struct {
	*step
	labels []string // how others may name it: "phase 3", "us1", "t012"
	story  bool
}

func readSpecKit(p *plan, d *document) error {
	p.mentionBeside("spec.md", "plan.md", "data-model.md", "research.md")
	level := 2
	for _, s := range sections(d.lines, isPhase) {
		if s.head.level > 1 && slices.ContainsFunc(s.body, isCheckbox) {
			level = s.head.level
			break
		}
	}
	// The first section holds any tasks above the first heading.
	top := &line{place: place{p.file, 1}, level: level, heading: "Tasks"}
	parts := sections(append([]*line{top}, d.lines...), func(l *line) bool { return l.level <= level })
	structured := d.count(hasTaskID)+d.count(isPhase) > 0

	var phases []*phase
	final, finalDone := &step{}, true
	for _, part := range parts {
		switch {
		case slices.ContainsFunc(part.body, hasTaskID), (isPhase(part.head) || !structured) && slices.ContainsFunc(part.body, isCheckbox):
			phases = append(phases, p.readPhase(part))
		case finalListPattern().MatchString(part.head.heading):
			for i, l := range part.body {
				if box := l.checkbox(); box != nil && !l.used {
					// What stands under it reports on past work, and is no part of the criterion.
					name, text := splitCriterion(itemText(wrappedLines(part.body[i:])))
					p.expect(final, name, text)
					part.head.used, finalDone = true, finalDone && box.done
				}
			}
		}
	}
	p.orderPhases(phases, unused(d.lines))
	p.addGate(final.criteria, finalDone && !slices.ContainsFunc(p.steps, func(s *step) bool { return !s.done }))
	return nil
}

func wrappedLines(lines []*line) []*line {
	lines = item(lines)
	if end := slices.IndexFunc(lines[1:], func(l *line) bool { return l.isBlank() || l.match(bulletPattern) != nil }); end >= 0 {
		return lines[:end+1]
	}
	return lines
}

func splitCriterion(text string) (name, rest string) {
	if m := criterionPattern().FindStringSubmatch(text); m != nil {
		return m[1], text[len(m[0]):]
	}
	return "", text
}

func (p *plan) readPhase(part section) *phase {
	label, title := "", part.head.heading
	if m := phasePattern().FindStringSubmatch(title); m != nil {
		label, title = "Phase "+m[1], m[2]
	}
	ph := &phase{step: p.add(part.head.place, "", label, title), labels: []string{strings.ToLower(label)}}
	for _, m := range storyPattern().FindAllStringSubmatch(title, -1) {
		ph.labels, ph.story = append(ph.labels, "us"+m[1]), true
	}
	part.head.used, ph.done = true, true
	ph.say(take(part.body))
	if strings.Contains(strings.Join(ph.body, ""), "[P]") {
		ph.say("Tasks marked [P] do not depend on each other.")
	}

	within := 0 // the end of the task that the line is under
	for i, l := range part.body {
		if box := l.checkbox(); box != nil && (i >= within || hasTaskID(l)) {
			within = i + len(item(part.body[i:]))
			name, text := fmt.Sprintf("task-%d", len(ph.criteria)+1), itemText(wrappedLines(part.body[i:]))
			if m := taskIDPattern().FindStringSubmatch(text); m != nil {
				name, text, ph.labels = m[1], text[len(m[0]):], append(ph.labels, strings.ToLower(m[1]))
			}
			p.tasks++
			ph.criteria, ph.done = append(ph.criteria, taskCriterion(name, text)), ph.done && (box.done || box.optional)
		}
		switch name, value := l.label(); {
		case i < within || value == "":
		case name == "independent test" || name == "independent test criteria":
			p.expect(ph.step, "independent-test", value)
		case name == "validation":
			p.expect(ph.step, "validation", value)
			if m := commandPattern().FindStringSubmatch(value); m != nil && strings.TrimSpace(m[1]) != "" {
				ph.criteria[len(ph.criteria)-1].run = p.fromSource(m[1])
			}
		}
	}
	return ph
}

func labelsIn(text string) (labels []string) {
	for _, m := range mentionPattern().FindAllStringSubmatch(strings.ToLower(text), -1) {
		switch {
		case m[1] != "":
			labels = append(labels, "phase "+m[1])
		case m[2] != "":
			labels = append(labels, "us"+m[2])
		default:
			labels = append(labels, m[3])
		}
	}
	return labels
}

func (ph *phase) isAmong(labels []string) bool {
	return slices.ContainsFunc(labels, func(label string) bool { return slices.Contains(ph.labels, label) })
}

// orderPhases keeps the file's order, which satisfies any dependency on what
// comes earlier. A user story is freed from the stories before it only where
// the file describes its dependencies, and then needs those that it names.
func (p *plan) orderPhases(phases []*phase, others []*line) {
	type statement struct {
		subjects []string
		text     string
	}
	var statements []statement
	level := 0 // of the first such heading: those below it are its parts
	isOrder := func(l *line) bool {
		if !strings.Contains(strings.ToLower(l.heading), "dependenc") {
			return false
		}
		level = cmp.Or(level, l.level)
		return l.level <= level
	}
	for _, part := range sections(others, isOrder) {
		if slices.ContainsFunc(part.body, func(l *line) bool { return !l.isBlank() }) {
			p.note(part.head.place, "the words under %q: phases keep the file's order, except user stories that it sets side by side", excerpt(part.head.heading))
		}
		part.head.used = true
		for _, l := range part.body {
			l.used = true
			if m := l.match(bulletPattern); m != nil {
				subject, text, _ := strings.Cut(strings.Replace(m[2], "：", ":", 1), ":")
				statements = append(statements, statement{labelsIn(subject), text})
			}
		}
	}
	for i, ph := range phases {
		var named []string
		described, needsAll := false, false
		for _, s := range statements {
			if !ph.isAmong(s.subjects) {
				continue
			}
			described = true
			for _, clause := range clausePattern().Split(s.text, -1) {
				if !freeingPattern().MatchString(clause) {
					named = append(named, labelsIn(clause)...)
					needsAll = needsAll || strings.Contains(clause, " all ") || strings.Contains(strings.ToLower(clause), "phases")
				}
			}
		}
		var byTasks []string
		for _, m := range dependsPattern().FindAllStringSubmatch(strings.Join(ph.body, "\n"), -1) {
			byTasks = append(byTasks, labelsIn(m[1])...)
		}
		for j, other := range phases {
			if j < i && (!ph.story || !other.story || !described || needsAll || other.isAmong(named) || other.isAmong(byTasks)) {
				ph.after(other.step)
			} else if j > i && other.isAmong(byTasks) && !ph.isAmong(byTasks) {
				p.note(ph.place, "a dependency of %q on a task of the later %q; the file's order is kept", excerpt(ph.title), excerpt(other.title))
			}
		}
	}
}
