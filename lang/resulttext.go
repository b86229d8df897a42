package lang

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// This file follows where the text of results goes. A model wrote it, so it
// must not become code, and whatever an agent is given of it is in its intent.

func (l *loader) readsResults(a *attribute) bool { return slices.ContainsFunc(a.refs, l.isResult) }

func (l *loader) isResult(ref hcl.Traversal) bool {
	d := l.declarations[symbolOf(ref)]
	if d == nil || !d.fromResults {
		return false
	}
	field := keyAt(ref, 2)
	return d.step == nil || d.step.attr("for_each") != nil || field != "name" && field != "writes"
}

// given lists what an agent gets from results outside its prompt. What tells
// instances apart counts too where nothing else may, or one's work would pass for
// another's: they have one prompt, or have a result and so may own no files.
func (v view) given(d *declaration, s *Step) (lines []string) {
	if s.Kind != AgentStep {
		return nil
	}
	prompt := v.block.attr("prompt")
	alike := s.Result != nil || prompt == nil || !prompt.usesEach
	varies := func(expr hcl.Expression, eachCounts bool) bool {
		return slices.ContainsFunc(expr.Variables(), func(ref hcl.Traversal) bool {
			if ref.RootName() != "each" || v.each == nil {
				return v.isResult(ref)
			}
			return eachCounts || d.keyed && keyAt(ref, 1) != "key" && !v.each.GetAttr("value").RawEquals(v.each.GetAttr("key"))
		})
	}
	if a := v.block.attr("writes"); a != nil && varies(a.syntax.Expr, false) {
		lines = append(lines, fmt.Sprintf("writes %q", union(s.Writes, nil)))
	}
	if a := v.block.attr("context"); a != nil && varies(a.syntax.Expr, alike) {
		lines = append(lines, fmt.Sprintf("context %q", union(s.Context, nil)))
	}
	// A once step's intent has none of its files.
	if a := v.block.attr("inputs"); a != nil && s.Once && alike && a.usesEach {
		lines = append(lines, fmt.Sprintf("inputs %q", union(s.Inputs, nil)))
	}
	a := v.block.attr("env")
	if a == nil || !varies(a.syntax.Expr, alike) {
		return lines
	}
	steady := slices.Clone(s.SensitiveEnv)
	pairs, _ := hcl.ExprMap(a.syntax.Expr)
	for _, pair := range pairs {
		if name, diagnostics := pair.Key.Value(nil); !diagnostics.HasErrors() && name.Type() == cty.String && !varies(pair.Value, alike) {
			steady = append(steady, name.AsString())
		}
	}
	for name, value := range s.Env {
		if !slices.Contains(steady, name) {
			lines = append(lines, fmt.Sprintf("env %q %q", name, value))
		}
	}
	return union(lines, nil)
}

// A dialect is a language in which some text means more than it says.
type dialect struct {
	escape  string // the function that makes text plain there
	special func(text string) bool
}

func shellDialect() dialect {
	return dialect{"shell_quote", func(text string) bool {
		return strings.ContainsFunc(text, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && !strings.ContainsRune("_-./@:+,=%", r)
		})
	}}
}

func globDialect() dialect {
	return dialect{"glob_escape", func(text string) bool { return strings.ContainsAny(text, "*?{") || strings.HasPrefix(text, "!") }}
}

// keepAsData refuses a command or a glob that a result's text would become part of.
func (v view) keepAsData(a *attribute, decoded any) {
	const summary = "A result's text would be read as code"
	switch a.spec.typ.name {
	case script().name:
		if found := v.unescaped(a, shellDialect()); len(found) > 0 {
			v.errorf(a.syntax.Expr.Range(), summary, "A result holds %.80q, which the shell would interpret. Put shell_quote() around it, or pass it through `env`.", found[0])
		}
	case globs().name:
		patterns, _ := decoded.([]string)
		for _, text := range v.unescaped(a, globDialect()) {
			if slices.ContainsFunc(patterns, func(pattern string) bool { return strings.Contains(pattern, strings.TrimPrefix(text, "./")) }) {
				v.errorf(a.syntax.Expr.Range(), summary, "A result holds %.80q, which would be a pattern and not a name. Put glob_escape() around it.", text)
			}
		}
	}
}

// An escaping names the answer to one call of unescaped.
type escaping struct {
	attr   *attribute
	escape string
}

// unescaped lists the special texts of results that may reach an attribute's value.
func (v view) unescaped(a *attribute, in dialect) (found []string) {
	leaks := func(origin *attribute) bool {
		key := escaping{origin, in.escape}
		if _, known := v.leaks[key]; !known {
			v.leaks[key] = false // ends a cycle
			v.leaks[key] = len(v.view(nil).unescaped(origin, in)) > 0
		}
		return v.leaks[key]
	}
	for _, ref := range exposed(a, in.escape) {
		s := symbolOf(ref)
		d, value, rest := v.declarations[s], v.values[s], ref[min(2, len(ref)):]
		switch {
		case s.kind == "each" && v.each != nil && v.block != nil && v.block.attr("for_each") != nil && leaks(v.block.attr("for_each")):
			value, rest = *v.each, ref[1:]
		case !v.isResult(ref) || d.local != nil && !leaks(d.local):
			continue
		}
		if part, diagnostics := rest.TraverseRel(value); !diagnostics.HasErrors() {
			value = part
		}
		found = v.specialIn(value, in, found)
	}
	return found
}

func (l *loader) specialIn(value cty.Value, in dialect, found []string) []string {
	value, _ = value.Unmark()
	if !value.IsKnown() || value.IsNull() {
		return found
	}
	if s, ok := referenceIn(value); ok && s.kind == "step" && l.exists(s) {
		if value.Type().HasAttribute("result") {
			return l.specialIn(value.GetAttr("result"), in, found)
		}
	} else if value.Type() == cty.String && in.special(value.AsString()) {
		return append(found, value.AsString())
	} else if value.CanIterateElements() {
		for key, item := range value.Elements() {
			if isMapping(value.Type()) {
				found = l.specialIn(key, in, found)
			}
			found = l.specialIn(item, in, found)
		}
	}
	return found
}

// exposed lists the references whose text may reach the value as it is: those
// outside the escaping function, and outside all that gives a number or a bool.
func exposed(a *attribute, escape string) []hcl.Traversal {
	var covered []hcl.Range
	var loops []*hclsyntax.ForExpr
	hclsyntax.VisitAll(a.syntax.Expr, func(n hclsyntax.Node) hcl.Diagnostics {
		switch n := n.(type) {
		case *hclsyntax.FunctionCallExpr:
			if slices.Contains([]string{escape, "length", "tonumber", "tobool", "contains", "can"}, n.Name) {
				covered = append(covered, n.Range())
			}
		case *hclsyntax.BinaryOpExpr, *hclsyntax.UnaryOpExpr:
			covered = append(covered, n.Range())
		case *hclsyntax.ConditionalExpr:
			covered = append(covered, n.Condition.Range())
		case *hclsyntax.ForExpr:
			if loops = append(loops, n); n.CondExpr != nil {
				covered = append(covered, n.CondExpr.Range())
			}
		}
		return nil
	})
	isCovered := func(ref hcl.Traversal) bool {
		return slices.ContainsFunc(covered, func(r hcl.Range) bool { return r.ContainsOffset(ref.SourceRange().Start.Byte) })
	}
	for _, loop := range slices.Backward(loops) {
		used := loop.ValExpr.Variables()
		if loop.KeyExpr != nil {
			used = append(used, loop.KeyExpr.Variables()...)
		}
		if !slices.ContainsFunc(used, func(ref hcl.Traversal) bool {
			return (ref.RootName() == loop.KeyVar || ref.RootName() == loop.ValVar) && !isCovered(ref)
		}) {
			covered = append(covered, loop.CollExpr.Range())
		}
	}
	return slices.DeleteFunc(slices.Clone(a.refs), isCovered)
}
