package lang

import (
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// A module's variables and outputs are locals by another name. So each has its
// own place in the order, carries only its own edges, and may hold a result.

// declareModules adds them to the declarations.
func (l *loader) declareModules() {
	for prefix, m := range l.modules {
		folder := symbol{"path", prefix + "module"}
		l.declared[folder], l.values[folder] = true, m.folder()
		if m.parent == nil {
			continue
		}
		add := func(d *declaration) {
			if l.declared[d.symbol] = true; d.local == nil {
				l.values[d.symbol] = cty.DynamicVal // the cause is reported already
			} else {
				l.declarations[d.symbol] = d
			}
		}
		name := m.parent.prefix + m.call.label
		if l.neededWhole[prefix] {
			add(&declaration{symbol: symbol{"module", name}, local: m.whole()})
		}
		for _, b := range m.body.all("output") {
			add(&declaration{symbol: symbol{"module", name + "." + b.label}, local: b.attr("value"), outputOf: m})
		}
		var variables []string
		for _, b := range m.body.all("variable") {
			variables = append(variables, b.label)
			add(&declaration{symbol: symbol{"var", prefix + b.label}, local: l.argument(m, b), variable: b})
		}
		for _, a := range m.call.attrs {
			switch name := a.spec.name; {
			case m.call.spec.attr(name) != nil || slices.Contains(variables, name) || m.body.damaged:
			case name == "for_each":
				l.errorf(a.syntax.NameRange, "Unknown variable", "A module has no `for_each`. Pass the list as a variable, and put `for_each` on the module's steps.")
			default:
				l.errorf(a.syntax.NameRange, "Unknown variable", "%s does not declare `%s`. %s", m.file, name, suggest(name, variables))
			}
		}
	}
}

// argument returns what sets a module's variable, or nil after an error.
func (l *loader) argument(m *module, variable *block) *attribute {
	name := variable.label
	switch given, fallback := m.call.attr(name), variable.attr("default"); {
	case m.call.spec.attr(name) != nil || name == "for_each":
		l.errorf(variable.at, "Invalid name", "In a `module` block, `%s` has a meaning of its own. Give the variable another name.", name)
	case given != nil:
		return given
	case fallback != nil:
		return fallback
	case !variable.damaged && !m.call.damaged:
		l.errorf(m.call.at, "Missing variable `"+name+"`", "It has no default in %s. Set it here, as in `%s = ...`. %s", m.file, name, get[string](l.view(variable), "description"))
	}
	return nil
}

// loadLocal also serves a module's variables and outputs. In a module that is
// switched off, what would be made from its steps is null.
func (l *loader) loadLocal(d *declaration) {
	m := d.outputOf
	if own := l.moduleOf(d.symbol.name); d.symbol.kind == "local" && len(own.gates) > 0 {
		for ref := range d.steps {
			if strings.HasPrefix(ref.label, own.prefix) {
				m = own
			}
		}
	}
	value, off, unknown := cty.NullVal(cty.DynamicPseudoType), false, false
	if m != nil {
		off, unknown = l.view(nil).switchedOff(m.gates)
	}
	if !off {
		value = l.view(nil).value(d.local)
	}
	if unknown && !off {
		value = cty.DynamicVal
	} else if d.variable != nil {
		value = l.view(d.variable).typed(value, "The value", d.local.syntax.Expr.Range())
	}
	if !d.cyclic {
		l.values[d.symbol], d.fromResults = value, l.readsResults(d.local)
	}
}

// switchedOff evaluates the `when` among attributes that do not wait for `each`.
func (v view) switchedOff(attrs []*attribute) (off, unknown bool) {
	for _, a := range attrs {
		if a.spec.name == "when" && (v.each != nil || !a.usesEach) {
			when := v.evaluate(a)
			off, unknown = off || when.value == false, unknown || when.unknown
		}
	}
	return off, unknown
}

// finishModules comes when all else is evaluated.
func (l *loader) finishModules() {
	for _, prefix := range slices.Sorted(maps.Keys(l.modules)) {
		m := l.modules[prefix]
		l.view(m.defaults).evaluateUnused()
		if m.parent == nil {
			continue
		}
		l.view(m.call).result("needs")
		l.view(m.call).result("when")
		for _, b := range m.body.all("output") {
			l.view(b).result("description")
		}
		for _, b := range m.body.all("variable") {
			l.view(b).result("description")
			for _, rule := range b.all("validation") {
				l.view(rule).validate(prefix + b.label)
			}
		}
		var names []string
		for _, label := range m.steps {
			names = append(names, l.instances[label]...)
		}
		l.instances[strings.TrimSuffix(prefix, ".")] = names
	}
}
