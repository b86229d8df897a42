package shortcuts

import (
	"cmp"
	"slices"
	"strings"
)

const (
	renamedAbove = 0.5       // likeness from which a new test is an old one renamed
	mergedAbove  = 0.7       // share of an old test that must turn up in added test code
	maxPairings  = 2_000_000 // bounds the search for renamed tests
)

// pairing says what became of each old test.
type pairing struct {
	became  map[*test]*test
	taken   map[*test]bool
	altered map[*test]bool // old tests paired by likeness alone
}

func pairTests(before, after []*test) pairing {
	p := pairing{map[*test]*test{}, map[*test]bool{}, map[*test]bool{}}
	body := func(t *test) string { return t.src.code(t.body) }
	place := func(t *test) string { return t.src.path + "\x00" + t.scope + "\x00" + t.name }
	var seen, unseen []*test
	for _, t := range after {
		if t.sight > 0 {
			seen = append(seen, t)
		} else {
			unseen = append(unseen, t)
		}
	}
	// Helpers that were always there must not be taken for a test's new name.
	var running, helpers []*test
	for _, t := range before {
		if t.sight > 0 {
			running = append(running, t)
		} else {
			helpers = append(helpers, t)
		}
	}
	p.by(helpers, unseen, place)
	p.by(running, after, func(t *test) string {
		return place(t) + "\x00" + body(t) + strings.Repeat(" ", min(t.sight, 1)) + t.skipped()
	})
	// A copy that is out of sight wins over a new test that has taken its name.
	p.by(running, unseen, func(t *test) string { return place(t) + "\x00" + body(t) })
	p.by(running, seen, place)
	p.by(running, seen, func(t *test) string { return t.name + "\x00" + body(t) })
	p.by(running, seen, body)
	p.by(running, seen, func(t *test) string { return t.src.path + "\x00" + t.name })
	p.by(running, seen, func(t *test) string { return stem(t.src.path) + "\x00" + t.scope + "\x00" + t.name })
	p.byLikeness(running, seen)
	p.by(running, unseen, body)
	p.by(running, unseen, place)
	return p
}

func (t *test) skipped() string { return strings.Repeat("skip", len(t.skips)+len(t.gates)) }

func (p pairing) by(before, after []*test, key func(*test) string) {
	waiting := map[string][]*test{}
	for _, t := range after {
		if !p.taken[t] {
			k := key(t)
			waiting[k] = append(waiting[k], t)
		}
	}
	for _, old := range before {
		if p.became[old] != nil {
			continue
		}
		if k := key(old); len(waiting[k]) > 0 {
			p.became[old], p.taken[waiting[k][0]] = waiting[k][0], true
			waiting[k] = waiting[k][1:]
		}
	}
}

func (p pairing) byLikeness(before, after []*test) {
	type candidate struct {
		old, now *test
		likeness float64
	}
	var candidates []candidate
	after = slices.DeleteFunc(slices.Clone(after), func(t *test) bool { return p.taken[t] })
	features := make([]bag, len(after))
	for i, t := range after {
		features[i] = t.src.features(t.whole)
	}
	work := 0
	for _, old := range before {
		if p.became[old] != nil || work > maxPairings*10 {
			continue
		}
		had := old.src.features(old.whole)
		for i, now := range after {
			work += len(had) + 10
			likeness := had.shareIn(features[i])
			if plainName(old.name) == plainName(now.name) {
				likeness += 0.3
			}
			if likeness >= renamedAbove && old.src.lang == now.src.lang {
				candidates = append(candidates, candidate{old, now, likeness + features[i].shareIn(had)/2})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.likeness, a.likeness) })
	for _, c := range candidates {
		if p.became[c.old] == nil && !p.taken[c.now] {
			p.became[c.old], p.taken[c.now], p.altered[c.old] = c.now, true, true
		}
	}
}

func plainName(name string) string {
	return strings.TrimPrefix(strings.NewReplacer("_", "", " ", "").Replace(strings.ToLower(name)), "test")
}

// bag counts the features of some code: what it calls and the values that it uses.
type bag map[string]int

func (s *source) features(p span) bag {
	b := bag{}
	for i := p.from; i < p.to; i++ {
		switch t := s.token(i); {
		case t.kind == number, t.kind == quoted && !s.isMessage(i):
			b[t.text]++
		case t.kind != word || s.isAssertion(i) || s.idleCall(i) || s.at(i-1) == "@" || s.at(i-2) == "#":
		case s.lang == javascript && s.at(i-1) == "." && oneOf(firstWord(t.text), "to", "be", "not", "equal"):
		case s.isCall(i) && i >= p.from && s.at(i-1) != "void", s.at(i-1) == "." && s.at(i+1) != ".":
			b[t.text]++
		}
	}
	return b
}

// isMessage reports whether the string is a test's title or the text of a Go failure, which say nothing of what is tested.
func (s *source) isMessage(i int) bool {
	return s.at(i-1) == "(" && (s.lang == golang && oneOf(s.at(i-2), "Errorf", "Fatalf", "Error", "Fatal") || s.lang == javascript && oneOf(s.at(i-2), "it", "test"))
}

// shareIn is the share of b's features that other has too.
func (b bag) shareIn(other bag) float64 {
	shared := 0
	for feature := range b {
		if other[feature] > 0 {
			shared++
		}
	}
	return float64(shared) / float64(max(len(b), 1))
}

// gains lists the features of the test code that a change wrote: all of a test that is new or has grown, and what was
// added outside tests, such as tables and helpers. A test that was merged or split turns up there.
func gains(edits []edit, p pairing) bag {
	gained := bag{}
	was := map[*test]*test{}
	for old, now := range p.became {
		was[now] = old
	}
	for _, e := range edits {
		for _, t := range e.after.tests {
			if old := was[t]; old == nil || p.altered[old] || t.whole.to-t.whole.from > old.whole.to-old.whole.from {
				for feature := range e.after.features(t.whole) {
					gained[feature]++
				}
			}
		}
		if IsTest(e.after.path) {
			had := e.before.features(e.before.all())
			for _, t := range e.before.tests {
				if t.sight > 0 && t.parent == nil && p.became[t] == nil {
					for feature, n := range e.before.features(t.whole) {
						had[feature] -= n
					}
				}
			}
			for feature, n := range e.after.features(e.after.all()) {
				if n > had[feature] {
					gained[feature]++
				}
			}
		}
	}
	return gained
}
