package lang

import "github.com/hashicorp/hcl/v2"

// planned names what a Harnessfile may one day hold. Until then it is refused,
// since nothing may be accepted and then ignored. A key is BLOCK.NAME, or the
// name of a top-level block.
func planned() map[string]string {
	return map[string]string{
		"module": "Modules are",
	}
}

// refusePlanned reports whether name, within a block of the given kind, is yet to come.
func (l *loader) refusePlanned(kind, name string, at hcl.Range) bool {
	if kind == "defaults" {
		kind = "step"
	}
	key := name
	if kind != "" {
		key = kind + "." + name
	}
	subject, found := l.planned[key]
	if found {
		l.errorf(at, "Not supported yet", "%s not supported by this version of harness. Remove `%s`.", subject, name)
	}
	return found
}
