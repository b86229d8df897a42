package lang

import (
	"slices"

	"github.com/zclconf/go-cty/cty"
)

// referenceIn returns what a value such as agent.builder stands for.
func referenceIn(value cty.Value) (symbol, bool) {
	t := value.Type()
	if value.IsMarked() || value.IsNull() || !value.IsKnown() || !t.IsObjectType() || !t.HasAttribute("kind") || !t.HasAttribute("name") {
		return symbol{}, false
	}
	kind, name := value.GetAttr("kind"), value.GetAttr("name")
	for _, part := range []cty.Value{kind, name} {
		if part.Type() != cty.String || part.IsMarked() || part.IsNull() || !part.IsKnown() {
			return symbol{}, false
		}
	}
	return symbol{kind.AsString(), name.AsString()}, true
}

// namesIn lists the blocks of one kind that a value refers to, in order and
// without repeats. A step with for_each is a map of its instances.
func (in input) namesIn(kind string) ([]string, bool) {
	names, seen := []string{}, map[string]bool{}
	items := flatten(in.value, nil)
	for i, item := range items {
		parts := []cty.Value{item}
		if _, ok := referenceIn(item); !ok && kind == "step" && isMapping(item.Type()) {
			parts = item.AsValueSlice()
		}
		for _, part := range parts {
			s, ok := referenceIn(part)
			if !ok || s.kind != kind || !in.exists(s) {
				example := kind + ".NAME"
				if name, isText := as(part, cty.String); isText && in.declared[symbol{kind, name.AsString()}] {
					example = kind + "." + name.AsString()
				}
				in.refuseAt(in.itemAt(i, len(items)), "It takes a reference such as `%s`, without quotes, not %s.", example, kindOf(part))
				return nil, false
			}
			if !seen[s.name] {
				names, seen[s.name] = append(names, s.name), true
			}
		}
	}
	return names, true
}

func (l *loader) exists(s symbol) bool {
	if s.kind == "step" {
		return l.project.byName[s.name] != nil
	}
	return l.declared[s]
}

func references(kind string) valueType {
	return public(valueType{"list of " + kind + ".NAME", func(in input) any {
		names, ok := in.namesIn(kind)
		if !ok {
			return nil
		}
		slices.Sort(names)
		return names
	}})
}

func reference(kind string) valueType {
	return refine(references(kind), kind+".NAME", func(in input, names []string) any {
		if len(names) != 1 {
			return in.refuse("It takes exactly one %s.", kind)
		}
		return names[0]
	})
}

// referenceOr decodes to a symbol, whose kind is empty for one of the built-in names.
func referenceOr(kind string, builtIn ...string) valueType {
	byName, byReference := oneOf(builtIn...), reference(kind)
	return public(valueType{byName.name + ", " + byReference.name, func(in input) any {
		t, symbolKind := byReference, kind
		if in.value.Type() == cty.String {
			if name := in.value.AsString(); slices.Contains(builtIn, name) || !in.declared[symbol{kind, name}] {
				t, symbolKind = byName, ""
			}
		}
		if name, ok := t.decode(in).(string); ok {
			return symbol{symbolKind, name}
		}
		return nil
	}})
}

// An agentList is a decoded `agent`.
type agentList struct {
	names []string
	auto  bool
}

func agentChoice() valueType {
	return public(valueType{`agent.NAME, a list of them, "auto"`, func(in input) any {
		if in.value.RawEquals(cty.StringVal("auto")) {
			return agentList{auto: true}
		}
		names, ok := in.namesIn("agent")
		if !ok {
			return nil
		} else if len(names) == 0 {
			return in.refuse("It must name at least one agent.")
		}
		return agentList{names: names}
	}})
}
