package lang

import "strings"

// LabelRule says what IsLabel accepts.
const LabelRule = "a label is 1 to 32 small letters, digits, dots, hyphens and underscores"

// IsLabel reports whether a name may be in a step's `labels`, or a worker's.
func IsLabel(name string) bool {
	return name != "" && len(name) <= 32 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-_") == ""
}

// MostLabels bounds the labels of a step and of a worker, which has a queue for
// each set of its own.
const MostLabels = 5

func labels() valueType {
	return public(refine(texts(), "list of strings", func(in input, list []string) any {
		for i, name := range list {
			if !IsLabel(name) {
				return in.refuseAt(in.itemAt(i, len(list)), "%q will not do: %s.", name, LabelRule)
			}
		}
		if list = union(list, nil); len(list) > MostLabels {
			return in.refuse("A worker has at most %d labels, so none could run this step.", MostLabels)
		}
		return list
	}))
}

// Only returns the project with just these steps, as a worker knows it.
func (p Project) Only(steps []*Step) *Project {
	p.Steps, p.byName = steps, make(map[string]*Step, len(steps))
	for _, step := range steps {
		p.byName[step.Name] = step
	}
	return &p
}
