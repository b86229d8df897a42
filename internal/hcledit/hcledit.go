// Package hcledit changes a file that a person wrote. Each edit replaces only
// the bytes that it is about, so comments, layout, line ends and a byte order
// mark stay as they are. New text comes from package hclgen.
package hcledit

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"harness.example/harness/lang"
)

// A Path leads to a block: a type and a label ("" for none) for each level.
// The empty Path is the file itself.
type Path []string

// In returns the path of a block within p.
func (p Path) In(kind, label string) Path { return slices.Concat(p, Path{kind, label}) }

// A File is source being edited. After the first edit that fails, the rest do
// nothing, and Bytes reports it.
type File struct {
	name      string
	src       []byte
	root      *hclsyntax.Body
	crlf      bool
	formatted bool
	err       error
}

// Parse leaves a syntax error for Bytes to report.
func Parse(name string, src []byte) *File {
	f := &File{name: name, root: &hclsyntax.Body{}, crlf: bytes.Contains(src, []byte("\r\n"))}
	standard, err := lang.Format(name, src) // which also bounds its size and depth
	if f.formatted, f.err = bytes.Equal(src, standard), err; err == nil {
		f.become(src)
	}
	return f
}

// Bytes returns the edited source. A file that was formatted still is.
func (f *File) Bytes() ([]byte, error) {
	if f.formatted && f.err == nil {
		return lang.Format(f.name, f.src)
	}
	return f.src, f.err
}

func (f *File) become(src []byte) {
	file, diagnostics := hclsyntax.ParseConfig(src, f.name, hcl.InitialPos)
	if diagnostics.HasErrors() {
		f.err = fmt.Errorf("cannot edit %s: %w", f.name, diagnostics)
		return
	}
	f.src, f.root = src, file.Body.(*hclsyntax.Body)
}

func (f *File) splice(start, end int, text string) {
	if f.crlf {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", "\r\n")
	}
	if f.err == nil {
		f.become(slices.Concat(f.src[:start], []byte(text), f.src[end:]))
	}
}

func (f *File) find(path Path) *hclsyntax.Block {
	block := &hclsyntax.Block{Body: f.root}
	for level := range slices.Chunk(path, 2) {
		i := slices.IndexFunc(block.Body.Blocks, func(b *hclsyntax.Block) bool {
			return b.Type == level[0] && strings.Join(b.Labels, " ") == level[1]
		})
		if i < 0 {
			return nil
		}
		block = block.Body.Blocks[i]
	}
	return block
}

// need is find for an edit: nil means that there is nothing more to do.
func (f *File) need(path Path) *hclsyntax.Block {
	block := f.find(path)
	if block == nil && f.err == nil {
		f.err = fmt.Errorf("cannot edit %s: it has no block %s", f.name, strings.Join(strings.Fields(strings.Join(path, " ")), " "))
	}
	if f.err != nil {
		return nil
	}
	return block
}

func (f *File) attribute(path Path, name string) *hclsyntax.Attribute {
	if block := f.find(path); block != nil {
		return block.Body.Attributes[name]
	}
	return nil
}

// Has reports whether the block is there.
func (f *File) Has(path Path) bool { return f.find(path) != nil }

// Labels lists the blocks of one type within a block.
func (f *File) Labels(path Path, kind string) []string {
	var labels []string
	if block := f.find(path); block != nil {
		for _, b := range block.Body.Blocks {
			if b.Type == kind {
				labels = append(labels, strings.Join(b.Labels, " "))
			}
		}
	}
	return labels
}

// Extract returns the file's blocks of some types, each after a blank line and
// with the comments that stand on it, as text with plain line ends.
func (f *File) Extract(kinds ...string) []byte {
	var text []byte
	for _, b := range f.root.Blocks {
		if slices.Contains(kinds, b.Type) {
			lines := bytes.TrimRight(f.src[f.commentsAbove(b):f.lineEnd(b.CloseBraceRange.End.Byte)], "\r\n")
			text = slices.Concat(text, []byte("\n"), bytes.ReplaceAll(lines, []byte("\r\n"), []byte("\n")), []byte("\n"))
		}
	}
	return text
}

// Source returns an attribute's expression as it is written, or "" without one.
func (f *File) Source(path Path, name string) string {
	if attr := f.attribute(path, name); attr != nil {
		return string(f.src[f.valueStart(attr):attr.SrcRange.End.Byte])
	}
	return ""
}

// Computed reports whether an attribute is more than plain values, so that
// replacing it would cut it off from a variable, a file or a step.
func (f *File) Computed(path Path, name string) bool {
	attr := f.attribute(path, name)
	if attr == nil {
		return false
	}
	_, diagnostics := attr.Expr.Value(nil)
	return diagnostics.HasErrors()
}

func (f *File) valueStart(attr *hclsyntax.Attribute) int {
	rest := f.src[attr.EqualsRange.End.Byte:]
	return len(f.src) - len(bytes.TrimLeft(rest, " \t"))
}

func (f *File) lineStart(at int) int {
	start := bytes.LastIndexByte(f.src[:at], '\n') + 1
	if start == 0 && bytes.HasPrefix(f.src, []byte("\uFEFF")) {
		return len("\uFEFF")
	}
	return start
}

// lineEnd is just past the line's end.
func (f *File) lineEnd(at int) int {
	if i := bytes.IndexByte(f.src[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(f.src)
}

func (f *File) indentAt(at int) string {
	line := string(f.src[f.lineStart(at):at])
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// indentWithin follows what the block already holds.
func (f *File) indentWithin(block *hclsyntax.Block) string {
	first := block.CloseBraceRange.Start.Byte
	for _, attr := range block.Body.Attributes {
		first = min(first, attr.SrcRange.Start.Byte)
	}
	for _, b := range block.Body.Blocks {
		first = min(first, b.TypeRange.Start.Byte)
	}
	if first == block.CloseBraceRange.Start.Byte {
		return f.indentAt(block.TypeRange.Start.Byte) + "  "
	}
	return f.indentAt(first)
}
