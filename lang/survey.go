package lang

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
)

const (
	maxDepth     = 200
	maxOperators = 10_000 // in one expression
	maxSteps     = 100_000
	pieceBytes   = 16 << 10
)

// A survey is one cheap pass over a source before HCL sees it. HCL's parser
// recurses without bound, and Go cannot recover from a stack overflow; its
// lexer needs a hundred bytes a token. So limits are enforced here.
type survey struct {
	src       []byte
	at        int
	open      []frame
	operators int // in the current expression
	prefixes  int // unary operators in a row
	steps     int

	cuts  []int  // offsets between top-level blocks, where parsing may be split
	fault string // what is past a limit, at offset `at`
}

type frame struct {
	kind      byte   // a bracket, `"` for a string, `<` for a heredoc or template, `%` for an if or for in one
	marker    []byte // what ends a heredoc
	operators int    // as they stood when it opened
}

func surveyConfig(src []byte) *survey { return (&survey{src: src}).run() }

func surveyTemplate(src []byte) *survey {
	return (&survey{src: src, open: []frame{{kind: '<'}}}).run()
}

func (s *survey) run() *survey {
	for s.at < len(s.src) {
		if top := s.top(); top.kind == '"' || top.kind == '<' || top.kind == '%' {
			s.template()
		} else {
			s.code()
		}
		switch {
		case len(s.open)+s.prefixes > maxDepth:
			s.fault = "The limit is 200 levels of nesting."
		case s.operators > maxOperators:
			s.fault = "The limit is 10,000 operators in one expression."
		case s.steps > maxSteps:
			s.fault = "The limit is 100,000 steps."
		default:
			continue
		}
		break
	}
	return s
}

func (s *survey) top() frame {
	if len(s.open) == 0 {
		return frame{}
	}
	return s.open[len(s.open)-1]
}

func (s *survey) push(kind byte, marker []byte) {
	s.open = append(s.open, frame{kind, marker, s.operators})
}

func (s *survey) pop() { s.open = s.open[:len(s.open)-1] }

func (s *survey) take(text string) bool {
	found := len(s.src)-s.at >= len(text) && string(s.src[s.at:s.at+len(text)]) == text
	if found {
		s.at += len(text)
	}
	return found
}

func (s *survey) skipTo(text string) {
	if i := bytes.Index(s.src[s.at:], []byte(text)); i >= 0 {
		s.at += i
	} else {
		s.at = len(s.src)
	}
}

func (s *survey) word() []byte {
	start := s.at
	for s.at < len(s.src) && (isWordByte(s.src[s.at]) || s.src[s.at] == '-' && s.at > start && s.src[start] > '9') {
		s.at++
	}
	return s.src[start:s.at]
}

func isWordByte(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '_' || c >= utf8.RuneSelf
}

func (s *survey) code() {
	c := s.src[s.at]
	if isWordByte(c) {
		s.prefixes = 0
		if word := s.word(); len(s.open) == 0 && string(word) == "step" {
			s.steps++
		}
		return
	}
	s.at++
	switch {
	case c == ' ':
	case c == '\n':
		if len(s.open) == 0 && s.at/pieceBytes > len(s.cuts) {
			s.cuts = append(s.cuts, s.at)
		}
	case c == '#' || c == '/' && s.take("/"):
		s.skipTo("\n")
	case c == '/' && s.take("*"):
		s.skipTo("*/")
		s.take("*/")
	case c == '<' && s.take("<"):
		s.take("-")
		if marker := s.word(); len(marker) > 0 && bytes.HasPrefix(s.src[s.at:], []byte("\n")) {
			s.push('<', marker)
		}
	case c == '[':
		s.operators++
		fallthrough
	case c == '"' || c == '(' || c == '{':
		s.prefixes = 0
		s.push(c, nil)
	case c == '}' && s.top().kind == '{':
		s.operators = s.top().operators
		s.pop()
	case c == ')' && s.top().kind == '(' || c == ']' && s.top().kind == '[':
		s.pop()
	case strings.IndexByte("=!<>", c) >= 0 && s.take("="):
		s.operators++
	case c == ',' || c == '=':
		s.operators = s.top().operators
	case c == '!' || c == '-':
		s.prefixes++
		fallthrough
	case strings.IndexByte("?+*/%&|<>.", c) >= 0:
		s.operators++
	}
}

func (s *survey) template() {
	base := len(s.open) - 1
	for s.open[base].kind == '%' {
		base--
	}
	c, in := s.src[s.at], s.open[base]
	s.at++
	switch {
	case c == '\\' && in.kind == '"':
		s.at = min(s.at+1, len(s.src))
	case c == '"' && in.kind == '"':
		s.open = s.open[:base]
	case c == '\n' && in.marker != nil:
		if line, _, _ := bytes.Cut(s.src[s.at:], []byte("\n")); bytes.Equal(bytes.TrimSpace(line), in.marker) {
			s.open, s.at = s.open[:base], s.at+len(line)
		}
	case c == '$' && s.take("${") || c == '%' && s.take("%{"):
	case c == '$' && s.take("{"):
		s.push('{', nil)
	case c == '%' && s.take("{"):
		for s.take("~") || s.take(" ") || s.take("\t") || s.take("\n") {
		}
		if word := string(s.word()); word == "if" || word == "for" {
			s.push('%', nil)
		} else if (word == "endif" || word == "endfor") && s.top().kind == '%' {
			s.pop()
		}
		s.push('{', nil)
	}
}

func (s *survey) faultRange(file string) hcl.Range {
	before := s.src[:s.at]
	pos := hcl.Pos{
		Line:   1 + bytes.Count(before, []byte("\n")),
		Column: max(1, utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])),
	}
	return hcl.Range{Filename: file, Start: pos, End: pos}
}
