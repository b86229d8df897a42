package planner

import (
	"slices"

	"harness.example/harness/internal/dag"
	"harness.example/harness/internal/keys"
	"harness.example/harness/internal/lockfile"
	"harness.example/harness/internal/repo"
	"harness.example/harness/lang"
)

// records is the lock, with each line given to the step that it is about.
type records struct {
	byStep  map[string][]*lockfile.Record // several only while none matches
	removed []*lockfile.Record            // of steps that are gone
	resting map[string][]*lockfile.Record // that no step may claim, and nothing drops
	changed bool                          // since the lock was last rendered
}

// bind gives lines to steps, surest claims first, so that renaming and
// renumbering are free and no step gets the record of another's files.
func bind(graph *dag.Graph, lines []*lockfile.Record, keyer *keys.Keyer, tree *repo.Tree) *records {
	r := &records{byStep: map[string][]*lockfile.Record{}, resting: map[string][]*lockfile.Record{}}
	lines = slices.DeleteFunc(slices.Clone(lines), func(line *lockfile.Record) bool {
		rests := isResting(graph, line.Step)
		if rests {
			r.resting[line.Step] = append(r.resting[line.Step], line)
		}
		return rests
	})
	if len(lines) == 0 {
		return r
	}
	byName, byWords := map[string][]*lockfile.Record{}, map[string][]*lockfile.Record{}
	byWordsAndGlobs, byIntentAndGlobs := map[string][]*lockfile.Record{}, map[string][]*lockfile.Record{}
	for _, line := range lines {
		byName[line.Step] = append(byName[line.Step], line)
		byWords[line.Words] = append(byWords[line.Words], line)
		byWordsAndGlobs[line.Words+line.Writes] = append(byWordsAndGlobs[line.Words+line.Writes], line)
		byIntentAndGlobs[line.Intent+line.Writes] = append(byIntentAndGlobs[line.Intent+line.Writes], line)
	}
	type claimant struct {
		node                  *dag.Node
		step                  *lang.Step
		intent, words, writes string
	}
	var open []claimant
	for _, n := range graph.Nodes {
		open = append(open, claimant{n, n.Step, keyer.Intent(n, tree).Digest, keys.Short(keys.Words(n.Step)), keys.WritesGlobs(n.Step)})
	}
	taken := map[*lockfile.Record]bool{}
	claim := func(from func(c claimant) []*lockfile.Record, fits func(c claimant, line *lockfile.Record) bool) {
		open = slices.DeleteFunc(open, func(c claimant) bool {
			var claimed []*lockfile.Record
			for _, line := range from(c) {
				// A step takes over the lines of one name only.
				if fits(c, line) && (len(claimed) == 0 || line.Step == claimed[0].Step) {
					claimed = append(claimed, line)
				}
			}
			for _, line := range claimed {
				taken[line] = true
			}
			if len(claimed) > 1 && claimed[0].Intent == claimed[1].Intent { // both sides of a merge judged it
				current := slices.IndexFunc(claimed, func(line *lockfile.Record) bool {
					return line.Verdict == keyer.Verdict(c.node, tree, waivedIn(c.step, line)).Digest
				})
				claimed, r.changed = claimed[max(current, 0):][:1], true
			}
			for _, line := range claimed {
				if newGlobs := line.Intent == c.intent && line.Writes != c.writes; line.Step != c.step.Name || newGlobs {
					line, r.changed = line.Edit(), true
					if line.Step = c.step.Name; newGlobs {
						line.Writes = c.writes
					}
				}
				r.byStep[c.step.Name] = append(r.byStep[c.step.Name], line)
			}
			return len(claimed) > 0
		})
	}
	own := func(c claimant) []*lockfile.Record { return byName[c.step.Name] }
	same := func(c claimant) []*lockfile.Record { return byIntentAndGlobs[c.intent+c.writes] }
	free := func(_ claimant, line *lockfile.Record) bool { return !taken[line] }
	isRecorded := func(c claimant) bool { return c.step.Kind == lang.AgentStep || c.step.Once || c.step.NeedsVerdict() }

	claim(own, func(c claimant, line *lockfile.Record) bool {
		return line.Intent == c.intent && line.Writes == c.writes
	})
	claim(same, func(c claimant, line *lockfile.Record) bool { return isRecorded(c) && !taken[line] })
	claim(same, func(c claimant, _ *lockfile.Record) bool {
		return c.step.Kind == lang.AgentStep && c.step.Result == nil
	})
	claim(own, func(c claimant, line *lockfile.Record) bool { return line.Intent == c.intent && !taken[line] })
	// Its inputs differ for now, but a step upstream may bring them back.
	claim(own, func(c claimant, line *lockfile.Record) bool {
		return line.Words == c.words && line.Writes == c.writes && !taken[line]
	})
	claim(func(c claimant) []*lockfile.Record { return byWordsAndGlobs[c.words+c.writes] },
		func(c claimant, line *lockfile.Record) bool { return isRecorded(c) && !taken[line] })
	claim(own, free)
	// With other globs and another key, it is another job in the same words.
	claim(func(c claimant) []*lockfile.Record { return byWords[c.words] }, func(c claimant, line *lockfile.Record) bool {
		return c.step.Once && !taken[line] && line.Step[len(blockOf(line.Step)):] == c.step.Name[len(c.step.Block):]
	})

	for _, line := range lines {
		if !taken[line] && graph.Node(line.Step) == nil {
			r.removed = append(r.removed, line)
		} else if !taken[line] {
			r.changed = true
		}
	}
	return r
}

func (r *records) all() []*lockfile.Record {
	lines := slices.Clone(r.removed)
	for _, own := range r.byStep {
		lines = append(lines, own...)
	}
	for _, kept := range r.resting {
		lines = append(lines, kept...)
	}
	// A waiver is no record until its step has passed.
	return slices.DeleteFunc(lines, func(line *lockfile.Record) bool { return line.Intent == "" })
}

// matching returns a step's line for an intent, or nil.
func (r *records) matching(step *lang.Step, intent string) *lockfile.Record {
	for _, line := range r.byStep[step.Name] {
		if line.Intent == intent || step.Once {
			return line
		}
	}
	return nil
}

// previous returns the lines for what last wrote a step's files: its own, or
// else those of removed steps with its globs.
func (r *records) previous(step *lang.Step) []*lockfile.Record {
	if own := r.byStep[step.Name]; len(own) > 0 || len(r.removed) == 0 {
		return own
	}
	writes := keys.WritesGlobs(step)
	return slices.DeleteFunc(slices.Clone(r.removed), func(line *lockfile.Record) bool { return writes == "" || line.Writes != writes })
}

// set replaces a step's lines with one, or with none.
func (r *records) set(step string, line *lockfile.Record) {
	old := r.byStep[step]
	if line == nil {
		delete(r.byStep, step)
		r.changed = r.changed || len(old) > 0
	} else if len(old) != 1 || old[0].Line() != line.Line() {
		r.byStep[step], r.changed = []*lockfile.Record{line}, true
	}
}

// forgetRemoved drops the records that no longer describe these globs' files.
func (r *records) forgetRemoved(writes string) {
	before := len(r.removed)
	// That a once step was done stays true, whoever writes its files later.
	r.removed = slices.DeleteFunc(r.removed, func(line *lockfile.Record) bool { return writes != "" && line.Writes == writes && !line.Once })
	r.changed = r.changed || len(r.removed) != before
}

// waivedIn returns the reasons of the waivers that have not lapsed, by criterion.
func waivedIn(step *lang.Step, lines ...*lockfile.Record) map[string]string {
	var waived map[string]string
	for _, line := range lines {
		for _, waiver := range line.Waivers {
			for _, criterion := range step.Judged() {
				if waiver.Words == keys.Short(keys.OfText(criterion.Expect)) {
					if waived == nil {
						waived = map[string]string{}
					}
					waived[criterion.Name] = waiver.Reason
				}
			}
		}
	}
	return waived
}
