package hclgen

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"golang.org/x/text/unicode/norm"
)

// A Value writes itself, given the indentation of its line. Empty text and
// empty lists give a nil Value, so that their attributes are left out.
type Value func(indent string) string

func source(text string) Value { return func(string) string { return text } }

// Text is exactly the string, in Unicode's composed form as all HCL strings
// are. NUL and bytes that are not UTF-8 become U+FFFD.
func Text(text string) Value {
	if text == "" {
		return nil
	}
	return source(quote(text))
}

// Prose is Text that may gain a final newline, so that several lines can be
// written as a heredoc. It suits prompts, criteria and commands. It cannot be
// an item of a list or a call.
func Prose(text string) Value {
	text = clean(text)
	if !strings.Contains(strings.TrimSuffix(text, "\n"), "\n") {
		return Text(text)
	}
	return func(indent string) string {
		if doc, ok := heredoc(strings.TrimSuffix(text, "\n")+"\n", indent); ok {
			return doc
		}
		return quote(text)
	}
}

// Number is a finite number.
func Number(n float64) Value { return source(strconv.FormatFloat(n, 'f', -1, 64)) }

// Bool is true or false.
func Bool(b bool) Value { return source(strconv.FormatBool(b)) }

// Ref refers to a block, as in step.store. The kind is the caller's own constant.
func Ref(kind, name string) Value {
	name = clean(name)
	if hclsyntax.ValidIdentifier(name) {
		return source(kind + "." + name)
	}
	return source(kind + "[" + quote(name) + "]")
}

// Call calls a function, whose name is the caller's own constant, on strings.
func Call(function string, args ...string) Value {
	return source(function + "(" + strings.Join(each(args, quote), ", ") + ")")
}

// Texts is a list of strings.
func Texts(texts []string) Value { return list(each(texts, quote)) }

// Refs is a list of references.
func Refs(kind string, names []string) Value {
	return list(each(names, func(name string) string { return Ref(kind, name)("") }))
}

// List is a list of values that each take one line.
func List(values []Value) Value {
	var items []string
	for _, value := range values {
		items = append(items, value(""))
	}
	return list(items)
}

func each(items []string, write func(string) string) []string {
	written := make([]string, len(items))
	for i, item := range items {
		written[i] = write(item)
	}
	return written
}

func list(items []string) Value {
	const width = 80
	switch line := strings.Join(items, ", "); {
	case len(items) == 0:
		return nil
	case len(line) <= width:
		return source("[" + line + "]")
	}
	return source("[\n" + strings.Join(items, ",\n") + ",\n]")
}

func clean(text string) string {
	return norm.NFC.String(strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD"))
}

// visible leaves out what could hide text from a reader, but not the joiner within emoji.
func visible(r rune) bool { return unicode.IsGraphic(r) || r == '\u200d' }

func quote(text string) string {
	text = clean(text)
	var b strings.Builder
	b.WriteByte('"')
	for i, r := range text {
		opensTemplate := (r == '$' || r == '%') && strings.HasPrefix(text[i+1:], "{")
		switch {
		case r == '"' || r == '\\' || r == '\n' || r == '\r' || r == '\t':
			b.WriteString(strconv.Quote(string(r))[1:3])
		case opensTemplate && (i == 0 || text[i-1] != '$' && text[i-1] != '%'):
			b.WriteString(string(r) + string(r))
		case opensTemplate || !visible(r): // doubling is ambiguous within a run such as $${
			if r > 0xffff {
				fmt.Fprintf(&b, `\U%08x`, r)
			} else {
				fmt.Fprintf(&b, `\u%04x`, r)
			}
		default:
			b.WriteRune(r)
		}
	}
	return b.String() + `"`
}

// heredoc is used only if HCL reads it back as the same text: a heredoc has no
// escapes for some things, and its indentation is stripped by subtle rules.
func heredoc(text, indent string) (doc string, ok bool) {
	if strings.ContainsFunc(text, func(r rune) bool { return !visible(r) && r != '\n' && r != '\t' }) ||
		strings.Contains(text, "$${") || strings.Contains(text, "%%{") {
		return "", false
	}
	marker := "EOT"
	for n := 2; strings.Contains(text, marker); n *= 7 {
		marker = "EOT" + strconv.Itoa(n)
	}
	var b strings.Builder
	b.WriteString("<<-" + marker + "\n")
	for line := range strings.Lines(strings.NewReplacer("${", "$${", "%{", "%%{").Replace(text)) {
		if strings.TrimSpace(line) != "" {
			b.WriteString(indent + "  ")
		}
		b.WriteString(line)
	}
	doc = b.String() + indent + marker

	expr, diagnostics := hclsyntax.ParseExpression([]byte(doc+"\n"), "", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return "", false
	}
	value, diagnostics := expr.Value(nil)
	return doc, !diagnostics.HasErrors() && value.AsString() == text
}
