// Package proofs is the local cache of keys: commands that ran, checks that
// passed, and what evaluators said. Losing it costs only time, and a verdict
// that is not in the lock.
package proofs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"harness.example/harness/internal/finding"
)

// File is the cache's name in a project's folder.
const File = "proofs"

const header = "harness-proofs 1\n"

// Compacting keeps this many entries of a kind for each step, so that going
// back and forth between a few versions stays free. Verdicts were paid for.
const (
	keptPerStep     = 8
	verdictsPerStep = 200
)

// A Kind says which key an entry is for.
type Kind string

const (
	Intent  Kind = "intent" // kept only to explain a later difference
	Command Kind = "command"
	Proof   Kind = "proof"
	Verdict Kind = "verdict"
)

// An Entry says that a key held for a step, or what an evaluator said of it.
type Entry struct {
	Kind  Kind              `json:"kind"`
	Step  string            `json:"step"`
	Parts map[string]string `json:"parts"`
	// Tree is the project on which the key was taken, in the store. Left is
	// the one that a command made of it.
	Tree string `json:"tree"`
	Left string `json:"left,omitempty"`

	Words  string          `json:"words,omitempty"`  // what an agent step was asked
	Result json.RawMessage `json:"result,omitempty"` // what a command printed
	Layers []finding.Layer `json:"layers,omitempty"` // what an evaluator said
}

// A Cache is a file of lines, each a key and its entry. Entries are decoded
// only when they are wanted, which a plan with nothing to do never does. It is
// not safe across goroutines.
type Cache struct {
	path   string
	lines  []string
	byKey  map[string]string
	newest map[series]*Entry
	log    *os.File
}

type series struct {
	kind Kind
	step string
}

// Open reads a cache. What is damaged, or of another format, is left out.
func Open(path string) *Cache {
	c := &Cache{path: path, byKey: map[string]string{}}
	data, _ := os.ReadFile(path)
	if text, ok := strings.CutPrefix(string(data), header); ok {
		for line := range strings.Lines(text) {
			if key, entry, ok := strings.Cut(line, " "); ok && strings.HasSuffix(entry, "}\n") {
				c.lines, c.byKey[key] = append(c.lines, line), entry
			}
		}
	}
	return c
}

// Has reports whether there is an entry for a key.
func (c *Cache) Has(key string) bool { return c.byKey[key] != "" }

// Get returns a key's entry, or nil.
func (c *Cache) Get(key string) *Entry { return decode(c.byKey[key]) }

func decode(text string) *Entry {
	var entry Entry
	if text == "" || json.Unmarshal([]byte(text), &entry) != nil {
		return nil
	}
	return &entry
}

func decodeLine(line string) *Entry {
	_, text, _ := strings.Cut(line, " ")
	return decode(text)
}

// Newest returns a step's last entry of a kind, or nil.
func (c *Cache) Newest(kind Kind, step string) *Entry {
	if c.newest == nil {
		c.newest = map[series]*Entry{}
		for _, line := range c.lines {
			if entry := decodeLine(line); entry != nil {
				c.newest[series{entry.Kind, entry.Step}] = entry
			}
		}
	}
	return c.newest[series{kind, step}]
}

// Trees returns those that the newest entries name. A later difference is
// explained, and shown to a generator, against them.
func (c *Cache) Trees() []string {
	c.Newest("", "")
	var trees []string
	for _, entry := range c.newest {
		trees = append(trees, entry.Tree, entry.Left)
	}
	return trees
}

// Add records an entry. Only the holder of the working tree's lock may call it.
func (c *Cache) Add(key string, entry Entry) error {
	if c.log == nil {
		if err := c.compact(); err != nil {
			return err
		}
	}
	data, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	line := key + " " + string(data) + "\n"
	if _, err = c.log.WriteString(line); err == nil && entry.Kind == Verdict { // it was paid for
		err = c.log.Sync()
	}
	if err != nil {
		return fmt.Errorf("cannot record a proof: %w", err)
	}
	c.lines, c.byKey[key] = append(c.lines, line), line[len(key)+1:]
	if c.newest != nil {
		c.newest[series{entry.Kind, entry.Step}] = &entry
	}
	return nil
}

// compact rewrites the file without old or torn lines, and opens it to append.
func (c *Cache) compact() error {
	counts := map[series]int{}
	var kept []string
	for _, line := range slices.Backward(c.lines) {
		if entry := decodeLine(line); entry != nil {
			s := series{entry.Kind, entry.Step}
			if counts[s]++; counts[s] <= keptPerStep || s.kind == Verdict && counts[s] <= verdictsPerStep {
				kept = append(kept, line)
			}
		}
	}
	slices.Reverse(kept)
	data := bytes.NewBufferString(header + strings.Join(kept, ""))
	err := errors.Join(os.MkdirAll(filepath.Dir(c.path), 0o777), renameio.WriteFile(c.path, data.Bytes(), 0o666, renameio.WithTempDir(filepath.Dir(c.path))))
	if err == nil {
		c.log, err = os.OpenFile(c.path, os.O_WRONLY|os.O_APPEND, 0)
	}
	return err
}

// Close releases the file.
func (c *Cache) Close() error {
	if c.log == nil {
		return nil
	}
	return c.log.Close()
}
