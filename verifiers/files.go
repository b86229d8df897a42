package verifiers

import (
	"bytes"
	"strings"

	"harness.example/harness/internal/repo"
)

// source returns a file's bytes, or nil if it is absent or a link.
func (v *Verifier) source(file repo.File) ([]byte, error) {
	if !file.Exists() || file.Mode == repo.Symlink {
		return nil, nil
	}
	data, err := v.store.ReadFile(file)
	if data == nil {
		data = []byte{}
	}
	return data, err
}

func (v *Verifier) contents(change repo.Change) (before, after []byte, err error) {
	if before, err = v.source(change.Old); err == nil {
		after, err = v.source(change.New)
	}
	return before, after, err
}

// removedText returns the lines, and the names of the files, that changes took away.
func (v *Verifier) removedText(changes []repo.Change) (string, error) {
	var text strings.Builder
	for _, change := range changes {
		if !change.Old.Exists() {
			continue
		}
		before, after, err := v.contents(change)
		if err != nil {
			return "", err
		}
		if after == nil {
			text.WriteString(change.Path + "\n")
		}
		stays := map[string]bool{}
		for line := range bytes.Lines(after) {
			stays[string(bytes.TrimSpace(line))] = true
		}
		for line := range bytes.Lines(before) {
			if line = bytes.TrimSpace(line); !stays[string(line)] {
				text.Write(line)
				text.WriteByte('\n')
			}
		}
	}
	return text.String(), nil
}
