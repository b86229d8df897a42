package lsp

import (
	"context"
	"path/filepath"
	"slices"

	"go.lsp.dev/protocol"
)

func (s *server) Definition(_ context.Context, p *protocol.DefinitionParams) (protocol.DefinitionResult, error) {
	if q := s.queryAt(p.TextDocumentPositionParams); q != nil {
		if in, at := q.definition(); in != nil {
			return protocol.LocationSlice{{URI: in.uri, Range: in.rangeOf(at)}}, nil
		}
	}
	return protocol.LocationSlice{}, nil
}

func (q *query) definition() (*document, span) {
	switch {
	case q.kind == inString && q.document.path != "" && slices.Contains([]string{"file", "section", "templatefile"}, q.function):
		return q.files.read(filepath.Join(filepath.Dir(q.document.path), q.text)), span{}
	case q.kind != inValue || q.isCall || q.isType():
		return nil, span{}
	}
	path, name := q.path, q.text
	if after := q.document.text[q.word.end:]; len(path) == 0 && len(after) > 1 && after[0] == '.' { // on the `step` of step.NAME
		_, next := scan(q.schema, q.document.text, q.word.end+1)
		path, name = next.path, next.text
	}
	// What is declared nowhere, such as a step's name, leads to what it is a part of.
	for {
		if m, _ := q.member(path, name); m.in != nil || len(path) < 2 {
			return m.in, m.at
		}
		path, name = path[:len(path)-1], path[len(path)-1]
	}
}
