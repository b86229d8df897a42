package journal

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// Masked stands where a secret was.
const Masked = "***"

// A line of a longer secret is masked alone from this length, since a diff puts
// marks between the lines.
const shortestSecretLine = 8

// A Masker hides secrets in text. A nil Masker hides nothing.
type Masker struct{ replacer *strings.Replacer }

// NewMasker hides each secret, also as JSON would quote it.
func NewMasker(secrets []string) *Masker {
	var forms []string
	for _, secret := range secrets {
		if secret = strings.TrimSpace(secret); secret == "" {
			continue
		}
		quoted, _ := encode(secret)
		forms = append(forms, secret, string(quoted[1:len(quoted)-2]))
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); len(line) >= shortestSecretLine {
				forms = append(forms, line)
			}
		}
	}
	if len(forms) == 0 {
		return nil
	}
	// Longest first, or a secret that begins with another would show its end.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, Masked)
	}
	return &Masker{strings.NewReplacer(pairs...)}
}

// Text returns s without the secrets.
func (m *Masker) Text(s string) string {
	if m == nil {
		return s
	}
	return m.replacer.Replace(s)
}

// Mask masks a copy of an event, or of a part of one. It walks every field, so
// that a new one is covered unless isIdentifier names it.
func Mask[T any](m *Masker, value T) T {
	if m != nil {
		m.walk(reflect.ValueOf(&value).Elem())
	}
	return value
}

func (m *Masker) walk(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		// Named string types hold our own constants.
		if v.Type() == reflect.TypeFor[string]() {
			v.SetString(m.Text(v.String()))
		}
	case reflect.Pointer:
		if !v.IsNil() {
			clone := reflect.New(v.Type().Elem())
			clone.Elem().Set(v.Elem())
			v.Set(clone)
			m.walk(clone.Elem())
		}
	case reflect.Slice:
		if v.Len() > 0 {
			v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
			for i := range v.Len() {
				m.walk(v.Index(i))
			}
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if f := v.Type().Field(i); f.IsExported() && !isIdentifier(v.Type().Name(), f.Name) {
				m.walk(v.Field(i))
			}
		}
	}
}

// isIdentifier names the fields that the engine looks things up by. A short
// secret that happens to occur in one must not break the link.
func isIdentifier(owner, field string) bool {
	switch owner + "." + field {
	case "Event.Step", "Event.Intent", "Event.Commit", "Event.Action", "Event.Phase",
		"Event.Prompt", "Event.Output", "Event.Patch",
		"Question.ID", "Question.Run", "Question.Step", "Question.Work", "Question.Patch",
		"Start.Command", "Start.Snapshot",
		"PlannedStep.Name", "PlannedStep.Kind", "PlannedStep.Needs", "PlannedStep.Action",
		"StepResult.Name", "Reason.Kind", "Layer.Name", "Item.Step", "Evidence.Screenshot":
		return true
	}
	return false
}
