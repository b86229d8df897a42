package glob

import (
	"slices"
	"strings"
)

// Overlap reports whether some path may match both sets. It never says no wrongly.
func Overlap(a, b Set) bool {
	_, _, found := meet(a, b, false)
	return found
}

// Collision names a pattern of each set that overlap. It is for messages to
// people, so unlike Overlap it takes a name with an extension to be a file:
// `out.txt` and `**/*.go` do not collide.
func Collision(a, b Set) (inA, inB string, found bool) { return meet(a, b, true) }

// Within reports whether all that a matches is certainly matched by b.
func Within(a, b Set) bool {
	outside := Set{include: a.include, exclude: side{
		names: slices.Concat(a.exclude.names, b.include.names),
		files: slices.Concat(a.exclude.files, b.include.files),
		globs: slices.Concat(a.exclude.globs, b.include.globs),
	}}
	_, _, sticksOut := meet(outside, New([]string{"**"}), true)
	_, _, excluded := meet(a, Set{include: b.exclude}, true)
	return !sticksOut && !excluded
}

func meet(a, b Set, guessFiles bool) (inA, inB string, found bool) {
	if !a.include.anyRoot(func(p string) bool {
		return b.include.anyRoot(func(q string) bool { return strings.HasPrefix(p, q) || strings.HasPrefix(q, p) })
	}) {
		return "", "", false // the usual case, which is told without parsing
	}
	excluded := append(a.exclude.asPatterns(false), b.exclude.asPatterns(false)...)
	others := b.include.asPatterns(guessFiles)
	for _, p := range a.include.asPatterns(guessFiles) {
		for _, q := range others {
			search := search{excluded: excluded, effort: 10_000}
			if search.common(p.segments, q.segments, nil) {
				return p.source, q.source, true
			}
		}
	}
	return "", "", false
}

func (d side) anyRoot(fits func(root string) bool) bool {
	return slices.ContainsFunc(d.files, fits) || slices.ContainsFunc(d.names, fits) ||
		slices.ContainsFunc(d.globs, func(p pattern) bool { return fits(p.root) })
}

func (d side) asPatterns(guessFiles bool) []pattern {
	all := make([]pattern, 0, len(d.files)+len(d.names)+len(d.globs))
	for _, file := range d.files {
		all = append(all, parse(Escape(file), file).asFile())
	}
	for _, name := range d.names {
		all = append(all, parse(Escape(name), name))
	}
	all = append(all, d.globs...)
	for i, p := range all {
		if guessFiles && p.folder && strings.LastIndexByte(p.segments[len(p.segments)-2].text, '.') > 0 {
			all[i] = p.asFile()
		}
	}
	return all
}

func (p pattern) asFile() pattern {
	return pattern{source: p.source, segments: p.segments[:len(p.segments)-1]}
}

// A joint is one level of the paths that two patterns share: a name must match both.
type joint [2]segment

// A search tries every way of laying two patterns side by side.
type search struct {
	excluded []pattern
	effort   int // when it runs out, the answer is the safe one
}

// common reports whether p and q, after the levels so far, share a path that is not excluded.
func (s *search) common(p, q []segment, levels []joint) bool {
	if s.effort--; s.effort < 0 {
		return true
	}
	deepP, deepQ := len(p) > 0 && p[0].kind == anyDepth, len(q) > 0 && q[0].kind == anyDepth
	switch {
	case len(p) == 0 && len(q) == 0:
		return !slices.ContainsFunc(s.excluded, func(e pattern) bool { return s.covers(e.segments, levels) })
	case deepP && deepQ:
		levels = append(levels, joint{p[0], q[0]})
		return s.common(p[1:], q, levels) || s.common(p, q[1:], levels)
	case deepP:
		return s.common(p[1:], q, levels) || len(q) > 0 && s.common(p, q[1:], append(levels, joint{q[0], q[0]}))
	case deepQ:
		return s.common(q, p, levels)
	}
	return len(p) > 0 && len(q) > 0 && p[0].meets(q[0]) && s.common(p[1:], q[1:], append(levels, joint{p[0], q[0]}))
}

// covers reports whether e certainly matches every path that the levels do.
func (s *search) covers(e []segment, levels []joint) bool {
	if len(e) == 0 {
		return len(levels) == 0
	}
	if e[0].kind == anyDepth {
		s.effort--
		return s.effort > 0 && (s.covers(e[1:], levels) || len(levels) > 0 && s.covers(e, levels[1:]))
	}
	return len(levels) > 0 && (e[0].covers(levels[0][0]) || e[0].covers(levels[0][1])) && s.covers(e[1:], levels[1:])
}

func (s segment) meets(t segment) bool {
	switch {
	case s.kind == plain:
		return t.match(s.text)
	case t.kind == plain:
		return s.match(t.text)
	}
	headS, tailS := s.ends()
	headT, tailT := t.ends()
	return (strings.HasPrefix(headS, headT) || strings.HasPrefix(headT, headS)) &&
		(strings.HasSuffix(tailS, tailT) || strings.HasSuffix(tailT, tailS))
}

func (s segment) covers(t segment) bool {
	switch {
	case t.kind == plain:
		return s.match(t.text)
	case t.kind == anyDepth || s.kind == plain:
		return false
	}
	headS, tailS := s.ends()
	headT, tailT := t.ends()
	return s.text == t.text ||
		s.text == headS+"*"+tailS && strings.HasPrefix(headT, headS) && strings.HasSuffix(tailT, tailS)
}

// ends returns the fixed text that a wildcard starts and ends with.
func (s segment) ends() (head, tail string) {
	return s.text[:strings.IndexAny(s.text, special)], s.text[strings.LastIndexAny(s.text, special)+1:]
}
