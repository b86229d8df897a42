package glob

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	special = `*?[]{}\`
	// Past this, braces are left to doublestar, one folder level at a time.
	maxAlternatives = 1024
)

// A pattern is a glob without braces, cut at its slashes.
type pattern struct {
	source   string // as it was written
	root     string // the path made of the plain names that it starts with
	segments []segment
	folder   bool // the last segment is an implied `**`, after a plain name
}

type segment struct {
	text string
	kind segmentKind
}

type segmentKind int

const (
	plain    segmentKind = iota // text is the name itself
	wildcard                    // text is a glob for one name
	anyDepth                    // `**`
)

func parse(text, source string) pattern {
	p := pattern{source: source, segments: make([]segment, 0, strings.Count(text, "/")+2)}
	for part := range strings.SplitSeq(text, "/") {
		switch name, isPlain := unescape(part); {
		case part == "**":
			p.segments = append(p.segments, segment{kind: anyDepth})
		case isPlain:
			p.segments = append(p.segments, segment{name, plain})
		case !doublestar.ValidatePattern(part):
			p.segments = append(p.segments, segment{part, plain})
		default:
			p.segments = append(p.segments, segment{part, wildcard})
		}
	}
	p.root = rootOf(p.segments)
	if p.segments[len(p.segments)-1].kind == plain {
		p.segments, p.folder = append(p.segments, segment{kind: anyDepth}), true
	}
	return p
}

func unescape(part string) (name string, isPlain bool) {
	if !strings.ContainsAny(part, special) {
		return part, true
	}
	var b strings.Builder
	for i := 0; i < len(part); i++ {
		if part[i] == '\\' && i+1 < len(part) {
			i++
		} else if strings.IndexByte(special, part[i]) >= 0 {
			return "", false
		}
		b.WriteByte(part[i])
	}
	return b.String(), true
}

// match also takes a wildcard literally, so that `app/[id]/**` works as meant.
func (s segment) match(name string) bool {
	return s.text == name || s.kind == wildcard && doublestar.MatchUnvalidated(s.text, name)
}

// match backs up only to the latest `**`, which keeps it from being exponential.
func (p pattern) match(file string) bool {
	next, retry, retryFile := 0, -1, ""
	for file != "" {
		name, rest, _ := strings.Cut(file, "/")
		switch {
		case next < len(p.segments) && p.segments[next].kind == anyDepth:
			if next++; next == len(p.segments) {
				return true
			}
			retry, retryFile = next, file
		case next < len(p.segments) && p.segments[next].match(name):
			next, file = next+1, rest
		case retry >= 0:
			_, retryFile, _ = strings.Cut(retryFile, "/")
			next, file = retry, retryFile
		default:
			return false
		}
	}
	for next < len(p.segments) && p.segments[next].kind == anyDepth {
		next++
	}
	return next == len(p.segments)
}

func rootOf(segments []segment) string {
	names := make([]string, 0, 8)
	for _, s := range segments {
		if s.kind != plain {
			break
		}
		names = append(names, s.text)
	}
	return strings.Join(names, "/")
}

// expandBraces turns `{a,b/c}.go` into `a.go` and `b/c.go`.
func expandBraces(text string) []string {
	var done []string
	for todo := []string{text}; len(todo) > 0; {
		if len(done)+len(todo) > maxAlternatives {
			return []string{text}
		}
		next := todo[0]
		todo = todo[1:]
		cuts := firstBraces(next)
		if cuts == nil {
			done = append(done, next)
		}
		for i := 1; i < len(cuts); i++ {
			todo = append(todo, next[:cuts[0]]+next[cuts[i-1]+1:cuts[i]]+next[cuts[len(cuts)-1]+1:])
		}
	}
	return done
}

// firstBraces returns the offsets of the first `{`, of its commas and of its `}`.
func firstBraces(text string) (cuts []int) {
	depth, inClass := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == '{':
			if depth++; depth == 1 {
				cuts = append(cuts, i)
			}
		case c == ',' && depth == 1:
			cuts = append(cuts, i)
		case c == '}' && depth > 0:
			if depth--; depth == 0 {
				return append(cuts, i)
			}
		}
	}
	return nil
}
